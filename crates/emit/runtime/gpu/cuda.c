/* Drives a device through CUDA's driver, and compiles for it with NVRTC. The constants and signatures are those of
   cuda.h and nvrtc.h. A CUdeviceptr has 64 bits, so it is held as a pointer. */

enum {
  CUDA_ERROR_OUT_OF_MEMORY = 2,
  CUDA_ERROR_NO_DEVICE = 100,
  CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
  CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
  CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0,
};

static const char cuda_names[] =
    "cuInit cuGetErrorName cuDeviceGetCount cuDeviceGet cuDeviceGetName cuDeviceGetAttribute cuDevicePrimaryCtxRetain "
    "cuCtxPushCurrent_v2 cuCtxPopCurrent_v2 cuCtxSynchronize cuModuleLoadData cuModuleGetFunction cuFuncGetAttribute "
    "cuMemAlloc_v2 cuMemFree_v2 cuMemcpyHtoD_v2 cuMemcpyDtoH_v2 cuLaunchKernel";

struct cuda {
  int (*Init)(unsigned flags);
  int (*GetErrorName)(int status, const char **name);
  int (*DeviceGetCount)(int *count);
  int (*DeviceGet)(int *device, int number);
  int (*DeviceGetName)(char *name, int room, int device);
  int (*DeviceGetAttribute)(int *value, int what, int device);
  int (*DevicePrimaryCtxRetain)(void **context, int device);
  int (*CtxPushCurrent)(void *context);
  int (*CtxPopCurrent)(void **context);
  int (*CtxSynchronize)(void);
  int (*ModuleLoadData)(void **module, const void *image);
  int (*ModuleGetFunction)(void **function, void *module, const char *name);
  int (*FuncGetAttribute)(int *value, int what, void *function);
  int (*MemAlloc)(void **address, size_t bytes);
  int (*MemFree)(void *address);
  int (*MemcpyHtoD)(void *address, const void *host, size_t bytes);
  int (*MemcpyDtoH)(void *host, void *address, size_t bytes);
  int (*LaunchKernel)(void *function, unsigned groups_x, unsigned groups_y, unsigned groups_z, unsigned threads_x,
                      unsigned threads_y, unsigned threads_z, unsigned shared, void *stream, void **values,
                      void **extra);

  void *context;
  char architecture[48];
};

static const char nvrtc_names[] = "nvrtcCreateProgram nvrtcCompileProgram nvrtcGetProgramLogSize nvrtcGetProgramLog "
                                  "nvrtcGetCUBINSize nvrtcGetCUBIN nvrtcDestroyProgram";

struct nvrtc {
  int (*CreateProgram)(void **program, const char *source, const char *name, int count, const void *headers,
                       const void *header_names);
  int (*CompileProgram)(void *program, int count, const char *const *options);
  int (*GetProgramLogSize)(void *program, size_t *bytes);
  int (*GetProgramLog)(void *program, char *log);
  int (*GetCUBINSize)(void *program, size_t *bytes);
  int (*GetCUBIN)(void *program, char *code);
  int (*DestroyProgram)(void **program);
};

static int cu_succeeded(const struct cuda *cu, int status, const char *function) {
  const char *name;
  if (status == 0) return 1;
  if (cu->GetErrorName(status, &name) != 0) name = "an unknown error";
  return lw_problem("CUDA's cu%s failed with %s", function, name);
}

#define CU(function, ...) cu_succeeded(cu, cu->function(__VA_ARGS__), #function)

/* The thread may have a context of the program's own, which it gets back. */
static int cu_pop(const struct cuda *cu, int succeeded) {
  void *ours;
  return succeeded ? CU(CtxPopCurrent, &ours) : (cu->CtxPopCurrent(&ours), 0);
}

#define IN_CONTEXT(work) (CU(CtxPushCurrent, cu->context) && cu_pop(cu, work))

static int cu_choose_device(struct session *session, int *device) {
  const struct cuda *cu = session->driver;
  int status = cu->Init(0), count = 0;
  if (status != CUDA_ERROR_NO_DEVICE && !(cu_succeeded(cu, status, "Init") && CU(DeviceGetCount, &count))) return 0;
  char list[1024] = "";
  for (int number = 0; number < count; number++) {
    if (!CU(DeviceGet, device, number) || !CU(DeviceGetName, session->name, sizeof session->name, *device)) return 0;
    if (lw_is_wanted(number, session->name)) return 1;
    snprintf(list + strlen(list), sizeof list - strlen(list), "\n  %d: %s", number, session->name);
  }
  return lw_no_device("CUDA", list);
}

static int cu_open(struct session *session) {
  static const char *const libraries[] = {"libcuda.so.1", NULL};
  struct cuda *cu = session->driver = calloc(1, sizeof *cu);
  if (!cu) return lw_problem("the host is out of memory");
  int device = 0, major, minor;
  if (!lw_load_functions(libraries, cuda_names, cu) || !cu_choose_device(session, &device) ||
      !CU(DeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device) ||
      !CU(DeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device))
    return 0;
  snprintf(cu->architecture, sizeof cu->architecture, "--gpu-architecture=sm_%d%d", major, minor);
  session->abilities = LW_F64 | LW_F32_DENORMALS | LW_F32_EXACT_DIVISION;
  return CU(DevicePrimaryCtxRetain, &cu->context, device);
}

