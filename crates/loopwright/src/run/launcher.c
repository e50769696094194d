/* The `main` of the programs that `loopwright run` starts: it reads arguments from the file argv[1], calls the entry,
   and writes what came of it to the file argv[2]. native.rs is the other end, and describes both files. */

#define _GNU_SOURCE 1
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

void loopwright_entry(void **arguments, void **results);

enum kind { SCALAR, RANKED, UNRANKED };
enum { ALIGNMENT = 64 };

struct descriptor {
  char *allocated, *aligned;
  int64_t offset, sizes_then_strides[];
};

struct unranked {
  int64_t rank;
  struct descriptor *descriptor;
};

struct slot {
  int64_t kind, is_wanted, element_bytes, rank;
  void *value;
};

static FILE *request, *reply;

static void require(int condition, const char *action) {
  if (condition) return;
  perror(action);
  exit(1);
}

static void *allocate(size_t bytes) {
  void *memory = aligned_alloc(ALIGNMENT, (bytes / ALIGNMENT + 1) * ALIGNMENT);
  require(memory != NULL, "error: cannot allocate an argument");
  return memory;
}

static void take(void *data, size_t bytes) {
  require(fread(data, 1, bytes, request) == bytes, "error: cannot read the arguments");
}

static int64_t take_number(void) {
  int64_t number;
  take(&number, sizeof number);
  return number;
}

static void give(const void *data, size_t bytes) {
  require(fwrite(data, 1, bytes, reply) == bytes, "error: cannot write the results");
}

static void take_slot(struct slot *slot, int is_argument) {
  slot->kind = take_number();
  slot->is_wanted = take_number();
  slot->element_bytes = take_number();
  int64_t rank = slot->rank = take_number();
  /* Also room for a scalar or for a struct unranked. */
  struct descriptor *descriptor = slot->value = allocate(sizeof *descriptor + 2 * rank * sizeof(int64_t));
  if (!is_argument) return;
  if (slot->kind == SCALAR) {
    take(slot->value, slot->element_bytes);
    return;
  }
  int64_t *sizes = descriptor->sizes_then_strides;
  take(sizes, rank * sizeof *sizes);
  uint64_t count = 1;
  for (int64_t dimension = rank - 1; dimension >= 0; dimension--) {
    sizes[rank + dimension] = (int64_t)count;
    count *= sizes[dimension];
  }
  descriptor->offset = 0;
  descriptor->allocated = descriptor->aligned = allocate(count * slot->element_bytes);
  take(descriptor->aligned, count * slot->element_bytes);
  if (slot->kind == UNRANKED) {
    struct unranked *unranked = slot->value = allocate(sizeof *unranked);
    *unranked = (struct unranked){rank, descriptor};
  }
}

static void give_elements(const char *first, int64_t bytes, int64_t rank, const int64_t *sizes, const int64_t *strides) {
  if (rank == 0)
    give(first, bytes);
  else if (rank == 1 && strides[0] == 1)
    give(first, sizes[0] * bytes);
  else
    for (int64_t i = 0; i < sizes[0]; i++)
      give_elements(first + i * strides[0] * bytes, bytes, rank - 1, sizes + 1, strides + 1);
}

static void give_slot(const struct slot *slot) {
  int64_t bytes = slot->element_bytes;
  struct unranked memref = {slot->rank, slot->value};
  if (slot->kind == UNRANKED) memref = *(struct unranked *)slot->value;
  give(&memref.rank, sizeof memref.rank);
  if (slot->kind == SCALAR) {
    give(slot->value, bytes);
    return;
  }
  const int64_t *sizes = memref.descriptor->sizes_then_strides;
  give(sizes, memref.rank * sizeof *sizes);
  for (int64_t dimension = 0; dimension < memref.rank; dimension++)
    if (sizes[dimension] <= 0) return;
  give_elements(memref.descriptor->aligned + memref.descriptor->offset * bytes, bytes, memref.rank, sizes,
                sizes + memref.rank);
}

static int64_t nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* The size of the buffer at each address that has held one. An entry is never removed, since addresses are reused. */
static struct {
  struct block {
    uintptr_t address;
    int64_t bytes;
  } *blocks;
  size_t count, capacity;
  int64_t allocations, bytes, peak_bytes;
  char is_watched, lock;
} heap;

