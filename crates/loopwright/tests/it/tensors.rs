//! What `-O3` does for programs on tensors, besides keeping their output.

use crate::harness::{Folder, Outcome};

const TYPE: &str = "tensor<64x64xf32>";
const BYTES: usize = 64 * 64 * 4;

/// `@main` makes `%t0`, runs `statements`, and returns an element of `%result`.
fn program(statements: &str) -> String {
    format!(
        "func.func @main() -> f32 {{
          %t0 = tensor.generate {{ ^bb0(%i: index, %j: index):
            %n = arith.index_cast %j : index to i32  %x = arith.sitofp %n : i32 to f32  tensor.yield %x : f32 }} : T
          {statements}
          %c1 = arith.constant 1 : index
          %element = tensor.extract %result[%c1, %c1] : T
          return %element : f32
        }}"
    )
    .replace(": T", &format!(": {TYPE}"))
}

/// Squares `%t0` `count` times over, with a maximum in between that keeps the numbers small.
fn products(count: usize) -> String {
    let layer = |number: usize| {
        let result = if number + 1 == count { "%result".into() } else { format!("%t{}", number + 1) };
        format!(
            "%p{number} = linalg.matmul ins(%t{number}, %t{number} : T, {TYPE}) outs(%zeros : T) -> {TYPE}
             {result} = arith.minimumf %p{number}, %twos : T\n"
        )
    };
    let constants = "%zeros = arith.constant dense<0.0> : T  %twos = arith.constant dense<2.0> : T\n";
    program(&(0..count).map(layer).fold(constants.to_owned(), |all, next| all + &next))
}

#[test]
fn elementwise_operations_lose_their_temporaries() {
    let chain = "%a = arith.mulf %t0, %t0 : T  %b = arith.negf %a : T  %result = arith.subf %b, %t0 : T";
    let folder = Folder::with(&[("a.mlir", &program(chain))]);
    assert_eq!(folder.run("run a.mlir --time -O0").ends(0, &["allocations: 4\n"]), "-2.000000e+00\n");
    assert_eq!(
        folder.run("run a.mlir --time").ends(0, &["allocations: 1\n", &format!("peak: {BYTES} bytes")]),
        "-2.000000e+00\n"
    );
}

#[test]
fn identical_nests_share_a_kernel_and_buffers_share_storage() {
    let folder = Folder::with(&[("a.mlir", &products(6))]);
    assert_eq!(
        folder.run("run a.mlir --remarks").ends(0, &["blocked", "shared with the identical nest on line 5"]),
        "2.000000e+00\n"
    );
    folder.run("build a.mlir --emit mlir -o b.mlir").succeeds();
    let built = folder.read("b.mlir");
    let guards = |start: &str| built.lines().filter(|line| line.contains(start) && line.contains(".try(")).count();
    assert!(guards("func.func") <= 4 && guards("call") >= 6, "{built}");
    assert_eq!(built.matches("memref.alloc()").count(), 1);
    assert!(built.contains(&format!("memref<{}xi8>", 2 * BYTES)));
}

#[test]
fn a_large_constant_reaches_the_program_wherever_the_cache_is() {
    let numbers: String =
        (0..4096_u32).map(|number| format!("{:08X}", (number as f32).to_bits().swap_bytes())).collect();
    let text = program("%weights = arith.constant dense_resource<w> : T  %result = arith.addf %t0, %weights : T")
        + &format!("{{-# dialect_resources: {{ builtin: {{ w: \"0x04000000{numbers}\" }} }} #-}}");
    let folder = Folder::with(&[("a.mlir", &text)]);
    let mut run = folder.command("run a.mlir");
    assert_eq!(Outcome::of(run.env("LOOPWRIGHT_CACHE_DIR", folder.path("ca\"ch\\é, 1"))).succeeds(), "6.600000e+01\n");
}