/* What a pair of NVRTC's functions says the size of, and writes. */
static char *nvrtc_output(void *program, int (*measure)(void *, size_t *), int (*get)(void *, char *), size_t *bytes) {
  char *output = measure(program, bytes) == 0 ? calloc(*bytes + 1, 1) : NULL;
  if (output && get(program, output) == 0) return output;
  free(output);
  return NULL;
}

/* Denormals, division and square roots are exact by default. */
static char *cu_compile(const struct cuda *cu, const char *source, size_t *bytes) {
  static const char *const libraries[] = {
      "libnvrtc.so", "libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2", "/usr/local/cuda/lib64/libnvrtc.so", NULL};
  const char *options[] = {cu->architecture, "--fmad=false", "--std=c++17", "-w"};
  struct nvrtc nvrtc;
  void *program;
  if (!lw_load_functions(libraries, nvrtc_names, &nvrtc)) return NULL;
  int status = nvrtc.CreateProgram(&program, source, "kernels.cu", 0, NULL, NULL);
  if (status != 0) return lw_problem("nvrtcCreateProgram failed with error %d", status), NULL;
  status = nvrtc.CompileProgram(program, sizeof options / sizeof *options, options);
  char *code = status == 0 ? nvrtc_output(program, nvrtc.GetCUBINSize, nvrtc.GetCUBIN, bytes) : NULL;
  if (!code) {
    char *log = nvrtc_output(program, nvrtc.GetProgramLogSize, nvrtc.GetProgramLog, bytes);
    lw_problem("NVRTC cannot compile a kernel (error %d):\n%s", status, log ? log : "");
    free(log);
  }
  nvrtc.DestroyProgram(&program);
  return code;
}

static int cu_load(struct session *session, lw_program *program, const void *code) {
  const struct cuda *cu = session->driver;
  void *module;
  if (!CU(ModuleLoadData, &module, code)) return 0;
  for (lw_kernel *kernel = program->kernels; kernel < program->kernels + program->count; kernel++) {
    int threads;
    if (!CU(ModuleGetFunction, &kernel->handle, module, kernel->name) ||
        !CU(FuncGetAttribute, &threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kernel->handle))
      return 0;
    if (threads < kernel->threads)
      return lw_problem("the device %s cannot run a group of %lld threads", session->name, (long long)kernel->threads);
  }
  return 1;
}

static int cu_build(struct session *session, lw_program *program) {
  const struct cuda *cu = session->driver;
  size_t bytes = 0;
  void *code = lw_recall_kernels(cu->architecture, program->source);
  int is_loaded = code && IN_CONTEXT(cu_load(session, program, code));
  free(code);
  if (is_loaded) return 1;
  code = cu_compile(cu, program->source, &bytes);
  is_loaded = code && IN_CONTEXT(cu_load(session, program, code));
  if (is_loaded) lw_keep_kernels(cu->architecture, program->source, code, bytes);
  free(code);
  return is_loaded;
}

static int cu_allocate_in_context(struct session *session, size_t bytes, void **handle) {
  const struct cuda *cu = session->driver;
  int status = cu->MemAlloc(handle, bytes);
  if (status == CUDA_ERROR_OUT_OF_MEMORY)
    return lw_problem("the device %s has no room for %zu bytes", session->name, bytes);
  return cu_succeeded(cu, status, "MemAlloc");
}

static int cu_allocate(struct session *session, size_t bytes, void **handle) {
  const struct cuda *cu = session->driver;
  return IN_CONTEXT(cu_allocate_in_context(session, bytes, handle));
}

static int cu_release(struct session *session, void *handle, size_t bytes) {
  const struct cuda *cu = session->driver;
  return (void)bytes, IN_CONTEXT(CU(MemFree, handle));
}

static int cu_wait(struct session *session) {
  const struct cuda *cu = session->driver;
  return IN_CONTEXT(CU(CtxSynchronize));
}

/* A copy from pageable memory may return before it has reached the device. */
static int cu_copy(struct session *session, void *handle, size_t offset, void *host, size_t bytes, int is_to_device) {
  const struct cuda *cu = session->driver;
  char *address = (char *)handle + offset;
  if (is_to_device) return IN_CONTEXT(CU(MemcpyHtoD, address, host, bytes) && CU(CtxSynchronize));
  return IN_CONTEXT(CU(MemcpyDtoH, host, address, bytes));
}

static int cu_takes(struct session *session, void *kernel, lw_grid grid) {
  const struct cuda *cu = session->driver;
  int threads = 0;
  return grid[0] <= INT32_MAX && grid[1] <= UINT16_MAX && grid[2] <= UINT16_MAX && grid[5] <= 64 &&
         IN_CONTEXT(CU(FuncGetAttribute, &threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kernel)) &&
         grid[3] * grid[4] * grid[5] <= threads;
}

static int cu_launch(struct session *session, void *kernel, lw_grid grid, int count,
                     const struct parameter *parameters) {
  const struct cuda *cu = session->driver;
  void *values[count + 1];
  for (int i = 0; i < count; i++) values[i] = parameters[i].value;
  return IN_CONTEXT(
      CU(LaunchKernel, kernel, grid[0], grid[1], grid[2], grid[3], grid[4], grid[5], 0, NULL, values, NULL));
}

LW_DEFINE const struct driver lw_cuda = {cu_open, cu_build, cu_allocate, cu_release,
                                         cu_copy, cu_takes, cu_launch,   cu_wait};
