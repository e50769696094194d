/* Failure, allocation and copying. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CACHE_LINE = 64, SMALL_BUFFER = 256 };

static int owns_process;

LW_DEFINE void lw_own_process(void) { __atomic_store_n(&owns_process, 1, __ATOMIC_RELAXED); }

LW_DEFINE void lw_fail(const char *place, const char *message) {
  fflush(stdout);
  fprintf(stderr, "%s%serror: %s\n", place, *place ? ": " : "", message);
  /* Other threads may still be running, so exit handlers must not. */
  if (__atomic_load_n(&owns_process, __ATOMIC_RELAXED)) _Exit(1);
  abort();
}

/* Hears of each allocation, and with -1 for `bytes` of each free. `loopwright run` links one that counts them. */
LW_DEFINE void loopwright_note_heap(uintptr_t address, int64_t bytes) { (void)address, (void)bytes; }

LW_DEFINE void *lw_try_alloc(int64_t bytes, size_t alignment) {
  if (bytes < 0) return NULL;
  if (bytes >= SMALL_BUFFER && alignment < CACHE_LINE) alignment = CACHE_LINE;
  /* An allocator need not align a block beyond its size, nor return an empty one. */
  size_t size = (size_t)bytes < alignment ? alignment : (size_t)bytes;
  void *memory;
  if (alignment <= _Alignof(max_align_t))
    memory = malloc(size);
  else if (posix_memalign(&memory, alignment, size) != 0)
    return NULL;
  loopwright_note_heap((uintptr_t)memory, bytes);
  return memory;
}

LW_DEFINE void *lw_alloc(int64_t bytes, size_t alignment, const char *place) {
  void *memory = lw_try_alloc(bytes, alignment);
  if (memory) return memory;
  if (bytes < 0) lw_fail(place, "cannot allocate a buffer whose size is negative or overflows 63 bits");
  char message[64];
  snprintf(message, sizeof message, "out of memory: cannot allocate %lld bytes", (long long)bytes);
  lw_fail(place, message);
}

LW_DEFINE void lw_free(void *allocated) {
  loopwright_note_heap((uintptr_t)allocated, -1);
  free(allocated);
}

/* Stands in front of its buffer. */
struct lw_scoped {
  struct lw_scoped *older;
};

LW_DEFINE void *lw_scope_alloc(lw_scope *scope, int64_t bytes, size_t alignment, const char *place) {
  size_t least = bytes >= SMALL_BUFFER ? CACHE_LINE : sizeof(struct lw_scoped);
  if (alignment < least) alignment = least;
  if (bytes < 0 || __builtin_add_overflow(bytes, alignment, &bytes)) bytes = -1;
  struct lw_scoped *newest = lw_alloc(bytes, alignment, place);
  newest->older = *scope;
  *scope = newest;
  return (char *)newest + alignment;
}

LW_DEFINE void lw_scope_end(lw_scope *scope) {
  while (*scope) {
    struct lw_scoped *newest = *scope;
    *scope = newest->older;
    lw_free(newest);
  }
}

struct copy {
  /* The bytes in an element, and in a run of elements that is contiguous on both sides. */
  int64_t element, run;
  /* The dimensions outside a run. */
  int64_t rank;
  const int64_t *sizes, *source_strides, *target_strides;
};

static void copy_dimension(const struct copy *copy, int64_t dimension, const char *source, char *target) {
  if (dimension == copy->rank) {
    memmove(target, source, copy->run);
    return;
  }
  int64_t size = copy->sizes[dimension];
  /* The stride of a dimension of size 1 may be anything. */
  int64_t read = size > 1 ? copy->source_strides[dimension] * copy->element : 0;
  int64_t write = size > 1 ? copy->target_strides[dimension] * copy->element : 0;
  int innermost = dimension + 1 == copy->rank;
  if (innermost && copy->run == 4)
    for (int64_t i = 0; i < size; i++) __builtin_memmove(target + i * write, source + i * read, 4);
  else if (innermost && copy->run == 8)
    for (int64_t i = 0; i < size; i++) __builtin_memmove(target + i * write, source + i * read, 8);
  else
    for (int64_t i = 0; i < size; i++) copy_dimension(copy, dimension + 1, source + i * read, target + i * write);
}

LW_DEFINE void lw_copy(int64_t bytes, int64_t rank, const int64_t *sizes, const void *source,
                       const int64_t *source_strides, void *target, const int64_t *target_strides) {
  for (int64_t dimension = 0; dimension < rank; dimension++)
    if (sizes[dimension] <= 0) return;
  int64_t run = 1;
  while (rank > 0 && (sizes[rank - 1] == 1 || (source_strides[rank - 1] == run && target_strides[rank - 1] == run)))
    run *= sizes[--rank];
  copy_dimension(&(struct copy){bytes, run * bytes, rank, sizes, source_strides, target_strides}, 0, source, target);
}