static struct block *find_block(uintptr_t address) {
  size_t at = (size_t)(address * UINT64_C(0x9e3779b97f4a7c15) >> 24) & (heap.capacity - 1);
  while (heap.blocks[at].address && heap.blocks[at].address != address) at = (at + 1) & (heap.capacity - 1);
  return &heap.blocks[at];
}

static void grow_blocks(void) {
  struct block *old = heap.blocks;
  size_t count = heap.capacity;
  heap.capacity = count ? 2 * count : 256;
  require((heap.blocks = calloc(heap.capacity, sizeof *old)) != NULL, "error: cannot count the allocations");
  for (size_t i = 0; i < count; i++)
    if (old[i].address) *find_block(old[i].address) = old[i];
  free(old);
}

/* Takes the place of the run time's function, in memory.c. */
__attribute__((visibility("hidden"))) void loopwright_note_heap(uintptr_t address, int64_t bytes) {
  if (!heap.is_watched || !address) return;
  while (__atomic_test_and_set(&heap.lock, __ATOMIC_ACQUIRE)) sched_yield();
  if (2 * heap.count >= heap.capacity) grow_blocks();
  struct block *block = find_block(address);
  heap.count += !block->address;
  heap.allocations += bytes >= 0;
  heap.bytes -= block->bytes;
  *block = (struct block){address, bytes < 0 ? 0 : bytes};
  heap.bytes += block->bytes;
  if (heap.bytes > heap.peak_bytes) heap.peak_bytes = heap.bytes;
  __atomic_clear(&heap.lock, __ATOMIC_RELEASE);
}

/* fflush is not safe in a handler, but the process is lost anyway. If another thread is printing, it waits. */
static void flush_and_crash(int number) {
  fflush(stdout);
  raise(number);
}

static void keep_output_on_crash(void) {
  /* Off the heap, which a faulty program overwrites, and off the stack, which it may have exhausted. */
  static char buffer[1 << 14], stack[1 << 17];
  static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT};
  struct sigaction action;
  /* A sanitizer has its own handlers, which do not flush. */
  int is_sanitized = sigaction(SIGSEGV, NULL, &action) == 0 && action.sa_handler != SIG_DFL;
  setvbuf(stdout, buffer, is_sanitized || isatty(STDOUT_FILENO) ? _IOLBF : _IOFBF, sizeof buffer);
  if (is_sanitized) return;
  sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
  action = (struct sigaction){.sa_handler = flush_and_crash, .sa_flags = SA_ONSTACK | SA_RESETHAND};
  for (size_t i = 0; i < sizeof crashes / sizeof *crashes; i++) sigaction(crashes[i], &action, NULL);
}

/* Reachable to the end, so that a leak checker reports only the program's own leaks. */
static struct slot *volatile slots;
static void **volatile values;

int main(int count, char **paths) {
  require(count == 3 && (request = fopen(paths[1], "rb")) && (reply = fopen(paths[2], "wb")), "error: cannot start");
  /* They may be large, and nobody else removes them if the run is interrupted. */
  remove(paths[1]);
  remove(paths[2]);
#ifdef __linux__
  /* Whoever kills `loopwright run` means to stop the program. */
  prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
  keep_output_on_crash();

  heap.is_watched = take_number() != 0;
  int64_t arguments = take_number(), total = arguments + take_number();
  slots = allocate(total * sizeof *slots);
  values = allocate(total * sizeof *values);
  for (int64_t i = 0; i < total; i++) {
    take_slot(&slots[i], i < arguments);
    values[i] = slots[i].value;
  }

  int64_t start = nanoseconds();
  loopwright_entry(values, values + arguments);
  int64_t elapsed = nanoseconds() - start;

  require(fflush(stdout) == 0 && !ferror(stdout), "error: cannot write to standard output");
  int64_t measures[] = {elapsed, heap.allocations, heap.peak_bytes};
  give(measures, sizeof measures);
  for (int64_t i = 0; i < total; i++)
    if (slots[i].is_wanted) give_slot(&slots[i]);
  require(fclose(reply) == 0, "error: cannot write the results");
  return 0;
}
