//! The `loopwright` crate, used as a compiler's author uses it.

use loopwright::{Argument, Builder, Compiled, Diagnostic, DiagnosticKind, Module, Options, Output, symbol};
use ndarray::{Array2, ArrayView2, s};

const FUNCTIONS: &str = r#"
!any = memref<?x?xf32, strided<[?, ?], offset: ?>>
memref.global "private" @calls : memref<i32> = dense<0>
func.func @product(%a: !any, %b: !any, %c: !any) {
  linalg.matmul ins(%a, %b : !any, !any) outs(%c : !any)
  return
}
func.func @twice(%t: tensor<2x?xi16>) -> tensor<2x?xi16> {
  %sum = arith.addi %t, %t : tensor<2x?xi16>
  return %sum : tensor<2x?xi16>
}
func.func @numbers(%a: i1, %b: i8, %c: index, %d: f16) -> (f16, index, i8, i1) {
  %sum = arith.addf %d, %d : f16
  return %sum, %c, %b, %a : f16, index, i8, i1
}
func.func @"every \"other\""(%m: memref<*xi64>) -> (memref<2xi64, strided<[2]>>, memref<*xi64>) {
  %ranked = memref.cast %m : memref<*xi64> to memref<4xi64>
  %own = memref.alloc() : memref<4xi64>
  memref.copy %ranked, %own : memref<4xi64> to memref<4xi64>
  %view = memref.subview %own[0] [2] [2] : memref<4xi64> to memref<2xi64, strided<[2]>>
  return %view, %m : memref<2xi64, strided<[2]>>, memref<*xi64>
}
func.func @count(%most: i32) -> i32 {
  %calls = memref.get_global @calls : memref<i32>
  %one = arith.constant 1 : i32
  %before = memref.atomic_rmw addi %one, %calls[] : (i32, memref<i32>) -> i32
  %few = arith.cmpi slt, %before, %most : i32
  cf.assert %few, "too many calls"
  return %before : i32
}
func.func @at(%m: memref<?xf64, strided<[1], offset: 3>>, %i: index) -> f64 {
  %element = memref.load %m[%i] : memref<?xf64, strided<[1], offset: 3>>
  return %element : f64
}
func.func private @clear(%m: memref<1xi8>) {
  %zero = arith.constant 0 : i8
  affine.store %zero, %m[0] : memref<1xi8>
  return
}
func.func @clears(%m: memref<4xi8>) {
  %first = memref.subview %m[0] [1] [1] : memref<4xi8> to memref<1xi8, strided<[1]>>
  %plain = memref.cast %first : memref<1xi8, strided<[1]>> to memref<1xi8>
  call @clear(%plain) : (memref<1xi8>) -> ()
  return
}
func.func @frees(%m: memref<4xi8>) {
  memref.dealloc %m : memref<4xi8>
  return
}
func.func @lanes(%v: vector<4xf32>) {
  return
}
"#;

fn module() -> Module {
    Module::parse(FUNCTIONS, "functions.mlir").unwrap()
}

#[allow(unsafe_code)]
fn call<const N: usize>(compiled: &Compiled, name: &str, arguments: [Argument; N]) -> Result<Vec<Output>, Diagnostic> {
    // SAFETY: no test gives compiled code an index or sizes that take it out of bounds.
    unsafe { compiled.call(name, arguments) }
}

fn place(diagnostic: &Diagnostic) -> String {
    diagnostic.position().unwrap().to_string()
}

fn matrix(rows: usize, columns: usize) -> Array2<f32> {
    Array2::from_shape_fn((rows, columns), |(row, column)| ((3 * row + 5 * column) % 7) as f32)
}

#[test]
fn views_of_any_strides_are_passed_in_place() {
    let (compiled, a, b) = (module().compile(&Options::default()).unwrap(), matrix(140, 140), matrix(70, 70));
    assert!(compiled.remarks().iter().any(|remark| remark.message().starts_with("nest in @product optimised")));
    let first_row = b.row(0);
    let views: [ArrayView2<f32>; 4] =
        [b.view(), b.t(), a.slice(s![..;-2, 1..;2]), first_row.broadcast((70, 70)).unwrap()];
    for (left, right) in views.iter().flat_map(|left| views.iter().map(move |right| (left, right))) {
        let (mut c, mut expected) = (a.clone(), a.clone());
        let part = s![10..80;-1, 5..75];
        call(&compiled, "product", [left.into(), right.into(), c.slice_mut(part).into()]).unwrap();
        expected.slice_mut(part).scaled_add(1.0, &left.dot(right));
        assert_eq!(c, expected);
    }

    let (small, mut c) = (matrix(2, 3), matrix(3, 3));
    let expected = &c + &small.t().dot(&small).t();
    module().interpret("product", [small.t().into(), (&small).into(), c.view_mut().reversed_axes().into()]).unwrap();
    assert_eq!(c, expected);
}

