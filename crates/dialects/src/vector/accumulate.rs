//! Operations that combine many lanes, or products of lanes, into each lane of their result.

use loopwright_ir::definition::attributes::{BoolAttr, I64ArrayAttr, I64Attr};
use loopwright_ir::definition::types::{ANY, VECTOR};
use loopwright_ir::definition::{Effects, Syntax, TypeRule};
use loopwright_ir::{Module, Op, OpState, ParseResult, Parser, Printer, Type, Value, op};

use super::rearrange::gives;
use super::{
    CombiningKind, VectorOp, dimensions, lane_at, lane_indices, require, syntax, vector_type, with_dimensions,
};
use crate::KnownOp;
use crate::arith::AtomicRmwKind;
use crate::indexing::{
    INDEXING_MAPS, ITERATOR_TYPES, MapsAttr, ReductionsAttr, check_maps, projected_loops, static_loop_sizes,
};
use crate::shaped::{are_dimensions, shape};

/// A reduction or a product as a loop nest: at each point, the product of the factors is combined into the result.
pub struct Accumulation {
    /// The number of iterations of each loop, which is also the shape of a mask.
    pub sizes: Vec<i64>,
    /// One or two operands, each with the loops that index it. Their elements are widened to the result's.
    pub factors: Vec<(Value, Vec<usize>)>,
    pub result_loops: Vec<usize>,
    pub initial: Option<Value>,
    pub combination: AtomicRmwKind,
    /// Whether a product and its addition are rounded once.
    pub is_fused: bool,
}

/// One iteration of the loops that are reduced: for each lane of the result, a lane of each factor and of the mask.
pub struct AccumulationStep {
    pub factor_lanes: Vec<Vec<usize>>,
    pub mask_lanes: Vec<usize>,
}

impl Accumulation {
    pub fn of(module: &Module, op: Op) -> Option<Self> {
        let KnownOp::Vector(known) = KnownOp::of(module, op)? else { return None };
        let all = |vector| (vector, (0..shape(module, vector).len()).collect::<Vec<_>>());
        let (factors, result_loops, initial, kind) = match known {
            VectorOp::Reduction(this) => {
                (vec![all(this.vector(module))], Vec::new(), this.acc(module), this.kind(module))
            }
            VectorOp::MultiReduction(this) => {
                let (source, loops) = all(this.source(module));
                let kept =
                    loops.iter().copied().filter(|&at| !this.reduction_dims(module).contains(&(at as i64))).collect();
                (vec![(source, loops)], kept, Some(this.acc(module)), this.kind(module))
            }
            VectorOp::OuterProduct(this) => {
                let columns: Vec<usize> = shape(module, this.rhs(module)).iter().map(|_| 1).collect();
                let (loops, kind) = ([&[0], &columns[..]].concat(), this.kind(module).unwrap_or(CombiningKind::Add));
                (vec![(this.lhs(module), vec![0]), (this.rhs(module), columns)], loops, this.acc(module), kind)
            }
            VectorOp::Contract(this) => {
                let loops: Vec<_> = this.indexing_maps(module).iter().map(projected_loops).collect::<Option<_>>()?;
                let [lhs, rhs, result] = loops.try_into().ok()?;
                let kind = this.kind(module).unwrap_or(CombiningKind::Add);
                (vec![(this.lhs(module), lhs), (this.rhs(module), rhs)], result, Some(this.acc(module)), kind)
            }
            _ => return None,
        };
        let mut sizes = vec![1; factors.iter().flat_map(|(_, loops)| loops).max().map_or(0, |last| last + 1)];
        for (factor, loops) in &factors {
            loops.iter().zip(shape(module, *factor).into_iter().flatten()).for_each(|(&at, size)| sizes[at] = size);
        }
        let combination = kind.for_element(module.ty(module.results(op)[0]).element_or_self())?;
        let is_fused = matches!(known, VectorOp::OuterProduct(_)) && combination == AtomicRmwKind::AddF;
        Some(Self { sizes, factors, result_loops, initial, combination, is_fused })
    }

    /// The number of points in the nest, unless it overflows.
    pub fn work(&self) -> Option<i64> {
        self.sizes.iter().try_fold(1_i64, |work, &size| work.checked_mul(size))
    }

