//! Operations on the part of a tensor that offsets, sizes and strides choose.

use loopwright_ir::definition::attributes::I64ArrayAttr;
use loopwright_ir::definition::types::INDEX;
use loopwright_ir::definition::{Effects, Folded, Syntax, TypeRule};
use loopwright_ir::{Builder, Dim, Module, Op, OpState, ParseResult, Parser, Printer, Traits, Type, Use, Value, op};

use super::{check_same_element, result_name};
use crate::memref::{self, Mixed, STATIC_LISTS, Slice, parse_lists, print_lists, spell_list};
use crate::scf::InParallel;
use crate::shaped::{RANKED_TENSOR, require, shape};

/// Declares an operation whose `tensors` are followed by a [`Slice`].
macro_rules! sliced {
    (
        $(#[$doc:meta])* $view:ident = $name:literal, [$($tensor:ident),*], [$($result:ident)?],
        { $($field:ident: $value:expr),* $(,)? }
    ) => {
        op! {
            $(#[$doc])*
            $view = $name
            operands {
                $($tensor: One(RANKED_TENSOR),)*
                dynamic_offsets: Many(INDEX),
                dynamic_sizes: Many(INDEX),
                dynamic_strides: Many(INDEX),
            }
            $(results { $result: One(RANKED_TENSOR) })?
            attributes {
                static_offsets: One(I64ArrayAttr),
                static_sizes: One(I64ArrayAttr),
                static_strides: One(I64ArrayAttr),
            }
            where { result_name: Some(result_name), traits: Traits::MAY_TRAP, $($field: $value,)* }
        }

        impl $view {
            pub fn slice(self, module: &Module) -> Slice {
                Slice {
                    offsets: Mixed::join(self.static_offsets(module), self.dynamic_offsets(module)),
                    sizes: Mixed::join(self.static_sizes(module), self.dynamic_sizes(module)),
                    strides: Mixed::join(self.static_strides(module), self.dynamic_strides(module)),
                }
            }

            fn check(self, module: &Module, whole: Value, part: Value) -> Result<(), String> {
                let rank = shape(module, whole).len();
                Mixed::check("offsets", rank, self.static_offsets(module), self.dynamic_offsets(module))?;
                Mixed::check("sizes", rank, self.static_sizes(module), self.dynamic_sizes(module))?;
                Mixed::check("strides", rank, self.static_strides(module), self.dynamic_strides(module))?;
                check_slice(module, &self.slice(module), whole, part)
            }
        }
    };
}

fn check_slice(module: &Module, slice: &Slice, whole: Value, part: Value) -> Result<(), String> {
    check_same_element(module, &[whole, part])?;
    let mut statics = slice.offsets.iter().chain(&slice.sizes).filter_map(|item| item.as_static());
    require(statics.all(|item| item >= 0), "cannot have a negative offset or size")?;
    if kept_dimensions(slice, &shape(module, part)).is_none() {
        let sizes: Vec<Dim> = slice.sizes.iter().map(|size| size.as_static()).collect();
        return Err(format!("needs a slice of the shape {}, less any dimensions of size 1", spell_list(&sizes)));
    }
    slice.check_bounds(&shape(module, whole))
}

/// For each size of `slice`, whether a tensor of the shape `part` has it. It may leave out sizes of 1.
pub fn kept_dimensions(slice: &Slice, part: &[Dim]) -> Option<Vec<bool>> {
    let mut wanted = part.iter().copied().peekable();
    let sizes = slice.sizes.iter().map(|size| size.as_static());
    let kept = sizes.map(|size| wanted.next_if_eq(&size).map(|_| true).or((size == Some(1)).then_some(false)));
    let kept = kept.collect::<Option<Vec<bool>>>()?;
    wanted.next().is_none().then_some(kept)
}

/// Whether `part` is all of `whole`, under the same type.
fn is_whole(module: &Module, slice: &Slice, whole: Value, part: Value) -> bool {
    module.ty(whole) == module.ty(part) && slice.is_whole(module, &shape(module, whole))
}

sliced! {
    /// Every `stride`-th element from `offset` on, in each dimension.
    ExtractSlice = "tensor.extract_slice", [source], [result], {
        syntax: memref::SUBVIEW,
        verify: Some(|module, op| {
            ExtractSlice(op).check(module, ExtractSlice(op).source(module), ExtractSlice(op).result(module))
        }),
        effects: Effects::None,
        fold: Some(|module, op, _| ExtractSlice(op).existing(module).map(|value| vec![Folded::Value(value)])),
    }
}

impl ExtractSlice {
    pub fn build(builder: &mut Builder, source: Value, slice: &Slice, ty: Type) -> Value {
        builder.create_value(slice.apply(OpState::new(Self::DEF), &[source]).results(&[ty]))
    }

    pub fn result_sizes(self, module: &Module) -> Vec<Mixed> {
        let slice = self.slice(module);
        let kept = kept_dimensions(&slice, &shape(module, self.result(module))).expect("the verifier checked it");
        slice.sizes.into_iter().zip(kept).filter_map(|(size, is_kept)| is_kept.then_some(size)).collect()
    }

    /// All of the source, or what was just inserted in the same place.
    fn existing(self, module: &Module) -> Option<Value> {
        let (source, result, slice) = (self.source(module), self.result(module), self.slice(module));
        if is_whole(module, &slice, source, result) {
            return Some(source);
        }
        let inserted =
            module.defined_by::<InsertSlice>(source).filter(|insert| insert.slice(module).is_same(module, &slice))?;
        Some(inserted.source(module)).filter(|&part| module.ty(part) == module.ty(result))
    }
}

sliced! {
    /// `dest` with `source` in the place of a slice.
    InsertSlice = "tensor.insert_slice", [source, dest], [result], {
        type_rules: &[TypeRule::Same(&["dest", "result"])],
        syntax: Syntax::Custom { parse: parse_insertion, print: print_insertion },
        verify: Some(|module, op| {
            InsertSlice(op).check(module, InsertSlice(op).dest(module), InsertSlice(op).source(module))
        }),
        effects: Effects::None,
        fold: Some(|module, op, _| InsertSlice(op).existing(module).map(|value| vec![Folded::Value(value)])),
    }
}

impl InsertSlice {
    pub fn build(builder: &mut Builder, source: Value, dest: Value, slice: &Slice) -> Value {
        let ty = builder.ty(dest);
        builder.create_value(slice.apply(OpState::new(Self::DEF), &[source, dest]).results(&[ty]))
    }

    pub fn dest_use(self) -> Use {
        Use { op: self.0, index: 1 }
    }

    /// A source that replaces all, or a destination that gets back its own slice.
    fn existing(self, module: &Module) -> Option<Value> {
        let (source, dest, slice) = (self.source(module), self.dest(module), self.slice(module));
        if is_whole(module, &slice, dest, source) {
            return Some(source);
        }
        let extracted = module.defined_by::<ExtractSlice>(source)?;
        (extracted.source(module) == dest && extracted.slice(module).is_same(module, &slice)).then_some(dest)
    }
}

sliced! {
    /// What one iteration of an `scf.forall` writes to a slice of the shared output `dest`.
    ParallelInsertSlice = "tensor.parallel_insert_slice", [source, dest], [], {
        parents: Some(|| &[InParallel::DEF]),
        syntax: Syntax::Custom { parse: parse_insertion, print: print_insertion },
        verify: Some(|module, op| {
            let this = ParallelInsertSlice(op);
            let forall = module.ancestors(op).find_map(|outer| module.cast::<crate::scf::Forall>(outer));
            let shares = |forall: crate::scf::Forall| {
                module.defining_block(this.dest(module)) == module.entry_block(forall.region(module))
            };
            require(
                forall.is_some_and(shares) && module.defining_op(this.dest(module)).is_none(),
                "can write only to a shared output",
            )?;
            this.check(module, this.dest(module), this.source(module))
        }),
        // It has no result, and yet must stay.
        effects: Effects::Unknown,
    }
}

impl ParallelInsertSlice {
    pub fn dest_use(self) -> Use {
        Use { op: self.0, index: 1 }
    }
}

/// `%source into %dest[offsets] [sizes] [strides] attr-dict : type into type`
fn parse_insertion(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
    let source = parser.operand()?;
    parser.expect("into")?;
    let dest = parser.operand()?;
    let dynamic = parse_lists(parser, state, 2, [&[]; 3])?;
    memref::parse_conversion(parser, state, source, "into")?;
    let ty = state.result_types[0];
    if state.name == ParallelInsertSlice::DEF.into() {
        state.result_types.clear();
    }
    parser.add_operands(state, &[dest], ty)?;
    parser.add_operands(state, &dynamic, Type::index())
}

fn print_insertion(printer: &mut Printer, op: Op) {
    let [source, dest, ..] = *printer.module().operands(op) else { unreachable!("the verifier counted them") };
    printer.values_in(" ", &[source], " into ");
    printer.value(dest);
    print_lists(printer, op, 2, ["[", " [", " ["]);
    printer.attr_dict(op, &STATIC_LISTS);
    printer.colon_type_of(source);
    printer.text(" into ");
    printer.types_of(&[dest]);
}
