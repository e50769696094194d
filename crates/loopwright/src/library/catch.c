/* Linked with the code that the Rust library loads, so that a failed assertion or allocation ends the call and not the
   process. compiled.rs is the other end. */

#define _GNU_SOURCE 1
#include <dlfcn.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

struct failure {
  const char *place;
  char message[1024];
};

static _Thread_local struct catcher {
  jmp_buf way_out;
  struct failure *failure;
} *innermost;

/* OpenMP would wait for ever for a thread that left a parallel region. */
static int is_among_threads(void) {
  void *library = dlsym(RTLD_DEFAULT, "GOMP_parallel") ? RTLD_DEFAULT : dlopen("libgomp.so.1", RTLD_NOW | RTLD_NOLOAD);
  int (*level)(void) = (int (*)(void))dlsym(library, "omp_get_level");
  return level && level() > 0;
}

/* Takes the place of the run time's function, in memory.c. */
__attribute__((visibility("hidden"), noreturn)) void loopwright_v1_fail(const char *place, const char *message) {
  fflush(stdout);
  if (innermost && innermost->failure && !is_among_threads()) {
    innermost->failure->place = place;
    snprintf(innermost->failure->message, sizeof innermost->failure->message, "%s", message);
    longjmp(innermost->way_out, 1);
  }
  fprintf(stderr, "%s%serror: %s\n", place, *place ? ": " : "", message);
  abort();
}

/* Without a `failure` to fill in, none is caught. */
void loopwright_call(void (*entry)(void **, void **), void **arguments, void **results, struct failure *failure) {
  struct catcher own = {.failure = failure}, *outer = innermost;
  innermost = &own;
  if (!setjmp(own.way_out)) entry(arguments, results);
  innermost = outer;
}