    /// The steps in the order in which they are combined.
    pub fn steps(&self) -> Vec<AccumulationStep> {
        let all: Vec<usize> = (0..self.sizes.len()).collect();
        let reduced: Vec<usize> = all.iter().copied().filter(|each| !self.result_loops.contains(each)).collect();
        let sizes_of = |loops: &[usize]| loops.iter().map(|&at| self.sizes[at]).collect::<Vec<_>>();
        let (reduced_sizes, result_sizes) = (sizes_of(&reduced), sizes_of(&self.result_loops));
        let step = |outer: Vec<i64>| {
            let point = |inner: Vec<i64>| {
                let mut point = vec![0; all.len()];
                let loops = reduced.iter().chain(&self.result_loops);
                loops.zip(outer.iter().chain(&inner)).for_each(|(&at, &index)| point[at] = index);
                point
            };
            let points: Vec<Vec<i64>> = lane_indices(&result_sizes).map(point).collect();
            let lanes = |loops: &[usize]| {
                let shape = sizes_of(loops);
                points.iter().map(|point| lane_at(&shape, loops.iter().map(|&at| point[at]))).collect()
            };
            AccumulationStep {
                factor_lanes: self.factors.iter().map(|(_, loops)| lanes(loops)).collect(),
                mask_lanes: lanes(&all),
            }
        };
        lane_indices(&reduced_sizes).map(step).collect()
    }
}

fn check_kind(kind: Option<CombiningKind>, element: Type) -> Result<(), String> {
    let applies = kind.unwrap_or(CombiningKind::Add).for_element(element).is_some();
    require(applies, "needs a kind of reduction that applies to its element type")
}

/// The type of `source` without the `removed` dimensions.
fn without(module: &Module, source: Value, removed: &[i64]) -> Result<Type, String> {
    let source = vector_type(module, source);
    require(are_dimensions(removed, source.shape.len()), "needs different dimensions of its source")?;
    let kept = dimensions(source).zip(0..).filter(|(_, at)| !removed.contains(at)).map(|(size, _)| size);
    Ok(with_dimensions(kept, source.element))
}

op! {
    /// Combines `acc` and the lanes along some dimensions.
    MultiReduction = "vector.multi_reduction"
    operands { source: One(VECTOR), acc: One(ANY) }
    results { result: One(ANY) }
    attributes { kind: One(CombiningKind), reduction_dims: One(I64ArrayAttr) }
    where {
        type_rules: &[TypeRule::Same(&["acc", "result"])],
        syntax: Syntax::Format(
            "$kind `,` $source `,` $acc attr-dict $reduction_dims `:` type($source) `to` type($result)",
        ),
        verify: Some(|module, op| {
            let this = MultiReduction(op);
            let rest = without(module, this.source(module), this.reduction_dims(module))?;
            gives(module, op, if rest.shape() == Some(Vec::new()) { rest.element_or_self() } else { rest })?;
            check_kind(Some(this.kind(module)), rest.element_or_self())
        }),
        effects: Effects::None,
    }
}

op! {
    /// The running combinations along a dimension, and the last of them. An exclusive scan starts with `initial`.
    Scan = "vector.scan"
    operands { source: One(VECTOR), initial: One(VECTOR) }
    results { result: One(VECTOR), last: One(VECTOR) }
    attributes { kind: One(CombiningKind), reduction_dim: One(I64Attr), inclusive: One(BoolAttr) }
    where {
        type_rules: &[TypeRule::Same(&["source", "result"]), TypeRule::Same(&["initial", "last"])],
        syntax: Syntax::Format("$kind `,` $source `,` $initial attr-dict `:` type($source) `,` type($initial)"),
        verify: Some(|module, op| {
            let rest = without(module, Scan(op).source(module), &[Scan(op).reduction_dim(module)])?;
            require(module.ty(Scan(op).initial(module)) == rest, &format!("needs an initial value of type `{rest}`"))?;
            check_kind(Some(Scan(op).kind(module)), rest.element_or_self())
        }),
        effects: Effects::None,
    }
}

impl Scan {
    pub fn combination(self, module: &Module) -> AtomicRmwKind {
        self.kind(module)
            .for_element(vector_type(module, self.source(module)).element)
            .expect("the verifier checked it")
    }

    /// For each index along the scanned dimension, the lanes of the source that have it.
    pub fn layers(self, module: &Module) -> Vec<Vec<usize>> {
        let (shape, along) = (&vector_type(module, self.source(module)).shape, self.reduction_dim(module) as usize);
        let mut layers = vec![Vec::new(); shape[along] as usize];
        lane_indices(shape).enumerate().for_each(|(lane, indices)| layers[indices[along] as usize].push(lane));
        layers
    }
}

