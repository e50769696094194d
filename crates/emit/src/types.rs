//! How C holds the value of each type, and the typedefs that this needs.

use loopwright_dialects::gpu::{Api, Space, is_token};
use loopwright_dialects::llvm::is_pointer;
use loopwright_ir::{Layout, MemRefType, Strided, Type, TypeKind};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::scalar::{Integer, Scalar};

/// C compilers take very long over larger vectors.
const MOST_LANES: i64 = 1 << 14;

/// The highest rank that an unranked memref can hold.
pub const MOST_DIMENSIONS: usize = 32;

/// Beyond this many bytes, a vector is worked on by a loop over its lanes.
const LARGEST_PACKED: usize = 256;

/// A vector of any rank, held as one GNU C vector: its lanes in row-major order, padded to a power of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Vector {
    pub element: Scalar,
    pub lanes: usize,
}

impl Vector {
    pub fn of(ty: Type) -> Option<Self> {
        let vector = ty.as_vector()?;
        let lanes = vector.fixed_lanes().filter(|lanes| (1..=MOST_LANES).contains(lanes))? as usize;
        Some(Self { element: Scalar::of(vector.element)?, lanes })
    }

    pub fn padded_lanes(self) -> usize {
        self.lanes.next_power_of_two()
    }

    pub fn bytes(self) -> usize {
        self.padded_lanes() * self.element.bytes()
    }

    pub fn is_small(self) -> bool {
        self.bytes() <= LARGEST_PACKED
    }

    /// Whether C's operators are to be applied to the whole vector.
    pub fn is_packed(self) -> bool {
        self.element.is_native() && self.is_small()
    }

    /// The integer vector with lanes of the same size, which a comparison gives.
    pub fn mask(self) -> Self {
        Self { element: Scalar::Integer(Integer(self.element.bytes() as u32 * 8)), ..self }
    }
}

/// Says why C cannot hold values of `ty`, if it cannot, and what to do about it.
pub fn check(ty: Type) -> Result<(), (Type, &'static str)> {
    let help = match ty.kind() {
        _ if Scalar::of(ty).is_some() || Vector::of(ty).is_some() || is_pointer(ty) || is_token(ty) => return Ok(()),
        TypeKind::MemRef(MemRefType { element, .. }) | TypeKind::UnrankedMemRef { element, .. }
            if is_pointer(*element) =>
        {
            "keep pointers in memory from `llvm.alloca`"
        }
        TypeKind::MemRef(MemRefType { layout: Layout::Other(_), .. }) => "use a strided layout or an affine map",
        TypeKind::MemRef(memref @ MemRefType { layout: Layout::Map(map), .. })
            if map.symbols() > memref.rank() && memref.strided().is_none() =>
        {
            "give the layout no more symbols than dimensions, or remove it with `mlir-opt --normalize-memrefs`"
        }
        TypeKind::MemRef(MemRefType { element, .. }) | TypeKind::UnrankedMemRef { element, .. } => {
            return check(*element);
        }
        TypeKind::Function(function) => {
            return function.inputs.iter().chain(&function.results).copied().try_for_each(check);
        }
        TypeKind::Vector(vector) => {
            return check(vector.element).and(Err((ty, "use a fixed size of at most 16384 lanes")));
        }
        TypeKind::Tensor { .. } | TypeKind::UnrankedTensor { .. } => {
            "turn tensors into memrefs with `loopwright opt --one-shot-bufferize=bufferize-function-boundaries`"
        }
        TypeKind::Integer { .. } => "use integers of 1 to 128 bits",
        TypeKind::Float(_) => "use f16, bf16, f32 or f64",
        _ => "use integers, floats, vectors, memrefs and functions",
    };
    Err((ty, help))
}

/// Declarations that the functions need in front of them, each made once and after those that it uses.
#[derive(Default)]
pub struct Declarations {
    pub text: String,
    pub device: Option<Api>,
    names: FxHashSet<String>,
    records: FxHashMap<String, usize>,
}

impl Declarations {
    pub fn for_device(api: Api) -> Self {
        Self { device: Some(api), ..Self::default() }
    }

