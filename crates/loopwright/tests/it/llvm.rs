//! LLVM IR in and out, as far as can be told without clang. `cargo xtask references` runs what these tests print.

use crate::harness::{Folder, Outcome};

const SHAPES: &str = include_str!("../llvm/shapes.ll");
const TYPED: &str = include_str!("../llvm/typed.ll");

fn optimised(text: &str, flags: &str) -> String {
    Folder::with(&[("a.ll", text)]).run(&format!("build a.ll --emit llvm -o - {flags}")).succeeds()
}

fn explained(text: &str) -> String {
    Folder::with(&[("a.ll", text)]).run("explain a.ll --always").succeeds()
}

/// A function with one loop over `%i`, which runs `body`.
fn in_loop(body: &str, rest: &str) -> String {
    format!(
        "define void @f(ptr %a, i64 %n) #0 {{\nentry:\n  br label %loop\nloop:\n  %i = phi i64 [ 0, %entry ], [ %next, %latch ]\n  \
         %p = getelementptr double, ptr %a, i64 %i\n  %x = load double, ptr %p\n{body}\n  br label %latch\nlatch:\n  \
         %next = add nsw i64 %i, 1\n  %more = icmp slt i64 %next, %n\n  br i1 %more, label %loop, label %end\nend:\n  ret void\n}}\n{rest}"
    )
}

#[test]
fn a_module_without_kernels_comes_out_as_it_went_in() {
    assert_eq!(optimised(SHAPES, "-O0"), SHAPES);
    assert_eq!(Folder::with(&[("a.ll", TYPED)]).run("opt a.ll -S").succeeds(), TYPED);
}

#[test]
fn only_the_edges_and_results_of_a_region_change() {
    let text = optimised(TYPED, "--always");
    let changed: Vec<_> = TYPED.lines().filter(|line| !text.lines().any(|own| own == *line)).map(str::trim).collect();
    let wanted = [
        "%i = phi i32 [ 0, %entry ], [ %i.next, %i.step ]",
        "br i1 %i.runs, label %j.test, label %end",
        "%i = phi i64 [ 0, %entry ], [ %i.next, %loop ]",
        "br i1 %ends, label %end, label %loop",
        "ret float %value",
    ];
    assert_eq!(changed, wanted);
    assert!(text.split_whitespace().all(|word| word != "ptr"), "{text}");
}

#[test]
fn every_shape_of_control_flow_gets_a_kernel() {
    let remarks = explained(SHAPES);
    let outcomes = |phrase| remarks.lines().filter(|line| line.contains("@fast_") && line.contains(phrase)).count();
    assert_eq!((outcomes("optimised"), outcomes("left as written")), (5, 0), "{remarks}");
}

#[test]
fn line_endings_and_a_byte_order_mark_change_nothing() {
    let windows = format!("\u{feff}{}", TYPED.replace('\n', "\r\n"));
    assert_eq!(optimised(&windows, "--always").replace('\r', ""), optimised(TYPED, "--always"));
}

#[test]
fn its_own_output_can_be_optimised_again() {
    let twice = optimised(&optimised(SHAPES, "--always"), "--always");
    let mut names: Vec<_> =
        twice.lines().filter(|line| line.starts_with(['d', '!'])).map(|line| line.split(['(', '=']).next()).collect();
    names.retain(|name| name.is_some_and(|name| name.contains(['@', '!'])));
    names.sort();
    assert!(twice.contains("@lw1.") && names.windows(2).all(|pair| pair[0] != pair[1]));
}

#[cfg(target_arch = "x86_64")]
#[test]
fn the_function_says_which_vectors_and_roundings_its_kernel_may_have() {
    let kernel = |features: &str, flags: &str| {
        let body = format!("%y = fmul {flags} double %x, %x\n%z = fadd {flags} double %y, %x\nstore double %z, ptr %p");
        let attributes = format!("attributes #0 = {{ \"target-cpu\"=\"x86-64\" \"target-features\"=\"{features}\" }}");
        let text = optimised(&in_loop(&body, &attributes), "--always");
        assert!(
            text.lines()
                .filter(|line| line.starts_with("define internal"))
                .all(|line| line.replace(",+prefer-no-gather,+prefer-no-scatter", "").contains(features))
        );
        let lanes = [8, 4, 2].into_iter().find(|lanes| text.contains(&format!("<{lanes} x double>")));
        (lanes, text.contains("@llvm.fma."))
    };
    assert_eq!(kernel("+sse2", "contract"), (Some(2), false));
    assert_eq!(kernel("+sse2,+avx,+avx2,+fma", ""), (Some(4), false));
    assert_eq!(kernel("+sse2,+avx,+avx2,+fma", "contract"), (Some(4), true));
    assert_eq!(kernel("+avx512f", "fast"), (Some(8), true));
}

