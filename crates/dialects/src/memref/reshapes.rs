//! Views that keep the order of the elements and change the shape.

use loopwright_ir::definition::attributes::I64ArrayAttr;
use loopwright_ir::definition::types::{ANY_MEMREF, INDEX, is_signless};
use loopwright_ir::definition::{EffectKind, Effects, Folded, Syntax, TypeConstraint};
use loopwright_ir::{
    Attribute, Builder, Dim, Layout, MemRefType, Module, Op, OpState, Strided, Traits, Type, TypeKind, Value, op,
};

use super::Mixed;
use super::constraints::{
    ReassociationAttr, STRIDED, check_same_element_and_space, has_identity_layout, may_agree, product, ranked, spell,
    spell_list,
};

const SHAPE: TypeConstraint = TypeConstraint::new("a memref of signless integers or indices with rank 1", |ty| {
    ty.as_memref().is_some_and(|ty| ty.rank() == 1 && (is_signless(ty.element) || ty.element.is_index()))
});

op! {
    /// A dense memref under the sizes that another memref holds.
    Reshape = "memref.reshape"
    operands { source: One(ANY_MEMREF), shape: One(SHAPE) }
    results { result: One(ANY_MEMREF) }
    where {
        result_name: Some(super::syntax::result_name),
        traits: Traits::MAY_TRAP,
        syntax: Syntax::Format("$source `(` $shape `)` attr-dict `:` functional-type(operands, results)"),
        verify: Some(Reshape::verify),
        effects: Effects::Listed(|module, op| vec![EffectKind::Read.on(Reshape(op).shape(module))]),
        view_source: Some(|module, op| Reshape(op).source(module)),
    }
}

impl Reshape {
    pub fn build(builder: &mut Builder, source: Value, shape: Value, ty: Type) -> Value {
        builder.create_value(OpState::new(Self::DEF).operands(&[source, shape]).results(&[ty]))
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let (source, result) = (module.ty(Self(op).source(module)), module.ty(Self(op).result(module)));
        if source.element() != result.element() {
            return Err("cannot change the element type".into());
        }
        if [source, result].iter().filter_map(|ty| ty.as_memref()).any(|ty| !has_identity_layout(ty)) {
            return Err("needs a source and a result with the identity layout".into());
        }
        let length = ranked(module, Self(op).shape(module)).shape[0];
        match result.as_memref().map(MemRefType::rank) {
            Some(rank) if length != Some(rank as i64) => {
                Err(format!("needs a shape of {rank} sizes for a result of that rank, not {}", spell(length)))
            }
            _ => Ok(()),
        }
    }
}

op! {
    /// Splits each dimension into a group of dimensions.
    ExpandShape = "memref.expand_shape"
    operands { source: One(STRIDED), dynamic_output_shape: Many(INDEX) }
    results { result: One(STRIDED) }
    attributes { reassociation: One(ReassociationAttr), static_output_shape: One(I64ArrayAttr) }
    where {
        result_name: Some(super::syntax::result_name),
        syntax: super::syntax::EXPAND_SHAPE,
        traits: Traits::MAY_TRAP,
        verify: Some(ExpandShape::verify),
        effects: Effects::None,
        fold: Some(ExpandShape::fold),
        view_source: Some(|module, op| ExpandShape(op).source(module)),
    }
}

impl ExpandShape {
    pub fn build(builder: &mut Builder, source: Value, groups: &[Vec<usize>], output_shape: &[Mixed]) -> Value {
        let shape: Vec<Dim> = output_shape.iter().map(|size| size.as_static()).collect();
        let source_type = ranked(builder, source);
        let ty = MemRefType { layout: Self::layout(source_type, groups, &shape), shape, ..source_type.clone() };
        let (statics, values) = Mixed::split(output_shape);
        let state = OpState::new(Self::DEF)
            .operand_groups(&[&[source], &values])
            .attribute("reassociation", ReassociationAttr::attribute(groups))
            .attribute("static_output_shape", statics);
        builder.create_value(state.results(&[Type::new(TypeKind::MemRef(ty))]))
    }

    pub fn output_shape(self, module: &Module) -> Vec<Mixed> {
        Mixed::join(self.static_output_shape(module), self.dynamic_output_shape(module))
    }

