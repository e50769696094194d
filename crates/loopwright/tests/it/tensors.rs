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
fn the_habits_of_exporters_do_not_stop_fusion() {
    let step = |name: &str, from: &str, row: &str, output: &str| {
        format!(
            "%{name} = linalg.generic {{indexing_maps = [affine_map<(n, i) -> ({row}, i)>, affine_map<(n, i) -> (n, i)>],
               iterator_types = [\"parallel\", \"parallel\"]}} ins(%{from} : ROW) outs(%{output} : ROW) {{
               ^bb0(%x: f32, %old: f32): %y = math.exp %x : f32  linalg.yield %y : f32 }} -> ROW\n"
        )
    };
    let steps = [step("a", "in", "n", "empty"), step("b", "a", "n", "a"), step("c", "b", "0", "empty")].concat();
    let text = format!("func.func @f(%in: ROW) -> ROW {{ %empty = tensor.empty() : ROW {steps} return %c : ROW }}");
    let folder = Folder::with(&[("a.mlir", &text.replace("ROW", "tensor<1x8xf32>"))]);
    assert_eq!(folder.run("opt --lw-fuse-tensors a.mlir").succeeds().matches("linalg.generic").count(), 1);
}

#[test]
fn identical_nests_share_a_kernel_and_buffers_share_storage() {
    let folder = Folder::with(&[("a.mlir", &products(6))]);
    assert_eq!(
        folder
            .run("run a.mlir --remarks")
            .ends(0, &["blocked in registers, `d0` by", "overlaps %", "shared with the identical nest on line 5"]),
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

#[test]
fn complex_numbers_pass_through_files_and_the_runner() {
    for (part, name, dtype) in [("f32", "C32", "'<c8'"), ("f64", "C64", "'<c16'")] {
        let text = format!(
            "func.func private @printMemref{name}(ANY)  func.func private @verifyMemRef{name}(ANY, ANY) -> i64
             func.func @make() -> PAIR {{ %a = arith.constant dense<[(1.5, -2.0), (3.0, 0.0)]> : PAIR  return %a : PAIR }}
             func.func @change(%a: PAIR) -> (PAIR, i64) {{
               %b = linalg.map {{ complex.conj }} ins(%a : PAIR) outs(%a : PAIR)
               %old = tensor.cast %a : PAIR to ANY  %new = tensor.cast %b : PAIR to ANY
               call @printMemref{name}(%new) : (ANY) -> ()
               %differences = call @verifyMemRef{name}(%old, %new) : (ANY, ANY) -> i64
               return %b, %differences : PAIR, i64 }}"
        );
        let text = text.replace("PAIR", "tensor<2xcomplex<E>>").replace("ANY", "tensor<*xcomplex<E>>");
        let folder = Folder::with(&[("a.mlir", &text.replace("<E>", &format!("<{part}>")))]);
        let bytes = |x: f32| if part == "f32" { x.to_le_bytes().to_vec() } else { f64::from(x).to_le_bytes().to_vec() };
        folder.run("run a.mlir --check --entry make --save in").succeeds();
        for way in ["--check", "-O3"] {
            let outcome = folder.run(&format!("run a.mlir {way} --entry change --arg in/result0.npy --save out"));
            assert!(outcome.ends(0, &["(1.5,-2) != (1.5,2) offset = 0"]).ends_with("\n[(1.5,2),  (3,-0)]\n1\n"));
            let saved = std::fs::read(folder.path("out/result0.npy")).unwrap();
            assert!(saved.ends_with(&[1.5, 2.0, 3.0, -0.0].map(bytes).concat()));
            assert!(String::from_utf8_lossy(&saved).contains(dtype));
        }
    }
}

#[test]
fn loops_of_blocks_change_their_tensor_in_place() {
    let loops = "%c0 = arith.constant 0 : index  %one = arith.constant 1 : index  %c64 = arith.constant 64 : index
          cf.br ^rows(%c0, %t0 : index, TENSOR)
        ^rows(%i: index, %a: TENSOR):
          %has_row = arith.cmpi slt, %i, %c64 : index  %next_row = arith.addi %i, %one : index
          cf.cond_br %has_row, ^columns(%c0, %a : index, TENSOR), ^end(%a : TENSOR)
        ^columns(%j: index, %b: TENSOR):
          %is_diagonal = arith.cmpi eq, %i, %j : index  %old = tensor.extract %b[%i, %j] : T
          cf.cond_br %is_diagonal, ^negate, ^put(%old : f32)
        ^negate:
          %negated = arith.negf %old : f32  cf.br ^put(%negated : f32)
        ^put(%new: f32):
          %c = tensor.insert %new into %b[%i, %j] : T
          %next = arith.addi %j, %one : index  %has_column = arith.cmpi slt, %next, %c64 : index
          cf.cond_br %has_column, ^columns(%next, %c : index, TENSOR), ^row_done
        ^row_done:
          cf.br ^rows(%next_row, %c : index, TENSOR)
        ^end(%result: TENSOR):";
    let folder = Folder::with(&[("a.mlir", &program(&loops.replace("TENSOR", "tensor<64x64xf32>")))]);
    for level in ["-O0", "-O3"] {
        assert_eq!(folder.run(&format!("run a.mlir --time {level}")).ends(0, &["allocations: 1\n"]), "-1.000000e+00\n");
    }
}

/// The largest gap between a convolution and its three steps, for a filter and an output with these sides.
fn winograd(tile: usize, filter: [usize; 2], output: [usize; 2]) -> String {
    let tensor =
        |sizes: &[usize]| format!("tensor<{}f64>", sizes.iter().map(|size| format!("{size}x")).collect::<String>());
    let [rows, columns] = filter.map(|side| if side == 1 { 1 } else { tile + side - 1 });
    let [down, across] = [0, 1].map(|at| if filter[at] == 1 { output[at] } else { output[at] / tile });
    let [x, w, y] = [
        [2, output[0] + filter[0] - 1, output[1] + filter[1] - 1, 3],
        [2, filter[0], filter[1], 3],
        [2, output[0], output[1], 2],
    ]
    .map(|sizes| tensor(&sizes));
    let [v, m] = [3, 2].map(|last| tensor(&[rows, columns, down, across, 2, last]));
    let (u, sizes) = (tensor(&[rows, columns, 3, 2]), format!("fmr(F_{tile}_{})", filter[0].max(filter[1])));
    let numbers = [("x", &x), ("w", &w), ("y", &y)].map(|(name, ty)| {
        format!(
            "%{name} = tensor.generate {{ ^bb0(%i: index, %j: index, %k: index, %l: index):
               %n = affine.apply affine_map<(i, j, k, l) -> ((i * 37 + j * 11 + k * 5 + l * 3) mod 13 - 6)>(%i, %j, %k, %l)
               %a = arith.index_cast %n : index to i32  %b = arith.sitofp %a : i32 to f64  tensor.yield %b : f64 }} : {ty}\n"
        )
    });
    let maps = ["a, b, h, w, n, c", "a, b, c, f", "a, b, h, w, n, f"]
        .map(|own| format!("affine_map<(a, b, h, w, n, f, c) -> ({own})>"));
    format!(
        "func.func @main() -> f64 {{ {}
           %u0 = tensor.empty() : {u}  %v0 = tensor.empty() : {v}  %m0 = arith.constant dense<0.0> : {m}
           %u = linalg.winograd_filter_transform {sizes} ins(%w : {w}) outs(%u0 : {u}) -> {u}
           %v = linalg.winograd_input_transform {sizes} ins(%x : {x}) outs(%v0 : {v}) -> {v}
           %m = linalg.contract indexing_maps = [{}] ins(%v, %u : {v}, {u}) outs(%m0 : {m}) -> {m}
           %ours = linalg.winograd_output_transform {sizes} ins(%m : {m}) outs(%y : {y}) -> {y}
           %plain = linalg.conv_2d_nhwc_fhwc ins(%x, %w : {x}, {w}) outs(%y : {y}) -> {y}
           %gaps = arith.subf %ours, %plain : {y}  %sizes = math.absf %gaps : {y}  %none = arith.constant dense<0.0> : tensor<f64>
           %most = linalg.reduce {{ arith.maximumf }} ins(%sizes : {y}) outs(%none : tensor<f64>) dimensions = [0, 1, 2, 3]
           %gap = tensor.extract %most[] : tensor<f64>
           return %gap : f64 }}",
        numbers.concat(),
        maps.join(", ")
    )
}

