/* Stands in for NVRTC: compiles CUDA C as C++ for the CPU, with mock_threads.hpp in front. What it gives for code is
   the name of that library. It works in the folder MOCK_FOLDER, which holds the header. */

#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

struct _nvrtcProgram { /* NOLINT(bugprone-reserved-identifier): nvrtc.h names it. */
  char source[4096], library[4100];
};

nvrtcResult nvrtcCreateProgram(nvrtcProgram *made, const char *source, const char *name, int count,
                               const char *const *headers, const char *const *header_names) {
  const char *folder = getenv("MOCK_FOLDER");
  if (!folder || !name || count || headers || header_names) return NVRTC_ERROR_INVALID_INPUT;
  nvrtcProgram program = *made = calloc(1, sizeof *program);
  if (!program) return NVRTC_ERROR_OUT_OF_MEMORY;
  snprintf(program->source, sizeof program->source, "%s/kernels-XXXXXX", folder);
  int file = mkstemp(program->source);
  if (file < 0) return NVRTC_ERROR_PROGRAM_CREATION_FAILURE;
  snprintf(program->library, sizeof program->library, "%s.so", program->source);
  dprintf(file, "#include \"mock_threads.hpp\"\n%s", source);
  for (const char *kernel = source; (kernel = strstr(kernel, "__global__")) && (kernel = strstr(kernel, " lw_"));)
    dprintf(file, "START(%.*s)\n", (int)strcspn(kernel, "("), kernel);
  close(file);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char *const *options) {
  if (count < 2 || strcmp(options[0], "--gpu-architecture=sm_90") != 0 || strcmp(options[1], "--fmad=false") != 0)
    return NVRTC_ERROR_INVALID_OPTION;
  int status = 1;
  pid_t compiler = fork();
  if (compiler == 0) {
    execlp("g++", "g++", "-std=c++17", "-w", "-ffp-contract=off", "-shared", "-fPIC", "-xc++", program->source, "-o",
           program->library, NULL);
    _exit(1);
  }
  waitpid(compiler, &status, 0);
  return status == 0 ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t *bytes) { return nvrtcGetCUBINSize(program, bytes); }

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char *log) { return nvrtcGetCUBIN(program, log); }

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t *bytes) {
  return *bytes = strlen(program->library) + 1, NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char *code) {
  return memcpy(code, program->library, strlen(program->library) + 1), NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *program) { return free(*program), NVRTC_SUCCESS; }