#[test]
fn results_are_the_same_compiled_and_interpreted() {
    let (module, unoptimised) = (module(), Options::default().optimise(false));
    let compiled = module.compile(&unoptimised).unwrap();
    #[allow(unsafe_code)]
    let both = |name: &str, arguments: &dyn Fn() -> Vec<Argument<'static>>| {
        // SAFETY: the functions stay within these arguments, and set all their results.
        [module.interpret(name, arguments()).unwrap(), unsafe { compiled.call(name, arguments()) }.unwrap()]
    };
    for results in both("twice", &|| vec![Argument::from(&[1i16, -2, 3, 4, 5, 6]).with_shape(&[2, 3]).unwrap()]) {
        assert_eq!((results[0].shape(), results[0].as_slice().unwrap()), (&[2, 3][..], &[2i16, -4, 6, 8, 10, 12][..]));
        assert_eq!(results[0].as_slice::<f32>().unwrap_err().message(), "the result holds i16, and not f32");
        assert!(results[0].number::<i16>().is_err());
        assert_eq!(call(&compiled, "twice", [(&results[0]).into()]).unwrap()[0].as_slice::<i16>().unwrap()[1], -8);
    }
    for results in both("twice", &|| vec![Argument::from(&[0i16; 0]).with_shape(&[2, 0]).unwrap()]) {
        assert_eq!(ArrayView2::<i16>::try_from(&results[0]).unwrap().shape(), [2, 0]);
    }
    for results in both("numbers", &|| vec![true.into(), (-3i8).into(), usize::MAX.into(), 0x3c00u16.into()]) {
        assert_eq!((results[0].number().unwrap(), results[1].number().unwrap()), (0x4000u16, -1isize));
        assert_eq!((results[2].number().unwrap(), results[3].number().unwrap()), (-3i8, true));
    }
    for results in both("every \"other\"", &|| vec![(&[1i64, 2, 3, 4]).into()]) {
        assert_eq!(
            results.iter().map(|each| each.as_slice().unwrap()).collect::<Vec<&[i64]>>(),
            [&[1, 3][..], &[1, 2, 3, 4]]
        );
    }
    for results in both("at", &|| vec![(&[5.0, 6.0]).into(), 1usize.into()]) {
        assert_eq!(results[0].number::<f64>().unwrap(), 6.0);
    }
}

#[test]
fn arguments_that_do_not_fit_are_refused() {
    let (compiled, table) =
        (module().compile(&Options::default().optimise(false)).unwrap(), Array2::<i16>::zeros((2, 2)));
    let refusals = [
        (call(&compiled, "twise", []), "did you mean \"twice\"?"),
        (call(&compiled, "clear", []), "no public function @clear"),
        (call(&compiled, "twice", []), "@twice takes 1 argument, but the call gives 0"),
        (call(&compiled, "twice", [1i16.into()]), "has type tensor<2x?xi16>, but the call gives a number of i16"),
        (call(&compiled, "twice", [(&matrix(2, 2)).into()]), "the call gives an array of f32"),
        (call(&compiled, "twice", [(&[1i16, 2]).into()]), "the call gives the shape [2]"),
        (call(&compiled, "twice", [table.slice(s![..1, ..]).into()]), "the call gives the shape [1, 2]"),
        (call(&compiled, "twice", [table.t().into()]), "the strides [1, 2], where dimension 0 needs 2"),
        (call(&compiled, "count", [1i64.into()]), "has type i32, but the call gives a number of i64"),
        (call(&compiled, "clears", [(&[1u8; 4]).into()]), "the function may write it"),
        (call(&compiled, "frees", [(&mut [1u8; 4]).into()]), "the function may free it"),
        (call(&compiled, "lanes", [(&[0f32; 4]).into()]), "no Rust type stands for it"),
    ];
    for (outcome, phrase) in refusals {
        let refusal = outcome.unwrap_err();
        assert!(refusal.to_string().contains(phrase) && refusal.kind() == DiagnosticKind::Error, "{refusal}");
    }
    assert!(Argument::from(&[1, 2]).with_shape(&[usize::MAX, usize::MAX, 2]).is_err());
}

#[test]
fn a_failed_assertion_ends_only_its_call() {
    let [first, second] = [(); 2].map(|()| module().compile(&Options::default().optimise(false)).unwrap());
    std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(|| call(&first, "count", [4.into()]).unwrap())));
    let failure = call(&first, "count", [4.into()]).unwrap_err();
    assert_eq!((failure.kind(), failure.message()), (DiagnosticKind::Fault, "assertion failed: too many calls"));
    assert_eq!(place(&failure), "functions.mlir:28:3");
    let count = |compiled| call(compiled, "count", [9.into()]).unwrap()[0].number::<i32>().unwrap();
    assert_eq!((count(&first), count(&second)), (5, 0));
}