    /// What stands in front of the type that a pointer into this space points to.
    pub fn qualifier(&self, space: Space) -> &'static str {
        if self.device == Some(Api::OpenCl) { ["__global ", "__local ", ""][space as usize] } else { "" }
    }

    /// Adds what `define` makes of `name`, unless that name has been declared.
    pub fn once(&mut self, name: String, define: impl FnOnce(&str) -> String) -> String {
        if !self.names.contains(&name) {
            self.text += &define(&name);
            self.text.push('\n');
            self.names.insert(name.clone());
        }
        name
    }

    /// The C type that holds a checked type's value in one object.
    pub fn whole(&mut self, ty: Type) -> String {
        match ty.kind() {
            TypeKind::Vector(_) => self.vector(Vector::of(ty).expect("the type was checked")),
            TypeKind::MemRef(memref) => self.descriptor(memref.rank()),
            TypeKind::UnrankedMemRef { .. } => "lw_unranked".into(),
            TypeKind::Function(_) => "lw_function".into(),
            _ if is_token(ty) => "int8_t".into(),
            _ if is_pointer(ty) => self.once("lw_pointer".into(), |name| format!("typedef void *{name};")),
            _ => Scalar::of(ty).expect("the type was checked").c_type().into(),
        }
    }

    /// The type through which memory is read and written. On the host, views let it hold any type at any address.
    pub fn stored(&mut self, ty: Type) -> String {
        let whole = self.whole(ty);
        if self.device.is_some() {
            return whole;
        }
        let name = format!("lw_stored_{}", whole.trim_start_matches("lw_").trim_start_matches('_'));
        // A struct can be given `may_alias` only where it is defined.
        let aliasing = if ty.is_memref() { "" } else { "may_alias, " };
        self.once(name, |name| format!("typedef {whole} {name} __attribute__(({aliasing}aligned(1)));"))
    }

    pub fn vector(&mut self, vector: Vector) -> String {
        let name = format!("lw_v{}{}", vector.padded_lanes(), vector.element.tag());
        self.vector_of(name, vector.element.c_type(), vector)
    }

    /// The vector of unsigned integers with lanes of the same size.
    pub fn unsigned_vector(&mut self, vector: Vector) -> String {
        let lane = Integer(vector.element.bytes() as u32 * 8);
        self.vector_of(format!("lw_v{}u{}", vector.padded_lanes(), lane.0), lane.unsigned_type(), vector)
    }

    fn vector_of(&mut self, name: String, lane: &str, vector: Vector) -> String {
        let bytes = vector.bytes();
        let alignment = if vector.is_small() { "" } else { ", aligned(64)" };
        self.once(name, |name| format!("typedef {lane} {name} __attribute__((vector_size({bytes}){alignment}));"))
    }

    pub fn descriptor(&mut self, rank: usize) -> String {
        let extents = if rank == 0 { String::new() } else { format!(", sizes[{rank}], strides[{rank}]") };
        self.once(format!("lw_memref{rank}"), |name| {
            format!("typedef struct __attribute__((may_alias)) {{ void *allocated, *aligned; int64_t offset{extents}; }} {name};")
        })
    }

    /// What a function returns, given the C type of each result: several make a record.
    pub fn results(&mut self, c_types: &[String]) -> String {
        match c_types {
            [] => "void".into(),
            [only] => only.clone(),
            _ => self.record(c_types),
        }
    }

    /// A struct with the fields `f0`, `f1`... of these types.
    pub fn record(&mut self, c_types: &[String]) -> String {
        let fields: String = c_types.iter().zip(0..).map(|(ty, index)| format!("{ty} f{index}; ")).collect();
        let next = self.records.len();
        let number = *self.records.entry(fields.clone()).or_insert(next);
        self.once(format!("lw_record{number}"), |name| format!("typedef struct {{ {fields}}} {name};"))
    }

    /// The variables that hold a checked type's value. A ranked memref has one for each field of its descriptor.
    pub fn parts(&mut self, ty: Type) -> Vec<Part> {
        let part = |c_type: &str, fixed| Part { c_type: c_type.into(), fixed };
        let Some(memref) = ty.as_memref() else { return vec![part(&self.whole(ty), None)] };
        let layout = memref.strided().unwrap_or(Strided { strides: vec![None; memref.rank()], offset: Some(0) });
        // Nothing is freed on a device.
        let allocated = if self.device.is_some() { part("int64_t", Some(0)) } else { part("void *", None) };
        let aligned = format!("{}{} *", self.qualifier(Space::of(memref)), self.stored(memref.element));
        let pointers = [allocated, part(&aligned, None)];
        let numbers = [layout.offset].into_iter().chain(memref.shape.iter().copied()).chain(layout.strides);
        pointers.into_iter().chain(numbers.map(|fixed| part("int64_t", fixed))).collect()
    }
}

/// One of the variables that hold a value.
pub struct Part {
    pub c_type: String,
    /// The number that the type gives it, in which case it needs no variable.
    pub fixed: Option<i64>,
}

/// Where the pointer to the elements stands among the parts of a ranked memref.
pub const ALIGNED_PART: usize = 1;

/// The size of a dense array of a checked type's shape, if that is static and does not overflow.
pub fn static_bytes(memref: &MemRefType) -> Option<usize> {
    let element = match memref.element.kind() {
        TypeKind::MemRef(inner) => 8 * (3 + 2 * inner.rank()),
        TypeKind::UnrankedMemRef { .. } => 8 * (4 + 2 * MOST_DIMENSIONS),
        _ => Vector::of(memref.element).map(Vector::bytes).or(Scalar::of(memref.element).map(Scalar::bytes))?,
    };
    memref.shape.iter().try_fold(element, |bytes, &size| bytes.checked_mul(usize::try_from(size?).ok()?))
}
