//! `--affine-loop-tile`: tiles the outermost band of each nest.
//!
//! ```text
//! for i: for j: S    =>    for ti step T: for tj step T: for i = ti to ti + T: for j = tj to tj + T: S
//! ```

use loopwright_dialects::affine::{self, AppliedMap};
use loopwright_dialects::memref::element_bytes;
use loopwright_ir::{AffineBinary, AffineExpr, Builder, Mapping, Module, OpView, Value};
use rustc_hash::FxHashSet;

use super::Run;
use super::band::{Band, NOMINAL_TRIPS, bounds, check_range, enter_new_loop};
use super::dependence::{Access, Accesses};
use crate::Obstacle;
use crate::rewrite::{Loop, composing, non_negative, spans};

/// For the loops that a list of sizes does not reach, as upstream has it.
const DEFAULT_SIZE: u64 = 4;
const LARGEST_CHOSEN_SIZE: u64 = 1024;

pub struct TileOptions {
    /// One size for every loop. It overrides `sizes`.
    pub size: Option<u64>,
    /// From the outermost loop inwards. With none, they are chosen so that a tile's data fits `cache_bytes`.
    pub sizes: Vec<u64>,
    pub cache_bytes: u64,
    /// Give full tiles loops of their own, with constant numbers of iterations.
    pub separate: bool,
}

pub fn tile(run: &mut Run, options: &TileOptions) {
    let module = &*run.module;
    let mut bands = Band::all::<affine::For>(module, run.root);
    bands.retain(|band| module.ancestors(band.outermost()).skip(1).all(|op| module.cast::<affine::For>(op).is_none()));
    for band in bands {
        // Where the whole band cannot be tiled, two or more of its loops may: the outermost such run is taken.
        let depth = band.loops.len();
        for start in 0..depth.max(2) - 1 {
            let part = band.part(start..depth);
            let (sizes, obstacle) = longest_legal(run, &part, options, start);
            let is_useful = sizes.len() >= depth.min(2);
            let stopped = part.loops[if is_useful { sizes.len().min(part.loops.len() - 1) } else { 0 }];
            run.report(stopped.op(), "tiled", obstacle.map_or(Ok(()), Err));
            if is_useful {
                let part = part.part(0..sizes.len());
                composing(run.module, part.outermost(), |module| tile_band(module, &part, &sizes, options.separate));
                break;
            }
        }
    }
}

/// The sizes for as many of the first loops as can be tiled together, and what stops the next.
fn longest_legal(run: &Run, band: &Band, options: &TileOptions, start: usize) -> (Vec<u64>, Option<Obstacle>) {
    let module = &*run.module;
    if !module.results(band.outermost()).is_empty() {
        return (Vec::new(), Some(Obstacle::new("it carries values from one iteration to the next")));
    }
    let accesses = Accesses::of(module, run.analysis, &[band.outermost()]);
    let mut sizes: Vec<_> = (start..start + band.loops.len())
        .map(|depth| options.size.or(options.sizes.get(depth).copied()).unwrap_or(DEFAULT_SIZE))
        .collect();
    if let (None, [], Ok(accesses)) = (options.size, &options.sizes[..], &accesses) {
        sizes.fill(size_for_cache(module, band, accesses, options.cache_bytes));
    }
    for depth in 0..band.loops.len() {
        let in_order = || accesses.as_ref().map_err(Obstacle::clone)?.check_forwards(module, depth + 1, &[], depth);
        let outcome =
            check_shape(module, band, depth, sizes[depth]).and_then(|()| if depth > 0 { in_order() } else { Ok(()) });
        if let Err(obstacle) = outcome {
            sizes.truncate(depth);
            return (sizes, Some(obstacle));
        }
    }
    (sizes, None)
}