#[test]
fn tensors_pass_through_files_and_arguments_stay_as_they_were() {
    let change = format!(
        "func.func @change(%a: tensor<?x?xf32>) -> tensor<?x?xf32> {{
           %b = linalg.negf ins(%a : tensor<?x?xf32>) outs(%a : tensor<?x?xf32>) -> tensor<?x?xf32>
           return %b : tensor<?x?xf32> }}
         func.func @make() -> {TYPE} {{ %a = arith.constant dense<1.5> : {TYPE}  return %a : {TYPE} }}"
    );
    let folder = Folder::with(&[("a.mlir", &change)]);
    let bytes = |name: &str| std::fs::read(folder.path(name)).unwrap();
    folder.run("run a.mlir --entry make --save in").succeeds();
    for way in ["--check", "-O0", "-O3"] {
        folder.run(&format!("run a.mlir {way} --entry change --arg in/result0.npy --save out")).succeeds();
        assert_eq!(bytes("out/arg0.npy"), bytes("in/result0.npy"));
        assert!(bytes("out/result0.npy").ends_with(&(-1.5_f32).to_le_bytes().repeat(64 * 64)));
    }
}

/// Prints the greatest relative error of `function` in units of 2^-24, over every 64th float whose result is normal.
fn error_of(function: &str) -> String {
    format!(
        "func.func @main() -> f64 {{
          %zero = arith.constant 0.0 : f64  %unit = arith.constant 16777216.0 : f64  %c64 = arith.constant 64 : i32
          %least = arith.constant 1.2e-38 : f64  %most = arith.constant 3.4e38 : f64
          %worst = affine.for %i = 0 to 67108864 step 17 iter_args(%so_far = %zero) -> f64 {{
            %n = arith.index_cast %i : index to i32  %bits = arith.muli %n, %c64 : i32
            %x = arith.bitcast %bits : i32 to f32  %wide = arith.extf %x : f32 to f64
            %rough = math.{function} %x fastmath<afn> : f32  %ours = arith.extf %rough : f32 to f64
            %exact = math.{function} %wide : f64  %size = math.absf %exact : f64
            %gap = arith.subf %ours, %exact : f64  %share = arith.divf %gap, %size : f64  %error = math.absf %share : f64
            %above = arith.cmpf ogt, %size, %least : f64  %below = arith.cmpf olt, %size, %most : f64
            %counts = arith.andi %above, %below : i1  %counted = arith.select %counts, %error, %zero : f64
            %new = arith.maximumf %so_far, %counted : f64
            affine.yield %new : f64 }}
          %in_units = arith.mulf %worst, %unit : f64
          return %in_units : f64 }}"
    )
}

#[test]
fn fast_functions_are_near_the_exact_ones_and_vectorise() {
    for function in ["exp", "tanh", "erf"] {
        let limits = format!("func.func @main(%x: f32) -> f32 {{ %y = math.{function} %x : f32  return %y : f32 }}");
        let whole = program(&format!("%result = math.{function} %t0 : T"));
        let folder =
            Folder::with(&[("error.mlir", &error_of(function)), ("limits.mlir", &limits), ("whole.mlir", &whole)]);
        let error: f64 = folder.run("run error.mlir").succeeds().trim().parse().unwrap();
        assert!((1.01..4.0).contains(&error), "{function} is off by {error}");
        for x in ["inf", "-inf", "-0.0", "1e30", "-1e30", "89", "-100", "nan"] {
            let [exact, fast] =
                ["-O0", "--fp fast"].map(|way| folder.run(&format!("run limits.mlir {way} --arg {x}")).succeeds());
            assert_eq!(exact.replace("-nan", "nan"), fast.replace("-nan", "nan"), "{function}({x})");
        }
        folder.run("build whole.mlir --fp fast --emit mlir -o b.mlir --remarks").ends(0, &["vectorised"]);
        assert!(!folder.read("b.mlir").contains(&format!("math.{function}")));
    }
}
