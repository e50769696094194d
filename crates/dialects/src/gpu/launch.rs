//! The two ways to start a kernel: with its body in place, or by its name.

use loopwright_ir::definition::attributes::{AnyAttr, SymbolAttr};
use loopwright_ir::definition::types::{ANY, INDEX, SIGNLESS_OR_INDEX};
use loopwright_ir::definition::{Effects, Syntax};
use loopwright_ir::{Attribute, Block, Builder, Module, Op, OpState, SymbolTables, Traits, Type, Value, op};

use super::asynchronous::TOKEN;
use super::{Func, WORKGROUP_COUNT, launch_syntax, split_buffers};
use crate::func::check_types;

/// A value along each of `x`, `y` and `z` for the groups of a launch, and for the threads of a group: how many there
/// are, or which one is meant.
#[derive(Clone, Copy)]
pub struct Grid {
    pub groups: [Value; 3],
    pub threads: [Value; 3],
}

impl Grid {
    /// Both operations have the sizes right after their tokens.
    fn of(module: &Module, op: Op) -> Self {
        let sizes = |first: usize| [0, 1, 2].map(|axis| module.operand_group(op, first + axis)[0]);
        Self { groups: sizes(1), threads: sizes(4) }
    }

    pub fn sizes(&self) -> Vec<Value> {
        [self.groups, self.threads].concat()
    }

    /// With no token or clusters, and then these groups.
    fn state(&self, state: OpState, later: &[&[Value]]) -> OpState {
        let sizes = self.sizes();
        let groups = [&[][..]].into_iter().chain(sizes.chunks(1)).chain([&[][..]; 4]).chain(later.iter().copied());
        state.operand_groups(&groups.collect::<Vec<_>>())
    }
}

/// The sizes of a cluster, of which there are three or none.
pub(super) fn cluster_sizes(module: &Module, op: Op) -> Vec<Value> {
    (7..10).flat_map(|group| module.operand_group(op, group)).copied().collect()
}

fn check_clusters(module: &Module, op: Op) -> Result<(), String> {
    if matches!(cluster_sizes(module, op).len(), 0 | 3) {
        Ok(())
    } else {
        Err("needs all three sizes of a cluster, or none".into())
    }
}

op! {
    /// Runs its body in every thread of a grid.
    ///
    /// The body takes three each of block ids, thread ids, grid sizes and block sizes, then the ids and sizes of clusters
    /// if there are any, then the workgroup's buffers, then private ones.
    Launch = "gpu.launch"
    operands {
        awaited: Many(TOKEN),
        grid_x: One(INDEX), grid_y: One(INDEX), grid_z: One(INDEX),
        block_x: One(INDEX), block_y: One(INDEX), block_z: One(INDEX),
        cluster_x: Optional(INDEX), cluster_y: Optional(INDEX), cluster_z: Optional(INDEX),
        dynamic_shared_bytes: Optional(SIGNLESS_OR_INDEX),
    }
    results { token: Optional(TOKEN) }
    attributes { module_name = "module": Optional(SymbolAttr), function_name = "function": Optional(SymbolAttr) }
    regions { body: One }
    where {
        traits: Traits::AFFINE_SCOPE.union(Traits::ALLOCATION_SCOPE),
        syntax: Syntax::Custom { parse: launch_syntax::parse_launch, print: launch_syntax::print_launch },
        verify: Some(Launch::verify),
    }
}

impl Launch {
    /// The arguments of the body that a launch without clusters has in front of its buffers.
    pub const COORDINATES: usize = 12;

    /// The body is empty, for the caller to fill and end.
    pub fn build(builder: &mut Builder, grid: Grid) -> Self {
        let (body, _) = builder.create_body(&[Type::index(); Self::COORDINATES]);
        let state = OpState::new(Self::DEF).attribute(WORKGROUP_COUNT, Attribute::integer(0, Type::i64()));
        Self(builder.create(grid.state(state, &[]).region(body)))
    }

    /// For a launch without private buffers.
    pub fn add_workgroup_buffer(self, module: &mut Module, ty: Type) -> Value {
        let count = self.entry_values(module)[1].len() as i64 + 1;
        module.attributes_mut(self.0).set(WORKGROUP_COUNT, Attribute::integer(count, Type::i64()));
        module.add_argument(self.entry_block(module), ty)
    }

    pub fn grid(self, module: &Module) -> Grid {
        Grid::of(module, self.0)
    }

    pub fn set_grid(self, module: &mut Module, grid: Grid) {
        for (group, size) in (1..).zip(grid.sizes()) {
            module.set_operand_group(self.0, group, &[size]);
        }
    }

    pub fn has_clusters(self, module: &Module) -> bool {
        self.cluster_x(module).is_some()
    }

    pub fn entry_block(self, module: &Module) -> Block {
        module.entry_block(self.body(module)).expect("the verifier checked it")
    }

    /// Which group and which thread runs the body.
    pub fn ids(self, module: &Module) -> Grid {
        self.coordinates(module, 0)
    }

    /// The sizes of the grid, as the body has them.
    pub fn counts(self, module: &Module) -> Grid {
        self.coordinates(module, Self::COORDINATES / 2)
    }

    fn coordinates(self, module: &Module, first: usize) -> Grid {
        let axes = |first: usize| std::array::from_fn(|axis| module.arguments(self.entry_block(module))[first + axis]);
        Grid { groups: axes(first), threads: axes(first + 3) }
    }

    /// The coordinates, the workgroup's buffers and the private ones.
    pub fn entry_values(self, module: &Module) -> [&[Value]; 3] {
        self.split(module).expect("the verifier checked it")
    }