#[test]
fn a_nest_that_stays_says_why() {
    let store = "store double 1.0, ptr %p";
    let failure = "%bad = fcmp olt double %x, 0.0\nbr i1 %bad, label %fail, label %fine\nfail:\nunreachable\nfine:";
    for (body, rest, reason) in [
        ("store volatile double %x, ptr %p", "", "volatile or atomic"),
        ("store atomic double %x, ptr %p seq_cst, align 8", "", "volatile or atomic"),
        ("call void @g(ptr %p)", "declare void @g(ptr)", "it calls `g`"),
        ("%y = call double @exp(double %x) nobuiltin", "declare double @exp(double)", "it calls `exp`"),
        ("%y = call double @exp(double %x)", "define double @exp(double %x) {\nret double %x\n}", "it calls `exp`"),
        ("store <2 x double> zeroinitializer, ptr %p", "", "vectors already"),
        ("%y = fpext double %x to x86_fp80", "", "`x86_fp80`"),
        ("%y = inttoptr i64 %i to ptr", "", "this `inttoptr`"),
        ("%stop = fcmp olt double %x, 0.0\nbr i1 %stop, label %end, label %on\non:", "", "exactly one place"),
        (&format!("{failure}\n{store}"), "", "a check that cannot be decided"),
        (store, "attributes #0 = { strictfp }", "strictfp"),
        (store, "target triple = \"wasm32-unknown-unknown\"", "only for 64-bit Unix"),
    ] {
        let remarks = explained(&in_loop(body, rest));
        assert!(remarks.contains("left as written") && remarks.contains(reason), "{body}\n{remarks}");
    }
}

#[test]
fn bad_input_gets_a_located_error() {
    for (text, message) in [
        ("define void @f() {\n  br label %nowhere\n}\n", "a.ll:2:12: error: the function has no block `%nowhere`"),
        ("define void @f() {\n  %x = add i32 1, 2\n}\n", "a.ll:3:1: error: the block before this has no terminator"),
        ("define void @f() {\n  ret void\n", "a.ll:1:18: error: this `{` is not closed"),
        ("@s = constant [1 x i8] c\"a\n", "a.ll:1:25: error: this string does not end"),
        ("func.func @f() {\n}\n", "a.ll:1:1: error: expected a definition or declaration of LLVM IR"),
        ("BC\u{0}", "a.ll:1:3: error: unexpected character '\\0'"),
    ] {
        let folder = Folder::with(&[("a.ll", text)]);
        folder.run("build a.ll -o b.ll").ends(1, &[message]);
        assert_eq!(folder.list("."), ["a.ll"]);
    }
}

#[test]
fn bitcode_is_told_how_to_become_text() {
    let folder = Folder::with(&[]);
    folder.write("a.bc", b"BC\xc0\xde\x35\x14");
    for command in ["run a.bc", "explain a.bc", "opt -O3 a.bc", "build a.bc -o a.ll"] {
        folder.run(command).ends(1, &["is LLVM bitcode", "llvm-dis"]);
    }
}

#[test]
fn a_program_needs_clang() {
    let folder = Folder::with(&[("a.ll", TYPED)]);
    let mut command = folder.command("run a.ll");
    crate::harness::Outcome::of(command.env("LOOPWRIGHT_CC", "gcc")).ends(1, &["only clang compiles LLVM IR"]);
}

#[test]
fn damaged_text_never_makes_it_panic() {
    let words: Vec<_> = SHAPES.split_inclusive([' ', '\n']).collect();
    let file = loopwright_ir::Name::new("a.ll");
    for at in (0..words.len()).step_by(7) {
        for new in ["", "i1 ", "%i ", words[at * 3 % words.len()]] {
            let text = [words[..at].concat(), new.into(), words[at + 1..].concat()].concat();
            let Ok(unit) = loopwright_front_llvm::Unit::parse(&text, file) else { continue };
            for lowered in unit.regions().iter().filter_map(|region| unit.lower(region, "f", true).ok()) {
                loopwright_ir::verify(&lowered.module).unwrap_or_else(|error| panic!("{error:?} in\n{text}"));
                unit.splice(&[loopwright_front_llvm::Replacement { call: &lowered.call, test: None, kernel: "k" }]);
            }
        }
    }
}

