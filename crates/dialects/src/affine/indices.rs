//! The operations that compute indices: `affine.apply`, `min`, `max`, `linearize_index` and `delinearize_index`.

use loopwright_ir::definition::attributes::{BoolAttr, I64ArrayAttr, MapAttr};
use loopwright_ir::definition::types::INDEX;
use loopwright_ir::definition::{AttributeKind, Effects, Folded};
use loopwright_ir::{AffineExpr, AffineMap, Attribute, Builder, Module, Op, OpDef, OpState, Type, Value, op};

use super::applied::check_inputs;
use super::{AppliedMap, syntax, verify_roles};
use crate::memref::Mixed;

fn build_with_map(builder: &mut Builder, def: &'static OpDef, applied: &AppliedMap) -> Value {
    let state = OpState::new(def).operands(&applied.operands).results(&[Type::index()]);
    builder.create_value(state.attribute("map", Attribute::AffineMap(applied.map.clone())))
}

fn set_map(module: &mut Module, op: Op, applied: &AppliedMap) {
    module.set_operands(op, &applied.operands);
    module.attributes_mut(op).set("map", Attribute::AffineMap(applied.map.clone()));
}

/// What each result of `map` is, if every one is a constant or an operand.
fn fold_map(map: &AffineMap, operands: &[Value], constants: &[Option<Attribute>]) -> Option<Vec<Folded>> {
    let inputs = (0..).zip(constants).map(|(position, constant)| {
        constant.as_ref().and_then(Attribute::as_integer).map_or(AffineExpr::Dim(position), AffineExpr::Constant)
    });
    let inputs: Vec<_> = inputs.collect();
    let (dims, symbols) = inputs.split_at(map.dims());
    let fold = |result: &AffineExpr| match result.substitute(dims, symbols) {
        AffineExpr::Constant(value) => Some(Folded::Constant(Attribute::index(value))),
        AffineExpr::Dim(position) => Some(Folded::Value(operands[position as usize])),
        _ => None,
    };
    map.results().iter().map(fold).collect()
}

op! {
    /// The value of one affine expression.
    Apply = "affine.apply"
    operands { map_operands: Many(INDEX) }
    results { result: One(INDEX) }
    attributes { map: One(MapAttr) }
    where {
        syntax: syntax::APPLIED_MAP,
        verify_together: Some(verify_roles),
        verify: Some(Apply::verify),
        effects: Effects::None,
        fold: Some(|module, op, constants| fold_map(Apply(op).map(module), module.operands(op), constants)),
    }
}

impl Apply {
    pub fn build(builder: &mut Builder, applied: &AppliedMap) -> Value {
        build_with_map(builder, Self::DEF, applied)
    }

    pub fn applied(self, module: &Module) -> AppliedMap {
        AppliedMap::new(self.map(module).clone(), self.map_operands(module))
    }

    pub fn set_applied(self, module: &mut Module, applied: &AppliedMap) {
        set_map(module, self.0, applied);
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let map = Self(op).map(module);
        if map.results().len() != 1 {
            return Err("needs a map with exactly one result".into());
        }
        check_inputs(map, module.operands(op), "its expression")
    }
}

op! {
    /// The smallest or largest result of a map, compared as signed.
    MinMax(MinMaxKind) { Min = "affine.min" {}, Max = "affine.max" {} }
    operands { map_operands: Many(INDEX) }
    results { result: One(INDEX) }
    attributes { map: One(MapAttr) }
    where {
        syntax: syntax::APPLIED_MAP,
        verify: Some(MinMax::verify),
        effects: Effects::None,
        fold: Some(MinMax::fold),
    }
}

impl MinMaxKind {
    pub fn choose(self, lhs: i64, rhs: i64) -> i64 {
        match self {
            Self::Min => lhs.min(rhs),
            Self::Max => lhs.max(rhs),
        }
    }
}

impl MinMax {
    pub fn build(builder: &mut Builder, kind: MinMaxKind, applied: &AppliedMap) -> Value {
        build_with_map(builder, kind.def(), applied)
    }

    pub fn applied(self, module: &Module) -> AppliedMap {
        AppliedMap::new(self.map(module).clone(), self.map_operands(module))
    }

    pub fn set_applied(self, module: &mut Module, applied: &AppliedMap) {
        set_map(module, self.0, applied);
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let map = Self(op).map(module);
        if map.results().is_empty() {
            return Err("needs a map with at least one result".into());
        }
        check_inputs(map, module.operands(op), "its expressions")
    }

    fn fold(module: &Module, op: Op, constants: &[Option<Attribute>]) -> Option<Vec<Folded>> {
        let kind = Self(op).kind(module);
        let mut candidates = fold_map(Self(op).map(module), module.operands(op), constants)?.into_iter();
        let first = candidates.next()?;
        let best = candidates.try_fold(first, |best, next| match (&best, &next) {
            (Folded::Constant(a), Folded::Constant(b)) => {
                Some(Folded::Constant(Attribute::index(kind.choose(a.as_integer()?, b.as_integer()?))))
            }
            _ => (best == next).then_some(best),
        });
        Some(vec![best?])
    }
}

/// Checks a basis for `count` indices. The size of the outermost may be left out, because no result depends on it.
fn check_basis(constants: &[i64], values: &[Value], count: usize) -> Result<(), String> {
    if count == 0 || count != constants.len() && count != constants.len() + 1 {
        return Err("needs an index for each size of its basis, or one more, and at least one".into());
    }
    Mixed::check("sizes", constants.len(), constants, values)
}

