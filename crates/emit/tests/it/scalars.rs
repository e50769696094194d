//! Every elementwise operation, on scalars and on vectors, against the interpreter's evaluation of edge values.

use std::fmt::Write;

use loopwright_dialects::scalar::{Scalar, ScalarOp, ScalarType};

use crate::{Folder, parse, succeeded};

const INTEGERS: &[&str] = &["i1", "i5", "i8", "i32", "i64", "i100", "i128"];
const FLOATS: &[&str] = &["f16", "bf16", "f32", "f64"];
const LANES: usize = 4;

/// An operation of `%a0`, `%a1`... Its syntax names the types of its operands `A0`, `A1`... and of its results `R0`...
struct Case {
    syntax: String,
    operands: Vec<&'static str>,
    results: Vec<&'static str>,
}

fn cases(names: &str, types: &[&'static str], arity: usize, results: &[Option<&'static str>]) -> Vec<Case> {
    let operands = ["%a0", "%a1", "%a2"][..arity].join(", ");
    let case = |name: &str, ty: &'static str| Case {
        syntax: format!("{} {operands} : A0", name.replace('/', " ")),
        operands: vec![ty; arity],
        results: results.iter().map(|result| result.unwrap_or(ty)).collect(),
    };
    names.split_whitespace().flat_map(|name| types.iter().map(move |ty| case(name, ty))).collect()
}

fn prefixed(prefix: &str, names: &str, suffix: &str) -> String {
    names.split_whitespace().map(|name| format!("{prefix}{name}{suffix} ")).collect()
}

fn casts(name: &str, flags: &str, from: &[&'static str], to: &[&'static str]) -> Vec<Case> {
    let case =
        |a, b| Case { syntax: format!("arith.{name} %a0 {flags} : A0 to R0"), operands: vec![a], results: vec![b] };
    from.iter().flat_map(|&a| to.iter().map(move |&b| case(a, b))).collect()
}

#[test]
fn integers() {
    let binary = "addi subi muli divui divsi ceildivui ceildivsi floordivsi remui remsi andi ori xori shli shrui shrsi \
        maxsi maxui minsi minui";
    let mut all = cases(&(prefixed("arith.", binary, "") + "math.ipowi"), INTEGERS, 2, &[None]);
    all.extend(cases(
        &prefixed("arith.cmpi/", "eq ne slt sle sgt sge ult ule ugt uge", ","),
        &["i1", "i5", "i32"],
        2,
        &[Some("i1")],
    ));
    all.extend(cases("math.absi math.ctlz math.cttz math.ctpop", INTEGERS, 1, &[None]));
    all.extend(cases("arith.mulsi_extended arith.mului_extended", INTEGERS, 2, &[None, None]));
    let with_carry = cases("arith.addui_extended", INTEGERS, 2, &[None, Some("i1")]);
    all.extend(with_carry.into_iter().map(|case| Case { syntax: case.syntax + ", R1", ..case }));
    check(&all);
}

#[test]
fn floats() {
    let binary = prefixed("arith.", "addf subf mulf divf remf maximumf minimumf maxnumf minnumf", "");
    let mut all = cases(&(binary + "math.atan2 math.copysign math.powf"), FLOATS, 2, &[None]);
    let predicates = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true";
    all.extend(cases(&prefixed("arith.cmpf/", predicates, ","), &["f32"], 2, &[Some("i1")]));
    all.extend(cases(&(prefixed("math.", "absf round sqrt rsqrt exp", "") + "arith.negf"), FLOATS, 1, &[None]));
    let rest = "ceil floor roundeven trunc cbrt exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh \
        tanh asinh acosh atanh erf erfc";
    all.extend(cases(&prefixed("math.", rest, ""), &["f32"], 1, &[None]));
    all.extend(cases("math.isfinite math.isinf math.isnan math.isnormal", &["f16", "f64"], 1, &[Some("i1")]));
    all.extend(cases("math.sincos", &["f64"], 1, &[None, None]));
    all.extend(cases("math.fma", FLOATS, 3, &[None]));
    for &ty in FLOATS {
        let case = |syntax: &str, operands| Case { syntax: syntax.into(), operands, results: vec![ty] };
        all.push(case("math.fpowi %a0, %a1 : A0, A1", vec![ty, "i32"]));
        all.push(case("math.clampf %a0 to [%a1, %a2] : A0", vec![ty; 3]));
        all.push(case("arith.select %a0, %a1, %a2 : A0, A1", vec!["i1", ty, ty]));
    }
    check(&all);
}

