//! Numbers on the command line, and results as mlir-runner prints them.

use loopwright_dialects::scalar::{Scalar, ScalarType};
use loopwright_ir::{Signedness, Type, TypeKind};

/// The bytes that hold a number of type `ty`.
pub fn size(ty: Type) -> usize {
    let plain = || ty.width().unwrap_or(0).div_ceil(8).next_power_of_two() as usize;
    ty.complex_part().map_or_else(plain, |part| 2 * size(part))
}

fn scalar_type(ty: Type) -> ScalarType {
    ScalarType::of(ty).expect("the signature was checked")
}

fn signedness(ty: Type) -> Signedness {
    if let TypeKind::Integer { signedness, .. } = *ty.kind() { signedness } else { Signedness::Signless }
}

/// The bytes of the number that `text` spells. The error continues "it has this type, but".
pub fn parse(ty: Type, text: &str) -> Result<Vec<u8>, String> {
    let scalar = scalar_type(ty);
    let bits = if scalar.is_float() { parse_float(scalar, text)? } else { parse_integer(ty, text)? };
    Ok(bits.to_le_bytes()[..size(ty)].into())
}

fn parse_float(ty: ScalarType, text: &str) -> Result<u128, String> {
    // Going through an f64 would round twice.
    let value = if ty == ScalarType::F32 { text.parse::<f32>().map(f64::from) } else { text.parse() };
    let scalar = Scalar::float(value.map_err(|_| format!("'{text}' is not a number"))?, ty);
    if scalar.to_f64().is_infinite() && text.contains(|character: char| character.is_ascii_digit()) {
        return Err(format!("{text} does not fit in it"));
    }
    Ok(scalar.bits())
}

/// A signless integer may be given by its signed or its unsigned value.
fn parse_integer(ty: Type, text: &str) -> Result<u128, String> {
    let scalar = scalar_type(ty);
    let (is_negative, digits) = text.strip_prefix('-').map_or((false, text), |digits| (true, digits));
    let magnitude = match (text, digits.strip_prefix("0x")) {
        ("false", _) if scalar == ScalarType::BOOL => Ok(0),
        ("true", _) if scalar == ScalarType::BOOL => Ok(1),
        (_, Some(digits)) => u128::from_str_radix(digits, 16),
        (_, None) => digits.parse(),
    };
    let magnitude = magnitude.map_err(|_| format!("'{text}' is not an integer that fits in it"))?;
    let all_ones = u128::MAX >> (128 - scalar.width());
    let largest = match (signedness(ty), is_negative) {
        (Signedness::Unsigned, true) => 0,
        (_, true) => all_ones / 2 + 1,
        (Signedness::Signed, false) => all_ones / 2,
        (_, false) => all_ones,
    };
    if magnitude > largest {
        return Err(format!("{text} does not fit in it"));
    }
    let value = Scalar::from_bits(if is_negative { magnitude.wrapping_neg() } else { magnitude }, scalar);
    // Compiled code holds an i1 as 0 or 1, and every other integer sign-extended.
    Ok(if scalar == ScalarType::BOOL { value.bits() } else { value.signed() as u128 })
}

/// Integers are printed as `vector.print` does, and floats with C's `%e`.
pub fn format(ty: Type, bytes: &[u8]) -> String {
    let value = Scalar::from_bytes(bytes, scalar_type(ty));
    if !ty.is_float() {
        let is_unsigned = ty.is_index() || value.ty() == ScalarType::BOOL || signedness(ty) == Signedness::Unsigned;
        return if is_unsigned { value.bits().to_string() } else { value.signed().to_string() };
    }
    let text = format!("{:.6e}", value.to_f64());
    match text.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) => format!("{digits}e{exponent:+03}"),
        None if value.to_f64().is_nan() => "nan".into(),
        None => text.to_uppercase(),
    }
}
