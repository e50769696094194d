//! The loops whose iterations may run in any order: `scf.parallel` and `scf.forall`, with their terminators.

use loopwright_ir::definition::attributes::{ArrayAttr, I64ArrayAttr};
use loopwright_ir::definition::types::{ANY, INDEX};
use loopwright_ir::definition::{Effects, Syntax, TypeConstraint};
use loopwright_ir::text::limits::check_loop_count;
use loopwright_ir::{Block, Builder, Module, Op, OpState, Traits, Type, TypeKind, Value, op};

use super::syntax;
use crate::memref::Mixed;
use crate::structured::{check_block, check_types, loop_flow, loop_region, only_block};

op! {
    /// A nest of loops with positive steps. Each result combines its initial value with what every iteration gives to
    /// the `scf.reduce` that ends the body.
    Parallel = "scf.parallel"
    operands { lower_bounds: Many(INDEX), upper_bounds: Many(INDEX), steps: Many(INDEX), inits: Many(ANY) }
    results { results: Many(ANY) }
    regions { region: One }
    where {
        traits: Traits::SINGLE_BLOCK.union(Traits::ALLOCATION_SCOPE).union(Traits::PARALLEL).union(Traits::MAY_TRAP),
        implicit_terminator: Some(Reduce::DEF),
        syntax: syntax::PARALLEL,
        verify: Some(Parallel::verify),
        effects: Effects::OfRegions,
        region_flow: Some(|module, op| loop_flow(module, op, &[])),
    }
}

impl Parallel {
    /// The body is left without a terminator.
    pub fn build(builder: &mut Builder, lower: &[Value], upper: &[Value], steps: &[Value], inits: &[Value]) -> Self {
        let region = loop_region(builder, &vec![Type::index(); steps.len()], &[]);
        let state = OpState::new(Self::DEF).operand_groups(&[lower, upper, steps, inits]);
        let state = state.results(&builder.types(inits)).region(region);
        Self(builder.create(state))
    }

    pub fn body(self, module: &Module) -> Block {
        only_block(module, self.region(module))
    }

    pub fn induction_variables(self, module: &Module) -> &[Value] {
        module.arguments(self.body(module))
    }

    pub fn reduce(self, module: &Module) -> Reduce {
        Reduce(module.terminator(self.body(module)))
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let this = Self(op);
        let steps = this.steps(module);
        check_loop_count(steps.len())?;
        if steps.is_empty()
            || [this.lower_bounds(module), this.upper_bounds(module)].iter().any(|b| b.len() != steps.len())
        {
            return Err("needs at least one loop, and a lower bound, an upper bound and a step for each".into());
        }
        if steps.iter().any(|&step| module.constant_integer(step).is_some_and(|step| step <= 0)) {
            return Err("needs its steps to be positive".into());
        }
        check_block(module, this.region(module), "body", &vec![Type::index(); steps.len()], Reduce::DEF)?;
        let results = module.types(this.results(module));
        check_types(module, this.inits(module), &results, "its initial values")?;
        check_types(module, this.reduce(module).values(module), &results, "the values that it reduces")
    }
}

op! {
    /// Ends the body of an `scf.parallel`. For each value it has a region that combines two such values into one.
    Reduce = "scf.reduce"
    operands { values: Many(ANY) }
    regions { reductions: Many }
    where {
        traits: Traits::TERMINATOR.union(Traits::SINGLE_BLOCK),
        parents: Some(|| &[Parallel::DEF]),
        syntax: syntax::REDUCE,
        verify: Some(Reduce::verify),
        effects: Effects::OfRegions,
    }
}

impl Reduce {
    /// The blocks are left without a terminator.
    pub fn build(builder: &mut Builder, values: &[Value]) -> Self {
        let mut state = OpState::new(Self::DEF).operands(values);
        state.regions.extend(values.iter().map(|&value| loop_region(builder, &[], &[value, value])));
        Self(builder.create(state))
    }

    /// For each value, the block that takes the result so far and the value.
    pub fn blocks(self, module: &Module) -> impl Iterator<Item = Block> {
        self.reductions(module).iter().map(|&region| only_block(module, region))
    }

    /// Moves the reductions in front of this operation, where they combine `so_far` with its values into what is returned.
    pub fn inline_reductions(self, module: &mut Module, so_far: &[Value]) -> Vec<Value> {
        let pairs: Vec<_> = so_far.iter().zip(self.values(module)).map(|(&old, &new)| [old, new]).collect();
        let blocks: Vec<_> = self.blocks(module).collect();
        blocks
            .into_iter()
            .zip(pairs)
            .flat_map(|(block, pair)| module.inline_block_before(block, &pair, self.0))
            .collect()
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let (values, regions) = (Self(op).values(module), Self(op).reductions(module));
        if values.len() != regions.len() {
            return Err("needs one region for each value".into());
        }
        values.iter().zip(regions).try_for_each(|(&value, &region)| {
            let ty = module.ty(value);
            let last = check_block(module, region, "reduction", &[ty, ty], ReduceReturn::DEF)?;
            check_types(module, module.operands(last), &[ty], "the values that its reduction returns")
        })
    }
}

op! {
    /// Ends a region of an `scf.reduce`.
    ReduceReturn = "scf.reduce.return"
    operands { value: One(ANY) }
    where {
        traits: Traits::TERMINATOR,
        parents: Some(|| &[Reduce::DEF]),
        syntax: Syntax::Format("$value attr-dict `:` type($value)"),
        effects: Effects::None,
    }
}

impl ReduceReturn {
    pub fn build(builder: &mut Builder, value: Value) -> Self {
        Self(builder.create(OpState::new(Self::DEF).operands(&[value])))
    }
}

