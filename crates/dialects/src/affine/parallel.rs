//! `affine.parallel`, and how its attributes encode a list of loops.

use std::sync::Arc;

use loopwright_ir::definition::attributes::MapAttr;
use loopwright_ir::definition::types::{ANY, INDEX};
use loopwright_ir::definition::{AttributeKind, Effects};
use loopwright_ir::text::limits::check_loop_count;
use loopwright_ir::{
    AffineMap, Attribute, Block, Builder, DenseElements, Module, Op, OpState, Traits, Type, TypeKind, Value, op,
};

use super::{AppliedMap, Yield, syntax, verify_roles};
use crate::arith::AtomicRmwKind;
use crate::shaped::items;
use crate::structured::{check_yielding_block, loop_flow, loop_region, only_block, yielded};

op! {
    /// A nest of loops whose iterations may run in any order. Each result reduces what all the iterations yield,
    /// starting from the identity of its reduction.
    Parallel = "affine.parallel"
    operands { map_operands: Many(INDEX) }
    results { results: Many(ANY) }
    attributes {
        reductions: One(Reductions),
        lower_map = "lowerBoundsMap": One(MapAttr),
        lower_groups = "lowerBoundsGroups": One(GroupSizes),
        upper_map = "upperBoundsMap": One(MapAttr),
        upper_groups = "upperBoundsGroups": One(GroupSizes),
        steps: One(Steps),
    }
    regions { region: One }
    where {
        traits: Traits::SINGLE_BLOCK.union(Traits::ALLOCATION_SCOPE).union(Traits::PARALLEL).union(Traits::INLINE_MAP),
        implicit_terminator: Some(Yield::DEF),
        syntax: syntax::PARALLEL,
        verify_together: Some(verify_roles),
        verify: Some(Parallel::verify),
        effects: Effects::OfRegions,
        region_flow: Some(|module, op| loop_flow(module, op, &[])),
    }
}

/// One loop of an [`affine.parallel`](Parallel), with bounds as in `affine.for`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParallelLoop {
    pub lower: AppliedMap,
    pub upper: AppliedMap,
    pub step: i64,
}

impl Parallel {
    /// The body is left without a terminator.
    pub fn build(builder: &mut Builder, loops: &[ParallelLoop], reductions: &[(AtomicRmwKind, Type)]) -> Self {
        let (kinds, types): (Vec<_>, Vec<_>) = reductions.iter().map(|&(kind, ty)| (kind.attribute(), ty)).unzip();
        let state = OpState::new(Self::DEF)
            .attribute("reductions", Attribute::Array(kinds.into()))
            .results(&types)
            .region(loop_region(builder, &vec![Type::index(); loops.len()], &[]));
        let this = Self(builder.create(state));
        this.set_loops(builder, loops);
        this
    }

    /// The expressions of all the lower bounds, in the order of the loops.
    pub fn lower_bounds(self, module: &Module) -> AppliedMap {
        let map = self.lower_map(module);
        AppliedMap::new(map.clone(), &self.map_operands(module)[..map.inputs()])
    }

    /// The expressions of all the upper bounds, in the order of the loops.
    pub fn upper_bounds(self, module: &Module) -> AppliedMap {
        AppliedMap::new(self.upper_map(module).clone(), &self.map_operands(module)[self.lower_map(module).inputs()..])
    }

    pub fn loops(self, module: &Module) -> Vec<ParallelLoop> {
        let lower = self.lower_groups(module).split(&self.lower_bounds(module));
        let upper = self.upper_groups(module).split(&self.upper_bounds(module));
        let loops = lower.into_iter().zip(upper).zip(self.steps(module));
        loops.map(|((lower, upper), step)| ParallelLoop { lower, upper, step }).collect()
    }

    /// Changes the bounds and steps. There must be a loop for each argument of the body.
    pub fn set_loops(self, module: &mut Module, loops: &[ParallelLoop]) {
        let lower = AppliedMap::concatenate(loops.iter().map(|each| &each.lower));
        let upper = AppliedMap::concatenate(loops.iter().map(|each| &each.upper));
        self.set_bounds(module, &lower, &upper);
        let attributes = module.attributes_mut(self.0);
        attributes.set("lowerBoundsGroups", GroupSizes::attribute(loops.iter().map(|each| each.lower.results().len())));
        attributes.set("upperBoundsGroups", GroupSizes::attribute(loops.iter().map(|each| each.upper.results().len())));
        attributes.set("steps", Steps::attribute(loops.iter().map(|each| each.step)));
    }

    /// Changes the expressions of the bounds, but not which loop each belongs to.
    pub fn set_bounds(self, module: &mut Module, lower: &AppliedMap, upper: &AppliedMap) {
        module.set_operands(self.0, &[&lower.operands[..], &upper.operands].concat());
        module.attributes_mut(self.0).set("lowerBoundsMap", Attribute::AffineMap(lower.map.clone()));
        module.attributes_mut(self.0).set("upperBoundsMap", Attribute::AffineMap(upper.map.clone()));
    }

