//! Makes memrefs of the memory that a region reaches through pointers, and gives flat memrefs their dimensions.
//!
//! Each new memref is one more argument of the region: a window. Its sizes are not known here. The guard works them
//! out from the accesses, and makes the window from its base.

use loopwright_dialects::{func, llvm, memref};
use loopwright_ir::{Block, Builder, Layout, Mapping, Module, Op, OpView, Strided, Type, Value};
use rustc_hash::FxHashSet;

use super::address::{Fit, Reader};
use super::fits::assume_fit;
use super::shape::{Dimension, Shape, find_diagonals};
use super::sites::{Group, Site, choose_shape, flat_site, gains_dimensions, grain, pointer_site};
use super::terms::{Term, build_sum};
use crate::Obstacle;
use crate::arithmetic::copy_definition;
use crate::model::element_bytes;
use crate::outline::add_argument;
use crate::rewrite::{ElementAccess, fixed_values, hoist_invariants};

const MAX_WINDOWS: usize = 32;

/// What a front end knows about a region's pointer arguments.
#[derive(Default)]
pub struct Pointers {
    pub watched: Vec<Watched>,
    /// No memory that is written is reached both through one of these and through any other pointer.
    pub unaliased: Vec<Value>,
    /// Each points to the start of an object of so many bytes.
    pub objects: Vec<(Value, i64)>,
}

/// A scalar in memory that is read before the kernel, and perhaps set after it.
pub struct Watched {
    pub address: Value,
    pub bytes: i64,
    pub is_written: bool,
    pub name: String,
}

pub struct Window {
    /// The region's new argument.
    pub memref: Value,
    /// The argument that it lies behind: a pointer, or a flat memref.
    pub base: Value,
    /// Whether `base` points to pointers, among which the first subscript chooses. The guard tests that they are evenly
    /// spaced, and so finds the first stride.
    pub has_row_table: bool,
    /// The bytes from one of those pointers to the next.
    pub pitch: i64,
    /// In bytes, where the subscripts are zero.
    pub offset: i64,
    /// In bytes: every stride is a multiple of it.
    pub grain: i64,
    /// In elements, as values of [`Windows::layout`]. None is given for a table of rows.
    strides: Vec<Value>,
}

#[derive(Default)]
pub struct Windows {
    pub list: Vec<Window>,
    /// Computes the strides from arguments like the region's. It is in no function, so no pass takes it for dead.
    layout: Option<Block>,
}

impl Windows {
    pub fn of(&self, memref: Value) -> Option<&Window> {
        self.list.iter().find(|window| window.memref == memref)
    }

    /// Computes a window's strides from values for the region's first arguments.
    pub fn strides(&self, builder: &mut Builder, window: &Window, arguments: &[Value]) -> Vec<Value> {
        let mut mapping = Mapping::default();
        mapping.insert_all(builder.arguments(self.layout.expect("there is a window")), arguments);
        window.strides.iter().for_each(|&stride| copy_definition(builder, stride, &mut mapping));
        mapping.values(&window.strides)
    }
}

pub(super) fn open(module: &mut Module, function: func::Func) -> Result<Windows, Obstacle> {
    hoist_to_top(module, function);
    super::checks::make_affine(module, function);
    hoist_to_top(module, function);
    let (fixed, mut windows) = (fixed_values(module, function), Windows::default());
    let mut reader = Reader::new(module, &fixed);
    let mut sites = Vec::new();
    for op in module.descendants(function.op()) {
        sites.extend(pointer_site(module, &mut reader, function, op)?.or_else(|| flat_site(module, &mut reader, op)));
    }
    let mut groups: Vec<Vec<Site>> = Vec::new();
    for site in sites {
        match groups.iter_mut().find(|group| group[0].array == site.array) {
            Some(group) => group.push(site),
            None => groups.push(vec![site]),
        }
    }
    let structs: FxHashSet<_> =
        groups.iter().map(|group| group[0].array).filter(|array| array.member != 0).map(|array| array.base).collect();
    let written: FxHashSet<_> =
        groups.iter().flatten().filter(|site| site.is_write).map(|site| site.array.base).collect();
    let mut shaped = Vec::new();
    for mut group in groups {
        find_diagonals(&mut group.iter_mut().map(|site| &mut site.offset).collect::<Vec<_>>());
        let base = group[0].array.base;
        let shape = grain(module, &group, structs.contains(&base))
            .and_then(|grain| choose_shape(module, &mut reader, &group, grain));
        match shape {
            _ if !module.ty(base).is_memref() => shaped.push((shape?, group)),
            Ok(shape) if shape.0.len() > 1 && gains_dimensions(module, &mut reader, &group) => {
                shaped.push((shape, group))
            }
            _ => {}
        }
    }
    if shaped.is_empty() {
        return Ok(windows);
    }
    let arguments = function.arguments(module).to_vec();
    windows.layout = Some(module.create_body(&module.types(&arguments)).1);
    let mut opener =
        Opener { function, arguments, windows, keys: Vec::new(), assumed: Vec::new(), replacements: Vec::new() };
    for (shape, group) in shaped {
        let is_scalars = group.iter().flat_map(|site| site.offset.iter().chain(&site.row)).all(Term::is_constant);
        let stay_apart = is_scalars && written.contains(&group[0].array.base);
        group.into_iter().try_for_each(|site| opener.redirect(module, &shape, site, stay_apart))?;
    }
    opener.replacements.iter().for_each(|(op, results)| module.replace_op(*op, results));
    hoist_to_top(module, function);
    Ok(opener.windows)
}

