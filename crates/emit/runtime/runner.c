/* The functions that programs written for mlir-runner declare, under its libraries' names.
   None calls another by that name, because a program may define any of them for itself. */

#include <stdio.h>
#include <time.h>

/* Defines both forms of a function that has no memref to pass. */
#define BOTH_FORMS(result, name, parameters, ...)                                                                      \
  LW_DEFINE result name parameters { __VA_ARGS__; }                                                                    \
  LW_DEFINE result _mlir_ciface_##name parameters { __VA_ARGS__; }

static int64_t nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

BOTH_FORMS(void, printI64, (int64_t value), lw_print_signed(value))
BOTH_FORMS(void, printU64, (uint64_t value), lw_print_unsigned(value))
BOTH_FORMS(void, printF16, (uint16_t bits), lw_print_float(lw_f16_widen(bits)))
BOTH_FORMS(void, printBF16, (uint16_t bits), lw_print_float(lw_bf16_widen(bits)))
BOTH_FORMS(void, printF32, (float value), lw_print_float(value))
BOTH_FORMS(void, printF64, (double value), lw_print_float(value))
BOTH_FORMS(void, printString, (const char *text), lw_print_text(text))
BOTH_FORMS(void, printOpen, (void), lw_print_text("( "))
BOTH_FORMS(void, printClose, (void), lw_print_text(" )"))
BOTH_FORMS(void, printComma, (void), lw_print_text(", "))
BOTH_FORMS(void, printNewline, (void), lw_print_text("\n"))
BOTH_FORMS(void, printFlops, (double flops), fprintf(stderr, "%f GFLOPS\n", flops / 1e9))
BOTH_FORMS(double, rtclock, (void), return nanoseconds() / 1e9)
BOTH_FORMS(int64_t, nanoTime, (void), return nanoseconds())

enum element { I8, I16, I32, I64, Ind, F16, BF16, F32, F64, C32, C64 };

struct buffer {
  enum element element;
  int64_t rank;
  const lw_descriptor *descriptor;
};

/* An element of any type. */
struct number {
  int64_t integer;
  double real, imaginary;
};

static struct number element_at(struct buffer buffer, int64_t position) {
#define ITEM(T, at) (((struct __attribute__((packed, may_alias)) { T value; } *)buffer.descriptor->aligned)[at].value)
#define AT(T) ITEM(T, position)
#define PAIR(T) (struct number){.real = ITEM(T, 2 * position), .imaginary = ITEM(T, 2 * position + 1)}
  switch (buffer.element) {
  case I8: return (struct number){.integer = AT(int8_t)};
  case I16: return (struct number){.integer = AT(int16_t)};
  case I32: return (struct number){.integer = AT(int32_t)};
  case F16: return (struct number){.real = lw_f16_widen(AT(uint16_t))};
  case BF16: return (struct number){.real = lw_bf16_widen(AT(uint16_t))};
  case F32: return (struct number){.real = AT(float)};
  case F64: return (struct number){.real = AT(double)};
  case C32: return PAIR(float);
  case C64: return PAIR(double);
  default: return (struct number){.integer = AT(int64_t)};
  }
#undef PAIR
#undef AT
#undef ITEM
}

static void write_element(FILE *file, enum element element, struct number number) {
  if (element == I8)
    fprintf(file, "%c", (int)number.integer);
  else if (element == Ind)
    fprintf(file, "%llu", (unsigned long long)number.integer);
  else if (element < Ind)
    fprintf(file, "%lld", (long long)number.integer);
  else if (element < C32)
    fprintf(file, "%g", number.real);
  else
    fprintf(file, "(%g,%g)", number.real, number.imaginary);
}

static void write_shape(FILE *file, struct buffer buffer) {
  const lw_descriptor *descriptor = buffer.descriptor;
  fprintf(file, "base@ = %#llx rank = %lld offset = %lld", (unsigned long long)(uintptr_t)descriptor->aligned,
          (long long)buffer.rank, (long long)descriptor->offset);
  for (int list = 0; list < 2; list++) {
    fputs(list ? " strides = [" : " sizes = [", file);
    for (int64_t i = 0; i < buffer.rank; i++)
      fprintf(file, "%s%lld", i ? ", " : "", (long long)descriptor->extents[list * buffer.rank + i]);
    fputs("]", file);
  }
}

static void print_rows(struct buffer buffer, int64_t dimension, int64_t position) {
  if (dimension == buffer.rank) {
    write_element(stdout, buffer.element, element_at(buffer, position));
    return;
  }
  const int64_t *extents = buffer.descriptor->extents;
  fputs("[", stdout);
  for (int64_t i = 0; i < extents[dimension]; i++) {
    if (i) printf(", %s%*s", dimension + 1 < buffer.rank ? "\n" : "", (int)dimension + 1, "");
    print_rows(buffer, dimension + 1, position + i * extents[buffer.rank + dimension]);
  }
  fputs("]", stdout);
}

