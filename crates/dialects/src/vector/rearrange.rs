//! Operations whose every lane is a fixed lane of an operand.

use loopwright_ir::definition::attributes::I64ArrayAttr;
use loopwright_ir::definition::types::VECTOR;
use loopwright_ir::definition::{Effects, Folded, Syntax, TypeRule};
use loopwright_ir::{Builder, Module, Op, OpState, Type, Value, op};

use super::{VectorOp, dimensions, element_count, lane_at, lane_indices, require, vector_type, with_dimensions};
use crate::KnownOp;
use crate::shaped::{IntegersAttr, is_permutation};

/// For each result of a rearrangement of vectors of fixed size, where each of its lanes comes from. The lanes of the
/// operands are counted one operand after the other.
pub fn picked_lanes(module: &Module, op: Op) -> Option<Vec<Vec<usize>>> {
    let KnownOp::Vector(known) = KnownOp::of(module, op)? else { return None };
    let shape = |value: Option<&Value>| Some(&module.ty(*value?).as_vector()?.shape[..]);
    let (source, result) = (shape(module.operands(op).first())?, shape(module.results(op).first())?);
    let (count, lanes) = (source.iter().product::<i64>() as usize, 0..result.iter().product::<i64>() as usize);
    let each = |pick: &dyn Fn(Vec<i64>) -> usize| lane_indices(result).map(pick).collect();
    Some(vec![match known {
        VectorOp::ShapeCast(_) => lanes.collect(),
        VectorOp::Interleave(_) => lanes.map(|lane| lane / 2 + lane % 2 * count).collect(),
        VectorOp::Deinterleave(_) => {
            return Some([0, 1].map(|odd| lanes.clone().map(|lane| 2 * lane + odd).collect()).into());
        }
        VectorOp::Transpose(transpose) => each(&|indices| {
            let mut original = indices.clone();
            transpose
                .permutation(module)
                .iter()
                .zip(indices)
                .for_each(|(&from, index)| original[from as usize] = index);
            lane_at(source, original)
        }),
        VectorOp::ExtractStridedSlice(extract) => {
            let offsets = extract.offsets(module);
            each(&|indices| {
                lane_at(source, indices.iter().enumerate().map(|(at, index)| index + offsets.get(at).unwrap_or(&0)))
            })
        }
        VectorOp::InsertStridedSlice(insert) => {
            let (offsets, part) =
                (insert.offsets(module), [&vec![1; result.len() - source.len()][..], source].concat());
            each(&|indices| {
                let inner = indices.iter().zip(&offsets).map(|(index, offset)| index - offset);
                let is_inside = inner.clone().zip(&part).all(|(index, &size)| (0..size).contains(&index));
                if is_inside { lane_at(&part, inner) } else { count + lane_at(result, indices) }
            })
        }
        _ => return None,
    }])
}

op! {
    /// The same lanes in the same order, under another shape.
    ShapeCast = "vector.shape_cast"
    operands { source: One(VECTOR) }
    results { result: One(VECTOR) }
    where {
        syntax: Syntax::Format("$source attr-dict `:` type($source) `to` type($result)"),
        verify: Some(|module, op| {
            let [from, to] = [ShapeCast(op).source(module), ShapeCast(op).result(module)].map(|value| {
                let vector = vector_type(module, value);
                (vector.element, element_count(vector), vector.scalable.iter().filter(|&&scales| scales).count())
            });
            require(from == to, "must keep the element type and the number of elements")
        }),
        effects: Effects::None,
        fold: Some(|module, op, _| {
            let (source, ty) = (ShapeCast(op).source(module), module.ty(ShapeCast(op).result(module)));
            let earlier = module.defined_by::<ShapeCast>(source).map(|first| first.source(module));
            Some(vec![Folded::Value([source].into_iter().chain(earlier).find(|&value| module.ty(value) == ty)?)])
        }),
    }
}

impl ShapeCast {
    /// `source` itself, if it has the shape.
    pub fn build(builder: &mut Builder, source: Value, shape: &[i64]) -> Value {
        let ty = Type::shaped_vector(shape, vector_type(builder, source).element);
        if builder.ty(source) == ty {
            return source;
        }
        builder.create_value(OpState::new(Self::DEF).operands(&[source]).results(&[ty]))
    }
}

op! {
    /// Dimension `i` of the result is dimension `permutation[i]` of the source.
    Transpose = "vector.transpose"
    operands { source: One(VECTOR) }
    results { result: One(VECTOR) }
    attributes { permutation: One(I64ArrayAttr) }
    where {
        syntax: Syntax::Format("$source `,` $permutation attr-dict `:` type($source) `to` type($result)"),
        verify: Some(Transpose::verify),
        effects: Effects::None,
    }
}

