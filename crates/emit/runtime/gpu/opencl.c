/* Drives a device through OpenCL 1.2. The constants and signatures are those of Khronos's CL/cl.h. */

enum {
  CL_DEVICE_TYPE_GPU = 1 << 2,
  CL_DEVICE_TYPE = 0x1000,
  CL_DEVICE_MAX_WORK_ITEM_SIZES = 0x1005,
  CL_DEVICE_MAX_MEM_ALLOC_SIZE = 0x1010,
  CL_DEVICE_SINGLE_FP_CONFIG = 0x101B,
  CL_DEVICE_GLOBAL_MEM_SIZE = 0x101F,
  CL_DEVICE_LOCAL_MEM_SIZE = 0x1023,
  CL_DEVICE_NAME = 0x102B,
  CL_DEVICE_DOUBLE_FP_CONFIG = 0x1032,
  CL_FP_DENORM = 1 << 0,
  CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT = 1 << 7,
  CL_MEM_READ_WRITE = 1 << 0,
  CL_PROGRAM_BUILD_LOG = 0x1183,
  CL_KERNEL_WORK_GROUP_SIZE = 0x11B0,
  CL_KERNEL_LOCAL_MEM_SIZE = 0x11B2,
};
#define CL_DEVICE_TYPE_ALL 0xFFFFFFFFu

typedef int cl_transfer(void *queue, void *buffer, unsigned blocks, size_t offset, size_t bytes, void *host,
                        unsigned waits, const void *awaited, void *event);

static const char opencl_names[] =
    "clGetPlatformIDs clGetDeviceIDs clGetDeviceInfo clCreateContext clCreateCommandQueue clCreateProgramWithSource "
    "clBuildProgram clGetProgramBuildInfo clReleaseProgram clCreateKernel clGetKernelWorkGroupInfo clCreateBuffer "
    "clReleaseMemObject clEnqueueReadBuffer clEnqueueWriteBuffer clEnqueueMigrateMemObjects clSetKernelArg "
    "clEnqueueNDRangeKernel clFinish";

struct opencl {
  int (*GetPlatformIDs)(unsigned room, void **platforms, unsigned *count);
  int (*GetDeviceIDs)(void *platform, uint64_t type, unsigned room, void **devices, unsigned *count);
  int (*GetDeviceInfo)(void *device, unsigned what, size_t room, void *value, size_t *bytes);
  void *(*CreateContext)(const intptr_t *properties, unsigned count, void **devices, void *notify, void *data,
                         int *status);
  void *(*CreateCommandQueue)(void *context, void *device, uint64_t properties, int *status);
  void *(*CreateProgramWithSource)(void *context, unsigned count, const char **texts, const size_t *lengths,
                                   int *status);
  int (*BuildProgram)(void *program, unsigned count, void **devices, const char *options, void *notify, void *data);
  int (*GetProgramBuildInfo)(void *program, void *device, unsigned what, size_t room, void *value, size_t *bytes);
  int (*ReleaseProgram)(void *program);
  void *(*CreateKernel)(void *program, const char *name, int *status);
  int (*GetKernelWorkGroupInfo)(void *kernel, void *device, unsigned what, size_t room, void *value, size_t *bytes);
  void *(*CreateBuffer)(void *context, uint64_t flags, size_t bytes, void *host, int *status);
  int (*ReleaseMemObject)(void *buffer);
  cl_transfer *EnqueueReadBuffer, *EnqueueWriteBuffer;
  int (*EnqueueMigrateMemObjects)(void *queue, unsigned count, void **buffers, uint64_t flags, unsigned waits,
                                  const void *awaited, void *event);
  int (*SetKernelArg)(void *kernel, unsigned position, size_t bytes, const void *value);
  int (*EnqueueNDRangeKernel)(void *queue, void *kernel, unsigned axes, const size_t *origin, const size_t *all,
                              const size_t *group, unsigned waits, const void *awaited, void *event);
  int (*Finish)(void *queue);

  void *device, *context, *queue;
  const char *options;
  /* In bytes. */
  uint64_t largest_buffer, free_memory, local_memory;
};

static int cl_succeeded(int status, const char *function) {
  return status == 0 || lw_problem("OpenCL's cl%s failed with error %d", function, status);
}

static int cl_created(void **result, void *object, const int *status, const char *function) {
  *result = object;
  return cl_succeeded(*status, function);
}

