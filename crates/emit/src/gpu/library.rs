//! What printed code takes from the run time's headers and from C's library, as a device has it.
//!
//! The host's definitions cannot serve: they rest on 128-bit integers, GNU built-ins and `asm`, which devices lack.

use loopwright_dialects::gpu::Api;

use crate::names::{is_in_libm, replace_words, words};

/// Each name with its definition, which may use those before it. Here is what the two languages spell differently.
const SPELLINGS: &[(&str, [&str; 2])] = &[
    ("double", ["#pragma OPENCL EXTENSION cl_khr_fp64 : enable", ""]),
    ("LW_INLINE", ["#define LW_INLINE static inline", "#define LW_INLINE static __device__ __forceinline__"]),
    ("lw_f32_bits", ["#define lw_f32_bits(x) as_uint(x)", "#define lw_f32_bits(x) __float_as_uint(x)"]),
    ("lw_f64_bits", ["#define lw_f64_bits(x) as_ulong(x)", "#define lw_f64_bits(x) (uint64_t)__double_as_longlong(x)"]),
    (
        "lw_f32_from_bits",
        ["#define lw_f32_from_bits(x) as_float((uint32_t)(x))", "#define lw_f32_from_bits(x) __uint_as_float(x)"],
    ),
    (
        "lw_f64_from_bits",
        ["#define lw_f64_from_bits(x) as_double((uint64_t)(x))", "#define lw_f64_from_bits(x) __longlong_as_double(x)"],
    ),
    ("lw_llabs", ["#define lw_llabs(x) abs((int64_t)(x))", "#define lw_llabs(x) llabs(x)"]),
    // A double's quotient or root is always rounded correctly, and is wide enough to round again.
    (
        "lw_exact",
        [
            "#ifdef LW_THROUGH_DOUBLES\n#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n\
             #define lw_exact(x) (double)(x)\n#else\n#define lw_exact(x) (x)\n#endif",
            "#define lw_exact(x) (x)",
        ],
    ),
    ("lw_ones", ["#define lw_ones(x) popcount((uint64_t)(x))", "#define lw_ones(x) __popcll(x)"]),
    ("lw_clz", ["#define lw_clz(x) clz((uint64_t)(x))", "#define lw_clz(x) __clzll(x)"]),
    ("isnormal", ["", "#define isnormal(x) (isfinite(x) && fabs(x) >= (sizeof(x) == 4 ? 0x1p-126 : 0x1p-1022))"]),
    (
        "lw_exchange32",
        [
            "#define lw_exchange32(space, at, old, new) atomic_cmpxchg((volatile space uint32_t *)(at), old, new)",
            "#define lw_exchange32(space, at, old, new) atomicCAS((unsigned *)(at), old, new)",
        ],
    ),
    (
        "lw_exchange64",
        [
            "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable\n\
             #define lw_exchange64(space, at, old, new) atom_cmpxchg((volatile space uint64_t *)(at), old, new)",
            "#define lw_exchange64(space, at, old, new) atomicCAS((unsigned long long *)(at), old, new)",
        ],
    ),
];

/// `$` stands for each of the type's tags in turn, and `T` for the type.
const FOR_FLOATS: &[(&str, &str)] = &[
    ("lw_$_minimum", "(T a, T b) { return lw_$_from_bits(lw_$_bits(a < b ? a : b) | lw_$_bits(b < a ? b : a)); }"),
    ("lw_$_maximum", "(T a, T b) { return -lw_$_minimum(-a, -b); }"),
    ("lw_$_minnum", "(T a, T b) { return a != a ? b : b != b ? a : lw_$_minimum(a, b); }"),
    ("lw_$_maxnum", "(T a, T b) { return -lw_$_minnum(-a, -b); }"),
    (
        "lw_$_fpowi",
        "(T base, int64_t n) {\n  T power = 1;\n  \
         for (uint64_t rest = n < 0 ? -(uint64_t)n : n; rest; rest >>= 1, base *= base)\n    \
         if (rest & 1) power *= base;\n  return n < 0 ? (T)(1 / lw_exact(power)) : power;\n}",
    ),
];

