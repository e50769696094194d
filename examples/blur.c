// Plain C, with no pragma or annotation: it blurs an image with a 9x9 filter.
//
//   loopwright explain examples/blur.c
//   loopwright run examples/blur.c --arg 4000 --time
//   loopwright cc -O2 -march=native examples/blur.c -o blur && ./blur 4000
//
// LOOPWRIGHT_DISABLE=1 makes the same program run its loops as they are written.

#include <stdio.h>
#include <stdlib.h>

struct image {
  int height, width;
  float *pixels;
};

void blur(const struct image *in, const struct image *filter, struct image *out) {
  for (int y = 0; y < out->height; y++)
    for (int x = 0; x < out->width; x++) {
      float sum = 0;
      for (int dy = 0; dy < filter->height; dy++)
        for (int dx = 0; dx < filter->width; dx++)
          sum += filter->pixels[dy * filter->width + dx] * in->pixels[(y + dy) * in->width + x + dx];
      out->pixels[y * out->width + x] = sum;
    }
}

static struct image pattern(int size, float scale) {
  float *pixels = calloc((size_t)size * size, sizeof *pixels);
  if (!pixels) exit(1);
  for (int y = 0; y < size; y++)
    for (int x = 0; x < size; x++) pixels[y * size + x] = scale * (float)((3 * y + x) % 5);
  return (struct image){size, size, pixels};
}

int main(int argc, char **argv) {
  enum { TAPS = 9, LARGEST = 40000 };
  long size = argc > 1 ? strtol(argv[1], NULL, 10) : 2000;
  if (size < 1 || size > LARGEST) {
    printf("give a size from 1 to %d\n", LARGEST);
    return 1;
  }
  struct image in = pattern((int)size + TAPS - 1, 1), filter = pattern(TAPS, 1.0f / 128), out = pattern((int)size, 0);
  blur(&in, &filter, &out);
  printf("the centre holds %g\n", out.pixels[size / 2 * size + size / 2]);
  free(in.pixels);
  free(filter.pixels);
  free(out.pixels);
  return 0;
}