#[test]
fn mlir_becomes_llvm_ir_with_threads_and_the_c_interface() {
    let folder = Folder::with(&[("matvec.mlir", include_str!("../../../../examples/library/matvec.mlir"))]);
    folder.run("build matvec.mlir --always -o matvec.ll").succeeds();
    let text = folder.read("matvec.ll");
    for wanted in
        ["define void @_mlir_ciface_matvec(ptr", "define void @matvec(ptr", "ptr noalias", "@loopwright_v1_launch("]
    {
        assert!(text.contains(wanted), "no {wanted} in\n{text}");
    }
}

#[test]
fn debug_information_puts_remarks_in_the_source() {
    let nodes = r#"!1 = !DIFile(filename: "caf\C3\A9.cpp", directory: "")
!2 = distinct !DISubprogram(name: "scale", file: !1)
!3 = !DILocation(line: 2, column: 3, scope: !2)
!4 = !DIFile(filename: "/usr/include/vector", directory: "")
!5 = distinct !DISubprogram(name: "push_back", file: !4)
!6 = !DILocation(line: 900, column: 1, scope: !5, inlinedAt: !7)
!7 = !DILocation(line: 3, column: 5, scope: !2)"#;
    let text = in_loop("call void @grow(), !dbg !6", nodes).replace("label %end", "label %end, !dbg !3");
    let folder =
        Folder::with(&[("a.ll", &text), ("café.cpp", "void scale() {\n  for (auto x : a)\n    b.push_back(x);\n")]);
    let remarks = folder.run("explain a.ll").succeeds();
    for wanted in
        ["café.cpp:2:3: remark: nest in @scale left", "for (auto x : a)", "café.cpp:3:5: note: stopped by this"]
    {
        assert!(remarks.contains(wanted), "{remarks}");
    }
}

#[test]
fn pollys_flags_give_its_names_and_builtins() {
    let flags = "-load LLVMPolly.so -O3 -polly -polly-target=gpu -polly-gpu-arch=spir32 -polly-acc-dump-kernel-ir \
        -polly-process-unprofitable -disable-output";
    let folder = Folder::with(&[("a.ll", TYPED)]);
    let input = std::fs::File::open(folder.path("a.ll")).unwrap();
    let text = Outcome::of(folder.command(&format!("opt {flags}")).stdin(input)).succeeds();
    for wanted in [
        "-i64:64:64-i128:128:128-f32:32:32-",
        "v1024:1024:1024\"\ntarget triple = \"spir-unknown-unknown\"",
        "define spir_kernel void @FUNC_fast_square_SCOP_0_KERNEL_0(",
        "@FUNC_fast_fill_SCOP_0_KERNEL_0(i8 addrspace(1)* %MemRef_",
        ") #0 !kernel_arg_addr_space !0 !kernel_arg_name !1 !kernel_arg_access_qual !1 !kernel_arg_type !1 ",
        "call i32 @__gen_ocl_get_group_id0()",
        "attributes #0 = { \"polly.skip.fn\" }",
    ] {
        assert!(text.contains(wanted), "no {wanted} in\n{text}");
    }
    assert!(!text.contains("@main"));
}

#[test]
fn spir_has_opencls_own_functions_and_metadata() {
    let folder = Folder::with(&[("a.ll", TYPED)]);
    let text = folder.run("build a.ll --always --emit spir64 -o -").succeeds();
    for wanted in [
        "target triple = \"spir64-unknown-unknown\"",
        "float addrspace(1)* noalias %MemRef_c",
        "call spir_func i64 @_Z12get_local_idj(i32 0)",
        "!\"float*\"",
        "!reqd_work_group_size",
        "!opencl.spir.version",
    ] {
        assert!(text.contains(wanted), "no {wanted} in\n{text}");
    }
    let host = folder.run("build a.ll --always --target cuda --emit llvm -o -").succeeds();
    assert!(host.contains("@loopwright_v1_launch_kernel(") && host.contains("__global__"), "{host}");
}

