//! The host's side of a device: buffers, copies and launches, as calls of the run time.

use loopwright_dialects::gpu::{self, Api, GpuModule, GpuOp, LaunchFunc};
use loopwright_dialects::lw::devices::DeviceOp;
use loopwright_dialects::memref::Mixed;
use loopwright_ir::{Op, OpView, Value};

use super::{
    Passing, Program, api_of, check_place, check_view, launched, may_have_barriers, runs_only_on_device, shared_bytes,
};
use crate::names;
use crate::ops::{array, written};
use crate::printer::{Printer, Result, index};
use crate::scalar::Scalar;
use crate::types::ALIGNED_PART;

impl Printer<'_> {
    pub fn gpu(&mut self, op: Op, gpu: GpuOp) -> Result {
        let module = self.module;
        check_place(module, op, gpu)?;
        self.declare_devices();
        match gpu {
            GpuOp::Barrier(_) => self.barrier(),
            GpuOp::Coordinate(coordinate) => self.coordinate(coordinate),
            GpuOp::Printf(print) => self.printf(print)?,
            GpuOp::Return(_) => self.line("return;"),
            GpuOp::Alloc(alloc) => {
                let api = api_name(api_of(module).filter(|_| alloc.host_shared(module).is_none()));
                let (place, symbols) = (self.place(op), alloc.symbol_operands(module));
                let memory = |bytes: &str| format!("lw_device_alloc({api}, {bytes}, {place})");
                self.allocate_with(alloc.memref(module), &alloc.sizes(module), symbols, memory);
            }
            GpuOp::Dealloc(dealloc) => {
                emit!(self, "lw_device_free({});", self.memref(dealloc.memref(module)).allocated)
            }
            GpuOp::Memcpy(copy) => {
                let (target, source) = (self.view_of(op, copy.target(module))?, self.view_of(op, copy.source(module))?);
                emit!(
                    self,
                    "lw_device_copy(&(lw_view){target}, &(lw_view){source}, {});",
                    u8::from(copy.is_partial(module))
                );
            }
            GpuOp::Memset(fill) => self.memset(fill)?,
            GpuOp::LaunchFunc(launch) => self.launch_kernel(launch)?,
            GpuOp::HostRegistration(_) | GpuOp::Wait(_) => {}
            GpuOp::Func(_) | GpuOp::GpuModule(_) | GpuOp::Launch(_) | GpuOp::Terminator(_) => {
                return Err(self.unsupported(op));
            }
        }
        let tokens = module.results(op).iter().filter(|&&result| gpu::is_token(module.ty(result)));
        tokens.for_each(|&token| self.substitute(token, vec!["0".into()]));
        Ok(())
    }

    pub fn device_op(&mut self, op: Op, device: DeviceOp) -> Result {
        let module = self.module;
        self.declare_devices();
        match device {
            DeviceOp::CanLaunch(test) => {
                let holder = test.holder(module, &mut self.tables).expect("the verifier checked it");
                let program = self.program(holder)?;
                self.define(test.result(module), format!("lw_can_launch(&{program})"));
            }
            DeviceOp::IsReadable(test) => {
                let view = self.view_of(op, test.memref(module))?;
                self.define(test.result(module), format!("lw_is_readable(&(lw_view){view})"));
            }
            DeviceOp::TryDeviceAlloc(alloc) => {
                let (result, api) = (alloc.memref(module), api_name(api_of(module)));
                let sizes = Mixed::sizes(&module.ty(result).shape().unwrap_or_default(), alloc.dynamic_sizes(module));
                self.allocate_with(result, &sizes, &[], |bytes| format!("lw_try_device_alloc({api}, {bytes})"));
                self.define(alloc.succeeded(module), format!("{} != NULL", self.memref(result).allocated));
            }
        }
        Ok(())
    }

    fn declare_devices(&mut self) {
        if self.device().is_none() {
            self.declarations.once("lw_program".into(), |_| include_str!("../../runtime/gpu/interface.h").into());
        }
    }

    /// The initialiser of an `lw_view`.
    fn view_of(&self, op: Op, value: Value) -> Result<String> {
        check_view(self.module, op, value)?;
        let view = self.memref(value);
        let (rank, sizes, strides) = (view.sizes.len(), array(&view.sizes), array(&view.strides));
        Ok(format!(
            "{{{0}, {1}, sizeof *{1}, {2}, {rank}, {sizes}, {strides}}}",
            view.allocated, view.aligned, view.offset
        ))
    }

    /// The same for one number that stands for every element of an array of these sizes.
    fn repeated(c_type: &str, number: &str, sizes: &[String]) -> String {
        let strides = array(&vec![index(0); sizes.len()]);
        format!("{{NULL, &({c_type}){{{number}}}, sizeof({c_type}), 0, {}, {}, {strides}}}", sizes.len(), array(sizes))
    }

    fn memset(&mut self, fill: gpu::Memset) -> Result {
        let (module, value) = (self.module, fill.value(self.module));
        let Some(scalar) = Scalar::of(module.ty(value)) else { return Err(self.unsupported(fill.op())) };
        let (target, number) =
            (self.view_of(fill.op(), fill.target(module))?, written(module.ty(value), &self.get(value)));
        let source = Self::repeated(scalar.c_type(), &number, &self.memref(fill.target(module)).sizes);
        emit!(self, "lw_device_copy(&(lw_view){target}, &(lw_view){source}, 0);");
        Ok(())
    }

    /// The name of the `lw_program` that holds the device's code for these kernels.
    fn program(&mut self, holder: GpuModule) -> Result<String> {
        let module = self.module;
        if let Some(name) = self.symbols.get(&holder.op()) {
            return Ok(name.clone());
        }
        let Program { source, kernels, needs } = Program::of(module, holder)?;
        let (api, count) = (api_name(holder.api(module)), kernels.len());
        let kernels: String =
            kernels.iter().map(|(name, threads)| format!("{{\"{name}\", {threads}, NULL}}, ")).collect();
        let flags = [" | LW_F64", " | LW_F32_DENORMALS", " | LW_F32_EXACT_DIVISION", " | LW_DENORMALS"];
        let needs = needs.into_iter().fold(String::from("0"), |all, ability| all + flags[ability as usize]);
        let lines: Vec<_> =
            source.split_inclusive('\n').chain([""]).map(|line| names::string(line.as_bytes())).collect();
        let name = self.new_symbol(holder.op(), holder.name(module));
        Ok(self.declarations.once(name, |name| {
            format!(
                "static lw_kernel {name}_kernels[] = {{{kernels}{{NULL, 0, NULL}}}};\n\
                 static lw_program {name} = {{{api}, {needs},\n  {},\n  {count}, {name}_kernels, LW_UNTRIED}};",
                lines.join("\n  ")
            )
        }))
    }

    fn launch_kernel(&mut self, launch: LaunchFunc) -> Result {
        let (module, op) = (self.module, launch.op());
        let (kernel, holder, number) = launched(module, launch, &mut self.tables)?;
        let program = self.program(holder)?;

        let mut arguments = Vec::new();
        for &argument in launch.arguments(module).iter().filter(|_| holder.api(module).is_some()) {
            let passing = Passing::of(module, kernel, argument);
            if passing != Passing::Scalar {
                arguments.push(format!("{{{}, {}}}", passing.constant(), self.view_of(op, argument)?));
            }
            let parts = self.declarations.parts(module.ty(argument)).into_iter().zip(self.parts(argument));
            let numbers = parts.skip(if passing == Passing::Scalar { 0 } else { ALIGNED_PART + 1 });
            for (part, text) in numbers.filter(|(part, _)| part.fixed.is_none()) {
                arguments.push(format!("{{LW_SCALAR, {}}}", Self::repeated(&part.c_type, &text, &[])));
            }
        }
        let list = if arguments.is_empty() {
            "NULL".into()
        } else {
            format!("(const lw_argument[]){{{}}}", arguments.join(", "))
        };
        let is_guarded = runs_only_on_device(module, kernel);
        let on_host = if is_guarded { "NULL".into() } else { self.on_host(kernel, launch.arguments(module)) };
        let (grid, count) = (array(&self.get_all(&launch.grid(module).sizes())), arguments.len());
        emit!(self, "lw_launch_kernel(&{program}, {number}, {grid}, {count}, {list}, {on_host}, {});", self.place(op));
        Ok(())
    }

    /// A pointer to an `lw_host_kernel`.
    fn on_host(&mut self, kernel: gpu::Func, arguments: &[Value]) -> String {
        let module = self.module;
        let (function, record) = (self.host_kernel_name(kernel), self.argument_record(kernel));
        let shared = shared_bytes(module, kernel.entry_values(module).expect("the verifier checked it")[1]);
        let has_barriers = u8::from(may_have_barriers(module, kernel));
        let fields = [self.flatten(arguments), vec!["0".into()]].concat().join(", ");
        format!("&(lw_host_kernel){{{function}, &({record}){{{fields}}}, {shared}, {has_barriers}}}")
    }
}

fn api_name(api: Option<Api>) -> &'static str {
    api.map_or("LW_NO_API", |api| ["LW_OPENCL", "LW_CUDA"][api as usize])
}
