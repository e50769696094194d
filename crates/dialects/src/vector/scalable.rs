//! The operations that only scalable vectors have. They are read and written, and cannot be run.

use loopwright_ir::definition::attributes::I64Attr;
use loopwright_ir::definition::types::INDEX;
use loopwright_ir::definition::{Effects, Syntax, TypeConstraint, TypeRule};
use loopwright_ir::{Module, Value, op};

use super::{require, vector_type};

const ROW: TypeConstraint =
    TypeConstraint::new("a 1-D vector", |ty| ty.as_vector().is_some_and(|ty| ty.shape.len() == 1));
const SCALABLE_ROW: TypeConstraint =
    TypeConstraint::new("a scalable 1-D vector", |ty| ty.as_vector().is_some_and(|ty| ty.scalable == [true]));

op! {
    /// The factor by which the machine multiplies a scalable dimension.
    VScale = "vector.vscale"
    results { result: One(INDEX) }
    where {
        result_name: Some(|_, _, _| Some("vscale".into())),
        syntax: Syntax::Format("attr-dict"),
        effects: Effects::None,
    }
}

op! {
    /// `dest` with `value` from a lane on.
    ScalableInsert = "vector.scalable.insert"
    operands { value: One(ROW), dest: One(SCALABLE_ROW) }
    results { result: One(SCALABLE_ROW) }
    attributes { position = "pos": One(I64Attr) }
    where {
        type_rules: &[TypeRule::Same(&["dest", "result"])],
        syntax: Syntax::Format("$value `,` $dest `[` $position `]` attr-dict `:` type($value) `into` type($dest)"),
        verify: Some(|module, op| {
            let this = ScalableInsert(op);
            check_part(module, this.value(module), this.dest(module), this.position(module))
        }),
        effects: Effects::None,
    }
}

op! {
    /// The lanes of `source` from one on.
    ScalableExtract = "vector.scalable.extract"
    operands { source: One(SCALABLE_ROW) }
    results { result: One(ROW) }
    attributes { position = "pos": One(I64Attr) }
    where {
        syntax: Syntax::Format("$source `[` $position `]` attr-dict `:` type($result) `from` type($source)"),
        verify: Some(|module, op| {
            let this = ScalableExtract(op);
            check_part(module, this.result(module), this.source(module), this.position(module))
        }),
        effects: Effects::None,
    }
}

fn check_part(module: &Module, part: Value, whole: Value, position: i64) -> Result<(), String> {
    let part = vector_type(module, part);
    require(part.element == vector_type(module, whole).element, "needs vectors of one element type")?;
    require(position % part.shape[0] == 0, "needs a position that is a multiple of the length of the part")
}
