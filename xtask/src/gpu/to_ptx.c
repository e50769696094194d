/* Compiles the CUDA C in one file to PTX for sm_90 with NVRTC, under the run time's options, and prints it. */

#include <nvrtc.h>
#include <stdio.h>

static char text[1 << 24];

int main(int count, char **arguments) {
  FILE *file = count == 2 ? fopen(arguments[1], "r") : NULL;
  if (!file) return 1;
  size_t bytes = fread(text, 1, sizeof text - 1, file);
  fclose(file);
  const char *options[] = {"--gpu-architecture=compute_90", "--fmad=false", "--std=c++17", "-w"};
  nvrtcProgram program;
  if (!bytes || nvrtcCreateProgram(&program, text, "kernels.cu", 0, NULL, NULL) != NVRTC_SUCCESS) return 1;
  int is_compiled = nvrtcCompileProgram(program, sizeof options / sizeof *options, options) == NVRTC_SUCCESS;
  if ((is_compiled ? nvrtcGetPTXSize : nvrtcGetProgramLogSize)(program, &bytes) || bytes > sizeof text) return 1;
  (is_compiled ? nvrtcGetPTX : nvrtcGetProgramLog)(program, text);
  fputs(text, is_compiled ? stdout : stderr);
  return !is_compiled;
}
