//! Tables: buffers whose elements are memrefs, which are called their rows.
//!
//! If every use of a table and of the rows loaded from it is in sight, a stored buffer need not escape. Either it is
//! lent to the table, and lives until the last use of a loaded row, or the table adopts it and frees it in the end.

use cranelift_entity::EntitySet;
use loopwright_analysis::blocks_in_cycles;
use loopwright_dialects::{affine, memref, scf};
use loopwright_ir::{AffineExpr, Block, Module, Op, Region, Use, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Context;
use super::custody::{Route, Survey};
use super::holders::{Holder, Holders, Source};
use super::loans::{Dependants, Kind};
use super::operations::{Store, is_load, repeats_regions};
use super::roles::Role;

/// The most stores for which loans are tried. Each loan adds to every use of a loaded row.
const MOST_LENT_ROWS: usize = 16;

/// A table that has adopted a row.
pub struct Table {
    /// Each store into it, with the holder of the row if that is adopted.
    pub stores: Vec<(Op, Option<Holder>)>,
    /// Whether a store may replace an earlier row.
    pub is_overwritten: bool,
}

struct Accesses {
    stores: Vec<Op>,
    /// The loads, and the calls that load.
    readers: Vec<Op>,
    loaded: Dependants,
}

/// Lends, adopts or gives up each buffer that is stored in a table in sight, and returns those tables.
pub(super) fn settle(survey: &mut Survey) -> EntitySet<Holder> {
    let (module, holders) = (survey.context.module, survey.holders);
    let mut in_sight = EntitySet::new();
    for table in holders.all() {
        let (value, source) = (holders[table].value, holders[table].source);
        if !module.ty(value).element_or_self().is_memref() {
            continue;
        }
        let is_local =
            module.defined_by::<memref::Alloc>(value).is_some() || module.defined_by::<memref::Alloca>(value).is_some();
        match accesses(survey, value) {
            Some(accesses) if is_local && accesses.loaded.is_freed => {
                in_sight.insert(table);
                accesses.stores.iter().for_each(|&store| survey.escape(stored(module, store), store, Route::FreedRow));
            }
            Some(accesses) if is_local => {
                in_sight.insert(table);
                settle_rows(survey, table, &accesses);
            }
            Some(accesses)
                if accesses.stores.is_empty()
                    && !accesses.loaded.is_freed
                    && matches!(source, Source::Parameter(_)) => {}
            _ => _ = survey.custody.exposed_tables.insert(table),
        }
    }
    in_sight
}

fn accesses(survey: &mut Survey, table: Value) -> Option<Accesses> {
    let (context, mut stores, mut readers, mut rows) = (survey.context, Vec::new(), Vec::new(), Vec::new());
    let module = context.module;
    let mut uses = module.uses(table).to_vec();
    while let Some(operand) = uses.pop() {
        let op = operand.op;
        match Role::of(module, context.program, operand) {
            Role::Accessed if is_load(module, op) => {
                readers.push(op);
                rows.extend(module.results(op));
            }
            Role::Accessed if Store::of(module, op).is_some() => stores.push(op),
            Role::Accessed if module.cast::<memref::Dim>(op).is_some() => {}
            Role::Viewed(cast) if module.cast::<memref::Cast>(op).is_some() => uses.extend(module.uses(cast)),
            Role::Freed => {}
            Role::Argument(index) => {
                let parameter = context.callee(op)?.parameters[index];
                if parameter.exposes_rows || parameter.is_freed {
                    return None;
                }
                readers.push(op);
            }
            _ => return None,
        }
    }
    // What is stored where no path leads has no holder.
    let is_known = |&store: &Op| survey.holders.get(stored(module, store)).is_some();
    let loaded = survey.tracer.follow(rows, Kind::Reference, None)?;
    (stores.iter().all(is_known) && loaded.come_after(context, table)).then_some(Accesses { stores, readers, loaded })
}

fn stored(module: &Module, store: Op) -> Value {
    Store::of(module, store).expect("it is a store").value
}

fn settle_rows(survey: &mut Survey, table: Holder, accesses: &Accesses) {
    let (module, holders) = (survey.context.module, survey.holders);
    let (mut stores, mut adopted) = (Vec::new(), Vec::new());
    for &store in &accesses.stores {
        let row = holders.of(stored(module, store));
        let mut adoptee = None;
        if matches!(holders[row].source, Source::Outside) {
            // It is not ours. If it is on loan, that loan has failed.
        } else if accesses.stores.len() <= MOST_LENT_ROWS
            && can_lend(survey.context, holders[row].value, holders[table].value, accesses)
        {
            survey.keep_alive(row, &accesses.readers);
            survey.keep_alive(row, &accesses.loaded.users);
        } else if let Some(dependants) = adopt(survey, row, table, store) {
            adoptee = Some(row);
            adopted.push(dependants);
        } else {
            survey.escape(holders[row].value, store, Route::Stored);
        }
        stores.push((store, adoptee));
    }
    if adopted.is_empty() {
        return;
    }
    let is_overwritten = may_overwrite(module, holders[table].value, &accesses.stores);
    let dependants = || adopted.iter().chain([&accesses.loaded]);
    let can_free = !is_overwritten || none_outlives_a_store(module, holders, dependants(), &accesses.stores);
    for &(store, row) in &stores {
        match row {
            Some(row) if can_free => _ = survey.custody.rows.insert(row, table),
            Some(row) => survey.escape(holders[row].value, store, Route::Stored),
            None => {}
        }
    }
    if can_free {
        dependants().for_each(|dependants| survey.keep_alive(table, &dependants.users));
        survey.custody.tables.insert(table, Table { stores, is_overwritten });
    }
}

/// Whether `row` is defined once for each life of `table`, and before all that reads from it.
fn can_lend(context: Context, row: Value, table: Value, accesses: &Accesses) -> bool {
    let Context { module, program, .. } = context;
    program.is_steady_during(module, row, table)
        && accesses.readers.iter().all(|&reader| program.reaches(module, row, reader))
        && accesses.loaded.come_after(context, row)
}

/// What depends on `row`, if it is a new buffer that `store` puts in `table` each time that it is made.
fn adopt(survey: &mut Survey, row: Holder, table: Holder, store: Op) -> Option<Dependants> {
    let (module, data) = (survey.context.module, &survey.holders[row]);
    if !data.is_new || !data.inputs.is_empty() || module.defining_block(data.value) != module.parent_block(store) {
        return None;
    }
    let dependants = survey.tracer.follow(vec![data.value], Kind::Reference, Some(store))?;
    (!dependants.is_freed && dependants.come_after(survey.context, survey.holders[table].value)).then_some(dependants)
}

/// False if no two runs of the stores, in one life of the table, can name the same element.
fn may_overwrite(module: &Module, table: Value, stores: &[Op]) -> bool {
    let mut cycles = FxHashMap::default();
    let all: Vec<Vec<Subscript>> = stores.iter().map(|&store| subscripts(module, store)).collect();
    let repeats = |(&store, subscripts): (&Op, &Vec<Subscript>)| {
        let counters = counters_around(module, store, table, &mut cycles);
        !counters.is_some_and(|counters| counters.iter().all(|&each| subscripts.contains(&Subscript::Value(each))))
    };
    // Two stores are apart if they differ in a dimension in which all of them have constants.
    let rank = all.first().map_or(0, Vec::len);
    let is_fixed = |&dimension: &usize| all.iter().all(|each| matches!(each[dimension], Subscript::Constant(_)));
    let fixed: Vec<usize> = (0..rank).filter(is_fixed).collect();
    let places: FxHashSet<Vec<Subscript>> = all.iter().map(|each| fixed.iter().map(|&at| each[at]).collect()).collect();
    places.len() < stores.len() || stores.iter().zip(&all).any(repeats)
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Subscript {
    Constant(i64),
    Value(Value),
    Other,
}

fn subscripts(module: &Module, store: Op) -> Vec<Subscript> {
    let of_value = |&value: &Value| module.constant_integer(value).map_or(Subscript::Value(value), Subscript::Constant);
    if let Some(store) = module.cast::<memref::Store>(store) {
        return store.indices(module).iter().map(of_value).collect();
    }
    let applied = module.cast::<affine::Store>(store).expect("it is a store").subscripts(module);
    let of_expression = |expression: &AffineExpr| match *expression {
        AffineExpr::Constant(constant) => Subscript::Constant(constant),
        AffineExpr::Dim(position) => of_value(&applied.dims()[position as usize]),
        AffineExpr::Symbol(position) => of_value(&applied.symbols()[position as usize]),
        _ => Subscript::Other,
    };
    applied.results().iter().map(of_expression).collect()
}

/// The induction variables that tell apart the runs of `store` in one life of `table`, if there are such.
fn counters_around(
    module: &Module,
    store: Op,
    table: Value,
    cycles: &mut FxHashMap<Region, FxHashSet<Block>>,
) -> Option<Vec<Value>> {
    let (home, mut counters) = (module.defining_block(table)?, Vec::new());
    for op in module.ancestors(store) {
        let block = module.parent_block(op)?;
        if block == home {
            break;
        }
        let region = module.parent_region(block)?;
        if cycles.entry(region).or_insert_with(|| blocks_in_cycles(module, region)).contains(&block) {
            return None;
        }
        if module.parent_region(home) == Some(region) {
            break;
        }
        counters.extend(induction_variables(module, module.region_owner(region)?)?);
    }
    Some(counters)
}

fn induction_variables(module: &Module, op: Op) -> Option<Vec<Value>> {
    if !repeats_regions(module, op) {
        return Some(Vec::new());
    }
    (module.cast::<scf::For>(op).map(|each| vec![each.induction_variable(module)]))
        .or_else(|| Some(vec![module.cast::<affine::For>(op)?.induction_variable(module)]))
        .or_else(|| Some(module.cast::<scf::Parallel>(op)?.induction_variables(module).to_vec()))
        .or_else(|| Some(module.cast::<scf::Forall>(op)?.induction_variables(module).to_vec()))
        .or_else(|| Some(module.cast::<affine::Parallel>(op)?.induction_variables(module).to_vec()))
}

/// Whether a store can free the row that it replaces, because nothing that may depend on that row is used afterwards.
fn none_outlives_a_store<'d>(
    module: &Module,
    holders: &Holders,
    all: impl Iterator<Item = &'d Dependants>,
    stores: &[Op],
) -> bool {
    let storing: FxHashSet<Op> = stores.iter().flat_map(|&store| module.ancestors(store)).collect();
    let is_brief = |&value: &Value| {
        let Some(definition) = module.defining_op(value).filter(|&op| module.regions(op).is_empty()) else {
            return false;
        };
        let beside = |operand: &Use| {
            module.ancestors(operand.op).find(|&op| module.parent_block(op) == module.parent_block(definition))
        };
        let Some(users) = module.uses(value).iter().map(beside).collect::<Option<FxHashSet<Op>>>() else {
            return false;
        };
        let (mut left, mut cursor) = (users.len(), module.next_op(definition));
        while let Some(op) = cursor.filter(|_| left > 0) {
            // The store of a row does not end that row.
            if storing.contains(&op)
                && Store::of(module, op).is_none_or(|store| holders.get(store.value) != holders.get(value))
            {
                return false;
            }
            left -= usize::from(users.contains(&op));
            cursor = module.next_op(op);
        }
        true
    };
    all.flat_map(|dependants| &dependants.values).all(is_brief)
}