fn check_shape(module: &Module, band: &Band, depth: usize, size: u64) -> Result<(), Obstacle> {
    let for_op = affine::For::wrap(band.loops[depth].op());
    check_range(module, for_op, size)?;
    let ((lower, upper), variables) = (bounds(module, for_op), &band.variables(module)[..depth]);
    let tiles: Vec<_> = variables.iter().map(|&variable| Tile { variable, first: variable, reach: 0 }).collect();
    let starts_on_grid = for_op.step(module) == 1 || !lower.operands.iter().any(|operand| variables.contains(operand));
    let is_monotone = [lower, upper].iter().all(|bound| extreme_in_tile(bound, &tiles, true).is_some());
    if starts_on_grid && is_monotone {
        Ok(())
    } else {
        Err(Obstacle::new("its bounds depend on an outer loop in a way that tiles cannot follow"))
    }
}

/// The largest power of two at which the elements that one tile touches fit the cache.
fn size_for_cache(module: &Module, band: &Band, accesses: &Accesses, cache_bytes: u64) -> u64 {
    let moved_by = |access: &Access| -> Vec<Value> {
        let is_used = |depth| {
            access.subscripts().iter().any(|range| range.as_ref().is_none_or(|range| range.first.uses_counter(depth)))
        };
        access.loops.iter().enumerate().filter(|&(depth, _)| is_used(depth)).map(|(_, &variable)| variable).collect()
    };
    let streams: FxHashSet<_> =
        accesses.list.iter().filter_map(|access| Some((access.memref()?, moved_by(access)))).collect();
    let tiled = band.variables(module);
    let bytes = |size: u64| {
        let extent = |variable: &Value| {
            let owner = module.enclosing_op(*variable).and_then(|owner| module.cast::<Loop>(owner));
            match (owner.and_then(|owner| owner.constant_trips(module)), tiled.contains(variable)) {
                (trips, true) => trips.map_or(size, |trips| trips.min(size)),
                (trips, false) => trips.unwrap_or(NOMINAL_TRIPS),
            }
        };
        let of_stream = |(memref, variables): &(Value, Vec<Value>)| {
            let element = module.ty(*memref).element().and_then(element_bytes).unwrap_or(8);
            variables.iter().map(extent).fold(element, u64::saturating_mul)
        };
        streams.iter().map(of_stream).fold(0, u64::saturating_add)
    };
    let longest = band.loops.iter().map(|each| each.constant_trips(module).unwrap_or(u64::MAX)).max().unwrap_or(0);
    let sizes = std::iter::successors(Some(2), |size| Some(size * 2))
        .take_while(|&size| size <= longest.min(LARGEST_CHOSEN_SIZE));
    sizes.take_while(|&size| bytes(size) <= cache_bytes).last().unwrap_or(2)
}

/// The values from `first` to `first + reach`, which `variable` takes within one tile.
struct Tile {
    variable: Value,
    first: Value,
    reach: i64,
}

