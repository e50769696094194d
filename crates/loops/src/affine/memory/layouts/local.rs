//! Layouts with symbols or negative indices, of a buffer that only its own function sees.
//!
//! No other type has to agree with its new one, so the box of the map's results is computed where it is allocated,
//! and the subscripts count from the corner of that box.

use loopwright_dialects::affine::{AppliedMap, MinMaxKind, is_valid_symbol};
use loopwright_dialects::memref::{Alloc, Alloca, Dealloc, Dim, Mixed};
use loopwright_ir::Value;
use loopwright_ir::{
    AffineBinary, AffineExpr, AffineMap, Builder, Layout, MemRefType, Module, Op, Type, TypeKind, Use,
};
use loopwright_transforms::canonical_map;

use super::{allocate_like, as_map, remapping};
use crate::Obstacle;
use crate::rewrite::{as_one_result, combine, erase_unused_indices};

/// Each product of two unknowns takes four maps and two operations.
const LARGEST_LAYOUT: usize = 64;

pub(super) fn normalize(module: &mut Module, allocation: Op) -> Result<(), Obstacle> {
    let old = module.results(allocation)[0];
    let ty = module.ty(old).as_memref().expect("only ranked memrefs have layouts");
    let layout = as_map(ty).filter(|map| map.results().iter().all(|result| result.size() <= LARGEST_LAYOUT));
    let layout = layout.filter(|map| map.results().iter().all(has_constant_divisors));
    let layout = layout.ok_or_else(|| Obstacle::new("the range of its layout is not known"))?;
    if !module.operands(allocation).iter().all(|&operand| is_valid_symbol(module, operand)) {
        return Err(Obstacle::new("its sizes and the symbols of its layout are not all affine symbols"));
    }
    let measured = |module: &Module, op| {
        let dimension = module.constant_integer(module.cast::<Dim>(op)?.index(module))?;
        Dim::known_size(module, old, dimension.try_into().ok()?)
    };
    let (rank, count) = (ty.rank() as u32, layout.symbols() as u32);
    let symbols: Vec<_> = (rank..rank + count).map(AffineExpr::Dim).collect();
    let dims: Vec<_> = (0..rank).map(AffineExpr::Dim).collect();
    let from_corner =
        |(at, result): (u32, &AffineExpr)| result.substitute(&dims, &symbols) - AffineExpr::Dim(rank + count + at);
    let results: Vec<_> = (0..).zip(layout.results()).map(from_corner).collect();
    let mut remapping = remapping(AffineMap::new((rank + count) as usize + results.len(), 0, results), ty.rank());
    let is_access = |Use { op, .. }| module.cast::<Dealloc>(op).is_none() && measured(module, op).is_none();
    let accesses = remapping.check(module, old, is_access)?;

    let previous = module.previous_op(allocation);
    let builder = &mut Builder::before(module, allocation);
    let given = builder.cast::<Alloc>(allocation).map(|it| (it.sizes(builder), it.symbol_operands(builder).to_vec()));
    let (sizes, symbols) = given
        .or_else(|| {
            builder.cast::<Alloca>(allocation).map(|it| (it.sizes(builder), it.symbol_operands(builder).to_vec()))
        })
        .expect("it is an allocation");
    let ranges: Vec<_> = layout.results().iter().map(|result| range(builder, result, &sizes, &symbols)).collect();
    let mut length = |[least, greatest]: &[AppliedMap; 2]| {
        let length = canonical_map(builder, &combine(greatest, least, |greatest, least| greatest - least + 1));
        let length = extreme(builder, MinMaxKind::Max, &[length, AppliedMap::constant(0)]);
        match (length.map.as_constant(), &length.operands[..]) {
            (Some(length), _) => Mixed::Static(length),
            (_, &[length]) => length.into(),
            _ => unreachable!("a maximum is one symbol"),
        }
    };
    let lengths: Vec<_> = ranges.iter().map(&mut length).collect();
    let shape = lengths.iter().map(|length| length.as_static()).collect();
    let new = Type::new(TypeKind::MemRef(MemRefType { shape, layout: Layout::Identity, ..ty.clone() }));
    let new = allocate_like(builder, allocation, new, &lengths).expect("it is an allocation");
    let symbols: Vec<_> = symbols.into_iter().map(AppliedMap::symbol).collect();
    remapping.extra = AppliedMap::concatenate(symbols.iter().chain(ranges.iter().map(|[least, _]| least)));
    remapping.apply(module, accesses, new);
    for each in module.uses(old).to_vec() {
        let Some(size) = measured(module, each.op) else {
            module.set_operand(each, new);
            continue;
        };
        let size = size.materialize(&mut Builder::before(module, each.op));
        module.replace_op(each.op, &[size]);
    }
    let earlier = module.ops_before(allocation);
    let mut built: Vec<_> = earlier.take_while(|&op| Some(op) != previous).collect();
    built.reverse();
    module.erase_op(allocation);
    erase_unused_indices(module, built);
    Ok(())
}

fn has_constant_divisors(result: &AffineExpr) -> bool {
    !crate::rewrite::divides_by_symbol(result)
}

/// The least and the greatest value of a result of a layout.
fn range(builder: &mut Builder, result: &AffineExpr, sizes: &[Mixed], symbols: &[Value]) -> [AppliedMap; 2] {
    let constant = AppliedMap::constant;
    let (operator, parts) = match *result {
        AffineExpr::Constant(value) => return [constant(value), constant(value)],
        AffineExpr::Symbol(position) => return [(); 2].map(|()| AppliedMap::symbol(symbols[position as usize])),
        AffineExpr::Dim(dimension) => {
            let size = match sizes[dimension as usize] {
                Mixed::Static(size) => constant(size),
                Mixed::Dynamic(size) => AppliedMap::symbol(size),
            };
            return [constant(0), combine(&size, &constant(1), |size, one| size - one)];
        }
        AffineExpr::Binary(operator, ref parts) => (operator, parts),
    };
    let [left, right] = [&parts.0, &parts.1].map(|part| range(builder, part, sizes, symbols));
    let join = |a: usize, b: usize| combine(&left[a], &right[b], |a, b| AffineExpr::binary(operator, a, b));
    match operator {
        AffineBinary::Mod => [constant(0), combine(&right[0], &constant(1), |divisor, one| divisor - one)],
        AffineBinary::Mul => {
            let corners = [join(0, 0), join(0, 1), join(1, 0), join(1, 1)];
            [MinMaxKind::Min, MinMaxKind::Max].map(|kind| extreme(builder, kind, &corners))
        }
        _ => [join(0, 0), join(1, 1)],
    }
}

fn extreme(builder: &mut Builder, kind: MinMaxKind, parts: &[AppliedMap]) -> AppliedMap {
    as_one_result(builder, kind, &AppliedMap::concatenate(parts)).expect("all its operands are symbols")
}
