void f(int n, int *a) {
  for (int i = 0; i < n; i++) switch (a[i]) { default: a[i] = 1; break; default: a[i] = 2; }
}
