//! The affine passes that change memory and addresses. Each runs under `--verify-by-running`, which is tested last.

use crate::harness::{Folder, Outcome};

/// In `text`, `M` stands for a memref type, and other functions follow `----`. `@show` prints a buffer.
fn opt(flags: &str, text: &str) -> Outcome {
    let (body, functions) = text.split_once("----").unwrap_or((text, ""));
    let program = format!(
        "func.func @fill(%m: M) {{
           affine.for %i = 0 to 6 {{ affine.for %j = 0 to 8 {{
             %v = affine.apply affine_map<(i, j) -> (i * 10 + j)>(%i, %j)
             affine.store %v, %m[%i, %j] : M
           }} }}
           return
         }}
         func.func @show(%m: M) {{
           affine.for %i = 0 to 6 {{ affine.for %j = 0 to 8 {{
             %v = affine.load %m[%i, %j] : M
             vector.print %v : index
           }} }}
           return
         }}
         {functions}
         func.func @main() {{
           %one = arith.constant 1 : index
           %two = arith.constant 2 : index
           %true = arith.constant true
           %a = memref.alloc() : M
           %b = memref.alloc() : M
           func.call @fill(%a) : (M) -> ()
           func.call @fill(%b) : (M) -> ()
           {body}
           func.call @show(%a) : (M) -> ()
           func.call @show(%b) : (M) -> ()
           return
         }}"
    );
    let folder = Folder::with(&[("a.mlir", &program.replace('M', "memref<6x8xindex>"))]);
    folder.run(&format!("opt a.mlir --verify-by-running --remarks --mlir-print-local-scope {flags}"))
}

/// What `@main` becomes. The remarks must hold `remark`.
fn main_after(flags: &str, text: &str, remark: &str) -> String {
    let output = opt(flags, text).ends(0, &[remark]);
    output[output.find("@main").unwrap()..].into()
}

#[test]
fn values_are_forwarded_unless_something_may_write_between() {
    let (store, load) =
        ("affine.store %one, %a[1, 2] : M", "%v = affine.load %a[%one, %two] : M\nvector.print %v : index");
    let in_loop = |inside: &str| format!("affine.for %i = 0 to 6 {{ {inside} }}");
    let cycle = |inside: &str| {
        format!(
            "cf.br ^loop(%true : i1)\n^loop(%again: i1):\n{load}\n{inside}\n%no = arith.constant false\ncf.cond_br %again, ^loop(%no : i1), ^end\n^end:"
        )
    };
    let cases = [
        (load.into(), true),
        (in_loop(&format!("{load}\naffine.store %two, %a[%i, 3] : M")), true),
        (in_loop(&format!("{load}\naffine.store %two, %a[%i, 2] : M")), false),
        (format!("func.call @show(%a) : (M) -> ()\nfunc.call @fill(%b) : (M) -> ()\n{load}"), true),
        (format!("func.call @fill(%a) : (M) -> ()\n{load}"), false),
        (format!("%s = arith.select %true, %a, %b : M\naffine.store %two, %s[1, 2] : M\n{load}"), false),
        (
            format!(
                "%w = vector.broadcast %two : index to vector<2xindex>\naffine.vector_store %w, %a[1, 1] : M, vector<2xindex>\n{load}"
            ),
            false,
        ),
        (
            format!(
                "%w = vector.broadcast %two : index to vector<2xindex>\naffine.vector_store %w, %a[1, 0] : M, vector<2xindex>\n{load}"
            ),
            true,
        ),
        (
            format!(
                "cf.cond_br %true, ^side, ^end\n^side:\naffine.store %two, %a[1, 2] : M\ncf.br ^end\n^end:\n{load}"
            ),
            false,
        ),
        (cycle("affine.store %two, %b[1, 2] : M"), true),
        (cycle("affine.store %two, %a[1, 2] : M"), false),
    ];
    for (rest, is_forwarded) in cases {
        let after = main_after(
            "--affine-scalrep",
            &format!("{store}\n{rest}"),
            if is_forwarded { "" } else { "is not forwarded" },
        );
        assert_eq!(!after.contains("affine.load"), is_forwarded, "{rest}");
    }
}

