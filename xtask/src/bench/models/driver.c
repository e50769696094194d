/* driver LIBRARY SIZExSIZE... RESULT_COUNT INPUT_FILE RESULT_FILE
 *
 * Calls the library's `forward` for about half a second. Prints the best time, and the most bytes that the last call
 * held on the heap, which it counts by standing in for glibc's allocator. */

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MOST_DIMENSIONS = 8 };

typedef struct {
  float *allocated, *aligned;
  int64_t offset, extents[2 * MOST_DIMENSIONS];
} descriptor;

void *glibc_memalign(size_t alignment, size_t size) __asm__("__libc_memalign");
void glibc_free(void *memory) __asm__("__libc_free");

static int64_t held, peak;

static void *counted(size_t alignment, size_t size) {
  void *memory = glibc_memalign(alignment, size);
  int64_t now = __atomic_add_fetch(&held, (int64_t)malloc_usable_size(memory), __ATOMIC_RELAXED);
  if (now > __atomic_load_n(&peak, __ATOMIC_RELAXED)) __atomic_store_n(&peak, now, __ATOMIC_RELAXED);
  return memory;
}

void *malloc(size_t size) { return counted(16, size); }

int posix_memalign(void **memory, size_t alignment, size_t size) {
  *memory = counted(alignment, size);
  return *memory ? 0 : ENOMEM;
}

void free(void *memory) {
  __atomic_sub_fetch(&held, (int64_t)malloc_usable_size(memory), __ATOMIC_RELAXED);
  glibc_free(memory);
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void require(int holds, const char *message) {
  if (holds) return;
  fprintf(stderr, "%s\n", message);
  exit(1);
}

int main(int count, char **arguments) {
  require(count == 6, "expected five arguments");
  void *library = dlopen(arguments[1], RTLD_NOW);
  require(library != NULL, "cannot load the library");
  void (*forward)(descriptor *, descriptor *) = (void (*)(descriptor *, descriptor *))dlsym(library, "_mlir_ciface_forward");
  require(forward != NULL, "the library has no `forward`");

  descriptor input = {0}, result = {0};
  int rank = 0;
  for (char *rest = arguments[2]; *rest && rank < MOST_DIMENSIONS; rest += *rest == 'x') input.extents[rank++] = strtoll(rest, &rest, 10);
  int64_t elements = 1;
  for (int dimension = rank - 1; dimension >= 0; dimension--) {
    input.extents[rank + dimension] = elements;
    elements *= input.extents[dimension];
  }
  input.allocated = input.aligned = counted(64, elements * sizeof(float));
  FILE *file = fopen(arguments[4], "rb");
  require(file && fread(input.aligned, sizeof(float), elements, file) == (size_t)elements, "cannot read the input");
  fclose(file);

  double best = 1e9, begun = now();
  int64_t before;
  do {
    free(result.allocated);
    peak = before = held;
    double start = now();
    forward(&result, &input);
    double seconds = now() - start;
    if (seconds < best) best = seconds;
  } while (now() - begun < 0.5);
  long long most = peak - before;
  printf("%.9f %lld\n", best, most);

  size_t wanted = strtoull(arguments[3], NULL, 10);
  file = fopen(arguments[5], "wb");
  require(file && fwrite(result.aligned + result.offset, sizeof(float), wanted, file) == wanted, "cannot write the result");
  return fclose(file) != 0;
}
