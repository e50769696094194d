//! MLIR's builtin types, and unknown ones kept as text.

use std::hash::{Hash, Hasher};
use std::{fmt, ptr};

use crate::intern::Interner;
use crate::{AffineExpr, AffineMap, Attribute, Opaque};

/// An interned type. It hashes by address, so no output may depend on the order of a map keyed by types.
#[derive(Clone, Copy)]
pub struct Type(&'static TypeKind);

/// A size, stride or offset: `None` is `?`.
pub type Dim = Option<i64>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TypeKind {
    Index,
    Integer { width: u32, signedness: Signedness },
    Float(FloatKind),
    None,
    Complex(Type),
    Tuple(Vec<Type>),
    Function(FunctionType),
    Vector(VectorType),
    Tensor { shape: Vec<Dim>, element: Type, encoding: Option<Attribute> },
    UnrankedTensor { element: Type },
    MemRef(MemRefType),
    UnrankedMemRef { element: Type, memory_space: Option<Attribute> },
    Opaque(Opaque),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Signedness {
    Signless,
    Signed,
    Unsigned,
}

macro_rules! float_kinds {
    ($($kind:ident $name:literal $width:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum FloatKind { $($kind,)* }

        impl FloatKind {
            pub const ALL: &[Self] = &[$(Self::$kind,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$kind => $name,)* }
            }

            pub fn width(self) -> u32 {
                match self { $(Self::$kind => $width,)* }
            }
        }
    };
}

float_kinds! {
    F16 "f16" 16, BF16 "bf16" 16, TF32 "tf32" 19, F32 "f32" 32, F64 "f64" 64, F80 "f80" 80, F128 "f128" 128,
    F4E2M1FN "f4E2M1FN" 4, F6E2M3FN "f6E2M3FN" 6, F6E3M2FN "f6E3M2FN" 6, F8E3M4 "f8E3M4" 8, F8E4M3 "f8E4M3" 8,
    F8E4M3FN "f8E4M3FN" 8, F8E4M3FNUZ "f8E4M3FNUZ" 8, F8E4M3B11FNUZ "f8E4M3B11FNUZ" 8, F8E5M2 "f8E5M2" 8,
    F8E5M2FNUZ "f8E5M2FNUZ" 8, F8E8M0FNU "f8E8M0FNU" 8,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FunctionType {
    pub inputs: Vec<Type>,
    pub results: Vec<Type>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct VectorType {
    pub shape: Vec<i64>,
    /// For each dimension, whether it is written `[n]`.
    pub scalable: Vec<bool>,
    pub element: Type,
}

impl VectorType {
    /// The number of lanes. `None` if it is scalable or overflows.
    pub fn fixed_lanes(&self) -> Option<i64> {
        let lanes = self.shape.iter().try_fold(1_i64, |lanes, &size| lanes.checked_mul(size));
        lanes.filter(|_| !self.scalable.contains(&true))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MemRefType {
    pub shape: Vec<Dim>,
    pub element: Type,
    pub layout: Layout,
    pub memory_space: Option<Attribute>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Layout {
    Identity,
    Strided(Strided),
    /// Never an identity map.
    Map(AffineMap),
    /// A layout of an unknown dialect.
    Other(Attribute),
}

/// Element `[i, j]` is at `offset + i * strides[0] + j * strides[1]`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Strided {
    pub strides: Vec<Dim>,
    pub offset: Dim,
}

macro_rules! common_types {
    ($($name:ident = $pattern:pat => $kind:expr;)*) => {
        impl Type {
            $(pub fn $name() -> Self {
                static KIND: TypeKind = $kind;
                Self(&KIND)
            })*

            /// The types that are found without taking the interner's lock.
            fn common(kind: &TypeKind) -> Option<Self> {
                match kind {
                    $($pattern => Some(Self::$name()),)*
                    _ => None,
                }
            }
        }
    };
}

const fn signless(width: u32) -> TypeKind {
    TypeKind::Integer { width, signedness: Signedness::Signless }
}

common_types! {
    index = TypeKind::Index => TypeKind::Index;
    i1 = TypeKind::Integer { width: 1, signedness: Signedness::Signless } => signless(1);
    i8 = TypeKind::Integer { width: 8, signedness: Signedness::Signless } => signless(8);
    i32 = TypeKind::Integer { width: 32, signedness: Signedness::Signless } => signless(32);
    i64 = TypeKind::Integer { width: 64, signedness: Signedness::Signless } => signless(64);
    f32 = TypeKind::Float(FloatKind::F32) => TypeKind::Float(FloatKind::F32);
    f64 = TypeKind::Float(FloatKind::F64) => TypeKind::Float(FloatKind::F64);
}

impl Type {
    pub fn new(kind: TypeKind) -> Self {
        static TYPES: Interner<TypeKind> = Interner::new();
        Self::common(&kind).unwrap_or_else(|| Self(TYPES.intern(&kind, || Box::new(kind.clone()))))
    }

    /// A signless integer.
    pub fn integer(width: u32) -> Self {
        Self::new(signless(width))
    }

    pub fn function(inputs: Vec<Type>, results: Vec<Type>) -> Self {
        Self::new(TypeKind::Function(FunctionType { inputs, results }))
    }

    /// A vector of one fixed dimension.
    pub fn vector(lanes: i64, element: Type) -> Self {
        Self::new(TypeKind::Vector(VectorType { shape: vec![lanes], scalable: vec![false], element }))
    }

    /// A memref in the default memory space.
    pub fn memref(shape: Vec<Dim>, element: Type, layout: Layout) -> Self {
        Self::new(TypeKind::MemRef(MemRefType { shape, element, layout, memory_space: None }))
    }

    pub fn tensor(shape: Vec<Dim>, element: Type) -> Self {
        Self::new(TypeKind::Tensor { shape, element, encoding: None })
    }

    /// A vector of fixed size and any rank.
    pub fn shaped_vector(shape: &[i64], element: Type) -> Self {
        Self::new(TypeKind::Vector(VectorType { shape: shape.to_vec(), scalable: vec![false; shape.len()], element }))
    }

    /// Ranked or not.
    pub fn is_tensor(self) -> bool {
        matches!(self.0, TypeKind::Tensor { .. } | TypeKind::UnrankedTensor { .. })
    }

    /// The type of the two parts of a complex number.
    pub fn complex_part(self) -> Option<Type> {
        if let TypeKind::Complex(part) = self.0 { Some(*part) } else { None }
    }

    pub fn kind(self) -> &'static TypeKind {
        self.0
    }

    pub fn is_index(self) -> bool {
        self == Self::index()
    }

    /// An integer of any signedness, but not `index`.
    pub fn is_integer(self) -> bool {
        matches!(self.0, TypeKind::Integer { .. })
    }

    pub fn is_float(self) -> bool {
        matches!(self.0, TypeKind::Float(_))
    }

    /// A ranked or unranked memref.
    pub fn is_memref(self) -> bool {
        matches!(self.0, TypeKind::MemRef(_) | TypeKind::UnrankedMemRef { .. })
    }

    /// The bits in an integer, a float or an `index`, which has 64.
    pub fn width(self) -> Option<u32> {
        match self.0 {
            TypeKind::Index => Some(64),
            TypeKind::Integer { width, .. } => Some(*width),
            TypeKind::Float(kind) => Some(kind.width()),
            _ => None,
        }
    }

    pub fn as_function(self) -> Option<&'static FunctionType> {
        if let TypeKind::Function(function) = self.0 { Some(function) } else { None }
    }

    pub fn as_vector(self) -> Option<&'static VectorType> {
        if let TypeKind::Vector(vector) = self.0 { Some(vector) } else { None }
    }

    /// The parts of a ranked memref.
    pub fn as_memref(self) -> Option<&'static MemRefType> {
        if let TypeKind::MemRef(memref) = self.0 { Some(memref) } else { None }
    }

    /// The element type of a vector, tensor or memref.
    pub fn element(self) -> Option<Type> {
        match self.0 {
            TypeKind::Vector(VectorType { element, .. })
            | TypeKind::Tensor { element, .. }
            | TypeKind::UnrankedTensor { element }
            | TypeKind::MemRef(MemRefType { element, .. })
            | TypeKind::UnrankedMemRef { element, .. } => Some(*element),
            _ => None,
        }
    }

    pub fn element_or_self(self) -> Type {
        self.element().unwrap_or(self)
    }

    /// The same container around another element type; for a type that is no container, `new` itself.
    #[must_use]
    pub fn with_element(self, new: Type) -> Type {
        let mut kind = self.0.clone();
        match &mut kind {
            TypeKind::Vector(VectorType { element, .. })
            | TypeKind::Tensor { element, .. }
            | TypeKind::UnrankedTensor { element }
            | TypeKind::MemRef(MemRefType { element, .. })
            | TypeKind::UnrankedMemRef { element, .. } => *element = new,
            _ => return new,
        }
        Self::new(kind)
    }

    /// The sizes of a vector, ranked tensor or ranked memref.
    pub fn shape(self) -> Option<Vec<Dim>> {
        match self.0 {
            TypeKind::Vector(vector) => Some(vector.shape.iter().copied().map(Some).collect()),
            TypeKind::Tensor { shape, .. } | TypeKind::MemRef(MemRefType { shape, .. }) => Some(shape.clone()),
            _ => None,
        }
    }
}

impl MemRefType {
    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    /// The layout as strides and an offset, if it has that form.
    pub fn strided(&self) -> Option<Strided> {
        match &self.layout {
            Layout::Identity => {
                // MLIR takes the strides outside an empty dimension to be dynamic, and derives views' types from them.
                let mut strided = Strided::row_major(&self.shape);
                strided.strides.iter_mut().for_each(|stride| *stride = stride.filter(|&stride| stride != 0));
                Some(strided)
            }
            Layout::Strided(strided) => Some(strided.clone()),
            Layout::Map(map) => {
                let [address] = map.results() else { return None };
                let mut strided = Strided { strides: vec![Some(0); self.rank()], offset: Some(0) };
                strided.accumulate(address, Some(1)).then_some(strided)
            }
            Layout::Other(_) => None,
        }
    }
}

impl Strided {
    /// The layout of a dense array of this shape.
    pub fn row_major(shape: &[Dim]) -> Self {
        let mut strides = vec![Some(1); shape.len()];
        for dimension in (1..shape.len()).rev() {
            strides[dimension - 1] = strides[dimension].zip(shape[dimension]).and_then(|(a, b)| i64::checked_mul(a, b));
        }
        Self { strides, offset: Some(0) }
    }

    /// Adds `factor * term` to the address, or returns false if that is not linear in the dimensions.
    fn accumulate(&mut self, term: &AffineExpr, factor: Dim) -> bool {
        use crate::AffineBinary::{Add, Mul};
        let scale = |by: &AffineExpr| factor.zip(by.as_constant()).and_then(|(a, b)| a.checked_mul(b));
        let add = |sum: &mut Dim, more: Dim| *sum = sum.zip(more).and_then(|(a, b)| a.checked_add(b));
        match term {
            AffineExpr::Dim(dimension) => match self.strides.get_mut(*dimension as usize) {
                Some(stride) => add(stride, factor),
                None => return false,
            },
            AffineExpr::Binary(Add, parts) => {
                return self.accumulate(&parts.0, factor) && self.accumulate(&parts.1, factor);
            }
            _ if term.is_symbolic() => add(&mut self.offset, scale(term)),
            AffineExpr::Binary(Mul, parts) if parts.1.is_symbolic() => {
                return self.accumulate(&parts.0, scale(&parts.1));
            }
            AffineExpr::Binary(Mul, parts) if parts.0.is_symbolic() => {
                return self.accumulate(&parts.1, scale(&parts.0));
            }
            _ => return false,
        }
        true
    }
}

impl PartialEq for Type {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.0, other.0)
    }
}

impl Eq for Type {}

impl Hash for Type {
    fn hash<H: Hasher>(&self, state: &mut H) {
        ptr::hash(self.0, state);
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}
