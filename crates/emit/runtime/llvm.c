/* What generated C has inline, as functions that generated LLVM IR can call. */

#define LW_FOR_LLVM(result, name, parameters, ...)                                                                     \
  result lw_called_##name parameters LW_RUNTIME(name);                                                                 \
  LW_DEFINE result lw_called_##name parameters { __VA_ARGS__; }

LW_FOR_LLVM(float, f16_widen, (uint32_t bits), return lw_f16_widen(bits))
LW_FOR_LLVM(uint32_t, narrow, (double value, int exponent_bits, int fraction_bits, enum lw_rounding rounding),
            return lw_narrow(value, exponent_bits, fraction_bits, rounding))
LW_FOR_LLVM(double, odd_fma, (float a, float b, float c), return lw_odd_fma(a, b, c))
LW_FOR_LLVM(double, odd_from_integer, (__int128 bits, int is_signed),
            return lw_odd_from_integer(is_signed && bits < 0, bits))
LW_FOR_LLVM(double, scale_factor, (float scale), return lw_scale_factor(scale))
LW_FOR_LLVM(lw_uint128, ipowi, (__int128 base, __int128 exponent), return lw_ipowi(base, exponent))
LW_FOR_LLVM(float, f32_fpowi, (float base, __int128 exponent), return lw_f32_fpowi(base, exponent))
LW_FOR_LLVM(double, f64_fpowi, (double base, __int128 exponent), return lw_f64_fpowi(base, exponent))

#define LW_RANGE_FOR_LLVM(name)                                                                                        \
  LW_FOR_LLVM(lw_range, name, (lw_range a, lw_range b), return lw_##name(a, b))
LW_RANGE_FOR_LLVM(range_add)
LW_RANGE_FOR_LLVM(range_mul)
LW_RANGE_FOR_LLVM(range_mod)
LW_RANGE_FOR_LLVM(range_floordiv)
LW_RANGE_FOR_LLVM(range_ceildiv)
LW_FOR_LLVM(int64_t, range_extent, (lw_range range), return lw_range_extent(range))

LW_FOR_LLVM(void, check_rank, (int64_t rank, const char *place), lw_checked_rank(rank, place))
LW_FOR_LLVM(void, receive_unranked, (lw_unranked * own, lw_unranked_reference outer, const char *place),
            *own = lw_receive_unranked(outer, place))
LW_FOR_LLVM(lw_descriptor *, give_unranked, (lw_unranked * own, const char *place),
            return lw_give_unranked(own, place).descriptor)
LW_FOR_LLVM(void, transfer,
            (const void *source, void *target, int64_t bytes, int64_t count, int64_t run, int64_t stride,
             int source_is_strided),
            lw_transfer(source, target, bytes, count, run, stride, source_is_strided))
