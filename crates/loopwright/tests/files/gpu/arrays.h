/* Arrays with reproducible contents, and a digest of all their bits. */

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define KERNEL static __attribute__((noinline))

static uint32_t next_random(void) {
  static uint32_t state = 1;
  state = state * 1664525 + 1013904223;
  return state >> 16;
}

#define FILLED(type, name, value)                                                                                      \
  static __attribute__((unused)) void *name(size_t count) {                                                            \
    type *array = malloc(count * sizeof *array);                                                                       \
    for (size_t i = 0; i < count; i++) array[i] = (type)(value);                                                       \
    return array;                                                                                                      \
  }
FILLED(float, floats, (next_random() % 2000 - 999.5) / 777)
FILLED(double, doubles, (next_random() % 2000 - 999.5) / 777)
FILLED(int, ints, next_random() % 200)
FILLED(unsigned char, bytes, next_random())

static void show(const char *name, const void *array, size_t size) {
  uint32_t digest = 2166136261;
  const unsigned char *next = array;
  while (size--) digest = (digest ^ *next++) * 16777619;
  printf("%s %08x\n", name, digest);
}
