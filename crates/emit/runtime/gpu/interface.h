/* What generated code asks of the run time for devices. It follows the other interface.h. */

/* Without an interface, kernels run on the CPU, and a device's buffers are the host's. */
enum lw_api { LW_NO_API, LW_OPENCL, LW_CUDA };

/* The last is asked of the calling thread, and the others of the device. */
enum lw_ability { LW_F64 = 1, LW_F32_DENORMALS = 2, LW_F32_EXACT_DIVISION = 4, LW_DENORMALS = 8 };

typedef struct {
  const char *name;
  /* In a group, or 0 if launches differ. */
  int64_t threads;
  void *handle;
} lw_kernel;

/* A gpu.module. It is compiled when it is first needed. */
typedef struct {
  enum lw_api api;
  int needs;
  const char *source;
  int count;
  lw_kernel *kernels;
  enum { LW_UNTRIED, LW_BUILT, LW_REFUSED } state;
} lw_program;

/* A memref with strides. `element` counts bytes, and the rest elements. */
typedef struct {
  void *allocated, *aligned;
  int64_t element, offset, rank;
  const int64_t *sizes, *strides;
} lw_view;

/* A kernel takes a scalar as it is, a whole buffer of the device as a pointer, and any other memref as a pointer and
   the bytes from there to `aligned`. A scalar is the one element of its view. */
typedef struct {
  enum { LW_SCALAR, LW_BUFFER, LW_MEMREF } kind;
  lw_view view;
} lw_argument;

/* The same kernel as code of the host. */
typedef struct {
  void (*thread)(void *arguments);
  void *arguments;
  int64_t shared_bytes;
  int has_barriers;
} lw_host_kernel;

/* The groups along x, y and z, and then the threads in each. */
typedef const int64_t lw_grid[6];

int lw_can_launch(lw_program *program) LW_RUNTIME(can_launch);
/* The host's copy of a new buffer, which stands for it in memrefs. If there is no room on the device, the first gives
   NULL, and the second memory of the host. */
void *lw_try_device_alloc(enum lw_api api, int64_t bytes) LW_RUNTIME(try_device_alloc);
void *lw_device_alloc(enum lw_api api, int64_t bytes, const char *place) LW_RUNTIME(device_alloc);
void lw_device_free(void *allocated) LW_RUNTIME(device_free);
/* `is_partial` is set both on the way to the device and back, and then only elements that have changed are written. */
void lw_device_copy(const lw_view *target, const lw_view *source, int is_partial) LW_RUNTIME(device_copy);
int lw_is_readable(const lw_view *view) LW_RUNTIME(is_readable);
/* `on_host` may be NULL if lw_can_launch has agreed, and the memrefs are all the device's. */
void lw_launch_kernel(lw_program *program, int number, lw_grid grid, int count, const lw_argument *arguments,
                      const lw_host_kernel *on_host, const char *place) LW_RUNTIME(launch_kernel);

/* For a thread of an lw_host_kernel. The coordinates are three each of group, thread, grid size and group size. */
int64_t lw_coordinate(int number) LW_RUNTIME(coordinate);
void *lw_shared_memory(void) LW_RUNTIME(shared_memory);
void lw_barrier(void) LW_RUNTIME(barrier);
void lw_printf(const char *format, ...) LW_RUNTIME(printf);
