//! Refuses what is past the stated limits, anywhere in a module, so that neither we nor clang spend long on it.

use loopwright_ir::text::limits::{MAX_NESTING, MAX_NUMBER_LENGTH, MAX_VARIABLE_BYTES};
use rustc_hash::FxHashMap;

use crate::function::Function;
use crate::lex::{Fault, Kind, Token};
use crate::types::Type;
use crate::unit::Unit;

/// LLVM's own limit.
pub const MAX_INTEGER_WIDTH: u32 = 1 << 23;

fn too_deep(token: &Token) -> Fault {
    token.fault(format!("brackets and types nest more than {MAX_NESTING} deep here"))
}

pub fn check_tokens(tokens: &[Token]) -> Result<(), Fault> {
    let (mut depth, mut stars) = (0, 0);
    for (index, token) in tokens.iter().enumerate() {
        depth += token.nesting();
        stars = if token.text == "*" { stars + 1 } else { 0 };
        if depth + stars > MAX_NESTING as i32 {
            return Err(too_deep(token));
        } else if token.kind == Kind::Word {
            check_word(token, tokens.get(index + 1).is_some_and(|next| next.text == "x"))?;
        }
    }
    Ok(())
}

pub fn check_loops(function: &Function) -> Result<(), Fault> {
    let deep = function.flow.depth.iter().position(|&depth| depth > MAX_NESTING);
    deep.map_or(Ok(()), |block| {
        Err((function.body(block)[0].offset, format!("loops nest more than {MAX_NESTING} deep here")))
    })
}

fn check_word(word: &Token, is_count: bool) -> Result<(), Fault> {
    let is_number = |text: &&str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let is_too_wide = |width: &str| !width.parse().is_ok_and(|width: u32| width <= MAX_INTEGER_WIDTH);
    if word.text.len() > MAX_NUMBER_LENGTH {
        Err(word.fault(format!("a number has at most {MAX_NUMBER_LENGTH} characters")))
    } else if word.text.strip_prefix('i').filter(is_number).is_some_and(is_too_wide) {
        Err(word.fault(format!("an integer has at most {MAX_INTEGER_WIDTH} bits")))
    } else if is_count && is_number(&word.text) && word.text.parse::<i64>().is_err() {
        Err(word.fault("the number of elements must fit in 63 bits"))
    } else {
        Ok(())
    }
}

/// What a type is at least, once the names in it are written out.
#[derive(Clone, Copy)]
struct Extent {
    depth: usize,
    bytes: u64,
}

pub struct Measurer<'a, 't> {
    unit: &'a Unit<'t>,
    named: FxHashMap<&'t str, Extent>,
}

impl<'a, 't> Measurer<'a, 't> {
    pub fn new(unit: &'a Unit<'t>) -> Self {
        Self { unit, named: FxHashMap::default() }
    }

    /// `is_written_out` if it is the type of a variable that does not start as zeros.
    pub fn check(&mut self, name: &Token, ty: &Type<'t>, is_written_out: bool) -> Result<(), Fault> {
        let extent = self.measure(ty, MAX_NESTING).ok_or_else(|| too_deep(name))?;
        if is_written_out && extent.bytes > MAX_VARIABLE_BYTES {
            let limit = MAX_VARIABLE_BYTES >> 30;
            return Err(name.fault(format!("a variable that is not `zeroinitializer` takes at most {limit} GiB")));
        }
        Ok(())
    }

    /// `None` if it is deeper than `room`, as a type that holds itself is.
    fn measure(&mut self, ty: &Type<'t>, room: usize) -> Option<Extent> {
        let leaf = |bytes| Extent { depth: 0, bytes };
        let extent = match ty {
            Type::Named(name) if let Some(&known) = self.named.get(name) => known,
            Type::Named(name) => {
                let resolved = self.unit.resolve(ty);
                // Brackets use up the room, and a name for a name has none.
                let extent = self.measure(resolved, room.checked_sub(matches!(resolved, Type::Named(_)).into())?)?;
                *self.named.entry(name).or_insert(extent)
            }
            Type::Array(count, element) | Type::Vector(count, element) => {
                let Extent { depth, bytes } = self.measure(element, room.checked_sub(1)?)?;
                Extent { depth: depth + 1, bytes: bytes.saturating_mul(count.unsigned_abs()) }
            }
            Type::Struct { fields, .. } => fields.iter().try_fold(leaf(0), |whole, field| {
                let Extent { depth, bytes } = self.measure(field, room.checked_sub(1)?)?;
                Some(Extent { depth: whole.depth.max(depth + 1), bytes: whole.bytes.saturating_add(bytes) })
            })?,
            Type::Integer(width) => leaf(width.div_ceil(8).into()),
            Type::Float(_, bytes) => leaf(bytes.unsigned_abs()),
            Type::Pointer(_) => leaf(4),
            Type::Void | Type::Function(_) | Type::Other => leaf(0),
        };
        (extent.depth <= room).then_some(extent)
    }
}