#define CL(function, ...) cl_succeeded(cl->function(__VA_ARGS__), #function)
#define CL_CREATE(result, function, ...) cl_created(&(result), cl->function(__VA_ARGS__, &status), &status, #function)
#define CL_DEVICE_INFO(device, what, value) CL(GetDeviceInfo, device, what, sizeof(value), &(value), NULL)

/* The first GPU among the wanted devices, or else the first of them. */
static int cl_choose_device(struct session *session, struct opencl *cl) {
  enum { MOST = 32 };
  void *platforms[MOST], *found[MOST];
  unsigned platform_count = 0, count;
  char list[1024] = "", name[sizeof session->name];
  int number = 0, has_gpu = 0;
  if (cl->GetPlatformIDs(MOST, platforms, &platform_count) != 0) platform_count = 0;
  for (unsigned p = 0; p < platform_count && p < MOST; p++) {
    if (cl->GetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MOST, found, &count) != 0) continue;
    for (unsigned d = 0; d < count && d < MOST; d++, number++) {
      uint64_t type;
      if (!CL_DEVICE_INFO(found[d], CL_DEVICE_NAME, name) || !CL_DEVICE_INFO(found[d], CL_DEVICE_TYPE, type)) continue;
      snprintf(list + strlen(list), sizeof list - strlen(list), "\n  %d: %s", number, name);
      if (!lw_is_wanted(number, name) || has_gpu || (cl->device && !(type & CL_DEVICE_TYPE_GPU))) continue;
      cl->device = found[d];
      has_gpu = (type & CL_DEVICE_TYPE_GPU) != 0;
      memcpy(session->name, name, sizeof name);
    }
  }
  return cl->device || lw_no_device("OpenCL", list);
}

static int cl_open(struct session *session) {
  static const char *const libraries[] = {"libOpenCL.so.1", "libOpenCL.so",
                                          "/System/Library/Frameworks/OpenCL.framework/OpenCL", NULL};
  struct opencl *cl = session->driver = calloc(1, sizeof *cl);
  if (!cl) return lw_problem("the host is out of memory");
  uint64_t floats, doubles = 0;
  int status;
  if (!lw_load_functions(libraries, opencl_names, cl) || !cl_choose_device(session, cl) ||
      !CL_DEVICE_INFO(cl->device, CL_DEVICE_SINGLE_FP_CONFIG, floats) ||
      !CL_DEVICE_INFO(cl->device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, cl->largest_buffer) ||
      !CL_DEVICE_INFO(cl->device, CL_DEVICE_GLOBAL_MEM_SIZE, cl->free_memory) ||
      !CL_DEVICE_INFO(cl->device, CL_DEVICE_LOCAL_MEM_SIZE, cl->local_memory))
    return 0;
  /* A device without doubles may not know the question. */
  if (CL_DEVICE_INFO(cl->device, CL_DEVICE_DOUBLE_FP_CONFIG, doubles) && doubles) session->abilities |= LW_F64;
  if (floats & CL_FP_DENORM) session->abilities |= LW_F32_DENORMALS;
  cl->options = floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT ? "-w -cl-fp32-correctly-rounded-divide-sqrt"
                : doubles                                    ? "-w -DLW_THROUGH_DOUBLES"
                                                             : "-w";
  if (floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT || doubles) session->abilities |= LW_F32_EXACT_DIVISION;
  return CL_CREATE(cl->context, CreateContext, NULL, 1, &cl->device, NULL, NULL) &&
         CL_CREATE(cl->queue, CreateCommandQueue, cl->context, cl->device, 0);
}

static int cl_compile(struct session *session, void *program) {
  struct opencl *cl = session->driver;
  if (CL(BuildProgram, program, 1, &cl->device, cl->options, NULL, NULL)) return 1;
  size_t bytes = 0;
  char *log = NULL;
  if (cl->GetProgramBuildInfo(program, cl->device, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes) == 0)
    log = calloc(bytes + 1, 1);
  if (log && cl->GetProgramBuildInfo(program, cl->device, CL_PROGRAM_BUILD_LOG, bytes, log, NULL) == 0)
    lw_problem("the device %s cannot compile a kernel:\n%s", session->name, log);
  free(log);
  return 0;
}

