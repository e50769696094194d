//! Chooses the symbols under which public functions are exported.

use loopwright_dialects::func::Func;
use loopwright_ir::{Module, Traits};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{INTERFACE_PREFIX, check_boundary, is_returned_as_in_c};
use crate::names;
use crate::printer::Result;

pub struct Export {
    pub function: Func,
    /// The symbol of the C interface, and what the header calls it. They differ if the symbol is no identifier.
    pub symbol: String,
    pub identifier: String,
    /// The symbol of the expanded form, unless C cannot express that or the name is not free to take.
    pub plain: Option<String>,
}

pub fn exports(module: &Module) -> Result<Vec<Export>> {
    let functions = public_functions(module)?;
    let wanted = |function: Func| [INTERFACE_PREFIX.as_bytes(), function.name(module)].concat();
    // A name that needs no change is never taken by one that does.
    let mut names = Names::default();
    names.taken.extend(functions.iter().filter_map(|&function| String::from_utf8(wanted(function)).ok()));
    let exports = functions.into_iter().map(|function| {
        check_boundary(module, function)?;
        let wanted = wanted(function);
        let part = names::identifier_part(&wanted);
        let identifier = if part.as_bytes() == wanted { part } else { names.fresh(&part) };
        let symbol = names::symbol(&wanted).unwrap_or(&identifier).to_owned();
        let plain = names::symbol(function.name(module))
            .filter(|name| !names::is_reserved(name) && is_returned_as_in_c(&function.function_type(module).results));
        Ok(Export { function, symbol, identifier, plain: plain.map(str::to_owned) })
    });
    exports.collect()
}

fn public_functions(module: &Module) -> Result<Vec<Func>> {
    let public = |op| module.cast::<Func>(op).filter(|func| func.is_public(module) && !func.is_declaration(module));
    for table in module.children(module.root()).filter(|&op| module.has(op, Traits::SYMBOL_TABLE)) {
        if let Some(nested) = module.descendants(table).into_iter().find(|&op| public(op).is_some()) {
            let error = module.error(nested, "cannot export a function of a nested module");
            return Err(error.with_help("move it to the outermost module, or make it private"));
        }
    }
    Ok(module.children(module.root()).filter_map(public).collect())
}

/// A set of identifiers that keeps them apart.
#[derive(Default)]
pub struct Names {
    pub taken: FxHashSet<String>,
    last_suffix: FxHashMap<String, usize>,
}

impl Names {
    /// `wanted` if it is free, and else `wanted_2`, `wanted_3`...
    pub fn fresh(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while !self.taken.insert(name.clone()) {
            let suffix = self.last_suffix.entry(wanted.into()).or_insert(1);
            *suffix += 1;
            name = format!("{wanted}_{suffix}");
        }
        name
    }
}
