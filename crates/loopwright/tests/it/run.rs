//! `run`: arguments, saved results, and programs that end badly.

use std::fs::File;

use crate::harness::{Folder, Outcome};

const WAYS: [&str; 2] = ["--check", "-O0"];

/// A `.npy` file, spelled out here so that the tests do not lean on the library that reads it.
pub fn npy(dtype: &str, is_fortran: bool, shape: &str, data: impl IntoIterator<Item = u8>) -> Vec<u8> {
    let order = if is_fortran { "True" } else { "False" };
    let header = format!("{:117}\n", format!("{{'descr': '{dtype}', 'fortran_order': {order}, 'shape': {shape}, }}"));
    b"\x93NUMPY\x01\x00\x76\x00".iter().copied().chain(header.bytes()).chain(data).collect()
}

/// The dtype, the shape and the elements of a saved file.
pub fn load<T: npyz::Deserialize>(folder: &Folder, name: &str) -> (String, Vec<u64>, Vec<T>) {
    let file = npyz::NpyFile::new(File::open(folder.path(name)).unwrap()).unwrap();
    (file.dtype().descr().replace('\'', ""), file.shape().into(), file.into_vec().unwrap())
}

fn identity(types: &[&str]) -> Folder {
    let names: Vec<_> = (0..types.len()).map(|number| format!("%a{number}")).collect();
    let inputs: Vec<_> = names.iter().zip(types).map(|(name, ty)| format!("{name}: {ty}")).collect();
    let (names, inputs, types) = (names.join(", "), inputs.join(", "), types.join(", "));
    Folder::with(&[("a.mlir", &format!("func.func @main({inputs}) -> ({types}) {{ return {names} : {types} }}"))])
}

#[test]
fn scalars_pass_in_and_out() {
    let cases = [
        ("i1", "true", "1"),
        ("i7", "-64", "-64"),
        ("i8", "255", "-1"),
        ("ui8", "0xff", "255"),
        ("i32", "-7", "-7"),
        ("index", "12", "12"),
        ("i128", "-18446744073709551617", "-18446744073709551617"),
        ("f16", "0.1", "9.997559e-02"),
        ("bf16", "3", "3.000000e+00"),
        ("f32", "-inf", "-INF"),
        ("f64", "-1.5e300", "-1.500000e+300"),
    ];
    let folder = identity(&cases.map(|case| case.0));
    let arguments = cases.map(|case| format!("--arg {}", case.1)).join(" ");
    for way in WAYS {
        let printed = folder.run(&format!("run a.mlir {arguments} {way}")).succeeds();
        assert_eq!(printed.lines().collect::<Vec<_>>(), cases.map(|case| case.2), "{way}");
    }
}

#[test]
fn bad_scalars_are_refused() {
    for (ty, arguments, phrase) in [
        ("i32", "", "takes 1 argument, but the command line gives 0"),
        ("i32", "--arg 1.5", "'1.5' is not an integer"),
        ("i8", "--arg 256", "does not fit"),
        ("i8", "--arg -129", "does not fit"),
        ("ui8", "--arg -1", "does not fit"),
        ("f32", "--arg 1e39", "does not fit"),
        ("f32", "--arg 1,5", "'1,5' is not a number"),
        ("vector<4xf32>", "--arg 1", "only numbers, tensors and memrefs"),
        ("i7", "--arg 1 --save out", "NumPy has no such element type"),
    ] {
        identity(&[ty]).run(&format!("run a.mlir {arguments}")).ends(1, &["a.mlir:1:1: error", phrase]);
    }
}

#[test]
fn every_order_of_elements_and_bytes_reads_alike() {
    let folder = identity(&["memref<2x?xi16>", "memref<*xi16>", "memref<?x3xi16, strided<[?, 1], offset: ?>>"]);
    let (rows, columns) = ([1, 2, 3, 4, 5, -6_i16], [1, 4, 2, 5, 3, -6_i16]);
    folder.write("c.npy", npy("<i2", false, "(2, 3)", rows.into_iter().flat_map(i16::to_le_bytes)));
    folder.write("f.npy", npy("<i2", true, "(2, 3)", columns.into_iter().flat_map(i16::to_le_bytes)));
    folder.write("big é.npy", npy(">u2", true, "(2, 3)", columns.into_iter().flat_map(i16::to_be_bytes)));
    for way in WAYS {
        folder.run(&format!("run a.mlir --arg c.npy --arg f.npy --arg 'big é.npy' --save out{way} {way}")).succeeds();
        let names = folder.list(&format!("out{way}"));
        assert_eq!(names, ["arg0.npy", "arg1.npy", "arg2.npy", "result0.npy", "result1.npy", "result2.npy"]);
        for name in names {
            assert_eq!(load(&folder, &format!("out{way}/{name}")), ("<i2".into(), vec![2, 3], rows.to_vec()), "{name}");
        }
    }
}