#[test]
fn conversions() {
    let (narrow, wide, mixed) = (&["i1", "i5", "i8"], &["i32", "i100"], &["i1", "i5", "i32", "i64", "i128"]);
    let mut all = Vec::new();
    for (names, from, to) in [
        ("extsi extui", &narrow[..], &wide[..]),
        ("trunci", wide, narrow),
        ("sitofp uitofp", mixed, &["bf16", "f32", "f64"]),
        ("fptosi fptoui", &["f16", "f32", "f64"], mixed),
        ("extf", &["f16", "bf16"], &["f32", "f64"]),
        ("truncf", &["f64"], &["f16", "bf16", "f32"]),
    ] {
        all.extend(names.split(' ').flat_map(|name| casts(name, "", from, to)));
    }
    for mode in ["downward", "upward", "toward_zero", "to_nearest_away"] {
        all.extend(casts("truncf", mode, &["f64"], &["f16", "f32"]));
    }
    for (name, from, to) in [("extf", "f16", "f32"), ("truncf", "f32", "bf16")] {
        let syntax = format!("arith.scaling_{name} %a0, %a1 : A0, A1 to R0");
        all.push(Case { syntax, operands: vec![from, "f32"], results: vec![to] });
    }
    check(&all);
}

fn scalar_type(name: &str) -> ScalarType {
    match name {
        "f16" => ScalarType::F16,
        "bf16" => ScalarType::BF16,
        "f32" => ScalarType::F32,
        "f64" => ScalarType::F64,
        _ => ScalarType::Integer(name[1..].parse().unwrap()),
    }
}

fn edges(ty: ScalarType) -> Vec<Scalar> {
    if ty.is_float() {
        let positive =
            [0.0, 1.0, 0.1, 2.5, 1.0078125, 1.00048828125, 65520.0, 2147483648.5, 3e-8, 1e-40, 1e39, f64::INFINITY];
        return positive.into_iter().flat_map(|x| [x, -x]).chain([f64::NAN]).map(|x| Scalar::float(x, ty)).collect();
    }
    let least = i128::MIN >> (128 - ty.width());
    let values = [
        0,
        1,
        -1,
        2,
        3,
        -7,
        least,
        least + 1,
        !least,
        (1 << 62) + (1 << 54) + 1,
        0x1234_5678_9abc_def0_1357_9bdf_0246_8ace,
    ];
    values.into_iter().map(|value| Scalar::integer(value, ty)).collect()
}

impl Case {
    /// The operation, on scalars or on vectors.
    fn text(&self, shaped: impl Fn(&str) -> String) -> String {
        let types = [("A", &self.operands), ("R", &self.results)];
        let named = types
            .into_iter()
            .flat_map(|(letter, list)| list.iter().zip(0..).map(move |(ty, at)| (format!("{letter}{at}"), ty)));
        let syntax = named.fold(self.syntax.clone(), |text, (name, ty)| text.replace(&name, &shaped(ty)));
        format!("%r:{} = {syntax}", self.results.len())
    }

    fn operation(&self) -> ScalarOp {
        let parameters: Vec<_> = self.operands.iter().zip(0..).map(|(ty, at)| format!("%a{at}: {ty}")).collect();
        let module =
            parse(&format!("func.func @f({}) {{ {}\n return }}", parameters.join(", "), self.text(str::to_owned)));
        module.descendants(module.root()).into_iter().find_map(|op| ScalarOp::of(&module, op)).unwrap()
    }

