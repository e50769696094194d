/* Tests whether memory that the program itself might not have read can be copied to a device. */

#include <fcntl.h>
#include <sys/uio.h>

/* Each is there only under its sanitizer, to which a readable byte is not yet the program's. */
void *lw_first_poisoned(void *start, size_t bytes) __asm__("__asan_region_is_poisoned") __attribute__((weak));
void lw_thread_sanitizer(void) __asm__("__tsan_init") __attribute__((weak));

/* The system reports a bad address where a load would crash, so one byte of each page is written to a pipe. */
LW_DEFINE int lw_is_readable(const lw_view *view) {
  enum { PAGE = 4096, BATCH = 256 };
  struct span span = span_of(view);
  if (lw_thread_sanitizer || (lw_first_poisoned && lw_first_poisoned(span.start, span.bytes))) return 0;
  int error = errno, ends[2], is_readable = 1;
  if (pipe2(ends, O_CLOEXEC) != 0) return errno = error, 0;
  for (size_t done = 0; is_readable && done < span.bytes;) {
    struct iovec probes[BATCH];
    char bytes[BATCH];
    ssize_t count = 0;
    for (; count < BATCH && done < span.bytes; done += PAGE - (uintptr_t)(span.start + done) % PAGE)
      probes[count++] = (struct iovec){span.start + done, 1};
    struct iovec sink = {bytes, sizeof bytes};
    is_readable = writev(ends[1], probes, (int)count) == count && readv(ends[0], &sink, 1) == count;
  }
  close(ends[0]);
  close(ends[1]);
  errno = error;
  return is_readable;
}
