//! The box of a memref that some operations touch, whether they can work on a copy of it, and how that is filled.

use loopwright_analysis::Usage;
use loopwright_dialects::affine::AppliedMap;
use loopwright_dialects::memref::{Global, element_bytes};
use loopwright_ir::{Attribute, Layout, Module, Op, Traits, Value};

use super::CopyOptions;
use crate::Obstacle;
use crate::affine::Analysis;
use crate::affine::dependence::{Access, Accesses, Place, Window};
use crate::affine::memory::AffineAccess;
use crate::affine::memory::remap::{Remappable, Remapping};
use crate::model::{Condition, Index};

pub(super) struct Part {
    pub memref: Value,
    pub sides: Vec<Side>,
    pub bytes: u64,
    pub inwards: Option<Way>,
    pub outwards: Option<Way>,
    pub remapping: Remapping,
    pub accesses: Remappable,
}

/// The box in one dimension.
pub(super) struct Side {
    pub start: AppliedMap,
    pub length: i64,
    /// Whether it is known to lie within the memref.
    pub is_inside: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Way {
    /// Loops of loads and stores, for which every element must be set.
    Loops,
    /// A `memref.copy`, which may move unset elements.
    Whole,
    Dma,
}

pub(super) fn accessed_memref(module: &Module, op: Op) -> Option<Value> {
    AffineAccess::of(module, op).map(|access| access.memref)
}

pub(super) fn space_of(module: &Module, memref: Value) -> Option<i64> {
    module.ty(memref).as_memref()?.memory_space.as_ref().map_or(Some(0), Attribute::as_integer)
}

impl Part {
    pub fn of(
        module: &Module,
        analysis: &Analysis,
        all: &mut Accesses,
        stretch: &[Op],
        memref: Value,
        options: &CopyOptions,
        is_shared: bool,
    ) -> Result<Self, Obstacle> {
        let ty = module.ty(memref).as_memref().expect("only ranked memrefs are indexed");
        let is_inside = |op| module.ancestors(op).any(|outer| stretch.contains(&outer));
        let maker = module.value_owner(memref);
        if maker.is_some_and(is_inside) {
            return Err(Obstacle::new("the memref is made inside"));
        }
        let own: Vec<_> = all.list.iter().filter(|access| accessed_memref(module, access.op) == Some(memref)).collect();
        check_alone(module, analysis, all, &own, memref)?;

        let wants_dma = options.uses_dma && ty.layout == Layout::Identity;
        let windows = (0..ty.rank())
            .map(|dimension| window(module, all, &own, memref, dimension, wants_dma))
            .collect::<Result<Vec<_>, _>>()?;
        let bytes = element_bytes(ty.element).and_then(|bytes| {
            windows.iter().try_fold(bytes, |bytes, (window, _)| bytes.checked_mul(window.length as u64))
        });
        let bytes = bytes.ok_or_else(|| Obstacle::new("the size of the part is not known"))?;

        let covers = |is_write| -> Result<bool, Obstacle> {
            let chosen = own
                .iter()
                .filter(|access| access.is_write == is_write && access.is_certain && access.is_direct(module));
            let cover: Vec<_> =
                chosen.filter_map(|access| Some((access.domain.clone(), element(access, ty.rank())?))).collect();
            let point: Vec<_> = (0..ty.rank()).map(Index::counter).collect();
            let within = windows.iter().zip(&point).zip(&ty.shape).flat_map(|(((window, _), at), size)| {
                let end = window.start.clone() + i128::from(window.length);
                let below = [Some(end), size.map(|size| i128::from(size).into())]
                    .into_iter()
                    .flatten()
                    .map(|end| Condition::less(at.clone(), end));
                below.chain([window.start.clone(), 0.into()].map(|start| Condition::at_most(start, at.clone())))
            });
            Ok(!cover.is_empty() && all.space.is_covered((&Condition::all(within), &point), &cover)?)
        };
        let (reads, writes) = (own.iter().any(|access| !access.is_write), own.iter().any(|access| access.is_write));
        let (is_all_read, is_all_written) = (covers(false)?, covers(true)?);
        if is_shared && !is_all_written && (writes || !is_all_read) {
            return Err(Obstacle::new("its box may hold elements that belong to other threads"));
        }
        let surely = |must_write: bool| {
            let chosen = own.iter().filter(|access| access.is_certain && (access.is_write || !must_write));
            let cover: Vec<_> = chosen.map(|access| (access.domain.clone(), Vec::new())).collect();
            all.space.is_covered((&Condition::TRUE, &[]), &cover)
        };
        let is_constant = |global| module.cast::<Global>(global).is_some_and(|global| global.is_constant(module));
        if writes && analysis.aliases.may_show_global(module, memref, is_constant) && !surely(true)? {
            return Err(Obstacle::new("it may be a constant, which the stores leave alone if they do not run"));
        }
        if may_be_freed_before(module, analysis, memref, stretch[0]) && !surely(false)? {
            return Err(Obstacle::new("it may be freed already, which does no harm if the accesses do not run"));
        }
        let is_update = |(position, write): (usize, &&Access)| {
            let element = element(write, ty.rank()).filter(|_| write.is_direct(module));
            let reads_first = |read: &&Access| {
                !read.is_write
                    && module.parent_block(read.op) == module.parent_block(write.op)
                    && element.is_some()
                    && self::element(read, ty.rank()) == element
            };
            !write.is_write || own[..position].iter().any(reads_first)
        };
        let is_all_set = is_all_read && own.iter().enumerate().all(is_update);
        let way = |is_set| match wants_dma && windows.iter().all(|&(_, is_inside)| is_inside) {
            true => Way::Dma,
            false if is_set => Way::Loops,
            false => Way::Whole,
        };
        let (inwards, outwards) =
            ((reads || !is_all_written).then(|| way(is_all_set)), writes.then(|| way(is_all_set || is_all_written)));
        if ty.strided().is_none() && [inwards, outwards].contains(&Some(Way::Whole)) {
            return Err(Obstacle::new("some of its box may be unset, and its layout allows no `memref.subview`"));
        }
        let needs_size = windows.iter().zip(&ty.shape).any(|(&(_, is_inside), size)| !is_inside && size.is_none());
        if needs_size && [inwards, outwards].contains(&Some(Way::Loops)) && !is_top_level(module, memref) {
            return Err(Obstacle::new("its size is not an affine symbol"));
        }

        let side = |(window, is_inside): (Window, bool)| {
            let start =
                all.space.indices.as_map(module, &[window.start], &[]).expect("a window's start can be written");
            Side { start, length: window.length, is_inside }
        };
        let sides: Vec<_> = windows.into_iter().map(side).collect();
        let remapping = Remapping::shifted(AppliedMap::concatenate(sides.iter().map(|side| &side.start)));
        let accesses = remapping
            .check(module, memref, |each| accessed_memref(module, each.op) == Some(memref) && is_inside(each.op))?;
        Ok(Self { memref, sides, bytes, inwards, outwards, remapping, accesses })
    }
}

/// Whether the function may free `memref` between its definition and `op`.
fn may_be_freed_before(module: &Module, analysis: &Analysis, memref: Value, op: Op) -> bool {
    let (aliases, buffer) = (&analysis.aliases, analysis.aliases.underlying(module, memref));
    let beside_buffer =
        |op| module.ancestors(op).find(|&each| module.parent_block(each) == module.defining_block(buffer));
    let is_later =
        |free| beside_buffer(op).is_some_and(|own| beside_buffer(free).is_none_or(|free| module.is_before(own, free)));
    let mut users = aliases.derived(buffer).flat_map(|each| module.uses(each)).map(|each| each.op);
    aliases.usage(buffer).contains(Usage::FREED)
        && users.any(|user| aliases.own_effects_on(module, user, memref).contains(Usage::FREED) && !is_later(user))
}

fn is_top_level(module: &Module, value: Value) -> bool {
    module.enclosing_op(value).is_some_and(|owner| module.has(owner, Traits::AFFINE_SCOPE))
}

/// The subscripts of an access of one element.
fn element(access: &Access, rank: usize) -> Option<Vec<Index>> {
    let points = access
        .subscripts()
        .iter()
        .map(|range| range.clone().filter(|range| range.first == range.last).map(|range| range.first));
    points.collect::<Option<Vec<_>>>().filter(|all| all.len() == rank)
}

/// That nothing but `own` could notice that those work on a copy.
fn check_alone(
    module: &Module,
    analysis: &Analysis,
    all: &Accesses,
    own: &[&Access],
    memref: Value,
) -> Result<(), Obstacle> {
    let writes = own.iter().any(|access| access.is_write);
    if writes && !analysis.has_distinct_elements(module, memref) {
        return Err(Obstacle::new("the memref may overlap itself"));
    }
    let is_isolated = |op| {
        module
            .ancestors(op)
            .take_while(|&outer| !module.has(outer, Traits::FUNCTION))
            .any(|outer| module.def(outer).is_none())
    };
    if let Some(hidden) = own.iter().find(|access| is_isolated(access.op)) {
        return Err(Obstacle::new("it is accessed inside an unknown operation").at(module, hidden.op));
    }
    let interferes = |other: &&Access| {
        let overlaps = || match other.place {
            Place::Elements { memref: touched, .. } => analysis.aliases.may_overlap(module, touched, memref),
            Place::Exposed => analysis.aliases.is_exposed(module, memref),
            Place::Outside => false,
        };
        accessed_memref(module, other.op) != Some(memref) && (writes || other.is_write) && overlaps()
    };
    match all.list.iter().find(interferes) {
        Some(other) => {
            Err(Obstacle::new(format!("`{}` may touch the same memory", module.name(other.op))).at(module, other.op))
        }
        None => Ok(()),
    }
}

/// The stretch of one dimension, and whether it is known to lie within the memref.
fn window(
    module: &Module,
    all: &Accesses,
    own: &[&Access],
    memref: Value,
    dimension: usize,
    wants_inside: bool,
) -> Result<(Window, bool), Obstacle> {
    let size = module.ty(memref).shape().and_then(|shape| shape[dimension]);
    let found =
        if own.iter().all(|access| access.is_direct(module)) { all.window(module, own, dimension, &[])? } else { None };
    if let Some(window) = found.filter(|window| window.length > 0 && size.is_none_or(|size| window.length < size)) {
        let fits = |size: i64| {
            Condition::at_most(0.into(), window.start.clone())
                .and(&Condition::at_most(window.start.clone(), i128::from(size - window.length).into()))
        };
        let is_inside = size.map_or(Ok(false), |size| all.space.implies(&Condition::TRUE, &fits(size)))?;
        // A transfer cannot be cut short at the edge.
        if is_inside || !wants_inside || size.is_none() {
            return Ok((window, is_inside));
        }
    }
    let length =
        size.filter(|&size| size > 0).ok_or_else(|| Obstacle::new("the part that is touched has no constant size"))?;
    Ok((Window { start: 0.into(), length }, true))
}
