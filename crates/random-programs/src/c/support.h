/* What the random nests call, and what makes and checks their memory. */

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline long at(long row, long length, long column) { return row * length + column; }
static inline double blend(double a, double b) { return 0.25 * a + 0.5 * b; }

static inline int clamp(long value, int limit) {
  if (value > limit) return limit;
  return value < -limit ? -limit : (int)value;
}

static unsigned long state, checksum;

static inline unsigned long mix(unsigned long into, unsigned long value) {
  unsigned long product = (into + value + 1) * 0x2545f4914f6cdd1dul;
  return product ^ product >> 29;
}

static inline int draw(int count) {
  state = mix(state, 0);
  return (int)((state >> 20) % (unsigned)count);
}

static inline void note_integer(unsigned long value) { checksum = mix(checksum, value); }

/* The sign and the payload of a NaN may differ. */
static inline void note_real(double value) {
  unsigned long bits = 0;
  if (value == value) memcpy(&bits, &value, sizeof bits);
  note_integer(bits + (value != value));
}

/* The loops are written with goto, so that only the nests are optimised. */
#define MEMORY(name, T, value, note)                          \
  __attribute__((noinline)) void fill_##name(T *p, long n) {  \
  next:                                                       \
    if (n-- == 0) return;                                     \
    p[n] = (T)(value);                                        \
    goto next;                                                \
  }                                                           \
  __attribute__((noinline)) void sum_##name(T *p, long n) {   \
  next:                                                       \
    if (n-- == 0) return;                                     \
    note(p[n]);                                               \
    goto next;                                                \
  }

MEMORY(i8, signed char, draw(256) - 128, note_integer)
MEMORY(u8, unsigned char, draw(256), note_integer)
MEMORY(i16, short, draw(60000) - 30000, note_integer)
MEMORY(u16, unsigned short, draw(65536), note_integer)
MEMORY(i32, int, draw(2000) - 1000, note_integer)
MEMORY(u32, unsigned, draw(2000) - 1000, note_integer)
MEMORY(i64, long, draw(2000) - 1000, note_integer)
MEMORY(u64, size_t, draw(2000) - 1000, note_integer)
MEMORY(f32, float, (draw(2000) - 1000) / 1100.0, note_real)
MEMORY(f64, double, (draw(2000) - 1000) / 1100.0, note_real)
MEMORY(table, int, draw(7), note_integer)

static void check(unsigned long seed, void (*calls)(void)) {
  state = seed;
  checksum = 0;
  calls();
  printf("%lu %016lx\n", seed, checksum);
  (void)fflush(stdout);
}
