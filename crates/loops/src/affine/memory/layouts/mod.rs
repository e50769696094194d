//! `--normalize-memrefs`: gives memrefs the identity layout, and applies their old layout maps to the subscripts.
//!
//! The new shape is the box of the map's results, so every element keeps its address. Memrefs that flow into each
//! other, through branches, regions, selections, calls and returns, change together or not at all.

mod flows;
mod local;

use loopwright_dialects::affine::{AppliedMap, Apply, MinMax, MinMaxKind};
use loopwright_dialects::arith::Constant;
use loopwright_dialects::memref::{Alloc, Alloca, Dealloc, Dim, Mixed, ReinterpretCast, Slice};
use loopwright_ir::{
    AffineBinary, AffineExpr, AffineMap, Builder, Layout, MemRefType, Module, Op, OpView, Type, TypeKind, Use, Value,
};
use loopwright_transforms::canonical_map;
use rustc_hash::FxHashSet;

use super::remap::{Remappable, Remapping};
use crate::Obstacle;
use crate::affine::Run;
use crate::affine::buffers::{allocation, is_allocation};
use flows::{Flows, Holder};

/// `indifferent` names the unknown operations that take and give a memref in any layout, as long as each element keeps
/// its address.
pub fn normalize_memrefs(run: &mut Run, indifferent: &[&str]) {
    let flows = Flows::of(run.module, run.root, indifferent);
    let mut seen = FxHashSet::default();
    for &(start, op) in &flows.starts {
        let (mut class, mut pending) = (Vec::new(), vec![start]);
        while let Some(holder) = pending.pop() {
            if seen.insert(holder) {
                class.push(holder);
                pending.extend(flows.links.get(&holder).into_iter().flatten());
            }
        }
        if !class.is_empty() {
            let outcome = normalize(run.module, &flows, &class);
            let participle = match start {
                Holder::Value(_) => "normalised".into(),
                Holder::Input(_, position) => format!("normalised in argument {position}"),
                Holder::Result(_, position) => format!("normalised in result {position}"),
            };
            run.report(op, &participle, outcome);
        }
    }
}

/// A layout, as the change that makes it the identity.
struct Change {
    old: &'static MemRefType,
    new: Type,
    remapping: Remapping,
    /// The new sizes, as functions of the old.
    sizes: Vec<AffineExpr>,
}

fn normalize(module: &mut Module, flows: &Flows, class: &[Holder]) -> Result<(), Obstacle> {
    let change = match (Change::of(class[0].ty(module)), class) {
        (Err(_), &[Holder::Value(only)]) if let Some(op) = allocation(module, only) => {
            return local::normalize(module, op);
        }
        (change, _) => change?,
    };
    let mut values = Vec::new();
    for &holder in class {
        match holder {
            Holder::Value(value) => values.push((value, change.check(module, flows, value)?)),
            Holder::Input(function, _) | Holder::Result(function, _) => {
                if let Some(&user) = flows.named.get(&function.op()) {
                    let name = String::from_utf8_lossy(function.name(module));
                    return Err(Obstacle::new(format!("@{name} is used other than by a call")).at(module, user));
                }
            }
        }
    }
    values.into_iter().for_each(|(value, accesses)| change.apply(module, flows, value, accesses));
    for &holder in class {
        let (Holder::Input(function, position) | Holder::Result(function, position)) = holder else { continue };
        let mut ty = function.function_type(module).clone();
        *if let Holder::Input(..) = holder { &mut ty.inputs[position] } else { &mut ty.results[position] } = change.new;
        function.set_function_type(module, Type::function(ty.inputs, ty.results));
    }
    Ok(())
}

impl Change {
    fn of(ty: Type) -> Result<Self, Obstacle> {
        let old = ty.as_memref().expect("only ranked memrefs have layouts");
        let unknown = || {
            Obstacle::new(format!(
                "the layout of `{ty}` has symbols, or may give a negative index, and the memref is not local"
            ))
        };
        let results = as_map(old).ok_or_else(unknown)?.results().to_vec();
        let size = |result| {
            extent(result, &old.shape).filter(|&(least, _)| least >= 0).map(|(_, greatest)| (greatest + 1).simplified())
        };
        let sizes: Vec<_> = results.iter().map(size).collect::<Option<_>>().ok_or_else(unknown)?;
        let shape = sizes.iter().map(|size| size.as_constant().map(|size| size.max(0))).collect();
        let new = Type::new(TypeKind::MemRef(MemRefType { shape, layout: Layout::Identity, ..old.clone() }));
        let remapping = remapping(AffineMap::new(old.rank(), 0, results), old.rank());
        Ok(Self { old, new, remapping, sizes })
    }