#[test]
fn stores_go_if_every_path_overwrites_them_unread() {
    let (first, again) = ("affine.store %one, %a[1, 2] : M", "affine.store %two, %a[1, 2] : M");
    let cases = [
        (format!("scf.if %true {{ {first} }}\n{again}"), 1),
        (format!("{first}\nscf.if %true {{ {again} }}"), 2),
        (format!("{first}\nfunc.call @show(%a) : (M) -> ()\n{again}"), 2),
        (format!("{first}\n%v = memref.load %a[%two, %two] : M\n{again}"), 1),
        (format!("{first}\ncf.cond_br %true, ^l, ^r\n^l:\n{again}\ncf.br ^end\n^r:\n{again}\ncf.br ^end\n^end:"), 2),
        (format!("affine.for %i = 0 to 2 {{ %v = memref.load %a[%one, %two] : M\nvector.print %v : index\n{first} }}\n{again}"), 2),
        ("%t = memref.alloc() : M\naffine.store %one, %t[0, 0] : M\nmemref.copy %a, %t : M to M\nmemref.dealloc %t : M".into(), 0),
    ];
    for (body, stores) in cases {
        assert_eq!(main_after("--affine-scalrep", &body, "").matches("affine.store").count(), stores, "{body}");
    }
}

#[test]
fn layouts_change_through_calls_and_branches_or_not_at_all() {
    let program = |ty: &str, sizes: &str, extra: &str| {
        format!(
            "%six = arith.constant 6 : index
             %t = memref.alloc({sizes}) : T
             %u = func.call @load(%t, %a) : (T, M) -> T
             %r = scf.if %true -> T {{ scf.yield %u : T }} else {{ scf.yield %t : T }}
             %n = memref.dim %t, %one : T
             %v = memref.load %r[%two, %one] : T
             vector.print %v : index
             vector.print %n : index
             {extra}
             memref.dealloc %r : T
             ----func.func private @load(%t: T, %m: M) -> T {{
               affine.for %i = 0 to 6 {{ affine.for %j = 0 to 6 {{
                 %v = affine.load %m[%i, %j] : M
                 affine.store %v, %t[%i, %j] : T
               }} }}
               return %t : T
             }}"
        )
        .replace('T', ty)
    };
    let tiles = "affine_map<(i, j) -> (i floordiv 4, j floordiv 4, i mod 4, j mod 4)>";
    let (fixed, open) = (format!("memref<6x6xindex, {tiles}>"), format!("memref<?x?xindex, {tiles}>"));
    for (ty, sizes, new) in [
        (&*fixed, "", "memref<2x2x4x4xindex>"),
        (&*open, "%six, %six", "memref<?x?x4x4xindex>"),
        ("memref<6x6xindex, strided<[1, 7], offset: 3>>", "", "memref<44xindex>"),
    ] {
        let after = main_after("--normalize-memrefs", &program(ty, sizes, ""), "");
        assert!(after.contains(&format!("({new}, memref<6x8xindex>) -> {new}")), "{after}");
    }
    for (extra, remark) in [
        ("memref.copy %t, %r : T to T", "cannot be remapped"),
        ("%f = func.constant @load : (T, M) -> T", "other than by a call"),
    ] {
        assert!(!main_after("--normalize-memrefs", &program(&fixed, "", extra), remark).contains("4x4x"));
    }
}