#[test]
fn the_steps_of_winograd_make_a_convolution() {
    for (tile, filter, output) in [(2, [3, 3], [2, 4]), (4, [3, 3], [8, 4]), (2, [5, 5], [4, 2]), (4, [1, 3], [3, 8])] {
        let folder = Folder::with(&[("a.mlir", &winograd(tile, filter, output))]);
        let gap = folder.run("run a.mlir --check").succeeds();
        assert!(gap.trim().parse::<f64>().unwrap() < 1e-10, "{gap}");
        let level = if filter[0] == 1 { "-O3" } else { "-O0" };
        assert_eq!(folder.run(&format!("run a.mlir {level}")).succeeds(), gap);
    }
}

/// Prints the greatest relative error of `function`, in units of the type's rounding, over 200,000 floats of all
/// sizes and as many of those that matter most. Results that are not normal do not count.
fn error_of(function: &str, width: u32) -> String {
    let (least, most, unit) =
        if width == 32 { (1.2e-38, 3.4e38, 2_f64.powi(24)) } else { (2.3e-308, 1.7e308, 2_f64.powi(53)) };
    let widen = if width == 32 { "arith.extf" } else { "arith.bitcast" };
    format!(
        "func.func private @error(%x: F) -> f64 {{
          %zero = arith.constant 0.0 : f64  %unit = arith.constant {unit:.17e} : f64
          %least = arith.constant {least:.3e} : f64  %most = arith.constant {most:.3e} : f64
          %rough = math.{function} %x fastmath<afn> : F  %ours = {widen} %rough : F to f64
          %wide = {widen} %x : F to f64  %exact = math.{function} %wide : f64  %size = math.absf %exact : f64
          %gap = arith.subf %ours, %exact : f64  %share = arith.divf %gap, %size : f64  %error = math.absf %share : f64
          %above = arith.cmpf ogt, %size, %least : f64  %below = arith.cmpf olt, %size, %most : f64
          %counts = arith.andi %above, %below : i1  %counted = arith.select %counts, %error, %zero : f64
          %in_units = arith.mulf %counted, %unit : f64
          return %in_units : f64 }}
        func.func @main() -> f64 {{
          %zero = arith.constant 0.0 : f64  %odd = arith.constant {odd} : I  %scale = arith.constant {scale:.9e} : F
          %worst = affine.for %i = 0 to 200000 iter_args(%so_far = %zero) -> f64 {{
            %n = arith.index_cast %i : index to I  %bits = arith.muli %n, %odd : I  %any = arith.bitcast %bits : I to F
            %whole = arith.sitofp %bits : I to F  %small = arith.mulf %whole, %scale : F
            %a = func.call @error(%any) : (F) -> f64  %b = func.call @error(%small) : (F) -> f64
            %both = arith.maximumf %a, %b : f64  %new = arith.maximumf %so_far, %both : f64
            affine.yield %new : f64 }}
          return %worst : f64 }}",
        odd = 0x61c8_8646_80b5_83eb_u64 >> (64 - width),
        scale = 14.0 / 2_f64.powi(width as i32),
    )
    .replace('F', &format!("f{width}"))
    .replace('I', &format!("i{width}"))
}

