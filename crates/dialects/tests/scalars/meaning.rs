//! What the scalar and vector operations compute, and what they fold to.

use loopwright_dialects::func::Func;
use loopwright_dialects::scalar::{Scalar, ScalarOp, ScalarType};
use loopwright_ir::definition::Folded;
use loopwright_ir::{Attribute, Module, Op, ValueDef};

use super::text::{function, with_argument_names};

/// Calls `answer` on the last operation of each case, a line `operation; operation => expected`.
///
/// `{literal}` stands for the result of an `arith.constant`.
fn check(cases: &str, answer: impl Fn(&Module, Op, &[Option<Attribute>]) -> String) {
    for case in cases.lines().filter(|line| !line.is_empty() && !line.starts_with("//")) {
        let (body, expected) = case.split_once(" => ").unwrap();
        let (mut constants, mut rest) = (String::new(), String::new());
        for (number, part) in body.split(['{', '}']).enumerate() {
            if number % 2 == 0 {
                rest += &part.replace("; ", "\n");
            } else {
                constants += &format!("%k{number} = arith.constant {part}\n");
                rest += &format!("%k{number}");
            }
        }
        let module = function(&(constants + &rest)).unwrap_or_else(|error| panic!("{case}: {error}"));
        let op = last_operation(&module);
        let constants: Vec<_> = module.operands(op).iter().map(|&operand| module.constant(operand)).collect();
        assert_eq!(answer(&module, op, &constants), expected, "{body}");
    }
}

fn last_operation(module: &Module) -> Op {
    let block = |op: Op| module.entry_block(module.regions(op)[0]).unwrap();
    let function = module.first_op(block(module.root())).filter(|&op| module.cast::<Func>(op).is_some()).unwrap();
    module.ops_before_terminator(block(function)).last().unwrap()
}

fn joined(answers: impl Iterator<Item = String>) -> String {
    answers.collect::<Vec<_>>().join(", ")
}

#[test]
fn edge_values_have_the_documented_results() {
    check(include_str!("values.txt"), |module, op, constants| {
        let operands = module.operands(op).iter().zip(constants).map(|(&operand, constant)| {
            let poison = Scalar::poison(ScalarType::of(module.ty(operand)).unwrap());
            Scalar::from_attribute(constant.as_ref().unwrap()).unwrap_or(poison)
        });
        let (operation, operands) = (ScalarOp::of(module, op).unwrap(), operands.collect::<Vec<_>>());
        joined(module.results(op).iter().enumerate().map(|(number, _)| match operation.evaluate(number, &operands) {
            Err(fault) => fault.to_string(),
            Ok(result) if result.is_poison() => "poison".into(),
            Ok(result) if result.ty().is_float() => format!("{:?}", result.to_f64()),
            Ok(result) => result.signed().to_string(),
        }))
    });
}

#[test]
fn operations_fold_only_to_what_they_equal() {
    check(include_str!("folds.txt"), |module, op, constants| {
        let Some(results) = module.def(op).unwrap().fold.unwrap()(module, op, constants) else { return "stays".into() };
        joined(results.into_iter().map(|result| match result {
            Folded::Constant(constant) => constant.to_string(),
            Folded::Value(value) => match module.value_def(value) {
                ValueDef::Argument(_, number) => with_argument_names(&format!("%arg{number}")),
                ValueDef::Result(op, _) => {
                    module.constant(value).map_or(module.name(op).to_string(), |constant| constant.to_string())
                }
            },
        }))
    });
}

#[test]
fn an_llvm_constant_has_the_type_of_its_result() {
    let cases = "\
llvm.mlir.constant(-1 : index) : i32 => -1 : i32
llvm.mlir.constant(true) : i8 => 1 : i8
llvm.mlir.constant(200 : ui8) : i16 => 200 : i16
llvm.mlir.constant(1.0 : f16) : i16 => 15360 : i16
llvm.mlir.constant(dense<[1, -2]> : tensor<2xi8>) : vector<2xi32> => dense<[1, -2]> : vector<2xi32>";
    check(cases, |module, op, _| module.constant(module.results(op)[0]).unwrap().to_string());
}
