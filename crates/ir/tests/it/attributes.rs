//! How attributes are read and written. Each expected text is what MLIR 22 prints.

use loopwright_ir::{Attribute, FloatKind, PrintOptions, Type, TypeKind};

use crate::{carrier, check_attributes, error, parse, reprint};

#[test]
fn integers() {
    check_attributes(
        "1 => 1 : i64
        255 : i8 => -1 : i8
        255 : ui8
        -128 : si8
        0xFF : index => 255 : index
        1 : i1 => true
        1 : ui1
        0 : i0
        -9223372036854775808 : i64
        18446744073709551615 : ui64
        -170141183460469231731687303715884105728 : i128
        0x1FFFFFFFFFFFFFFFF : i65 => -1 : i65
        36893488147419103231 : ui65
        256 : i8 => error: does not fit in `i8`
        -129 : i8 => error: does not fit
        128 : si8 => error: does not fit
        -1 : ui8 => error: does not fit
        9223372036854775808 : index => error: does not fit
        36893488147419103232 : i65 => error: does not fit
        1 : i65537 => error: at most 65536 bits
        1.0 : i32 => error: decimal point
        1 : tuple<> => error: cannot be of type",
    );
}

#[test]
fn floats() {
    check_attributes(
        "1. => 1.000000e+00 : f64
        -0.0 : f32 => -0.000000e+00 : f32
        0.7 => 0.69999999999999996 : f64
        0.7 : f32 => 0.699999988 : f32
        1.00000005960464477539062500001 : f32 => 1.000000e+00 : f32
        123456789.0 => 0x419D6F3454000000 : f64
        4.9e-324 => 4.940660e-324 : f64
        1.0e999 : f128 => 0x7FFF0000000000000000000000000000 : f128
        0x7FC00001 : f32
        0x3F800000 : f32 => 1.000000e+00 : f32
        65519.0 : f16 => 6.550400e+04 : f16
        65520.0 : f16 => 0x7C00 : f16
        0.1 : bf16 => 1.000980e-01 : bf16
        0.1 : tf32 => 9.997550e-02 : tf32
        0x3FFF8000000000000000 : f80 => 1.000000e+00 : f80
        0x3FFF0000000000000000000000000001 : f128
        1000.0 : f8E4M3FN => 0x7F : f8E4M3FN
        1000.0 : f4E2M1FN => 6.000000e+00 : f4E2M1FN
        -0.0 : f8E4M3FNUZ => 0.000000e+00 : f8E4M3FNUZ
        0.3 : f8E8M0FNU => 2.500000e-01 : f8E8M0FNU
        1 : f32 => error: write `1.0`
        0x10000 : f16 => error: gives its 16 bits
        -0x1 : f32 => error: has no sign",
    );
}

#[test]
fn every_narrow_float_reads_back() {
    for &kind in FloatKind::ALL.iter().filter(|kind| kind.width() <= 16) {
        let ty = Type::new(TypeKind::Float(kind));
        let all = (0..1 << kind.width()).step_by(if kind.width() > 8 { 97 } else { 1 });
        let array = Attribute::Array(all.map(|bits| Attribute::Float(bits, ty)).collect());
        let module = parse(&carrier(&array.to_string()));
        let op = module.children(module.root()).next().unwrap();
        assert_eq!(module.attributes(op).get("x"), Some(&array));
    }
}

#[test]
fn strings_symbols_and_containers() {
    check_attributes(
        r#""a\n\"\\\7f é" => "a\0A\22\\\7F \C3\A9"
        "a" : i32
        "a" : none => "a"
        @"plain" => @plain
        @a::@"b c"
        [1 : i64, 1.0, 1 : i32, unit, 0x7FF0000000000000 : f64] => [1, 1.000000e+00, 1 : i32, unit, 0x7FF0000000000000 : f64]
        {b = unit, "a" = {}, "c d" = false} => {a = {}, b, "c d" = false}
        distinct[0]<>
        distinct[0]<1 : i32>
        strided<[?, -1], offset: 0> => strided<[?, -1]>
        #x.y<"a>" -> [(b)]> : i32
        #x<y<1>> => #x.y<1>
        #x<y 1>
        #x<a//b>
        "\q" => error: unknown escape
        {a, a} => error: given twice
        #x.y<(> => error: expected `)`
        #missing => error: is not defined"#,
    );
}

#[test]
fn elements() {
    check_attributes(
        r#"array<i1: true, false>
        array<i8: -1, 2>
        array<f32: 1.000000e+00, 0x7FC00000>
        array<i64>
        dense<[[1, 2], [3, -4]]> : tensor<2x2xi7>
        dense<[5, 5]> : vector<2xindex> => dense<5> : vector<2xindex>
        dense<[]> : tensor<0xi8> => dense<> : tensor<0xi8>
        dense<[1, 0]> : tensor<2xi1> => dense<[true, false]> : tensor<2xi1>
        dense<"0x05"> : tensor<3xi1> => dense<[true, false, true]> : tensor<3xi1>
        dense<"0xFF"> : tensor<30xi1> => dense<true> : tensor<30xi1>
        dense<"0x0100FFFF"> : tensor<2xi16> => dense<[1, -1]> : tensor<2xi16>
        dense<"0x0000803F"> : tensor<9xf32> => dense<1.000000e+00> : tensor<9xf32>
        dense<[-1, 18446744073709551616]> : tensor<2xi70>
        dense<[(1,2), (3,-4)]> : tensor<2xcomplex<i8>>
        dense<["a", "b"]> : tensor<2x!x.s>
        dense<["a", "a"]> : tensor<2x!x.s> => dense<"a"> : tensor<2x!x.s>
        dense<0> : tensor<9223372036854775807x9223372036854775807xi8>
        sparse<[[0, 1], [1, 0]], [1, 2]> : tensor<2x2xi8>
        sparse<0, 1> : tensor<2x2xi8>
        sparse<> : tensor<3xf32>
        dense<[1, 2]> : tensor<3xi8> => error: do not have the shape
        dense<[[1], 2]> : tensor<2x1xi8> => error: another shape
        dense<> : tensor<1xi8> => error: do not have the shape
        dense<1> : tensor<?xi8> => error: static shape
        dense<"0x010203"> : tensor<2xi16> => error: 3 bytes
        dense<"0x1"> : tensor<2xi8> => error: pairs of hexadecimal digits
        dense<(1, 2)> : tensor<i8> => error: expected a number
        sparse<[[2]], [1]> : tensor<2xi8> => error: lies outside
        array<index: 1> => error: an array holds"#,
    );
}