    /// The new dimension that is the old `dimension` unchanged.
    fn kept(&self, dimension: usize) -> Option<usize> {
        self.remapping.map.results().iter().position(|result| *result == AffineExpr::Dim(dimension as u32))
    }

    /// The dimension that `op` measures, if its size can still be had afterwards.
    fn measured(&self, module: &Module, op: Op) -> Option<usize> {
        let dim = module.cast::<Dim>(op)?;
        let dimension =
            module.constant_integer(dim.index(module))?.try_into().ok().filter(|&at| at < self.old.rank())?;
        (self.kept(dimension).is_some() || Dim::known_size(module, dim.source(module), dimension).is_some())
            .then_some(dimension)
    }

    fn check(&self, module: &Module, flows: &Flows, value: Value) -> Result<Remappable, Obstacle> {
        let made_by = module.defining_op(value);
        // Any other memref with strides can be seen as a flat one.
        let can_flatten =
            made_by.is_some_and(|op| module.def(op).is_some()) && self.old.strided().is_some() && self.sizes.len() == 1;
        let is_fed = flows.fed.contains(&value)
            && (made_by.is_some()
                || module
                    .defining_block(value)
                    .is_some_and(|block| module.incoming(block).iter().all(|&branch| module.def(branch).is_some())));
        if !is_fed && !made_by.is_some_and(|op| is_allocation(module, op)) && !can_flatten {
            let source = module.value_owner(value).expect("it is in the module");
            return Err(
                Obstacle::new(format!("`{}` gives a memref with this layout", module.name(source))).at(module, source)
            );
        }
        let is_access = |Use { op, index }| {
            !flows.passed.contains(&(op, index as usize))
                && module.cast::<Dealloc>(op).is_none()
                && self.measured(module, op).is_none()
        };
        self.remapping.check(module, value, is_access)
    }

    fn apply(&self, module: &mut Module, flows: &Flows, value: Value, accesses: Remappable) {
        for op in module.uses(value).iter().map(|each| each.op).collect::<Vec<_>>() {
            let Some(dimension) = self.measured(module, op) else { continue };
            let builder = &mut Builder::before(module, op);
            if let Some(size) = Dim::known_size(builder, value, dimension) {
                let size = size.materialize(builder);
                builder.replace_op(op, &[size]);
            } else if let Some(kept) = self.kept(dimension) {
                let kept = Constant::index(builder, kept as i64);
                builder.set_operands(op, &[value, kept]);
            }
        }
        self.remapping.apply(module, accesses, value);
        let Some(op) = module.defining_op(value).filter(|_| !flows.fed.contains(&value)) else {
            return module.set_type(value, self.new);
        };
        let (users, builder) = (module.uses(value).to_vec(), &mut Builder::after(module, op));
        let sizes = self.new_sizes(builder, value);
        let new = allocate_like(builder, op, self.new, &sizes).unwrap_or_else(|| {
            let source = builder.cast::<ReinterpretCast>(op).map_or(value, |cast| cast.source(builder));
            ReinterpretCast::build_with_type(
                builder,
                source,
                &Slice { offsets: vec![0.into()], sizes, strides: vec![1.into()] },
                self.new,
            )
        });
        users.into_iter().for_each(|each| builder.set_operand(each, new));
        if (is_allocation(builder, op) || builder.cast::<ReinterpretCast>(op).is_some())
            && builder.uses(value).is_empty()
        {
            builder.erase_op(op);
        }
    }

    fn new_sizes(&self, builder: &mut Builder, old: Value) -> Vec<Mixed> {
        let shape = self.new.shape().unwrap_or_default();
        let mut measure = |dimension| match Dim::known_size(builder, old, dimension) {
            Some(size) => size.materialize(builder),
            None => {
                let dimension = Constant::index(builder, dimension as i64);
                Dim::build(builder, old, dimension)
            }
        };
        let dynamic =
            (0..self.old.rank()).filter(|&dimension| self.old.shape[dimension].is_none() && shape.contains(&None));
        let operands: Vec<_> = dynamic.map(&mut measure).collect();
        let size = |(size, known): (&AffineExpr, Option<i64>)| {
            let applied = |results| {
                canonical_map(builder, &AppliedMap::new(AffineMap::new(operands.len(), 0, results), &operands))
            };
            match (known, size) {
                (Some(known), _) => Mixed::Static(known),
                (_, &AffineExpr::Dim(position)) => operands[position as usize].into(),
                // No size shrinks as the old ones grow, so it is least where they are 0.
                _ if size.evaluate(&vec![0; operands.len()], &[]).is_some_and(|least| least >= 0) => {
                    let size = applied(vec![size.clone()]);
                    Apply::build(builder, &size).into()
                }
                _ => {
                    let sizes = applied(vec![size.clone(), 0.into()]);
                    MinMax::build(builder, MinMaxKind::Max, &sizes).into()
                }
            }
        };
        self.sizes.iter().zip(shape).map(size).collect()
    }
}

