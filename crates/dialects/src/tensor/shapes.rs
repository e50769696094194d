//! Operations that ask for the shape of a tensor, or change it and keep the order of the elements.

use loopwright_ir::definition::attributes::I64ArrayAttr;
use loopwright_ir::definition::types::{INDEX, is_signless};
use loopwright_ir::definition::{Effects, Folded, Syntax, TypeConstraint};
use loopwright_ir::{Attribute, Builder, Module, Op, OpState, Traits, Type, Use, Value, op};

use super::{Empty, ExtractSlice, Insert, InsertSlice, check_same_element, result_name};
use crate::linalg::Structured;
use crate::memref::{self, Mixed, ReassociationAttr, check_groups, group_size};
use crate::shaped::{RANKED_TENSOR, TENSOR, element_count, may_have_same_shape, require, shape};

const WITH_DIMENSIONS: TypeConstraint = TypeConstraint::new("a tensor that may have a dimension", |ty| {
    ty.is_tensor() && ty.shape().is_none_or(|shape| !shape.is_empty())
});
const SHAPE: TypeConstraint = TypeConstraint::new("a tensor of signless integers or indices with rank 1", |ty| {
    let element = ty.element_or_self();
    ty.is_tensor() && ty.shape().is_some_and(|shape| shape.len() == 1) && (is_signless(element) || element.is_index())
});

op! {
    /// The size of one dimension.
    Dim = "tensor.dim"
    operands { source: One(WITH_DIMENSIONS), index: One(INDEX) }
    results { result: One(INDEX) }
    where {
        result_name: Some(result_name),
        traits: Traits::MAY_TRAP,
        syntax: Syntax::Format("attr-dict $source `,` $index `:` type($source)"),
        effects: Effects::None,
        fold: Some(Dim::fold),
    }
}

impl Dim {
    /// How many operations that keep the shape are looked through.
    const DEPTH: usize = 64;

    pub fn build(builder: &mut Builder, source: Value, index: Value) -> Value {
        builder.create_value(OpState::new(Self::DEF).operands(&[source, index]).results(&[Type::index()]))
    }

    /// The size of a dimension, if a type or the operation that made the tensor gives it.
    pub fn known_size(module: &Module, mut tensor: Value, dimension: usize) -> Option<Mixed> {
        for _ in 0..Self::DEPTH {
            if let Some(shape) = module.ty(tensor).shape()
                && let Some(size) = *shape.get(dimension)?
            {
                return Some(Mixed::Static(size));
            }
            let op = module.defining_op(tensor)?;
            let same_shape = (module.cast::<Cast>(op).map(|cast| cast.source(module)))
                .or_else(|| Some(module.cast::<Insert>(op)?.dest(module)))
                .or_else(|| Some(module.cast::<InsertSlice>(op)?.dest(module)))
                .or_else(|| Structured::of(module, op)?.destination_of(module, tensor));
            let Some(source) = same_shape else {
                let sizes = (module.cast::<Empty>(op).map(|empty| empty.sizes(module)))
                    .or_else(|| Some(module.cast::<ExtractSlice>(op)?.result_sizes(module)))
                    .or_else(|| Some(module.cast::<ExpandShape>(op)?.output_shape(module)));
                return sizes?.get(dimension).copied();
            };
            tensor = source;
        }
        None
    }

    fn fold(module: &Module, op: Op, constants: &[Option<Attribute>]) -> Option<Vec<Folded>> {
        let dimension = constants[1].as_ref()?.as_integer()?.try_into().ok()?;
        Some(vec![Self::known_size(module, Self(op).source(module), dimension)?.into()])
    }
}

op! {
    /// The number of dimensions.
    Rank = "tensor.rank"
    operands { tensor: One(TENSOR) }
    results { result: One(INDEX) }
    where {
        result_name: Some(result_name),
        syntax: Syntax::Format("$tensor attr-dict `:` type($tensor)"),
        effects: Effects::None,
        fold: Some(|module, op, _| {
            Some(vec![Folded::Constant(Attribute::index(module.ty(Rank(op).tensor(module)).shape()?.len() as i64))])
        }),
    }
}

op! {
    /// The same tensor under a type that says more or less of its shape.
    Cast = "tensor.cast"
    operands { source: One(TENSOR) }
    results { result: One(TENSOR) }
    where {
        result_name: Some(result_name),
        traits: Traits::MAY_TRAP,
        syntax: Syntax::Format("$source attr-dict `:` type($source) `to` type($result)"),
        verify: Some(|module, op| {
            let (source, result) = (Cast(op).source(module), Cast(op).result(module));
            check_same_element(module, &[source, result])?;
            require(
                may_have_same_shape(module.ty(source), module.ty(result)),
                "cannot change a static size or the rank",
            )
        }),
        effects: Effects::None,
        fold: Some(|module, op, _| {
            let source = Cast(op).source(module);
            first_of_result_type(
                module,
                op,
                [Some(source), module.defined_by::<Cast>(source).map(|cast| cast.source(module))],
            )
        }),
    }
}

impl Cast {
    /// `source` itself, if it has the type.
    pub fn build(builder: &mut Builder, source: Value, ty: Type) -> Value {
        if builder.ty(source) == ty {
            return source;
        }
        builder.create_value(OpState::new(Self::DEF).operands(&[source]).results(&[ty]))
    }
}

