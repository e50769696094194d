//! Interprets the loops of a C function as the front end gives them and as optimised, on the same memory.

use loopwright_dialects::{ParseOptions, func, llvm};
use loopwright_front_c::{Lowered, Target, Unit};
use loopwright_ir::{Module, print};
use loopwright_loops::{Guarded, Obstacle, Options, Outcome, Refusal, guard_functions};

use crate::harness::{always, interpret};

const MACROS: &str = "#define __STDC_VERSION__ 201710L\n#define __BYTE_ORDER__ __ORDER_LITTLE_ENDIAN__
#define __SIZEOF_SHORT__ 2\n#define __SIZEOF_INT__ 4\n#define __SIZEOF_LONG__ 8\n#define __SIZEOF_LONG_LONG__ 8
#define __SIZEOF_POINTER__ 8\n#define __SIZEOF_DOUBLE__ 8";

/// The loops stand on the second line.
const SOURCE: &str = "typedef unsigned long size_t; double sqrt(double); void use(double); int size, counter;\
struct matrix { int rows, cols; double *data; }; struct point { double x, y; int id; float mass; double v[2]; };\
void f(int n, int m, int k, unsigned un, unsigned um, size_t zn, size_t zm, double *a, double *b, double *c, int *x,\
double *restrict only, struct matrix *s, struct matrix *t, struct point *p, double **rows, double (*fixed)[16]) {\
int i, j; double last; double (*vla)[m] = (void *)a;
LOOPS
}";

/// `%memory` holds 768 doubles, into which `a`, `b`, `c` and `only` point. `x` holds 64 numbers below 11. `s` and `t`
/// describe `a` and `b`, `p` and `fixed` point where `a` does, and `rows` holds 12 pointers into `c`.
const PROGRAM: &str = "
!p = !llvm.ptr
FUNCTIONS
func.func @main() {
  %one = arith.constant 1 : i64
  %memory = llvm.alloca %one x !llvm.array<768 x f64> : (i64) -> !p
  %x = llvm.alloca %one x !llvm.array<64 x i32> : (i64) -> !p
  %rows = llvm.alloca %one x !llvm.array<12 x ptr> : (i64) -> !p
  SETTINGS
  %p = llvm.getelementptr %a[0] : (!p) -> !p, f64
  %fixed = llvm.getelementptr %a[0] : (!p) -> !p, f64
  %vla = llvm.getelementptr %a[0] : (!p) -> !p, f64
  %only = llvm.getelementptr %memory[600] : (!p) -> !p, f64
  affine.for %at = 0 to 768 {
    %seed = affine.apply affine_map<(i) -> ((i * 37) mod 89 + 1)>(%at)
    %integer = arith.index_cast %seed : index to i64
    %float = arith.sitofp %integer : i64 to f64
    %scale = arith.constant 97.0 : f64
    %value = arith.divf %float, %scale : f64
    %index = arith.index_cast %at : index to i64
    %element = llvm.getelementptr %memory[%index] : (!p, i64) -> !p, f64
    llvm.store %value, %element : f64, !p
  }
  affine.for %at = 0 to 64 {
    %seed = affine.apply affine_map<(i) -> ((i * 7) mod 11)>(%at)
    %value = arith.index_cast %seed : index to i32
    %index = arith.index_cast %at : index to i64
    %element = llvm.getelementptr %x[%index] : (!p, i64) -> !p, i32
    llvm.store %value, %element : i32, !p
  }
  affine.for %at = 0 to 12 {
    %start = affine.apply affine_map<(i)[gap] -> (i * 12 + (i floordiv 5) * gap)>(%at)[%gap]
    %offset = arith.index_cast %start : index to i64
    %row = llvm.getelementptr %c[%offset] : (!p, i64) -> !p, f64
    %index = arith.index_cast %at : index to i64
    %entry = llvm.getelementptr %rows[%index] : (!p, i64) -> !p, !p
    llvm.store %row, %entry : !p, !p
  }
  CALL
  affine.for %at = 0 to 768 {
    %index = arith.index_cast %at : index to i64
    %element = llvm.getelementptr %memory[%index] : (!p, i64) -> !p, f64
    %bits = llvm.load %element : !p -> i64
    vector.print %bits : i64
  }
  affine.for %at = 0 to 64 {
    %index = arith.index_cast %at : index to i64
    %element = llvm.getelementptr %x[%index] : (!p, i64) -> !p, i32
    %value = llvm.load %element : !p -> i32
    vector.print %value : i32
  }
  return
}";

/// The sizes, where the arrays start, and how much further apart every fifth of `rows` is.
#[derive(Clone, Copy, Debug)]
pub struct Setting {
    pub n: i64,
    pub m: i64,
    pub k: i64,
    pub starts: [i64; 3],
    pub gap: i64,
    /// Whether `t` and `rows` point to nothing.
    pub has_dangling_pointers: bool,
}

pub const APART: Setting = Setting { n: 7, m: 10, k: 3, starts: [20, 220, 420], gap: 0, has_dangling_pointers: false };

pub struct Nest {
    lowered: Lowered,
    guarded: Result<Guarded, Refusal>,
}

impl Nest {
    pub fn of(loops: &str) -> Self {
        Self::with(loops, &always())
    }

    pub fn with(loops: &str, options: &Options) -> Self {
        let text = format!("# 1 \"test.c\"\n{}", SOURCE.replace("LOOPS", loops));
        let unit = Unit::parse(text.as_bytes(), &Target::from_macros(MACROS, []).unwrap(), &|_| None).unwrap();
        let lowered = unit.lower(&unit.regions()[0]).unwrap();
        let guarded = guard_functions(&[(&lowered.module, lowered.function)], options).remove(0);
        Self { lowered, guarded }
    }

