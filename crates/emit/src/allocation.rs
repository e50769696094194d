//! What both back ends decide alike about a new buffer: its layout, and whether it lies on the stack.
//!
//! A small `memref.alloca` of static size that runs once per scope is an array of the function. Any other is on the
//! heap, in a list that its scope frees, so that no size and no number of iterations overflows the stack, and
//! recursion takes little of it.

use loopwright_ir::{AffineExpr, Layout, MemRefType};

use crate::types::static_bytes;

pub const CACHE_LINE: i64 = 64;

/// The most that the arrays of one function may take.
const STACK_BUDGET: usize = 256 << 10;

/// The same for a function that may have many calls under way.
const RECURSIVE_STACK_BUDGET: usize = 256;

/// The stack of the function being printed.
#[derive(Default)]
pub struct Stack {
    /// The bytes that more arrays may take.
    budget: usize,
    /// Whether the code being printed may run again before the innermost allocation scope ends.
    pub repeats: bool,
}

pub struct StackArray {
    pub count: i64,
    pub alignment: Option<i64>,
}

impl Stack {
    pub fn new(is_recursive: bool) -> Self {
        Self { budget: if is_recursive { RECURSIVE_STACK_BUDGET } else { STACK_BUDGET }, repeats: false }
    }

    /// Makes room for an alloca, unless it must go on the heap.
    pub fn reserve(&mut self, ty: &MemRefType, alignment: Option<i64>) -> Option<StackArray> {
        let bytes = static_bytes(ty).filter(|_| ty.layout == Layout::Identity && !self.repeats)?;
        let alignment = alignment.or((bytes >= CACHE_LINE as usize).then_some(CACHE_LINE));
        self.budget = self.budget.checked_sub(bytes.saturating_add(alignment.unwrap_or(0) as usize))?;
        Some(StackArray { count: if bytes == 0 { 1 } else { ty.shape.iter().flatten().product() }, alignment })
    }
}

/// The offset and the strides of a new buffer in terms of its allocation's symbols, unless it is dense. A map without
/// strides keeps its symbols in their place.
pub fn stated_layout(ty: &MemRefType) -> Option<(AffineExpr, Vec<AffineExpr>)> {
    let mut symbols = (0..).map(AffineExpr::Symbol);
    match &ty.layout {
        Layout::Strided(strided) => {
            let mut next =
                |dim: Option<i64>| dim.map(AffineExpr::from).or_else(|| symbols.next()).expect("it is endless");
            Some((next(strided.offset), strided.strides.iter().map(|&stride| next(stride)).collect()))
        }
        Layout::Map(map) => {
            let symbols: Vec<_> = symbols.take(map.symbols()).collect();
            if ty.strided().is_none() {
                return Some((
                    0.into(),
                    symbols.into_iter().chain(std::iter::repeat(0.into())).take(ty.rank()).collect(),
                ));
            }
            let at = |unit: Option<usize>| {
                let point: Vec<_> = (0..ty.rank()).map(|each| i64::from(Some(each) == unit).into()).collect();
                map.results()[0].substitute(&point, &symbols)
            };
            Some((at(None), (0..ty.rank()).map(|dimension| at(Some(dimension)) - at(None)).collect()))
        }
        _ => None,
    }
}