#[test]
fn views_scalars_and_empty_arrays_are_saved() {
    let program = "
        memref.global @grid : memref<2x4xf32> = dense<[[0., 1., 2., 3.], [4., 5., 6., 7.]]>
        func.func private @f(%on: i1, %none: memref<?x3xi1>) -> (memref<2x2xf32, strided<[4, 2], offset: 1>>, i1) {
          %grid = memref.get_global @grid : memref<2x4xf32>
          %odd = memref.subview %grid[0, 1] [2, 2] [1, 2] : memref<2x4xf32> to memref<2x2xf32, strided<[4, 2], offset: 1>>
          return %odd, %on : memref<2x2xf32, strided<[4, 2], offset: 1>>, i1
        }";
    let folder = Folder::with(&[("a.mlir", program)]);
    folder.write("on.npy", npy("|b1", false, "()", [1]));
    folder.write("none.npy", npy("|b1", true, "(0, 3)", []));
    for way in ["--check", "-O3"] {
        let line = format!("run a.mlir --entry @f --arg on.npy --arg none.npy --save out/{way} {way}");
        assert_eq!(folder.run(&line).succeeds(), "1\n");
        let path = |name: &str| format!("out/{way}/{name}.npy");
        assert_eq!(load(&folder, &path("result0")), ("<f4".into(), vec![2, 2], vec![1_f32, 3., 5., 7.]));
        assert_eq!(load(&folder, &path("result1")), ("|b1".into(), vec![], vec![true]));
        assert_eq!(load::<bool>(&folder, &path("arg1")), ("|b1".into(), vec![0, 3], vec![]));
    }
}

#[test]
fn arrays_that_do_not_fit_are_refused() {
    let folder = identity(&["memref<2x?xf32>"]);
    for (file, phrase) in [
        (npy("<f8", false, "(2, 1)", [0; 16]), "holds float64: convert it with `.astype('float32')`"),
        (npy("<f4", false, "(2,)", [0; 8]), "has the shape [2]"),
        (npy("<f4", false, "(3, 1)", [0; 12]), "has the shape [3, 1]"),
        (npy("<f4", false, "(2, 1000000000000)", [0; 12]), "cut short"),
        (npy("<f4", false, "(4294967296, 4294967296, 4294967296)", []), "too large"),
        (b"1,2\n3,4\n".into(), "is not a .npy file"),
    ] {
        folder.write("x.npy", file);
        folder.run("run a.mlir --arg x.npy").ends(1, &["argument 0 of @main has type memref<2x?xf32>", phrase]);
    }
    folder.run("run a.mlir --arg absent.npy").ends(1, &["'absent.npy' cannot be read"]);
    let folder = identity(&["memref<2xi8, strided<[2]>>"]);
    folder.write("x.npy", npy("|i1", false, "(2,)", [0; 2]));
    folder.run("run a.mlir --arg x.npy").ends(1, &["without gaps"]);
}

#[test]
fn a_missing_entry_or_function_is_named() {
    let program = "func.func private @elsewhere()\nfunc.func @kernel() { call @elsewhere() : () -> ()\n return }";
    let folder = Folder::with(&[("a.mlir", program)]);
    folder.run("run a.mlir").ends(1, &["no function @main", "--entry kernel"]);
    folder.run("run a.mlir --entry elsewhere").ends(1, &["no body"]);
    folder.run("run a.mlir --entry kernel").ends(1, &["a.mlir:1:1: error: @elsewhere has no body"]);
}

#[test]
fn a_crash_keeps_earlier_output_and_suggests_the_interpreter() {
    let program = "
        memref.global @cell : memref<1xi8> = dense<7>
        func.func @main(%far: index, %is_fine: i1) -> i8 {
          vector.print str \"before\\n\"
          cf.assert %is_fine, \"not fine\"
          %cell = memref.get_global @cell : memref<1xi8>
          %value = memref.load %cell[%far] : memref<1xi8>
          return %value : i8
        }";
    let folder = Folder::with(&[("a.mlir", program)]);
    let run = |flags: &str| folder.run(&format!("run a.mlir {flags}"));
    let far = "--arg 0x4000000000000000 --arg true";
    assert_eq!(run(far).ends(139, &["segmentation fault", "--check"]), "before\n");
    assert_eq!(run(&format!("{far} --check")).ends(70, &["a.mlir:7:"]), "before\n");
    assert_eq!(run("--arg 0 --arg false").ends(1, &["not fine", "--check"]), "before\n");
    assert_eq!(run("--arg 0 --arg false --check").ends(70, &["not fine"]), "before\n");

    for way in WAYS {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        Outcome::of(folder.command(&format!("run a.mlir --arg 0 --arg true {way}")).stdout(writer)).succeeds();
    }
}

