//! Builds the host's function: its tests, buffers and copies, and its loops around the launches.

use loopwright_dialects::arith::Constant;
use loopwright_dialects::arith::IntBinaryKind::AndI;
use loopwright_dialects::gpu::{self, GpuModule, Launch};
use loopwright_dialects::lw::devices::{CanLaunch, IsReadable, TryDeviceAlloc};
use loopwright_dialects::{scf, ub};
use loopwright_ir::{Builder, Mapping, Module, Op, OpView, Type, Value};
use loopwright_transforms::outline_kernel;

use super::barriers::enclose_barriers;
use super::describe::{Launched, Shape, steps};
use super::place::Place;
use super::plan::{Kernel, Kind, Plan};
use super::transfers::{Buffer, Transfer};
use super::{Offloaded, Task, cost};
use crate::arithmetic::{Scope, only_if, reduce};
use crate::describe::why_nothing_helps;
use crate::generate::{copy_fixed_values, copy_results, forget_member, member_of, passed_arguments};
use crate::guard::{leave, require};
use crate::model::{Estimate, Index, PARAMETER_LIMIT, Storage};
use crate::outline::private_function;
use crate::rewrite::{new_scalar, promote_to_registers, tidy};
use crate::schedule::Member;
use crate::{FloatingPoint, Obstacle, Refusal};

/// Each takes a driver about as long to compile as a small program takes to run.
const MOST_KERNELS: usize = 48;

/// What the makers of kernels share.
pub struct Host<'a> {
    pub task: Task<'a>,
    /// From the source's arguments, fixed values and arrays. Accesses go to the host's memrefs until a kernel is finished.
    pub mapping: Mapping,
    pub buffers: Vec<Buffer>,
    holder: GpuModule,
    /// Stands for the test that there is room, in front of which buffers are allocated.
    has_room: Op,
    allocations: Vec<TryDeviceAlloc>,
    launched: Vec<Launched>,
    times: Vec<Estimate>,
}

pub fn build(module: &mut Module, task: Task, plan: &Plan) -> Result<Offloaded, Refusal> {
    let (Task { source, dependences, shifted, options, .. }, model) = (task, task.dependences.model);
    if plan.kernels().len() > MOST_KERNELS {
        return Err(Obstacle::new(format!("it would take more than {MOST_KERNELS} kernels")).into());
    }
    let (name, old) = (source.name(module).to_vec(), passed_arguments(module, source, model));
    let inputs = [module.types(&old), vec![Type::index(); shifted.len()]].concat();
    let outcome = [&[Type::i1()], &source.function_type(module).results[..]].concat();
    let behind = &mut Builder::after(module, source.op());
    let holder = GpuModule::build(behind, &[&name[..], b".module"].concat());
    let function = private_function(behind, &[&name[..], b".device"].concat(), inputs, outcome.clone(), true);
    holder.set_api(module, Some(task.api));
    if options.floating_point == FloatingPoint::Fast {
        holder.set_inexact(module);
    }

    let body = function.entry_block(module).expect("it was built with a body");
    let builder = &mut Builder::at_end(module, body, module.location(source.op()).clone());
    let mut mapping = Mapping::default();
    mapping.insert_all(&old, function.arguments(builder));
    copy_fixed_values(builder, source, model, &mut mapping);
    let scope = Scope::new(builder, model, &mapping, true);
    let mut place = Place::new(builder, dependences.context, model, scope);
    let origins = function.arguments(builder)[old.len()..].to_vec();
    let transfers = transfers(builder, task, &mut place, &mut mapping, &origins)?;
    let bytes = Estimate::Sum(transfers.iter().map(|transfer| transfer.bytes(&place)).collect());

    let (pays, _) = require_later(builder, &outcome);
    for transfer in transfers.iter().filter(|transfer| transfer.may_overreach) {
        let view = transfer.source(builder, &place)?.expect("only what is copied in can overreach");
        let is_readable = IsReadable::build(builder, view);
        require(builder, is_readable, &outcome);
    }
    let can_launch = CanLaunch::build(builder, holder);
    require(builder, can_launch, &outcome);
    let (has_room, end) = require_later(builder, &outcome);
    let (buffers, allocations, launched, times) = Default::default();
    let mut host = Host { task, mapping, buffers, holder, has_room, allocations, launched, times };
    for transfer in transfers {
        host.add_buffer(builder, &place, transfer)?;
    }
    host.buffers.iter().try_for_each(|buffer| buffer.copy(builder, &place, true))?;
    host.plan(builder, &place, plan, &[])?;
    host.buffers.iter().try_for_each(|buffer| buffer.copy(builder, &place, false))?;
    let results = [vec![Constant::bool(builder, true)], copy_results(builder, source, &mut host.mapping)].concat();
    leave(builder, &results);

    host.settle_room(module, end);
    host.settle_cost(module, &place, pays, bytes)?;
    tidy(module, function.op())?;
    let steps = steps(module, task, &place, &host.launched, &host.buffers);
    Ok(Offloaded { function, steps })
}

