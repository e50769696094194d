//! The counterpart on memrefs of each operation on tensors.

use loopwright_dialects::KnownOp;
use loopwright_dialects::arith::{ArithOp, Constant};
use loopwright_dialects::bufferization::BufferizationOp;
use loopwright_dialects::func::FuncOp;
use loopwright_dialects::linalg::Structured;
use loopwright_dialects::memref::{self, GetGlobal, Global, Mixed, Slice, SubView};
use loopwright_dialects::scf::{Forall, InParallel};
use loopwright_dialects::shaped::shape;
use loopwright_dialects::tensor::{TensorOp, kept_dimensions};
use loopwright_dialects::vector::{VectorOp, lane_indices};
use loopwright_ir::{Attribute, Builder, Dim, MemRefType, Module, Op, OpState, OpView, Traits, Type, TypeKind, Value};

use super::layouts::buffer_type;
use super::rewrite::{ALIGNMENT, Rewriter, Rewritten, allocate, conform, duplicate};
use super::roles::{Role, value_of};
use crate::names::{pass_name, replace_keeping_names};

impl Rewriter<'_> {
    /// Replaces `op`, whose operands are memrefs by now, and returns true; or leaves it to have its types changed.
    pub(super) fn replace(&mut self, builder: &mut Builder, op: Op) -> Rewritten<bool> {
        let results = match KnownOp::of(builder, op) {
            Some(KnownOp::Tensor(known)) => self.tensor_operation(builder, known, op)?.into_iter().collect(),
            Some(KnownOp::Bufferization(known)) => self.bridge(builder, known, op)?.into_iter().collect(),
            Some(KnownOp::Arith(ArithOp::Constant(constant))) => vec![self.constant(builder, constant)],
            Some(KnownOp::Ub(_)) => vec![self.poison(builder, op)?],
            Some(KnownOp::Func(FuncOp::Call(_))) => self.call(builder, op),
            Some(KnownOp::Vector(VectorOp::TransferWrite(_) | VectorOp::Scatter(_))) => {
                return self.update_in_place(builder, op);
            }
            Some(KnownOp::Vector(VectorOp::Gather(gather))) => {
                // Its indices count the elements of a dense array.
                let dense = made_dense(builder, op, gather.base(builder))?;
                builder.set_operand_group(op, 0, &[dense]);
                return Ok(false);
            }
            _ if Structured::of(builder, op).is_some() => return self.update_in_place(builder, op),
            _ => return Ok(false),
        };
        // A view that the source did not make is called what it shows.
        for (operand, role) in self.roles.operands(builder, op) {
            if let (Role::View(_), &[view]) = (role, &results[..]) {
                let source = value_of(builder, operand);
                pass_name(builder, source, view);
            }
        }
        replace_keeping_names(builder, op, &results);
        Ok(true)
    }

    /// The same operation without results, which are its outputs now.
    fn update_in_place(&mut self, builder: &mut Builder, op: Op) -> Rewritten<bool> {
        self.regions(builder, op)?;
        let updated =
            self.roles.operands(builder, op).into_iter().filter(|(_, role)| matches!(role, Role::Update { .. }));
        let outputs: Vec<Value> = updated.map(|(operand, _)| value_of(builder, operand)).collect();
        let mut state =
            OpState { result_types: Default::default(), regions: builder.regions(op).into(), ..builder.state_of(op) };
        // The indices of a scatter count the elements of a dense array.
        let strided = builder.cast::<loopwright_dialects::vector::Scatter>(op).map(|scatter| scatter.base(builder));
        if let Some(base) = strided {
            state.operands[0] = made_dense(builder, op, base)?;
        }
        let written = state.operands[0];
        builder.create(state);
        if let Some(base) =
            strided.filter(|_| builder.defined_by::<memref::Alloc>(written).is_some()).filter(|&base| base != written)
        {
            memref::Copy::build(builder, written, base);
        }
        replace_keeping_names(builder, op, &outputs);
        Ok(true)
    }

    fn tensor_operation(&mut self, builder: &mut Builder, known: TensorOp, op: Op) -> Rewritten<Option<Value>> {
        let result = builder.results(op).first().copied();
        let ty = result.map_or(Type::index(), |result| builder.ty(result));
        Ok(Some(match known {
            TensorOp::Dim(dim) => {
                let index = builder.constant_integer(dim.index(builder)).and_then(|index| usize::try_from(index).ok());
                match index.and_then(|index| memref::Dim::known_size(builder, dim.source(builder), index)) {
                    Some(size) => size.materialize(builder),
                    None => memref::Dim::build(builder, dim.source(builder), dim.index(builder)),
                }
            }
            TensorOp::Rank(rank) => memref::Rank::build(builder, rank.tensor(builder)),
            TensorOp::Empty(empty) => {
                let buffer = allocate(builder, ty, &empty.sizes(builder));
                self.placeholders.extend(builder.defining_op(buffer));
                buffer
            }
            TensorOp::FromElements(_) => {
                let sizes: Vec<i64> = ty.shape().into_iter().flatten().flatten().collect();
                let buffer = allocate(builder, ty, &[]);
                for (indices, element) in lane_indices(&sizes).zip(builder.operands(op).to_vec()) {
                    let indices: Vec<Value> =
                        indices.into_iter().map(|index| Constant::index(builder, index)).collect();
                    memref::Store::build(builder, element, buffer, &indices);
                }
                buffer
            }
            TensorOp::Extract(extract) => {
                let indices = extract.indices(builder).to_vec();
                memref::Load::build(builder, extract.tensor(builder), &indices)
            }
            TensorOp::Insert(insert) => {
                let (dest, indices) = (insert.dest(builder), insert.indices(builder).to_vec());
                memref::Store::build(builder, insert.value(builder), dest, &indices);
                dest
            }
            // Whatever prints an unranked tensor shows its strides, which must not depend on how it was made.
            TensorOp::Cast(it) if ty.shape().is_none() => {
                let dense = made_dense(builder, op, it.source(builder))?;
                cast(builder, dense, buffer_type(ty, false))
            }
            TensorOp::Cast(it) => {
                cast(builder, it.source(builder), self.type_for(builder, result.expect("it has one")))
            }
            TensorOp::ExtractSlice(extract) => {
                subview(builder, extract.source(builder), &extract.slice(builder), &ty.shape().unwrap_or_default())
            }
            TensorOp::InsertSlice(insert) => {
                self.insert(builder, op, [insert.source(builder), insert.dest(builder)], &insert.slice(builder));
                insert.dest(builder)
            }
            TensorOp::ParallelInsertSlice(insert) => {
                self.insert(builder, op, [insert.source(builder), insert.dest(builder)], &insert.slice(builder));
                return Ok(None);
            }
            TensorOp::CollapseShape(collapse) => {
                let (source, groups) = (collapse.source(builder), collapse.reassociation(builder));
                let is_view = memref::CollapseShape::is_always_possible(ranked(builder, source), &groups);
                let source = if is_view { source } else { duplicate(builder, op, source, true)? };
                memref::CollapseShape::build(builder, source, &groups)
            }
            TensorOp::ExpandShape(expand) => {
                let stated = expand.output_shape(builder).into_iter().zip(ty.shape().unwrap_or_default());
                let sizes: Vec<Mixed> = stated
                    .map(|(given, size)| size.map_or_else(|| given.materialize(builder).into(), Mixed::Static))
                    .collect();
                let groups = expand.reassociation(builder);
                memref::ExpandShape::build(builder, expand.source(builder), &groups, &sizes)
            }
            TensorOp::Reshape(reshape) => {
                let [source, sizes] =
                    [reshape.source(builder), reshape.shape(builder)].map(|each| made_dense(builder, op, each));
                let state =
                    OpState::new(memref::Reshape::DEF).operands(&[source?, sizes?]).results(&[buffer_type(ty, false)]);
                builder.create_value(state)
            }
            _ => return Err(loopwright_dialects::advice::cannot("bufferise", builder, op)),
        }))
    }

    fn insert(&self, builder: &mut Builder, op: Op, [part, whole]: [Value; 2], slice: &Slice) {
        if !self.plan.settled.contains(&op) {
            let place = subview(builder, whole, slice, &shape(builder, part));
            memref::Copy::build(builder, part, place);
        }
    }

    fn bridge(&mut self, builder: &mut Builder, known: BufferizationOp, op: Op) -> Rewritten<Option<Value>> {
        Ok(match known {
            BufferizationOp::AllocTensor(alloc) => Some(match alloc.copy(builder) {
                Some(source) => duplicate(builder, op, source, true)?,
                None => {
                    let ty = builder.ty(alloc.result(builder));
                    allocate(builder, ty, &Mixed::sizes(&ty.shape().unwrap_or_default(), alloc.dynamic_sizes(builder)))
                }
            }),
            BufferizationOp::ToBuffer(to) => Some(to.tensor(builder)),
            BufferizationOp::ToTensor(to) => {
                // Without `restrict`, the program may write to the memref while the tensor lives.
                let (buffer, is_plain) =
                    (to.buffer(builder), |ty: &MemRefType| ty.strided().is_some() && ty.memory_space.is_none());
                let is_shared = to.restrict(builder).is_some() && builder.ty(buffer).as_memref().is_none_or(is_plain);
                Some(if is_shared { buffer } else { duplicate(builder, op, buffer, true)? })
            }
            BufferizationOp::MaterializeInDestination(into) => {
                let (source, dest) = (into.source(builder), into.dest(builder));
                if !self.plan.settled.contains(&op) {
                    memref::Copy::build(builder, source, dest);
                }
                into.result(builder).map(|_| dest)
            }
            _ => None,
        })
    }

    fn constant(&mut self, builder: &mut Builder, constant: Constant) -> Value {
        let (value, ty) = (constant.value(builder).clone(), buffer_type(builder.ty(constant.result(builder)), false));
        let table = builder
            .ancestors(constant.op())
            .find(|&outer| builder.has(outer, Traits::SYMBOL_TABLE))
            .expect("a module holds it");
        let name = self.globals.entry((table, value.clone())).or_insert_with(|| {
            let (block, location) =
                (builder.child_blocks(table).next().expect("it holds the constant"), builder.location.clone());
            let sizes: String = ty.shape().into_iter().flatten().flatten().map(|size| format!("{size}x")).collect();
            let element: String =
                ty.element_or_self().to_string().chars().filter(char::is_ascii_alphanumeric).collect();
            let name = self.symbols.table(builder, table).fresh_name(format!("__constant_{sizes}{element}").as_bytes());
            let global = Global::build(
                &mut Builder::at_start(builder, block, location),
                &name,
                ty,
                value,
                true,
                Some(ALIGNMENT),
            );
            self.symbols.table(builder, table).insert(builder, global.op())
        });
        GetGlobal::build(builder, name, ty)
    }

    fn poison(&self, builder: &mut Builder, op: Op) -> Rewritten<Value> {
        let ty = builder.ty(builder.results(op)[0]);
        let sizes = ty.shape().ok_or_else(|| loopwright_dialects::advice::cannot("bufferise", builder, op))?;
        Ok(allocate(builder, ty, &vec![Mixed::Static(0); sizes.len()]))
    }

    /// A result that is known to be an argument is not taken from the call, whose callee may have to copy it.
    fn call(&self, builder: &mut Builder, op: Op) -> Vec<Value> {
        let callee = self.functions.callee(op).expect("the verifier found it");
        let state = OpState { result_types: callee.function_type(builder).results[..].into(), ..builder.state_of(op) };
        let call = builder.create(state);
        let results = builder.results(call).to_vec();
        let result = |(number, result): (usize, Value)| {
            let origin = self.functions.summaries.get(&callee).and_then(|summary| summary.results[number].origin);
            let Some(origin) = origin else { return result };
            let mut argument = builder.operands(call)[origin];
            let ty = builder.ty(result);
            if let Some(widening) = builder
                .defined_by::<memref::Cast>(argument)
                .filter(|cast| builder.ty(cast.source(builder)).shape() == ty.shape())
            {
                argument = widening.source(builder);
            }
            cast(builder, argument, ty)
        };
        results.into_iter().enumerate().map(result).collect()
    }
}

