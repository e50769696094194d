//! Every scalar operation at every kind of type, on edge values: the interpreter and native code must both give the
//! bits that [`ScalarOp`] gives, for scalars and for vectors.

use std::collections::BTreeSet;

use loopwright_dialects::arith::{FloatBinaryKind, FloatPredicate, IntBinaryKind, IntPredicate, RoundingMode};
use loopwright_dialects::scalar::{Scalar, ScalarOp, ScalarType};
use loopwright_dialects::{index, math, parse};
use loopwright_ir::definition::EnumDef;
use loopwright_ir::{ParseOptions, Type};

use crate::harness::Folder;

const INTEGERS: &[&str] = &["i1", "i8", "i13", "i16", "i32", "i47", "i64", "i100", "i128"];
const FLOATS: &[&str] = &["f16", "bf16", "f32", "f64"];
const LANES: usize = 4;

#[test]
fn narrow_integers() {
    check(INTEGERS[..4].iter().flat_map(|ty| integer_cases(ty)));
}

#[test]
fn wide_integers() {
    check(INTEGERS[4..].iter().flat_map(|ty| integer_cases(ty)));
}

#[test]
fn indices() {
    let binary = index::BinaryKind::ALL.iter().map(|kind| format!("{} %a, %b", kind.def().name));
    let comparisons = keywords(IntPredicate::DEF).map(|predicate| format!("index.cmp {predicate}(%a, %b)"));
    let casts = INTEGERS.iter().flat_map(|ty| ["index.casts", "index.castu"].map(|name| (name, ty)));
    let casts = casts.flat_map(|(name, ty)| [cast(name, "", ty, "index"), cast(name, "", "index", ty)]);
    let scalar_only = binary.chain(comparisons).map(|text| Case::new(&text, &["index"; 2])).chain(casts);
    check(scalar_only.map(|case| Case { has_vector_form: false, ..case }).chain(integer_cases("index")));
}

#[test]
fn floats() {
    check(FLOATS.iter().flat_map(|ty| float_cases(ty)));
}

#[test]
fn conversions() {
    let mut cases = Vec::new();
    for (number, narrow) in INTEGERS.iter().enumerate() {
        for wide in &INTEGERS[number + 1..] {
            cases.extend(["arith.extsi", "arith.extui"].map(|name| cast(name, "", narrow, wide)));
            cases.push(cast("arith.trunci", "", wide, narrow));
        }
        for name in ["arith.index_cast", "arith.index_castui"] {
            cases.extend([cast(name, "", narrow, "index"), cast(name, "", "index", narrow)]);
        }
        for float in FLOATS {
            cases.extend(["arith.sitofp", "arith.uitofp"].map(|name| cast(name, "", narrow, float)));
            cases.extend(["arith.fptosi", "arith.fptoui"].map(|name| cast(name, "", float, narrow)));
        }
    }
    for (narrow, wide) in [("f16", "f32"), ("bf16", "f32"), ("f16", "f64"), ("bf16", "f64"), ("f32", "f64")] {
        cases.push(cast("arith.extf", "", narrow, wide));
        cases.extend(keywords(RoundingMode::DEF).chain([""]).map(|mode| cast("arith.truncf", mode, wide, narrow)));
        cases.push(Case::new(&format!("arith.scaling_extf %a, %b : A, B to {{{wide}}}"), &[narrow, "f32"]));
        cases.push(Case::new(&format!("arith.scaling_truncf %a, %b : A, B to {{{narrow}}}"), &[wide, "f32"]));
    }
    for (float, other) in [("f16", "i16"), ("bf16", "i16"), ("f16", "bf16"), ("f32", "i32"), ("f64", "i64")] {
        cases.extend([cast("arith.bitcast", "", float, other), cast("arith.bitcast", "", other, float)]);
    }
    check(cases.into_iter());
}

