/* Runs a kernel on the calling thread. If it has barriers, the threads of a group are coroutines that take turns. */

#include <stdarg.h>
#include <sys/mman.h>
#include <ucontext.h>

/* A kernel's own buffers take at most 512 KiB, and the arrays of each function 256 KiB. The lowest part of a stack
   cannot be touched, and is too large for a frame to step over. */
enum { STACK_GUARD = 1 << 20, THREAD_STACK = 3 << 20 };

struct group {
  const lw_host_kernel *kernel;
  int64_t group[3], thread[3], groups[3], threads[3];
  void *shared;
  ucontext_t scheduler, *running;
  int64_t ended;
};

static _Thread_local struct group *current_group;

LW_DEFINE int64_t lw_coordinate(int number) {
  const struct group *own = current_group;
  const int64_t *kinds[] = {own->group, own->thread, own->groups, own->threads};
  return kinds[number / 3][number % 3];
}

LW_DEFINE void *lw_shared_memory(void) { return current_group->shared; }

LW_DEFINE void lw_barrier(void) { swapcontext(current_group->running, &current_group->scheduler); }

LW_DEFINE void lw_printf(const char *format, ...) {
  va_list values;
  va_start(values, format);
  vprintf(format, values);
  va_end(values);
}

static void run_thread(void) {
  current_group->kernel->thread(current_group->kernel->arguments);
  current_group->ended++;
}

static void set_position(int64_t *position, int64_t number, const int64_t *sizes) {
  for (int axis = 0; axis < 3; number /= sizes[axis++]) position[axis] = number % sizes[axis];
}

static void prepare_coroutine(ucontext_t *coroutine, char *stack) {
  getcontext(coroutine);
  coroutine->uc_stack = (stack_t){.ss_sp = stack, .ss_size = THREAD_STACK};
  coroutine->uc_link = &current_group->scheduler;
  makecontext(coroutine, run_thread, 0);
}

static void resume_coroutine(ucontext_t *coroutine) {
  current_group->running = coroutine;
  swapcontext(&current_group->scheduler, coroutine);
}

static void run_group(struct group *group, int64_t count, ucontext_t *coroutines, char *stacks, const char *place) {
  for (int64_t i = 0; coroutines && i < count; i++) prepare_coroutine(&coroutines[i], stacks + i * THREAD_STACK);
  for (group->ended = 0; group->ended == 0;) {
    for (int64_t i = 0; i < count; i++) {
      set_position(group->thread, i, group->threads);
      if (coroutines)
        resume_coroutine(&coroutines[i]);
      else
        run_thread();
    }
  }
  if (group->ended != count) lw_fail(place, "some threads of a group have ended while others wait at a barrier");
}

static char *map_stacks(int64_t count, const char *place) {
  char *stacks = mmap(NULL, count * THREAD_STACK, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  for (int64_t i = 0; i < count; i++)
    if (stacks == MAP_FAILED ||
        mprotect(stacks + i * THREAD_STACK + STACK_GUARD, THREAD_STACK - STACK_GUARD, PROT_READ | PROT_WRITE) != 0)
      lw_fail(place, "out of memory for the threads of a group");
  return stacks;
}

LW_DEFINE void lw_run_on_host(const lw_host_kernel *kernel, lw_grid grid, const char *place) {
  struct group group = {
      .kernel = kernel, .groups = {grid[0], grid[1], grid[2]}, .threads = {grid[3], grid[4], grid[5]}};
  int64_t count = grid[3] * grid[4] * grid[5];
  ucontext_t *coroutines = kernel->has_barriers ? lw_alloc(count * (int64_t)sizeof *coroutines, 64, place) : NULL;
  char *stacks = coroutines ? map_stacks(count, place) : NULL;
  group.shared = lw_alloc(kernel->shared_bytes, 64, place);
  current_group = &group;
  for (group.group[2] = 0; group.group[2] < grid[2]; group.group[2]++)
    for (group.group[1] = 0; group.group[1] < grid[1]; group.group[1]++)
      for (group.group[0] = 0; group.group[0] < grid[0]; group.group[0]++)
        run_group(&group, count, coroutines, stacks, place);
  current_group = NULL;
  lw_free(group.shared);
  lw_free(coroutines);
  if (stacks) munmap(stacks, count * THREAD_STACK);
}
