//! Moves the body of each `gpu.launch` into a `gpu.func`.

use loopwright_analysis::symbols_used_by;
use loopwright_dialects::gpu::CoordinateKind::{BlockDim, BlockId, GridDim, ThreadId};
use loopwright_dialects::gpu::{self, Coordinate, Dimension, GpuModule, Launch, LaunchFunc};
use loopwright_dialects::memref::GetGlobal;
use loopwright_ir::{Builder, Diagnostic, Mapping, Module, Op, OpView, SymbolTables, Traits};
use rustc_hash::FxHashSet;

/// Gives each launch in `root` a `gpu.module` of its own, which also gets copies of the functions that it calls.
pub fn outline_kernels(module: &mut Module, root: Op) -> Result<(), Diagnostic> {
    let launches: Vec<Launch> = module.descendants(root).into_iter().filter_map(|op| module.cast(op)).collect();
    let mut tables = SymbolTables::default();
    for launch in launches {
        let op = launch.op();
        let is_symbol = |&outer: &Op| module.parent_op(outer).is_some_and(|up| module.has(up, Traits::SYMBOL_TABLE));
        let function = module.ancestors(op).find(is_symbol).filter(|&function| function != op);
        let refusal = match (function, module.parent_op(op)) {
            _ if launch.has_clusters(module) => Err("cannot launch clusters"),
            (_, Some(parent)) if gpu::is_device_code(module, parent) => Err("a kernel cannot launch another"),
            (function, _) => function.ok_or("a launch must stand in a function"),
        };
        let function = refusal.map_err(|reason| module.error(op, reason))?;
        let table = module.parent_op(function).expect("it was found by its table");
        let default = [module.symbol_name(function).map_or(&[][..], |name| name), b"_kernel"].concat();
        let name = launch.function_name(module).unwrap_or(&default).to_vec();
        let holder_name = launch.module_name(module).unwrap_or(&name).to_vec();

        for inner in module.descendants(op) {
            if module.cast::<GetGlobal>(inner).is_some() {
                module.move_before(inner, op);
            }
        }
        let callees = symbols_reached(module, op, &mut tables);
        let holder_name = tables.table(module, table).fresh_name(&holder_name);
        let holder = GpuModule::build(&mut Builder::after(module, function), &holder_name);
        tables.table(module, table).insert(module, holder.op());
        for callee in callees {
            let copy = module.clone_op(callee, &mut Mapping::default());
            module.insert_op(copy, holder.block(module), None);
        }
        let name = tables.table(module, holder.op()).fresh_name(&name);
        outline_kernel(module, launch, holder, &name);
        gpu::mark_container(module, table);
    }
    Ok(())
}

/// What the operations inside `launch` name, what those symbols name, and so on.
fn symbols_reached(module: &Module, launch: Op, tables: &mut SymbolTables) -> Vec<Op> {
    let (mut reached, mut seen) = (Vec::new(), FxHashSet::default());
    let mut pending = module.descendants(launch).split_off(1);
    while let Some(user) = pending.pop() {
        for symbol in symbols_used_by(module, user, tables).into_iter().filter(|&symbol| seen.insert(symbol)) {
            reached.push(symbol);
            pending.extend(module.descendants(symbol));
        }
    }
    reached
}

/// Replaces a launch without clusters by that of a new kernel in `holder`. What the body uses from outside becomes
/// an argument, unless it is a constant.
pub fn outline_kernel(module: &mut Module, launch: Launch, holder: GpuModule, name: &[u8]) -> gpu::Func {
    let op = launch.op();
    let is_inside = |module: &Module, user: Op| user != op && module.contains(op, user);
    let mut used = module.captures(&[op]);
    used.retain(|&value| module.uses(value).iter().any(|each| is_inside(module, each.op)));
    let (constants, arguments): (Vec<_>, Vec<_>) =
        used.into_iter().partition(|&value| module.constant(value).is_some());
    let [coordinates, workgroup, private] = launch.entry_values(module).map(<[_]>::to_vec);
    let passed = [&arguments[..], &workgroup, &private].concat();

    let (body, entry) = module.create_body(&module.types(&passed));
    let mut replacements: Vec<_> = passed.into_iter().zip(module.arguments(entry).to_vec()).collect();
    for &(old, new) in &replacements {
        module.copy_value_name(old, new);
    }
    let builder = &mut Builder::at_end(module, entry, module.location(op).clone());
    for constant in constants {
        let copy =
            builder.copy(builder.defining_op(constant).expect("a constant is a result"), &mut Mapping::default());
        replacements.push((constant, builder.results(copy)[0]));
    }
    for (kind, values) in [BlockId, ThreadId, GridDim, BlockDim].into_iter().zip(coordinates.chunks(3)) {
        for (&dimension, &value) in Dimension::ALL.iter().zip(values) {
            if !builder.uses(value).is_empty() {
                replacements.push((value, Coordinate::build(builder, kind, dimension)));
            }
        }
    }
    for (old, new) in replacements {
        module.replace_uses_if(old, new, |module, each| is_inside(module, each.op));
    }
    let blocks: Vec<_> = module.child_blocks(op).collect();
    for end in blocks.iter().map(|&block| module.terminator(block)).collect::<Vec<_>>() {
        if module.cast::<gpu::Terminator>(end).is_some() {
            gpu::Return::build(&mut Builder::before(module, end));
            module.erase_op(end);
        }
    }
    module.ops(blocks[0]).collect::<Vec<_>>().into_iter().for_each(|each| module.insert_op(each, entry, None));
    blocks[1..].iter().for_each(|&block| module.insert_block(block, body, None));

    let (grid, inputs) = (launch.grid(module), module.types(&arguments));
    let builder = &mut Builder::at_end(module, holder.block(module), module.location(op).clone());
    let kernel = gpu::Func::build_kernel(builder, name, inputs, workgroup.len(), body);
    let known = grid.threads.map(|size| module.constant_integer(size).filter(|&size| i32::try_from(size).is_ok()));
    if let [Some(x), Some(y), Some(z)] = known {
        kernel.set_known_block_size(module, [x, y, z]);
    }
    let call = LaunchFunc::build(&mut Builder::before(module, op), kernel, grid, &arguments);
    call.take_tokens(module, launch);
    module.erase_op(op);
    kernel
}
