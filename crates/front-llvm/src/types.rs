//! LLVM's types, and how they lie in memory.

use loopwright_dialects::llvm::pointer_type;
use loopwright_ir::Type as IrType;
use loopwright_ir::text::limits::MAX_NESTING;

use crate::lex::{Cursor, Kind};
use crate::limits::MAX_INTEGER_WIDTH;
use crate::unit::Unit;

#[derive(Clone, Debug, PartialEq)]
pub enum Type<'t> {
    Void,
    Integer(u32),
    /// With the bytes that it takes.
    Float(&'t str, i64),
    /// With its address space.
    Pointer(u32),
    Array(i64, Box<Self>),
    Vector(i64, Box<Self>),
    Struct {
        is_packed: bool,
        fields: Vec<Self>,
    },
    Named(&'t str),
    /// With its result.
    Function(Box<Self>),
    Other,
}

impl<'t> Type<'t> {
    /// Leaves the cursor where it is, unless a type comes next.
    pub fn parse(cursor: &mut Cursor<'_, 't>) -> Option<Self> {
        let mut ahead = *cursor;
        Self::nested(&mut ahead, MAX_NESTING + 1).inspect(|_| *cursor = ahead)
    }

    fn nested(cursor: &mut Cursor<'_, 't>, depth: usize) -> Option<Self> {
        let mut ty = Self::plain(cursor, depth.checked_sub(1)?)?;
        loop {
            let space = address_space(cursor);
            ty = match cursor.peek() {
                "*" => Self::Pointer(space.unwrap_or(0)),
                _ if space.is_some() => return None,
                "(" if !matches!(ty, Self::Function(_)) => Self::Function(ty.into()),
                _ => return Some(ty),
            };
            cursor.group()?;
        }
    }

    fn plain(cursor: &mut Cursor<'_, 't>, depth: usize) -> Option<Self> {
        let fields = |mut list: Cursor<'_, 't>| {
            std::iter::from_fn(|| list.item()).map(|mut field| Self::nested(&mut field, depth)).collect::<Option<_>>()
        };
        let repeated = |mut inside: Cursor<'_, 't>| {
            let count = inside.number()?;
            inside.eat("x")?;
            Some((count, Box::new(Self::nested(&mut inside, depth)?)))
        };
        if let Some(inside) = cursor.inside("[") {
            return repeated(inside).map(|(count, element)| Self::Array(count, element));
        } else if let Some(inside) = cursor.inside("{") {
            return Some(Self::Struct { is_packed: false, fields: fields(inside)? });
        } else if let Some(mut inside) = cursor.inside("<") {
            return Some(match inside.inside("{") {
                Some(list) => Self::Struct { is_packed: true, fields: fields(list)? },
                None => repeated(inside).map_or(Self::Other, |(count, element)| Self::Vector(count, element)),
            });
        }
        let token = cursor.take()?;
        Some(match token.text {
            _ if token.kind == Kind::Local => Self::Named(token.name()),
            "void" => Self::Void,
            "ptr" => Self::Pointer(address_space(cursor).unwrap_or(0)),
            "half" | "bfloat" => Self::Float(token.text, 2),
            "float" => Self::Float(token.text, 4),
            "double" => Self::Float(token.text, 8),
            "x86_fp80" | "fp128" | "ppc_fp128" => Self::Float(token.text, 16),
            "label" | "metadata" | "token" | "x86_mmx" | "x86_amx" | "opaque" => Self::Other,
            "target" => cursor.inside("(").map(|_| Self::Other)?,
            word => Self::Integer(
                word.strip_prefix('i')?.parse().ok().filter(|width| (1..=MAX_INTEGER_WIDTH).contains(width))?,
            ),
        })
    }

    /// The type in our IR, if nests may compute with it.
    pub fn ir(&self) -> Option<IrType> {
        match *self {
            Self::Integer(width @ ..=128) => Some(IrType::integer(width)),
            Self::Float("float", _) => Some(IrType::f32()),
            Self::Float("double", _) => Some(IrType::f64()),
            Self::Pointer(0) => Some(pointer_type()),
            _ => None,
        }
    }
}

fn address_space(cursor: &mut Cursor) -> Option<u32> {
    cursor.eat("addrspace")?;
    Some(cursor.inside("(").and_then(|mut inside| inside.number()).unwrap_or(u32::MAX))
}

#[derive(Clone)]
pub struct Layout {
    pub bytes: i64,
    alignment: i64,
    /// Where the fields of a struct are.
    pub offsets: Vec<i64>,
}

impl<'t> Unit<'t> {
    /// What a name stands for. Any other type is itself.
    pub(crate) fn resolve<'a>(&'a self, ty: &'a Type<'t>) -> &'a Type<'t> {
        if let Type::Named(name) = ty { self.types.get(name).unwrap_or(&Type::Other) } else { ty }
    }

    /// `None` for a type without a size, or with one that overflows.
    pub(crate) fn layout(&self, ty: &Type<'t>) -> Option<Layout> {
        self.nested_layout(ty, MAX_NESTING)
    }

    fn nested_layout(&self, ty: &Type<'t>, depth: usize) -> Option<Layout> {
        let round_up = |bytes: i64, alignment: i64| Some(bytes.checked_add(alignment - 1)? / alignment * alignment);
        let plain =
            |bytes, alignment| Some(Layout { bytes: round_up(bytes, alignment)?, alignment, offsets: Vec::new() });
        let inner = |ty| self.nested_layout(ty, depth.checked_sub(1)?);
        match ty {
            Type::Named(name) => {
                if let Some(known) = self.layouts.borrow().get(name) {
                    return known.clone();
                }
                let layout = inner(self.resolve(ty));
                self.layouts.borrow_mut().insert(name, layout.clone());
                layout
            }
            // LLVM 18 changed their alignment, and gives the new one to a module that does not state it.
            Type::Integer(65..) if self.data_layout.is_some_and(|layout| !layout.contains("i128:")) => None,
            Type::Integer(width) => plain(width.div_ceil(8).into(), self.integer_alignment(*width)),
            Type::Float(_, bytes) => plain(*bytes, *bytes),
            Type::Pointer(0) => plain(8, 8),
            Type::Array(count @ 0.., element) => {
                inner(element).and_then(|own| plain(count.checked_mul(own.bytes)?, own.alignment))
            }
            Type::Vector(count @ 1..=0xffff, element) if !matches!(**element, Type::Integer(width) if width < 8 || !width.is_power_of_two()) =>
            {
                let bytes =
                    u32::try_from(count.checked_mul(inner(element)?.bytes)?).ok()?.checked_next_power_of_two()?;
                plain(bytes.into(), bytes.into())
            }
            Type::Struct { is_packed, fields } => {
                let (mut offsets, mut end, mut alignment) = (Vec::new(), 0, 1);
                for field in fields {
                    let field = inner(field)?;
                    let own = if *is_packed { 1 } else { field.alignment };
                    let offset = round_up(end, own)?;
                    offsets.push(offset);
                    (end, alignment) = (offset.checked_add(field.bytes)?, alignment.max(own));
                }
                Some(Layout { offsets, ..plain(end, alignment)? })
            }
            _ => None,
        }
    }

    /// That of the narrowest type in the data layout that holds so many bits, or else of the widest.
    fn integer_alignment(&self, width: u32) -> i64 {
        let stated = self.data_layout.unwrap_or("i64:64-i128:128").split('-').filter_map(|entry| {
            let mut numbers = entry.strip_prefix('i')?.split(':').map(str::parse::<u32>);
            Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
        });
        let all: std::collections::BTreeMap<_, _> =
            [(8, 8), (16, 16), (32, 32), (64, 32)].into_iter().chain(stated).collect();
        all.range(width..).next().or(all.last_key_value()).map_or(1, |(_, bits)| i64::from(bits / 8).max(1))
    }
}
