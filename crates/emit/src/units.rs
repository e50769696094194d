//! Cuts a large program into translation units that the C compiler can take at the same time.
//!
//! A function may leave the first unit if it is large and needs nothing of it: it names no global and no function, apart
//! from the workers that it launches, which go with it. Kernels are like that. Everything else stays static in the first.

use loopwright_analysis::symbols_used_by;
use loopwright_dialects::KnownOp;
use loopwright_dialects::func::Func;
use loopwright_dialects::lw::Launch;
use loopwright_ir::{Module, Op, OpView, SymbolTables};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Options;
use crate::printer::{Printer, Result};

/// The C compiler might inline a function of fewer operations.
const LEAST_FUNCTION: usize = 100;
/// Starting the C compiler takes about a tenth of the time of so many operations.
const LEAST_UNIT: usize = 1500;
const MOST_UNITS: usize = 32;

pub struct Units {
    /// The first must follow the text that [`crate::including`] gives for a file of `data`.
    pub texts: Vec<String>,
    /// The bytes of the large constants.
    pub data: Vec<u8>,
}

/// The functions that have a hidden symbol instead of a static one.
#[derive(Default)]
pub(crate) struct Apart {
    pub symbols: FxHashMap<Op, String>,
    /// Whether this unit defines those that it names.
    pub are_here: bool,
}

/// Like [`crate::c`]. `tag` is letters and digits that no other program has, with which this one may be linked.
pub fn c_in_units(module: &Module, options: &Options, tag: &str) -> Result<Units> {
    let movable = movable_functions(module);
    let symbols: FxHashMap<Op, String> =
        movable.iter().zip(0..).map(|((function, _), number)| (function.op(), format!("lw_{tag}_{number}"))).collect();
    let mut first = Printer::new(module);
    first.data = cfg!(target_os = "linux").then(Vec::new);
    first.apart = Apart { symbols: symbols.clone(), are_here: false };
    first.entry(&options.entry)?;
    first.reachable_functions()?;
    let called = movable.into_iter().filter(|(function, _)| first.symbols.contains_key(&function.op())).collect();
    let data = first.data.take().unwrap_or_default();
    let mut texts = vec![first.finish()];
    for functions in share_out(called) {
        let mut printer = Printer::new(module);
        let symbols = functions.iter().map(|function| (function.op(), symbols[&function.op()].clone())).collect();
        printer.apart = Apart { symbols, are_here: true };
        functions.into_iter().try_for_each(|function| printer.function_name(function).map(drop))?;
        printer.reachable_functions()?;
        texts.push(printer.finish());
    }
    Ok(Units { texts, data })
}

/// Each with its size. There are none if they would not fill two units.
fn movable_functions(module: &Module) -> Vec<(Func, usize)> {
    let (mut tables, mut workers) = (SymbolTables::default(), FxHashSet::default());
    let functions = module.children(module.root()).filter_map(|op| module.cast::<Func>(op));
    let sized = |function: Func| {
        let mut launched = Vec::new();
        let mut size = size_if_closed(module, function.op(), &mut tables, &mut launched)?;
        for &worker in &launched {
            let mut further = Vec::new();
            size += size_if_closed(module, worker, &mut tables, &mut further).filter(|_| further.is_empty())?;
        }
        workers.extend(launched);
        (size >= LEAST_FUNCTION).then_some((function, size))
    };
    let mut movable: Vec<_> = functions.filter_map(sized).collect();
    movable.retain(|(function, _)| !workers.contains(&function.op()));
    let total: usize = movable.iter().map(|(_, size)| size).sum();
    if movable.len() < 2 || total < 2 * LEAST_UNIT { Vec::new() } else { movable }
}

/// The operations in a function that uses no device, and names nothing but the workers that are added to `launched`.
fn size_if_closed(module: &Module, function: Op, tables: &mut SymbolTables, launched: &mut Vec<Op>) -> Option<usize> {
    let ops = module.descendants(function);
    for &op in &ops {
        let named = symbols_used_by(module, op, tables);
        if module.cast::<Launch>(op).is_some() {
            launched.extend(named);
        } else if !named.is_empty() || matches!(KnownOp::of(module, op), Some(KnownOp::Gpu(_) | KnownOp::Device(_))) {
            return None;
        }
    }
    Some(ops.len())
}

/// Units of about one size: each function, from the largest down, goes to the one that has least so far.
fn share_out(mut functions: Vec<(Func, usize)>) -> Vec<Vec<Func>> {
    let total: usize = functions.iter().map(|(_, size)| size).sum();
    let mut units = vec![(0, Vec::new()); (total / LEAST_UNIT).clamp(1, MOST_UNITS).min(functions.len())];
    functions.sort_by_key(|&(_, size)| std::cmp::Reverse(size));
    for (function, size) in functions {
        let least = units.iter_mut().min_by_key(|(filled, _)| *filled).expect("a function has a unit");
        least.0 += size;
        least.1.push(function);
    }
    units.into_iter().map(|(_, functions)| functions).collect()
}
