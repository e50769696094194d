//! Runs kernels, and the host's operations on a device.
//!
//! Groups run one after another, and so do the threads of a group, each up to its next barrier. To the race detector
//! the groups are the iterations of a parallel loop, and the threads between two barriers those of one inside it.

use std::mem::swap;
use std::rc::Rc;

use loopwright_dialects::gpu::{self, Coordinate, CoordinateKind, GpuOp, Grid, Piece};
use loopwright_dialects::lw::devices::DeviceOp;
use loopwright_dialects::memref::Mixed;
use loopwright_dialects::scalar::Scalar;
use loopwright_ir::{self as ir, Op, OpView};

use super::calls::Frame;
use super::{Machine, Purpose, Transfer};
use crate::code::{Function, Target};
use crate::error::{FaultKind, Outcome, unsupported};
use crate::memory::{Access, Buffer, Request, Storage, for_each_index};
use crate::prepare::prepare;
use crate::runner::format;
use crate::value::Value;

/// No GPU takes more in a group.
const MOST_THREADS: i64 = 1024;

/// Of the running thread, in the order of [`CoordinateKind`]: block ids, thread ids, grid sizes and block sizes.
pub(super) type Coordinates = [[i64; 3]; 4];

/// A kernel with its arguments.
struct Kernel<'m> {
    function: Rc<Function>,
    definition: Op,
    arguments: Vec<Value>,
    /// Whether the coordinates follow the arguments.
    takes_coordinates: bool,
    workgroup: &'m [ir::Value],
    private: &'m [ir::Value],
}

/// All of the machine that a thread has to itself.
struct Thread {
    frame: Frame,
    callers: Vec<Frame>,
    slots: Vec<Value>,
    stack: Vec<Rc<Buffer>>,
    coordinates: Option<Coordinates>,
}

/// Where a thread has stopped: at a barrier or at its end, and through which calls it came there.
#[derive(PartialEq)]
struct Stop {
    barrier: Option<Op>,
    calls: Vec<usize>,
}

