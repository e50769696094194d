/* Opens a device, compiles programs for it, and tells the user why work stays on the CPU. */

#include <signal.h>
#include <stdarg.h>
#include <time.h>

/* Before glibc 2.34 it needs a link flag. */
#pragma weak dlsym

LW_UNIQUE(struct devices, devices, LW_VERSIONED(all_devices), 4096);
LW_DEFINE struct devices *const lw_devices = &devices;

LW_DEFINE int64_t lw_nanoseconds(void) {
  struct timespec now = {0};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* A driver sets errno and raises floating-point flags, neither of which is the program's doing. */
LW_DEFINE void lw_enter_devices(struct caller *caller) {
  *caller = (struct caller){errno, get_environment()};
  pthread_mutex_lock(&devices.lock);
}

LW_DEFINE void lw_leave_devices(const struct caller *caller) {
  pthread_mutex_unlock(&devices.lock);
  set_environment(caller->environment);
  errno = caller->error;
}

/* Another thread may hold the lock at a fork. The child makes no use of what that thread was changing. */
static void unlock_in_child(void) {
  devices.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  devices.has_reported = 1;
}

__attribute__((constructor)) static void prepare_for_forks(void) { pthread_atfork(NULL, NULL, unlock_in_child); }

LW_DEFINE int lw_problem(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(devices.problem, sizeof devices.problem, format, arguments);
  va_end(arguments);
  return 0;
}

LW_DEFINE int lw_is_switched_on(const char *variable) {
  const char *setting = getenv(variable);
  return setting && *setting && strcmp(setting, "0") != 0;
}

LW_DEFINE int lw_decline(void) {
  if (lw_is_switched_on("LOOPWRIGHT_REQUIRE_GPU")) {
    char message[sizeof devices.problem + 64];
    snprintf(message, sizeof message, "LOOPWRIGHT_REQUIRE_GPU is set, but %s", devices.problem);
    lw_own_process();
    lw_fail("loopwright", message);
  }
  if (!devices.has_warned) fprintf(stderr, "loopwright: running on the CPU, because %s\n", devices.problem);
  devices.has_warned = 1;
  return 0;
}

LW_DEFINE void lw_insist(int succeeded, const char *place) {
  if (!succeeded) lw_fail(*place ? place : "loopwright", devices.problem);
}

LW_DEFINE int lw_load_functions(const char *const *libraries, const char *names, void *functions) {
  /* Naming dlopen would make a static link warn. There it is not found. */
  __typeof__(dlopen) *load = dlsym ? (__typeof__(load))dlsym(RTLD_DEFAULT, "dlopen") : NULL;
  if (!load) return lw_problem("this program is linked so that it cannot load %s", *libraries);
  void *library = RTLD_DEFAULT, **next = functions;
  for (const char *rest = names; *rest; next++) {
    char name[64];
    int length = (int)strcspn(rest, " ");
    snprintf(name, sizeof name, "%.*s", length, rest);
    /* A library that is already there comes first, as that of a debugger such as Oclgrind must. */
    if (rest == names && !dlsym(library, name)) {
      const char *const *candidate = libraries;
      while (*candidate && !(library = load(*candidate, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE))) candidate++;
      if (!library) return lw_problem("%s cannot be loaded", *libraries);
    }
    *next = dlsym(library, name);
    if (!*next) return lw_problem("%s has no function %s", *libraries, name);
    rest += length + (rest[length] == ' ');
  }
  return 1;
}

LW_DEFINE int lw_is_wanted(int number, const char *name) {
  const char *wanted = getenv("LOOPWRIGHT_DEVICE");
  if (!wanted || !*wanted) return 1;
  char *end;
  long given = strtol(wanted, &end, 10);
  return *end ? strcasestr(name, wanted) != NULL : given == number;
}

LW_DEFINE int lw_no_device(const char *api, const char *found) {
  const char *wanted = getenv("LOOPWRIGHT_DEVICE");
  if (!*found || !wanted) return lw_problem("no %s device was found", api);
  return lw_problem("LOOPWRIGHT_DEVICE=%s names none of the %s devices:%s", wanted, api, found);
}

/* The driver's threads inherit this one's signal mask, and must leave the program every signal but their own faults. */
static int open_quietly(enum lw_api api) {
  sigset_t blocked, own;
  sigfillset(&blocked);
  static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
  for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) sigdelset(&blocked, faults[i]);
  pthread_sigmask(SIG_BLOCK, &blocked, &own);
  int is_open = DRIVE(api, open);
  pthread_sigmask(SIG_SETMASK, &own, NULL);
  return is_open;
}