    pub fn body(self, module: &Module) -> Block {
        only_block(module, self.region(module))
    }

    pub fn induction_variables(self, module: &Module) -> &[Value] {
        module.arguments(self.body(module))
    }

    pub fn yielded(self, module: &Module) -> &[Value] {
        yielded(module, self.body(module))
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let this = Self(op);
        let steps = this.steps(module);
        check_loop_count(steps.len())?;
        if steps.iter().any(|&step| step <= 0) {
            return Err("needs its steps to be positive".into());
        }
        let (lower, upper) = (this.lower_map(module), this.upper_map(module));
        this.lower_groups(module).check(lower, steps.len(), "lower")?;
        this.upper_groups(module).check(upper, steps.len(), "upper")?;
        if lower.inputs() + upper.inputs() != this.map_operands(module).len() {
            return Err("needs an operand for each input of its lower bounds, and then of its upper bounds".into());
        }
        let (reductions, results) = (this.reductions(module), module.types(this.results(module)));
        if reductions.len() != results.len() {
            return Err("needs one reduction for each result".into());
        }
        if let Some((&kind, ty)) = reductions.iter().zip(results).find(|&(&kind, ty)| !kind.applies_to(ty)) {
            return Err(format!("cannot reduce {ty} with \"{}\"", AtomicRmwKind::DEF.keywords(kind as u64)));
        }
        check_yielding_block(module, op, this.region(module), "body", &vec![Type::index(); steps.len()], Yield::DEF)
    }
}

/// How many expressions of a map belong to each loop: a `tensor<Nxi32>`.
#[derive(Clone, Copy)]
pub struct GroupSizes<'a> {
    count: usize,
    elements: &'a DenseElements,
}

impl AttributeKind for GroupSizes<'_> {
    type Output<'a> = GroupSizes<'a>;
    const DESCRIPTION: &'static str = "a dense list of i32";

    fn read(attribute: &Attribute) -> Option<GroupSizes<'_>> {
        let Attribute::Dense(elements) = attribute else { return None };
        let [Some(count)] = elements.ty.shape()?[..] else { return None };
        (elements.ty.element()? == Type::i32()).then_some(GroupSizes { count: count as usize, elements })
    }
}

impl GroupSizes<'_> {
    pub(super) fn attribute(sizes: impl Iterator<Item = usize>) -> Attribute {
        let mut sizes: Vec<_> = sizes.map(|size| size as u32).collect();
        let shape = vec![Some(sizes.len() as i64)];
        let is_splat = !sizes.is_empty() && sizes.iter().all(|&size| size == sizes[0]);
        if is_splat {
            sizes.truncate(1);
        }
        let ty = Type::new(TypeKind::Tensor { shape, element: Type::i32(), encoding: None });
        let data = sizes.into_iter().flat_map(u32::to_le_bytes).collect();
        Attribute::Dense(Arc::new(DenseElements { ty, is_splat, data }))
    }

    pub fn sizes(self) -> impl Iterator<Item = usize> {
        let sizes = self.elements.data.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes) as usize);
        sizes.cycle().take(self.count)
    }

    fn split(self, all: &AppliedMap) -> Vec<AppliedMap> {
        let mut results = all.results().iter().cloned();
        self.sizes().map(|size| all.with_results(results.by_ref().take(size).collect())).collect()
    }

    fn check(self, map: &AffineMap, loops: usize, which: &str) -> Result<(), String> {
        if self.count != loops || self.sizes().any(|size| size == 0) {
            return Err(format!("needs at least one {which} bound for each of its {loops} loops"));
        }
        if self.sizes().sum::<usize>() != map.results().len() {
            return Err(format!("needs the groups of its {which} bounds to add up to the results of their map"));
        }
        Ok(())
    }
}

pub struct Steps;

impl AttributeKind for Steps {
    type Output<'a> = Vec<i64>;
    const DESCRIPTION: &'static str = "an array of i64";

    fn read(attribute: &Attribute) -> Option<Vec<i64>> {
        items(attribute, |item| item.as_integer().filter(|_| item.ty() == Some(Type::i64())))
    }
}

impl Steps {
    pub(super) fn attribute(steps: impl Iterator<Item = i64>) -> Attribute {
        Attribute::Array(steps.map(|step| Attribute::integer(step, Type::i64())).collect())
    }
}

pub struct Reductions;

impl AttributeKind for Reductions {
    type Output<'a> = Vec<AtomicRmwKind>;
    const DESCRIPTION: &'static str = "an array of kinds of reduction";

    fn read(attribute: &Attribute) -> Option<Vec<AtomicRmwKind>> {
        items(attribute, AtomicRmwKind::read)
    }
}
