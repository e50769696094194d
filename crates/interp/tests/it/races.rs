//! Races in parallel loops, and sharing that is none.

use loopwright_interp::FaultKind::Race;

use crate::{faults, prints};

const LOOPS: [&str; 3] =
    ["scf.parallel (%i) = (%c0) to (%c4) step (%c1)", "scf.forall (%i) in (4)", "affine.parallel (%i) = (0) to (4)"];

const BUFFER: &str =
    "memref.global @a : memref<8xf32> = dense<0.0>\n// main\n%a = memref.get_global @a : memref<8xf32>";

#[test]
fn each_kind_of_conflict_in_each_kind_of_loop() {
    let read = |at| format!("%x{at} = memref.load %a[%{at}] : memref<8xf32>");
    let write = |at| format!("memref.store %one, %a[%{at}] : memref<8xf32>");
    let update = |at| format!("%y{at} = memref.atomic_rmw addf %one, %a[%{at}] : (f32, memref<8xf32>) -> f32");
    let pairs = [
        (write("i"), write("next")),
        (write("i"), read("next")),
        (read("i"), write("next")),
        (read("i"), update("next")),
        (update("i"), write("next")),
    ];
    for (header, (later, earlier)) in LOOPS.iter().flat_map(|header| pairs.iter().map(move |pair| (header, pair))) {
        let text = format!(
            "{BUFFER}\n{header} {{ // note\n%next = arith.addi %i, %c1 : index\n{later} // fault\n{earlier} // note\n}}"
        );
        faults(Race, &text);
    }
}

#[test]
fn a_later_read_does_not_hide_an_earlier_one() {
    let text = "affine.parallel (%i) = (0) to (4) {
                  %x = affine.load %a[0] : memref<8xf32> // note
                  affine.if affine_set<(i) : (i == 3)>(%i) {
                    affine.store %x, %a[0] : memref<8xf32> // fault
                  }
                }";
    faults(Race, &format!("{BUFFER}\n{text}"));
}

#[test]
fn nested_loops_show_the_one_that_races() {
    for (subscript, outer, inner) in [("%j", "// note", ""), ("%i", "", "// note")] {
        let text = format!(
            "{BUFFER}
             affine.parallel (%i) = (0) to (2) {{ {outer}
               affine.parallel (%j) = (0) to (2) {{ {inner}
                 affine.store %one, %a[{subscript}] : memref<8xf32> // fault // note
               }}
             }}"
        );
        faults(Race, &text);
    }
}

#[test]
fn views_of_different_widths_race_on_a_shared_byte() {
    faults(
        Race,
        "%bytes = memref.alloc() : memref<16xi8>
         %floats = memref.view %bytes[%c0][] : memref<16xi8> to memref<4xf32>
         %byte = arith.constant 1 : i8
         affine.parallel (%i) = (0) to (2) {
           affine.store %one, %floats[%i + 1] : memref<4xf32> // note
           affine.if affine_set<(i) : (i == 1)>(%i) {
             affine.store %byte, %bytes[3] : memref<16xi8>
             affine.store %byte, %bytes[7] : memref<16xi8> // fault
           }
         }",
    );
}

#[test]
fn freeing_races_with_another_iteration() {
    faults(
        Race,
        "%a = memref.alloc() : memref<2xf32>
         affine.parallel (%i) = (0) to (2) {
           affine.store %one, %a[%i] : memref<2xf32> // note
           affine.if affine_set<(i) : (i == 1)>(%i) {
             memref.dealloc %a : memref<2xf32> // fault
           }
         }",
    );
}

#[test]
fn the_workers_of_a_launch_race() {
    faults(
        Race,
        "func.func private @work(%begin: index, %end: index, %cell: memref<index>) {
           memref.store %begin, %cell[] : memref<index> // fault // note
           return
         }
         // main
         %cell = memref.alloca() : memref<index>
         \"lw.launch\"(%c2, %true, %cell) <{worker = @work}> : (index, i1, memref<index>) -> () // note",
    );
}

#[test]
fn shared_reads_atomics_local_buffers_and_successive_loops_do_not_race() {
    for header in LOOPS {
        let text = format!(
            "{BUFFER}
             affine.for %round = 0 to 2 {{
               {header} {{
                 %shared = memref.load %a[%c7] : memref<8xf32>
                 %local = memref.alloc() : memref<2xf32>
                 affine.parallel (%j) = (0) to (2) {{ affine.store %one, %local[%j] : memref<2xf32> }}
                 %x = memref.load %local[%c1] : memref<2xf32>
                 memref.dealloc %local : memref<2xf32>
                 %mine = arith.addi %i, %round : index
                 %old = memref.load %a[%mine] : memref<8xf32>
                 memref.store %x, %a[%mine] : memref<8xf32>
                 %y = memref.atomic_rmw addf %x, %a[%c6] : (f32, memref<8xf32>) -> f32
               }}
             }}
             %all = vector.load %a[%c0] : memref<8xf32>, vector<8xf32>
             vector.print %all : vector<8xf32>"
        );
        prints(&text, "( 1, 1, 1, 1, 1, 0, 8, 0 )");
    }
}

#[test]
fn a_reduction_may_combine_the_buffers_of_different_iterations() {
    prints(
        "%start = memref.alloc() : memref<index>
         memref.store %c0, %start[] : memref<index>
         %total = scf.parallel (%i) = (%c0) to (%c4) step (%c1) init (%start) -> memref<index> {
           %mine = memref.alloc() : memref<index>
           memref.store %i, %mine[] : memref<index>
           scf.reduce(%mine : memref<index>) {
           ^bb0(%a: memref<index>, %b: memref<index>):
             %x = memref.load %a[] : memref<index>
             %y = memref.load %b[] : memref<index>
             %sum = arith.addi %x, %y : index
             memref.store %sum, %b[] : memref<index>
             memref.dealloc %a : memref<index>
             scf.reduce.return %b : memref<index>
           }
         }
         %result = memref.load %total[] : memref<index>
         vector.print %result : index",
        "6",
    );
}
