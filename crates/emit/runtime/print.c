/* What vector.print and an entry's results write, in mlir-runner's formats. */

#include <stdio.h>

LW_DEFINE void lw_print_unsigned(unsigned __int128 value) {
  char digits[40], *first = digits + sizeof digits;
  *--first = 0;
  do *--first = '0' + value % 10;
  while (value /= 10);
  fputs(first, stdout);
}

LW_DEFINE void lw_print_signed(__int128 value) {
  if (value < 0) fputs("-", stdout);
  lw_print_unsigned(value < 0 ? -(unsigned __int128)value : (unsigned __int128)value);
}

LW_DEFINE void lw_print_float(double value) { printf("%g", value); }

LW_DEFINE void lw_print_float_result(double value) {
  if (__builtin_isnan(value))
    fputs("nan", stdout);
  else if (__builtin_isinf(value))
    fputs(value < 0 ? "-INF" : "INF", stdout);
  else
    printf("%e", value);
}

LW_DEFINE void lw_print_text(const char *text) { fputs(text, stdout); }

LW_DEFINE void lw_print_bytes(const char *bytes, size_t count) { fwrite(bytes, 1, count, stdout); }

LW_DEFINE int lw_flush(void) { return fflush(stdout) == 0 && !ferror(stdout); }
