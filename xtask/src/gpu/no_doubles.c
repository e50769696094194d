/* Preloaded, it makes the system's OpenCL device deny that it has doubles. */

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

enum { CL_DEVICE_DOUBLE_FP_CONFIG = 0x1032 };

int clGetDeviceInfo(void *device, unsigned what, size_t room, void *value, size_t *bytes) {
  int (*real)(void *, unsigned, size_t, void *, size_t *) = dlsym(RTLD_NEXT, "clGetDeviceInfo");
  int status = real(device, what, room, value, bytes);
  if (what == CL_DEVICE_DOUBLE_FP_CONFIG && value) memset(value, 0, room);
  return status;
}