#[test]
fn fast_functions_are_near_the_exact_ones() {
    for function in ["exp", "tanh", "erf"] {
        // In `f64` the library's own error counts too.
        for (width, most) in [(32, 4.0), (64, 6.0)] {
            let folder = Folder::with(&[("a.mlir", &error_of(function, width))]);
            let error: f64 = folder.run("run a.mlir").succeeds().trim().parse().unwrap();
            assert!((1.01..most).contains(&error), "{function} of f{width} is off by {error}");
        }
    }
}

#[test]
fn fast_functions_keep_their_limits_and_vectorise() {
    for (ty, edges) in [("f32", ["89", "-100"]), ("f64", ["709.7", "-740"])] {
        let calls = |ty: &str| ["exp", "tanh", "erf"].map(|name| format!("%{name} = math.{name} %x : {ty}\n")).concat();
        let both = |name: &str, ty: &str| {
            format!(
                "func.func @{name}(%x: {ty}) -> ({ty}, {ty}, {ty}) {{ {} return %exp, %tanh, %erf : {ty}, {ty}, {ty} }}",
                calls(ty)
            )
        };
        let folder =
            Folder::with(&[("a.mlir", &both("main", ty)), ("b.mlir", &both("all", &format!("tensor<9000x{ty}>")))]);
        for x in ["inf", "-inf", "-0.0", "1e30", "-1e30", "nan"].into_iter().chain(edges) {
            let [exact, fast] =
                ["-O0", "--fp fast"].map(|way| folder.run(&format!("run a.mlir {way} --arg {x}")).succeeds());
            assert_eq!(exact.replace("-nan", "nan"), fast.replace("-nan", "nan"), "{ty} {x}");
        }
        let remarks = folder.run("explain b.mlir --fp fast").succeeds();
        assert_eq!(remarks.matches("vectorised `d0`").count(), 3, "{remarks}");
    }
}