/// The attributes that hold the static lower bounds, upper bounds and steps of an `scf.forall`.
pub(super) const FORALL_LISTS: [&str; 3] = ["staticLowerBound", "staticUpperBound", "staticStep"];

const RANKED_TENSOR: TypeConstraint =
    TypeConstraint::new("a ranked tensor", |ty| matches!(ty.kind(), TypeKind::Tensor { .. }));

op! {
    /// A nest of loops whose iterations are threads. Its results are the `outputs`, after the writes to them that the
    /// terminator holds.
    Forall = "scf.forall"
    operands {
        dynamic_lower_bounds: Many(INDEX),
        dynamic_upper_bounds: Many(INDEX),
        dynamic_steps: Many(INDEX),
        outputs: Many(RANKED_TENSOR),
    }
    results { results: Many(ANY) }
    attributes {
        static_lower_bounds = "staticLowerBound": One(I64ArrayAttr),
        static_upper_bounds = "staticUpperBound": One(I64ArrayAttr),
        static_steps = "staticStep": One(I64ArrayAttr),
        mapping: Optional(ArrayAttr),
    }
    regions { region: One }
    where {
        traits: Traits::SINGLE_BLOCK.union(Traits::ALLOCATION_SCOPE).union(Traits::PARALLEL).union(Traits::MAY_TRAP),
        implicit_terminator: Some(InParallel::DEF),
        syntax: syntax::FORALL,
        verify: Some(Forall::verify),
        effects: Effects::OfRegions,
        region_flow: Some(|module, op| loop_flow(module, op, &[])),
    }
}

impl Forall {
    /// The body is left without a terminator.
    pub fn build(builder: &mut Builder, lower: &[Mixed], upper: &[Mixed], steps: &[Mixed], outputs: &[Value]) -> Self {
        let region = loop_region(builder, &vec![Type::index(); steps.len()], outputs);
        let state = OpState::new(Self::DEF).operand_groups(&[&[], &[], &[], outputs]).results(&builder.types(outputs));
        let this = Self(builder.create(state.region(region)));
        this.set_ranges(builder, lower, upper, steps);
        this
    }

    /// There must be a range for each induction variable.
    pub fn set_ranges(self, module: &mut Module, lower: &[Mixed], upper: &[Mixed], steps: &[Mixed]) {
        for (group, (name, list)) in FORALL_LISTS.into_iter().zip([lower, upper, steps]).enumerate() {
            let (constants, values) = Mixed::split(list);
            module.set_operand_group(self.0, group, &values);
            module.attributes_mut(self.0).set(name, constants);
        }
    }

    pub fn lower_bounds(self, module: &Module) -> Vec<Mixed> {
        Mixed::join(self.static_lower_bounds(module), self.dynamic_lower_bounds(module))
    }

    pub fn upper_bounds(self, module: &Module) -> Vec<Mixed> {
        Mixed::join(self.static_upper_bounds(module), self.dynamic_upper_bounds(module))
    }

    pub fn steps(self, module: &Module) -> Vec<Mixed> {
        Mixed::join(self.static_steps(module), self.dynamic_steps(module))
    }

    pub fn body(self, module: &Module) -> Block {
        only_block(module, self.region(module))
    }

    pub fn induction_variables(self, module: &Module) -> &[Value] {
        &module.arguments(self.body(module))[..self.static_steps(module).len()]
    }

    /// The arguments of the body that stand for the outputs.
    pub fn shared_outputs(self, module: &Module) -> &[Value] {
        &module.arguments(self.body(module))[self.static_steps(module).len()..]
    }

    pub fn in_parallel(self, module: &Module) -> InParallel {
        InParallel(module.terminator(self.body(module)))
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let this = Self(op);
        let rank = this.static_steps(module).len();
        check_loop_count(rank)?;
        for (what, constants, values) in [
            ("lower bounds", this.static_lower_bounds(module), this.dynamic_lower_bounds(module)),
            ("upper bounds", this.static_upper_bounds(module), this.dynamic_upper_bounds(module)),
            ("steps", this.static_steps(module), this.dynamic_steps(module)),
        ] {
            Mixed::check(what, rank, constants, values)?;
        }
        if this.mapping(module).is_some_and(|mapping| !mapping.is_empty() && mapping.len() < rank) {
            return Err(format!("needs a mapping for each of its {rank} loops"));
        }
        let results = module.types(this.results(module));
        check_types(module, this.outputs(module), &results, "its shared outputs")?;
        let arguments = [vec![Type::index(); rank], results].concat();
        check_block(module, this.region(module), "body", &arguments, InParallel::DEF).map(drop)
    }
}

op! {
    /// Ends the body of an `scf.forall`, and holds the iteration's writes to the shared outputs.
    InParallel = "scf.forall.in_parallel"
    regions { region: One }
    where {
        traits: Traits::TERMINATOR.union(Traits::SINGLE_BLOCK).union(Traits::NO_TERMINATOR).union(Traits::GRAPH_REGIONS),
        parents: Some(|| &[Forall::DEF]),
        syntax: syntax::IN_PARALLEL,
        verify: Some(InParallel::verify),
        effects: Effects::OfRegions,
    }
}

impl InParallel {
    pub fn build(builder: &mut Builder) -> Self {
        let region = builder.create_body(&[]).0;
        Self(builder.create(OpState::new(Self::DEF).region(region)))
    }

    pub fn body(self, module: &Module) -> Block {
        only_block(module, self.region(module))
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let block = module.entry_block(Self(op).region(module)).ok_or("needs exactly one block")?;
        check_types(module, module.arguments(block), &[], "the arguments of its block")
    }
}
