//! An affine map or set together with the values that it is applied to.

use loopwright_ir::{AffineExpr, AffineMap, IntegerSet, Value};
use smallvec::SmallVec;

/// A bound, a list of subscripts or a computation of indices.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AppliedMap {
    pub map: AffineMap,
    /// The dimensions, then the symbols.
    pub operands: SmallVec<[Value; 4]>,
}

impl AppliedMap {
    pub fn new(map: AffineMap, operands: &[Value]) -> Self {
        Self { map, operands: operands.into() }
    }

    pub fn constant(value: i64) -> Self {
        Self::new(AffineMap::constant(value), &[])
    }

    /// Each value as a result, through a dimension.
    pub fn identity(dims: &[Value]) -> Self {
        Self::new(AffineMap::identity(dims.len()), dims)
    }

    /// One value as the result, through a symbol.
    pub fn symbol(value: Value) -> Self {
        Self::new(AffineMap::new(0, 1, vec![AffineExpr::Symbol(0)]), &[value])
    }

    pub fn dims(&self) -> &[Value] {
        &self.operands[..self.map.dims()]
    }

    pub fn symbols(&self) -> &[Value] {
        &self.operands[self.map.dims()..]
    }

    pub fn results(&self) -> &[AffineExpr] {
        self.map.results()
    }

    /// Other expressions of the same operands.
    #[must_use]
    pub fn with_results(&self, results: Vec<AffineExpr>) -> Self {
        Self::new(AffineMap::new(self.map.dims(), self.map.symbols(), results), &self.operands)
    }

    /// The results of all `parts` in order, over one list of operands in which no dimension or symbol repeats.
    pub fn concatenate<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut operands = MapOperands::default();
        let results = parts.into_iter().flat_map(|part| operands.import(part)).collect();
        operands.finish(results)
    }
}

/// A condition.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AppliedSet {
    pub set: IntegerSet,
    /// The dimensions, then the symbols.
    pub operands: SmallVec<[Value; 4]>,
}

impl AppliedSet {
    pub fn new(set: IntegerSet, operands: &[Value]) -> Self {
        Self { set, operands: operands.into() }
    }

    pub fn dims(&self) -> &[Value] {
        &self.operands[..self.set.dims()]
    }

    pub fn symbols(&self) -> &[Value] {
        &self.operands[self.set.dims()..]
    }

    /// The left-hand sides of the constraints.
    pub fn expressions(&self) -> AppliedMap {
        let results = self.set.constraints().iter().map(|constraint| constraint.expression.clone()).collect();
        AppliedMap::new(AffineMap::new(self.set.dims(), self.set.symbols(), results), &self.operands)
    }
}

/// Numbers the dimensions and symbols of a map that is being made, in the order in which they are first asked for.
#[derive(Default)]
pub struct MapOperands {
    dims: Numbering,
    symbols: Numbering,
}

#[derive(Default)]
struct Numbering {
    values: Vec<Value>,
    positions: rustc_hash::FxHashMap<Value, u32>,
}

impl Numbering {
    fn position(&mut self, value: Value) -> u32 {
        *self.positions.entry(value).or_insert_with(|| {
            self.values.push(value);
            self.values.len() as u32 - 1
        })
    }
}

impl MapOperands {
    pub fn dim(&mut self, value: Value) -> AffineExpr {
        AffineExpr::Dim(self.dims.position(value))
    }

    pub fn symbol(&mut self, value: Value) -> AffineExpr {
        AffineExpr::Symbol(self.symbols.position(value))
    }

    /// The results of `applied`, in this numbering.
    pub fn import(&mut self, applied: &AppliedMap) -> Vec<AffineExpr> {
        let dims: Vec<_> = applied.dims().iter().map(|&value| self.dim(value)).collect();
        let symbols: Vec<_> = applied.symbols().iter().map(|&value| self.symbol(value)).collect();
        applied.results().iter().map(|result| result.substitute(&dims, &symbols)).collect()
    }

    pub fn finish(self, results: Vec<AffineExpr>) -> AppliedMap {
        let (dims, symbols) = (self.dims.values, self.symbols.values);
        AppliedMap::new(AffineMap::new(dims.len(), symbols.len(), results), &[dims, symbols].concat())
    }
}

/// Checks that there is an operand for each input of `map`.
pub(super) fn check_inputs(map: &AffineMap, operands: &[Value], what: &str) -> Result<(), String> {
    if map.inputs() == operands.len() {
        return Ok(());
    }
    Err(format!("has {} operands for {what}, whose map takes {}", operands.len(), map.inputs()))
}
