//! The values that numbers, characters and strings spell. `None` means a spelling that we do not read.

pub enum Number {
    Integer {
        value: u64,
        is_decimal: bool,
        is_unsigned: bool,
        longs: usize,
    },
    /// Each is rounded from the digits: rounding the `double` again could give another `float`.
    Real {
        double: f64,
        float: f32,
        suffix: RealSuffix,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RealSuffix {
    None,
    Float,
    Long,
}

pub fn number(spelling: &[u8]) -> Option<Number> {
    let mut text = str::from_utf8(spelling).ok()?.to_ascii_lowercase();
    text.retain(|character| character != '\'');
    let (radix, digits) = match text.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0b", digits)) => (2, digits),
        _ => (10, &text[..]),
    };
    if digits.contains(['.', if radix == 16 { 'p' } else { 'e' }]) {
        return real(digits, radix);
    }
    let (digits, suffix) = digits.split_at(digits.trim_end_matches(['u', 'l']).len());
    let radix = if radix == 10 && digits.starts_with('0') { 8 } else { radix };
    let value = u64::from_str_radix(digits, radix).ok()?;
    Some(Number::Integer {
        value,
        is_decimal: radix == 10,
        is_unsigned: suffix.contains('u'),
        longs: suffix.matches('l').count(),
    })
}

fn real(text: &str, radix: u32) -> Option<Number> {
    let (digits, suffix) = match text.split_at_checked(text.len() - 1)? {
        (digits, "f") => (digits, RealSuffix::Float),
        (digits, "l") => (digits, RealSuffix::Long),
        _ => (text, RealSuffix::None),
    };
    if radix == 10 {
        return Some(Number::Real { double: digits.parse().ok()?, float: digits.parse().ok()?, suffix });
    }
    let (mantissa, exponent) = digits.split_once('p')?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let fraction = fraction.trim_end_matches('0');
    let mantissa = u64::from_str_radix(&format!("0{whole}{fraction}"), 16).ok()?;
    let exponent = exponent.parse::<i16>().ok().map(i32::from)? - 4 * i32::try_from(fraction.len()).ok()?;
    // With an exact mantissa, the only rounding is in the last product.
    let is_exact = mantissa as f64 as u128 == u128::from(mantissa) && exponent.abs() < 2000;
    let double = mantissa as f64 * 2_f64.powi(exponent / 2) * 2_f64.powi(exponent - exponent / 2);
    is_exact.then_some(Number::Real { double, float: double as f32, suffix })
}

/// What stands before the opening quote.
pub fn prefix(spelling: &[u8]) -> &[u8] {
    &spelling[..spelling.iter().position(|byte| b"\"'".contains(byte)).unwrap_or(0)]
}

/// The code units of a string or character, if they are the same in every execution character set that extends ASCII.
pub fn units(spelling: &[u8]) -> Option<Vec<u32>> {
    let is_plain = !prefix(spelling).ends_with(b"R") && spelling.is_ascii();
    is_plain.then(|| unescape(spelling))?
}

fn unescape(spelling: &[u8]) -> Option<Vec<u32>> {
    let mut rest = spelling.get(prefix(spelling).len() + 1..spelling.len() - 1)?;
    let mut units = Vec::new();
    while !rest.is_empty() {
        let (unit, length) = match rest {
            [b'\\', b'0'..=b'7', ..] => digits(&rest[1..], 8, 3).map(|(unit, length)| (unit, length + 1))?,
            [b'\\', b'x', ..] => digits(&rest[2..], 16, usize::MAX).map(|(unit, length)| (unit, length + 2))?,
            [b'\\', own @ (b'\\' | b'\'' | b'"' | b'?'), ..] => (u32::from(*own), 2),
            [b'\\', b'e' | b'E', ..] => (27, 2),
            [b'\\', letter, ..] => (7 + b"abtnvfr".iter().position(|known| known == letter)? as u32, 2),
            _ => (u32::from(rest[0]), 1),
        };
        units.push(unit);
        rest = &rest[length..];
    }
    Some(units)
}

fn digits(text: &[u8], radix: u32, most: usize) -> Option<(u32, usize)> {
    let length = text.iter().take(most).take_while(|&&byte| char::from(byte).is_digit(radix)).count();
    Some((u32::from_str_radix(str::from_utf8(&text[..length]).ok()?, radix).ok()?, length))
}

/// The path in a line marker.
pub fn file_name(spelling: &[u8]) -> String {
    let bytes =
        unescape(spelling).map_or(spelling.into(), |units| units.iter().map(|&unit| unit as u8).collect::<Vec<_>>());
    String::from_utf8_lossy(&bytes).into_owned()
}

/// gcc's preprocessor spells `é` as `\U000000e9`.
pub fn identifier(spelling: &[u8]) -> String {
    let text = String::from_utf8_lossy(spelling);
    let mut parts = text.split('\\');
    let mut name = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let most = if part.starts_with('U') { 8 } else { 4 };
        match part.get(1..).and_then(|hex| digits(hex.as_bytes(), 16, most)) {
            Some((code, length)) => name.extend(char::from_u32(code).into_iter().chain(part[length + 1..].chars())),
            None => name.push_str(part),
        }
    }
    name
}