/// The layout as a map. Its symbols are those that an allocation gives: an open offset, and then the open strides.
fn as_map(ty: &MemRefType) -> Option<AffineMap> {
    let layout = match &ty.layout {
        Layout::Map(map) => return Some(map.clone()),
        Layout::Strided(layout) => layout,
        _ => return None,
    };
    let mut symbols = 0..;
    let mut number =
        |known: Option<i64>| known.map_or_else(|| AffineExpr::Symbol(symbols.next().unwrap_or(0)), Into::into);
    let offset = number(layout.offset);
    let term = |(dimension, &stride)| AffineExpr::binary(AffineBinary::Mul, AffineExpr::Dim(dimension), number(stride));
    let sum = (0..).zip(&layout.strides).map(term).fold(AffineExpr::Constant(0), |sum, term| sum + term);
    Some(AffineMap::new(ty.rank(), symbols.start as usize, vec![sum + offset]))
}

/// `map` takes the `rank` old subscripts first.
fn remapping(map: AffineMap, rank: usize) -> Remapping {
    let moves_alone = |&(back, dimension): &(usize, usize)| {
        let own = AffineExpr::Dim(dimension as u32);
        map.results().iter().rev().enumerate().all(|(at, result)| {
            let rest = if at == back { (result.clone() - own.clone()).simplified() } else { result.clone() };
            let mut is_free = true;
            rest.for_each_leaf(&mut |leaf| is_free &= *leaf != own);
            is_free
        })
    };
    let kept_dimensions = (0..rank).rev().enumerate().take(map.results().len()).take_while(moves_alone).count();
    Remapping { map, extra: AppliedMap::identity(&[]), kept_dimensions, keeps_runs: true }
}

/// A buffer of the same kind and alignment, if `op` is an allocation.
fn allocate_like(builder: &mut Builder, op: Op, ty: Type, sizes: &[Mixed]) -> Option<Value> {
    let dynamic: Vec<_> = sizes.iter().filter_map(|size| size.as_value()).collect();
    if let Some(alignment) = builder.cast::<Alloc>(op).map(|alloc| alloc.alignment(builder)) {
        return Some(Alloc::build_with(builder, ty, &dynamic, &[], alignment));
    }
    let alignment = builder.cast::<Alloca>(op)?.alignment(builder);
    Some(Alloca::build_with(builder, ty, &dynamic, &[], alignment))
}

/// The least value of a result of a layout, and its greatest as a function of the dynamic sizes.
fn extent(result: &AffineExpr, shape: &[Option<i64>]) -> Option<(i64, AffineExpr)> {
    let (operator, parts) = match result {
        &AffineExpr::Constant(constant) => return Some((constant, constant.into())),
        &AffineExpr::Dim(dimension) => {
            let position = shape[..dimension as usize].iter().filter(|size| size.is_none()).count();
            return Some((
                0,
                shape[dimension as usize].map_or(AffineExpr::Dim(position as u32), AffineExpr::Constant) - 1,
            ));
        }
        AffineExpr::Symbol(_) => return None,
        AffineExpr::Binary(operator, parts) => (*operator, parts),
    };
    let ((least, greatest), other) = (extent(&parts.0, shape)?, extent(&parts.1, shape)?);
    let checked = |greatest: AffineExpr, by: AffineExpr| match greatest.as_constant().zip(by.as_constant()) {
        Some((a, b)) if operator == AffineBinary::Add => a.checked_add(b).filter(|&sum| sum < i64::MAX).map(Into::into),
        Some((a, b)) if operator == AffineBinary::Mul => {
            a.checked_mul(b).filter(|&product| product < i64::MAX).map(Into::into)
        }
        _ => Some(AffineExpr::binary(operator, greatest, by)),
    };
    match (operator, parts.1.as_constant()) {
        (AffineBinary::Add, _) => Some((least.checked_add(other.0)?, checked(greatest, other.1)?)),
        (AffineBinary::Mul, Some(factor @ 0..)) => {
            Some((least.checked_mul(factor)?, checked(greatest, factor.into())?))
        }
        (AffineBinary::Mul, Some(factor)) => {
            Some((greatest.as_constant()?.checked_mul(factor)?, least.checked_mul(factor)?.into()))
        }
        (AffineBinary::Mod, Some(divisor @ 1..)) => Some((0, (divisor - 1).into())),
        (_, Some(divisor @ 1..)) => Some((operator.evaluate(least, divisor)?, checked(greatest, divisor.into())?)),
        _ => None,
    }
}
