// Arrays of every kind, pointers and structs.
#include <stddef.h>
#include <stdio.h>

typedef struct { float x, y, z; } vector;
struct body { char tag; vector position; double mass; struct { short a[3]; union { int n; float f; }; }; unsigned bits : 3; };
struct matrix { int rows, columns; double *data; };

static double pool[400], fixed[4][5][6];

static void show(const char *name) {
    double sum = 0;
    for (int i = 0; i < 400; i++) sum = sum * 0.99 + pool[i] + (i < 120 ? fixed[i / 30][i / 6 % 5][i % 6] : 0);
    printf("%s %a\n", name, sum);
}

static void variable_length(int n, int m, int k, double a[n][m + 1][k]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= m; j++) a[i][j][k - 1] += i - j + sizeof a[0] + (&a[i + 1] - a);
}

static void changed_length(int n, int m, double a[][m][n]) {
    n = 1, m++;
    for (int i = 0; i < 3; i++) a[i][1][n] = m + sizeof **a;
}

static void cast_to_rows(int n, double *flat) {
    for (int i = 0; i < 3; i++) {
        typedef double row[n];
        row *rows = (row *)flat;
        n++;
        rows[i][1] += ((double(*)[n])flat)[i][2] + sizeof(row);
    }
}

static void pointers(double *p, double *end, const double *bias) {
    for (; p != end; p++) *p += bias ? bias[end - p] : 0.5;
    while (p > pool + 20 && bias != NULL) *--p *= 1[bias];
    for (unsigned char i = 200; i < 203; i++) *(double *)((void *)(pool + i) - 8) = *(p - 1) + !bias + ((size_t)p & 7);
}

static void structs(struct body *bodies, const struct matrix *m, struct matrix copy) {
    vector total = {0, 1, 2};
    for (int i = 0; i < m->rows; i++) {
        vector step = {.y = i, 3}, old = bodies[i].position;
        bodies[i].position = i % 2 ? step : (vector){old.z, 1};
        bodies[i].a[i % 3] = bodies[i].tag = i + 1;
        bodies[i].f = 1.5f;
        total.x += old.x + bodies[i].position.z;
        for (int j = 0; j < copy.columns; j++) m->data[i * m->columns + j] += bodies[i].n + copy.data[j] + bodies[i].a[0];
        pool[i] += bodies[i].position.y + offsetof(struct body, a[2]) + sizeof *bodies;
    }
    printf("%a %a\n", total.x, total.y);
}

static void locals(void) {
    int outer[3] = {1, 2, 3}, shared = 4, *alias = &shared;
    for (int i = 0; i < 3; i++) {
        double few[3] = {i, [2] = 7}, many[20][2] = {{1}, {2, i}}, scalar = {2}, *own = &scalar;
        struct { int n; float v[2]; } holder = {i, {1, 2}};
        static const short taps[2][3] = {1, 2, 3, [1][1] = 5};
        struct { vector v[2]; int n; } loose[2] = {1, 2, 3, {4, i}, 6, 7, [1].v[1] = 8, 9, [1].n = 10};
        pool[i + 9] += taps[i % 2][i] + sizeof taps + loose[0].v[1].y + loose[i % 2].n + loose[1].v[i % 2].y + loose[1].v->x;
        *alias += 1, *own *= 3;
        pool[i] += few[i] + many[i][1] + many[19][i % 2] + outer[i]++ + shared + scalar + holder.v[holder.n % 2];
        fixed[i][i + 1][outer[i]] = pool[outer[2 - i]];
    }
    printf("%d %d\n", outer[2], shared);
}

int main(void) {
    static struct body bodies[4] = {{1, {1, 2, 3}}, {2, {4, 5, 6}}};
    struct matrix m = {4, 5, pool + 100};
    for (int i = 0; i < 400; i++) pool[i] = i % 17;
    variable_length(3, 4, 5, (void *)pool), show("variable length");
    changed_length(4, 5, (void *)pool), show("changed length");
    cast_to_rows(4, pool), show("cast");
    pointers(pool + 3, pool + 30, pool + 7), pointers(pool + 3, pool + 9, NULL), show("pointers");
    structs(bodies, &m, m), show("structs");
    locals(), show("locals");
}
