// loopwright run -O3 --target opencl --always
#include "../arrays.h"
#include <pthread.h>

static int x[40] = {21};

KERNEL void *twice(void *unused) {
  for (int i = 0; i < 40; i++) x[i] *= 2;
  return unused;
}

int main(void) {
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 128 << 10);
  pthread_create(&thread, &attributes, twice, NULL);
  pthread_join(thread, NULL);
  printf("%d\n", x[0]);
}
