//! The sequential loops: `scf.for` and `scf.while`.

use loopwright_ir::definition::attributes::UnitAttr;
use loopwright_ir::definition::types::{ANY, I1, SIGNLESS_OR_INDEX};
use loopwright_ir::definition::{Effects, Flow, FlowPoint, Syntax, TypeRule};
use loopwright_ir::{Block, Builder, Module, Op, OpState, Traits, Type, Value, op};

use super::{Yield, syntax};
use crate::arith::IntPredicate;
use crate::structured::{check_block, check_loop, check_types, flow, loop_flow, loop_region, only_block, yielded};

op! {
    /// Runs its body for `lower_bound`, `lower_bound + step` and so on, below `upper_bound`. The step must be positive.
    For = "scf.for"
    operands {
        lower_bound: One(SIGNLESS_OR_INDEX),
        upper_bound: One(SIGNLESS_OR_INDEX),
        step: One(SIGNLESS_OR_INDEX),
        inits: Many(ANY),
    }
    results { results: Many(ANY) }
    attributes { unsigned_cmp = "unsignedCmp": Optional(UnitAttr) }
    regions { region: One }
    where {
        traits: Traits::SINGLE_BLOCK.union(Traits::ALLOCATION_SCOPE).union(Traits::MAY_TRAP),
        implicit_terminator: Some(Yield::DEF),
        type_rules: &[TypeRule::Same(&["lower_bound", "upper_bound", "step"])],
        syntax: syntax::FOR,
        verify: Some(For::verify),
        effects: Effects::OfRegions,
        region_flow: Some(|module, op| loop_flow(module, op, module.results(op))),
    }
}

impl For {
    /// The body is left without a terminator.
    pub fn build(builder: &mut Builder, lower_bound: Value, upper_bound: Value, step: Value, inits: &[Value]) -> Self {
        let region = loop_region(builder, &[builder.ty(step)], inits);
        let state = OpState::new(Self::DEF).operands(&[lower_bound, upper_bound, step]).operands(inits);
        let state = state.results(&builder.types(inits)).region(region);
        Self(builder.create(state))
    }

    /// Whether the bounds and the step are read as unsigned.
    pub fn is_unsigned(self, module: &Module) -> bool {
        self.unsigned_cmp(module).is_some()
    }

    /// How the induction variable compares with the upper bound while the loop goes on.
    pub fn predicate(self, module: &Module) -> IntPredicate {
        if self.is_unsigned(module) { IntPredicate::Ult } else { IntPredicate::Slt }
    }

    pub fn set_bounds(self, module: &mut Module, lower_bound: Value, upper_bound: Value) {
        module.set_operand_group(self.0, 0, &[lower_bound]);
        module.set_operand_group(self.0, 1, &[upper_bound]);
    }

    pub fn set_step(self, module: &mut Module, step: Value) {
        module.set_operand_group(self.0, 2, &[step]);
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

    pub fn yielded(self, module: &Module) -> &[Value] {
        yielded(module, self.body(module))
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let this = Self(op);
        check_loop(module, op, module.ty(this.step(module)), this.inits(module), Yield::DEF)
    }
}

op! {
    /// Runs `before`, whose `scf.condition` passes its values either out as the results, or to `after`, which yields
    /// to `before` again.
    While = "scf.while"
    operands { inits: Many(ANY) }
    results { results: Many(ANY) }
    regions { before: One, after: One }
    where {
        traits: Traits::SINGLE_BLOCK.union(Traits::MAY_TRAP),
        syntax: syntax::WHILE,
        verify: Some(While::verify),
        effects: Effects::OfRegions,
        region_flow: Some(While::flow),
    }
}

impl While {
    /// Both blocks are left without a terminator.
    pub fn build(builder: &mut Builder, inits: &[Value], result_types: &[Type]) -> Self {
        let (before, after) = (loop_region(builder, &[], inits), builder.create_body(result_types).0);
        Self(builder.create(OpState::new(Self::DEF).operands(inits).results(result_types).region(before).region(after)))
    }

    pub fn before_block(self, module: &Module) -> Block {
        only_block(module, self.before(module))
    }

    pub fn after_block(self, module: &Module) -> Block {
        only_block(module, self.after(module))
    }

    pub fn condition(self, module: &Module) -> Condition {
        Condition(module.terminator(self.before_block(module)))
    }

    pub fn yielded(self, module: &Module) -> &[Value] {
        yielded(module, self.after_block(module))
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let this = Self(op);
        let (inits, results) = (module.types(this.inits(module)), module.types(this.results(module)));
        check_block(module, this.before(module), "first region", &inits, Condition::DEF)?;
        check_block(module, this.after(module), "`do` region", &results, Yield::DEF)?;
        check_types(module, this.condition(module).values(module), &results, "the values of its `scf.condition`")?;
        check_types(module, this.yielded(module), &inits, "the values that its `do` region yields")
    }

    fn flow(module: &Module, op: Op) -> Vec<Flow> {
        let this = Self(op);
        let (before, after) = (FlowPoint::Region(this.before(module)), FlowPoint::Region(this.after(module)));
        let (before_block, after_block) = (this.before_block(module), this.after_block(module));
        let condition = module.terminator(before_block);
        vec![
            flow(module, FlowPoint::Outside, before, op, module.arguments(before_block)),
            flow(module, before, after, condition, module.arguments(after_block)),
            flow(module, before, FlowPoint::Outside, condition, this.results(module)),
            flow(module, after, before, module.terminator(after_block), module.arguments(before_block)),
        ]
    }
}

op! {
    /// Decides whether an `scf.while` goes on.
    Condition = "scf.condition"
    operands { condition: One(I1), values: Many(ANY) }
    where {
        traits: Traits::TERMINATOR,
        parents: Some(|| &[While::DEF]),
        syntax: Syntax::Format("`(` $condition `)` attr-dict ($values^ `:` type($values))?"),
        effects: Effects::None,
    }
}

impl Condition {
    pub fn build(builder: &mut Builder, condition: Value, values: &[Value]) -> Self {
        Self(builder.create(OpState::new(Self::DEF).operands(&[condition]).operands(values)))
    }
}