    /// The combinations of edge values for which the operation is defined, as many as fill whole vectors.
    fn inputs(&self, operation: ScalarOp) -> Vec<Vec<Scalar>> {
        let mut inputs = vec![Vec::new()];
        for ty in &self.operands {
            let edges = edges(scalar_type(ty));
            inputs =
                inputs.iter().flat_map(|start| edges.iter().map(move |&next| [&start[..], &[next]].concat())).collect();
        }
        inputs.retain(|input| operation.evaluate(0, input).is_ok());
        let step = if self.operands.len() == 3 { 7 } else { 1 };
        let count = (inputs.len() / step).next_multiple_of(LANES);
        inputs.into_iter().step_by(step).cycle().take(count).collect()
    }

    /// A function that prints the bits of each result for each input, first from scalars and then from vectors.
    fn program(&self, name: &str, inputs: &[Vec<Scalar>]) -> Result<String, std::fmt::Error> {
        let (count, mut text) = (inputs.len(), String::new());
        let bits = |ty: &str| format!("i{}", scalar_type(ty).width());
        for (at, ty) in self.operands.iter().enumerate() {
            let values: Vec<_> = inputs.iter().map(|input| input[at].bits().to_string()).collect();
            writeln!(
                text,
                "memref.global \"private\" @{name}_{at} : memref<{count}x{}> = dense<[{}]>",
                bits(ty),
                values.join(", ")
            )?;
        }
        writeln!(text, "func.func @{name}() attributes {{no_inline}} {{")?;
        for step in [1, LANES] {
            let shaped = |ty: &str| if step == 1 { ty.into() } else { format!("vector<{LANES}x{ty}>") };
            writeln!(text, "affine.for %i = 0 to {count} step {step} {{")?;
            for (at, ty) in self.operands.iter().enumerate() {
                let (memref, integer) = (format!("memref<{count}x{}>", bits(ty)), shaped(&bits(ty)));
                writeln!(text, "%m{at} = memref.get_global @{name}_{at} : {memref}")?;
                match step {
                    1 => writeln!(text, "%b{at} = memref.load %m{at}[%i] : {memref}")?,
                    _ => writeln!(text, "%b{at} = vector.load %m{at}[%i] : {memref}, {integer}")?,
                }
                writeln!(text, "%a{at} = arith.bitcast %b{at} : {integer} to {}", shaped(ty))?;
            }
            writeln!(text, "{}", self.text(shaped))?;
            for (at, ty) in self.results.iter().enumerate() {
                writeln!(text, "%p{at} = arith.bitcast %r#{at} : {} to {}", shaped(ty), shaped(&bits(ty)))?;
                writeln!(text, "vector.print %p{at} : {}", shaped(&bits(ty)))?;
            }
            writeln!(text, "}}")?;
        }
        Ok(text + "return\n}\n")
    }
}

fn check(cases: &[Case]) {
    let operations: Vec<_> = cases.iter().map(Case::operation).collect();
    let inputs: Vec<_> = cases.iter().zip(&operations).map(|(case, &operation)| case.inputs(operation)).collect();
    let functions: String =
        (0..cases.len()).map(|at| cases[at].program(&format!("case{at}"), &inputs[at]).unwrap()).collect();
    let calls: String = (0..cases.len()).map(|at| format!("call @case{at}() : () -> ()\n")).collect();
    let program = format!("{functions}func.func @main() {{\n{calls}return\n}}");
    let output = succeeded(Folder::new().run(&program, &["-O1", "-march=native"]));
    let mut printed = output.split([' ', '\n', '(', ')', ',']).filter(|word| !word.is_empty());
    for ((case, operation), inputs) in cases.iter().zip(operations).zip(&inputs) {
        for group in inputs.chunks(1).chain(inputs.chunks(LANES)) {
            for (number, input) in
                (0..case.results.len()).flat_map(|number| group.iter().map(move |input| (number, input)))
            {
                let wanted = operation.evaluate(number, input).unwrap();
                let found = Scalar::integer(printed.next().unwrap().parse().unwrap(), wanted.ty());
                let is_nan = |value: Scalar| value.ty().is_float() && value.to_f64().is_nan();
                assert!(
                    wanted.is_poison() || found == wanted || is_nan(found) && is_nan(wanted),
                    "{operation:?} of {input:x?} in {} lanes: {found:x?}, not {wanted:x?}",
                    group.len()
                );
            }
        }
    }
}
