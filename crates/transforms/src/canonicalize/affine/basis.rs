//! Patterns for `affine.linearize_index` and `affine.delinearize_index`.

use loopwright_dialects::affine::{DelinearizeIndex, LinearizeIndex};
use loopwright_dialects::arith::Constant;
use loopwright_dialects::memref::Mixed;
use loopwright_ir::{Builder, Module, OpView, Pattern, Rewritten, require};

use crate::canonicalize::structured::kept;

pub(super) fn patterns() -> Vec<Pattern> {
    vec![
        Pattern::new(simplify_delinearize),
        Pattern::new(cancel_linearize),
        Pattern::new(simplify_linearize),
        Pattern::new(cancel_delinearize),
    ]
}

/// `basis` with its positive constants made static.
fn with_constants(module: &Module, basis: &[Mixed]) -> Vec<Mixed> {
    basis.iter().map(|&size| size.constant(module).filter(|&size| size > 0).map_or(size, Mixed::Static)).collect()
}

/// Makes constant sizes static, and drops the inner digits of size one, which are zero.
fn simplify_delinearize(builder: &mut Builder, old: DelinearizeIndex) -> Rewritten {
    let (basis, count) = (old.basis(builder), old.multi_index(builder).len());
    let inner = with_constants(builder, &old.inner_basis(builder));
    let keep: Vec<bool> = [true].into_iter().chain(inner.iter().map(|&size| size != Mixed::Static(1))).collect();
    let new_basis = kept(&with_constants(builder, &basis), &keep[count - basis.len()..]);
    require(new_basis != basis)?;
    let new_count = new_basis.len() + count - basis.len();
    let new = DelinearizeIndex::build(builder, old.linear_index(builder), &new_basis, new_count);
    let mut digits = new.multi_index(builder).to_vec().into_iter();
    let mut digit = |keep| if keep { digits.next() } else { Some(Constant::index(builder, 0)) };
    let digits: Vec<_> = keep.into_iter().filter_map(&mut digit).collect();
    builder.replace_op(old.op(), &digits);
    Some(())
}

/// Splitting what was joined from digits within their sizes gives those digits.
fn cancel_linearize(builder: &mut Builder, split: DelinearizeIndex) -> Rewritten {
    let join = builder.defined_by::<LinearizeIndex>(split.linear_index(builder))?;
    require(join.is_disjoint(builder) && join.inner_basis(builder) == split.inner_basis(builder))?;
    let digits = join.multi_index(builder).to_vec();
    builder.replace_op(split.op(), &digits);
    Some(())
}

/// Makes constant sizes static, and drops a leading zero and the zeros of size one.
fn simplify_linearize(builder: &mut Builder, old: LinearizeIndex) -> Rewritten {
    let (basis, digits) = (old.basis(builder), old.multi_index(builder).to_vec());
    let (sizes, is_disjoint) = (with_constants(builder, &basis), old.is_disjoint(builder));
    let unsized_digits = digits.len() - basis.len();
    let is_needed = |(position, &digit): (usize, &_)| {
        let is_zero = builder.constant_integer(digit) == Some(0);
        if position == 0 {
            !is_zero
        } else {
            sizes[position - unsized_digits] != Mixed::Static(1) || !(is_zero || is_disjoint)
        }
    };
    let keep: Vec<bool> = digits.iter().enumerate().map(is_needed).collect();
    let (new_digits, new_basis) = (kept(&digits, &keep), kept(&sizes, &keep[unsized_digits..]));
    require(new_digits != digits || new_basis != basis)?;
    let new = match new_digits[..] {
        [] => Constant::index(builder, 0),
        _ => LinearizeIndex::build(builder, &new_digits, &new_basis, is_disjoint),
    };
    builder.replace_op(old.op(), &[new]);
    Some(())
}

/// Joining the digits of an index gives that index.
fn cancel_delinearize(builder: &mut Builder, join: LinearizeIndex) -> Rewritten {
    let split = builder.defined_by::<DelinearizeIndex>(join.multi_index(builder)[0])?;
    require(split.multi_index(builder) == join.multi_index(builder))?;
    require(split.inner_basis(builder) == join.inner_basis(builder))?;
    let index = split.linear_index(builder);
    builder.replace_op(join.op(), &[index]);
    Some(())
}