op! {
    /// Splits an index into digits of a mixed radix, most significant first. Division rounds down, so that only the first
    /// digit, which is not reduced, can be negative.
    DelinearizeIndex = "affine.delinearize_index"
    operands { linear_index: One(INDEX), dynamic_basis: Many(INDEX) }
    results { multi_index: Many(INDEX) }
    attributes { static_basis: One(I64ArrayAttr) }
    where {
        syntax: syntax::DELINEARIZE,
        verify: Some(DelinearizeIndex::verify),
        effects: Effects::None,
        fold: Some(DelinearizeIndex::fold),
    }
}

impl DelinearizeIndex {
    /// `count` is the length of `basis`, or one more if that leaves out the outermost size.
    pub fn build(builder: &mut Builder, linear_index: Value, basis: &[Mixed], count: usize) -> Self {
        let (constants, values) = Mixed::split(basis);
        let state = OpState::new(Self::DEF).operands(&[linear_index]).operands(&values);
        Self(builder.create(state.attribute("static_basis", constants).results(&vec![Type::index(); count])))
    }

    pub fn basis(self, module: &Module) -> Vec<Mixed> {
        Mixed::join(self.static_basis(module), self.dynamic_basis(module))
    }

    /// The sizes of all the digits but the first.
    pub fn inner_basis(self, module: &Module) -> Vec<Mixed> {
        let mut basis = self.basis(module);
        basis.split_off(basis.len() + 1 - self.multi_index(module).len())
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let this = Self(op);
        check_basis(this.static_basis(module), this.dynamic_basis(module), this.multi_index(module).len())?;
        if this.basis(module).iter().any(|size| matches!(size, Mixed::Static(..=0))) {
            return Err("needs the sizes of its basis to be positive".into());
        }
        Ok(())
    }

    fn fold(module: &Module, op: Op, constants: &[Option<Attribute>]) -> Option<Vec<Folded>> {
        let basis = Self(op).inner_basis(module);
        if basis.is_empty() {
            return Some(vec![Folded::Value(Self(op).linear_index(module))]);
        }
        let mut rest = constants[0].as_ref()?.as_integer()?;
        let mut digits = Vec::new();
        for size in basis.into_iter().rev() {
            let size = size.constant(module).filter(|&size| size > 0)?;
            digits.push(rest.rem_euclid(size));
            rest = rest.div_euclid(size);
        }
        digits.push(rest);
        Some(digits.into_iter().rev().map(|digit| Folded::Constant(Attribute::index(digit))).collect())
    }
}

op! {
    /// Joins digits of a mixed radix, most significant first. `disjoint` promises that each lies within its size.
    LinearizeIndex = "affine.linearize_index"
    operands { multi_index: Many(INDEX), dynamic_basis: Many(INDEX) }
    results { linear_index: One(INDEX) }
    attributes { static_basis: One(I64ArrayAttr), disjoint: Optional(Flag) }
    where {
        syntax: syntax::LINEARIZE,
        verify: Some(LinearizeIndex::verify),
        effects: Effects::None,
        fold: Some(LinearizeIndex::fold),
    }
}

/// MLIR's generic form writes this as a unit attribute when it is set, and as `false` when it is not.
pub struct Flag;

impl AttributeKind for Flag {
    type Output<'a> = bool;
    const DESCRIPTION: &'static str = "a unit attribute, true or false";

    fn read(attribute: &Attribute) -> Option<bool> {
        if *attribute == Attribute::Unit { Some(true) } else { BoolAttr::read(attribute) }
    }
}

impl Flag {
    pub(super) fn attribute(is_set: bool) -> Attribute {
        if is_set { Attribute::Unit } else { Attribute::bool(false) }
    }
}

impl LinearizeIndex {
    pub fn build(builder: &mut Builder, multi_index: &[Value], basis: &[Mixed], is_disjoint: bool) -> Value {
        let (constants, values) = Mixed::split(basis);
        let state = OpState::new(Self::DEF)
            .operand_groups(&[multi_index, &values])
            .attribute("static_basis", constants)
            .attribute("disjoint", Flag::attribute(is_disjoint));
        builder.create_value(state.results(&[Type::index()]))
    }

    pub fn is_disjoint(self, module: &Module) -> bool {
        self.disjoint(module) == Some(true)
    }

    pub fn basis(self, module: &Module) -> Vec<Mixed> {
        Mixed::join(self.static_basis(module), self.dynamic_basis(module))
    }

    /// The sizes of all the digits but the first.
    pub fn inner_basis(self, module: &Module) -> Vec<Mixed> {
        let mut basis = self.basis(module);
        basis.split_off(basis.len() + 1 - self.multi_index(module).len())
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let this = Self(op);
        check_basis(this.static_basis(module), this.dynamic_basis(module), this.multi_index(module).len())
    }

    fn fold(module: &Module, op: Op, constants: &[Option<Attribute>]) -> Option<Vec<Folded>> {
        if let &[only] = Self(op).multi_index(module) {
            return Some(vec![Folded::Value(only)]);
        }
        let mut sum = constants[0].as_ref()?.as_integer()?;
        for (size, digit) in Self(op).inner_basis(module).into_iter().zip(&constants[1..]) {
            sum = sum.wrapping_mul(size.constant(module)?).wrapping_add(digit.as_ref()?.as_integer()?);
        }
        Some(vec![Folded::Constant(Attribute::index(sum))])
    }
}
