// A matrix product over std::vector, which reaches Loopwright as LLVM IR:
//
//   clang++ -O1 -march=native -S -emit-llvm matmul.cpp
//   loopwright run matmul.ll --remarks -- -lstdc++

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

using std::size_t;
using Matrix = std::vector<double>;

[[gnu::noinline]] void multiply(Matrix &c, const Matrix &a, const Matrix &b, size_t n) {
  for (size_t i = 0; i < n; i++)
    for (size_t j = 0; j < n; j++)
      for (size_t k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];
}

int main(int count, char **arguments) {
  size_t n = count > 1 ? std::strtoul(arguments[1], nullptr, 10) : 600;
  Matrix a(n * n), b(n * n), c(n * n);
  for (size_t i = 0; i < n * n; i++) a[i] = i % 7, b[i] = i % 11;

  auto start = std::chrono::steady_clock::now();
  multiply(c, a, b, n);
  std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;

  double checksum = 0;
  for (size_t i = 0; i < n * n; i++) checksum += c[i] * (i % 13);
  std::printf("checksum: %.0f\n", checksum);
  std::fprintf(stderr, "seconds: %f\n", time.count());
}