    #[track_caller]
    pub fn guarded(&self) -> &Guarded {
        self.guarded.as_ref().unwrap_or_else(|refusal| panic!("{refusal:?}"))
    }

    #[track_caller]
    pub fn obstacle(&self) -> &Obstacle {
        match &self.guarded {
            Err(Refusal::Obstacle(obstacle)) => obstacle,
            _ => panic!("there is no obstacle"),
        }
    }

    /// The steps and the tests of the first nest.
    pub fn remark(&self) -> String {
        let Outcome::Optimised { steps, guard, .. } = &self.guarded().nests[0].outcome else {
            panic!("it has no kernel")
        };
        steps.iter().map(|step| format!("{} {}\n", step.kind, step.detail)).collect::<String>() + &guard.join("\n")
    }

    /// Asserts that the result is the original's, and returns whether the kernel ran.
    #[track_caller]
    pub fn runs(&self, setting: Setting) -> bool {
        let Guarded { module, entry, size_test, .. } = self.guarded();
        let call = |function: &func::Func| {
            format!("func.call @\"{}\"(ARGUMENTS) : (TYPES) -> i1", String::from_utf8_lossy(function.name(module)))
        };
        let worth = size_test.as_ref().map_or("arith.constant true".into(), call);
        let attempt = format!(
            "%worth = {worth}\n%ran = scf.if %worth -> i1 {{ %own = {}\nscf.yield %own : i1 }} else {{ scf.yield %worth : i1 }}
            vector.print %ran : i1\nscf.if %ran {{}} else {{ func.call @original(ARGUMENTS) : (TYPES) -> () }}",
            call(entry)
        );
        let original = functions(&self.lowered.module).replacen("@f(", "@original(", 1);
        let expected = self.output(&original, "func.call @original(ARGUMENTS) : (TYPES) -> ()", setting);
        let output = self.output(&(original + &functions(module)), &attempt, setting);
        let (ran, output) = output.split_once('\n').unwrap();
        assert!(output == expected, "the results changed with {setting:?}:\n{}", functions(module));
        ran == "1"
    }

    fn output(&self, functions: &str, call: &str, setting: Setting) -> String {
        let Setting { n, m, k, starts, gap, has_dangling_pointers } = setting;
        let mut settings = format!(
            "%gap = arith.constant {gap} : index\n%rows_count = arith.constant {n} : i32\n%cols = arith.constant {m} : i32\n"
        );
        for (name, start) in ["a", "b", "c"].iter().zip(starts) {
            settings += &format!("%{name} = llvm.getelementptr %memory[{start}] : (!p) -> !p, f64\n");
        }
        for (name, data) in [("s", "a"), ("t", "b")] {
            settings += &format!(
                "%{name} = llvm.alloca %one x !llvm.struct<(i32, i32, ptr)> : (i64) -> !p
                %{name}_cols = llvm.getelementptr %{name}[0, 1] : (!p) -> !p, !llvm.struct<(i32, i32, ptr)>
                %{name}_data = llvm.getelementptr %{name}[0, 2] : (!p) -> !p, !llvm.struct<(i32, i32, ptr)>
                llvm.store %rows_count, %{name} : i32, !p\nllvm.store %cols, %{name}_cols : i32, !p
                llvm.store %{data}, %{name}_data : !p, !p\n"
            );
        }
        let (module, function) = (&self.lowered.module, self.lowered.function);
        let (mut arguments, mut types, mut before, mut after) = (Vec::new(), Vec::new(), String::new(), String::new());
        for (position, &argument) in function.arguments(module).iter().enumerate() {
            let (name, ty) = (module.value_name(argument).unwrap_or("m"), module.ty(argument));
            let is_global = ["size", "counter"].contains(&name);
            let variable = llvm::variable_type(module, function, position)
                .map(|ty| ty.to_string())
                .or(is_global.then(|| "i32".into()));
            let number =
                [('n', n), ('k', k)].iter().find(|(last, _)| name.ends_with(*last)).map_or(m, |(_, value)| *value);
            let constant = |ty: &str| format!("arith.constant {number}{} : {ty}", if ty == "f64" { ".0" } else { "" });
            before += &match &variable {
                Some(ty) => {
                    after += &format!(
                        "%last{position} = llvm.load %v{position} : !p -> {ty}\nvector.print %last{position} : {ty}\n"
                    );
                    format!(
                        "%v{position} = llvm.alloca %one x {ty} : (i64) -> !p\n%first{position} = {}
                        llvm.store %first{position}, %v{position} : {ty}, !p\n",
                        constant(ty)
                    )
                }
                None if llvm::is_pointer(ty) => {
                    let distance = if has_dangling_pointers && ["t", "rows"].contains(&name) { 1 << 20 } else { 0 };
                    format!("%v{position} = llvm.getelementptr %{name}[{distance}] : (!p) -> !p, i8\n")
                }
                None => format!("%v{position} = {}\n", constant(&ty.to_string())),
            };
            arguments.push(format!("%v{position}"));
            types.push(ty.to_string());
        }
        let call = call.replace("ARGUMENTS", &arguments.join(", ")).replace("TYPES", &types.join(", "));
        let text = PROGRAM
            .replace("SETTINGS", &settings)
            .replace("CALL", &format!("{before}{call}\n{after}"))
            .replace("FUNCTIONS", functions);
        interpret(
            &loopwright_dialects::parse(&text, "test.mlir", &ParseOptions::default())
                .unwrap_or_else(|error| panic!("{error:?}\n{text}")),
        )
    }
}

/// The text of a module, without its first and last line.
fn functions(module: &Module) -> String {
    let text = print(module, &Default::default());
    text.trim_end().trim_end_matches('}').split_once('\n').unwrap().1.into()
}
