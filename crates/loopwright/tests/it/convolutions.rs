//! The ways in which `-O3` makes a convolution a product of matrices.

use crate::harness::Folder;

const NUMBERS_AND_DIGEST: &str = "
  func.func private @numbers(%a: index, %b: index, %c: index, %d: index) -> tensor<?x?x?x?xi32> attributes {no_inline} {
    %all = tensor.generate %a, %b, %c, %d { ^bb0(%i: index, %j: index, %k: index, %l: index):
      %mixed = affine.apply affine_map<(i, j, k, l) -> ((i * 37 + j * 11 + k * 5 + l * 3) mod 23 - 11)>(%i, %j, %k, %l)
      %number = arith.index_cast %mixed : index to i32  tensor.yield %number : i32 } : tensor<?x?x?x?xi32>
    return %all : tensor<?x?x?x?xi32> }
  func.func private @digest(%a: tensor<?x?x?x?xi32>) -> i32 {
    %start = arith.constant dense<0> : tensor<i32>  %factor = arith.constant 31 : i32
    %hash = linalg.reduce ins(%a : tensor<?x?x?x?xi32>) outs(%start : tensor<i32>) dimensions = [0, 1, 2, 3]
      (%x: i32, %sum: i32) { %b = arith.muli %sum, %factor : i32  %c = arith.addi %b, %x : i32  linalg.yield %c : i32 }
    %digest = tensor.extract %hash[] : tensor<i32>
    return %digest : i32 }";

/// Runs the convolution on an image, a filter and an output of these shapes, in which `?5` is a 5 that the type does not
/// state. Checks that `-O3` gives the result of `-O0`, and returns the peak of its memory and the fused program.
fn convolve(name: &str, shapes: [&str; 3]) -> (u64, String) {
    let types = shapes.map(|shape| {
        let sizes = shape.split(' ').map(|size| if size.starts_with('?') { "?x".into() } else { format!("{size}x") });
        format!("tensor<{}i32>", sizes.collect::<String>())
    });
    let (mut body, mut parameters, mut arguments) = (String::new(), Vec::new(), String::new());
    for (at, (shape, ty)) in shapes.iter().zip(&types).enumerate() {
        for (dimension, size) in shape.split(' ').enumerate() {
            parameters.push(format!("%s{at}{dimension}: index"));
            arguments += &format!(" --arg {}", size.trim_start_matches('?'));
        }
        body += &format!(
            "%n{at} = call @numbers(%s{at}0, %s{at}1, %s{at}2, %s{at}3) : (index, index, index, index) -> ANY
             %t{at} = tensor.cast %n{at} : ANY to {ty}\n"
        );
    }
    let ([image, filter, output], parameters) = (types, parameters.join(", "));
    let main = format!(
        "func.func @main({parameters}) -> i32 {{ {body}
           %r = linalg.{name} ins(%t0, %t1 : {image}, {filter}) outs(%t2 : {output}) -> {output}
           %any = tensor.cast %r : {output} to ANY  %digest = call @digest(%any) : (ANY) -> i32
           return %digest : i32 }}"
    );
    let folder = Folder::with(&[("a.mlir", &(main.replace("ANY", "tensor<?x?x?x?xi32>") + NUMBERS_AND_DIGEST))]);
    let optimised = folder.run(&format!("run a.mlir --time {arguments}"));
    let peak =
        optimised.stderr.lines().find_map(|line| line.strip_prefix("peak: ")?.strip_suffix(" bytes")?.parse().ok());
    assert_eq!(optimised.ends(0, &[]), folder.run(&format!("run a.mlir -O0 {arguments}")).succeeds());
    (peak.unwrap(), folder.run("opt --lw-fuse-tensors a.mlir").succeeds())
}

#[test]
fn a_batch_of_any_size_is_taken_in_portions() {
    // The operands take 3.7 MB, the windows of 15 images 0.4 MB, and those of all 500 would take 14 MB.
    let (peak, _) = convolve("conv_2d_nhwc_hwcf", ["?500 9 9 16", "3 3 16 16", "?500 7 7 16"]);
    assert!((4_500_000..6_000_000).contains(&peak), "{peak}");
}

#[test]
fn windows_of_any_size_are_copied_only_if_they_are_small() {
    let (small, _) = convolve("conv_2d_nchw_fchw", ["?2 ?1 ?40 ?40", "?2 ?1 ?21 ?21", "?2 ?2 ?20 ?20"]);
    assert!(small > 21 * 21 * 20 * 20 * 4, "{small}");
    let (large, _) = convolve("conv_2d_nchw_fchw", ["?1 ?1 ?139 ?139", "?2 ?1 ?70 ?70", "?1 ?2 ?70 ?70"]);
    assert!(large < 70 * 70 * 70 * 70, "{large}");
}

#[test]
fn an_image_with_its_channels_first_is_read_as_it_lies() {
    let (_, fused) = convolve("conv_2d_nchw_fchw", ["?2 2 22 22", "16 2 3 3", "?2 16 20 20"]);
    assert!(fused.contains("tensor<?x2x484xi32>") && fused.contains("tensor<?x16x438xi32>"), "{fused}");
}

#[test]
fn strides_and_dilations_become_shifts() {
    let name = "conv_2d_nchw_fchw {strides = dense<[2, 3]> : tensor<2xi64>, dilations = dense<[3, 1]> : tensor<2xi64>}";
    let (_, fused) = convolve(name, ["1 2 26 30", "17 2 3 7", "1 17 10 8"]);
    assert!(fused.contains("tensor<1x2x2x3x13x10xi32>") && fused.contains("tensor<1x17x98xi32>"), "{fused}");
}