/// Goes on only under a condition that is yet to be built. Returns what stands for it, and the end of the block left.
fn require_later(builder: &mut Builder, outcome: &[Type]) -> (Op, Op) {
    let condition = ub::Poison::build(builder, Type::i1());
    let end = require(builder, condition, outcome).expect("it is not known to hold");
    (builder.defining_op(condition).expect("it is a result"), end)
}

/// For each array that is accessed. `origins` are the least subscripts of the shifted dimensions.
fn transfers(
    builder: &mut Builder,
    Task { source, dependences, shifted, .. }: Task,
    place: &mut Place,
    mapping: &mut Mapping,
    origins: &[Value],
) -> Result<Vec<Transfer>, Obstacle> {
    let (model, mut transfers) = (dependences.model, Vec::new());
    let has_results = !source.function_type(builder).results.is_empty();
    for (id, array) in model.arrays.iter().enumerate() {
        let is_result = has_results && matches!(array.storage, Storage::Scalar { .. });
        let result = is_result.then(|| new_scalar(builder, array.element));
        result.into_iter().for_each(|variable| mapping.insert(array.memref, variable));
        if !model.accesses().any(|(_, access)| access.array == id) {
            continue;
        } else if array.storage != Storage::Argument {
            transfers.push(Transfer::of_variable(place, id, result));
            continue;
        }
        let first = |dimension| match shifted.iter().position(|&each| each == (array.memref, dimension)) {
            Some(at) => place.parameter(&format!("first({}, {dimension})", array.name), origins[at], PARAMETER_LIMIT),
            None => Index::default(),
        };
        let first = (0..array.rank).map(first).collect();
        transfers.push(Transfer::of_argument(builder, place, id, (mapping.value(array.memref), first))?);
    }
    Ok(transfers)
}

