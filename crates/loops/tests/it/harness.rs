//! Runs a function `@f` as written and as optimised, on three filled matrices.

use loopwright_dialects::arith::Constant;
use loopwright_dialects::{ParseOptions, func, gpu, vector};
use loopwright_ir::{Builder, Module};
use loopwright_loops::{Cpu, FloatingPoint, NestReport, Options, Outcome, optimise};

/// What each kernel is made to print when it starts.
const MARK: i64 = -987_654_321;
const DEVICE_MARK: i64 = -876_543_210;

/// `@main` has the 40 by 40 matrices `%a`, `%b` and `%c`, and the index constants `%c0`, `%c1`, `%c20` and `%c40`.
const PROGRAM: &str = "
!m = memref<?x?xf64>
!view = memref<?x?xf64, strided<[?, ?], offset: ?>>
FUNCTION
func.func private @matrix(%seed: index) -> !m {
  %c40 = arith.constant 40 : index
  %scale = arith.constant 97.0 : f64
  %m = memref.alloc(%c40, %c40) : !m
  affine.for %i = 0 to 40 { affine.for %j = 0 to 40 {
    %k = affine.apply affine_map<(i, j)[s] -> ((i * 37 + j * 11 + s) mod 89 + 1)>(%i, %j)[%seed]
    %n = arith.index_cast %k : index to i64
    %x = arith.sitofp %n : i64 to f64
    %y = arith.divf %x, %scale : f64
    affine.store %y, %m[%i, %j] : !m
  } }
  return %m : !m
}
func.func private @show(%m: !m) {
  affine.for %i = 0 to 40 { affine.for %j = 0 to 40 {
    %x = affine.load %m[%i, %j] : !m
    %bits = arith.bitcast %x : f64 to i64
    vector.print %bits : i64
  } }
  memref.dealloc %m : !m
  return
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c20 = arith.constant 20 : index
  %c40 = arith.constant 40 : index
  %a = call @matrix(%c0) : (index) -> !m
  %b = call @matrix(%c1) : (index) -> !m
  %c = call @matrix(%c20) : (index) -> !m
  CALL
  call @show(%a) : (!m) -> ()
  call @show(%b) : (!m) -> ()
  call @show(%c) : (!m) -> ()
  return
}";

/// The call of most functions here.
pub const CALL: &str = "call @f(%c20, %a, %b, %c) : (index, !m, !m, !m) -> ()";

/// A function that takes [`CALL`]'s arguments.
pub fn function(body: &str) -> String {
    format!("func.func @f(%n: index, %A: !m, %B: !m, %C: !m) {{\n{body}\nreturn }}")
}

pub fn defaults() -> Options {
    let cpu = Cpu { vector_bytes: 32, vector_registers: 16, has_fma: true, l1_bytes: 32 << 10, l2_bytes: 512 << 10 };
    Options {
        cpu,
        device: None,
        floating_point: FloatingPoint::Strict,
        threads: true,
        always: false,
        tile: None,
        rival: Default::default(),
        measures: false,
    }
}

pub fn always() -> Options {
    Options { always: true, tile: Some(8), ..defaults() }
}

pub struct Trial {
    /// On the nests of `@f`.
    pub reports: Vec<NestReport>,
    pub kernel_ran: bool,
    pub device_ran: bool,
    pub output: String,
    /// The optimised module.
    pub text: String,
}

impl Trial {
    /// Asserts that the optimised program prints what the original does.
    pub fn of(function: &str, call: &str, options: &Options) -> Self {
        let trial = Self::unchecked(function, call, options);
        assert!(trial.output == interpret(&parse(function, call)), "the results changed: {:#?}", trial.reports);
        trial
    }

    pub fn unchecked(function: &str, call: &str, options: &Options) -> Self {
        let mut module = parse(function, call);
        let mut reports = optimise(&mut module, options);
        reports.retain(|report| report.function == "f");
        for report in &reports {
            if let Outcome::Optimised { kernel, .. } = &report.outcome {
                mark(&mut module, kernel);
            }
        }
        loopwright_ir::verify(&module).unwrap();
        let (marked, [on_cpu, on_device]) = (interpret(&module), [MARK, DEVICE_MARK].map(|mark| format!("{mark}\n")));
        Self {
            reports,
            kernel_ran: marked.contains(&on_cpu) || marked.contains(&on_device),
            device_ran: marked.contains(&on_device),
            output: marked.replace(&on_cpu, "").replace(&on_device, ""),
            text: loopwright_ir::print(&module, &Default::default()),
        }
    }

    /// The steps of the first nest, such as "tiled %i by 8", one a line.
    pub fn steps(&self) -> String {
        let Outcome::Optimised { steps, .. } = &self.reports[0].outcome else { panic!("{:#?}", self.reports) };
        steps.iter().map(|step| format!("{} {}\n", step.kind, step.detail)).collect()
    }

    #[track_caller]
    pub fn assert_steps(&self, wanted: &[&str]) {
        let steps = self.steps();
        assert!(self.kernel_ran && wanted.iter().all(|step| steps.contains(step)), "ran: {}\n{steps}", self.kernel_ran);
    }

    /// Why the first nest was left alone.
    pub fn reason(&self) -> &str {
        let Outcome::Unchanged(obstacle) = &self.reports[0].outcome else { panic!("{:#?}", self.reports) };
        &obstacle.reason
    }
}

fn parse(function: &str, call: &str) -> Module {
    let text = PROGRAM.replace("FUNCTION", function).replace("CALL", call);
    loopwright_dialects::parse(&text, "test.mlir", &ParseOptions::default()).unwrap()
}

/// At the start of the kernel for the CPU, and at each launch of those for a device.
fn mark(module: &mut Module, kernel: &str) {
    let start = |op| module.cast::<func::Func>(op).filter(|function| function.name(module) == kernel.as_bytes());
    let start = |op| Some((module.first_op(start(op)?.entry_block(module)?)?, MARK));
    let is_own = |op| {
        module
            .ancestors(op)
            .any(|outer| module.symbol_name(outer).is_some_and(|name| name.starts_with(kernel.as_bytes())))
    };
    let launch = |op| (module.cast::<gpu::LaunchFunc>(op).is_some() && is_own(op)).then_some((op, DEVICE_MARK));
    let places: Vec<_> =
        module.descendants(module.root()).into_iter().filter_map(|op| start(op).or(launch(op))).collect();
    for (op, mark) in places {
        let builder = &mut Builder::before(module, op);
        let mark = Constant::integer(builder, mark, loopwright_ir::Type::i64());
        vector::Print::build(builder, mark);
    }
}

pub fn interpret(module: &Module) -> String {
    let options = loopwright_interp::Options { check_leaks: true, ..Default::default() };
    let mut out = Vec::new();
    loopwright_interp::run(module, b"main", &mut [], &options, &mut out, &mut Vec::new()).unwrap();
    String::from_utf8(out).unwrap()
}
