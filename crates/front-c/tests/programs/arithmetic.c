// C's conversions, constants and operators, on every pair of arithmetic types.
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

enum colour { RED, GREEN = 5, BLUE };
enum sign { MINUS = -1, PLUS = 1 };
enum wide { WIDE = 0x80000000u };
typedef int tiny __attribute__((mode(QI)));

static const long samples[] = {0, 1, -1, 2, 7, -128, 200, 32767, -30000, 65535, 40000, -5};
#define COUNT (sizeof samples / sizeof *samples)

static unsigned long hash;
#define MIX(value) (hash = hash * 31 + (unsigned long)(value))
#define SHOW(name) (printf("%s %lx\n", name, hash), hash = 0)

#define PAIR(A, B)                                                                                                     \
    for (size_t i = 0; i < COUNT * COUNT; i++) {                                                                       \
        A a = samples[i / COUNT];                                                                                      \
        B b = samples[i % COUNT];                                                                                      \
        MIX(a + b), MIX(a < b), MIX(i & 1 ? a : b), MIX(a >> (b & 7)), MIX(b ? a / b + a % b : ~a), MIX(a ^= b);       \
    }                                                                                                                  \
    SHOW(#A " " #B);
#define WITH_ALL(A) PAIR(A, char) PAIR(A, unsigned short) PAIR(A, unsigned) PAIR(A, long) PAIR(A, enum colour)

static void integers(void) {
    WITH_ALL(_Bool) WITH_ALL(tiny) WITH_ALL(int) WITH_ALL(unsigned) WITH_ALL(unsigned long long) PAIR(enum sign, uint8_t)
}

static void steps(void) {
    unsigned char byte = 250;
    _Bool flag = 0;
    short half = 32765;
    for (int i = 0; i < 10; i++) {
        MIX(byte++), MIX(--flag), MIX(++half), MIX(-byte), MIX(!half), MIX(+flag);
        byte <<= 1, half *= 1.0, byte += 0.75;
    }
    SHOW("steps");
}

static void floats(void) {
    double sums[8] = {0};
    for (int i = 0; i < (int)COUNT; i++) {
        float x = samples[i] / 3.0f;
        double nan = (x - x) / (x - x);
        sums[0] += x * 0.1;
        sums[1] += x * 0.1f + 1e-3F;
        sums[2] += (unsigned)samples[i] + (float)(unsigned long)samples[i];
        sums[3] += (int)x + (_Bool)(x / 1000) + (unsigned char)(i * 1.5);
        sums[4] += (nan != nan) + 2 * (nan < x) + 4 * !nan + 8 * (nan >= x) + 16 * (nan ? 1 : 0);
        sums[5] += 0x1.8p-3 * -x + 0x.4p1f + .5e1 + 1.00000005960464477539062501f;
        sums[6] += i % 2 ? i : x;
        sums[7] -= x ?: 9;
    }
    for (int i = 0; i < 8; i++) MIX(sums[i] * 1e-6 / 3 < 0), sums[i] += 0;
    printf("%a %a %a %a %a %a %a %a\n", sums[0], sums[1], sums[2], sums[3], sums[4], sums[5], sums[6], sums[7]);
}

#define KIND(x) _Generic((x), char: 1, signed char: 2, int: 3, unsigned: 4, long: 5, unsigned long: 6, long long: 7, \
                         float: 8, double: 9, const long *: 10, char *: 11, default: 0)

static void constants(void) {
    const int limit = 300;
    static const char text[] = "ab\n" "\x41\101", *names[] = {[4] = "four", "five"};
    static int grid[][2] = {{1, 2}, {3}, {}};
    for (int i = 0; i < 1; i++) {
        MIX(KIND((char)1)), MIX(KIND('a')), MIX(KIND(0x80000000)), MIX(KIND(2147483648)), MIX(KIND(1u + 1l));
        MIX(KIND(1ll << 1u)), MIX(KIND(samples)), MIX(KIND("")), MIX(KIND(1.0)), MIX(KIND(1.f + 1l)), MIX(KIND(WIDE));
        MIX('\xff'), MIX('ab'), MIX(L'\xff'), MIX('\e'), MIX(017), MIX(0b101), MIX(-1 < 1u), MIX(-1 < 1l), MIX(1 << 31);
        MIX(-7 / 2), MIX(-7 % 2), MIX(-7 >> 1), MIX((unsigned char)limit), MIX((int)2.9), MIX(BLUE), MIX(0 && 1 / 0);
        MIX(sizeof text), MIX(sizeof names), MIX(sizeof grid), MIX(sizeof L"ab"), MIX(sizeof(enum colour));
        MIX(sizeof(i ? (char)1 : (short)2)), MIX(sizeof(int(*)[3])), MIX(_Alignof(long double)), MIX((sizeof(int[]){1, 2}));
        MIX(__builtin_types_compatible_p(const int, int)), MIX(__builtin_choose_expr(1, i + 2, "no"));
        __auto_type small = (unsigned char)(i + 255);
        __typeof__(small) next = small + 1;
        MIX(next), MIX((enum colour)(i - 1) > 0), MIX((enum sign)(i - 1) > 0);
    }
    SHOW("constants");
}

int main(void) {
    integers(), steps(), floats(), constants();
}
