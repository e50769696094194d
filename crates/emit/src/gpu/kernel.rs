//! The definition of a kernel: for a device, or as the function that runs one of its threads on the host.

use loopwright_dialects::arith::FloatBinaryKind;
use loopwright_dialects::gpu::{self, Api, Space};
use loopwright_dialects::math::FloatUnaryKind;
use loopwright_dialects::memref;
use loopwright_dialects::scalar::ScalarOp;
use loopwright_ir::{Op, OpView, Type, Value};

use super::{Passing, SHARED_ALIGNMENT, check_kernel, own_array, shared_bytes, volume};
use crate::printer::{Printer, Result, declarator, index, parameter_list};
use crate::types::ALIGNED_PART;

impl Printer<'_> {
    /// Prints a kernel for the device, and returns its name.
    pub(super) fn device_kernel(&mut self, kernel: gpu::Func) -> Result<String> {
        let (module, op, api) = (self.module, kernel.op(), self.device().expect("it is printed for one"));
        check_kernel(module, kernel)?;
        let [arguments, workgroup, _] = kernel.entry_values(module).expect("the verifier checked it");
        let name = self.new_symbol(op, kernel.name(module));
        self.begin_function();
        let (mut parameters, mut shifts) = (Vec::new(), Vec::new());
        for &argument in arguments {
            self.receive_argument(api, argument, Passing::of(module, kernel, argument), &mut parameters, &mut shifts);
        }
        let threads = kernel.known_block_size(module);
        let opening = match (api, threads) {
            (Api::OpenCl, Some(&[x, y, z])) => {
                format!("__kernel __attribute__((reqd_work_group_size({x}, {y}, {z}))) void")
            }
            (Api::OpenCl, _) => "__kernel void".into(),
            // Without the second bound, ptxas spills registers to fit one more group into a multiprocessor.
            (Api::Cuda, Some(sizes)) => format!("extern \"C\" __global__ void __launch_bounds__({}, 1)", volume(sizes)),
            (Api::Cuda, None) => "extern \"C\" __global__ void".into(),
        };
        emit!(self, "{opening} {name}({}) {{", parameter_list(&parameters));
        shifts.iter().for_each(|line| self.line(line));
        let shared = ["__local", "__shared__"][api as usize];
        for &buffer in workgroup {
            let (element, count) = self.array_of(op, buffer)?;
            let array = self.fresh('w');
            emit!(self, "{shared} {element} {array}[{count}] __attribute__((aligned({SHARED_ALIGNMENT})));");
            self.frame.shared.push(array.clone());
            self.name_array(buffer, array);
        }
        self.kernel_body(kernel)?;
        Ok(name)
    }

    fn receive_argument(
        &mut self,
        api: Api,
        argument: Value,
        passing: Passing,
        parameters: &mut Vec<String>,
        shifts: &mut Vec<String>,
    ) {
        let module = self.module;
        let is_read_only = module.uses(argument).iter().all(|each| module.cast::<memref::Load>(each.op).is_some());
        let mut parts = Vec::new();
        for (number, part) in self.declarations.parts(module.ty(argument)).into_iter().enumerate() {
            let name = part.fixed.map_or_else(|| self.fresh('v'), index);
            let pointer = format!("{}{}", if is_read_only { "const " } else { "" }, part.c_type);
            match passing {
                Passing::Buffer if number == ALIGNED_PART => {
                    parameters.push(format!("{pointer}{} {name}", ["restrict", "__restrict__"][api as usize]));
                }
                Passing::MemRef if number == ALIGNED_PART => {
                    let (bytes, space) = (self.fresh('v'), self.declarations.qualifier(Space::Global));
                    parameters.extend([declarator(&pointer, &name), format!("int64_t {bytes}")]);
                    shifts.push(format!("{name} = ({pointer})(({space}char *){name} + {bytes});"));
                }
                _ => parameters.extend(part.fixed.is_none().then(|| declarator(&part.c_type, &name))),
            }
            parts.push(name);
        }
        self.substitute(argument, parts);
    }

    /// The name of the function that runs one thread on the host, and takes a pointer to a record of the arguments.
    pub(super) fn host_kernel_name(&mut self, kernel: gpu::Func) -> String {
        if let Some(name) = self.symbols.get(&kernel.op()) {
            return name.clone();
        }
        let name = self.new_symbol(kernel.op(), kernel.name(self.module));
        self.pending.push_back(kernel.op());
        self.declarations.once(name, |name| format!("static void {name}(void *record);"))
    }

    /// The type of that record. It has a field even if there is no argument.
    pub(super) fn argument_record(&mut self, kernel: gpu::Func) -> String {
        let fields = [self.parameter_types(&kernel.function_type(self.module).inputs), vec!["int".into()]].concat();
        self.declarations.record(&fields)
    }

    pub fn host_kernel(&mut self, kernel: gpu::Func) -> Result {
        let module = self.module;
        let [arguments, workgroup, _] = kernel.entry_values(module).expect("the verifier checked it");
        let record = self.argument_record(kernel);
        self.begin_function();
        emit!(self, "static void {}(void *record) {{", self.symbols[&kernel.op()]);
        let mut fields = (0..).map(|number| format!("(({record} *)record)->f{number}"));
        for &argument in arguments {
            let count = self.declarations.parts(module.ty(argument)).len();
            self.bind(argument, &fields.by_ref().take(count).collect::<Vec<_>>());
        }
        for (position, &buffer) in workgroup.iter().enumerate() {
            let (element, _) = self.array_of(kernel.op(), buffer)?;
            let memory =
                format!("(void *)((char *)lw_shared_memory() + {})", shared_bytes(module, &workgroup[..position]));
            let array = self.variable(&format!("{element} *"), &memory);
            self.name_array(buffer, array);
        }
        self.kernel_body(kernel)
    }

    fn kernel_body(&mut self, kernel: gpu::Func) -> Result {
        for &buffer in kernel.entry_values(self.module).expect("the verifier checked it")[2] {
            let declaration = self.private_array(kernel.op(), buffer)?;
            self.line(&declaration);
        }
        self.function_body(kernel.op())?;
        self.line("}");
        Ok(())
    }

    /// Makes `buffer` an array of the running thread, and returns its declaration.
    pub fn private_array(&mut self, op: Op, buffer: Value) -> Result<String> {
        let ((element, count), array) = (self.array_of(op, buffer)?, self.fresh('a'));
        self.name_array(buffer, array.clone());
        Ok(format!("{element} {array}[{count}];"))
    }

    /// The type and the number of the elements of a buffer that a kernel declares.
    fn array_of(&mut self, op: Op, buffer: Value) -> Result<(String, i64)> {
        self.check_types(op, [self.module.ty(buffer)])?;
        let (element, count) = own_array(self.module, op, buffer)?;
        Ok((self.declarations.stored(element), count))
    }

    /// The array's name stands for the pointer, which thus needs no address space.
    fn name_array(&mut self, buffer: Value, array: String) {
        let parts = self.declarations.parts(self.module.ty(buffer));
        self.substitute(buffer, parts.iter().map(|part| part.fixed.map_or_else(|| array.clone(), index)).collect());
    }

    /// A float's quotient or square root in OpenCL, which a device need not round correctly.
    pub fn exact_on_device(&self, operation: ScalarOp, ty: Type, operands: &[&str]) -> Option<String> {
        let root = || format!("(float)sqrt(lw_exact({}))", operands[0]);
        match operation {
            _ if self.device() != Some(Api::OpenCl) || ty != Type::f32() => None,
            ScalarOp::FloatBinary(FloatBinaryKind::DivF) => {
                Some(format!("(float)(lw_exact({}) / {})", operands[0], operands[1]))
            }
            ScalarOp::MathUnary(FloatUnaryKind::Sqrt) => Some(root()),
            ScalarOp::MathUnary(FloatUnaryKind::Rsqrt) => Some(format!("(float)(1 / lw_exact({}))", root())),
            _ => None,
        }
    }
}
