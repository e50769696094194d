//! The operations on vectors.

use loopwright_interp::FaultKind;

use crate::{faults, prints};

const VALUES: &str = "memref.global @m : memref<4xi32> = dense<[10, 20, 30, 40]>
    // main
    %m = memref.get_global @m : memref<4xi32>
    %v = arith.constant dense<[1, 2, 3, 4]> : vector<4xi32>
    %square = arith.constant dense<[[1, 2], [3, 4]]> : vector<2x2xi32>
    %pair = arith.constant dense<[8, 9]> : vector<2xi32>
    %steps = arith.constant dense<[2, -1, 100, 100]> : vector<4xi32>
    %two = vector.create_mask %c2 : vector<4xi1>";

/// `lines` define `%r`.
#[track_caller]
fn gives(lines: &str, ty: &str, expected: &str) {
    prints(&format!("{VALUES}\n{lines}\nvector.print %r : {ty}"), expected);
}

#[test]
fn elementwise() {
    gives("%r = arith.select %two, %steps, %v : vector<4xi1>, vector<4xi32>", "vector<4xi32>", "( 2, -1, 3, 4 )");
    let fma = "%f = arith.sitofp %pair : vector<2xi32> to vector<2xf32>\n%r = vector.fma %f, %f, %f : vector<2xf32>";
    gives(fma, "vector<2xf32>", "( 72, 90 )");
}

#[test]
fn building() {
    gives(
        "%r = vector.broadcast %pair : vector<2xi32> to vector<2x2xi32>",
        "vector<2x2xi32>",
        "( ( 8, 9 ), ( 8, 9 ) )",
    );
    let column = "%c = arith.constant dense<[[1], [2]]> : vector<2x1xi8>\n%r = vector.broadcast %c : vector<2x1xi8> to vector<2x2xi8>";
    gives(column, "vector<2x2xi8>", "( ( 1, 1 ), ( 2, 2 ) )");
    gives("%r = vector.broadcast %one : f32 to vector<f32>", "vector<f32>", "( 1 )");
    gives("%r = vector.step : vector<3xindex>", "vector<3xindex>", "( 0, 1, 2 )");
    gives("%r = vector.constant_mask [1, 2] : vector<2x3xi1>", "vector<2x3xi1>", "( ( 1, 1, 0 ), ( 0, 0, 0 ) )");
    gives("%r = vector.shuffle %v, %pair [5, 0, 4] : vector<4xi32>, vector<2xi32>", "vector<3xi32>", "( 9, 1, 8 )");
    let insert = "%r = vector.insert %pair, %square[%c0] : vector<2xi32> into vector<2x2xi32>";
    gives(insert, "vector<2x2xi32>", "( ( 8, 9 ), ( 3, 4 ) )");
}

#[test]
fn taking_apart() {
    gives("%r = vector.extract %square[1] : vector<2xi32> from vector<2x2xi32>", "vector<2xi32>", "( 3, 4 )");
    gives("%r = vector.extract %square[%c1, 0] : i32 from vector<2x2xi32>", "i32", "3");
    gives("%first, %r = vector.to_elements %pair : vector<2xi32>", "i32", "9");
    gives("%x = arith.constant 5 : i32\n%r = vector.reduction <mul>, %v, %x : vector<4xi32> into i32", "i32", "120");
    gives("%r = vector.bitcast %pair : vector<2xi32> to vector<1xi64>", "vector<1xi64>", "( 38654705672 )");
    gives("%r = vector.bitcast %two : vector<4xi1> to vector<1xi4>", "vector<1xi4>", "( 3 )");
}

#[test]
fn masked_lanes_touch_no_memory() {
    let types = "memref<4xi32>, vector<4xi1>, vector<4xi32>";
    let scattered = "memref<4xi32>, vector<4xi32>, vector<4xi1>, vector<4xi32>";
    let all = "%r = vector.load %m[%c0] : memref<4xi32>, vector<4xi32>";
    for (lines, expected) in [
        (format!("%r = vector.maskedload %m[%c2], %two, %v : {types} into vector<4xi32>"), "( 30, 40, 3, 4 )"),
        (format!("vector.maskedstore %m[%c2], %two, %v : {types}\n{all}"), "( 10, 20, 1, 2 )"),
        (format!("%r = vector.gather %m[%c1] [%steps], %two, %v : {scattered} into vector<4xi32>"), "( 40, 10, 3, 4 )"),
        (format!("vector.scatter %m[%c1] [%steps], %two, %v : {scattered}\n{all}"), "( 2, 20, 30, 1 )"),
    ] {
        gives(&lines, "vector<4xi32>", expected);
    }
}

#[test]
fn poison_stays_in_its_lane() {
    let start =
        "%none = ub.poison : vector<2xf32> // note\n%half = vector.insert %one, %none[0] : f32 into vector<2xf32>";
    gives(&format!("{start}\n%r = vector.extract %half[0] : f32 from vector<2xf32>"), "f32", "1");
    faults(FaultKind::Poison, &format!("{start}\nvector.print %half : vector<2xf32> // fault"));
}