/// `buffer` with the identity layout, which may take a copy.
fn made_dense(builder: &mut Builder, op: Op, buffer: Value) -> Rewritten<Value> {
    conform(builder, op, buffer, buffer_type(builder.ty(buffer), false))
}

fn ranked(module: &Module, buffer: Value) -> &'static MemRefType {
    module.ty(buffer).as_memref().expect("its tensor had a rank")
}

/// `buffer` with the shape of `like`, and with its own layout if it has one.
fn cast(builder: &mut Builder, buffer: Value, like: Type) -> Value {
    let ty = match builder.ty(buffer).as_memref().zip(like.as_memref()) {
        Some((own, like)) => Type::new(TypeKind::MemRef(MemRefType { shape: like.shape.clone(), ..own.clone() })),
        None => like,
    };
    if builder.ty(buffer) == ty { buffer } else { memref::Cast::build(builder, buffer, ty) }
}

fn subview(builder: &mut Builder, whole: Value, slice: &Slice, part: &[Dim]) -> Value {
    let kept = kept_dimensions(slice, part).expect("the verifier checked it");
    SubView::build_with_type(builder, whole, slice, SubView::infer_reduced_type(ranked(builder, whole), slice, &kept))
}

/// Lets the body of a loop whose operands and arguments are memrefs by now use the outputs themselves.
pub(super) fn drop_shared_outputs(module: &mut Module, forall: Forall) {
    let (outputs, end) = (forall.outputs(module).to_vec(), forall.in_parallel(module).op());
    for write in module.children(end).collect::<Vec<_>>() {
        module.move_before(write, end);
    }
    let (lower, upper, steps) = (forall.lower_bounds(module), forall.upper_bounds(module), forall.steps(module));
    let mut builder = Builder::before(module, forall.op());
    let plain = Forall::build(&mut builder, &lower, &upper, &steps, &[]);
    if let Some(mapping) = forall.mapping(&builder).map(|mapping| Attribute::Array(mapping.into())) {
        builder.attributes_mut(plain.op()).set("mapping", mapping);
    }
    let body = plain.body(&builder);
    let new_end = InParallel::build(&mut builder.inside(body)).op();
    let arguments = [plain.induction_variables(module), &outputs].concat();
    module.inline_block_before(forall.body(module), &arguments, new_end);
    module.replace_op(forall.op(), &outputs);
}