    fn split(self, module: &Module) -> Option<[&[Value]; 3]> {
        split_buffers(module, self.0, Self::COORDINATES + 2 * cluster_sizes(module, self.0).len())
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        check_clusters(module, op)?;
        let [coordinates, workgroup, private] =
            Self(op).split(module).ok_or("needs a body that takes its coordinates and its workgroup's buffers")?;
        let is_typed = coordinates.iter().all(|&each| module.ty(each).is_index())
            && workgroup.iter().chain(private).all(|&buffer| module.ty(buffer).as_memref().is_some());
        if !is_typed {
            return Err("takes only indices as its coordinates, and ranked memrefs as its buffers".into());
        }
        let leaves_otherwise = |block| {
            module
                .last_op(block)
                .is_some_and(|end| module.successors(end).is_empty() && module.cast::<Terminator>(end).is_none())
        };
        if module.child_blocks(op).any(leaves_otherwise) {
            return Err("must end each block with `gpu.terminator` or a branch".into());
        }
        Ok(())
    }
}

op! {
    /// Ends a thread of `gpu.launch`.
    Terminator = "gpu.terminator"
    where {
        traits: Traits::TERMINATOR,
        parents: Some(|| const { &[Launch::DEF] }),
        syntax: Syntax::Format("attr-dict"),
        effects: Effects::None,
    }
}

impl Terminator {
    pub fn build(builder: &mut Builder) -> Self {
        Self(builder.create(OpState::new(Self::DEF)))
    }
}

op! {
    /// Runs the kernel `@module::@function` in every thread of a grid.
    LaunchFunc = "gpu.launch_func"
    operands {
        awaited: Many(TOKEN),
        grid_x: One(SIGNLESS_OR_INDEX), grid_y: One(SIGNLESS_OR_INDEX), grid_z: One(SIGNLESS_OR_INDEX),
        block_x: One(SIGNLESS_OR_INDEX), block_y: One(SIGNLESS_OR_INDEX), block_z: One(SIGNLESS_OR_INDEX),
        cluster_x: Optional(SIGNLESS_OR_INDEX), cluster_y: Optional(SIGNLESS_OR_INDEX),
        cluster_z: Optional(SIGNLESS_OR_INDEX),
        dynamic_shared_bytes: Optional(SIGNLESS_OR_INDEX),
        arguments: Many(ANY),
        stream: Optional(ANY),
    }
    results { token: Optional(TOKEN) }
    attributes { reference = "kernel": One(AnyAttr) }
    where {
        traits: Traits::KEEPS_NO_MEMREF,
        syntax: Syntax::Custom { parse: launch_syntax::parse_call, print: launch_syntax::print_call },
        needs_generic_form: Some(|module, op| LaunchFunc(op).stream(module).is_some()),
        verify: Some(LaunchFunc::verify),
        verify_symbol_uses: Some(LaunchFunc::verify_kernel),
    }
}

impl LaunchFunc {
    pub fn build(builder: &mut Builder, kernel: Func, grid: Grid, arguments: &[Value]) -> Self {
        let holder = builder.parent_op(loopwright_ir::OpView::op(kernel)).and_then(|op| builder.symbol_name(op));
        let path = [holder.expect("a kernel is in a `gpu.module`").clone(), kernel.name(builder).into()];
        let state = OpState::new(Self::DEF).attribute("kernel", Attribute::Symbol(path.into()));
        Self(builder.create(grid.state(state, &[arguments, &[]])))
    }

    pub fn grid(self, module: &Module) -> Grid {
        Grid::of(module, self.0)
    }

    pub fn has_clusters(self, module: &Module) -> bool {
        self.cluster_x(module).is_some()
    }

    /// Waits for the tokens that `launch` does, and gives the one that it gives.
    pub fn take_tokens(self, module: &mut Module, launch: Launch) {
        let awaited = launch.awaited(module).to_vec();
        module.set_operand_group(self.0, 0, &awaited);
        if let Some(old) = launch.token(module) {
            let new = module.add_result(self.0, module.ty(old));
            module.replace_uses(old, new);
        }
    }

    /// `None` if the kernel is no `gpu.func`, as in a `gpu.binary`.
    pub fn kernel(self, module: &Module, tables: &mut SymbolTables) -> Option<Func> {
        module.cast(tables.resolve(module, self.0, self.reference(module))?)
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        check_clusters(module, op)?;
        let sizes = module.types(&[Self(op).grid(module).sizes(), cluster_sizes(module, op)].concat());
        if sizes.iter().any(|&ty| ty != sizes[0]) || ![Type::index(), Type::i32(), Type::i64()].contains(&sizes[0]) {
            return Err("needs sizes that are all `index`, all `i32` or all `i64`".into());
        }
        match Self(op).reference(module) {
            Attribute::Symbol(path) if path.len() == 2 => Ok(()),
            _ => Err("needs a kernel's name of the form @module::@function".into()),
        }
    }

    fn verify_kernel(module: &Module, op: Op, tables: &mut SymbolTables) -> Result<(), String> {
        let reference @ Attribute::Symbol(path) = Self(op).reference(module) else { return Ok(()) };
        let is_foreign = |found: Op| module.def(found).is_none();
        if tables.lookup(module, op, &path[0]).is_some_and(is_foreign)
            || tables.resolve(module, op, reference).is_some_and(|found| module.cast::<Func>(found).is_none())
        {
            return Ok(());
        }
        let kernel =
            Self(op).kernel(module, tables).ok_or_else(|| format!("names {reference}, which is not defined"))?;
        if !kernel.is_kernel(module) {
            return Err(format!("names {reference}, which is not marked `kernel`"));
        }
        let arguments = module.types(Self(op).arguments(module));
        check_types("argument", &arguments, "the kernel", &kernel.function_type(module).inputs)
    }
}
