// Loops of every form, and every way in which a value that they leave behind can be read.
#include <stdio.h>

static int a[40];
int counter;

__attribute__((noinline)) static void show(const char *name, int value) {
    unsigned sum = 0;
    for (int i = 0; i < 40; i++) sum = sum * 3 + a[i];
    printf("%s %u %d\n", name, sum, value);
}

#define SWAP(x, y) do { int t = x; x = y; y = t; } while (0)
#define LARGER(x, y) ({ int first = x, second = y; first > second ? first : second; })

static void forms(int n) {
    int i = n, *p = a;
    while (i--) *p++ += i;
    show("while", i + (int)(p - a));
    do a[++i] ^= 5; while (i < n);
    show("do", i);
    for (counter = n; counter > 0; counter -= 3) SWAP(a[counter], a[counter - 1]);
    show("global", counter);
    for (int j = 0, k = 39; j < k; j++, k--) {
        if (j == 2) continue;
        if (a[j] > 3) {
            a[k]++;
            if (k % 2) continue;
            a[k] *= 2;
        } else if (j & 1 || a[k] && j > 4) {
            { continue; }
        }
        a[j] = LARGER(a[j], k);
        if (0) puts("never");
    }
    show("continue", 0);
    if (n < 0)
        for (i = 0; i < 3; i++) a[i] = 0;
    else
#pragma GCC unroll 2
        for (i = 0; i < 4; i++) a[i] = __LINE__;
    show("branches", 0);
}

static void jumps(int n) {
    for (int i = 0; i < n; i++) {
        switch ((unsigned char)(a[i] + i)) {
        case 1: case 2: a[i] += 10;
        case 3 ... 9: if (i % 2) break; a[i]++; break;
        default: case 0: a[i] -= 3; if (i > 20) continue;
        case 300: { int t = a[i]; switch (t & 1) case 1: t *= 2; a[i] = t; }
        }
        do { if (i == 3) break; if (i == 4) continue; a[i] ^= 1; } while (0);
        for (int j = 0; j < n; j++) {
            if (j > i) break;
            a[j] += i;
        }
    }
    while (1) {
        if (a[--n] % 5 == 0 || n == 0) { break; }
        a[n]++;
    }
    show("jumps", n);
}

static void read_later(int n, int m) {
    int i, j = -7, t;
    for (i = 0; i < n; i++)
        for (j = 0; j < m; j++) a[i] += j;
    show("inner counter", j);
    for (i = 0; i < m; i++) t = a[i];
    if (m > 0) show("unset before", t);
    for (i = 0; i < n; i++) a[i]++;
    if (n > 100) i = 0;
    show("set on one path", i);
}

static void read_by_outer_loop(int n) {
    int i = 0, k = 0;
    for (int round = 0; round < 3; round++) {
        show("before", i);
//      ^ it calls `show`
        for (i = 0; i < n + round; i++) a[i]++;
        for (; k < round * 2; k++) a[k]--;
    }
}

static void read_after_jump(int n) {
    int i = 0, again = 1;
top:
    show("goto", i);
    for (i = 0; i < n; i++) a[i]++;
    if (again--) goto top;
    for (i = 0; i < n + 1; i++) a[i]++;
    switch (n) {
    case 0: i = 0;
    default: show("switch", i);
    }
    for (i = 0; i < n + 2; i++) a[i]++;
    if (n) goto past;
    i = 0;
past:
    show("past", i);
}

static void report(int *value) { show("cleanup", *value); }

static void read_without_a_name(int n) {
    __attribute__((cleanup(report))) int i;
    for (i = 0; i < n; i++) a[i]++;
}

static void old_style(n, x) int n; float x; {
    register int i;
    for (i = 0; i < n; i++) a[i] += x;
}

int main(void) {
    forms(12), jumps(30), read_later(3, 4), read_later(0, 4), read_later(3, 0), read_by_outer_loop(2), read_after_jump(5);
    read_without_a_name(6), old_style(3, 2.5), show("old style", 0);
}
