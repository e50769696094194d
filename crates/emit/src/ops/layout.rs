//! A ranked memref as C expressions, and where its elements are.
//!
//! The results of a layout map that has no strides are the indices of a dense array just large enough for them. The
//! strides of such a memref hold the map's symbols.

use loopwright_ir::{AffineBinary, AffineExpr, AffineMap, Layout, MemRefType};

use super::affine::{expression, operator_name};
use crate::printer::{Parts, index};
use crate::scalar::INDEX;

#[derive(Clone)]
pub struct MemRef {
    pub ty: &'static MemRefType,
    pub allocated: String,
    pub aligned: String,
    pub offset: String,
    pub sizes: Vec<String>,
    pub strides: Vec<String>,
}

impl MemRef {
    pub fn from_parts(ty: &'static MemRefType, mut parts: Parts) -> Self {
        let (strides, sizes) = (parts.split_off(3 + ty.rank()), parts.split_off(3));
        let [allocated, aligned, offset] = parts.try_into().expect("three parts are left");
        Self { ty, allocated, aligned, offset, sizes, strides }
    }

    pub fn into_parts(self) -> Parts {
        [vec![self.allocated, self.aligned, self.offset], self.sizes, self.strides].concat()
    }

    /// The layout, if it has no strides.
    pub fn map(&self) -> Option<&'static AffineMap> {
        let Layout::Map(map) = &self.ty.layout else { return None };
        self.ty.strided().is_none().then_some(map)
    }

    /// The element at `indices`, as an lvalue. The position of an element that exists cannot overflow, so it is
    /// computed with signed arithmetic, about which the C compiler can prove the most.
    pub fn element(&self, indices: &[String]) -> String {
        let position = match self.map() {
            Some(_) => self.wrapping_position(indices),
            None => self.strided_position(indices, |a, operator, b| format!("{a} {operator} {b}")),
        };
        format!("{}[{position}]", self.aligned)
    }

    /// How many elements after `aligned` the one at `indices` would be, whether or not it exists.
    pub fn wrapping_position(&self, indices: &[String]) -> String {
        let Some(map) = self.map() else {
            return self.strided_position(indices, |a, operator, b| INDEX.wrapping(a, operator, b));
        };
        map.results().iter().fold(index(0), |outer, result| {
            let range = self.range(result);
            let inner =
                INDEX.wrapping(&expression(result, indices, &self.strides), "-", &format!("lw_range_start({range})"));
            sum(&product(&outer, &format!("lw_range_extent({range})")), &inner)
        })
    }

    fn strided_position(&self, indices: &[String], apply: impl Fn(&str, &str, &str) -> String) -> String {
        let terms = indices.iter().zip(&self.strides).filter(|(index, stride)| !is(index, 0) && !is(stride, 0));
        let terms = terms.map(|(index, stride)| if is(stride, 1) { index.clone() } else { apply(index, "*", stride) });
        let offset = (!is(&self.offset, 0)).then(|| self.offset.clone());
        offset.into_iter().chain(terms).reduce(|a, b| apply(&a, "+", &b)).unwrap_or(index(0))
    }

    /// How many elements a new buffer needs in front of `aligned`, and the factors of how many it needs in all.
    pub fn extent(&self) -> (String, Vec<String>) {
        if self.ty.layout == Layout::Identity {
            return (index(0), self.sizes.clone());
        }
        if let Some(map) = self.map() {
            return (
                index(0),
                map.results().iter().map(|result| format!("lw_range_extent({})", self.range(result))).collect(),
            );
        }
        let reach = |(size, stride)| format!("lw_range_mul(lw_range_below({size}), lw_range_point({stride}))");
        let start = format!("lw_range_point({})", self.offset);
        let range =
            self.sizes.iter().zip(&self.strides).map(reach).fold(start, |a, b| format!("lw_range_add({a}, {b})"));
        (format!("-lw_range_start({range})"), vec![format!("lw_range_extent({range})")])
    }

    /// Bounds on a result of the layout map.
    fn range(&self, result: &AffineExpr) -> String {
        match result {
            AffineExpr::Dim(dimension) => format!("lw_range_below({})", self.sizes[*dimension as usize]),
            AffineExpr::Binary(operator, parts) if !result.is_symbolic() => {
                let is_reversed = *operator == AffineBinary::Mul && parts.0.is_symbolic();
                let (lhs, rhs) = if is_reversed { (&parts.1, &parts.0) } else { (&parts.0, &parts.1) };
                format!("lw_range_{}({}, {})", operator_name(*operator), self.range(lhs), self.range(rhs))
            }
            _ => format!("lw_range_point({})", expression(result, &[], &self.strides)),
        }
    }
}

pub fn is(expression: &str, number: i64) -> bool {
    expression == index(number)
}

/// A wrapping sum of indices.
pub fn sum(a: &str, b: &str) -> String {
    match (is(a, 0), is(b, 0)) {
        (true, _) => b.into(),
        (_, true) => a.into(),
        _ => INDEX.wrapping(a, "+", b),
    }
}

/// A wrapping product of indices.
pub fn product(a: &str, b: &str) -> String {
    match (is(a, 1) || is(b, 0), is(b, 1) || is(a, 0)) {
        (true, _) => b.into(),
        (_, true) => a.into(),
        _ => INDEX.wrapping(a, "*", b),
    }
}

/// An array of indices, which a call can be given.
pub fn array(indices: &[String]) -> String {
    if indices.is_empty() { "NULL".into() } else { format!("(const int64_t[]){{{}}}", indices.join(", ")) }
}
