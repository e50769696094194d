//! The `llvm` dialect's types. The IR keeps them as text, from which their layout in memory is read.

use loopwright_ir::{FloatKind, Opaque, Type, TypeKind};

const POINTER_BYTES: i64 = 8;
const MAX_NESTING: u32 = 64;

fn opaque(text: &str) -> Type {
    Type::new(TypeKind::Opaque(Opaque(text.into())))
}

/// `!llvm.ptr`
pub fn pointer_type() -> Type {
    static POINTER: std::sync::LazyLock<Type> = std::sync::LazyLock::new(|| opaque("llvm.ptr"));
    *POINTER
}

/// Whether it is a pointer into the default address space.
pub fn is_pointer(ty: Type) -> bool {
    ty == pointer_type()
}

/// `!llvm.array<count x element>`
pub fn array_type(count: u64, element: Type) -> Type {
    let element = element.to_string();
    opaque(&format!("llvm.array<{count} x {}>", element.strip_prefix("!llvm.").unwrap_or(&element)))
}

/// How a type lies in the memory of a 64-bit machine that aligns each number to its size.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DataLayout {
    pub bytes: i64,
    pub alignment: i64,
    pub parts: Parts,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Parts {
    /// A number or a pointer.
    None,
    Elements(i64, Box<DataLayout>),
    /// Each with its offset.
    Fields(Vec<(i64, DataLayout)>),
}

impl DataLayout {
    /// `None` for a type that is not made of numbers and pointers, or whose size overflows.
    pub fn of(ty: Type) -> Option<Self> {
        match ty.kind() {
            TypeKind::Opaque(Opaque(text)) => {
                let mut reader = Reader(text.strip_prefix("llvm.")?);
                reader.layout(MAX_NESTING).filter(|_| reader.0.trim().is_empty())
            }
            _ => Self::number(ty.width()?),
        }
    }

    fn number(bits: u32) -> Option<Self> {
        let bytes = i64::from(bits.div_ceil(8).next_power_of_two());
        (1..=128).contains(&bits).then_some(Self { bytes, alignment: bytes, parts: Parts::None })
    }
}

/// The rest of a type's text.
struct Reader<'a>(&'a str);

impl<'a> Reader<'a> {
    fn eat(&mut self, token: &str) -> Option<()> {
        self.0 = self.0.trim_start().strip_prefix(token)?;
        Some(())
    }

    fn take(&mut self, wanted: fn(&char) -> bool) -> &'a str {
        let rest = self.0.trim_start();
        let (taken, rest) = rest.split_at(rest.find(|each| !wanted(&each)).unwrap_or(rest.len()));
        self.0 = rest;
        taken
    }

    fn layout(&mut self, depth: u32) -> Option<DataLayout> {
        let depth = depth.checked_sub(1)?;
        self.eat("!llvm.");
        match self.take(char::is_ascii_alphanumeric) {
            "ptr" => Some(DataLayout { bytes: POINTER_BYTES, alignment: POINTER_BYTES, parts: Parts::None }),
            "array" => self.array(depth),
            "struct" => self.structure(depth),
            name => match FloatKind::ALL.iter().find(|kind| kind.name() == name) {
                Some(kind) => DataLayout::number(kind.width()),
                None => DataLayout::number(name.strip_prefix('i')?.parse::<u8>().ok()?.into()),
            },
        }
    }

    /// `<count x type>`
    fn array(&mut self, depth: u32) -> Option<DataLayout> {
        self.eat("<")?;
        let count: i64 = self.take(char::is_ascii_digit).parse().ok()?;
        self.eat("x")?;
        let element = self.layout(depth)?;
        self.eat(">")?;
        let (bytes, alignment) = (count.checked_mul(element.bytes)?, element.alignment);
        Some(DataLayout { bytes, alignment, parts: Parts::Elements(count, Box::new(element)) })
    }

    /// `<("name",)? packed? (types)>`
    fn structure(&mut self, depth: u32) -> Option<DataLayout> {
        self.eat("<")?;
        if self.eat("\"").is_some() {
            self.0 = self.0.split_once('"')?.1;
            self.eat(",")?;
        }
        let is_packed = self.eat("packed").is_some();
        self.eat("(")?;
        let round_up = |bytes: i64, alignment: i64| Some(bytes.checked_add(alignment - 1)? / alignment * alignment);
        let (mut fields, mut end, mut alignment) = (Vec::new(), 0, 1);
        while self.eat(")").is_none() {
            if !fields.is_empty() {
                self.eat(",")?;
            }
            let field = self.layout(depth)?;
            let own = if is_packed { 1 } else { field.alignment };
            let offset = round_up(end, own)?;
            (end, alignment) = (offset.checked_add(field.bytes)?, alignment.max(own));
            fields.push((offset, field));
        }
        self.eat(">")?;
        Some(DataLayout { bytes: round_up(end, alignment)?, alignment, parts: Parts::Fields(fields) })
    }
}
