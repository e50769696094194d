//! The `index` dialect: arithmetic on `index` alone. Each operation means what one of `arith` does at 64 bits.

use loopwright_ir::definition::attributes::{BoolAttr, IndexAttr, Spelling};
use loopwright_ir::definition::types::{I1, INDEX};
use loopwright_ir::definition::{AttributeKind, Effects, EnumDef, EnumStorage, Folded, Syntax, TypeConstraint};
use loopwright_ir::{Attribute, Builder, Module, Op, OpState, Traits, Type, Value, op};

use crate::arith::{CastKind, IntBinaryKind, IntPredicate};
use crate::scalar::fold;

dialect! { IndexOp { Binary, BoolConstant, Cast, Cmp, Constant, SizeOf } }

op! {
    /// Two indices made into one.
    Binary(BinaryKind) {
        Add = "index.add" { traits: Traits::COMMUTATIVE },
        Sub = "index.sub" {},
        Mul = "index.mul" { traits: Traits::COMMUTATIVE },
        DivS = "index.divs" { traits: Traits::MAY_TRAP },
        DivU = "index.divu" { traits: Traits::MAY_TRAP },
        CeilDivS = "index.ceildivs" { traits: Traits::MAY_TRAP },
        CeilDivU = "index.ceildivu" { traits: Traits::MAY_TRAP },
        FloorDivS = "index.floordivs" { traits: Traits::MAY_TRAP },
        RemS = "index.rems" { traits: Traits::MAY_TRAP },
        RemU = "index.remu" { traits: Traits::MAY_TRAP },
        MaxS = "index.maxs" { traits: Traits::COMMUTATIVE },
        MaxU = "index.maxu" { traits: Traits::COMMUTATIVE },
        MinS = "index.mins" { traits: Traits::COMMUTATIVE },
        MinU = "index.minu" { traits: Traits::COMMUTATIVE },
        Shl = "index.shl" {},
        ShrS = "index.shrs" {},
        ShrU = "index.shru" {},
        And = "index.and" { traits: Traits::COMMUTATIVE },
        Or = "index.or" { traits: Traits::COMMUTATIVE },
        XOr = "index.xor" { traits: Traits::COMMUTATIVE },
    }
    operands { lhs: One(INDEX), rhs: One(INDEX) }
    results { result: One(INDEX) }
    where { syntax: Syntax::Format("$lhs `,` $rhs attr-dict"), effects: Effects::None, fold: Some(fold) }
}

impl BinaryKind {
    /// The operation of `arith` that computes the same.
    pub fn to_arith(self) -> IntBinaryKind {
        match self {
            Self::Add => IntBinaryKind::AddI,
            Self::Sub => IntBinaryKind::SubI,
            Self::Mul => IntBinaryKind::MulI,
            Self::DivS => IntBinaryKind::DivSI,
            Self::DivU => IntBinaryKind::DivUI,
            Self::CeilDivS => IntBinaryKind::CeilDivSI,
            Self::CeilDivU => IntBinaryKind::CeilDivUI,
            Self::FloorDivS => IntBinaryKind::FloorDivSI,
            Self::RemS => IntBinaryKind::RemSI,
            Self::RemU => IntBinaryKind::RemUI,
            Self::MaxS => IntBinaryKind::MaxSI,
            Self::MaxU => IntBinaryKind::MaxUI,
            Self::MinS => IntBinaryKind::MinSI,
            Self::MinU => IntBinaryKind::MinUI,
            Self::Shl => IntBinaryKind::ShLI,
            Self::ShrS => IntBinaryKind::ShRSI,
            Self::ShrU => IntBinaryKind::ShRUI,
            Self::And => IntBinaryKind::AndI,
            Self::Or => IntBinaryKind::OrI,
            Self::XOr => IntBinaryKind::XOrI,
        }
    }
}

/// An [`IntPredicate`] as this dialect stores it.
pub struct PredicateAttr;

