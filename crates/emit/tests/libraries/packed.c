/* Calls @packed of interface.mlir as `loopwright run` would. */

#include <assert.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

void loopwright_entry(void **arguments, void **results);

int main(void) {
  double data[2] = {0};
  struct {
    double *allocated, *aligned;
    int64_t offset, size, stride;
  } ranked = {data, data, 0, 2, 1}, returned;
  struct {
    int64_t rank;
    void *descriptor;
  } any = {1, &ranked}, copy;
  uint8_t minus_two = 0x1e;
  uint16_t one_and_a_half = 0x3fc0;
  int32_t integer;
  float real;
  loopwright_entry((void *[]){&minus_two, &one_and_a_half, &any}, (void *[]){&integer, &real, &copy, &returned});
  assert(integer == -2 && real == 1.5f && copy.rank == 1);
  assert(!memcmp(copy.descriptor, &ranked, sizeof ranked) && !memcmp(&returned, &ranked, sizeof ranked));
  free(copy.descriptor);
}
