//! LLVM's types, constants and names as text.

use std::fmt::{self, Display, Write};
use std::rc::Rc;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ty {
    Void,
    Int(u32),
    Half,
    Float,
    Double,
    /// What it points to, if pointers are typed, and its address space.
    Pointer(Option<Rc<Ty>>, u32),
    Vector(usize, Rc<Ty>),
    Array(usize, Rc<Ty>),
    Struct(Rc<[Ty]>),
    Function(Rc<Ty>, Rc<[Ty]>),
}

pub const BIT: Ty = Ty::Int(1);
pub const BYTE: Ty = Ty::Int(8);
pub const WORD: Ty = Ty::Int(32);
pub const INDEX: Ty = Ty::Int(64);
pub const WIDEST: Ty = Ty::Int(128);

impl Ty {
    pub fn lanes(&self) -> Option<usize> {
        if let Self::Vector(lanes, _) = self { Some(*lanes) } else { None }
    }

    /// The type of a lane. A scalar is its own.
    pub fn element(&self) -> &Self {
        if let Self::Vector(_, element) = self { element } else { self }
    }

    /// As many lanes of another type.
    pub fn with(&self, element: Self) -> Self {
        match self.lanes() {
            Some(lanes) => Self::Vector(lanes, element.into()),
            None => element,
        }
    }

    /// The bits in a number, or in a lane.
    pub fn width(&self) -> u32 {
        match self.element() {
            Self::Int(width) => *width,
            Self::Half => 16,
            Self::Float => 32,
            _ => 64,
        }
    }

    pub fn space(&self) -> u32 {
        if let Self::Pointer(_, space) = self { *space } else { 0 }
    }

    /// What stands for it in the name of an intrinsic.
    pub fn suffix(&self) -> String {
        match self {
            Self::Half | Self::Float | Self::Double => format!("f{}", self.width()),
            Self::Vector(lanes, element) => format!("v{lanes}{}", element.suffix()),
            Self::Pointer(pointee, space) => {
                format!("p{space}{}", pointee.as_ref().map_or(String::new(), |ty| ty.suffix()))
            }
            _ => self.to_string(),
        }
    }

    /// The constant whose every lane is written `text`.
    pub fn constant(&self, text: impl Display) -> Val {
        let text = match self {
            Self::Vector(lanes, element) => format!("<{}>", joined(vec![element.constant(text); *lanes])),
            _ => text.to_string(),
        };
        Val { ty: self.clone(), text }
    }

    pub fn zero(&self) -> Val {
        let text = match self {
            Self::Int(_) => "0",
            Self::Pointer(..) => "null",
            _ => "zeroinitializer",
        };
        Val { ty: self.clone(), text: text.into() }
    }

    pub fn undefined(&self) -> Val {
        Val { ty: self.clone(), text: "undef".into() }
    }
}

impl Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Void => write!(f, "void"),
            Self::Int(width) => write!(f, "i{width}"),
            Self::Half => write!(f, "half"),
            Self::Float => write!(f, "float"),
            Self::Double => write!(f, "double"),
            Self::Pointer(None, 0) => write!(f, "ptr"),
            Self::Pointer(None, space) => write!(f, "ptr addrspace({space})"),
            Self::Pointer(Some(pointee), 0) => write!(f, "{pointee}*"),
            Self::Pointer(Some(pointee), space) => write!(f, "{pointee} addrspace({space})*"),
            Self::Vector(lanes, element) => write!(f, "<{lanes} x {element}>"),
            Self::Array(count, element) => write!(f, "[{count} x {element}]"),
            Self::Struct(fields) => write!(f, "{{ {} }}", joined(fields.iter())),
            Self::Function(result, parameters) => write!(f, "{result} ({})", joined(parameters.iter())),
        }
    }
}

/// A name or a constant. It is displayed with its type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Val {
    pub ty: Ty,
    pub text: String,
}

impl Val {
    pub fn as_integer(&self) -> Option<i64> {
        self.text.parse().ok()
    }
}

impl Display for Val {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.ty, self.text)
    }
}

pub fn index(value: i64) -> Val {
    INDEX.constant(value)
}

pub fn joined<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// Any bytes as one of LLVM's strings.
pub fn quoted(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for &byte in bytes {
        match byte {
            b' '..=b'~' if byte != b'"' && byte != b'\\' => text.push(byte.into()),
            _ => _ = write!(text, "\\{byte:02X}"),
        }
    }
    text + "\""
}

pub fn types_of(values: &[Val]) -> Vec<Ty> {
    values.iter().map(|value| value.ty.clone()).collect()
}