    fn layout(source: &MemRefType, groups: &[Vec<usize>], shape: &[Dim]) -> Layout {
        let Some(outer) = source.strided().filter(|_| !has_identity_layout(source)) else {
            return Layout::Identity;
        };
        let mut strides = vec![Some(1); shape.len()];
        for (group, mut stride) in groups.iter().zip(outer.strides) {
            for &dimension in group.iter().rev() {
                strides[dimension] = stride;
                stride = product(stride, shape[dimension]);
            }
        }
        Layout::Strided(Strided { strides, offset: outer.offset })
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let (expand, groups) = (Self(op), Self(op).reassociation(module));
        check_same_element_and_space(module.ty(expand.source(module)), module.ty(expand.result(module)))?;
        let (source, result) = (ranked(module, expand.source(module)), ranked(module, expand.result(module)));
        check_groups(&source.shape, &result.shape, &groups)?;
        check_layout(result, &Self::layout(source, &groups, &result.shape))?;
        Mixed::check(
            "output sizes",
            result.rank(),
            expand.static_output_shape(module),
            expand.dynamic_output_shape(module),
        )?;
        let mut sizes = result.shape.iter().zip(expand.output_shape(module));
        if sizes.any(|(&stated, given)| stated.is_some() && stated != given.as_static()) {
            return Err("needs an output_shape that has the static sizes of its result type".into());
        }
        Ok(())
    }

    /// With two dynamic sizes in a group, expanding what was collapsed may divide the elements another way.
    fn fold(module: &Module, op: Op, _: &[Option<Attribute>]) -> Option<Vec<Folded>> {
        let (source, result, groups) =
            (Self(op).source(module), Self(op).result(module), Self(op).reassociation(module));
        let shape = &ranked(module, result).shape;
        let is_determined = |group: &Vec<usize>| match group.iter().filter(|&&at| shape[at].is_none()).count() {
            0 => true,
            1 => group.iter().all(|&at| shape[at] != Some(0)),
            _ => false,
        };
        let undone = module
            .defined_by::<CollapseShape>(source)
            .filter(|collapse| collapse.reassociation(module) == groups && groups.iter().all(is_determined));
        first_of_type(module, [Some(source), undone.map(|collapse| collapse.source(module))], result)
    }
}

op! {
    /// Merges each group of dimensions, which must be contiguous in memory, into one.
    CollapseShape = "memref.collapse_shape"
    operands { source: One(STRIDED) }
    results { result: One(STRIDED) }
    attributes { reassociation: One(ReassociationAttr) }
    where {
        result_name: Some(super::syntax::result_name),
        traits: Traits::MAY_TRAP,
        syntax: Syntax::Format("$source $reassociation attr-dict `:` type($source) `into` type($result)"),
        verify: Some(CollapseShape::verify),
        effects: Effects::None,
        fold: Some(CollapseShape::fold),
        view_source: Some(|module, op| CollapseShape(op).source(module)),
    }
}

impl CollapseShape {
    /// The source's type must not rule out that the groups are contiguous.
    pub fn build(builder: &mut Builder, source: Value, groups: &[Vec<usize>]) -> Value {
        let source_type = ranked(builder, source);
        let ty = MemRefType {
            shape: groups.iter().map(|group| group_size(&source_type.shape, group)).collect(),
            layout: Self::layout(source_type, groups).expect("the groups may be contiguous"),
            ..source_type.clone()
        };
        let state = OpState::new(Self::DEF).operands(&[source]).results(&[Type::new(TypeKind::MemRef(ty))]);
        builder.create_value(state.attribute("reassociation", ReassociationAttr::attribute(groups)))
    }

    /// Whether the type alone shows that the dimensions of each group follow each other in memory.
    pub fn is_always_possible(source: &MemRefType, groups: &[Vec<usize>]) -> bool {
        let is_contiguous = |strides: &[Dim], group: &Vec<usize>| {
            let long: Vec<usize> = group.iter().copied().filter(|&at| source.shape[at] != Some(1)).collect();
            long.windows(2).all(|pair| {
                strides[pair[0]].is_some() && strides[pair[0]] == product(strides[pair[1]], source.shape[pair[1]])
            })
        };
        let strided = source.strided().filter(|_| Self::layout(source, groups).is_some());
        has_identity_layout(source)
            || strided.is_some_and(|layout| groups.iter().all(|group| is_contiguous(&layout.strides, group)))
    }

