//! `affine.for`, `affine.if` and the `affine.yield` that ends their blocks.

use loopwright_ir::definition::attributes::{IndexAttr, MapAttr, SetAttr};
use loopwright_ir::definition::types::{ANY, INDEX};
use loopwright_ir::definition::{Effects, Syntax};
use loopwright_ir::{Attribute, Block, Builder, Module, Op, OpState, Traits, Type, Value, op};

use super::applied::check_inputs;
use super::{AppliedMap, AppliedSet, Parallel, syntax, verify_roles};
use crate::structured::{branch_regions, check_branch, check_loop, choice_flow, loop_flow, loop_region, only_block};

op! {
    /// Counts by `step` from the largest result of the lower bound to below the smallest result of the upper bound.
    For = "affine.for"
    operands { lower_operands: Many(INDEX), upper_operands: Many(INDEX), inits: Many(ANY) }
    results { results: Many(ANY) }
    attributes { lower_map = "lowerBoundMap": One(MapAttr), upper_map = "upperBoundMap": One(MapAttr), step: One(IndexAttr) }
    regions { region: One }
    where {
        traits: Traits::SINGLE_BLOCK.union(Traits::ALLOCATION_SCOPE),
        implicit_terminator: Some(Yield::DEF),
        syntax: syntax::FOR,
        verify_together: Some(verify_roles),
        verify: Some(For::verify),
        effects: Effects::OfRegions,
        region_flow: Some(|module, op| loop_flow(module, op, module.results(op))),
    }
}

impl For {
    /// The body is left without a terminator.
    pub fn build(builder: &mut Builder, lower: &AppliedMap, upper: &AppliedMap, step: i64, inits: &[Value]) -> Self {
        let state = OpState::new(Self::DEF)
            .operand_groups(&[&lower.operands, &upper.operands, inits])
            .attribute("lowerBoundMap", Attribute::AffineMap(lower.map.clone()))
            .attribute("upperBoundMap", Attribute::AffineMap(upper.map.clone()))
            .attribute("step", Attribute::index(step))
            .results(&builder.types(inits))
            .region(loop_region(builder, &[Type::index()], inits));
        Self(builder.create(state))
    }

    pub fn lower_bound(self, module: &Module) -> AppliedMap {
        AppliedMap::new(self.lower_map(module).clone(), self.lower_operands(module))
    }

    pub fn upper_bound(self, module: &Module) -> AppliedMap {
        AppliedMap::new(self.upper_map(module).clone(), self.upper_operands(module))
    }

    pub fn set_lower_bound(self, module: &mut Module, bound: &AppliedMap) {
        module.set_operand_group(self.0, 0, &bound.operands);
        module.attributes_mut(self.0).set("lowerBoundMap", Attribute::AffineMap(bound.map.clone()));
    }

    pub fn set_upper_bound(self, module: &mut Module, bound: &AppliedMap) {
        module.set_operand_group(self.0, 1, &bound.operands);
        module.attributes_mut(self.0).set("upperBoundMap", Attribute::AffineMap(bound.map.clone()));
    }

    pub fn body(self, module: &Module) -> Block {
        only_block(module, self.region(module))
    }

    pub fn induction_variable(self, module: &Module) -> Value {
        module.arguments(self.body(module))[0]
    }

    pub fn iter_args(self, module: &Module) -> &[Value] {
        &module.arguments(self.body(module))[1..]
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let this = Self(op);
        for (what, map, operands) in [
            ("its lower bound", this.lower_map(module), this.lower_operands(module)),
            ("its upper bound", this.upper_map(module), this.upper_operands(module)),
        ] {
            check_inputs(map, operands, what)?;
            if map.results().is_empty() {
                return Err(format!("needs at least one expression in {what}"));
            }
        }
        if this.step(module) <= 0 {
            return Err("needs its step to be positive".into());
        }
        check_loop(module, op, Type::index(), this.inits(module), Yield::DEF)
    }
}

op! {
    /// Branches on whether its operands lie in a set. The `else` region has no block if it is left out.
    If = "affine.if"
    operands { set_operands: Many(INDEX) }
    results { results: Many(ANY) }
    attributes { set = "condition": One(SetAttr) }
    regions { then_region: One, else_region: One }
    where {
        traits: Traits::SINGLE_BLOCK,
        implicit_terminator: Some(Yield::DEF),
        syntax: syntax::IF,
        verify_together: Some(verify_roles),
        verify: Some(If::verify),
        effects: Effects::OfRegions,
        region_flow: Some(choice_flow),
    }
}

impl If {
    /// The blocks are left without a terminator.
    pub fn build(builder: &mut Builder, condition: &AppliedSet, result_types: &[Type], with_else: bool) -> Self {
        let mut state = OpState::new(Self::DEF).operands(&condition.operands).results(result_types);
        state.regions.extend(branch_regions(builder, with_else));
        Self(builder.create(state.attribute("condition", Attribute::IntegerSet(condition.set.clone()))))
    }

    pub fn condition(self, module: &Module) -> AppliedSet {
        AppliedSet::new(self.set(module).clone(), self.set_operands(module))
    }

    pub fn set_condition(self, module: &mut Module, condition: &AppliedSet) {
        module.set_operands(self.0, &condition.operands);
        module.attributes_mut(self.0).set("condition", Attribute::IntegerSet(condition.set.clone()));
    }

    pub fn then_block(self, module: &Module) -> Block {
        only_block(module, self.then_region(module))
    }

    pub fn else_block(self, module: &Module) -> Option<Block> {
        module.entry_block(self.else_region(module))
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let (inputs, operands) = (Self(op).set(module).inputs(), module.operands(op).len());
        if inputs != operands {
            return Err(format!("has {operands} operands for its condition, whose set takes {inputs}"));
        }
        check_branch(module, op, Yield::DEF)
    }
}

op! {
    /// Ends a block, and hands values to the operation around it.
    Yield = "affine.yield"
    operands { values: Many(ANY) }
    where {
        traits: Traits::TERMINATOR.union(Traits::RETURN_LIKE),
        parents: Some(|| &[For::DEF, If::DEF, Parallel::DEF]),
        syntax: Syntax::Format("attr-dict ($values^ `:` type($values))?"),
        effects: Effects::None,
    }
}

impl Yield {
    pub fn build(builder: &mut Builder, values: &[Value]) -> Self {
        Self(builder.create(OpState::new(Self::DEF).operands(values)))
    }
}
