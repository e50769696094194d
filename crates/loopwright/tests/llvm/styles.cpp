// Ways to write a nest in C++. Each function called fast_* must get a kernel whose guard passes.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <vector>

using std::size_t;
using Vector = std::vector<double>;
#define STYLE extern "C" [[gnu::noinline]]

struct Matrix {
  int rows, columns;
  Vector data;
  double &operator()(int i, int j) { return data[i * columns + j]; }
  double operator()(int i, int j) const { return data[i * columns + j]; }
};

struct Particle {
  float position, speed;
  int steps;
};

STYLE void fast_members(Matrix &c, const Matrix &a, const Matrix &b) {
  for (int i = 0; i < a.rows; i++)
    for (int j = 0; j < b.columns; j++)
      for (int k = 0; k < a.columns; k++) c(i, j) += a(i, k) * b(k, j);
}

STYLE void fast_checked(Vector &c, const Vector &a, const Vector &b, size_t n) {
  for (size_t i = 0; i < n; i++)
    for (size_t j = 0; j < n; j++) {
      double sum = 0;
      for (size_t k = 0; k < n; k++) sum += a.at(i * n + k) * b.at(k * n + j);
      c.at(i * n + j) = sum;
    }
}

STYLE void fast_sizes(Vector &c, const Vector &a) {
  for (size_t i = 0; i < c.size(); i++)
    for (int j = 0, n = a.size(); j < n; j++) c[i] += a[j] * a[i];
}

STYLE void fast_backwards(double *a, const double *b, int n) {
  for (int i = n - 1; i >= 0; i--)
    for (int j = i + 1; j < n; j++) a[i * n + j] += b[j];
}

STYLE void fast_restrict(double *__restrict c, const double *__restrict a, const double *__restrict b, int n) {
  for (int i = 0; i < n; i++)
    for (int k = 0; k < n; k++)
      for (int j = 0; j < n; j++) c[i * n + j] += 2 * a[i * n + k] * b[k * n + j];
}

STYLE void fast_increments(double *out, const double *in, const double *weights, long rows, long columns) {
  for (long i = 0; i < rows; i++)
    for (const double *weight = weights; weight != weights + columns; weight++) *out++ = *in++ * *weight;
}

STYLE void fast_stencil(double *out, const double *in, int n) {
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++)
      out[i * n + j] = in[(i - 1) * n + j] + in[(i + 1) * n + j] + in[i * n + j - 1] + in[i * n + j + 1];
}

STYLE void fast_triangle(double *a, const double *x, int n) {
  for (int i = 0; i < n; i++)
    for (int j = i + 1; j < n; j++)
      for (int k = 0; k < i; k++) a[i * n + j] -= x[i * n + k] * x[j * n + k];
}

STYLE void fast_downwards(double *a, unsigned n) {
  for (unsigned i = n; i-- > 0;)
    for (unsigned j = n - 1; j > 0; j--) a[i * n + j] += a[i * n + j - 1] / 4;
}

STYLE void fast_cleared_rows(double *c, const double *a, const double *b, long n) {
  for (long i = 0; i < n; i++) {
    std::fill(c + i * n, c + i * n + n, 0.0);
    for (long k = 0; k < n; k++)
      for (long j = 0; j < n; j++) c[i * n + j] += a[i * n + k] * b[k * n + j];
  }
}

STYLE void fast_structs(std::vector<Particle> &particles) {
  for (Particle &each : particles) each.position += std::sqrt(each.speed), each.steps++;
}

STYLE double fast_result(double *a, int n) {
  double last = -1;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) a[i * n + j] = last = a[i * n + j] > 3 ? a[i * n + j] / 2 : std::exp(a[i * n + j] / 9);
  return last;
}

STYLE void fast_rows(std::vector<Vector> &c, const Vector &a, const Vector &b, size_t n) {
  for (size_t i = 0; i < n; i++)
    for (size_t j = 0; j < n; j++)
      for (size_t k = 0; k < n; k++) c[i][j] += a[i * n + k] * b[k * n + j];
}

static void print(const char *name, const Vector &values) {
  double sum = 0;
  for (size_t i = 0; i < values.size(); i++) sum = sum * 0.75 + values[i];
  std::printf("%s %a\n", name, sum);
}

static Vector numbers(size_t count, size_t period) {
  Vector values;
  while (values.size() < count) values.push_back(0.1 * (values.size() * 7 % period));
  return values;
}

int main(int count, char **) {
  const int n = 36 + count;
  // Nothing has been freed yet, so the rows are evenly spaced.
  std::vector<Vector> rows(n, Vector(n, 1));
  const Vector a = numbers(n * n, 53), b = numbers(n * n, 31);
  Matrix m{n, n, a};
  fast_rows(rows, a, b, n), print("rows", rows[n / 2]);
  fast_members(m, {n, n, a}, {n, n, b}), print("members", m.data);
  Vector c = b;
  fast_checked(c, a, b, n), print("checked", c);
  fast_sizes(c, a), print("sizes", c);
  fast_backwards(c.data(), b.data(), n), print("backwards", c);
  fast_restrict(c.data(), a.data(), b.data(), n), print("restrict", c);
  fast_increments(c.data(), a.data(), b.data(), n, n), print("increments", c);
  fast_stencil(c.data(), a.data(), n), print("stencil", c);
  fast_triangle(c.data(), a.data(), n), print("triangle", c);
  fast_downwards(c.data(), n), print("downwards", c);
  fast_cleared_rows(c.data(), a.data(), b.data(), n), print("cleared rows", c);
  std::printf("result %a\n", fast_result((c = a).data(), n)), print("result", c);
  std::vector<Particle> particles(n, {1, 2, 3});
  fast_structs(particles);
  std::printf("structs %a %d\n", particles.back().position, particles.back().steps);

  // From here on guards fail.
  std::puts("failing");
  std::fflush(stdout);
  fast_stencil(c.data(), c.data(), n), print("overlap", c);
  try {
    fast_checked(c, a, Vector(b.begin(), b.end() - 1), n);
  } catch (const std::exception &exception) {
    print(exception.what(), c);
  }
}
