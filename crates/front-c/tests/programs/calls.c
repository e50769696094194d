// Functions that are inlined, and those of the library.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tgmath.h>

typedef struct { double re, im; } number;
static const double weights[3] = {0.25, 0.5, 0.25};
static int calls;

static inline int clamp(int x, int low, int high) {
    calls++;
    if (x < low) return low;
    if (x > high) return high;
    return x;
}

static number times(number a, number b) { return (number){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re}; }

static double smooth(int n, const double *x, int i) {
    double sum = 0;
    for (int k = -1; k <= 1; k++) sum += weights[k + 1] * x[clamp(i + k, 0, n - 1)];
    return sum;
}

static void order(double *low, double *high) {
    if (*low <= *high) return;
    double t = *low;
    *low = *high, *high = t;
}

static void accumulate(number *sum, const number *term) { sum->re += term->re, (*sum).im += term->im; }
static double *kept;
static void keep(number *z) { kept = &z->im; }

static void borrowing(void) {
    number total = {0, 0}, escaped = {1, 2};
    keep(&escaped);
    for (int i = 0; i < 4; i++) {
        number term = {i, 1};
        accumulate(&term, &term), accumulate(&total, &term), accumulate(&escaped, &total);
        order(&total.im, &total.re);
        *kept += escaped.im;
    }
    printf("%a %a %a\n", total.re, total.im, escaped.im);
}

static double corner(int m, double a[][m]) { return a[1][m - 1]; }
static unsigned char narrow(short x) {
    static const float scale = 1.5f;
    return x * (int)(scale * 2);
}
double defined_later(void);

static int weight(int kind) {
    switch (kind) {
    case 0: return 5;
    case 1: do { if (calls % 2) return 6; } while (0);
    }
    return 7;
}

static int first_above(const double *x, double limit) {
    for (int i = 0; i < 3; i++) {
        for (int j = 0; j < 4; j++) {
            if (x[4 * i + j] > limit + 1) return 4 * i + j;
            //                            ^ with `return`
            if (x[4 * i + j] == limit) break;
        }
        if (limit < -1) break;
    }
    return -1;
}

static int escape_time(double c) {
    int k, turns = 0;
    double z = 0;
    for (k = 0; k < 50; k++) {
        z = z * z + c;
        if (k == 1) continue;
        if (z > 4) break;
        //         ^ with `break`
        do { if (++turns % 3 == 0) break; } while (turns += 2, turns < 40);
        //                         ^ with `break`
    }
    return k + 64 * turns;
}

static void rows(int n, int m, double a[n][m], const double *x) {
    for (int i = 0; i < n; i++) {
        float sums[4];
        memset(sums, 0, sizeof sums);
        memset(a[i], 0, sizeof a[i]);
        memcpy(a[i] + 1, x + i, sizeof *x * (m - 2));
        for (int j = 0; j < m; j++) a[i][j] += sums[j] += sqrt((float)j) + pow(1.1f, j) + weight(j);
    }
    printf("%a %a %a\n", a[0][0], a[1][2], a[2][3]);
}

int main(void) {
    double x[12], y[12];
    number z = {1, 0.5};
    for (int i = 0; i < 12; i++) x[i] = (i * 7 % 12 - 4) / 3.0;
    for (int i = 0; i < 12; i++) {
        double low = x[i], high = smooth(12, x, i);
        order(&low, &high);
        z = times(z, times(z, (number){0.5, low / 9}));
        y[i] = high - low + times(z, z).im + clamp(clamp(i, 2, 9), 3, narrow(i)) + narrow(i * 100.5);
        y[i] += corner(i % 3 + 1, (void *)x) + defined_later();
    }
    printf("%a %a %a %d\n", y[0], y[11], z.re, calls);
    for (int i = 0; i < 12; i++) {
        double v = x[i];
        const double square = 2, half = -0.5f;
        y[5] += (pow)(v / 7, square) * half;
        y[0] += sqrt(fabs(v)) + expf(v) + pow(v, 2) + pow(1.5, v) + fmod(v, 0.7) + fmaxf(v, 1) + fma(v, v, i);
        y[1] += floor(v) + roundf(v) + atan2(v, 2) + copysign(2, v) + tanh(v) + log1p(v * v) + erff(v);
        y[2] += abs(i - 5) + labs(-i) + !!isnan(log(v)) + isfinite(1 / v) + !!isinf(1 / v) + (v < INFINITY);
        y[3] += __builtin_popcount(i) + __builtin_clzl(i + 1) + __builtin_expect(i > 3, 0);
        y[4] += rint(i * 0.5 - 3) + 3 * lrintf(2.5f - i) + 7 * lround(i * 0.5 - 3) + copysign(1, rintf(v / 9));
        y[5] += (rint(v * 1e17) == v * 1e17) + (llrint(v * 1e15 + 0.5) & 15) + first_above(x, v) + escape_time(v);
        y[4] += cbrtf(27) + v * sinhf(0.7) * erfcf(4 * atanf(1) / 3) + (pow)(v + 9, -1) + (pow)(v, 1.0) + powf(i + 1, -1.f);
        __builtin_prefetch(&x[i]);
    }
    printf("%a %a %a %a %a %a\n", y[0], y[1], y[2], y[3], y[4], y[5]);
    rows(3, 4, (void *)y, x), borrowing();
}

double defined_later(void) { return 0.125; }
