//! The host's side of a device: buffers, copies and launches, as calls of the run time.

use loopwright_dialects::arith::{FloatBinary, FloatBinaryKind};
use loopwright_dialects::gpu::{self, Api, GpuModule, GpuOp, LaunchFunc, is_device_code};
use loopwright_dialects::lw::devices::DeviceOp;
use loopwright_dialects::math::{FloatUnary, FloatUnaryKind};
use loopwright_dialects::memref::Mixed;
use loopwright_ir::{Module, Op, OpView, Type, Value};

use super::kernel::{shared_bytes, volume};
use super::parameters::Passing;
use super::{api_of, holder_of, unit};
use crate::names;
use crate::ops::{array, written};
use crate::printer::{Printer, Result, index};
use crate::scalar::Scalar;
use crate::types::ALIGNED_PART;

impl Printer<'_> {
    pub fn gpu(&mut self, op: Op, gpu: GpuOp) -> Result {
        let module = self.module;
        let is_for_threads =
            matches!(gpu, GpuOp::Barrier(_) | GpuOp::Coordinate(_) | GpuOp::Printf(_) | GpuOp::Return(_));
        if is_for_threads != is_device_code(module, op) {
            let place = if is_for_threads { "outside" } else { "inside" };
            return Err(module.error(op, format!("`{}` cannot stand {place} a kernel", module.name(op))));
        }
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
            GpuOp::LaunchFunc(launch) if !launch.has_clusters(module) => self.launch_kernel(launch)?,
            GpuOp::HostRegistration(_) | GpuOp::Wait(_) => {}
            GpuOp::LaunchFunc(_) => return Err(module.error(op, "cannot launch clusters")),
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
        if self.module.ty(value).as_memref().is_none_or(|ty| ty.strided().is_none()) {
            return Err(self.module.error(op, "a device takes only ranked memrefs with strides"));
        }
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
        let (source, names) =
            holder.api(module).map(|api| unit(module, api, &[holder])).transpose()?.unwrap_or_default();
        let entry = |(name, kernel): (&String, gpu::Func)| {
            format!("{{\"{name}\", {}, NULL}}, ", kernel.known_block_size(module).map_or(0, volume))
        };
        let kernels: String = names.iter().zip(holder.kernels(module)).map(entry).collect();
        let lines: Vec<_> =
            source.split_inclusive('\n').chain([""]).map(|line| names::string(line.as_bytes())).collect();
        let (api, needs, count) = (api_name(holder.api(module)), needs(module, holder), names.len());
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
        let kernel = launch.kernel(module, &mut self.tables);
        let kernel = kernel.ok_or_else(|| module.error(op, "cannot launch a kernel that is no `gpu.func`"))?;
        let holder = holder_of(module, kernel);
        let program = self.program(holder)?;
        let number = holder.kernels(module).iter().position(|&each| each == kernel).expect("it is among them");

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
        // The guard of a kernel that the optimiser made has its own code for the CPU.
        let is_guarded = kernel.has_separate_buffers(module) && holder.api(module).is_some();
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
        // A function that the kernel calls may hold one.
        let all = module.descendants(holder_of(module, kernel).op());
        let has_barriers = u8::from(all.into_iter().any(|op| module.cast::<gpu::Barrier>(op).is_some()));
        let fields = [self.flatten(arguments), vec!["0".into()]].concat().join(", ");
        format!("&(lw_host_kernel){{{function}, &({record}){{{fields}}}, {shared}, {has_barriers}}}")
    }
}

fn api_name(api: Option<Api>) -> &'static str {
    api.map_or("LW_NO_API", |api| ["LW_OPENCL", "LW_CUDA"][api as usize])
}

/// The `lw_ability` flags without which a device would compute something else.
fn needs(module: &Module, holder: GpuModule) -> String {
    let ops = module.descendants(holder.op());
    let has = |op: Op, ty: Type| {
        let values = module.operands(op).iter().chain(module.results(op));
        let arguments = module.child_blocks(op).flat_map(|block| module.arguments(block));
        values.chain(arguments).any(|&value| module.ty(value).element_or_self() == ty)
    };
    let divides = |op: Op| {
        let is_root = |op: FloatUnary| matches!(op.kind(module), FloatUnaryKind::Sqrt | FloatUnaryKind::Rsqrt);
        module.cast(op).is_some_and(is_root)
            || module.cast(op).is_some_and(|op: FloatBinary| op.kind(module) == FloatBinaryKind::DivF)
    };
    let is_exact = !holder.is_inexact(module);
    let flags = [
        (" | LW_F64", ops.iter().any(|&op| has(op, Type::f64()))),
        (" | LW_F32_DENORMALS", is_exact && ops.iter().any(|&op| has(op, Type::f32()))),
        (" | LW_F32_EXACT_DIVISION", is_exact && ops.iter().any(|&op| has(op, Type::f32()) && divides(op))),
    ];
    flags.into_iter().filter(|(_, is_needed)| *is_needed).fold("0".into(), |all: String, (flag, _)| all + flag)
}