    /// `None` if a group is known not to be contiguous.
    fn layout(source: &MemRefType, groups: &[Vec<usize>]) -> Option<Layout> {
        if has_identity_layout(source) {
            return Some(Layout::Identity);
        }
        let (outer, shape) = (source.strided()?, &source.shape);
        let group_stride = |group: &Vec<usize>| {
            // The stride of a dimension of size 1 means nothing, and a dynamic size may turn out to be 1.
            let last = group.iter().copied().rfind(|&at| shape[at] != Some(1)).unwrap_or(group[0]);
            let stride = outer.strides[last].filter(|_| shape[last].is_some() || last == group[0]);
            let mut expected = stride;
            let is_contiguous = group.windows(2).rev().all(|pair| {
                expected = product(expected, shape[pair[1]]);
                shape[pair[0]] == Some(1) || may_agree(expected, outer.strides[pair[0]])
            });
            is_contiguous.then_some(stride)
        };
        let strides = groups.iter().map(group_stride).collect::<Option<_>>()?;
        Some(Layout::Strided(Strided { strides, offset: outer.offset }))
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let (collapse, groups) = (Self(op), Self(op).reassociation(module));
        check_same_element_and_space(module.ty(collapse.source(module)), module.ty(collapse.result(module)))?;
        let (source, result) = (ranked(module, collapse.source(module)), ranked(module, collapse.result(module)));
        check_groups(&result.shape, &source.shape, &groups)?;
        check_layout(result, &Self::layout(source, &groups).ok_or("cannot merge dimensions that are not contiguous")?)
    }

    fn fold(module: &Module, op: Op, _: &[Option<Attribute>]) -> Option<Vec<Folded>> {
        let (source, groups) = (Self(op).source(module), Self(op).reassociation(module));
        let undone = module.defined_by::<ExpandShape>(source).filter(|expand| expand.reassociation(module) == groups);
        first_of_type(module, [Some(source), undone.map(|expand| expand.source(module))], Self(op).result(module))
    }
}

fn first_of_type(module: &Module, candidates: [Option<Value>; 2], like: Value) -> Option<Vec<Folded>> {
    let found = candidates.into_iter().flatten().find(|&value| module.ty(value) == module.ty(like))?;
    Some(vec![Folded::Value(found)])
}

pub(crate) fn group_size(expanded: &[Dim], group: &[usize]) -> Dim {
    group.iter().try_fold(1_i64, |size, &dimension| size.checked_mul(expanded[dimension]?))
}

pub(crate) fn check_groups(collapsed: &[Dim], expanded: &[Dim], groups: &[Vec<usize>]) -> Result<(), String> {
    if groups.len() != collapsed.len() {
        return Err(format!("needs one group for each collapsed dimension: {}, not {}", collapsed.len(), groups.len()));
    }
    if groups.is_empty() {
        let are_units = expanded.iter().all(|&size| size == Some(1));
        return if are_units { Ok(()) } else { Err("can pair rank 0 only with dimensions of size 1".into()) };
    }
    if groups.iter().any(Vec::is_empty) || !groups.iter().flatten().copied().eq(0..expanded.len()) {
        return Err(format!("needs non-empty groups that list the {} expanded dimensions in order", expanded.len()));
    }
    for (dimension, (group, &stated)) in groups.iter().zip(collapsed).enumerate() {
        let size = group_size(expanded, group);
        if size != stated {
            let (size, stated) = (spell(size), spell(stated));
            return Err(format!("has a group of size {size} for collapsed dimension {dimension}, of size {stated}"));
        }
    }
    Ok(())
}

fn check_layout(result: &MemRefType, expected: &Layout) -> Result<(), String> {
    match expected {
        _ if result.layout == *expected => Ok(()),
        Layout::Strided(Strided { strides, offset }) => {
            Err(format!("must give the layout strided<{}, offset: {}>", spell_list(strides), spell(*offset)))
        }
        _ => Err("must give the identity layout, as its source has".into()),
    }
}