impl Transpose {
    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let (source, order) = (vector_type(module, Self(op).source(module)), Self(op).permutation(module));
        require(is_permutation(order, source.shape.len()), "needs a permutation of the dimensions of its source")?;
        let permuted = order.iter().map(|&from| (source.shape[from as usize], source.scalable[from as usize]));
        gives(module, op, with_dimensions(permuted, source.element))
    }
}

pub(super) fn gives(module: &Module, op: Op, wanted: Type) -> Result<(), String> {
    require(module.ty(module.results(op)[0]) == wanted, &format!("must give a `{wanted}`"))
}

op! {
    /// A box out of the first dimensions, and all of the others.
    ExtractStridedSlice = "vector.extract_strided_slice"
    operands { source: One(VECTOR) }
    results { result: One(VECTOR) }
    attributes { offsets: One(IntegersAttr), sizes: One(IntegersAttr), strides: One(IntegersAttr) }
    where {
        syntax: Syntax::Format("$source attr-dict `:` type($source) `to` type($result)"),
        verify: Some(ExtractStridedSlice::verify),
        effects: Effects::None,
    }
}

impl ExtractStridedSlice {
    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let (source, offsets, sizes) =
            (vector_type(module, Self(op).source(module)), Self(op).offsets(module), Self(op).sizes(module));
        require(
            offsets.len() == sizes.len() && sizes.len() <= source.shape.len(),
            "needs a size for each offset, and a dimension",
        )?;
        check_box(&offsets, &sizes, &source.shape, &Self(op).strides(module), sizes.len())?;
        let taken =
            dimensions(source).enumerate().map(|(at, (size, scales))| (*sizes.get(at).unwrap_or(&size), scales));
        gives(module, op, with_dimensions(taken, source.element))
    }
}

op! {
    /// `dest` with `value` in a box of its last dimensions.
    InsertStridedSlice = "vector.insert_strided_slice"
    operands { value: One(VECTOR), dest: One(VECTOR) }
    results { result: One(VECTOR) }
    attributes { offsets: One(IntegersAttr), strides: One(IntegersAttr) }
    where {
        type_rules: &[TypeRule::Same(&["dest", "result"])],
        syntax: Syntax::Format("$value `,` $dest attr-dict `:` type($value) `into` type($dest)"),
        verify: Some(InsertStridedSlice::verify),
        effects: Effects::None,
    }
}

impl InsertStridedSlice {
    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let (part, whole) = (vector_type(module, Self(op).value(module)), vector_type(module, Self(op).dest(module)));
        let (offsets, rank) = (Self(op).offsets(module), whole.shape.len());
        require(
            part.element == whole.element && part.shape.len() <= rank,
            "needs a value that can be a part of its destination",
        )?;
        require(offsets.len() == rank, "needs an offset for each dimension of its destination")?;
        let sizes = [vec![1; rank - part.shape.len()], part.shape.clone()].concat();
        check_box(&offsets, &sizes, &whole.shape, &Self(op).strides(module), part.shape.len())
    }
}

fn check_box(
    offsets: &[i64],
    sizes: &[i64],
    shape: &[i64],
    strides: &[i64],
    stride_count: usize,
) -> Result<(), String> {
    require(strides == vec![1; stride_count], &format!("needs {stride_count} strides, all of 1"))?;
    let fits = |((&offset, &size), &extent): ((&i64, &i64), &i64)| offset >= 0 && size > 0 && size <= extent - offset;
    require(offsets.iter().zip(sizes).zip(shape).all(fits), "needs a slice that lies inside its vector")
}

op! {
    /// The lanes of two vectors by turns, along the last dimension.
    Interleave = "vector.interleave"
    operands { lhs: One(VECTOR), rhs: One(VECTOR) }
    results { result: One(VECTOR) }
    where {
        type_rules: &[
            TypeRule::Same(&["lhs", "rhs"]),
            TypeRule::Derived { from: "lhs", to: "result", derive: doubled },
        ],
        syntax: Syntax::Format("$lhs `,` $rhs attr-dict `:` type($lhs) `->` type($result)"),
        effects: Effects::None,
    }
}

op! {
    /// The even and the odd lanes along the last dimension.
    Deinterleave = "vector.deinterleave"
    operands { source: One(VECTOR) }
    results { even: One(VECTOR), odd: One(VECTOR) }
    where {
        type_rules: &[
            TypeRule::Same(&["even", "odd"]),
            TypeRule::Derived { from: "even", to: "source", derive: doubled },
        ],
        syntax: Syntax::Format("$source attr-dict `:` type($source) `->` type($even)"),
        effects: Effects::None,
    }
}

fn doubled(ty: Type) -> Option<Type> {
    let vector = ty.as_vector()?;
    let mut all: Vec<_> = dimensions(vector).collect();
    let (size, scales) = all.pop().unwrap_or((1, false));
    all.push((size.checked_mul(2)?, scales));
    Some(with_dimensions(all, vector.element))
}