fn tile_band(module: &mut Module, band: &Band, sizes: &[u64], separate: bool) {
    band.tighten(module);
    let builder = &mut Builder::before(module, band.outermost());
    let (mut tiles, mut margins, mut full_ranges) = (Vec::new(), Vec::new(), Vec::new());
    for (&point, &size) in band.loops.iter().zip(sizes) {
        let for_op = affine::For::wrap(point.op());
        let ((lower, upper), step) = (bounds(builder, for_op), for_op.step(builder));
        let stride = step * size as i64;
        let extreme = |bound: &AppliedMap, is_greatest| {
            extreme_in_tile(bound, &tiles, is_greatest).expect("its shape was checked")
        };
        let outer = enter_new_loop(builder, &extreme(&lower, false), &extreme(&upper, true), stride);
        let first = AppliedMap::identity(&[outer.induction_variable(builder)]);
        let shifted = |by: i64| first.with_results(vec![AffineExpr::Dim(0) + by]);
        let is_moving = |bound: &AppliedMap| tiles.iter().any(|tile: &Tile| bound.operands.contains(&tile.variable));
        let is_always_full = !is_moving(&lower)
            && !is_moving(&upper)
            && point.constant_trips(builder).is_some_and(|trips| trips % size == 0);
        let (mut starts, mut ends) = (vec![first.clone()], vec![shifted(stride)]);
        if is_moving(&lower) {
            margins.push(spans(builder, &extreme(&lower, true), &first));
            starts.push(lower);
        }
        if !is_always_full {
            margins.push(spans(builder, &shifted(stride - step + 1), &extreme(&upper, false)));
            ends.push(upper);
        }
        for_op.set_lower_bound(builder, &AppliedMap::concatenate(&starts));
        for_op.set_upper_bound(builder, &AppliedMap::concatenate(&ends));
        full_ranges.push((first.clone(), shifted(stride)));
        tiles.push(Tile {
            variable: point.induction_variable(builder),
            first: first.operands[0],
            reach: stride - step,
        });
    }
    if !separate || margins.is_empty() {
        builder.insert(band.outermost());
        return;
    }
    let branch = affine::If::build(builder, &non_negative(&AppliedMap::concatenate(&margins), 0), &[], true);
    let copy = builder.clone_op(band.outermost(), &mut Mapping::default());
    let full = std::iter::successors(Some(copy), |&op| {
        builder.first_op(Loop::wrap(op).body(builder)).filter(|&op| builder.cast::<Loop>(op).is_some())
    });
    for (op, (lower, upper)) in full.collect::<Vec<_>>().into_iter().zip(&full_ranges) {
        affine::For::wrap(op).set_lower_bound(builder, lower);
        affine::For::wrap(op).set_upper_bound(builder, upper);
    }
    for (nest, side) in [copy, band.outermost()].into_iter().zip(builder.child_blocks(branch.op()).collect::<Vec<_>>())
    {
        let inside = &mut builder.inside(side);
        inside.insert(nest);
        affine::Yield::build(inside, &[]);
    }
}

/// For each result of `bound`, a value that it does not pass within the tiles, upwards or else downwards.
fn extreme_in_tile(bound: &AppliedMap, tiles: &[Tile], is_greatest: bool) -> Option<AppliedMap> {
    fn extreme(expression: &AffineExpr, reaches: &[Option<i64>], is_greatest: bool) -> Option<AffineExpr> {
        let reach =
            |leaf: &AffineExpr| if let AffineExpr::Dim(position) = *leaf { reaches[position as usize] } else { None };
        let mut moves = false;
        expression.for_each_leaf(&mut |leaf| moves |= reach(leaf).is_some());
        let (operator, parts) = match expression {
            AffineExpr::Binary(operator, parts) if moves => (*operator, parts),
            _ => return Some(expression.clone() + reach(expression).filter(|_| is_greatest).unwrap_or(0)),
        };
        let (lhs, rhs) = match (operator, parts.1.as_constant()) {
            (AffineBinary::Add, _) => {
                (extreme(&parts.0, reaches, is_greatest)?, extreme(&parts.1, reaches, is_greatest)?)
            }
            (AffineBinary::Mod, Some(divisor @ 1..)) => return Some(if is_greatest { divisor - 1 } else { 0 }.into()),
            (AffineBinary::Mod, _) | (_, None) => return None,
            (_, Some(by)) => (extreme(&parts.0, reaches, is_greatest == (by > 0))?, by.into()),
        };
        Some(AffineExpr::binary(operator, lhs, rhs))
    }
    let tile_of = |operand: &Value| tiles.iter().find(|tile| tile.variable == *operand);
    let reaches: Vec<_> = bound.dims().iter().map(|operand| Some(tile_of(operand)?.reach)).collect();
    let results = bound.results().iter().map(|result| extreme(result, &reaches, is_greatest)).collect::<Option<_>>()?;
    let mut extremes = bound.with_results(results);
    extremes.operands.iter_mut().for_each(|operand| *operand = tile_of(operand).map_or(*operand, |tile| tile.first));
    Some(extremes)
}
