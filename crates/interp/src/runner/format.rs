//! Numbers as C's `printf` writes them.

use loopwright_dialects::gpu::Conversion;
use loopwright_dialects::scalar::Scalar;

const DEFAULT_PRECISION: usize = 6;

/// `%g`
pub(crate) fn general(value: f64) -> String {
    float(value, 'g', DEFAULT_PRECISION)
}

pub(crate) fn converted(&Conversion { flag, width, precision, letter, .. }: &Conversion, number: Scalar) -> String {
    let text = match letter {
        'd' | 'i' => number.signed().to_string(),
        'u' => number.bits().to_string(),
        'x' => format!("{:x}", number.bits()),
        _ => float(number.to_f64(), letter, precision.unwrap_or(DEFAULT_PRECISION)),
    };
    let (sign, digits) = text.split_at(text.starts_with('-').into());
    match flag {
        Some('-') => format!("{text:<width$}"),
        Some(_) if !matches!(digits, "inf" | "nan") => format!("{sign}{digits:0>0$}", width.saturating_sub(sign.len())),
        _ => format!("{text:>width$}"),
    }
}

/// `%f`, `%e` or `%g`. The last has no trailing zeros, and an exponent only if that is below -4 or too large.
fn float(value: f64, letter: char, precision: usize) -> String {
    if !value.is_finite() {
        let sign = if value.is_sign_negative() { "-" } else { "" };
        return format!("{sign}{}", if value.is_nan() { "nan" } else { "inf" });
    }
    let decimals = if letter == 'g' { precision.saturating_sub(1) } else { precision };
    let scientific = format!("{value:.decimals$e}");
    let (digits, exponent) = scientific.split_once('e').expect("the format has an exponent");
    let exponent: isize = exponent.parse().expect("an exponent is an integer");
    match (letter, decimals.checked_add_signed(-exponent)) {
        ('f', _) => format!("{value:.decimals$}"),
        ('e', _) => format!("{digits}e{exponent:+03}"),
        (_, Some(decimals)) if exponent >= -4 => without_trailing_zeros(&format!("{value:.decimals$}")).to_owned(),
        _ => format!("{}e{exponent:+03}", without_trailing_zeros(digits)),
    }
}

fn without_trailing_zeros(number: &str) -> &str {
    if number.contains('.') { number.trim_end_matches('0').trim_end_matches('.') } else { number }
}

#[cfg(test)]
mod tests {
    #[test]
    fn general_matches_printf() {
        let cases = [
            (0.0, "0"),
            (-0.0, "-0"),
            (100.0, "100"),
            (0.1, "0.1"),
            (123456.5, "123456"),
            (999999.5, "1e+06"),
            (1234567.0, "1.23457e+06"),
            (0.0001, "0.0001"),
            (0.00001234, "1.234e-05"),
            (1e300, "1e+300"),
            (f64::NEG_INFINITY, "-inf"),
            (f64::NAN.copysign(-1.0), "-nan"),
        ];
        for (value, text) in cases {
            assert_eq!(super::general(value), text);
        }
    }
}