#[test]
fn many_elements_are_written_in_hexadecimal() {
    let list = |item: fn(usize) -> String| (0..104).map(item).collect::<Vec<_>>().join(", ");
    let bytes: String = (0..104).map(|byte| format!("{byte:02X}")).collect();
    let (numbers, bits) = (list(|index| index.to_string()), list(|index| (index % 8 == 1).to_string()));
    check_attributes(&format!(
        "dense<[{numbers}]> : tensor<104xi8> => dense<\"0x{bytes}\"> : tensor<104xi8>
        dense<[{bits}]> : tensor<104xi1> => dense<\"0x{}\"> : tensor<104xi1>",
        "02".repeat(13)
    ));
}

#[test]
fn affine_structures() {
    check_attributes(
        "affine_map<() -> ()>
        affine_map<(i, j)[n] -> (j + i, n + i * 2 - 3 - j * 4)> => affine_map<(d0, d1)[s0] -> (d0 + d1, d0 * 2 + s0 - d1 * 4 - 3)>
        affine_map<(d0)[s0] -> ((d0 * 4 + s0) floordiv 2)> => affine_map<(d0)[s0] -> (d0 * 2 + s0 floordiv 2)>
        affine_map<(d0) -> (d0 - (d0 floordiv 4) * 4, 2 * d0 mod 2, d0 + d0)> => affine_map<(d0) -> (d0 mod 4, 0, d0 * 2)>
        affine_map<() -> (-7 floordiv 2, -7 ceildiv 2, -7 mod 2, 7 floordiv -2)> => affine_map<() -> (-4, -3, 1, -4)>
        affine_map<(d0, d1) -> (-(d0 + d1), d0 - (d0 + d1), d0 - d1 mod 3, d0 floordiv 0)>
        affine_map<(d0) -> (d0 + -9223372036854775808, (d0 * 9223372036854775807) * 2)>
        affine_set<(i)[n] : (i <= n, i == 2)> => affine_set<(d0)[s0] : (-d0 + s0 >= 0, d0 - 2 == 0)>
        affine_set<() : ()> => affine_set<() : (0 == 0)>
        affine_map<(i, j) -> (i * j)> => error: not affine
        affine_map<(i) -> (1 mod i)> => error: not affine
        affine_map<(i)[i] -> ()> => error: declared twice
        affine_map<(i) -> (j)> => error: no dimension or symbol
        affine_set<(i) : (i > 0)> => error: expected `>=`",
    );
}

#[test]
fn locations() {
    check_attributes(
        r#"loc(unknown)
        loc("f":1) => loc("f":1:0)
        loc("f":1:2 to :9)
        loc("f":1:2 to 3:4)
        loc(callsite("a"("f":1:2) at fused<"why">["b", "c"]))
        loc(1) => error: expected a location"#,
    );
}

#[test]
fn aliases_are_written_out_even_in_unknown_bodies() {
    let text = "!t = i8\n#m = affine_map<(i) -> (i + 1)>\n#all = [!x.y<!t, #m, #free>, #m, memref<1x!t, #m>]\n";
    assert_eq!(
        reprint(&(text.to_owned() + &carrier("#all")), &PrintOptions::default()),
        format!(
            "#map = affine_map<(d0) -> (d0 + 1)>\nunit {{\n  {}\n}}\n",
            carrier("[!x.y<i8, affine_map<(d0) -> (d0 + 1)>, #free>, #map, memref<1xi8, #map>]")
        )
    );
    assert_eq!(error("#a = 1\n#a = 2"), "2:1: `#a` is defined twice");
    assert_eq!(error("#a = [#a]"), "1:7: the alias `#a` is not defined above this use");
}

#[test]
fn resources_are_kept_while_they_are_used() {
    let op = carrier("dense_resource<used> : tensor<2xi8>");
    let blobs = r#"dialect_resources: {builtin: {used: "0x010000000708", idle: "0x01000000"}}"#;
    let text = format!("{op}\n{{-# external_resources: {{tool: {{on: true, \"a b\": \"c\"}}}}, {blobs} #-}}");
    assert_eq!(parse(&text).resource("used"), Some(&[7, 8][..]));
    let metadata = r#"{-#
  dialect_resources: {
    builtin: {
      used: "0x010000000708"
    }
  },
  external_resources: {
    tool: {
      on: true,
      "a b": "c"
    }
  }
#-}"#;
    assert_eq!(reprint(&text, &PrintOptions::default()), format!("unit {{\n  {op}\n}}\n\n{metadata}\n"));
}
