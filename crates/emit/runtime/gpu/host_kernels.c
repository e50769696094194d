/* Runs a kernel on the calling thread. If it has barriers, the threads of a group are coroutines that take turns. */

#include <stdarg.h>
#include <ucontext.h>

/* The arrays of one function take at most 256 KiB. */
enum { MOST_THREADS = 1024, THREAD_STACK = 384 << 10 };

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

LW_DEFINE void lw_run_on_host(const lw_host_kernel *kernel, lw_grid grid, const char *place) {
  struct group group = {
      .kernel = kernel, .groups = {grid[0], grid[1], grid[2]}, .threads = {grid[3], grid[4], grid[5]}};
  if (grid[3] > MOST_THREADS || grid[4] > MOST_THREADS || grid[5] > MOST_THREADS ||
      grid[3] * grid[4] * grid[5] > MOST_THREADS)
    lw_fail(place, "a group can have at most 1024 threads");
  int64_t count = grid[3] * grid[4] * grid[5], each = (int64_t)sizeof(ucontext_t) + THREAD_STACK;
  ucontext_t *coroutines = kernel->has_barriers ? lw_alloc(count * each, 64, place) : NULL;
  char *stacks = coroutines ? (char *)(coroutines + count) : NULL;
  group.shared = lw_alloc(kernel->shared_bytes, 64, place);
  current_group = &group;
  for (group.group[2] = 0; group.group[2] < grid[2]; group.group[2]++)
    for (group.group[1] = 0; group.group[1] < grid[1]; group.group[1]++)
      for (group.group[0] = 0; group.group[0] < grid[0]; group.group[0]++)
        run_group(&group, count, coroutines, stacks, place);
  current_group = NULL;
  lw_free(group.shared);
  lw_free(coroutines);
}
