/* Preloaded, it gives OpenCL the bitcode in the file $SPIR in place of every program's source. */

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CL_CONTEXT_DEVICES = 0x1081 };

int clGetContextInfo(void *context, unsigned what, size_t room, void *value, size_t *bytes);
void *clCreateProgramWithBinary(void *context, unsigned count, void **devices, const size_t *lengths,
                                const char **binaries, int *statuses, int *status);

void *clCreateProgramWithSource(void *context, unsigned count, const char **texts, const size_t *lengths, int *status) {
  static char bitcode[1 << 24];
  (void)count, (void)texts, (void)lengths;
  FILE *file = fopen(getenv("SPIR"), "rb");
  size_t bytes = fread(bitcode, 1, sizeof bitcode, file);
  fclose(file);
  void *device;
  clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof device, &device, NULL);
  return clCreateProgramWithBinary(context, 1, &device, &bytes, &(const char *){bitcode}, NULL, status);
}

int clBuildProgram(void *program, unsigned count, void **devices, const char *options, void *notify, void *data) {
  int (*real)(void *, unsigned, void **, const char *, void *, void *) = dlsym(RTLD_NEXT, "clBuildProgram");
  (void)options;
  return real(program, count, devices, "-x spir -spir-std=1.2 -cl-fp32-correctly-rounded-divide-sqrt", notify, data);
}

/* OpenCL C has lw_<number>_ in front of a name, and SPIR _<number> after one that repeats. */
void *clCreateKernel(void *program, const char *name, int *status) {
  void *(*real)(void *, const char *, int *) = dlsym(RTLD_NEXT, "clCreateKernel");
  static const char *earlier[4096];
  static int count;
  int repeats = 0;
  const char *stem = strchr(name + strlen("lw_"), '_') + 1;
  for (int i = 0; i < count; i++) repeats += strcmp(earlier[i], stem) == 0;
  earlier[count++] = stem;
  char numbered[256];
  snprintf(numbered, sizeof numbered, "%s_%d", stem, repeats);
  return real(program, repeats ? numbered : stem, status);
}
