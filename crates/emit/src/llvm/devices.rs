//! The `gpu` dialect on the host, as calls of the run time. The records are those of `runtime/gpu/interface.h`.
//!
//! A program holds its kernels as the text that the C back end gives it, since every driver takes that.

use std::fmt::Write;

use loopwright_dialects::gpu::{self, Coordinate, CoordinateKind, GpuModule, GpuOp, LaunchFunc, Printf};
use loopwright_dialects::lw::devices::DeviceOp;
use loopwright_dialects::memref::Mixed;
use loopwright_ir::{Op, OpView, Value};

use super::code::{BYTE, INDEX, Ty, Val, WORD, index, joined, types_of};
use super::types::Parts;
use super::writer::{Pending, Writer};
use crate::gpu::{self as shared, Passing, Program};
use crate::printer::Result;
use crate::scalar::Scalar;
use crate::types::ALIGNED_PART;

impl Writer<'_> {
    pub fn gpu(&mut self, op: Op, gpu: GpuOp) -> Result<Parts> {
        let module = self.module;
        shared::check_place(module, op, gpu)?;
        let mut parts = Vec::new();
        match gpu {
            GpuOp::Barrier(_) if self.spir.is_some() => self.device_barrier(),
            GpuOp::Barrier(_) => _ = self.runtime(&Ty::Void, "barrier", &[]),
            GpuOp::Coordinate(coordinate) => parts.push(self.coordinate(coordinate)),
            GpuOp::Printf(print) => self.printf(print)?,
            GpuOp::Alloc(alloc) => {
                let api = shared::api_of(module).filter(|_| alloc.host_shared(module).is_none());
                let request =
                    self.request(alloc.memref(module), &alloc.sizes(module), alloc.symbol_operands(module), None);
                let arguments = [api_number(api), request.bytes.clone(), self.place(op)];
                parts = self.grant(request, self.runtime(&self.pointer(), "device_alloc", &arguments)).into_parts();
            }
            GpuOp::Dealloc(dealloc) => {
                self.runtime(&Ty::Void, "device_free", &self.head(dealloc.memref(module))[..1]);
            }
            GpuOp::Memcpy(copy) => {
                let (target, source) = (self.view_of(op, copy.target(module))?, self.view_of(op, copy.source(module))?);
                self.device_copy(&target, &source, copy.is_partial(module));
            }
            GpuOp::Memset(fill) if Scalar::of(module.ty(fill.value(module))).is_some() => {
                let (target, value) = (self.view_of(op, fill.target(module))?, fill.value(module));
                let number = self.pack(module.ty(value), &self.parts(value));
                self.device_copy(&target, &self.repeated(&number, &self.memref(fill.target(module)).sizes), false);
            }
            GpuOp::LaunchFunc(launch) => self.launch_kernel(launch)?,
            GpuOp::HostRegistration(_) | GpuOp::Wait(_) => {}
            _ => return Err(self.unsupported(op)),
        }
        let tokens = module.results(op).iter().filter(|&&result| gpu::is_token(module.ty(result)));
        parts.extend(tokens.flat_map(|&token| self.zeros(module.ty(token))));
        Ok(parts)
    }

    pub fn device_op(&mut self, op: Op, device: DeviceOp) -> Result<Parts> {
        let module = self.module;
        let ask = |writer: &Self, question, subject| {
            vec![writer.compare("ne", &writer.runtime(&WORD, question, &[subject]), &WORD.zero())]
        };
        Ok(match device {
            DeviceOp::CanLaunch(test) => {
                let holder = test.holder(module, &mut self.tables).expect("the verifier checked it");
                let program = self.program(holder)?;
                ask(self, "can_launch", program)
            }
            DeviceOp::IsReadable(test) => ask(self, "is_readable", self.spill(&self.view_of(op, test.memref(module))?)),
            DeviceOp::TryDeviceAlloc(alloc) => {
                let result = alloc.memref(module);
                let sizes = Mixed::sizes(&module.ty(result).shape().unwrap_or_default(), alloc.dynamic_sizes(module));
                let request = self.request(result, &sizes, &[], None);
                let arguments = [api_number(shared::api_of(module)), request.bytes.clone()];
                self.grant_if_any(request, self.runtime(&self.pointer(), "try_device_alloc", &arguments))
            }
        })
    }

    fn device_copy(&self, target: &Val, source: &Val, is_partial: bool) {
        let arguments = [self.spill(target), self.spill(source), WORD.constant(u8::from(is_partial))];
        self.runtime(&Ty::Void, "device_copy", &arguments);
    }

    /// An `lw_view`.
    fn view(&self, [allocated, aligned, offset]: [Val; 3], element: &Ty, sizes: &[Val], strides: &[Val]) -> Val {
        let [sizes_at, strides_at] = [sizes, strides].map(|list| self.spill(&self.record(list)));
        let (bytes, rank) = (index(self.size_of(element)), index(sizes.len() as i64));
        self.record(&[allocated, aligned, bytes, offset, rank, sizes_at, strides_at])
    }

    fn view_of(&self, op: Op, value: Value) -> Result<Val> {
        shared::check_view(self.module, op, value)?;
        let memref = self.memref(value);
        Ok(self.view(self.head(value), &self.stored(memref.ty.element), &memref.sizes, &memref.strides))
    }

    /// The same for one number that stands for every element of an array of these sizes.
    fn repeated(&self, number: &Val, sizes: &[Val]) -> Val {
        let head = [self.pointer().zero(), self.spill(number), index(0)];
        self.view(head, &number.ty, sizes, &vec![index(0); sizes.len()])
    }

    /// The address of the `lw_program` that holds the device's code for these kernels.
    fn program(&mut self, holder: GpuModule) -> Result<Val> {
        if let Some(address) = self.symbols.get(&holder.op()) {
            return Ok(address.clone());
        }
        let Program { source, kernels, needs } = Program::of(self.module, holder)?;
        let entry = |(name, threads): &(String, i64)| {
            constant_record(&[self.string(name.as_bytes()), index(*threads), self.pointer().zero()])
        };
        let (list, name) = (kernels.iter().map(entry).collect::<Vec<_>>(), self.symbol_name(holder.name(self.module)));
        let define = |name: String, contents: Val| {
            _ = writeln!(self.text.borrow_mut(), "\n{name} = internal global {contents}");
            Val { ty: self.pointer_to(&contents.ty, 0), text: name }
        };
        let fields = [
            api_number(holder.api(self.module)),
            WORD.constant(needs.iter().map(|&ability| 1 << ability as u32).sum::<u32>()),
            self.string(source.as_bytes()),
            WORD.constant(list.len()),
            define(format!("{name}.kernels"), constant_record(&list)),
            WORD.zero(),
        ];
        let address = define(name, constant_record(&fields));
        self.symbols.insert(holder.op(), address.clone());
        Ok(address)
    }

    fn launch_kernel(&mut self, launch: LaunchFunc) -> Result {
        let (module, op) = (self.module, launch.op());
        let (kernel, holder, number) = shared::launched(module, launch, &mut self.tables)?;
        let mut arguments = Vec::new();
        for &argument in launch.arguments(module).iter().filter(|_| holder.api(module).is_some()) {
            let (passing, ty) = (Passing::of(module, kernel, argument), module.ty(argument));
            let mut add = |passing, view| arguments.push(self.record(&[WORD.constant(passing as u8), view]));
            if passing == Passing::Scalar {
                add(passing, self.repeated(&self.pack(ty, &self.parts(argument)), &[]));
                continue;
            }
            add(passing, self.view_of(op, argument)?);
            let numbers = self.described_parts(ty).into_iter().zip(self.parts(argument)).skip(ALIGNED_PART + 1);
            for (_, number) in numbers.filter(|((_, fixed), _)| fixed.is_none()) {
                add(Passing::Scalar, self.repeated(&number, &[]));
            }
        }
        let on_host = match shared::runs_only_on_device(module, kernel) {
            true => self.pointer().zero(),
            false => self.on_host(kernel, launch.arguments(module)),
        };
        let (program, grid) = (self.program(holder)?, self.flatten(&launch.grid(module).sizes()));
        let ([grid, list], count) = ([&grid, &arguments].map(|list| self.spill(&self.record(list))), arguments.len());
        let arguments = [program, WORD.constant(number), grid, WORD.constant(count), list, on_host, self.place(op)];
        self.runtime(&Ty::Void, "launch_kernel", &arguments);
        Ok(())
    }

    /// The address of an `lw_host_kernel`.
    fn on_host(&mut self, kernel: gpu::Func, arguments: &[Value]) -> Val {
        let (module, op) = (self.module, kernel.op());
        if !self.symbols.contains_key(&op) {
            self.pending.push_back(Pending::HostKernel(kernel));
            self.new_symbol(op, kernel.name(module), &Ty::Function(Ty::Void.into(), [self.pointer()].into()));
        }
        let bytes = shared::shared_bytes(module, kernel.entry_values(module).expect("the verifier checked it")[1]);
        let record = self.spill(&self.record(&self.flatten(arguments)));
        let has_barriers = WORD.constant(u8::from(shared::may_have_barriers(module, kernel)));
        self.spill(&self.record(&[self.symbols[&op].clone(), record, index(bytes as i64), has_barriers]))
    }

    /// Defines the function that runs one thread on the host.
    pub fn host_kernel(&mut self, kernel: gpu::Func) -> Result {
        let (module, parameters) = (self.module, self.begin(&[self.pointer()]));
        let [arguments, workgroup, _] = kernel.entry_values(module).expect("the verifier checked it");
        let types = self.flat_types(arguments);
        let record = self.load(&parameters[0], &Ty::Struct(types[..].into()));
        self.bind(arguments, &(0..types.len()).map(|at| self.field(&record, at)).collect::<Vec<_>>());
        for (position, &buffer) in workgroup.iter().enumerate() {
            self.own_array(kernel.op(), buffer)?;
            let start = index(shared::shared_bytes(module, &workgroup[..position]) as i64);
            let memory = self.offset(&self.runtime(&self.pointer(), "shared_memory", &[]), &BYTE, &start);
            self.bind(&[buffer], &self.whole_array(buffer, memory));
        }
        self.kernel_body(kernel)?;
        self.define_function(&format!("internal void {}", self.symbols[&kernel.op()].text), parameters, "");
        Ok(())
    }

    /// The rest of a kernel, whose arguments and shared buffers are bound.
    pub fn kernel_body(&mut self, kernel: gpu::Func) -> Result {
        for &buffer in kernel.entry_values(self.module).expect("the verifier checked it")[2] {
            let parts = self.private_array(kernel.op(), buffer)?;
            self.bind(&[buffer], &parts);
        }
        self.function_body(kernel.op(), &[])?;
        self.line("ret void");
        Ok(())
    }

    pub fn private_array(&mut self, op: Op, buffer: Value) -> Result<Parts> {
        let ty = self.own_array(op, buffer)?;
        Ok(self.whole_array(buffer, self.slot(&ty, None, None)))
    }

    /// The type of a buffer that a kernel declares.
    pub fn own_array(&mut self, op: Op, buffer: Value) -> Result<Ty> {
        self.check_types(op, [self.module.ty(buffer)])?;
        let (element, count) = shared::own_array(self.module, op, buffer)?;
        Ok(Ty::Array(count as usize, self.stored(element).into()))
    }

    /// The parts of a memref of fixed sizes that starts at `memory`.
    pub fn whole_array(&self, buffer: Value, memory: Val) -> Parts {
        let parts = self.described_parts(self.module.ty(buffer)).into_iter();
        parts.map(|(_, fixed)| fixed.map_or_else(|| memory.clone(), index)).collect()
    }

    fn coordinate(&self, coordinate: Coordinate) -> Val {
        use CoordinateKind::{BlockDim, BlockId, GlobalId, ThreadId};
        let axis = coordinate.dimension(self.module) as usize;
        let of = |kind: CoordinateKind| match self.spir {
            Some(spir) => self.device_coordinate(spir, kind, axis),
            None => self.runtime(&INDEX, "coordinate", &[WORD.constant(3 * kind as usize + axis)]),
        };
        match coordinate.kind(self.module) {
            GlobalId => self.sum(&self.product(&of(BlockId), &of(BlockDim)), &of(ThreadId)),
            kind => of(kind),
        }
    }

    fn printf(&self, print: Printf) -> Result {
        let (format, values) = shared::format_of(self.module, print)?;
        let promoted = |(value, is_signed): (Value, bool)| match Scalar::of(self.module.ty(value)) {
            Some(Scalar::Float(ty)) => self.as_double(ty, &self.get(value)),
            _ => self.resize(&self.get(value), 64, is_signed),
        };
        let format = self.pointing_to(&self.string(&format), &BYTE);
        let (result, name) = if self.spir.is_some() { (WORD, "printf") } else { (Ty::Void, "loopwright_v1_printf") };
        let (convention, parameters) = (self.convention(), format!("({}, ...)", format.ty));
        let declaration = format!("declare {convention}{result} @{name}{parameters}\n");
        self.declarations.borrow_mut().insert(name.into(), declaration);
        let arguments: Vec<_> = [format].into_iter().chain(values.into_iter().map(promoted)).collect();
        self.call(convention, &result, &format!("{parameters} @{name}"), &arguments, "");
        Ok(())
    }
}

/// An `enum lw_api`.
fn api_number(api: Option<gpu::Api>) -> Val {
    WORD.constant(api.map_or(0, |api| api as u8 + 1))
}

fn constant_record(fields: &[Val]) -> Val {
    Val { ty: Ty::Struct(types_of(fields).into()), text: format!("{{ {} }}", joined(fields)) }
}
