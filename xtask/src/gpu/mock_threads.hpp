// What CUDA C has beyond C++, for the CPU. Groups run one after another, and their threads take turns at barriers.

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's.
#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static
#define __popcll __builtin_popcountll
#define __clzll(x) ((x) ? __builtin_clzll(x) : 64)
#define __float_as_uint(x) __builtin_bit_cast(unsigned, (float)(x))
#define __uint_as_float(x) __builtin_bit_cast(float, (unsigned)(x))
#define __double_as_longlong(x) __builtin_bit_cast(long long, (double)(x))
#define __longlong_as_double(x) __builtin_bit_cast(double, (long long)(x))
#define __syncthreads() swapcontext(running, &scheduler)
// NOLINTEND(bugprone-reserved-identifier)
#define atomicCAS __sync_val_compare_and_swap

namespace {

struct Triple {
  unsigned x, y, z;

  unsigned count() const { return x * y * z; }
  Triple at(unsigned number) const { return {number % x, number / x % y, number / x / y}; }
} blockIdx, threadIdx, gridDim, blockDim;

ucontext_t scheduler, *running, threads[1024];
char stacks[1024][64 << 10];
unsigned ended;
void **values;

// A pointer of the mock driver has a bit set that no address has.
template <class T> T argument(void *value, T * /* type */) { return *static_cast<T *>(value); }
template <class T> T *argument(void *value, T ** /* type */) {
  unsigned long address = *static_cast<unsigned long *>(value) ^ 1ul << 62;
  return __builtin_bit_cast(T *, address);
}

// The braces make the arguments be read in order.
struct Call {
  template <class... T> explicit Call(void (*kernel)(T...), T... arguments) { kernel(arguments...); }
};

template <class... T> void run_thread(void (*kernel)(T...)) {
  void **next = values;
  Call call{kernel, argument(*next++, static_cast<T *>(nullptr))...};
  ended++;
}

[[maybe_unused]] void run_grid(void (*thread)(), const unsigned *sizes, void **arguments) {
  gridDim = {sizes[0], sizes[1], sizes[2]}, blockDim = {sizes[3], sizes[4], sizes[5]}, values = arguments;
  for (unsigned group = 0; group < gridDim.count(); group++) {
    blockIdx = gridDim.at(group), ended = 0;
    for (unsigned i = 0; i < blockDim.count(); i++) {
      getcontext(&threads[i]);
      threads[i].uc_stack = {stacks[i], 0, sizeof stacks[i]}, threads[i].uc_link = &scheduler;
      makecontext(&threads[i], thread, 0);
    }
    // The last thread goes first, unlike in the interpreter.
    while (ended == 0)
      for (unsigned i = blockDim.count(); i-- > 0;)
        threadIdx = blockDim.at(i), swapcontext(&scheduler, running = &threads[i]);
    if (ended != blockDim.count()) abort();
  }
}

} // namespace

#define START(kernel)                                                                                                  \
  extern "C" void start_##kernel(const unsigned *sizes, void **values) {                                               \
    run_grid([] { run_thread(kernel); }, sizes, values);                                                               \
  }