op! {
    /// Each lane of `lhs` times each lane of `rhs`, which may be a scalar, combined with `acc`.
    OuterProduct = "vector.outerproduct"
    operands { lhs: One(VECTOR), rhs: One(ANY), acc: Optional(VECTOR) }
    results { result: One(VECTOR) }
    attributes { kind: Optional(CombiningKind) }
    where {
        type_rules: &[TypeRule::Same(&["result", "acc"])],
        syntax: Syntax::Custom { parse: OuterProduct::parse, print: OuterProduct::print },
        verify: Some(|module, op| {
            let this = OuterProduct(op);
            let wanted = OuterProduct::result_type(module.ty(this.lhs(module)), module.ty(this.rhs(module)));
            let wanted = wanted.ok_or("needs a 1-D vector, and another or a scalar of the same element type")?;
            gives(module, op, wanted).and(check_kind(this.kind(module), wanted.element_or_self()))
        }),
        effects: Effects::None,
    }
}

impl OuterProduct {
    fn result_type(lhs: Type, rhs: Type) -> Option<Type> {
        let vectors = || [lhs, rhs].into_iter().filter_map(Type::as_vector);
        let fits = lhs.element() == Some(rhs.element_or_self()) && vectors().all(|vector| vector.shape.len() == 1);
        fits.then(|| with_dimensions(vectors().flat_map(dimensions), lhs.element_or_self()))
    }

    /// `%lhs, %rhs (, %acc)? attr-dict : type, type`
    fn parse(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
        let operands = parser.operands()?;
        parser.attr_dict(state)?;
        parser.expect(":")?;
        let (lhs, _) = syntax::vector_type(parser)?;
        let rhs = parser.expect(",").and_then(|()| parser.ty())?;
        let result = Self::result_type(lhs, rhs).unwrap_or(lhs);
        state.result_types.push(result);
        parser.add_typed_operands(state, &operands, &[lhs, rhs, result][..operands.len().clamp(2, 3)])
    }

    fn print(printer: &mut Printer, op: Op) {
        let operands = printer.module().operands(op);
        printer.values_in(" ", operands, "");
        printer.attr_dict(op, &[]);
        printer.text(" : ");
        printer.types_of(&operands[..2]);
    }
}

op! {
    /// Combines `acc` and the products of `lhs` and `rhs` over the loops that the maps describe.
    Contract = "vector.contract"
    operands { lhs: One(VECTOR), rhs: One(VECTOR), acc: One(ANY) }
    results { result: One(ANY) }
    attributes { indexing_maps: One(MapsAttr), iterator_types: One(ReductionsAttr), kind: Optional(CombiningKind) }
    where {
        type_rules: &[TypeRule::Same(&["acc", "result"])],
        syntax: Syntax::Custom { parse: Contract::parse, print: Contract::print },
        verify: Some(Contract::verify),
        effects: Effects::None,
    }
}

impl Contract {
    const LEADING: &[&str] = &[INDEXING_MAPS, ITERATOR_TYPES, "kind"];

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let (maps, loops) = (Self(op).indexing_maps(module), Self(op).iterator_types(module).len());
        let shapes: Vec<_> = module.operands(op).iter().map(|&operand| shape(module, operand)).collect();
        check_maps(&maps, &shapes, loops)?;
        require(maps.iter().all(|map| projected_loops(map).is_some()), "needs maps that only pick and permute loops")?;
        let is_covered = !static_loop_sizes(&maps[..2], &shapes, loops).contains(&None);
        require(is_covered, "needs each loop to index one of its factors")?;
        check_kind(Self(op).kind(module), module.ty(Self(op).result(module)).element_or_self())
    }

    /// `{traits} %lhs, %rhs, %acc attr-dict : type, type into type`
    fn parse(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
        crate::linalg::parse_traits(parser, state)?;
        let operands = parser.operands()?;
        parser.attr_dict(state)?;
        parser.expect(":")?;
        let mut types = parser.types()?;
        types.push(parser.expect("into").and_then(|()| parser.ty())?);
        state.result_types.extend(types.last().copied());
        if state.attributes.get("kind").is_none() {
            state.attributes.set("kind", CombiningKind::Add.attribute());
        }
        parser.add_typed_operands(state, &operands, &types)
    }

    fn print(printer: &mut Printer, op: Op) {
        let module = printer.module();
        ReductionsAttr::print_with_strings(printer, op, Self::LEADING);
        printer.values_in(" ", module.operands(op), "");
        printer.attr_dict(op, Self::LEADING);
        printer.text(" : ");
        printer.types_of(&module.operands(op)[..2]);
        printer.text(" into ");
        printer.types_of(module.results(op));
    }
}
