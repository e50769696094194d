//! The system's mathematical library, which compiled programs call too, so that both get the same bits.
//!
//! Rust's own methods will not do: it has no `erf`, and computes `asinh`, `acosh`, `atanh` and `cbrt` by itself.

use crate::math::FloatUnaryKind;

type Pair = (extern "C" fn(f32) -> f32, extern "C" fn(f64) -> f64);

macro_rules! functions {
    ($($kind:ident => $(#[$single_name:meta])? $single:ident, $(#[$double_name:meta])? $double:ident;)*) => {
        // SAFETY: these are the signatures of C's <math.h>, and each function takes any value.
        #[allow(unsafe_code)]
        #[link(name = "m")]
        unsafe extern "C" {
            $(
                $(#[$single_name])? safe fn $single(x: f32) -> f32;
                $(#[$double_name])? safe fn $double(x: f64) -> f64;
            )*
        }

        /// The function for `f32` and for `f64`. `None` for those whose every bit IEEE 754 decides.
        pub(super) fn unary(kind: FloatUnaryKind) -> Option<Pair> {
            match kind {
                $(FloatUnaryKind::$kind => Some(($single, $double)),)*
                _ => None,
            }
        }
    };
}

functions! {
    // Rust's run time defines the usual names, and would win at link time. glibc has second names for its own.
    Cbrt =>
        #[cfg_attr(target_env = "gnu", link_name = "cbrtf32")] cbrtf,
        #[cfg_attr(target_env = "gnu", link_name = "cbrtf64")] cbrt;
    Exp => expf, exp;
    Exp2 => exp2f, exp2;
    ExpM1 => expm1f, expm1;
    Log => logf, log;
    Log2 => log2f, log2;
    Log10 => log10f, log10;
    Log1p => log1pf, log1p;
    Sin => sinf, sin;
    Cos => cosf, cos;
    Tan => tanf, tan;
    Asin => asinf, asin;
    Acos => acosf, acos;
    Atan => atanf, atan;
    Sinh => sinhf, sinh;
    Cosh => coshf, cosh;
    Tanh => tanhf, tanh;
    Asinh => asinhf, asinh;
    Acosh => acoshf, acosh;
    Atanh => atanhf, atanh;
    Erf => erff, erf;
    Erfc => erfcf, erfc;
}
