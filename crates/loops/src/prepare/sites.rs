//! Sorts the loads and stores of a region by the array that they belong to, and chooses each array's shape.

use loopwright_dialects::{arith, func, llvm};
use loopwright_ir::{Module, Op, Type, Value, gcd};

use super::address::{Fit, Reader, counted_by};
use super::shape::Shape;
use super::terms::{Factor, Term, tidied};
use crate::Obstacle;
use crate::model::element_bytes;
use crate::rewrite::{ElementAccess, is_number};

/// Accesses that are further apart than this are not taken to follow each other, unless they are to structs.
const LARGEST_GRAIN: i64 = 256;
const MAX_RANK: usize = 8;
const POINTER_BYTES: i64 = 8;

/// One load or store.
pub struct Site {
    pub op: Op,
    pub is_write: bool,
    pub array: Group,
    /// In bytes.
    pub offset: Vec<Term>,
    /// The subscript of a table of rows.
    pub row: Vec<Term>,
    pub demands: Vec<Fit>,
    pub name: Option<String>,
}

impl Site {
    /// The constant part of the offset, or what `grain` leaves of that, and the rest of the offset.
    pub fn split_offset(&self, grain: Option<i64>) -> (i64, Vec<Term>) {
        let constants = || self.offset.iter().filter(|term| term.is_constant());
        let constant = constants().fold(0_i64, |sum, term| sum.wrapping_add(term.coefficient));
        let residue = grain.map_or(constant, |grain| constant.rem_euclid(grain));
        let level = constants().map(|term| term.level).min().unwrap_or(1);
        (residue, tidied([&self.offset[..], &[Term { level, ..Term::constant(residue.wrapping_neg()) }]].concat()))
    }
}

/// Accesses that share a shape.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Group {
    pub base: Value,
    pub has_row_table: bool,
    /// The bytes from one pointer of that table to the next.
    pub pitch: i64,
    pub element: Type,
    pub member: i64,
}

pub fn pointer_site(
    module: &Module,
    reader: &mut Reader,
    function: func::Func,
    op: Op,
) -> Result<Option<Site>, Obstacle> {
    let (pointer, value, is_write) = match (module.cast::<llvm::Load>(op), module.cast::<llvm::Store>(op)) {
        (Some(load), _) if is_number(module.ty(load.result(module))) => {
            (load.address(module), load.result(module), false)
        }
        (_, Some(store)) => (store.address(module), store.value(module), true),
        _ => return Ok(None),
    };
    let (refuse, element) = (|reason: &str| Obstacle::new(reason).at(module, op), module.ty(value));
    if !is_number(element) {
        return Err(refuse("it stores a pointer").advise("set the pointers in a loop of their own"));
    }
    let unreadable = || refuse("an offset in this address is too large, or of a type whose layout is not known");
    let mut address = reader.address(pointer, element_bytes(element).into()).ok_or_else(unreadable)?;
    let (table, mut row, mut pitch) = (module.defined_by::<llvm::Load>(address.root), Vec::new(), POINTER_BYTES);
    if let Some(load) = table {
        let entry = reader.address(load.address(module), POINTER_BYTES).ok_or_else(unreadable)?;
        row = [entry.offset.terms, vec![Term::constant(entry.member)]].concat();
        if row.iter().any(|term| term.coefficient % POINTER_BYTES != 0) {
            return Err(unreadable());
        }
        // The pointers may each begin a struct, as those of a vector of vectors do.
        let declared = row.iter().filter(|term| term.varying.is_some()).map(|term| term.level).min();
        let is_pitch = |&bytes: &i64| {
            bytes > 0 && bytes % POINTER_BYTES == 0 && row.iter().all(|term| term.coefficient % bytes == 0)
        };
        pitch = declared.filter(is_pitch).unwrap_or(pitch);
        row = tidied(
            row.into_iter().map(|term| Term { coefficient: term.coefficient / pitch, level: 1, ..term }).collect(),
        );
        address.offset.demands.extend(entry.offset.demands);
        address.root = entry.root;
        // Rows may lie at any distance, so only within one window are their fields known to be apart.
        let member = Term::constant(std::mem::take(&mut address.member));
        address.offset.terms = tidied([address.offset.terms, vec![member]].concat());
    }
    if !function.arguments(module).contains(&address.root) {
        let name = module.spelling(address.root).unwrap_or("the pointer of this access".into());
        return Err(refuse(&format!(
            "{name} does not stay within one array, or does not move through it in even steps"
        ))
        .advise("index one array that is chosen before the loop, or rows that one table of pointers gives"));
    }
    let field = module.spelling(pointer).filter(|_| pointer != address.root);
    let array =
        module.spelling(table.map_or(address.root, |load| load.result(module))).or(module.spelling(address.root));
    let name = field.zip(array.as_ref()).map(|(field, array)| format!("{field} of {array}")).or(array);
    let array = Group { base: address.root, has_row_table: table.is_some(), pitch, element, member: address.member };
    Ok(Some(Site { op, is_write, array, offset: address.offset.terms, row, demands: address.offset.demands, name }))
}

/// An access to an argument of one dimension whose elements follow each other.
pub fn flat_site(module: &Module, reader: &mut Reader, op: Op) -> Option<Site> {
    let access = ElementAccess::of(module, op).filter(|access| module.defining_op(access.memref).is_none())?;
    let ty = module
        .ty(access.memref)
        .as_memref()
        .filter(|ty| ty.strided().is_some_and(|layout| layout.strides == [Some(1)]))?;
    let (sum, level) = (reader.signed(access.indices[0]), i64::from(element_bytes(ty.element)));
    let offset = sum.terms.iter().map(|term| Term { level, ..term.times(level) }).collect();
    let array =
        Group { base: access.memref, has_row_table: false, pitch: POINTER_BYTES, element: ty.element, member: 0 };
    let name = module.value_name(access.memref).map(str::to_owned);
    Some(Site { op, is_write: access.stored.is_some(), array, offset, row: Vec::new(), demands: sum.demands, name })
}