#[test]
fn spir_refuses_a_pointer_into_either_of_two_memories() {
    let kernel = "gpu.module @m { gpu.func @k(%a: memref<4xf32>, %test: i1, %x: f32, %i: index) kernel {
      %own = memref.alloca() : memref<4xf32>
      %either = arith.select %test, %a, %own : memref<4xf32>
      memref.store %x, %either[%i] : memref<4xf32>
      gpu.return
    } }";
    let outcome = Folder::with(&[("a.mlir", kernel)]).run("build a.mlir -O0 --emit spir32 -o -");
    outcome.ends(1, &["a.mlir:3:", "names another memory", "#gpu.address_space<private>"]);
}

#[test]
fn instructions_need_not_have_a_line_each() {
    let body = "%y = call double @llvm.fabs.f64(double %x) store double %y,\n ptr %p %z = fadd double %y,\n %y";
    let text = in_loop(body, "define i32 @g(i32 %a) { %x = add i32 %a, 1 ret i32 %x }");
    assert!(optimised(&text, "--always").matches("store ").count() > 1);
}

#[test]
fn cases_with_one_target_are_one_branch() {
    let cases: String = (0..1500).map(|case| format!("i64 {}, label %set ", 3 * case)).collect();
    let body = format!("switch i64 %i, label %skip [ {cases}]\nset:\nstore double 1.0, ptr %p\nbr label %skip\nskip:");
    assert!(explained(&in_loop(&body, "")).contains("remark: nest in @f"));
}

#[test]
fn what_another_llvm_may_take_differently_stops_a_nest() {
    let frozen = "%k = fptosi double %x to i64\n%safe = freeze i64 %k\nstore i64 %safe, ptr %p";
    assert!(explained(&in_loop(frozen, "")).contains("`freeze`"));
    let wide = "%q = getelementptr { i64, i128 }, ptr %a, i64 %i, i32 1\nstore double %x, ptr %q";
    for layout in ["e-i64:64", "e-i64:64-i128:128-f64:32"] {
        let text = format!("target datalayout = \"{layout}\"\n{}", in_loop(wide, ""));
        assert!(explained(&text).contains("left as written"));
    }
}

#[test]
fn what_cannot_be_done_is_said() {
    let other = format!("target triple = \"i386-linux-gnu\"\n{}", in_loop("", ""));
    let folder = Folder::with(&[("a.ll", TYPED), ("library.ll", &in_loop("", "")), ("other.ll", &other)]);
    folder.run("opt -O2 -polly -polly-parallel=false a.ll").succeeds();
    folder.run("opt -polly a.ll -o a.bc").ends(1, &["writes no bitcode"]);
    folder.run("opt -polly -polly-acc-dump-kernel-ir a.ll").ends(1, &["add -polly-target=gpu"]);
    folder.run("opt -polly -polly-vectorizer=stripmine a.ll").ends(1, &["loopwright opt -polly --help"]);
    folder.run("run library.ll").ends(1, &["has no `@main`"]);
    folder.run("build other.ll -o out.ll").ends(0, &["warning: nothing is optimised"]);
}

#[test]
fn a_function_with_a_kernel_and_its_callers_stop_promising_what_threads_break() {
    let rest = "define void @caller(ptr %a) nosync cold {\n  call void @f(ptr readonly %a, i64 9) #1\n  ret void\n}\n\
        @same = alias void (ptr, i64), ptr @f\n\
        define void @by_alias(ptr %a) nofree {\n  call void @same(ptr %a, i64 9) nosync\n  ret void\n}\n\
        define void @other() #0 {\n  ret void\n}\n\
        attributes #0 = { nofree nounwind memory(argmem: readwrite) \"a\"=\"nosync\" }\nattributes #1 = { nofree }\n";
    let text = optimised(&in_loop("  %y = fadd double %x, %x\n  store double %y, ptr %p", rest), "--always");
    for kept in [
        "@f(ptr %a, i64 %n) #2 {",
        "attributes #2 = { nounwind \"a\"=\"nosync\" }",
        "@caller(ptr %a)  cold {",
        "call void @f(ptr readonly %a, i64 9) \n",
        "@by_alias(ptr %a)  {\n  call void @same(ptr %a, i64 9) \n",
        "@other() #0 {",
    ] {
        assert!(text.contains(kept), "{kept} in {text}");
    }
}

#[test]
fn a_value_may_not_have_the_name_of_a_block() {
    let folder = Folder::with(&[("a.ll", &in_loop("  %end = fadd double %x, %x", ""))]);
    folder.run("explain a.ll").ends(1, &["a.ll:8:3: error: this value has the name of a block"]);
}
