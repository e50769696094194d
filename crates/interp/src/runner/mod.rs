//! The functions that a program may declare and call: those of mlir-runner's libraries, and C's mathematics.

pub(crate) mod format;
mod mathematics;
mod memrefs;

use std::cell::RefCell;
use std::io::Write;
use std::time::{SystemTime, UNIX_EPOCH};

use loopwright_dialects::scalar::{Scalar, ScalarOp, ScalarType};
use loopwright_ir::{FunctionType, Signedness, Type, TypeKind};

use crate::error::{Error, Outcome};
use crate::memory::View;
use crate::value::parts_of;

pub(crate) struct Streams<'a> {
    out: RefCell<&'a mut dyn Write>,
    log: RefCell<&'a mut dyn Write>,
}

impl<'a> Streams<'a> {
    pub(crate) fn new(out: &'a mut dyn Write, log: &'a mut dyn Write) -> Self {
        Self { out: out.into(), log: log.into() }
    }

    pub(crate) fn print(&self, text: impl AsRef<[u8]>) -> Outcome {
        self.out.borrow_mut().write_all(text.as_ref()).map_err(|error| Error::Output(error).into())
    }

    fn log(&self, text: impl AsRef<[u8]>) -> Outcome {
        self.log.borrow_mut().write_all(text.as_ref()).map_err(|error| Error::Output(error).into())
    }
}

/// Writes a number of type `ty` as `vector.print` does.
pub(crate) fn write_number(number: Scalar, ty: Type, text: &mut Vec<u8>) {
    let written = match ty.kind() {
        TypeKind::Float(_) => format::general(number.to_f64()),
        TypeKind::Index
        | TypeKind::Integer { signedness: Signedness::Unsigned, .. }
        | TypeKind::Integer { width: 1, signedness: Signedness::Signless } => number.bits().to_string(),
        _ => number.signed().to_string(),
    };
    text.extend(written.bytes());
}

pub(crate) enum Argument<'a> {
    Number(Scalar),
    MemRef(&'a View),
}

/// Loads the element at a position, with every check: a number, or the parts of a complex one.
pub(crate) type Reader<'a> = &'a dyn Fn(&View, i64) -> Outcome<Vec<Scalar>>;

#[derive(Clone, Copy)]
pub(crate) enum External {
    Text(&'static str),
    /// Prints its argument as a number of this type.
    Print(Type),
    PutChar,
    Flops,
    Seconds,
    Nanoseconds,
    PrintMemRef {
        element: Type,
        is_ranked: bool,
        with_data: bool,
    },
    VerifyMemRef(Type),
    Mathematics(ScalarOp),
}

/// What a parameter or a result must be.
#[derive(Clone, Copy)]
enum Parameter {
    Number(ScalarType),
    /// A memref of this rank, or an unranked one.
    MemRef(Type, Option<usize>),
}

impl Parameter {
    fn accepts(self, ty: Type) -> bool {
        match self {
            Self::Number(number) => ScalarType::of(ty) == Some(number),
            Self::MemRef(element, rank) => {
                (ty.is_memref() || ty.is_tensor())
                    && parts_of(ty.element_or_self()) == parts_of(element)
                    && ty.shape().map(|shape| shape.len()) == rank
            }
        }
    }
}

type Signature = (External, Vec<Parameter>, Option<ScalarType>);

impl External {
    /// The error says why the declared function cannot be called.
    pub(crate) fn find(name: &[u8], declared: &FunctionType) -> Result<Self, String> {
        let name = String::from_utf8_lossy(name);
        let plain = name.strip_prefix("_mlir_ciface_").unwrap_or(&name);
        let found = Self::simple(plain).or_else(|| Self::of_memrefs(plain)).or_else(|| mathematics::find(plain));
        let (external, parameters, result) = found
            .ok_or_else(|| format!("cannot call @{name}: it has no body, and the interpreter does not know it"))?;
        let takes = parameters.len() == declared.inputs.len()
            && parameters.iter().zip(&declared.inputs).all(|(wanted, &ty)| wanted.accepts(ty));
        let gives = match declared.results[..] {
            [] => true,
            [ty] => result.is_some() && ScalarType::of(ty) == result,
            _ => false,
        };
        if takes && gives {
            Ok(external)
        } else {
            Err(format!("cannot call @{name}: the library's function has another type"))
        }
    }