#[test]
fn complex_roots_and_quotients_do_not_overflow_on_the_way() {
    let text = "func.func @main(%x: f32) -> (f32, f32) {
        %z = complex.create %x, %x : complex<f32>  %root = complex.sqrt %z : complex<f32>
        %one = complex.div %z, %z : complex<f32>
        %a = complex.re %root : complex<f32>  %b = complex.re %one : complex<f32>  return %a, %b : f32, f32 }";
    let printed = Folder::with(&[("a.mlir", text)]).run("run a.mlir --check --arg 3e38").succeeds();
    assert_eq!(printed, "1.902977e+19\n1.000000e+00\n");
}

#[test]
fn a_tiny_complex_number_survives_a_division_by_one() {
    let text = "func.func @main(%x: f64) -> f64 {
        %z = complex.create %x, %x : complex<f64>  %one = complex.constant [1.0, 0.0] : complex<f64>
        %same = complex.div %z, %one : complex<f64>  %a = complex.re %same : complex<f64>  return %a : f64 }";
    assert_eq!(Folder::with(&[("a.mlir", text)]).run("run a.mlir --check --arg 5e-324").succeeds(), "4.940656e-324\n");
}

#[test]
fn an_encoding_does_not_upset_fusion() {
    let text = "func.func @f(%a: tensor<1x9x9x16xf32>, %b: tensor<3x3x16x16xf32>, %c: OUT) -> OUT {
        %r = linalg.conv_2d_nhwc_hwcf ins(%a, %b : tensor<1x9x9x16xf32>, tensor<3x3x16x16xf32>) outs(%c : OUT) -> OUT
        return %r : OUT }";
    let folder = Folder::with(&[("a.mlir", &text.replace("OUT", "tensor<1x7x7x16xf32, \"tag\">"))]);
    assert!(folder.run("opt a.mlir --lw-fuse-tensors").succeeds().contains("linalg.generic"));
}

#[test]
fn a_global_stays_if_an_unknown_operation_names_it() {
    let text = "ml_program.global private mutable @p(dense<1> : tensor<2xi32>) : tensor<2xi32>
        func.func @f() { \"a.b\"() {global = @p} : () -> ()  return }";
    let line = "opt a.mlir --allow-unregistered-dialect --lw-fuse-tensors";
    assert!(Folder::with(&[("a.mlir", text)]).run(line).succeeds().contains("ml_program.global"));
}

#[test]
fn the_checker_saves_no_element_that_was_never_set() {
    let text = "func.func @main() -> tensor<2xf32> { %t = tensor.empty() : tensor<2xf32>  return %t : tensor<2xf32> }";
    Folder::with(&[("a.mlir", text)]).run("run a.mlir --check --save out").ends(70, &["undefined value"]);
}

#[test]
fn the_checker_refuses_a_constant_that_it_could_not_hold() {
    for sizes in ["40000x40000", "4294967296x4294967296"] {
        let text = "func.func @main() -> T { %t = arith.constant dense<1.0> : T  return %t : T }";
        let folder = Folder::with(&[("a.mlir", &text.replace('T', &format!("tensor<{sizes}xf32>")))]);
        folder.run("run a.mlir --check --save out").ends(1, &["the interpreter holds at most"]);
    }
}

#[test]
fn remarks_pass_over_the_loop_that_takes_a_batch_in_portions() {
    let text = "func.func @f(%a: tensor<?x17x24x12xf32>, %b: tensor<33x17x1x5xf32>, %c: OUT) -> OUT {
        %r = linalg.conv_2d_nchw_fchw ins(%a, %b : tensor<?x17x24x12xf32>, tensor<33x17x1x5xf32>) outs(%c : OUT) -> OUT
        return %r : OUT }";
    let said =
        Folder::with(&[("a.mlir", &text.replace("OUT", "tensor<?x33x24x8xf32>"))]).run("explain a.mlir").succeeds();
    assert!(said.contains("blocked") && !said.contains("allocate it outside the loop"), "{said}");
}

#[test]
fn many_short_rows_go_on_threads() {
    let explain = |images: &str, flags| {
        let text = "func.func @f(%a: T, %b: T) -> T { %r = arith.addf %a, %b : T  return %r : T }";
        let folder = Folder::with(&[("a.mlir", &text.replace('T', &format!("tensor<{images}x512x7x7xf32>")))]);
        folder.run(&format!("explain a.mlir {flags}")).succeeds()
    };
    assert!(explain("32", "").contains("threaded") && explain("?", "").contains("there is enough work"));
    assert!(explain("1", "").contains("left as written") && explain("32", "--no-threads").contains("left as written"));
}