static void print_buffer(const char *title, struct buffer buffer, int with_data) {
  fputs(title, stdout);
  write_shape(stdout, buffer);
  if (with_data) {
    fputs(buffer.rank ? " data = \n" : " data = \n[", stdout);
    print_rows(buffer, 0, buffer.descriptor->offset);
  }
  fputs(with_data && !buffer.rank ? "]\n" : "\n", stdout);
}

static int is_close(enum element element, struct number actual, struct number expected) {
  if (element != F32 && element != F64)
    return actual.integer == expected.integer && actual.real == expected.real && actual.imaginary == expected.imaginary;
  if (!__builtin_isfinite(actual.real) || !__builtin_isfinite(expected.real)) return 0;
  if (element == F64) return __builtin_fabs(actual.real - expected.real) <= 1e-12 * __builtin_fabs(expected.real);
  return __builtin_fabsf((float)actual.real - (float)expected.real) <= 1e-6f * __builtin_fabsf((float)expected.real);
}

static void compare_rows(struct buffer actual, struct buffer expected, int64_t dimension, int64_t position,
                         int64_t *differences) {
  enum { MOST_SHOWN = 10 };
  const int64_t *extents = actual.descriptor->extents;
  if (dimension < actual.rank) {
    for (int64_t i = 0; i < extents[dimension]; i++)
      compare_rows(actual, expected, dimension + 1, position + i * extents[actual.rank + dimension], differences);
    return;
  }
  struct number found = element_at(actual, position), wanted = element_at(expected, position);
  if (is_close(actual.element, found, wanted) || ++*differences > MOST_SHOWN) return;
  write_element(stderr, actual.element, found);
  fputs(" != ", stderr);
  write_element(stderr, actual.element, wanted);
  fprintf(stderr, " offset = %lld\n", (long long)position);
}

/* The number of elements that differ, or -1 if the layouts do. */
static int64_t compare_buffers(struct buffer actual, struct buffer expected) {
  int alike = actual.rank == expected.rank && actual.descriptor->offset == expected.descriptor->offset;
  for (int64_t i = 0; alike && i < 2 * actual.rank; i++)
    alike = actual.descriptor->extents[i] == expected.descriptor->extents[i];
  if (!alike) {
    write_shape(stderr, actual);
    write_shape(stderr, expected);
    return -1;
  }
  int64_t differences = 0;
  compare_rows(actual, expected, 0, actual.descriptor->offset, &differences);
  return differences;
}

#define UNRANKED_PRINTER(name, T, with_data)                                                                           \
  LW_DEFINE void name##T(int64_t rank, lw_descriptor *descriptor) {                                                    \
    print_buffer("Unranked Memref ", (struct buffer){T, rank, descriptor}, with_data);                                 \
  }                                                                                                                    \
  LW_DEFINE void _mlir_ciface_##name##T(lw_unranked_reference *memref) {                                               \
    print_buffer("Unranked Memref ", (struct buffer){T, memref->rank, memref->descriptor}, with_data);                 \
  }

#define RANKED_PRINTER(rank, T)                                                                                        \
  LW_DEFINE void _mlir_ciface_printMemref##rank##d##T(lw_descriptor *descriptor) {                                     \
    print_buffer("Memref ", (struct buffer){T, rank, descriptor}, 1);                                                  \
  }

#define FUNCTIONS_OF(T)                                                                                                \
  UNRANKED_PRINTER(printMemref, T, 1)                                                                                  \
  UNRANKED_PRINTER(printMemrefShape, T, 0)                                                                             \
  RANKED_PRINTER(1, T)                                                                                                 \
  LW_DEFINE int64_t verifyMemRef##T(int64_t rank, lw_descriptor *actual, int64_t expected_rank,                        \
                                    lw_descriptor *expected) {                                                         \
    return compare_buffers((struct buffer){T, rank, actual}, (struct buffer){T, expected_rank, expected});             \
  }                                                                                                                    \
  LW_DEFINE int64_t _mlir_ciface_verifyMemRef##T(lw_unranked_reference *actual, lw_unranked_reference *expected) {     \
    return compare_buffers((struct buffer){T, actual->rank, actual->descriptor},                                       \
                           (struct buffer){T, expected->rank, expected->descriptor});                                  \
  }

FUNCTIONS_OF(I8) FUNCTIONS_OF(I16) FUNCTIONS_OF(I32) FUNCTIONS_OF(I64) FUNCTIONS_OF(Ind)
FUNCTIONS_OF(F16) FUNCTIONS_OF(BF16) FUNCTIONS_OF(F32) FUNCTIONS_OF(F64) FUNCTIONS_OF(C32) FUNCTIONS_OF(C64)
RANKED_PRINTER(0, F32) RANKED_PRINTER(2, F32) RANKED_PRINTER(3, F32) RANKED_PRINTER(4, F32)
