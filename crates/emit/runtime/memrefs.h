
/* Sizes, layouts and unranked memrefs. */

typedef void (*lw_function)(void);

/* Generated code holds an unranked memref by value, so its descriptor lives as long as it does. */
typedef struct __attribute__((may_alias)) {
  int64_t rank;
  void *allocated, *aligned;
  int64_t offset, extents[2 * LW_MOST_DIMENSIONS];
} lw_unranked;

LW_INLINE int64_t lw_checked_rank(int64_t rank, const char *place) {
  if (rank < 0 || rank > LW_MOST_DIMENSIONS)
    lw_fail(place, "an unranked memref can have at most " LW_STRING(LW_MOST_DIMENSIONS) " dimensions");
  return rank;
}

LW_INLINE size_t lw_descriptor_bytes(int64_t rank) { return sizeof(lw_descriptor) + 2 * rank * sizeof(int64_t); }

LW_INLINE lw_unranked lw_receive_unranked(lw_unranked_reference outer, const char *place) {
  lw_unranked memref = {.rank = lw_checked_rank(outer.rank, place)};
  __builtin_memcpy((char *)&memref + offsetof(lw_unranked, allocated), outer.descriptor,
                   lw_descriptor_bytes(outer.rank));
  return memref;
}

LW_INLINE lw_unranked_reference lw_lend_unranked(lw_unranked *memref) {
  return (lw_unranked_reference){memref->rank, (lw_descriptor *)((char *)memref + offsetof(lw_unranked, allocated))};
}

LW_INLINE lw_unranked_reference lw_give_unranked(lw_unranked *memref, const char *place) {
  size_t bytes = lw_descriptor_bytes(memref->rank);
  void *copy = __builtin_memcpy(lw_alloc(bytes, 8, place), lw_lend_unranked(memref).descriptor, bytes);
  return (lw_unranked_reference){memref->rank, copy};
}

/* Sizes are multiplied so that a negative one, or an overflow, leaves a negative result. */
LW_INLINE int64_t lw_size_product(int64_t a, int64_t b) {
  int64_t product;
  return a < 0 || b < 0 || __builtin_mul_overflow(a, b, &product) ? -1 : product;
}

/* Bounds on a result of a layout map. An overflow gives the widest range, which no allocation can hold. */
typedef struct {
  int64_t low, high;
} lw_range;

LW_INLINE lw_range lw_range_of(__int128 low, __int128 high) {
  return low > INT64_MIN && high < INT64_MAX ? (lw_range){low, high} : (lw_range){INT64_MIN, INT64_MAX};
}

LW_INLINE lw_range lw_range_point(int64_t value) { return (lw_range){value, value}; }
LW_INLINE lw_range lw_range_below(int64_t size) { return lw_range_of(0, size < 0 ? INT64_MAX : size - (size > 0)); }

LW_INLINE lw_range lw_range_add(lw_range a, lw_range b) {
  return lw_range_of((__int128)a.low + b.low, (__int128)a.high + b.high);
}

/* One factor, and every divisor, is a single number. */
LW_INLINE lw_range lw_range_mul(lw_range a, lw_range b) {
  __int128 first = (__int128)a.low * b.low, last = (__int128)a.high * b.high;
  return first < last ? lw_range_of(first, last) : lw_range_of(last, first);
}

LW_INLINE lw_range lw_range_floordiv(lw_range a, lw_range b) {
  return (lw_range){lw_floordiv(a.low, b.low), lw_floordiv(a.high, b.low)};
}

LW_INLINE lw_range lw_range_ceildiv(lw_range a, lw_range b) {
  return (lw_range){lw_ceildiv(a.low, b.low), lw_ceildiv(a.high, b.low)};
}

LW_INLINE lw_range lw_range_mod(lw_range a, lw_range b) { return (void)a, lw_range_below(b.low); }

/* A result is stored as a dimension that starts at 0, or lower if the result can be negative. */
LW_INLINE int64_t lw_range_start(lw_range range) { return range.low < 0 ? range.low : 0; }

LW_INLINE int64_t lw_range_extent(lw_range range) {
  __int128 extent = (__int128)range.high - lw_range_start(range) + 1;
  return extent > INT64_MAX ? -1 : (int64_t)extent;
}

/* A DMA transfer. After each `run` elements, one side goes on `stride` elements from where the run began. */
LW_INLINE void lw_transfer(const void *source, void *target, int64_t bytes, int64_t count, int64_t run, int64_t stride,
                           int source_is_strided) {
  for (int64_t done = 0, runs = 0; run > 0 && done < count; runs++) {
    int64_t length = count - done < run ? count - done : run;
    __builtin_memmove((char *)target + (source_is_strided ? done : runs * stride) * bytes,
                      (const char *)source + (source_is_strided ? runs * stride : done) * bytes, length * bytes);
    done += length;
  }
}