#[test]
fn local_layouts_may_have_symbols_and_vectors() {
    let program = |layout: &str, symbols: &str, vectors: &str| {
        format!(
            "%back = arith.constant -9 : index
             %s = affine.load %a[1, 1] : M
             %t = memref.alloc(){symbols} : T
             affine.for %i = 0 to 6 {{ affine.for %j = 0 to 8 {{
               %v = affine.load %a[%i, %j] : M
               affine.store %v, %t[%i, %j] : T
             }} }}
             {vectors}
             %n = memref.dim %t, %one : T
             %v = memref.load %t[%two, %one] : T
             vector.print %v : index
             vector.print %n : index
             memref.dealloc %t : T"
        )
        .replace('T', &format!("memref<6x8xindex, {layout}>"))
    };
    let affine = "%w = affine.vector_load %t[1, 2] : T, vector<4xindex>
                  affine.vector_store %w, %t[2, 0] : T, vector<4xindex>";
    let plain = "%w = vector.load %t[%one, %two] : T, vector<4xindex>
                 vector.store %w, %t[%two, %one] : T, vector<4xindex>";
    for (layout, symbols, vectors, kept) in [
        ("strided<[?, 1], offset: ?>", "[%two, %s]", plain, "vector.load"),
        ("affine_map<(i, j)[s] -> (i * s + j + 50)>", "[%back]", affine, "affine.vector_load"),
        ("affine_map<(i, j)[s] -> (j + s, i)>", "[%s]", "", "memref<8x6xindex>"),
        ("affine_map<(i, j) -> (j floordiv 4, i, j mod 4)>", "", affine, "vector.from_elements"),
    ] {
        let after = main_after("--normalize-memrefs", &program(layout, symbols, vectors), "");
        assert!(after.contains(kept) && !after.contains(layout.split_once('<').unwrap().1), "{after}");
        assert!(!after.contains("index, strided") && !after.contains("index, affine_map"), "{after}");
    }
}

#[test]
fn unknown_operations_take_a_new_layout_only_if_they_are_named() {
    let text = r#"func.func @f(%m: T) { %n = "my.relu"(%m) : (T) -> T  memref.dealloc %n : T  return }"#;
    let text = text.replace('T', "memref<8xf32, affine_map<(i) -> (i floordiv 4, i mod 4)>>");
    let folder = Folder::with(&[("a.mlir", &text)]);
    let after = |options| folder.run(&format!("opt a.mlir --allow-unregistered-dialect --normalize-memrefs{options}"));
    assert!(!after("").succeeds().contains("2x4"));
    assert!(after("=normalizable-ops=my.relu").succeeds().contains("(memref<2x4xf32>) -> memref<2x4xf32>"));
}

const NEST: &str =
    "affine.for %t = 0 to 6 step 2 { affine.for %i = affine_map<(t) -> (t)>(%t) to affine_map<(t) -> (t + 2)>(%t) {
                      affine.for %j = 1 to 4 {
                        %v = affine.load %a[%i, %j * 2] : M
                        affine.store %v, %b[%i, %j] : M
                      }
                    } }";

#[test]
fn nests_work_on_copies_of_what_they_touch() {
    let pass = "--affine-data-copy-generate";
    let cases = [
        ("", &["memref<6x5xindex, 1>", "memref<6x3xindex, 1>"][..]),
        ("='skip-non-unit-stride-loops fast-mem-space=2'", &["memref<2x5xindex, 2>", "memref<2x3xindex, 2>"]),
        ("='generate-dma tag-mem-space=3'", &["affine.dma_start", "memref<1xi32, 3>"]),
    ];
    for (options, expected) in cases {
        let after = main_after(&format!("{pass}{options}"), NEST, "");
        assert!(expected.iter().all(|text| after.contains(text)), "{after}");
    }
    let unset_and_ragged = "%t = memref.alloc() : M
        affine.for %k = 0 to 8 step 3 { affine.for %j = affine_map<(k) -> (k)>(%k) to min affine_map<(k) -> (k + 3, 8)>(%k) {
          affine.store %j, %t[%j mod 2, %j] : M
          %v = affine.load %t[%j mod 2, %j] : M
          affine.store %v, %b[3, %j] : M
        } }";
    for options in ["", "=skip-non-unit-stride-loops", "='skip-non-unit-stride-loops generate-dma'"] {
        assert!(main_after(&format!("{pass}{options}"), unset_and_ragged, "").contains("xindex, 1>"));
    }
    let aliased = format!("%s = arith.select %true, %a, %b : M\n{}", NEST.replace("%b", "%s"));
    assert!(!main_after(pass, &aliased, "may touch the same memory").contains("xindex, 1>"));
    let holes = "affine.parallel (%p) = (0) to (2) { func.call @stripe(%b, %p) : (M, index) -> () }
        ----func.func @stripe(%m: M, %p: index) {
          affine.for %j = 0 to 4 { affine.store %j, %m[0, %j * 2 + %p] : M }
          return
        }";
    opt(pass, holes).ends(0, &["other threads"]);
}

