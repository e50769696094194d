//! The operations that run one region once: `scf.if`, `scf.index_switch` and `scf.execute_region`.

use loopwright_ir::definition::Effects;
use loopwright_ir::definition::attributes::{I64ArrayAttr, UnitAttr};
use loopwright_ir::definition::types::{ANY, I1, INDEX};
use loopwright_ir::{Block, Builder, Module, Op, OpState, Traits, Type, Value, op};
use rustc_hash::FxHashSet;

use super::{Yield, syntax};
use crate::structured::{branch_regions, check_branch, check_types, check_yielding_block, choice_flow, only_block};

op! {
    /// A two-way branch. The `else` region has no block if it is left out.
    If = "scf.if"
    operands { condition: One(I1) }
    results { results: Many(ANY) }
    regions { then_region: One, else_region: One }
    where {
        traits: Traits::SINGLE_BLOCK,
        implicit_terminator: Some(Yield::DEF),
        syntax: syntax::IF,
        verify: Some(|module, op| check_branch(module, op, Yield::DEF)),
        effects: Effects::OfRegions,
        region_flow: Some(choice_flow),
    }
}

impl If {
    /// The blocks are left without a terminator.
    pub fn build(builder: &mut Builder, condition: Value, result_types: &[Type], with_else: bool) -> Self {
        let mut state = OpState::new(Self::DEF).operands(&[condition]).results(result_types);
        state.regions.extend(branch_regions(builder, with_else));
        Self(builder.create(state))
    }

    pub fn then_block(self, module: &Module) -> Block {
        only_block(module, self.then_region(module))
    }

    pub fn else_block(self, module: &Module) -> Option<Block> {
        module.entry_block(self.else_region(module))
    }
}

op! {
    /// Runs the region of the case that equals `selector`, or else the default region.
    IndexSwitch = "scf.index_switch"
    operands { selector: One(INDEX) }
    results { results: Many(ANY) }
    attributes { cases: One(I64ArrayAttr) }
    regions { default_region: One, case_regions: Many }
    where {
        traits: Traits::SINGLE_BLOCK,
        implicit_terminator: Some(Yield::DEF),
        syntax: syntax::INDEX_SWITCH,
        verify: Some(IndexSwitch::verify),
        effects: Effects::OfRegions,
        region_flow: Some(choice_flow),
    }
}

impl IndexSwitch {
    pub fn default_block(self, module: &Module) -> Block {
        only_block(module, self.default_region(module))
    }

    /// Each case's value with its block.
    pub fn case_blocks(self, module: &Module) -> impl Iterator<Item = (i64, Block)> {
        let blocks = self.case_regions(module).iter().map(|&region| only_block(module, region));
        self.cases(module).iter().copied().zip(blocks)
    }

    /// The block that runs when the selector is `value`.
    pub fn block_for(self, module: &Module, value: i64) -> Block {
        let case = self.case_blocks(module).find(|&(case, _)| case == value);
        case.map_or_else(|| self.default_block(module), |(_, block)| block)
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let this = Self(op);
        if this.cases(module).len() != this.case_regions(module).len() {
            return Err("needs one region for each case value".into());
        }
        let mut seen = FxHashSet::default();
        for (&case, &region) in this.cases(module).iter().zip(this.case_regions(module)) {
            if !seen.insert(case) {
                return Err(format!("has case {case} twice"));
            }
            check_yielding_block(module, op, region, &format!("case {case}"), &[], Yield::DEF)?;
        }
        check_yielding_block(module, op, this.default_region(module), "default case", &[], Yield::DEF)
    }
}

op! {
    /// Runs a region of any number of blocks, until one ends in `scf.yield`.
    ExecuteRegion = "scf.execute_region"
    results { results: Many(ANY) }
    attributes { no_inline: Optional(UnitAttr) }
    regions { region: One }
    where {
        traits: Traits::MAY_TRAP,
        syntax: syntax::EXECUTE_REGION,
        verify: Some(ExecuteRegion::verify),
        effects: Effects::OfRegions,
        region_flow: Some(choice_flow),
    }
}

impl ExecuteRegion {
    pub fn entry_block(self, module: &Module) -> Block {
        only_block(module, self.region(module))
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let region = Self(op).region(module);
        let entry = module.entry_block(region).ok_or("needs at least one block")?;
        check_types(module, module.arguments(entry), &[], "the arguments of its first block")?;
        let results = module.types(module.results(op));
        let mut exits = module.blocks(region).filter_map(|block| module.cast::<Yield>(module.last_op(block)?));
        exits.try_for_each(|exit| check_types(module, exit.values(module), &results, "the values that it yields"))
    }
}
