//! Warns of the buffers that get no free, and of the copies that a program may notice.

use loopwright_ir::{Diagnostic, Module, OpView, Severity, Type};
use rustc_hash::FxHashSet;

use super::analyse::{Analyses, Analysis, Escape, Holder, Route, Store, is_load};
use super::decide::{ExposedResult, Flag, Plan};
use super::program::Program;

pub fn warnings(module: &Module, program: &Program, analyses: &Analyses, plan: &Plan) -> Vec<Diagnostic> {
    let freed_rows = types_freed_after_a_load(module, analyses);
    let mut found = Vec::new();
    for analysis in analyses.values() {
        found.extend(analysis.holders.all().filter_map(|holder| leak(module, analysis, holder, &freed_rows)));
    }
    found.extend(copies_for_indirect_calls(module, program, analyses, plan));
    found
}

/// A program that frees what it loads is taken to look after the memrefs of that type that it stores.
fn types_freed_after_a_load(module: &Module, analyses: &Analyses) -> FxHashSet<Type> {
    let freed = analyses.values().flat_map(|it| it.custody.freed.iter().map(|holder| it.holders[holder].value));
    let loaded = freed.filter(|&value| module.defining_op(value).is_some_and(|op| is_load(module, op)));
    loaded.map(|value| module.ty(value)).collect()
}

/// A warning, if `holder` gets a buffer that escapes and that the program does not free either.
fn leak(module: &Module, analysis: &Analysis, holder: Holder, freed_rows: &FxHashSet<Type>) -> Option<Diagnostic> {
    let (data, custody) = (&analysis.holders[holder], &analysis.custody);
    let Escape { op, route } = custody.unfreed(holder).filter(|_| data.is_new)?;
    let is_freed_row = Store::of(module, op).is_some_and(|store| freed_rows.contains(&module.ty(store.value)));
    let is_the_callers = route == Route::Address && custody.returned.contains(holder);
    if custody.freed.contains(holder) || is_freed_row || is_the_callers {
        return None;
    }
    let how = match route {
        Route::Stored => "it is stored here, in memory whose every use cannot be followed",
        Route::FreedRow => return None,
        Route::Address => "its address is taken here, and goes where it cannot be followed",
        Route::Transfer => "the wait for this transfer cannot be found",
        Route::UnknownOperation => "this operation may keep it",
        Route::IndirectCall => "a function of the type that is called here may free it",
    };
    let name = module.spelling(data.value).unwrap_or("this buffer".into());
    let position = module.position(module.defining_op(data.value)?);
    let warning = Diagnostic::new(Severity::Warning, position, format!("{name} escapes, so no free is added for it"));
    Some(warning.with_note(module.position(op), how).with_help("unless the program frees it, it leaks"))
}

fn copies_for_indirect_calls(module: &Module, program: &Program, analyses: &Analyses, plan: &Plan) -> Vec<Diagnostic> {
    let copies = |results: &[ExposedResult<Flag>]| results.iter().any(|result| result.column != Flag::TRUE);
    let mut copying: FxHashSet<_> =
        plan.edits.boundaries.iter().filter(|it| copies(&it.results)).map(|it| it.body).collect();
    let mut found = Vec::new();
    for &call in analyses.values().flat_map(|analysis| &analysis.ops) {
        for callee in program.indirect_callees(module, call).iter().filter(|callee| copying.remove(callee)) {
            let message = "this call may get a copy of a buffer, so a write to its result may not reach the original";
            let note = "this function returns what is not its own, and a call through a value owns each result";
            let warning = Diagnostic::new(Severity::Warning, module.position(call), message);
            found.push(
                warning
                    .with_note(module.position(program.function(*callee).view.op()), note)
                    .with_help("call it by name"),
            );
        }
    }
    found
}