/// Whether all the accesses to a flat memref become affine. If not, its own size says more than a window's would.
pub fn gains_dimensions(module: &Module, reader: &mut Reader, group: &[Site]) -> bool {
    let is_plain = |site: &Site| {
        module
            .ancestors(site.op)
            .skip(1)
            .filter_map(|outer| module.operands(outer).get(..3).or(module.operands(outer).get(..1)))
            .flatten()
            .copied()
            .chain(site.offset.iter().filter_map(|term| term.varying))
            .all(|value| reader.follows_counters(value))
    };
    group.iter().all(is_plain)
}

/// The last stride, in bytes.
pub fn grain(module: &Module, group: &[Site], is_struct: bool) -> Result<i64, Obstacle> {
    let (array, bytes) = (group[0].array, i64::from(element_bytes(group[0].array.element)));
    let terms = group.iter().flat_map(|site| &site.offset).filter(|term| !term.is_constant());
    let common = terms.fold(0, |common, term| gcd(common, term.coefficient.unsigned_abs())) as i64;
    if common % bytes != 0 {
        let obstacle = Obstacle::new("the distance between two elements is not a multiple of their size");
        return Err(obstacle
            .at(module, group[0].op)
            .advise("move the pointer by whole elements, and do not pack the struct"));
    }
    let is_step = common > 0
        && (common <= LARGEST_GRAIN || is_struct)
        && !module.ty(array.base).is_memref()
        && !array.has_row_table;
    Ok(if is_step { common } else { bytes })
}

pub fn choose_shape(module: &Module, reader: &mut Reader, group: &[Site], grain: i64) -> Result<Shape, Obstacle> {
    let offsets: Vec<_> = group.iter().map(|site| &site.offset[..]).collect();
    let is_written = group.iter().any(|site| site.is_write);
    let mut misfit = &group[0];
    for guesses_constants in [true, false] {
        let shape = Shape::guess(&offsets, grain, guesses_constants);
        match find_misfit(module, reader, group, &shape).filter(|_| is_written && shape.is_guessed()) {
            Some(site) => misfit = site,
            None if shape.0.len() <= MAX_RANK => return Ok(shape),
            None => {}
        }
    }
    let name = misfit.name.as_deref().unwrap_or("an array");
    Err(Obstacle::new(format!("{name} is indexed as an array of one shape here, and of another elsewhere"))
        .at(module, misfit.op)
        .advise("use the same length of a row in every subscript"))
}

/// An access that probably runs past the end of a row, so that the guard would always fail.
fn find_misfit<'s>(module: &Module, reader: &mut Reader, group: &'s [Site], shape: &Shape) -> Option<&'s Site> {
    let (subscripts, rank): (Vec<_>, _) =
        (group.iter().map(|site| shape.subscripts(&site.split_offset(Some(shape.grain())).1)).collect(), shape.0.len());
    // Two strides of which neither is a multiple of the other can be meant together only if one access uses both.
    for (outer, inner) in (0..rank).flat_map(|inner| (0..inner).map(move |outer| (outer, inner))) {
        let stride = Term { factors: shape.0[outer].factors.clone(), ..Term::constant(1) };
        let uses = |own: &Vec<Vec<Term>>, dimension: usize| !own[dimension].is_empty();
        if stride.other_factors(&shape.0[inner].factors).is_none()
            && !subscripts.iter().any(|own| uses(own, outer) && uses(own, inner))
        {
            return subscripts.iter().position(|own| uses(own, inner)).map(|site| &group[site]);
        }
    }
    let mut ends = |subscript: &[Term]| -> Vec<Term> {
        let loops = subscript.iter().filter_map(|term| counted_by(module, uncast(module, term.varying?)));
        loops.flat_map(|for_op| reader.signed(for_op.upper_bound(module)).terms).collect()
    };
    let is_flat = |own: &Vec<Vec<Term>>| own[..rank - 1].iter().all(Vec::is_empty);
    let mut lengths: Vec<Vec<Factor>> = shape.0.iter().map(|dimension| dimension.factors.clone()).collect();
    for factor in shape.0.iter().flat_map(|dimension| &dimension.factors) {
        if let Factor::Sum(parts) = factor {
            lengths.extend(parts.iter().map(|part| part.factors.clone()));
        }
    }
    for own in subscripts.iter().filter(|own| !is_flat(own)) {
        lengths.extend(ends(&own[rank - 1]).into_iter().map(|term| term.factors));
    }
    let row = shape.0.get(rank.checked_sub(2)?)?;
    let is_too_long = |end: Term| match end.varying {
        None if end.is_constant() => row.factors.is_empty() && end.coefficient > row.size / shape.grain(),
        None => !lengths.contains(&end.factors) || end.factors.len() > row.factors.len().max(1),
        Some(_) => false,
    };
    let runs_on = |own: &Vec<Vec<Term>>| is_flat(own) && ends(&own[rank - 1]).into_iter().any(&is_too_long);
    subscripts.iter().position(runs_on).map(|site| &group[site])
}

fn uncast(module: &Module, value: Value) -> Value {
    let input = |&value: &Value| module.defined_by::<arith::Cast>(value).map(|cast| cast.input(module));
    std::iter::successors(Some(value), input).last().unwrap_or(value)
}
