//! Which symbols an operation names, and which symbols nothing needs.

use loopwright_ir::{Attribute, Module, Op, SymbolTables, Traits, Type, TypeKind, Visibility, Walk};
use rustc_hash::FxHashSet;

/// The symbols that `op` itself names. `@outer::@inner` names both.
///
/// The text of an unknown attribute or type is taken to name every `@symbol` that it holds.
pub fn symbols_used_by(module: &Module, op: Op, tables: &mut SymbolTables) -> Vec<Op> {
    let mut paths = Vec::new();
    for attribute in module.attributes(op).iter().map(|(_, attribute)| attribute).chain(module.properties(op)) {
        paths_in_attribute(attribute, &mut paths);
    }
    let arguments = module.child_blocks(op).flat_map(|block| module.arguments(block));
    for &value in module.results(op).iter().chain(arguments) {
        paths_in_type(module.ty(value), &mut paths);
    }
    if paths.is_empty() {
        return Vec::new();
    }
    // The attributes of a symbol table may mean its own symbols or those beside it.
    let is_table = |op: &Op| module.has(*op, Traits::SYMBOL_TABLE);
    let scopes = Some(op).filter(is_table).into_iter().chain(module.ancestors(op).skip(1).find(is_table));
    let mut symbols = Vec::new();
    for scope in scopes {
        for path in &paths {
            let mut table = Some(scope);
            for name in path {
                let Some(symbol) = table.and_then(|table| tables.table(module, table).lookup(name)) else { break };
                symbols.push(symbol);
                table = Some(symbol).filter(is_table);
            }
        }
    }
    symbols
}

/// The symbols in `root` that `may_discard` accepts, that nothing outside can name, and that no needed operation uses.
pub fn dead_symbols(module: &Module, root: Op, may_discard: impl Fn(Op) -> bool) -> Vec<Op> {
    let mut candidates = module.descendants(root);
    candidates.retain(|&op| op != root && is_internal(module, op, root) && may_discard(op));
    let mut dead: FxHashSet<Op> = candidates.iter().copied().collect();
    let mut tables = SymbolTables::default();
    let mut pending = vec![root];
    let mut scanned = FxHashSet::default();
    while let Some(needed) = pending.pop() {
        module.walk(needed, |op| {
            let is_symbol = module.has(op, Traits::SYMBOL);
            if is_symbol && (dead.contains(&op) || !scanned.insert(op)) {
                return Walk::Skip;
            }
            pending.extend(symbols_used_by(module, op, &mut tables).into_iter().filter(|used| dead.remove(used)));
            Walk::Enter
        });
    }
    candidates.retain(|op| dead.contains(op));
    candidates
}

/// Whether `op` is a symbol that only operations in `root` can name.
fn is_internal(module: &Module, op: Op, root: Op) -> bool {
    let is_symbol = |op| module.has(op, Traits::SYMBOL) && module.symbol_name(op).is_some();
    let is_private = |op| module.visibility(op) == Visibility::Private;
    if !is_symbol(op) || !module.parent_op(op).is_some_and(|table| module.has(table, Traits::SYMBOL_TABLE)) {
        return false;
    }
    // A `nested` symbol can be named through each table around it, until one has no name or a private one.
    let seals = |table| !is_symbol(table) || is_private(table) || module.parent_op(table).is_none();
    let mut tables = module.ancestors(op).skip(1).take_while(|&table| Some(table) != module.parent_op(root));
    is_private(op) || module.visibility(op) == Visibility::Nested && tables.any(seals)
}

/// The names in a reference, outermost first.
type Path = Vec<Vec<u8>>;

fn paths_in_attribute(attribute: &Attribute, paths: &mut Vec<Path>) {
    match attribute {
        Attribute::Symbol(path) => paths.push(path.iter().map(|name| name.to_vec()).collect()),
        Attribute::Array(items) => items.iter().for_each(|item| paths_in_attribute(item, paths)),
        Attribute::Dictionary(entries) => entries.iter().for_each(|(_, item)| paths_in_attribute(item, paths)),
        Attribute::Distinct(distinct) => paths_in_attribute(&distinct.referenced, paths),
        Attribute::Type(ty) => paths_in_type(*ty, paths),
        Attribute::Opaque(text, _) => paths_in_text(&text.0, paths),
        _ => {}
    }
}

fn paths_in_type(ty: Type, paths: &mut Vec<Path>) {
    let attribute = match ty.kind() {
        TypeKind::Opaque(text) => return paths_in_text(&text.0, paths),
        TypeKind::Tuple(parts) => return parts.iter().for_each(|&part| paths_in_type(part, paths)),
        TypeKind::Function(function) => {
            return function.inputs.iter().chain(&function.results).for_each(|&part| paths_in_type(part, paths));
        }
        TypeKind::Tensor { encoding, .. } => encoding,
        TypeKind::MemRef(memref) => &memref.memory_space,
        TypeKind::UnrankedMemRef { memory_space, .. } => memory_space,
        _ => &None,
    };
    attribute.iter().for_each(|attribute| paths_in_attribute(attribute, paths));
    ty.element().into_iter().for_each(|element| paths_in_type(element, paths));
}

fn paths_in_text(mut text: &str, paths: &mut Vec<Path>) {
    while let Some((before, after)) = text.split_once('@') {
        let (name, rest) = match after.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"').unwrap_or((quoted, "")),
            None => {
                after.split_at(after.find(|c: char| !c.is_alphanumeric() && !"_$.".contains(c)).unwrap_or(after.len()))
            }
        };
        match paths.last_mut() {
            Some(path) if before == "::" => path.push(name.into()),
            _ => paths.push(vec![name.into()]),
        }
        text = rest;
    }
}
