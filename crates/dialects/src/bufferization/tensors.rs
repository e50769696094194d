//! The operations that stand between tensors and the buffers that hold them.

use loopwright_ir::definition::attributes::{AnyAttr, UnitAttr};
use loopwright_ir::definition::types::{ANY_MEMREF, INDEX};
use loopwright_ir::definition::{EffectKind, Effects, Syntax, TypeConstraint};
use loopwright_ir::{Attribute, Builder, Module, Op, OpState, ParseResult, Parser, Printer, Type, Use, Value, op};

use crate::shaped::{RANKED_TENSOR, TENSOR, check_dynamic_sizes, may_have_same_shape, require};

const TENSOR_OR_MEMREF: TypeConstraint =
    TypeConstraint::new("a tensor or memref", |ty| ty.is_tensor() || ty.is_memref());

op! {
    /// A tensor in a buffer of its own, with the elements of `copy` or with none set.
    AllocTensor = "bufferization.alloc_tensor"
    operands { dynamic_sizes: Many(INDEX), copy: Optional(TENSOR), size_hint: Optional(INDEX) }
    results { result: One(RANKED_TENSOR) }
    attributes { memory_space: Optional(AnyAttr) }
    where {
        syntax: Syntax::Custom { parse: AllocTensor::parse, print: AllocTensor::print },
        verify: Some(AllocTensor::verify),
        effects: Effects::None,
    }
}

impl AllocTensor {
    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let (ty, sizes) = (module.ty(Self(op).result(module)), Self(op).dynamic_sizes(module));
        match Self(op).copy(module) {
            Some(copy) => {
                require(sizes.is_empty() && module.ty(copy) == ty, "needs a copy of its own type, and no sizes")
            }
            None => check_dynamic_sizes(ty, sizes),
        }
    }

    /// `(%sizes) (copy(%tensor))? (size_hint = %hint)? attr-dict : type`
    fn parse(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
        let sizes = parser.operands_in("(", ")")?;
        let copy = if parser.eat("copy") { parser.operands_in("(", ")")? } else { Vec::new() };
        let hint = if parser.eat("size_hint") {
            vec![parser.expect("=").and_then(|()| parser.operand())?]
        } else {
            Vec::new()
        };
        parser.attr_dict(state)?;
        let ty = parser.colon_type()?;
        state.result_types.push(ty);
        state.set_segments([sizes.len(), copy.len(), hint.len()]);
        parser.add_operands(state, &sizes, Type::index())?;
        parser.add_operands(state, &copy, ty)?;
        parser.add_operands(state, &hint, Type::index())
    }

    fn print(printer: &mut Printer, op: Op) {
        let (module, this) = (printer.module(), Self(op));
        printer.values_in("(", this.dynamic_sizes(module), ")");
        this.copy(module).inspect(|&copy| printer.values_in(" copy(", &[copy], ")"));
        this.size_hint(module).inspect(|&hint| printer.values_in(" size_hint=", &[hint], ""));
        printer.attr_dict(op, &[]);
        printer.colon_type_of(this.result(module));
    }
}

op! {
    /// Says that a tensor is no longer needed. Its buffer is freed after its last use in any case.
    DeallocTensor = "bufferization.dealloc_tensor"
    operands { tensor: One(TENSOR) }
    where { syntax: Syntax::Format("$tensor attr-dict `:` type($tensor)") }
}

op! {
    /// The elements that a memref holds now. `restrict` promises that nothing else reaches the buffer while the tensor
    /// lives, and `writable` lets later tensors take it over.
    ToTensor = "bufferization.to_tensor"
    operands { buffer: One(ANY_MEMREF) }
    results { result: One(TENSOR) }
    attributes { restrict: Optional(UnitAttr), writable: Optional(UnitAttr) }
    where {
        syntax: Syntax::Format(
            "$buffer (`restrict` $restrict^)? (`writable` $writable^)? attr-dict `:` type($buffer) `to` type($result)",
        ),
        verify: Some(|module, op| check_counterparts(module, ToTensor(op).result(module), ToTensor(op).buffer(module))),
        effects: Effects::Listed(|module, op| vec![EffectKind::Read.on(ToTensor(op).buffer(module))]),
    }
}

impl ToTensor {
    /// Takes back the permission to share the buffer.
    pub fn make_copy(self, module: &mut Module) {
        ["restrict", "writable"].into_iter().for_each(|name| drop(module.attributes_mut(self.0).remove(name)));
    }

    pub fn build(builder: &mut Builder, buffer: Value, ty: Type) -> Value {
        builder.create_value(OpState::new(Self::DEF).operands(&[buffer]).results(&[ty]))
    }
}

op! {
    /// A memref with the elements of a tensor.
    ToBuffer = "bufferization.to_buffer"
    operands { tensor: One(TENSOR) }
    results { buffer: One(ANY_MEMREF) }
    attributes { read_only: Optional(UnitAttr) }
    where {
        syntax: Syntax::Format("$tensor (`read_only` $read_only^)? attr-dict `:` type($tensor) `to` type($buffer)"),
        verify: Some(|module, op| check_counterparts(module, ToBuffer(op).tensor(module), ToBuffer(op).buffer(module))),
    }
}

impl ToBuffer {
    /// The memref is only read.
    pub fn build(builder: &mut Builder, tensor: Value, ty: Type) -> Value {
        builder.create_value(
            OpState::new(Self::DEF).operands(&[tensor]).results(&[ty]).attribute("read_only", Attribute::Unit),
        )
    }
}

fn check_counterparts(module: &Module, tensor: Value, buffer: Value) -> Result<(), String> {
    let (tensor, buffer) = (module.ty(tensor), module.ty(buffer));
    let fits = tensor.element() == buffer.element() && tensor.shape() == buffer.shape();
    require(fits, "needs a tensor and a memref of one shape and element type")
}

op! {
    /// Stores `source` in a memref, or gives it back in the buffer of the tensor `dest`.
    MaterializeInDestination = "bufferization.materialize_in_destination"
    operands { source: One(TENSOR), dest: One(TENSOR_OR_MEMREF) }
    results { result: Optional(TENSOR) }
    attributes { restrict: Optional(UnitAttr), writable: Optional(UnitAttr) }
    where {
        syntax: Syntax::Format(
            "$source `in` (`restrict` $restrict^)? (`writable` $writable^)? $dest attr-dict \
             `:` functional-type(operands, results)",
        ),
        verify: Some(MaterializeInDestination::verify),
        effects: Effects::Listed(|module, op| {
            let dest = MaterializeInDestination(op).dest(module);
            module.ty(dest).is_memref().then(|| EffectKind::Write.on(dest)).into_iter().collect()
        }),
    }
}

impl MaterializeInDestination {
    pub fn build_into_memref(builder: &mut Builder, source: Value, dest: Value) -> Self {
        Self(builder.create(OpState::new(Self::DEF).operands(&[source, dest]).attribute("writable", Attribute::Unit)))
    }

    pub fn dest_use(self) -> Use {
        Use { op: self.0, index: 1 }
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let this = Self(op);
        let (source, dest) = (module.ty(this.source(module)), module.ty(this.dest(module)));
        let result = this.result(module).map(|result| module.ty(result));
        require(
            result == dest.is_tensor().then_some(dest),
            "needs a result just if its destination is a tensor, of that type",
        )?;
        require(
            this.writable(module).is_some() == dest.is_memref(),
            "needs `writable` just if its destination is a memref",
        )?;
        let fits = source.element() == dest.element() && may_have_same_shape(source, dest);
        require(fits, "needs a source and a destination of one shape and element type")
    }
}