#[test]
fn a_leak_is_a_fault_only_without_deallocation() {
    let folder = Folder::with(&[("a.mlir", "func.func @main() {\n %m = memref.alloc() : memref<4xi8>\n return }")]);
    folder.run("run a.mlir --check").succeeds();
    folder.run("run a.mlir --check --no-dealloc").ends(70, &["a.mlir:2:"]);
}

#[test]
fn times_go_to_standard_error() {
    for way in WAYS {
        let outcome = identity(&["i32"]).run(&format!("run a.mlir --arg 5 --time {way}"));
        assert_eq!(outcome.ends(0, &["compile: ", "run: "]), "5\n");
    }
}

#[test]
fn a_buffer_of_an_optimised_nest_leaves_its_loop() {
    let program = "func.func @main(%n: index) -> index {
          %sums = memref.alloc(%n) : memref<?xindex>
          affine.for %t = 0 to 5 {
            %steps = memref.alloc(%n) : memref<?xindex>
            affine.for %i = 0 to %n { affine.store %t, %steps[%i] : memref<?xindex> }
            affine.for %i = 0 to %n {
              %v = affine.load %steps[symbol(%n) - %i - 1] : memref<?xindex>
              affine.store %v, %sums[%i] : memref<?xindex>
            }
          }
          %last = affine.load %sums[0] : memref<?xindex>
          return %last : index
        }";
    let outcome = Folder::with(&[("a.mlir", program)]).run("run a.mlir --arg 100 --time --always --remarks");
    assert_eq!(outcome.ends(0, &["threaded", "allocations: 2\npeak: 1600 bytes"]), "4\n");
}

#[test]
fn times_come_with_the_use_of_the_heap() {
    let program = "func.func @main() {
          affine.for %i = 0 to 3 {
            %a = memref.alloc() : memref<1000xi64>
            %b = memref.alloc() : memref<1000xi64>
            %v = arith.index_cast %i : index to i64
            affine.store %v, %a[%i] : memref<1000xi64>
            memref.copy %a, %b : memref<1000xi64> to memref<1000xi64>
            %w = affine.load %b[%i] : memref<1000xi64>
            vector.print %w : i64
            memref.dealloc %a : memref<1000xi64>
            memref.dealloc %b : memref<1000xi64>
          }
          return
        }";
    for (way, allocations) in WAYS.into_iter().zip([6, 6, 2]) {
        let outcome = Folder::with(&[("a.mlir", program)]).run(&format!("run a.mlir --time {way}"));
        assert_eq!(outcome.ends(0, &[&format!("allocations: {allocations}\npeak: 16000 bytes\n")]), "0\n1\n2\n");
    }
}

#[test]
fn launches_and_copies_of_impossible_sizes_end_the_program() {
    let text = "func.func @main(%groups: index, %threads: index, %size: index) {
  %c1 = arith.constant 1 : index
  gpu.launch blocks(%a, %b, %c) in (%d = %groups, %e = %c1, %f = %c1) threads(%g, %h, %i) in (%j = %threads, %k = %threads, %l = %c1) {
    gpu.terminator
  }
  %host = memref.alloc(%c1) : memref<?xf32>
  %device = gpu.alloc(%size) : memref<?xf32>
  gpu.memcpy %device, %host : memref<?xf32>, memref<?xf32>
  gpu.dealloc %device : memref<?xf32>
  return
}";
    let folder = Folder::with(&[("a.mlir", text)]);
    let run = |[groups, threads, size]: [i64; 3]| {
        folder.run(&format!("run a.mlir -O0 --arg {groups} --arg {threads} --arg {size}"))
    };
    run([1, 32, 1]).succeeds();
    run([-1, 32, 1]).ends(1, &["a.mlir:3:3: error: a launch has a negative size"]);
    run([1, 33, 1]).ends(1, &["at most 1024 threads"]);
    run([1, 1 << 32, 1]).ends(1, &["at most 1024 threads"]);
    run([1, 32, 2]).ends(1, &["gpu.memcpy differ in size"]);
}