const PREDICATE: &EnumDef = &EnumDef { storage: EnumStorage::Worded("index", "cmp_predicate"), ..*IntPredicate::DEF };

impl AttributeKind for PredicateAttr {
    type Output<'a> = IntPredicate;
    const DESCRIPTION: &'static str = IntPredicate::DESCRIPTION;
    const SPELLING: Spelling = Spelling::Enum(PREDICATE);

    fn read(attribute: &Attribute) -> Option<IntPredicate> {
        Some(IntPredicate::ALL[PREDICATE.decode(attribute)? as usize])
    }
}

op! {
    /// Compares two indices.
    Cmp = "index.cmp"
    operands { lhs: One(INDEX), rhs: One(INDEX) }
    results { result: One(I1) }
    attributes { predicate = "pred": One(PredicateAttr) }
    where { syntax: Syntax::Format("$predicate `(` $lhs `,` $rhs `)` attr-dict"), effects: Effects::None, fold: Some(fold) }
}

const INTEGER_OR_INDEX: TypeConstraint =
    TypeConstraint::new("an integer or index", |ty| ty.is_integer() || ty.is_index());

op! {
    /// Converts between `index` and an integer, by truncation or by extension with the sign or with zeros.
    Cast(IndexCastKind) { Signed = "index.casts" {}, Unsigned = "index.castu" {} }
    operands { input: One(INTEGER_OR_INDEX) }
    results { result: One(INTEGER_OR_INDEX) }
    where {
        syntax: Syntax::Format("$input attr-dict `:` type($input) `to` type($result)"),
        verify: Some(Cast::verify),
        effects: Effects::None,
        fold: Some(fold),
    }
}

impl Cast {
    fn verify(module: &Module, op: Op) -> Result<(), String> {
        if module.ty(Self(op).input(module)).is_index() == module.ty(Self(op).result(module)).is_index() {
            return Err("must convert between index and an integer".into());
        }
        Ok(())
    }
}

impl IndexCastKind {
    /// The operation of `arith` that computes the same.
    pub fn to_arith(self) -> CastKind {
        match self {
            Self::Signed => CastKind::IndexCast,
            Self::Unsigned => CastKind::IndexCastUI,
        }
    }
}

op! {
    /// The number of bits in an `index`.
    SizeOf = "index.sizeof"
    results { result: One(INDEX) }
    where {
        syntax: Syntax::Format("attr-dict"),
        effects: Effects::None,
        fold: Some(|_, _, _| Some(vec![Folded::Constant(Attribute::index(Type::index().width()?.into()))])),
    }
}

op! {
    /// An index known at compile time.
    Constant = "index.constant"
    results { result: One(INDEX) }
    attributes { value: One(IndexAttr) }
    where {
        syntax: Syntax::Format("attr-dict $value"),
        result_name: Some(|module, op, _| Some(format!("idx{}", Constant(op).value(module)))),
        effects: Effects::None,
        constant: Some(|module, op| Attribute::index(Constant(op).value(module))),
    }
}

impl Constant {
    pub fn build(builder: &mut Builder, value: i64) -> Value {
        let state = OpState::new(Self::DEF).results(&[Type::index()]);
        builder.create_value(state.attribute("value", Attribute::index(value)))
    }
}

op! {
    /// `true` or `false`.
    BoolConstant = "index.bool.constant"
    results { result: One(I1) }
    attributes { value: One(BoolAttr) }
    where {
        syntax: Syntax::Format("attr-dict $value"),
        result_name: Some(|module, op, _| Some(BoolConstant(op).value(module).to_string())),
        effects: Effects::None,
        constant: Some(|module, op| Attribute::bool(BoolConstant(op).value(module))),
    }
}

impl BoolConstant {
    pub fn build(builder: &mut Builder, value: bool) -> Value {
        builder.create_value(OpState::new(Self::DEF).results(&[Type::i1()]).attribute("value", Attribute::bool(value)))
    }
}