fn first_of_result_type(module: &Module, op: Op, candidates: [Option<Value>; 2]) -> Option<Vec<Folded>> {
    let ty = module.ty(module.results(op)[0]);
    Some(vec![Folded::Value(candidates.into_iter().flatten().find(|&value| module.ty(value) == ty)?)])
}

op! {
    /// The same elements under the sizes that another tensor holds.
    Reshape = "tensor.reshape"
    operands { source: One(TENSOR), shape: One(SHAPE) }
    results { result: One(TENSOR) }
    where {
        result_name: Some(result_name),
        traits: Traits::MAY_TRAP,
        syntax: Syntax::Format("$source `(` $shape `)` attr-dict `:` functional-type(operands, results)"),
        verify: Some(Reshape::verify),
        effects: Effects::None,
    }
}

impl Reshape {
    pub fn source_use(self) -> Use {
        Use { op: self.0, index: 0 }
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let (source, result) = (Self(op).source(module), Self(op).result(module));
        check_same_element(module, &[source, result])?;
        let Some(sizes) = module.ty(result).shape() else { return Ok(()) };
        require(
            shape(module, Self(op).shape(module)) == [Some(sizes.len() as i64)],
            "needs a size for each dimension",
        )?;
        let count = |value| element_count(&module.ty(value).shape()?);
        require(memref::may_agree(count(source), count(result)), "cannot change the number of elements")
    }
}

op! {
    /// Merges each group of dimensions into one.
    CollapseShape = "tensor.collapse_shape"
    operands { source: One(RANKED_TENSOR) }
    results { result: One(RANKED_TENSOR) }
    attributes { reassociation: One(ReassociationAttr) }
    where {
        result_name: Some(result_name),
        syntax: Syntax::Format("$source $reassociation attr-dict `:` type($source) `into` type($result)"),
        verify: Some(|module, op| {
            let this = CollapseShape(op);
            check_reassociation(module, this.result(module), this.source(module), &this.reassociation(module))
        }),
        effects: Effects::None,
        fold: Some(|module, op, _| {
            let (source, groups) = (CollapseShape(op).source(module), CollapseShape(op).reassociation(module));
            let undone = module.defined_by::<ExpandShape>(source).filter(|first| first.reassociation(module) == groups);
            first_of_result_type(module, op, [Some(source), undone.map(|first| first.source(module))])
        }),
    }
}

impl CollapseShape {
    pub fn source_use(self) -> Use {
        Use { op: self.0, index: 0 }
    }

    pub fn build(builder: &mut Builder, source: Value, groups: &[Vec<usize>]) -> Value {
        let sizes = shape(builder, source);
        let ty = Type::tensor(
            groups.iter().map(|group| group_size(&sizes, group)).collect(),
            builder.ty(source).element_or_self(),
        );
        let state = OpState::new(Self::DEF).operands(&[source]).results(&[ty]);
        builder.create_value(state.attribute("reassociation", ReassociationAttr::attribute(groups)))
    }
}

op! {
    /// Splits each dimension into a group of them.
    ExpandShape = "tensor.expand_shape"
    operands { source: One(RANKED_TENSOR), dynamic_output_shape: Many(INDEX) }
    results { result: One(RANKED_TENSOR) }
    attributes { reassociation: One(ReassociationAttr), static_output_shape: One(I64ArrayAttr) }
    where {
        result_name: Some(result_name),
        traits: Traits::MAY_TRAP,
        syntax: memref::EXPAND_SHAPE,
        verify: Some(ExpandShape::verify),
        effects: Effects::None,
        fold: Some(|module, op, _| {
            let source = ExpandShape(op).source(module);
            let is_static = |value: &Value| !shape(module, *value).contains(&None);
            let undone = module.defined_by::<CollapseShape>(source).map(|first| first.source(module));
            first_of_result_type(module, op, [Some(source), undone.filter(is_static)])
        }),
    }
}

impl ExpandShape {
    pub fn build(builder: &mut Builder, source: Value, groups: &[Vec<usize>], sizes: &[Mixed]) -> Value {
        let ty =
            Type::tensor(sizes.iter().map(|size| size.as_static()).collect(), builder.ty(source).element_or_self());
        let (statics, dynamic) = Mixed::split(sizes);
        let state = OpState::new(Self::DEF).operand_groups(&[&[source], &dynamic]).results(&[ty]);
        let state = state.attribute("static_output_shape", statics);
        builder.create_value(state.attribute("reassociation", ReassociationAttr::attribute(groups)))
    }

    pub fn output_shape(self, module: &Module) -> Vec<Mixed> {
        Mixed::join(self.static_output_shape(module), self.dynamic_output_shape(module))
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let (this, stated) = (Self(op), shape(module, Self(op).result(module)));
        check_reassociation(module, this.source(module), this.result(module), &this.reassociation(module))?;
        Mixed::check(
            "output sizes",
            stated.len(),
            this.static_output_shape(module),
            this.dynamic_output_shape(module),
        )?;
        let given: Vec<_> = this.output_shape(module).into_iter().map(Mixed::as_static).collect();
        require(
            memref::shapes_may_agree(&stated, &given),
            "needs an output_shape that has the sizes of its result type",
        )
    }
}

fn check_reassociation(
    module: &Module,
    collapsed: Value,
    expanded: Value,
    groups: &[Vec<usize>],
) -> Result<(), String> {
    check_same_element(module, &[collapsed, expanded])?;
    check_groups(&shape(module, collapsed), &shape(module, expanded), groups)
}
