/* Stands in for libcuda.so.1 and libcublas.so on a machine without a GPU. It checks how it is called, and runs what
   mock_nvrtc.c has compiled for the CPU. MOCK_DEVICE_BYTES limits the size of a buffer. */

#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Set in a device's addresses, so that the host crashes on them. */
#define DEVICE_BIT (1ull << 62)

static _Thread_local int pushed;

#define IN_CONTEXT(status) (pushed > 0 ? (status) : CUDA_ERROR_INVALID_CONTEXT)

static void *on_host(CUdeviceptr address) {
  void *host;
  address ^= DEVICE_BIT;
  return *(void **)memcpy(&host, &address, sizeof host);
}

CUresult cuInit(unsigned flags) { return flags ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS; }

CUresult cuGetErrorName(CUresult error, const char **name) {
  *name = error == CUDA_ERROR_INVALID_IMAGE ? "CUDA_ERROR_INVALID_IMAGE" : "a mock's error";
  return CUDA_SUCCESS;
}

/* The real NVRTC asks for this, to find the driver's cache. */
CUresult cuGetExportTable(const void **table, const CUuuid *which) { return *table = which, CUDA_ERROR_NOT_SUPPORTED; }

CUresult cuDeviceGetCount(int *count) { return *count = 2, CUDA_SUCCESS; }

CUresult cuDeviceGet(CUdevice *device, int number) { return *device = number, CUDA_SUCCESS; }

CUresult cuDeviceGetName(char *name, int room, CUdevice device) {
  return snprintf(name, room, "%s mock", device ? "Second" : "First"), CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute what, CUdevice device) {
  *value = what == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 9 : 0;
  int is_known = *value || what == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR;
  return is_known && device < 2 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  static char contexts[2];
  return *context = (CUcontext)&contexts[device], CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return context && !pushed++ ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuCtxPopCurrent(CUcontext *context) {
  return *context = NULL, pushed-- ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuCtxSynchronize(void) { return IN_CONTEXT(CUDA_SUCCESS); }

/* The image is the name of a library. */
CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  *module = *(const char *)image == '/' ? dlopen(image, RTLD_NOW) : NULL;
  return IN_CONTEXT(*module ? CUDA_SUCCESS : CUDA_ERROR_INVALID_IMAGE);
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  char symbol[256];
  snprintf(symbol, sizeof symbol, "start_%s", name);
  *function = dlsym(module, symbol);
  return IN_CONTEXT(*function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND);
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute what, CUfunction function) {
  *value = 1024;
  return IN_CONTEXT(function && what == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? CUDA_SUCCESS
                                                                                : CUDA_ERROR_INVALID_VALUE);
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
  const char *limit = getenv("MOCK_DEVICE_BYTES");
  if (limit && bytes > strtoull(limit, NULL, 10)) return CUDA_ERROR_OUT_OF_MEMORY;
  void *memory = bytes ? malloc(bytes) : NULL;
  if (!memory) return CUDA_ERROR_INVALID_VALUE;
  memset(memory, 0xff, bytes);
  memcpy(address, &memory, sizeof memory);
  *address |= DEVICE_BIT;
  return IN_CONTEXT(CUDA_SUCCESS);
}

CUresult cuMemFree(CUdeviceptr address) { return free(on_host(address)), IN_CONTEXT(CUDA_SUCCESS); }

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t bytes) {
  return memcpy(on_host(to), from, bytes), IN_CONTEXT(CUDA_SUCCESS);
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t bytes) {
  return memcpy(to, on_host(from), bytes), IN_CONTEXT(CUDA_SUCCESS);
}

CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t bytes) { return cuMemcpyDtoH(on_host(to), from, bytes); }

CUresult cuLaunchKernel(CUfunction function, unsigned groups_x, unsigned groups_y, unsigned groups_z,
                        unsigned threads_x, unsigned threads_y, unsigned threads_z, unsigned shared, CUstream stream,
                        void **values, void **extra) {
  int fits = groups_y <= 65535 && groups_z <= 65535 && threads_z <= 64 && threads_x * threads_y * threads_z <= 1024;
  if (!fits || shared || stream || extra) return CUDA_ERROR_INVALID_VALUE;
  const unsigned sizes[] = {groups_x, groups_y, groups_z, threads_x, threads_y, threads_z};
  ((void (*)(const unsigned *, void **))function)(sizes, values);
  return IN_CONTEXT(CUDA_SUCCESS);
}

/* The benchmark only times these. */
int cublasCreate_v2(void **handle) { return *handle = handle, 0; }

int cublasSgemm_v2(void *handle) { return !handle; }
