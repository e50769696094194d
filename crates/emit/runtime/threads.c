/* Runs the ranges of lw.launch on OpenMP's threads, and holds the state of the whole process. */

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Before glibc 2.34 these need link flags. Without them, launches are serial. */
#pragma weak dlsym
#pragma weak dladdr

#define LOAD(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define STORE(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELEASE)

enum answer { UNKNOWN, NO, YES };

/* There is no lock, which a fork could leave held. Threads that race to fill a field all store the same value. */
struct process {
  pid_t first_loader;
  int forked;
  enum answer enabled, has_openmp;
  void (*parallel)(void (*body)(void *), void *data, unsigned threads, unsigned flags);
  int (*level)(void), (*max_threads)(void);
  int64_t work_so_far;
};

#if defined LW_STATE_PER_LIBRARY
/* A user's library must still unload at dlclose, which a unique symbol would prevent. */
struct process process LW_SYMBOL(LW_VERSIONED(library)) __attribute__((weak, visibility("hidden")));
#else
LW_UNIQUE(struct process, process, LW_VERSIONED(process), 64);
#endif

static int is_disabled(const char *part) {
  const char *setting = getenv("LOOPWRIGHT_DISABLE");
  return setting && strcmp(setting, part) == 0;
}

LW_DEFINE int lw_enabled(void) {
  enum answer enabled = LOAD(process.enabled);
  if (enabled == UNKNOWN) {
    enabled = is_disabled("1") ? NO : YES;
    STORE(process.enabled, enabled);
  }
  /* A kernel may compute values that the original loops would not. */
  return enabled == YES && !has_traps();
}

/* A forked child inherits libgomp's record of threads that it does not have, and would wait for them for ever.
   A fork is noticed in three ways: by a handler while this code is loaded; by the process id if it was unloaded
   meanwhile, which removes the handler; and by the kernel's flag if it had never been loaded. */
static void note_fork(void) { STORE(process.forked, 1); }