    fn simple(name: &str) -> Option<Signature> {
        let (double, int) = (ScalarType::F64, ScalarType::Integer(32));
        let print = |ty| Some((Self::Print(ty), vec![Parameter::Number(ScalarType::of(ty)?)], None));
        let text = |text| Some((Self::Text(text), Vec::new(), None));
        match name {
            "printOpen" => text("( "),
            "printClose" => text(" )"),
            "printComma" => text(", "),
            "printNewline" => text("\n"),
            "printU64" => print(Type::index()),
            "printI64" | "printF16" | "printBF16" | "printF32" | "printF64" => {
                print(element_named(&name["print".len()..])?)
            }
            "putchar" => Some((Self::PutChar, vec![Parameter::Number(int)], Some(int))),
            "printFlops" => Some((Self::Flops, vec![Parameter::Number(double)], None)),
            "rtclock" => Some((Self::Seconds, Vec::new(), Some(double))),
            "nanoTime" => Some((Self::Nanoseconds, Vec::new(), Some(ScalarType::INDEX))),
            _ => None,
        }
    }

    /// `printMemrefF32`, `printMemrefShapeF32`, `printMemref2dF32`, `verifyMemRefF32` and their kin.
    fn of_memrefs(name: &str) -> Option<Signature> {
        if let Some(element) = name.strip_prefix("verifyMemRef").and_then(element_named) {
            let parameter = Parameter::MemRef(element, None);
            return Some((Self::VerifyMemRef(element), vec![parameter; 2], Some(ScalarType::INDEX)));
        }
        let rest = name.strip_prefix("printMemref")?;
        let (with_data, rank, element) = match (rest.strip_prefix("Shape"), rest.as_bytes()) {
            (Some(element), _) => (false, None, element),
            (_, [rank @ b'0'..=b'4', b'd', ..]) => (true, Some((rank - b'0').into()), &rest[2..]),
            _ => (true, None, rest),
        };
        let element = element_named(element)?;
        let parameter = Parameter::MemRef(element, rank);
        Some((Self::PrintMemRef { element, is_ranked: rank.is_some(), with_data }, vec![parameter], None))
    }

    /// Whether it only computes, so that poison may pass through it.
    pub(crate) fn is_pure(self) -> bool {
        matches!(self, Self::Mathematics(_))
    }

    pub(crate) fn call(self, arguments: &[Argument], read: Reader, streams: &Streams) -> Outcome<Option<Scalar>> {
        let now = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        match (self, arguments) {
            (Self::Text(text), _) => streams.print(text)?,
            (Self::Print(ty), &[Argument::Number(number)]) => {
                let mut text = Vec::new();
                write_number(number, ty, &mut text);
                streams.print(text)?;
            }
            (Self::PutChar, &[Argument::Number(code)]) => {
                return streams
                    .print([code.bits() as u8])
                    .map(|()| Some(Scalar::from_bits(code.bits() & 0xff, code.ty())));
            }
            (Self::Flops, &[Argument::Number(flops)]) => match flops.to_f64() / 1e9 {
                giga if giga.is_finite() => streams.log(format!("{giga:.6} GFLOPS\n"))?,
                giga => streams.log(format!("{} GFLOPS\n", format::general(giga)))?,
            },
            (Self::Seconds, _) => return Ok(Some(Scalar::float(now().as_secs_f64(), ScalarType::F64))),
            (Self::Nanoseconds, _) => return Ok(Some(Scalar::index(now().as_nanos() as i64))),
            (Self::PrintMemRef { element, is_ranked, with_data }, &[Argument::MemRef(view)]) => {
                memrefs::print(view, element, is_ranked, with_data.then_some(read), streams)?;
            }
            (Self::VerifyMemRef(element), &[Argument::MemRef(actual), Argument::MemRef(expected)]) => {
                return memrefs::compare(actual, expected, element, read, streams)
                    .map(|count| Some(Scalar::index(count)));
            }
            (Self::Mathematics(operation), _) => {
                let number =
                    |argument: &Argument| if let Argument::Number(number) = argument { Some(*number) } else { None };
                return Ok(operation.evaluate(0, &arguments.iter().filter_map(number).collect::<Vec<_>>()).ok());
            }
            _ => unreachable!("`find` checked the parameters"),
        }
        Ok(None)
    }
}

fn element_named(suffix: &str) -> Option<Type> {
    let float = |kind| Type::new(TypeKind::Float(kind));
    Some(match suffix {
        "I8" => Type::i8(),
        "I16" => Type::integer(16),
        "I32" => Type::i32(),
        "I64" => Type::i64(),
        "Ind" => Type::index(),
        "F16" => float(loopwright_ir::FloatKind::F16),
        "BF16" => float(loopwright_ir::FloatKind::BF16),
        "F32" => Type::f32(),
        "F64" => Type::f64(),
        "C32" => Type::new(TypeKind::Complex(Type::f32())),
        "C64" => Type::new(TypeKind::Complex(Type::f64())),
        _ => return None,
    })
}