static int cl_find_kernel(struct session *session, void *program, lw_kernel *kernel) {
  struct opencl *cl = session->driver;
  size_t threads;
  uint64_t shared;
  int status;
  if (!CL_CREATE(kernel->handle, CreateKernel, program, kernel->name) ||
      !CL(GetKernelWorkGroupInfo, kernel->handle, cl->device, CL_KERNEL_WORK_GROUP_SIZE, sizeof threads, &threads,
          NULL) ||
      !CL(GetKernelWorkGroupInfo, kernel->handle, cl->device, CL_KERNEL_LOCAL_MEM_SIZE, sizeof shared, &shared, NULL))
    return 0;
  return ((size_t)kernel->threads <= threads && shared <= cl->local_memory) ||
         lw_problem("the device %s cannot run a group of %lld threads with %llu bytes of shared memory", session->name,
                    (long long)kernel->threads, (unsigned long long)shared);
}

/* Drivers keep what they have compiled on disk themselves. */
static int cl_build(struct session *session, lw_program *source) {
  struct opencl *cl = session->driver;
  void *program;
  int status;
  if (!CL_CREATE(program, CreateProgramWithSource, cl->context, 1, &source->source, NULL)) return 0;
  int is_built = cl_compile(session, program);
  for (int i = 0; is_built && i < source->count; i++) is_built = cl_find_kernel(session, program, &source->kernels[i]);
  /* Its kernels keep it alive. */
  return CL(ReleaseProgram, program) && is_built;
}

static int cl_wait(struct session *session) {
  struct opencl *cl = session->driver;
  return CL(Finish, cl->queue);
}

static int cl_allocate(struct session *session, size_t bytes, void **handle) {
  enum { CONTENT_UNDEFINED = 1 << 1 };
  struct opencl *cl = session->driver;
  int status = 0;
  if (bytes <= cl->largest_buffer && bytes <= cl->free_memory &&
      CL_CREATE(*handle, CreateBuffer, cl->context, CL_MEM_READ_WRITE, bytes, NULL)) {
    /* A driver may look for the memory only when it is first used. */
    status = cl->EnqueueMigrateMemObjects(cl->queue, 1, handle, CONTENT_UNDEFINED, 0, NULL, NULL);
    if (status == 0) status = cl->Finish(cl->queue);
    if (status == 0) return cl->free_memory -= bytes, 1;
    cl->ReleaseMemObject(*handle);
  }
  if (status) return lw_problem("the device %s has no room for %zu bytes (error %d)", session->name, bytes, status);
  return lw_problem("the device %s has no room for %zu bytes", session->name, bytes);
}

static int cl_release(struct session *session, void *handle, size_t bytes) {
  struct opencl *cl = session->driver;
  cl->free_memory += bytes;
  return CL(ReleaseMemObject, handle);
}

static int cl_copy(struct session *session, void *handle, size_t offset, void *host, size_t bytes, int is_to_device) {
  struct opencl *cl = session->driver;
  if (is_to_device)
    return CL(EnqueueWriteBuffer, cl->queue, handle, 1, offset, bytes, host, 0, NULL, NULL) && cl_wait(session);
  return CL(EnqueueReadBuffer, cl->queue, handle, 1, offset, bytes, host, 0, NULL, NULL);
}

static int cl_takes(struct session *session, void *kernel, lw_grid grid) {
  struct opencl *cl = session->driver;
  /* A device has three axes or more. */
  size_t threads, along[16];
  return CL_DEVICE_INFO(cl->device, CL_DEVICE_MAX_WORK_ITEM_SIZES, along) &&
         CL(GetKernelWorkGroupInfo, kernel, cl->device, CL_KERNEL_WORK_GROUP_SIZE, sizeof threads, &threads, NULL) &&
         (size_t)grid[3] <= along[0] && (size_t)grid[4] <= along[1] && (size_t)grid[5] <= along[2] &&
         (size_t)(grid[3] * grid[4] * grid[5]) <= threads;
}

static int cl_launch(struct session *session, void *kernel, lw_grid grid, int count,
                     const struct parameter *parameters) {
  struct opencl *cl = session->driver;
  for (int i = 0; i < count; i++)
    if (!CL(SetKernelArg, kernel, i, parameters[i].bytes, parameters[i].value)) return 0;
  size_t group[3] = {grid[3], grid[4], grid[5]}, all[3];
  for (int axis = 0; axis < 3; axis++) all[axis] = grid[axis] * group[axis];
  return CL(EnqueueNDRangeKernel, cl->queue, kernel, 3, NULL, all, group, 0, NULL, NULL);
}

LW_DEFINE const struct driver lw_opencl = {cl_open, cl_build, cl_allocate, cl_release,
                                           cl_copy, cl_takes, cl_launch,   cl_wait};