__attribute__((constructor)) static void watch_for_forks(void) {
  pid_t first = 0, self = getpid();
  __atomic_compare_exchange_n(&process.first_loader, &first, self, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
  if ((first != 0 && first != self) || pthread_atfork(NULL, NULL, note_fork) != 0) note_fork();
}

/* proc(5): the flags are the seventh field after the command's name, which ends at the last parenthesis. */
static int kernel_says_forked(void) {
  enum { PF_FORKNOEXEC = 0x40 };
  char status[256] = {0};
  /* Not open and read, which an ISO C program may define for itself. */
  FILE *file = fopen("/proc/self/stat", "re");
  if (!file) return 0;
  const char *field = fread(status, 1, sizeof status - 1, file) > 0 ? strrchr(status, ')') : NULL;
  fclose(file);
  for (int skipped = 0; field && skipped < 7; skipped++) field = strchr(field + 1, ' ');
  return field && strtoul(field, NULL, 10) & PF_FORKNOEXEC;
}

/* Whichever library is used stays loaded, because its idle threads are running its code. */
static enum answer find_openmp(void) {
  if (!dlsym || !dladdr || kernel_says_forked()) return NO;
  /* Naming dlopen would make a static link warn. There it is not found, and launches are serial. */
  __typeof__(dlopen) *load = (__typeof__(load))dlsym(RTLD_DEFAULT, "dlopen");
  if (!load) return NO;
  void *library = RTLD_DEFAULT, *parallel = dlsym(library, "GOMP_parallel");
  Dl_info owner;
  if (!parallel) {
    library = load("libgomp.so.1", RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library) return NO;
    parallel = dlsym(library, "GOMP_parallel");
  } else if (dladdr(parallel, &owner)) {
    load(owner.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  }
  void *level = dlsym(library, "omp_get_level"), *max_threads = dlsym(library, "omp_get_max_threads");
  if (!parallel || !level || !max_threads) return NO;
  STORE(process.parallel, (__typeof__(process.parallel))parallel);
  STORE(process.level, (int (*)(void))level);
  STORE(process.max_threads, (int (*)(void))max_threads);
  return YES;
}

static int available_threads(void) {
  if (LOAD(process.forked)) return 1;
  enum answer has_openmp = LOAD(process.has_openmp);
  if (has_openmp == UNKNOWN) {
    int error = errno;
    has_openmp = find_openmp();
    STORE(process.has_openmp, has_openmp);
    errno = error;
  }
  return has_openmp == YES && LOAD(process.level)() == 0 ? LOAD(process.max_threads)() : 1;
}

/* Loading OpenMP and starting its threads takes some tenths of a millisecond, once. */
LW_DEFINE int64_t lw_threads(int64_t work, int64_t most) {
  enum { WORK_TO_START = 16000000 };
  if (work < WORK_TO_START && LOAD(process.has_openmp) == UNKNOWN &&
      __atomic_add_fetch(&process.work_so_far, work, __ATOMIC_RELAXED) < WORK_TO_START)
    return 1;
  int64_t threads = available_threads();
  return threads < most ? threads : most;
}

struct launch {
  /* The start of the next range. Unsigned, so that the claims past the end cannot overflow. */
  uint64_t next;
  uint64_t count, chunk;
  /* The nanoseconds that all threads together have spent in ranges. */
  int64_t busy;
  lw_worker *worker;
  void *arguments;
  int error, exceptions;
  pthread_t caller;
  float_environment environment;
};

/* In nanoseconds. */
static int64_t uptime(void) {
  struct timespec now = {0};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static uint64_t claim(struct launch *launch) {
  return __atomic_fetch_add(&launch->next, launch->chunk, __ATOMIC_RELAXED);
}

static void take_part(void *data) {
  struct launch *launch = data;
  uint64_t count = launch->count, chunk = launch->chunk, begin = claim(launch);
  if (begin >= count) return;
  /* The program's own OpenMP regions share these threads, so each gets its environment back. */
  int is_helper = !pthread_equal(pthread_self(), launch->caller), own_error = errno;
  float_environment own = get_environment();
  if (is_helper) set_environment(launch->environment);
  int64_t start = uptime();
  errno = 0;
  for (; begin < count; begin = claim(launch))
    launch->worker(begin, count - begin < chunk ? count : begin + chunk, launch->arguments);
  if (errno) STORE(launch->error, errno);
  __atomic_fetch_add(&launch->busy, uptime() - start, __ATOMIC_RELAXED);
  errno = own_error;
  if (is_helper) {
    __atomic_fetch_or(&launch->exceptions, raised_flags(), __ATOMIC_RELAXED);
    set_environment(own);
  }
}

static void do_nothing(void *data) { (void)data; }

/* A thread inherits its creator's signal mask. The program does not know of these threads, so they must leave it every
   signal but a fault of their own. OpenMP keeps a team for each thread that starts one. */
static void start_team(int threads) {
  static _Thread_local int started;
  if (threads == started) return;
  started = threads;
  sigset_t blocked, own;
  sigfillset(&blocked);
  static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
  for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) sigdelset(&blocked, faults[i]);
  pthread_sigmask(SIG_BLOCK, &blocked, &own);
  LOAD(process.parallel)(do_nothing, NULL, 0, 0);
  pthread_sigmask(SIG_SETMASK, &own, NULL);
}

/* A launch ends only when every thread has had a processor, which on a busy machine can take a whole time slice. Once
   launches have lost more time than recent ones saved, they are serial for long enough to make that loss small. */
static _Thread_local struct { int64_t saved, serial_until; } account;

static void settle(int64_t saved, int64_t now) {
  enum { MOST_SAVED = 10000000, LONGEST_PAUSE = 100000000, PAUSE_PER_LOSS = 16 };
  account.saved += saved;
  if (account.saved > MOST_SAVED) account.saved = MOST_SAVED;
  if (account.saved >= 0) return;
  int64_t pause = -account.saved * PAUSE_PER_LOSS;
  account.serial_until = now + (pause < LONGEST_PAUSE ? pause : LONGEST_PAUSE);
  account.saved = 0;
}

LW_DEFINE void lw_launch(lw_worker *worker, void *arguments, int64_t count) {
  enum { RANGES_PER_THREAD = 8 };
  int64_t threads = count > 1 ? available_threads() : 1;
  if (threads <= 1 || uptime() < account.serial_until) {
    worker(0, count, arguments);
    return;
  }
  int64_t chunk = count / (RANGES_PER_THREAD * threads);
  _Alignas(64) struct launch launch = {.count = count, .chunk = chunk ? chunk : 1, .worker = worker,
                                       .arguments = arguments, .error = errno, .caller = pthread_self()};
  launch.environment = get_environment();
  start_team((int)threads);
  /* Always the whole team: libgomp ends the threads that a smaller one leaves out, and must then start them again. */
  int64_t start = uptime();
  LOAD(process.parallel)(take_part, &launch, 0, 0);
  int64_t end = uptime();
  settle(launch.busy - (end - start), end);
  int unraised = launch.exceptions & ~raised_flags();
  if (unraised) raise_flags(unraised);
  errno = launch.error;
}