impl Machine<'_> {
    pub(super) fn gpu_operation(&mut self, known: GpuOp, op: Op) -> Outcome {
        let module = self.module;
        match known {
            GpuOp::Coordinate(coordinate) => self.coordinate(coordinate),
            GpuOp::Printf(print) => self.printf(print),
            _ if self.coordinates.is_some() => Err(self.meaningless(op)),
            GpuOp::Launch(launch) if !launch.has_clusters(module) => {
                let [coordinates, workgroup, private] = launch.entry_values(module);
                let mut captures = module.captures(&[op]);
                captures.retain(|&value| !gpu::is_token(module.ty(value)));
                let arguments = captures.iter().map(|&value| self.get(value).clone()).collect();
                let function = self.kernel_code(op, &[&captures, coordinates, workgroup, private].concat());
                let kernel =
                    Kernel { function, definition: op, arguments, takes_coordinates: true, workgroup, private };
                self.launch(&kernel, launch.grid(module), op)
            }
            GpuOp::LaunchFunc(launch) if !launch.has_clusters(module) => {
                let callee = launch.kernel(module, &mut self.symbols).ok_or_else(|| self.meaningless(op))?;
                let values @ [_, workgroup, private] = callee.entry_values(module).expect("the verifier checked it");
                let arguments = launch.arguments(module).iter().map(|&value| self.get(value).clone()).collect();
                let (definition, function) = (callee.op(), self.kernel_code(callee.op(), &values.concat()));
                let kernel = Kernel { function, definition, arguments, takes_coordinates: false, workgroup, private };
                self.launch(&kernel, launch.grid(module), op)
            }
            GpuOp::Alloc(alloc) => {
                let storage = if alloc.host_shared(module).is_some() { Storage::Shared } else { Storage::Device };
                let view = self.allocate(storage, &alloc.sizes(module), alloc.symbol_operands(module), None, op)?;
                self.give(op, Value::MemRef(view.into()))
            }
            GpuOp::Dealloc(dealloc) => {
                let view = self.memref(dealloc.memref(module), op)?.clone();
                self.memory.free_on_device(&view, op)
            }
            GpuOp::Memcpy(copy) => self.on_device(|this| this.copy(copy.source(module), copy.target(module), op)),
            GpuOp::Memset(fill) => self.on_device(|this| {
                let (view, value) = (this.memref(fill.target(module), op)?, this.get(fill.value(module)));
                let store = |at: &[i64]| this.memory.store(view, view.shape.position(at), value, Access::Write, op);
                for_each_index(&view.shape.sizes, store)
            }),
            GpuOp::HostRegistration(_) | GpuOp::Wait(_) => Ok(()),
            _ => Err(self.meaningless(op)),
        }
    }

    pub(super) fn device_operation(&mut self, known: DeviceOp, op: Op) -> Outcome {
        let module = self.module;
        match known {
            DeviceOp::CanLaunch(_) => self.give(op, Value::Number(Scalar::bool(true))),
            DeviceOp::IsReadable(test) => {
                let is_readable = self.memory.export(self.memref(test.memref(module), op)?, op).is_ok();
                self.give(op, Value::Number(Scalar::bool(is_readable)))
            }
            DeviceOp::TryDeviceAlloc(alloc) => {
                let sizes = Mixed::sizes(&self.result_memref(op).shape, alloc.dynamic_sizes(module));
                self.try_alloc(Storage::Device, &sizes, alloc.succeeded(module), op)
            }
        }
    }

    fn on_device(&mut self, work: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        self.memory.is_on_device = true;
        let outcome = work(self);
        self.memory.is_on_device = false;
        outcome
    }

    fn kernel_code(&mut self, definition: Op, arguments: &[ir::Value]) -> Rc<Function> {
        let prepared =
            || Target::Defined(prepare(self.module, &mut self.symbols, self.options, definition, arguments).into());
        match self.targets.entry(definition).or_insert_with(prepared) {
            Target::Defined(function) => function.clone(),
            Target::External(_) => unreachable!("a kernel has a body"),
        }
    }

    fn launch(&mut self, kernel: &Kernel, grid: Grid, op: Op) -> Outcome {
        let sizes = self.integers(&grid.sizes(), Purpose::Size, op)?;
        let [groups, threads] = [0, 3].map(|first| [sizes[first], sizes[first + 1], sizes[first + 2]]);
        if sizes.iter().any(|&size| size < 0) {
            return Err(self.undefined(op, format!("launch of {groups:?} groups of {threads:?} threads")));
        }
        if threads.into_iter().fold(1, i64::saturating_mul) > MOST_THREADS {
            let message = format!("cannot run groups of {threads:?} threads: the most in one is {MOST_THREADS}");
            return Err(unsupported(self.module.error(op, message)));
        }
        let promised = self.module.cast(kernel.definition).and_then(|own: gpu::Func| own.known_block_size(self.module));
        if let Some(promised) = promised.filter(|&promised| promised != threads) {
            return Err(self.undefined(op, format!("launch of {threads:?} threads, for a kernel of {promised:?}")));
        }
        self.on_device(|this| {
            this.memory.clock.begin_loop(op);
            for_each_index(&[groups[2], groups[1], groups[0]], |at| {
                this.memory.clock.begin_iteration();
                this.run_group(kernel, [[at[2], at[1], at[0]], [0; 3], groups, threads], op)
            })?;
            this.memory.clock.end_loop();
            Ok(())
        })
    }

    fn run_group(&mut self, kernel: &Kernel, mut coordinates: Coordinates, op: Op) -> Outcome {
        let (height, [x, y, z]) = (self.memory.stack_height(), coordinates[3]);
        let shared = self.buffers(kernel.workgroup, kernel.definition)?;
        let mut threads = Vec::new();
        for_each_index(&[z, y, x], |at| {
            coordinates[1] = [at[2], at[1], at[0]];
            self.spend_step(op)?;
            threads.push(self.start_thread(kernel, coordinates, &shared)?);
            Ok(())
        })?;
        loop {
            self.memory.clock.begin_loop(op);
            let stops = threads.iter_mut().map(|thread| self.run_thread(thread)).collect::<Outcome<Vec<_>>>()?;
            self.memory.clock.end_loop();
            let Some(waiting) = stops.iter().position(|stop| stop.barrier.is_some()) else { break };
            if let Some(other) = stops.iter().position(|stop| *stop != stops[waiting]) {
                return Err(self.divergence([waiting, other].map(|at| (&threads[at], &stops[at])), op));
            }
        }
        self.memory.end_scope(height, kernel.definition);
        Ok(())
    }

    fn buffers(&mut self, values: &[ir::Value], site: Op) -> Outcome<Vec<Value>> {
        let module = self.module;
        let allocate = |&value: &ir::Value| {
            let ty = module.ty(value).as_memref().expect("the verifier checked it");
            let sizes = ty.shape.iter().copied().collect::<Option<_>>();
            let sizes = sizes.ok_or_else(|| unsupported(module.error(site, "a kernel's buffers need fixed sizes")))?;
            Ok(Value::MemRef(self.memory.allocate(Request::new(Storage::Stack, ty, sizes, site))?.into()))
        };
        values.iter().map(allocate).collect()
    }

    fn start_thread(&mut self, kernel: &Kernel, coordinates: Coordinates, shared: &[Value]) -> Outcome<Thread> {
        let (function, definition) = (kernel.function.clone(), kernel.definition);
        let frame = Frame { function, definition, next: 0, base: 0, stack_height: 0 };
        let (callers, slots, stack) = Default::default();
        let mut thread = Thread { frame, callers, slots, stack, coordinates: Some(coordinates) };
        self.exchange(&mut thread);
        let private = self.buffers(kernel.private, definition)?;
        let own = coordinates.into_iter().flatten().filter(|_| kernel.takes_coordinates).map(Value::index);
        self.passed.extend(kernel.arguments.iter().cloned().chain(own).chain(shared.iter().cloned()).chain(private));
        self.push_slots(&kernel.function);
        self.exchange(&mut thread);
        Ok(thread)
    }

    fn run_thread(&mut self, thread: &mut Thread) -> Outcome<Stop> {
        self.exchange(thread);
        self.memory.clock.begin_iteration();
        let barrier = if let Transfer::Waiting(barrier) = self.run_on()? { Some(barrier) } else { None };
        self.exchange(thread);
        Ok(Stop { barrier, calls: thread.callers.iter().map(|caller| caller.next).collect() })
    }

    fn exchange(&mut self, thread: &mut Thread) {
        swap(&mut self.frame, &mut thread.frame);
        swap(&mut self.callers, &mut thread.callers);
        swap(&mut self.slots, &mut thread.slots);
        swap(&mut self.coordinates, &mut thread.coordinates);
        self.memory.exchange_stack(&mut thread.stack);
    }

    fn divergence(&self, pair: [(&Thread, &Stop); 2], launch: Op) -> Box<crate::Error> {
        let module = self.module;
        let [one, other] = pair.map(|(thread, _)| thread.coordinates.expect("a thread has them"));
        let [waiting, elsewhere] = pair.map(|(_, stop)| stop.barrier);
        let fate = if elsewhere.is_some() { "waits at another" } else { "has ended" };
        let message = format!(
            "divergent barrier: thread {:?} of group {:?} waits here, but thread {:?} {fate}",
            one[1], one[0], other[1]
        );
        let mut error = module.error(waiting.expect("it was chosen for that"), message);
        if let Some(barrier) = elsewhere {
            error = error.with_note(module.position(barrier), "the other thread waits here");
        }
        let error = error.with_note(module.position(launch), "the kernel was launched here");
        FaultKind::DivergentBarrier.with(error.with_help("every thread of a group must reach the same barriers"))
    }

    fn coordinate(&mut self, coordinate: Coordinate) -> Outcome {
        let (module, op) = (self.module, coordinate.op());
        let all = self.coordinates.ok_or_else(|| self.meaningless(op))?;
        let of = |kind: CoordinateKind| all[kind as usize][coordinate.dimension(module) as usize];
        let value = match coordinate.kind(module) {
            CoordinateKind::GlobalId => {
                of(CoordinateKind::BlockId) * of(CoordinateKind::BlockDim) + of(CoordinateKind::ThreadId)
            }
            kind => of(kind),
        };
        self.give(op, Value::index(value))
    }

    fn printf(&self, print: gpu::Printf) -> Outcome {
        let (module, op) = (self.module, print.op());
        for piece in print.pieces(module).map_err(|reason| unsupported(module.error(op, reason)))? {
            match piece {
                Piece::Text(text) => self.streams.print(text)?,
                Piece::Conversion(conversion) => {
                    let number = self.number(self.get(conversion.value), Purpose::Output, op)?;
                    self.streams.print(format::converted(&conversion, number))?;
                }
            }
        }
        Ok(())
    }
}