/* A driver's compiler runs on the caller's stack. The size of a coroutine's cannot be found out. */
static int has_stack_for_driver(void) {
  enum { LEAST_STACK = 512 << 10 };
  pthread_attr_t attributes;
  void *lowest;
  size_t bytes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return 1;
  pthread_attr_getstack(&attributes, &lowest, &bytes);
  pthread_attr_destroy(&attributes);
  uintptr_t left = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)lowest;
  return (left >= LEAST_STACK && left <= bytes) ||
         (lw_problem("the calling thread has too little stack for the device's compiler"), lw_decline());
}

LW_DEFINE int lw_open_device(enum lw_api api) {
  struct session *session = &devices.sessions[api];
  if (api == LW_NO_API || session->state == ABSENT) return 0;
  if (devices.owner && devices.owner != getpid())
    return lw_problem("this process was forked from one that uses the device"), lw_decline();
  if (session->state == OPEN) return 1;
  if (!has_stack_for_driver()) return 0;
  int64_t start = lw_nanoseconds();
  devices.owner = getpid();
  session->state = open_quietly(api) ? OPEN : ABSENT;
  devices.account.setup += lw_nanoseconds() - start;
  return session->state == OPEN || lw_decline();
}

static int has_abilities(const struct session *session, int needs) {
  int missing = needs & ~(session->abilities | LW_DENORMALS);
  if (missing & LW_F64) return lw_problem("the device %s has no 64-bit floats", session->name);
  if (!missing) return 1;
  return lw_problem("the device %s %s, which only --fp fast allows", session->name,
                    missing & LW_F32_DENORMALS ? "flushes tiny floats to zero" : "rounds quotients and roots loosely");
}

LW_DEFINE int lw_build_program(lw_program *program) {
  if (!lw_open_device(program->api)) return 0;
  if (program->state == LW_UNTRIED && has_stack_for_driver()) {
    int64_t start = lw_nanoseconds();
    int is_built =
        has_abilities(&devices.sessions[program->api], program->needs) && DRIVE(program->api, build, program);
    program->state = is_built ? LW_BUILT : LW_REFUSED;
    devices.account.setup += lw_nanoseconds() - start;
    if (!is_built) lw_decline();
  }
  return program->state == LW_BUILT;
}

/* A device has no other mode. The sums differ from both ends only if each is rounded to its nearer one. */
static int rounds_to_nearest(void) {
  volatile float one = 1, little = 0x1p-25f, much = 0x1.8p-24f;
  return one + little == one && one + much != one;
}

/* The first product is flushed in one mode, and read as zero in the other. */
static int keeps_denormals(void) {
  volatile float least = 0x1p-126f, half = least * 0.5f;
  return half * 2 == least;
}

static int has_usual_floats(const lw_program *program) {
  if (!rounds_to_nearest()) return lw_problem("the program has changed the rounding mode"), lw_decline();
  if (program->needs & LW_DENORMALS && !keeps_denormals())
    return lw_problem("the program flushes tiny floats to zero"), lw_decline();
  return 1;
}

LW_DEFINE int lw_can_launch(lw_program *program) {
  if (program->api == LW_NO_API) return 1;
  struct caller caller;
  lw_enter_devices(&caller);
  int can = has_usual_floats(program) && lw_build_program(program);
  lw_leave_devices(&caller);
  return can;
}

LW_DEFINE void lw_wait_for_device(enum lw_api api) {
  struct session *session = &devices.sessions[api];
  if (!session->pending) return;
  lw_insist(DRIVE(api, wait), "");
  session->pending = 0;
  devices.account.in_kernels += lw_nanoseconds() - session->pending_since;
}