#[test]
fn faults_are_errors() {
    let fault = module().interpret("at", [(&[5.0, 6.0]).into(), 2usize.into()]).unwrap_err();
    assert!(fault.message().contains("out of bounds"), "{fault}");
    let invalid = Module::parse("func.func @f() {\r\n  return %x : i32\r\n}", "é.mlir").unwrap_err();
    assert_eq!(place(&invalid), "é.mlir:2:10");
    assert!(Module::parse(&"module {".repeat(200_000), "deep.mlir").unwrap_err().message().contains("nest"));
    let text = "func.func private @absent()\nfunc.func @f() {\n call @absent() : () -> ()\n return\n}";
    let unlinked = Module::parse(text, "a.mlir").unwrap().compile(&Options::default()).unwrap_err();
    assert!(unlinked.message().ends_with("undefined symbol: absent"), "{unlinked}");
}

#[test]
fn passes_change_the_module_or_leave_it_whole() {
    let mut module = module();
    let before = module.to_string();
    assert!(module.run_passes("inline,cze").unwrap_err().to_string().contains("did you mean 'cse'?"));
    assert_eq!(module.to_string(), before);
    module.run_passes("builtin.module(func.func(convert-linalg-to-affine-loops))").unwrap();
    module.run_passes("affine-loop-tile{tile-size=8}").unwrap();
    assert!(module.to_string().contains("step 8"), "{module}");
    let remarks = module.run_passes("affine-optimize").unwrap();
    assert!(remarks[0].message().starts_with("nest in @product"), "{remarks:?}");
}

#[test]
fn branches_loops_and_odd_names_can_be_built() -> Result<(), Diagnostic> {
    let (mut builder, name) = (Builder::new(), "a \"name\" */\n%lw.0 \\");
    let body = builder.function(name, &["index"], &["index"])?;
    let (end, count) = (builder.block(&body, &["index"])?, body.arguments()[0]);
    builder.add(&end, format!("return {} : index", end.arguments()[0]))?;
    let one = builder.value(&body, "arith.constant 1 : index")?;
    let text = format!("scf.for %i = {one} to {count} step {one} iter_args(%product = {one}) -> index {{}}");
    let repeat = builder.add(&body, text)?;
    builder.add(&body, format!("cf.br {end}({} : index)", repeat.results[0]))?;
    let (step, &[i, product]) = (&repeat.blocks[0], repeat.blocks[0].arguments()) else { panic!("{repeat:?}") };
    let next = builder.value(step, format!("arith.muli {i}, {product} : index"))?;
    builder.add(step, format!("scf.yield {next} : index"))?;

    let main = builder.function("main", &[], &["index"])?;
    let six = builder.value(&main, "arith.constant 6 : index")?;
    let result = builder.value(&main, format!("call {}({six}) : (index) -> index", symbol(name)))?;
    builder.add(&main, format!("return {result} : index"))?;
    let compiled = Module::parse(&builder.finish()?.to_string(), "printed")?.compile(&Options::default())?;
    assert_eq!(call(&compiled, "main", [])?[0].number::<usize>()?, 120);
    assert_eq!(call(&compiled, name, [5usize.into()])?[0].number::<usize>()?, 24);
    Ok(())
}

#[test]
fn mistakes_in_building_are_errors() -> Result<(), Diagnostic> {
    let (mut builder, mut other) = (Builder::new(), Builder::new());
    let (body, foreign) = (builder.function("f", &["f32"], &[])?, other.function("f", &["f32"], &[])?);
    let (x, y) = (body.arguments()[0], foreign.arguments()[0]);
    let mistakes = [
        (format!("arith.negf {x} : f64"), "f64"),
        (format!("arith.negf {y} : f32"), "defined"),
        ("return\nreturn".into(), "is not one operation"),
        ("".into(), "is not one operation"),
        ("scf.execute_region {".repeat(200_000), "nest"),
    ];
    for (text, phrase) in mistakes {
        let error = builder.add(&body, text).unwrap_err();
        assert!(error.message().contains(phrase), "{error}");
    }
    assert!(builder.add(&foreign, "return").unwrap_err().message().contains("another builder"));
    let deeper = |block, _| builder.add(&block, "affine.for %i = 0 to 2 {}").map(|mut made| made.blocks.remove(0));
    assert!((0..1000).try_fold(body, deeper).unwrap_err().message().contains("nest"));

    let second = other.function("g", &[], &["f32"])?;
    assert!(other.value(&foreign, "return").is_err());
    other.add(&foreign, "return")?;
    assert!(other.add(&foreign, "return").unwrap_err().message().contains("after the end of its block"));
    other.locate("user.lang", 3, 4);
    other.add(&second, format!("return {y} : f32"))?;
    assert_eq!(place(&other.finish().unwrap_err()), "user.lang:3:4");
    Ok(())
}

