//! `gpu.printf`, and the conversions of C's `printf` that every device has.

use loopwright_ir::definition::Syntax;
use loopwright_ir::definition::attributes::StringAttr;
use loopwright_ir::definition::types::ANY;
use loopwright_ir::{Module, Value, op};

/// Wider fields are refused, since a device's buffer for output is small.
const WIDEST: usize = 255;

op! {
    /// Prints from a thread of a kernel.
    Printf = "gpu.printf"
    operands { values: Many(ANY) }
    attributes { format: One(StringAttr) }
    where { syntax: Syntax::Format("$format attr-dict (`,` $values^ `:` type($values))?") }
}

pub enum Piece<'m> {
    Text(&'m [u8]),
    Conversion(Conversion),
}

/// The value's own type takes the place of a length modifier.
pub struct Conversion {
    pub value: Value,
    /// `-`, `0` or nothing.
    pub flag: Option<char>,
    pub width: usize,
    /// Only floats have one.
    pub precision: Option<usize>,
    /// One of `diux` for an integer, and of `efg` for a float.
    pub letter: char,
}

impl Printf {
    pub fn pieces(self, module: &Module) -> Result<Vec<Piece<'_>>, &'static str> {
        let (mut rest, mut values, mut pieces) = (self.format(module), self.values(module).iter(), Vec::new());
        while let Some(start) = rest.iter().position(|&byte| byte == b'%') {
            let is_literal = rest.get(start + 1) == Some(&b'%');
            pieces.push(Piece::Text(&rest[..start + usize::from(is_literal)]));
            rest = &rest[start + 1 + usize::from(is_literal)..];
            if !is_literal {
                let &value = values.next().ok_or("the format has more conversions than there are values")?;
                pieces.push(Piece::Conversion(Conversion::read(module, value, &mut rest).ok_or(
                    "a conversion must be %d, %i, %u or %x for an integer, or %e, %f or %g for a float, perhaps with \
                     `-` or `0`, a width and a float's precision",
                )?));
            }
        }
        pieces.push(Piece::Text(rest));
        if values.next().is_none() { Ok(pieces) } else { Err("there are more values than the format has conversions") }
    }
}

impl Conversion {
    fn read(module: &Module, value: Value, text: &mut &[u8]) -> Option<Self> {
        let mut take = |allowed: &[u8], most: usize| {
            let length = text.iter().take(most).take_while(|byte| allowed.contains(byte)).count();
            String::from_utf8_lossy(text.split_off(..length).unwrap_or_default()).into_owned()
        };
        let number = |digits: String| format!("0{digits}").parse().ok().filter(|&number| number <= WIDEST);
        let (flag, width) = (take(b"-0", 1).chars().next(), number(take(b"0123456789", usize::MAX))?);
        let precision = if take(b".", 1).is_empty() { None } else { Some(number(take(b"0123456789", usize::MAX))?) };
        take(b"hlz", 2);
        let ty = module.ty(value);
        let is_integer = (ty.is_index() || ty.is_integer()) && ty.width().is_none_or(|width| width <= 64);
        let letters: &[u8] = match () {
            () if ty.is_float() => b"efg",
            () if is_integer && precision.is_none() => b"diux",
            () => b"",
        };
        Some(Self { value, flag, width, precision, letter: take(letters, 1).chars().next()? })
    }
}
