/* The bits of floats, and the two 16-bit formats, which are held as their bits. */

#define LW_BITCAST(From, To, value) (((union { From from; To to; }){.from = (value)}).to)

LW_INLINE float lw_f32_from_bits(uint32_t bits) { return LW_BITCAST(uint32_t, float, bits); }
LW_INLINE double lw_f64_from_bits(uint64_t bits) { return LW_BITCAST(uint64_t, double, bits); }
LW_INLINE uint32_t lw_f32_bits(float value) { return LW_BITCAST(float, uint32_t, value); }
LW_INLINE uint64_t lw_f64_bits(double value) { return LW_BITCAST(double, uint64_t, value); }

/* Both formats cross a call in the low half of a float register, as _Float16 does. */
#ifdef __FLT16_MANT_DIG__
typedef _Float16 lw_passed_half;
#else
typedef uint16_t lw_passed_half;
#endif

LW_INLINE float lw_bf16_widen(uint16_t bits) { return lw_f32_from_bits((uint32_t)bits << 16); }

LW_INLINE float lw_f16_widen(uint16_t bits) {
  uint32_t sign = (uint32_t)(bits & 0x8000) << 16, rest = bits & 0x7fff;
  if (rest >= 0x7c00) return lw_f32_from_bits(sign | 0x7f800000 | rest << 13);
  if (rest >= 0x0400) return lw_f32_from_bits(sign | ((rest << 13) + ((127 - 15) << 23)));
  return lw_f32_from_bits(sign | lw_f32_bits((float)rest * 0x1p-24f));
}

/* Numbered as arith.truncf numbers them. */
enum lw_rounding { LW_NEAREST_EVEN, LW_DOWNWARD, LW_UPWARD, LW_TOWARD_ZERO, LW_NEAREST_AWAY };

/* Rounds once, to the bits of a narrower format with fields of these widths. */
LW_INLINE uint32_t lw_narrow(double value, int exponent_bits, int fraction_bits, enum lw_rounding rounding) {
  uint64_t bits = lw_f64_bits(value), significand = bits & 0xfffffffffffff;
  uint32_t negative = bits >> 63, sign = negative << (exponent_bits + fraction_bits);
  uint32_t infinity = ((1u << exponent_bits) - 1) << fraction_bits;
  int field = bits >> 52 & 0x7ff, shift = 52 - fraction_bits;
  if (field == 0x7ff) return sign | infinity | (significand ? significand >> shift | 1u << (fraction_bits - 1) : 0);
  if (field) significand |= (uint64_t)1 << 52;
  int exponent = field - 1023 + (1 << (exponent_bits - 1)) - 1;
  if (exponent < 1) {
    shift = shift + 1 - exponent > 63 ? 63 : shift + 1 - exponent;
    exponent = 1;
  }
  uint64_t kept = significand >> shift, lost = significand - (kept << shift), half = (uint64_t)1 << (shift - 1);
  int nearest = rounding == LW_NEAREST_EVEN || rounding == LW_NEAREST_AWAY;
  int outward = rounding == (negative ? LW_DOWNWARD : LW_UPWARD);
  kept += nearest ? lost > half || (lost == half && (rounding == LW_NEAREST_AWAY || kept & 1)) : outward && lost;
  /* The leading bit of `kept`, and any carry, add into the exponent field. */
  uint64_t magnitude = ((uint64_t)(exponent - 1) << fraction_bits) + kept;
  return sign | (magnitude < infinity ? magnitude : infinity - !(nearest || outward));
}

static inline __attribute__((unused)) uint16_t lw_f16_round(double value) {
  return lw_narrow(value, 5, 10, LW_NEAREST_EVEN);
}

static inline __attribute__((unused)) uint16_t lw_bf16_round(double value) {
  return lw_narrow(value, 8, 7, LW_NEAREST_EVEN);
}
