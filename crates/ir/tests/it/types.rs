//! How types are read and written, and what layouts say of strides.

use loopwright_ir::{Dim, Strided};

use crate::{check_attributes, parse};

#[test]
fn spellings() {
    check_attributes(
        "tuple<index, none, i0, si7, ui16777215, bf16, f8E4M3B11FNUZ, tuple<>, complex<f32>>
        (i1, () -> ()) -> (() -> i1)
        (i1) -> (i1) => (i1) -> i1
        vector<f32>
        vector<2x[4]xindex>
        tensor<0xf32>
        tensor<0x1 x ? x vector<2xf32>, #x.y> => tensor<0x1x?xvector<2xf32>, #x.y>
        tensor<*xi8>
        memref<*xf32, 1>
        memref<2xmemref<f32>, 0 : i32> => memref<2xmemref<f32>>
        memref<?xf32, affine_map<(i) -> (i + 0)>, 3 : i32> => memref<?xf32, 3 : i32>
        memref<?x4xf32, strided<[?, 1], offset: ?>, \"space\">
        memref<4xf32, #x.layout, 0>
        !x.y<a, (b) -> c>
        i16777216 => error: at most 16777215 bits
        vector<0xf32> => error: positive constants
        vector<?xf32> => error: positive constants
        complex<index> => error: cannot hold `index`
        tensor<2xtensor<f32>> => error: cannot hold
        tensor<9223372036854775808xf32> => error: fits in 63 bits
        memref<2f32> => error: expected `x`
        memref<2xf32, strided<[1, 1]>> => error: as many dimensions
        memref<*xf32, strided<[]>> => error: an unranked one has none
        memref<2xf32, 1, strided<[1]>> => error: expected `>`",
    );
}

#[test]
fn layouts_give_strides() {
    let check = |ty: &str, expected: Option<(&[Dim], Dim)>| {
        let module = parse(&format!("\"a.b\"() : () -> memref<{ty}>"));
        let result = module.results(module.children(module.root()).next().unwrap())[0];
        let expected = expected.map(|(strides, offset)| Strided { strides: strides.to_vec(), offset });
        assert_eq!(module.ty(result).as_memref().unwrap().strided(), expected, "{ty}");
    };
    check("f32", Some((&[], Some(0))));
    check("2x?x3x4xf32", Some((&[None, Some(12), Some(4), Some(1)], Some(0))));
    check("2x4294967296x4294967296xf32", Some((&[None, Some(1 << 32), Some(1)], Some(0))));
    check("2xf32, strided<[-3], offset: ?>", Some((&[Some(-3)], None)));
    check("2x2xf32, affine_map<(i, j) -> ((i * 4 + j + 1) * 2)>", Some((&[Some(8), Some(2)], Some(2))));
    check("2x2xf32, affine_map<(i, j)[s, t] -> (s * i + j + t)>", Some((&[None, Some(1)], None)));
    check("2x2xf32, affine_map<(i, j) -> (j, i)>", None);
    check("2xf32, affine_map<(i) -> (i mod 2)>", None);
}