#[test]
fn transfers_start_an_iteration_early() {
    let both = "--affine-data-copy-generate='generate-dma skip-non-unit-stride-loops' --affine-pipeline-data-transfer";
    assert!(main_after(both, NEST, "").contains("memref<2x2x5xindex, 1>"));

    let program = |read: &str, written: &str| {
        format!(
            "%fast = memref.alloc() : memref<6xindex, 1>
             %tag = memref.alloc() : memref<1xi32>
             affine.for %i = 0 to 5 {{
               affine.dma_start %a[%i, 3], %fast[%i], %tag[0], %one : M, memref<6xindex, 1>, memref<1xi32>
               affine.dma_wait %tag[0], %one : memref<1xi32>
               %v = affine.load %fast[{read}] : memref<6xindex, 1>
               affine.store %v, {written}[%i + 1, 3] : M
             }}"
        )
    };
    for (read, written, remark) in
        [("%i", "%b", ""), ("0", "%b", "an earlier one left there"), ("%i", "%a", "may write its source")]
    {
        let after = main_after("--affine-pipeline-data-transfer", &program(read, written), remark);
        assert_eq!(after.contains("memref<2x6xindex, 1>"), remark.is_empty(), "{after}");
    }
}

#[test]
fn indices_are_expanded_and_accesses_raised_where_they_stay_valid() {
    let body = "affine.for %k = -3 to 9 {
          %d:2 = affine.delinearize_index %k into (8) : index, index
          %l = affine.linearize_index [%k, %k] by (%two) : index
          %e:2 = affine.delinearize_index %l into (%two) : index, index
          %v = memref.load %a[%e#1, %one] : M
          affine.store %v, %b[0, %d#1] : M
          %odd = arith.andi %k, %one : index
          memref.store %e#0, %b[%odd, %odd] : M
        }";
    for (flag, applies) in [("--affine-expand-index-ops", 2), ("--affine-expand-index-ops-as-affine", 5)] {
        let after = main_after(flag, body, "");
        assert!(!after.contains("linearize") && after.matches("affine.apply").count() == applies, "{after}");
    }
    let after = main_after("--affine-raise-from-memref", body, "`memref.store` is not raised");
    assert!(after.contains("affine.load") && after.contains("memref.store"), "{after}");
}

#[test]
fn running_names_the_first_pass_that_changes_the_output() {
    let rounds = "%x = arith.constant 0.1 : f32
        %sum = memref.alloca() : memref<f32>
        %minus = arith.constant -0.01 : f32
        affine.store %x, %sum[] : memref<f32>
        %y = affine.load %sum[] : memref<f32>
        %square = arith.mulf %y, %y : f32
        %z = arith.addf %square, %minus : f32
        vector.print %z : f32";
    let flags = "--cse --lw-optimize-loops='fp=contract cpu=haswell' --canonicalize";
    let outcome = if cfg!(target_arch = "x86_64") {
        opt(flags, rounds)
    } else {
        opt(&flags.replace("haswell", "native"), rounds)
    };
    outcome.ends(1, &["pass 2, 'lw-optimize-loops', changed what @main does: line 1"]);
    opt("--cse", "memref.dealloc %a : M").ends(1, &["cannot run the input"]);
}

#[test]
fn remainders_of_remainders_do_not_stall_a_pass() {
    let text = "func.func @f(%m: memref<9xf32>) {
        affine.for %o = 0 to 12 step 3 { affine.for %i = affine_map<(o) -> (o)>(%o) to affine_map<(o) -> (o + 3)>(%o) {
          affine.for %j = 0 to 64 {
            %x = affine.load %m[(%i + %j * 70) mod 2309 - (%i - %j * 70) mod 2309 floordiv 1153 * 1151
              - (%i + %j * 70) mod 2309 mod 1153 floordiv 70 * 9
              - (%i * 71) mod 2309 mod 1153 mod 9 floordiv 3 * 3] : memref<9xf32>
        } } }
        return }";
    let folder = Folder::with(&[("a.mlir", text)]);
    let mut opt = folder.command_after("ulimit -t 10", "opt a.mlir --affine-data-copy-generate --remarks");
    Outcome::of(&mut opt).ends(0, &["the budget of analysis steps ran out"]);
}