const PITFALLS: &str = r#"
func.func @sevens(%flags: memref<2xi1>) -> memref<2xi1> {
  %c0 = arith.constant 0 : index
  %seven = arith.constant 7 : i8
  %bytes = memref.alloc() : memref<2xi8>
  linalg.fill ins(%seven : i8) outs(%bytes : memref<2xi8>)
  %bits = memref.view %bytes[%c0][] : memref<2xi8> to memref<2xi1>
  memref.copy %bits, %flags : memref<2xi1> to memref<2xi1>
  return %bits : memref<2xi1>
}
func.func @in_place_if_optimised(%m: memref<2xf32>, %x: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %old = bufferization.to_tensor %m restrict writable : memref<2xf32> to tensor<2xf32>
  %new = tensor.insert %x into %old[%c0] : tensor<2xf32>
  %dead = tensor.extract %old[%c0] : tensor<2xf32>
  %i = arith.fptosi %x : f32 to i32
  %at = arith.index_cast %i : i32 to index
  %element = tensor.extract %new[%at] : tensor<2xf32>
  return %element : f32
}
func.func @breaks_its_promise(%t: tensor<2xf32>, %x: f32) {
  %m = bufferization.to_buffer %t read_only : tensor<2xf32> to memref<2xf32>
  affine.store %x, %m[0] : memref<2xf32>
  return
}
func.func @unset_tensor() -> tensor<2xf32> {
  %t = tensor.empty() : tensor<2xf32>
  return %t : tensor<2xf32>
}
func.func @unset_memref() -> memref<2xf32> {
  %m = memref.alloc() : memref<2xf32>
  return %m : memref<2xf32>
}
func.func @count_down(%m: memref<?xindex>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %more = arith.cmpi sgt, %n, %c0 : index
  scf.if %more {
    %last = arith.subi %n, %c1 : index
    memref.store %n, %m[%last] : memref<?xindex>
    func.call @count_down(%m, %last) : (memref<?xindex>, index) -> ()
  }
  return
}
"#;

#[test]
fn rust_keeps_its_guarantees() {
    let module = Module::parse(PITFALLS, "pitfalls.mlir").unwrap();
    let compiled = module.compile(&Options::default()).unwrap();
    let mut flags = [[false; 2]; 2];
    let [first, second] = &mut flags;
    for results in [module.interpret("sevens", [first.into()]), call(&compiled, "sevens", [second.into()])] {
        assert_eq!(results.unwrap()[0].as_slice::<bool>().unwrap().iter().map(|&flag| flag as u8).sum::<u8>(), 2);
    }
    assert_eq!(flags.as_flattened().iter().map(|&flag| flag as u8).sum::<u8>(), 4);

    let (shared, mut own) = (vec![5.0f32, 6.0], vec![5.0f32, 6.0]);
    call(&compiled, "in_place_if_optimised", [(&mut own).into(), 1f32.into()]).unwrap();
    let is_refused = call(&compiled, "in_place_if_optimised", [(&shared).into(), 1f32.into()]).is_err();
    assert_eq!((is_refused, own, shared), (true, vec![1.0, 6.0], vec![5.0, 6.0]));
    assert!(call(&compiled, "breaks_its_promise", [(&[0f32; 2]).into(), 1f32.into()]).is_err());
    for name in ["unset_tensor", "unset_memref"] {
        assert_eq!(module.interpret(name, []).unwrap_err().kind(), DiagnosticKind::Fault);
    }
    let one = ndarray::arr1(&[0usize]);
    let endless = module.interpret("count_down", [one.broadcast(1 << 40).unwrap().into(), 0usize.into()]);
    assert!(endless.unwrap_err().message().contains("2 GiB"));
    let changed = module.interpret("count_down", [(&[0usize]).into(), 1usize.into()]).unwrap_err();
    assert!(changed.message().ends_with("does not borrow it mutably"), "{changed}");
}

#[test]
fn recursive_functions_take_arrays() {
    let compiled = Module::parse(PITFALLS, "pitfalls.mlir").unwrap().compile(&Options::default()).unwrap();
    let mut numbers = [0usize; 3];
    call(&compiled, "count_down", [(&mut numbers).into(), 3usize.into()]).unwrap();
    assert_eq!(numbers, [1, 2, 3]);
}