impl Host<'_> {
    /// A buffer that lasts as long as those of the arrays. `sizes` must be computed in front of those.
    pub fn allocate(&mut self, module: &mut Module, ty: Type, sizes: &[Value]) -> Value {
        self.allocations.push(TryDeviceAlloc::build(&mut Builder::before(module, self.has_room), ty, sizes));
        self.allocations.last().expect("it was just pushed").memref(module)
    }

    fn add_buffer(&mut self, module: &mut Module, place: &Place, transfer: Transfer) -> Result<(), Obstacle> {
        let builder = &mut Builder::before(module, self.has_room);
        let buffer = transfer.into_buffer(builder, place, |builder, ty, sizes| self.allocate(builder, ty, sizes))?;
        let memref = place.model.arrays[buffer.transfer.array].memref;
        module.copy_value_name(memref, buffer.memref);
        if self.mapping.get(memref).is_none() {
            self.mapping.insert(memref, buffer.memref);
        }
        self.buffers.push(buffer);
        Ok(())
    }

    fn plan(&mut self, builder: &mut Builder, place: &Place, plan: &Plan, outer: &[&Member]) -> Result<(), Obstacle> {
        match plan {
            Plan::Sequence(parts) => parts.iter().try_for_each(|part| self.plan(builder, place, part, outer)),
            Plan::Kernel(kernel) => self.kernel(builder, place, kernel, outer),
            Plan::Loop(member, inside) => {
                let area = place.iterations(std::slice::from_ref(member))?;
                let range = &area.ranges[0];
                only_if(builder, &place.scope, &area.is_used, |builder| {
                    let (start, end) =
                        (place.value(builder, &range.first)?, place.value(builder, &(range.last.clone() + 1))?);
                    let one = Constant::index(builder, 1);
                    let for_op = scf::For::build(builder, start, end, one, &[]);
                    let mut inner = place.clone();
                    inner.fix(member, for_op.induction_variable(builder), place.magnitude(range, 0)?);
                    let builder = &mut builder.inside(for_op.body(builder));
                    self.plan(builder, &inner, inside, &[outer, &[member]].concat())?;
                    scf::Yield::build(builder, &[]);
                    Ok(())
                })
            }
        }
    }

    fn kernel(
        &mut self,
        builder: &mut Builder,
        place: &Place,
        kernel: &Kernel,
        outer: &[&Member],
    ) -> Result<(), Obstacle> {
        // Without a grid, a loop that is always zero tells whether there is anything to do.
        let zero = [Member::new(kernel.body.statements().into_iter().map(|id| (id, Index::default())).collect())];
        let mut area = place.iterations(if kernel.grid.is_empty() { &zero } else { &kernel.grid })?;
        area.ranges.truncate(kernel.grid.len());
        only_if(builder, &place.scope, &area.is_used, |builder| {
            let special = match &kernel.kind {
                Kind::Contraction(plan) => vec![self.contraction(builder, place, kernel, &area.ranges, plan)?],
                Kind::Reduction => self.reduction(builder, place, kernel, &area.ranges)?,
                Kind::Points => Vec::new(),
            };
            let is_tree = matches!(kernel.kind, Kind::Reduction) && !special.is_empty();
            self.times.push(cost::time_of_kernel(kernel, outer, is_tree, self.task.dependences.model));
            let launches =
                if special.is_empty() { vec![self.points(builder, place, kernel, &area.ranges)?] } else { special };
            for (launch, shape) in launches {
                let function = self.finish(builder, launch)?;
                self.launched.push(Launched::new(builder, place, function, shape, kernel, outer));
            }
            Ok(())
        })
    }

    /// Makes the accesses in a launch go to the device's buffers.
    pub fn move_accesses(&self, module: &mut Module, launch: Launch) {
        for buffer in &self.buffers {
            let memref = self.mapping.value(self.task.dependences.model.arrays[buffer.transfer.array].memref);
            if memref != buffer.memref {
                buffer.take_accesses(module, launch.op(), memref);
            }
        }
    }

    /// The loops that still name their member may keep elements in registers.
    fn finish(&mut self, module: &mut Module, launch: Launch) -> Result<gpu::Func, Obstacle> {
        self.move_accesses(module, launch);
        crate::rewrite::remove_dead_code(module, launch.op());
        let number = format!(".launch{}", self.launched.len() + 1);
        let name = [self.task.source.name(module), number.as_bytes()].concat();
        let function = outline_kernel(module, launch, self.holder, &name);
        function.set_separate_buffers(module);
        tidy(module, function.op())?;
        enclose_barriers(module, function);
        for op in module.descendants(function.op()) {
            if let Some(for_op) = module.cast(op).filter(|&for_op| member_of(module, for_op).is_some()) {
                forget_member(module, op);
                promote_to_registers(module, for_op);
            }
        }
        Ok(function)
    }

    fn settle_room(&self, module: &mut Module, end: Op) {
        let builder = &mut Builder::before(module, self.has_room);
        let tests = self.allocations.iter().map(|each| each.succeeded(builder)).collect();
        let has_room = reduce(builder, AndI, tests).unwrap_or_else(|| Constant::bool(builder, true));
        module.replace_op(self.has_room, &[has_room]);
        for allocation in &self.allocations {
            let builder = &mut Builder::before(module, end);
            gpu::Dealloc::build(builder, allocation.memref(builder));
        }
    }

    fn settle_cost(&self, module: &mut Module, place: &Place, pays: Op, bytes: Estimate) -> Result<(), Refusal> {
        let Task { dependences, options, nests, .. } = self.task;
        if self.launched.iter().all(|launched| launched.shape == Shape::single()) {
            return Err(why_nothing_helps(module, dependences)?.into());
        }
        let (work, time) = (place.model.work(&place.model.all_statements()), Estimate::Sum(self.times.clone()));
        // The other nests may do better without the one that is to blame.
        if !options.always && nests.len() > 1 && time.typical() > work.typical() {
            return Err(Obstacle::new("too little of it is parallel").into());
        }
        let [gain, loss] = cost::break_even(work, time, bytes);
        let builder = &mut Builder::before(module, pays);
        let test = match gain.known().zip(loss.known()) {
            _ if options.always => Constant::bool(builder, true),
            Some((gain, loss)) if gain < loss => return Err(Refusal::TooSmall),
            _ => place.scope.is_at_least(builder, &gain, &loss)?,
        };
        module.replace_op(pays, &[test]);
        Ok(())
    }
}