/// Moves what is fixed out of branches around the loops, too.
fn hoist_to_top(module: &mut Module, function: func::Func) {
    for op in module.children(function.op()).collect::<Vec<_>>() {
        hoist_invariants(module, op);
    }
}

struct Opener {
    function: func::Func,
    /// Those that the function had at first.
    arguments: Vec<Value>,
    windows: Windows,
    /// For each window, its accesses and its offset.
    keys: Vec<(Group, i64)>,
    assumed: Vec<(Fit, Op)>,
    /// The old accesses stay until the end, since the terms of others may name their results.
    replacements: Vec<(Op, Vec<Value>)>,
}

impl Opener {
    /// Constant offsets that differ by less than the last stride name different windows, as do all if they `stay_apart`.
    fn redirect(&mut self, module: &mut Module, shape: &Shape, site: Site, stay_apart: bool) -> Result<(), Obstacle> {
        let (residue, offset) = site.split_offset((!stay_apart).then(|| shape.grain()));
        let window = self.window(module, shape, &site, site.array.member.wrapping_add(residue))?;

        let builder = &mut Builder::before(module, site.op);
        for fit in &site.demands {
            let covers = |(known, op): &(Fit, Op)| {
                let is_behind =
                    |own: Op| builder.parent_block(own) == builder.parent_block(*op) && builder.is_before(*op, own);
                known == fit && builder.ancestors(site.op).any(is_behind)
            };
            if !self.assumed.iter().any(covers) {
                assume_fit(builder, fit);
                self.assumed.push((fit.clone(), builder.previous_op(site.op).expect("it was just built")));
            }
        }
        let row = site.array.has_row_table.then_some(site.row);
        let indices: Vec<_> =
            row.into_iter().chain(shape.subscripts(&offset)).map(|sum| build_sum(builder, &sum)).collect();
        let results = match site.is_write {
            true => {
                let stored = ElementAccess::of(builder, site.op).and_then(|access| access.stored);
                let stored = stored.unwrap_or_else(|| llvm::Store::wrap(site.op).value(builder));
                memref::Store::build(builder, stored, window, &indices);
                Vec::new()
            }
            false => vec![memref::Load::build(builder, window, &indices)],
        };
        self.replacements.push((site.op, results));
        Ok(())
    }

    fn window(&mut self, module: &mut Module, shape: &Shape, site: &Site, offset: i64) -> Result<Value, Obstacle> {
        let Group { base, has_row_table, pitch, element, .. } = site.array;
        let (bytes, grain) = (i64::from(element_bytes(element)), shape.grain());
        let statics = shape.0.iter().map(|dimension| dimension.factors.is_empty().then_some(dimension.size / bytes));
        let strides: Vec<_> = has_row_table.then_some(None).into_iter().chain(statics).collect();
        let starts_at_zero =
            module.ty(base).as_memref().is_none_or(|ty| ty.strided().is_some_and(|own| own.offset == Some(0)));
        let layout = Layout::Strided(Strided { strides: strides.clone(), offset: starts_at_zero.then_some(0) });
        let ty = Type::memref(vec![None; strides.len()], element, layout);
        let key = (site.array, offset);
        if let Some(known) = self.keys.iter().position(|known| *known == key) {
            return Ok(self.windows.list[known].memref);
        }
        if self.keys.len() == MAX_WINDOWS {
            return Err(
                Obstacle::new(format!("it accesses more than {MAX_WINDOWS} arrays and fields")).at(module, site.op)
            );
        }
        let memref = add_argument(module, self.function, ty);
        site.name.iter().for_each(|name| module.set_value_name(memref, name));

        let (layout, mut mapping) = (self.windows.layout.expect("it was made"), Mapping::default());
        mapping.insert_all(&self.arguments, module.arguments(layout));
        let builder = &mut Builder::before(module, site.op);
        let stride = |dimension: &Dimension| {
            let stride = build_sum(
                builder,
                &[Term { factors: dimension.factors.clone(), ..Term::constant(dimension.size / bytes) }],
            );
            copy_definition(&mut builder.inside(layout), stride, &mut mapping);
            mapping.value(stride)
        };
        let strides = shape.0.iter().map(stride).collect();
        self.keys.push(key);
        self.windows.list.push(Window { memref, base, has_row_table, pitch, offset, grain, strides });
        Ok(memref)
    }
}
