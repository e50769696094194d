/* What the parts of the run time for devices share: the state of the process, and what OpenCL and CUDA each provide. */

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* One parameter of a kernel. A buffer's value is its handle. */
struct parameter {
  void *value;
  size_t bytes;
};

/* In a group, under every target. */
enum { MOST_THREADS = 1024 };

/* An open device. */
struct session {
  enum { UNOPENED, OPEN, ABSENT } state;
  int abilities;
  char name[256];
  /* The driver's functions and objects. */
  void *driver;
  /* The launches since the last wait, and when the first of them began. */
  int pending;
  int64_t pending_since;
};

/* Each function is called with the lock held. It returns whether it succeeded, and otherwise has called lw_problem. */
struct driver {
  int (*open)(struct session *session);
  int (*build)(struct session *session, lw_program *program);
  int (*allocate)(struct session *session, size_t bytes, void **handle);
  int (*release)(struct session *session, void *handle, size_t bytes);
  /* It returns when the copy is done. */
  int (*copy)(struct session *session, void *handle, size_t offset, void *host, size_t bytes, int is_to_device);
  /* Whether a kernel can be launched with these sizes. */
  int (*takes)(struct session *session, void *kernel, lw_grid grid);
  int (*launch)(struct session *session, void *kernel, lw_grid grid, int count, const struct parameter *parameters);
  int (*wait)(struct session *session);
};
extern const struct driver lw_opencl LW_RUNTIME(opencl), lw_cuda LW_RUNTIME(cuda);

/* Memory of a device, and the bytes of the host that stand for it. */
struct device_buffer {
  struct device_buffer *next;
  enum lw_api api;
  void *handle;
  char *host;
  size_t bytes;
};

/* Times are in nanoseconds. */
struct device_account {
  int64_t setup, launches, in_kernels, in_copies, copies[2], bytes[2];
};

struct devices {
  pthread_mutex_t lock;
  /* The process that has loaded a driver. Its children inherit the driver's state without its threads. */
  pid_t owner;
  int has_warned, has_reported;
  struct session sessions[LW_CUDA + 1];
  struct device_buffer *buffers;
  struct device_account account;
  char problem[2048];
};
extern struct devices *const lw_devices LW_RUNTIME(devices);

/* session.c. All but the first two need the lock. */
struct caller;
void lw_enter_devices(struct caller *caller) LW_RUNTIME(enter_devices);
void lw_leave_devices(const struct caller *caller) LW_RUNTIME(leave_devices);
struct caller {
  int error;
  float_environment environment;
};
/* Records why something failed, and returns 0. */
int lw_problem(const char *format, ...) LW_RUNTIME(problem) __attribute__((format(printf, 1, 2)));
/* Says that the recorded problem keeps work on the CPU, or ends the program if that is forbidden. Returns 0. */
int lw_decline(void) LW_RUNTIME(decline);
/* Ends the program with the recorded problem, unless a call has `succeeded`. */
void lw_insist(int succeeded, const char *place) LW_RUNTIME(insist);
int lw_open_device(enum lw_api api) LW_RUNTIME(open_device);
int lw_build_program(lw_program *program) LW_RUNTIME(build_program);
/* Waits for the kernels that were launched. */
void lw_wait_for_device(enum lw_api api) LW_RUNTIME(wait_for_device);
int lw_is_switched_on(const char *variable) LW_RUNTIME(is_switched_on);
int64_t lw_nanoseconds(void) LW_RUNTIME(nanoseconds);
/* Loads the first library that exists, and stores its functions, whose names have spaces between them, in a row. */
int lw_load_functions(const char *const *libraries, const char *names, void *functions) LW_RUNTIME(load_functions);
/* Whether LOOPWRIGHT_DEVICE allows the device of this number and name. */
int lw_is_wanted(int number, const char *name) LW_RUNTIME(is_wanted);
int lw_no_device(const char *api, const char *found) LW_RUNTIME(no_device);

/* buffers.c. These need the lock too. */
struct device_buffer *lw_find_buffer(const void *allocated) LW_RUNTIME(find_buffer);
void lw_move_bytes(const struct device_buffer *buffer, size_t offset, void *host, size_t bytes, int is_to_device)
    LW_RUNTIME(move_bytes);

/* kernel_cache.c. The result is to be freed. */
void *lw_recall_kernels(const char *key, const char *source) LW_RUNTIME(recall_kernels);
void lw_keep_kernels(const char *key, const char *source, const void *code, size_t bytes) LW_RUNTIME(keep_kernels);

/* host_kernels.c */
void lw_run_on_host(const lw_host_kernel *kernel, lw_grid grid, const char *place) LW_RUNTIME(run_on_host);

LW_INLINE const struct driver *driver_of(enum lw_api api) { return api == LW_CUDA ? &lw_cuda : &lw_opencl; }

/* Calls a function of a driver. */
#define DRIVE(api, function, ...) driver_of(api)->function(&lw_devices->sessions[api], ##__VA_ARGS__)

/* The bytes from the lowest of a view's elements to the highest. */
struct span {
  char *start;
  size_t bytes;
};

LW_INLINE char *first_element(const lw_view *view) { return (char *)view->aligned + view->offset * view->element; }

LW_INLINE struct span span_of(const lw_view *view) {
  int64_t below = 0, above = 1;
  for (int64_t dimension = 0; dimension < view->rank; dimension++) {
    if (view->sizes[dimension] <= 0) return (struct span){view->aligned, 0};
    int64_t reach = (view->sizes[dimension] - 1) * view->strides[dimension];
    *(reach < 0 ? &below : &above) += reach < 0 ? -reach : reach;
  }
  return (struct span){first_element(view) - below * view->element, (below + above) * view->element};
}
