//! Types.

use super::{ParseResult, Parser};
use crate::text::limits::{MAX_INTEGER_WIDTH, MAX_RANK};
use crate::{Attribute, Dim, FloatKind, Layout, MemRefType, Signedness, Type, TypeKind, VectorType};

impl Parser<'_> {
    /// Whether a type may start here.
    pub fn peek_type(&self) -> bool {
        let is_container = |word| matches!(word, "memref" | "tensor" | "vector" | "complex" | "tuple");
        self.peek("(")
            || self.peek("!")
            || self.peek_keyword().is_some_and(|word| is_container(word) || scalar(word).is_some())
    }

    pub fn ty(&mut self) -> ParseResult<Type> {
        if self.peek("(") {
            return self.nested(Self::written_function_type);
        }
        if self.peek("!") {
            return self.nested(Self::alias_or_opaque_type);
        }
        let word = self.peek_keyword().unwrap_or_default();
        let contents = match word {
            "memref" => Self::memref_contents,
            "tensor" => Self::tensor_contents,
            "vector" => Self::vector_contents,
            "complex" => Self::complex_contents,
            "tuple" => Self::tuple_contents,
            _ => return self.scalar_type(word),
        };
        self.advance(word.len());
        self.expect("<")?;
        let kind = self.nested(contents)?;
        self.expect(">").map(|()| Type::new(kind))
    }

    fn scalar_type(&mut self, word: &str) -> ParseResult<Type> {
        match scalar(word).ok_or_else(|| self.expected("a type"))? {
            TypeKind::Integer { width, .. } if width > MAX_INTEGER_WIDTH => {
                Err(self.error(format!("an integer has at most {MAX_INTEGER_WIDTH} bits")))
            }
            kind => {
                self.advance(word.len());
                Ok(Type::new(kind))
            }
        }
    }

    fn alias_or_opaque_type(&mut self) -> ParseResult<Type> {
        if !self.is_alias(self.at) {
            return Ok(Type::new(TypeKind::Opaque(self.opaque()?)));
        }
        let Attribute::Type(ty) = self.alias()? else { unreachable!("an alias that starts with `!` is a type") };
        Ok(ty)
    }

    /// `(types) -> result-types`
    fn written_function_type(&mut self) -> ParseResult<Type> {
        let inputs = self.list("(", ")", Self::ty)?;
        self.expect("->")?;
        Ok(Type::function(inputs, self.result_types()?))
    }

    /// `type` or `(types)`
    pub fn result_types(&mut self) -> ParseResult<Vec<Type>> {
        if self.peek("(") { self.list("(", ")", Self::ty) } else { Ok(vec![self.ty()?]) }
    }

    fn complex_contents(&mut self) -> ParseResult<TypeKind> {
        self.element_type("complex number", |ty| ty.is_integer() || ty.is_float()).map(TypeKind::Complex)
    }

    fn tuple_contents(&mut self) -> ParseResult<TypeKind> {
        Ok(TypeKind::Tuple(if self.peek(">") { Vec::new() } else { self.types()? }))
    }

    /// `((size | [size]) x)* element`
    fn vector_contents(&mut self) -> ParseResult<TypeKind> {
        let (mut shape, mut scalable) = (Vec::new(), Vec::new());
        while self.byte(0).is_ascii_digit() || self.peek("[") || self.peek("?") {
            self.admit_dimension(shape.len())?;
            let (offset, is_scalable) = (self.at, self.eat("["));
            let size = self.size()?.filter(|&size| size > 0);
            shape.push(size.ok_or_else(|| self.error_at(offset, "a vector's sizes must be positive constants"))?);
            scalable.push(is_scalable);
            if is_scalable {
                self.expect("]")?;
            }
            self.times()?;
        }
        let element =
            self.element_type("vector", |ty| ty.width().is_some() || matches!(ty.kind(), TypeKind::Opaque(_)))?;
        Ok(TypeKind::Vector(VectorType { shape, scalable, element }))
    }

    /// `shape element (, encoding)?`
    fn tensor_contents(&mut self) -> ParseResult<TypeKind> {
        let shape = self.shape()?;
        let element = self.element_type("tensor", is_element)?;
        let Some(shape) = shape else { return Ok(TypeKind::UnrankedTensor { element }) };
        let encoding = (self.eat(",") && !self.peek(">")).then(|| self.attribute()).transpose()?;
        Ok(TypeKind::Tensor { shape, element, encoding })
    }

    /// `shape element (, layout)? (, memory-space)?`
    fn memref_contents(&mut self) -> ParseResult<TypeKind> {
        let shape = self.shape()?;
        let element = self.element_type("memref", |ty| is_element(ty) || ty.is_memref())?;
        let (mut layout, mut memory_space) = (None, None);
        while memory_space.is_none() && self.eat(",") {
            let (offset, attribute) = (self.at, self.attribute()?);
            let (rank, found) = match attribute {
                Attribute::AffineMap(map) if map.is_identity() => (Some(map.dims()), Layout::Identity),
                Attribute::AffineMap(map) => (Some(map.dims()), Layout::Map(map)),
                Attribute::Strided(strided) => (Some(strided.strides.len()), Layout::Strided((*strided).clone())),
                Attribute::Opaque(..) if self.peek(",") => (shape.as_ref().map(Vec::len), Layout::Other(attribute)),
                Attribute::Integer(..) | Attribute::String(..) | Attribute::Dictionary(_) | Attribute::Opaque(..) => {
                    memory_space = Some(attribute);
                    continue;
                }
                _ => return Err(self.error_at(offset, "expected a layout or a memory space")),
            };
            if shape.is_none() || layout.replace(found).is_some() {
                return Err(
                    self.error_at(offset, "a ranked memref has at most one layout, and an unranked one has none")
                );
            }
            if rank != shape.as_ref().map(Vec::len) {
                return Err(self.error_at(offset, "this layout must have as many dimensions as the memref"));
            }
        }
        let memory_space = memory_space.filter(|space| space.as_integer() != Some(0));
        let Some(shape) = shape else { return Ok(TypeKind::UnrankedMemRef { element, memory_space }) };
        Ok(TypeKind::MemRef(MemRefType { shape, element, layout: layout.unwrap_or(Layout::Identity), memory_space }))
    }

    /// `((size | ?) x)*`, or `* x` for no rank.
    fn shape(&mut self) -> ParseResult<Option<Vec<Dim>>> {
        if self.eat("*") {
            return self.times().map(|()| None);
        }
        let mut shape = Vec::new();
        while self.byte(0).is_ascii_digit() || self.peek("?") {
            self.admit_dimension(shape.len())?;
            shape.push(self.size()?);
            self.times()?;
        }
        Ok(Some(shape))
    }

    fn admit_dimension(&self, earlier: usize) -> ParseResult<()> {
        if earlier == MAX_RANK { Err(self.error(format!("a type has at most {MAX_RANK} dimensions"))) } else { Ok(()) }
    }

    /// Decimal digits or `?`. `0xf32` is no hexadecimal number here.
    fn size(&mut self) -> ParseResult<Dim> {
        if self.eat("?") {
            return Ok(None);
        }
        let digits = &self.source[self.at..self.run_end(self.at, |byte| byte.is_ascii_digit())];
        let size = digits.parse().map_err(|_| self.expected("a size that fits in 63 bits"))?;
        self.advance(digits.len());
        Ok(Some(size))
    }

    fn times(&mut self) -> ParseResult<()> {
        if self.byte(0) != b'x' {
            return Err(self.expected("`x`"));
        }
        self.advance(1);
        Ok(())
    }

    fn element_type(&mut self, container: &str, accepts: fn(Type) -> bool) -> ParseResult<Type> {
        let (offset, ty) = (self.at, self.ty()?);
        if accepts(ty) { Ok(ty) } else { Err(self.error_at(offset, format!("a {container} cannot hold `{ty}`"))) }
    }
}

fn is_element(ty: Type) -> bool {
    ty.width().is_some() || matches!(ty.kind(), TypeKind::Complex(_) | TypeKind::Vector(_) | TypeKind::Opaque(_))
}

/// The type that is the one word `word`.
fn scalar(word: &str) -> Option<TypeKind> {
    let (signedness, digits) = match word.as_bytes() {
        b"index" => return Some(TypeKind::Index),
        b"none" => return Some(TypeKind::None),
        [b'i', ..] => (Signedness::Signless, &word[1..]),
        [b's', b'i', ..] => (Signedness::Signed, &word[2..]),
        [b'u', b'i', ..] => (Signedness::Unsigned, &word[2..]),
        _ => return FloatKind::ALL.iter().find(|kind| kind.name() == word).map(|&kind| TypeKind::Float(kind)),
    };
    let is_number = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    is_number.then(|| TypeKind::Integer { width: digits.parse().unwrap_or(u32::MAX), signedness })
}