const FOR_INTEGERS: &[(&str, &str)] = &[
    ("lw_floordiv$", "(T a, T b) { return a / b - (a % b != 0 && (a ^ b) < 0); }"),
    ("lw_ceildiv$", "(T a, T b) { return a / b + (a % b != 0 && (a ^ b) >= 0); }"),
    ("lw_mod$", "(T a, T b) { return a % b + (a % b != 0 && (a ^ b) < 0 ? b : 0); }"),
];

const COMMON: &[(&str, &str)] = &[
    ("INT32_MIN", "#define INT32_MIN (-2147483647 - 1)"),
    ("INT64_MIN", "#define INT64_MIN (-9223372036854775807L - 1)"),
    ("LW_ROUNDED", "#define LW_ROUNDED(x) (x)"),
    ("LW_CHOOSE", "#define LW_CHOOSE(test, a, b) ((test) ? (a) : (b))"),
    ("lw_to_f32", "#define lw_to_f32(x) (float)(x)"),
    ("lw_leading_zeros", "#define lw_leading_zeros(x, width) (lw_clz(x) - (64 - width))"),
    ("lw_trailing_zeros", "#define lw_trailing_zeros(x, width) ((x) ? 63 - lw_clz((x) & -(uint64_t)(x)) : width)"),
    (
        "lw_ipowi",
        "LW_INLINE uint64_t lw_ipowi(int64_t base, int64_t n) {\n  \
         uint64_t power = n >= 0 || base == 1 || base == -1, factor = base;\n  \
         for (uint64_t rest = n; rest; rest >>= 1, factor *= factor)\n    \
         if (rest & 1) power *= factor;\n  return power;\n}",
    ),
];

const INTEGERS: [(u32, &str); 4] = [(8, "char"), (16, "short"), (32, "int"), (64, "long")];

/// `code` with the device's names for library functions, after the definitions that it needs.
pub fn complete(code: &str, api: Api) -> String {
    let code = replace_words(code, |word| library_name(word, api));
    let mut needed = String::new();
    for (name, definition) in definitions(api).into_iter().rev() {
        if !definition.is_empty() && words(&code).chain(words(&needed)).any(|word| word == name) {
            needed = format!("{definition}\n{needed}");
        }
    }
    let opening = match api {
        Api::OpenCl => {
            "Build with -cl-fp32-correctly-rounded-divide-sqrt, or else -DLW_THROUGH_DOUBLES */\n\n#pragma OPENCL FP_CONTRACT OFF"
        }
        Api::Cuda => "Compile with --fmad=false */\n",
    };
    format!("/* Generated by Loopwright. {opening}\n{needed}{code}")
}

fn definitions(api: Api) -> Vec<(String, String)> {
    let typedefs = INTEGERS.into_iter().flat_map(|(width, ty)| {
        [("", "signed"), ("u", "unsigned")]
            .map(|(u, sign)| (format!("{u}int{width}_t"), format!("typedef {sign} {ty} {u}int{width}_t;")))
    });
    let plain = SPELLINGS.iter().map(|(name, texts)| (*name, texts[api as usize])).chain(COMMON.iter().copied());
    let families =
        [(FOR_FLOATS, [("f32", "float"), ("f64", "double")]), (FOR_INTEGERS, [("32", "int32_t"), ("", "int64_t")])];
    let functions = families.into_iter().flat_map(|(family, types)| {
        types.into_iter().flat_map(move |(tag, ty)| {
            family.iter().map(move |(name, rest)| {
                let text = replace_words(&format!("LW_INLINE T {name}{rest}"), |word| (word == "T").then(|| ty.into()));
                (name.replace('$', tag), text.replace('$', tag))
            })
        })
    });
    typedefs.chain(plain.map(|(name, text)| (name.into(), text.into()))).chain(functions).collect()
}

/// OpenCL overloads each function of `math.h`, and CUDA has C's names.
fn library_name(word: &str, api: Api) -> Option<String> {
    let name = word.strip_prefix("__builtin_").or(word.strip_prefix("lw_libm_"))?;
    let stem = name.strip_suffix('f').filter(|stem| is_in_libm(stem)).unwrap_or(name);
    let suffix = if api == Api::Cuda { &name[stem.len()..] } else { "" };
    Some(match stem {
        "llabs" => "lw_llabs".into(),
        "roundeven" => format!("rint{suffix}"),
        _ => format!("{stem}{suffix}"),
    })
}