fn keywords(def: &'static EnumDef) -> impl Iterator<Item = &'static str> {
    def.cases.iter().map(|&(keyword, _)| keyword)
}

fn cast(name: &str, flags: &str, from: &'static str, to: &str) -> Case {
    Case::new(&format!("{name} %a {flags} : A to {{{to}}}"), &[from])
}

fn integer_cases(ty: &'static str) -> Vec<Case> {
    let binary = IntBinaryKind::ALL.iter().map(|kind| kind.def().name.to_owned());
    let binary = binary.chain(["math.ipowi", "arith.mulsi_extended", "arith.mului_extended"].map(String::from));
    let binary = binary.chain(keywords(IntPredicate::DEF).map(|predicate| format!("arith.cmpi {predicate},")));
    let mut cases: Vec<_> = binary.map(|name| Case::new(&format!("{name} %a, %b : A"), &[ty; 2])).collect();
    cases.extend(math::IntUnaryKind::ALL.iter().map(|kind| Case::new(&format!("{} %a : A", kind.def().name), &[ty])));
    cases.extend(
        ["addi", "subi", "muli", "shli"]
            .map(|name| Case::new(&format!("arith.{name} %a, %b overflow<nsw> : A"), &[ty; 2])),
    );
    cases.push(Case::new("arith.addui_extended %a, %b : A, {i1}", &[ty; 2]));
    cases.push(Case::new("arith.select %a, %b, %c : A, B", &["i1", ty, ty]));
    cases
}

fn float_cases(ty: &'static str) -> Vec<Case> {
    let unary = math::FloatUnaryKind::ALL.iter().map(|kind| kind.def().name);
    let unary =
        unary.chain(math::ClassifyKind::ALL.iter().map(|kind| kind.def().name)).chain(["arith.negf", "math.sincos"]);
    let binary = FloatBinaryKind::ALL
        .iter()
        .map(|kind| kind.def())
        .chain(math::FloatBinaryKind::ALL.iter().map(|kind| kind.def()));
    let binary = binary.map(|def| def.name.to_owned());
    let binary = binary.chain(keywords(FloatPredicate::DEF).map(|predicate| format!("arith.cmpf {predicate},")));
    let mut cases: Vec<_> = unary.map(|name| Case::new(&format!("{name} %a : A"), &[ty])).collect();
    cases.extend(binary.map(|name| Case::new(&format!("{name} %a, %b : A"), &[ty; 2])));
    cases.extend(["i1", "i8", "i32", "i64", "i128"].map(|power| Case::new("math.fpowi %a, %b : A, B", &[ty, power])));
    cases.push(Case::new("math.fma %a, %b, %c : A", &[ty; 3]));
    cases.push(Case::new("math.clampf %a to [%b, %c] : A", &[ty; 3]));
    cases.push(Case::new("arith.select %a, %b, %c : A, B", &["i1", ty, ty]));
    cases
}

/// The most telling come first, since an operation of several operands gets only the first few.
fn edge_values(ty: ScalarType) -> Vec<Scalar> {
    let (width, top) = (i128::from(ty.width()), 1_u128 << (ty.width() - 1));
    let all: Vec<_> = if ty.is_float() {
        let infinity = Scalar::float(f64::INFINITY, ty).bits();
        let smallest_normal = 1 << infinity.trailing_zeros();
        let number = |value| Scalar::float(value, ty).bits();
        // In bf16, 7 * 37 is a tie that only an exact sum with the smallest number breaks.
        let first =
            [0, top, number(f64::NAN), number(7.0), number(37.0), top | 1, infinity, infinity - 1, top | infinity];
        let more =
            [1.0, -1.0, -2.5, 0.1, 0.5, -0.5, 1.5, 0.999, 127.9, -128.9, 255.5, 2049.0, 2_049.000_000_01, -2048.5];
        let large =
            [65519.0, 65520.0, 16_777_217.0, 2_147_483_647.0, -9.3e18, 9.3e18, 1.8e19, 1.0e30, 3.0e38, 1.0e-6, 1.0e-40];
        let bits = first
            .into_iter()
            .chain(more.map(number))
            .chain(large.map(number))
            .chain([smallest_normal, smallest_normal - 1]);
        bits.map(|bits| Scalar::from_bits(bits, ty)).collect()
    } else {
        let first =
            [0, 1, -1, top as i128, (top - 1) as i128, 2, -7, 3, width - 1, 0x5ac3_9f17_e2d4_68b1_7c3e_91a5_d06f_b24d];
        // Each lies just above a tie of some float type, and would fall on it if it were rounded twice.
        let near_ties = [(30, 8), (60, 8), (60, 24), (63, 24), (63, 53), (98, 8), (98, 24), (126, 53)];
        let near_ties = near_ties.map(|(high, precision)| 1 << high | 1 << (high - precision) | 1);
        let all = first.into_iter().chain(near_ties).chain(near_ties.map(|value: i128| -value)).chain([2049, 65520]);
        all.map(|value| Scalar::integer(value, ty)).collect()
    };
    let mut seen = BTreeSet::new();
    all.into_iter().filter(|value| seen.insert(value.bits())).collect()
}

/// An operation on `%a`, `%b` and `%c`. In `text`, `A` and `B` are the first two operand types, and `{type}` another.
struct Case {
    text: String,
    operands: Vec<&'static str>,
    has_vector_form: bool,
}

/// A case with the operands for which it is defined, and its results for them.
struct Table {
    operands: Vec<Type>,
    results: Vec<Type>,
    rows: Vec<(Vec<Scalar>, Vec<Scalar>)>,
}

impl Case {
    fn new(text: &str, operands: &[&'static str]) -> Self {
        Self { text: text.into(), operands: operands.into(), has_vector_form: true }
    }

    fn operation(&self, as_vector: bool) -> String {
        let text = self.text.replace('A', &format!("{{{}}}", self.operands[0]));
        let text = text.replace('B', &format!("{{{}}}", self.operands.get(1).unwrap_or(&"")));
        let (open, close) = if as_vector { (format!("vector<{LANES}x"), ">") } else { (String::new(), "") };
        text.replace('{', &open).replace('}', close)
    }

    fn table(&self) -> Table {
        let arguments: Vec<_> = self.operands.iter().zip('a'..).map(|(ty, name)| format!("%{name}: {ty}")).collect();
        let text = format!("func.func @f({}) {{ {} return }}", arguments.join(", "), self.operation(false));
        let module = parse(&text, "case.mlir", &ParseOptions::default()).unwrap();
        let first_in = |op| module.first_op(module.entry_block(module.regions(op)[0]).unwrap()).unwrap();
        let op = first_in(first_in(module.root()));
        let (operands, results) = (module.types(module.operands(op)), module.types(module.results(op)));

        let mut inputs = vec![Vec::new()];
        for &ty in &operands {
            let values = edge_values(ScalarType::of(ty).unwrap());
            let values = &values[..values.len().min([usize::MAX, 12, 7][operands.len() - 1])];
            inputs =
                inputs.iter().flat_map(|row| values.iter().map(move |&next| [&row[..], &[next]].concat())).collect();
        }
        let operation = ScalarOp::of(&module, op).unwrap();
        let defined = inputs.into_iter().filter_map(|row| {
            let result = |number| operation.evaluate(number, &row).ok().filter(|result| !result.is_poison());
            Some((row.clone(), (0..results.len()).map(result).collect::<Option<_>>()?))
        });
        let defined: Vec<_> = defined.collect();
        let rows = defined.iter().cycle().take(defined.len().next_multiple_of(LANES)).cloned().collect();
        Table { operands, results, rows }
    }

    /// A function that reads each row from globals, so that nothing folds, and prints the results.
    fn function(&self, number: usize, table: &Table) -> String {
        let (mut globals, mut prologue, mut scalar, mut vector) = <(String, String, String, String)>::default();
        let count = table.rows.len();
        for (column, (ty, name)) in table.operands.iter().zip('a'..).enumerate() {
            let values = table.rows.iter().map(|row| row.0[column]);
            let literal =
                |value: Scalar| if ty.is_float() { format!("{:#x}", value.bits()) } else { value.signed().to_string() };
            let (memref, values) = (format!("memref<{count}x{ty}>"), values.map(literal).collect::<Vec<_>>().join(","));
            globals += &format!("memref.global @{name}{number} : {memref} = dense<[{values}]>\n");
            prologue += &format!("%{name}s = memref.get_global @{name}{number} : {memref}\n");
            scalar += &format!("%{name} = memref.load %{name}s[%i] : {memref}\n");
            for lane in 0..LANES {
                vector += &format!("%{name}{lane} = affine.load %{name}s[%i + {lane}] : {memref}\n");
            }
            let lanes: Vec<_> = (0..LANES).map(|lane| format!("%{name}{lane}")).collect();
            vector += &format!("%{name} = vector.from_elements {} : vector<{LANES}x{ty}>\n", lanes.join(", "));
        }
        scalar += &format!("%r:{} = {}\n", table.results.len(), self.operation(false));
        vector +=
            &format!("%r:{} = {}\naffine.for %lane = 0 to {LANES} {{\n", table.results.len(), self.operation(true));
        for (result, ty) in table.results.iter().enumerate() {
            scalar += &format!("func.call @show_{ty}(%r#{result}) : ({ty}) -> ()\n");
            vector += &format!("%e{result} = vector.extract %r#{result}[%lane] : {ty} from vector<{LANES}x{ty}>\n");
            vector += &format!("func.call @show_{ty}(%e{result}) : ({ty}) -> ()\n");
        }
        let mut loops = format!("affine.for %i = 0 to {count} {{\n{scalar}}}\n");
        if self.has_vector_form {
            loops += &format!("affine.for %i = 0 to {count} step {LANES} {{\n{vector}}}\n}}\n");
        }
        format!("{globals}func.func @case{number}() attributes {{no_inline}} {{\n{prologue}{loops}return\n}}\n")
    }
}

/// A function that prints the lines that [`shown`] gives.
fn show_function(name: &str) -> String {
    let width: u32 = name.trim_start_matches(char::is_alphabetic).parse().unwrap_or(64);
    let body = match name {
        "index" => "%low = arith.index_cast %x : index to i64".into(),
        "i64" => "%low = arith.ori %x, %x : i64".into(),
        _ if FLOATS.contains(&name) => format!(
            "%is_nan = arith.cmpf uno, %x, %x : {name}\n%bits = arith.bitcast %x : {name} to i{width}\n\
             %ones = arith.constant -1 : i{width}\n%y = arith.select %is_nan, %ones, %bits : i{width}\n\
             %wide = arith.extsi %y : i{width} to i128\n%low = arith.trunci %wide : i128 to i64"
        ),
        _ if width < 64 => format!("%low = arith.extsi %x : {name} to i64"),
        _ => format!(
            "%shift = arith.constant 64 : {name}\n%y = arith.shrsi %x, %shift : {name}\n\
             %high = arith.trunci %y : {name} to i64\nvector.print %high : i64 punctuation <comma>\n\
             %low = arith.trunci %x : {name} to i64"
        ),
    };
    format!(
        "func.func @show_{name}(%x: {name}) attributes {{no_inline}} {{\n{body}\nvector.print %low : i64\nreturn\n}}\n"
    )
}

/// The bits in signed words. All NaNs look alike, since their sign and payload are not defined.
fn shown(value: Scalar) -> String {
    match value.signed() {
        _ if value.ty().is_float() && value.to_f64().is_nan() => "-1".into(),
        bits if value.ty().width() > 64 => format!("{}, {}", bits >> 64, bits as i64),
        bits => bits.to_string(),
    }
}

fn check(cases: impl Iterator<Item = Case>) {
    let cases: Vec<_> = cases.map(|case| (case.table(), case)).collect();
    let types: BTreeSet<_> = cases.iter().flat_map(|(table, _)| &table.results).map(Type::to_string).collect();
    let mut program: String = types.iter().map(|ty| show_function(ty)).collect();
    let mut calls = String::new();
    for (number, (table, case)) in cases.iter().enumerate() {
        program += &case.function(number, table);
        calls += &format!("call @case{number}() : () -> ()\n");
    }
    program += &format!("func.func @main() {{\n{calls}return\n}}\n");

    let folder = Folder::with(&[("scalars.mlir", &program)]);
    let mut faults = Vec::new();
    for mode in ["--check", "-O0"] {
        let output = folder.run(&format!("run scalars.mlir {mode}")).succeeds();
        let mut lines = output.lines();
        for (table, case) in &cases {
            for as_vector in [false].into_iter().chain(case.has_vector_form.then_some(true)) {
                let results = table
                    .rows
                    .iter()
                    .flat_map(|(inputs, results)| results.iter().map(move |&result| (inputs, shown(result))));
                let wrong: Vec<_> = results.zip(&mut lines).filter(|((_, expected), line)| expected != line).collect();
                faults.extend(wrong.first().map(|((inputs, expected), line)| {
                    let inputs: Vec<_> = inputs.iter().map(|input| input.to_f64()).collect();
                    format!("{mode}: {} of {inputs:?} gave {line}, not {expected}", case.operation(as_vector))
                }));
            }
        }
        let count = |(table, case): &(Table, Case)| {
            table.rows.len() * table.results.len() * (1 + usize::from(case.has_vector_form))
        };
        assert_eq!(output.lines().count(), cases.iter().map(count).sum::<usize>(), "{mode}");
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
