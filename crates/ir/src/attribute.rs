//! MLIR's builtin attributes, and unknown ones kept as text.

use std::sync::Arc;

use num_bigint::BigUint;

use crate::{AffineMap, IntegerSet, LocationAttribute, Name, Strided, Type, TypeKind};

/// A compile-time constant. Cloning shares its contents, which are freed with the last module that uses them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Attribute {
    Unit,
    /// An integer or index of at most 64 bits, sign-extended from its width whatever its signedness: `true` is -1.
    Integer(i64, Type),
    /// The bits of a float of at most 64 bits.
    Float(u64, Type),
    /// The bits of a wider integer or float.
    Wide(Arc<BigUint>, Type),
    /// MLIR's strings are bytes, and may carry a type.
    String(Arc<[u8]>, Option<Type>),
    Type(Type),
    Array(Arc<[Attribute]>),
    Dictionary(Arc<Attributes>),
    /// `@outer::@inner`, outermost first.
    Symbol(Arc<[Arc<[u8]>]>),
    AffineMap(AffineMap),
    IntegerSet(IntegerSet),
    Strided(Arc<Strided>),
    DenseArray(Arc<DenseArray>),
    Dense(Arc<DenseElements>),
    /// `dense<["a", "b"]> : type`; one string is a splat.
    DenseStrings(Arc<[Arc<[u8]>]>, Type),
    /// `dense_resource<key> : type`
    DenseResource(Arc<str>, Type),
    Sparse(Arc<SparseElements>),
    Location(Arc<LocationAttribute>),
    Distinct(Arc<Distinct>),
    /// A dialect's attribute, with the type that may follow it.
    Opaque(Opaque, Option<Type>),
}

/// A dialect's type or attribute: the text after the `!` or `#`, such as `arith.fastmath<fast>`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Opaque(pub Arc<str>);

/// `array<i32: 1, 2>`. Values are held as in [`Attribute::Integer`] and [`Attribute::Float`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DenseArray {
    pub element: Type,
    pub values: Vec<i64>,
}

/// `dense<...> : type`
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DenseElements {
    pub ty: Type,
    /// Whether `data` holds one element that stands for all.
    pub is_splat: bool,
    /// Row-major little-endian elements, each zero-extended to a whole number of bytes.
    pub data: Vec<u8>,
}

impl DenseElements {
    /// The type of the numbers in the container `ty`: a complex element is two. `None` if it holds no numbers.
    pub fn scalar_type(ty: Type) -> Option<Type> {
        let element = ty.element()?;
        if let TypeKind::Complex(part) = element.kind() { Some(*part) } else { element.width().map(|_| element) }
    }

    /// The room that one number takes in `data`.
    pub fn scalar_bytes(scalar: Type) -> usize {
        scalar.width().map_or(1, |width| width.div_ceil(8).max(1) as usize)
    }
}

/// `sparse<indices, values> : type`
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SparseElements {
    pub ty: Type,
    pub indices: Attribute,
    pub values: Attribute,
}

/// `distinct[id]<referenced>`
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Distinct {
    pub id: u64,
    pub referenced: Attribute,
}

/// `section: { owner: { key: value } }` in a file's metadata.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resource {
    /// Whether the section is `external_resources` rather than `dialect_resources`.
    pub is_external: bool,
    pub owner: Arc<str>,
    pub key: Arc<str>,
    pub value: ResourceValue,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ResourceValue {
    Bool(bool),
    String(Arc<[u8]>),
    Blob { alignment: u32, data: Arc<[u8]> },
}

impl Resource {
    /// Whether [`Attribute::DenseResource`] can refer to it.
    pub fn is_builtin(&self) -> bool {
        !self.is_external && &*self.owner == "builtin"
    }
}

impl Attribute {
    /// An integer or index constant. `value` is truncated or sign-extended to the type's width.
    pub fn integer(value: i64, ty: Type) -> Self {
        match ty.width().expect("an integer attribute has an integer type") {
            0 => Self::Integer(0, ty),
            width @ ..=64 => Self::Integer(value << (64 - width) >> (64 - width), ty),
            _ if value >= 0 => Self::Wide(Arc::new(value.unsigned_abs().into()), ty),
            width => Self::Wide(Arc::new((BigUint::from(1_u8) << width) - value.unsigned_abs()), ty),
        }
    }

    pub fn index(value: i64) -> Self {
        Self::Integer(value, Type::index())
    }

    pub fn bool(value: bool) -> Self {
        Self::integer(value.into(), Type::i1())
    }

    pub fn string(text: &str) -> Self {
        Self::String(text.as_bytes().into(), None)
    }

    /// A reference to a symbol of the nearest symbol table.
    pub fn symbol(name: &[u8]) -> Self {
        Self::Symbol([name.into()].into())
    }

    pub fn dense_array(element: Type, values: Vec<i64>) -> Self {
        Self::DenseArray(Arc::new(DenseArray { element, values }))
    }

    pub fn as_integer(&self) -> Option<i64> {
        if let Self::Integer(value, _) = self { Some(*value) } else { None }
    }

    /// The type of a number or of elements.
    pub fn ty(&self) -> Option<Type> {
        match self {
            Self::Integer(_, ty)
            | Self::Float(_, ty)
            | Self::Wide(_, ty)
            | Self::DenseStrings(_, ty)
            | Self::DenseResource(_, ty) => Some(*ty),
            Self::Dense(dense) => Some(dense.ty),
            Self::Sparse(sparse) => Some(sparse.ty),
            Self::String(_, ty) | Self::Opaque(_, ty) => *ty,
            _ => None,
        }
    }
}

/// Named attributes, sorted by name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Attributes(Vec<(Name, Attribute)>);

impl Attributes {
    fn search(&self, name: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|(key, _)| key.as_str().cmp(name))
    }

    pub fn get(&self, name: &str) -> Option<&Attribute> {
        self.search(name).ok().map(|index| &self.0[index].1)
    }

    /// Returns the attribute that had this name before.
    pub fn set(&mut self, name: impl Into<Name>, value: Attribute) -> Option<Attribute> {
        let name = name.into();
        match self.search(name.as_str()) {
            Ok(index) => Some(std::mem::replace(&mut self.0[index].1, value)),
            Err(index) => {
                // Most operations have one attribute, and a module has many operations.
                if self.0.is_empty() {
                    self.0.reserve_exact(1);
                }
                self.0.insert(index, (name, value));
                None
            }
        }
    }

    pub fn remove(&mut self, name: &str) -> Option<Attribute> {
        self.search(name).ok().map(|index| self.0.remove(index).1)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Name, &Attribute)> + Clone {
        self.0.iter().map(|(name, value)| (*name, value))
    }
}
