//! Writes a network twice: as `linalg` on tensors in the forms that PyTorch's exporter uses, and as ONNX's nodes.

use std::fmt::{self, Display, Write};

use random_programs::Random;
use serde_json::{Value, json};

#[derive(Clone)]
pub struct Tensor {
    name: String,
    pub shape: Vec<usize>,
}

impl Tensor {
    fn ty(&self) -> String {
        format!("tensor<{}f32>", self.shape.iter().map(|size| format!("{size}x")).collect::<String>())
    }
}

impl Display for Tensor {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "%{}", self.name)
    }
}

pub struct Graph {
    random: Random,
    body: String,
    resources: Vec<String>,
    names: usize,
    /// ONNX's nodes and constants, whose numbers follow each other in `weights`.
    nodes: Vec<Value>,
    constants: Vec<Value>,
    pub weights: Vec<u8>,
    pub input: Tensor,
}

fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl Graph {
    pub fn new(shape: &[usize]) -> Self {
        let (body, resources, nodes, constants, weights) = Default::default();
        Self {
            random: Random::new(1),
            body,
            resources,
            names: 0,
            nodes,
            constants,
            weights,
            input: Tensor { name: "input".into(), shape: shape.into() },
        }
    }

    /// The module, whose function is `@forward`, and what `peer.py` reads.
    pub fn finish(&self, output: &Tensor) -> (String, Value) {
        let (input, ty) = (self.input.ty(), output.ty());
        let function =
            format!("func.func @forward(%input: {input}) -> {ty} {{\n{}  return {output} : {ty}\n}}", self.body);
        let text =
            format!("{function}\n{{-# dialect_resources: {{ builtin: {{\n{}\n}} }} #-}}\n", self.resources.join(",\n"));
        (
            text,
            json!({ "input": self.input.shape, "output": output.name, "nodes": self.nodes, "constants": self.constants }),
        )
    }

    /// The bytes of numbers that lie within `spread` of `middle`.
    pub fn numbers(&mut self, count: usize, middle: f32, spread: f32) -> Vec<u8> {
        (0..count)
            .flat_map(|_| (middle + spread * self.random.within(-1000..=1000) as f32 / 1000.0).to_le_bytes())
            .collect()
    }

    fn define(&mut self, shape: &[usize], operation: impl FnOnce(&str) -> String) -> Tensor {
        self.names += 1;
        let tensor = Tensor { name: format!("t{}", self.names), shape: shape.into() };
        self.body += &format!("  {tensor} = {}\n", operation(&tensor.ty()));
        tensor
    }

    fn node(&mut self, kind: &str, inputs: &[&Tensor], attributes: Value, output: Tensor) -> Tensor {
        let inputs: Vec<&str> = inputs.iter().map(|input| &*input.name).collect();
        self.nodes.push(json!({ "kind": kind, "inputs": inputs, "output": output.name, "attributes": attributes }));
        output
    }

    fn weight(&mut self, shape: &[usize], middle: f32, spread: f32) -> Tensor {
        let (bytes, number) = (self.numbers(shape.iter().product(), middle, spread), self.resources.len());
        let mut resource = format!("w{number}: \"0x04000000");
        bytes.iter().for_each(|byte| write!(resource, "{byte:02X}").expect("a string takes all"));
        self.resources.push(resource + "\"");
        self.weights.extend(bytes);
        // Upstream cannot lower a resource without dimensions.
        let elements =
            if shape.is_empty() { format!("dense<{middle:.9e}>") } else { format!("dense_resource<w{number}>") };
        let tensor = self.define(shape, |ty| format!("arith.constant {elements} : {ty}"));
        self.constants.push(json!({ "name": tensor.name, "shape": shape }));
        tensor
    }

    /// Weights that keep the size of what they multiply.
    fn filter(&mut self, shape: &[usize]) -> Tensor {
        self.weight(shape, 0.0, (3.0 / shape[1..].iter().product::<usize>() as f32).sqrt())
    }

    fn empty(&mut self, shape: &[usize]) -> Tensor {
        self.define(shape, |ty| format!("tensor.empty() : {ty}"))
    }

    fn scalar(&mut self, literal: &str) -> Tensor {
        self.define(&[], |_| format!("arith.constant {literal} : f32"))
    }

    fn filled(&mut self, shape: &[usize], literal: &str) -> Tensor {
        let (value, empty) = (self.scalar(literal), self.empty(shape));
        self.define(shape, |ty| format!("linalg.fill ins({value} : f32) outs({empty} : {ty}) -> {ty}"))
    }

    fn named(&mut self, name: &str, inputs: [&Tensor; 2], output: Tensor) -> Tensor {
        self.define(&output.shape, |ty| {
            format!(
                "linalg.{name} ins({} : {}) outs({output} : {ty}) -> {ty}",
                list(inputs),
                list(inputs.map(Tensor::ty))
            )
        })
    }

    /// A nest over the first input. Each operand comes with the loops that index it. The body gets `%a`, `%b`, and so
    /// on, then `%out`, and defines `%r`.
    fn generic(&mut self, inputs: &[(&Tensor, &[usize])], (output, kept): (Tensor, &[usize]), body: &str) -> Tensor {
        let (rank, loops) = (inputs[0].0.shape.len(), |own: &[usize]| list(own.iter().map(|each| format!("d{each}"))));
        let all = loops(&(0..rank).collect::<Vec<_>>());
        let maps = list(
            inputs
                .iter()
                .map(|input| input.1)
                .chain([kept])
                .map(|own| format!("affine_map<({all}) -> ({})>", loops(own))),
        );
        let kinds = list((0..rank).map(|each| if kept.contains(&each) { "\"parallel\"" } else { "\"reduction\"" }));
        let (values, types) = (list(inputs.iter().map(|input| input.0)), list(inputs.iter().map(|input| input.0.ty())));
        let arguments = list(('a'..).take(inputs.len()).map(|letter| format!("%{letter}: f32")));
        let region = format!("{{ ^bb0({arguments}, %out: f32): {body} linalg.yield %r : f32 }}");
        self.define(&output.shape, |ty| {
            format!("linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}} ins({values} : {types}) outs({output} : {ty}) {region} -> {ty}")
        })
    }

    fn map(&mut self, x: &Tensor, others: &[(&Tensor, &[usize])], body: &str) -> Tensor {
        let (all, empty): (Vec<usize>, _) = ((0..x.shape.len()).collect(), self.empty(&x.shape));
        self.generic(&[&[(x, &all[..])], others].concat(), (empty, &all), body)
    }

    /// Combines all but the first `kept` dimensions.
    fn reduce(&mut self, x: &Tensor, kept: usize, start: &str, operation: &str) -> Tensor {
        let (all, output): (Vec<usize>, _) = ((0..x.shape.len()).collect(), self.filled(&x.shape[..kept], start));
        self.generic(&[(x, &all)], (output, &all[..kept]), &format!("%r = arith.{operation} %a, %out : f32"))
    }

    fn times(&mut self, x: &Tensor, factor: f32) -> Tensor {
        self.map(x, &[], &format!("%k = arith.constant {factor:.9e} : f32 %r = arith.mulf %a, %k : f32"))
    }

    fn permuted(&mut self, x: &Tensor, order: &[usize]) -> Tensor {
        let shape: Vec<usize> = order.iter().map(|&from| x.shape[from]).collect();
        let empty = self.empty(&shape);
        self.define(&shape, |ty| {
            format!("linalg.transpose ins({x} : {}) outs({empty} : {ty}) permutation = {order:?}", x.ty())
        })
    }

    fn padded(&mut self, x: &Tensor, border: usize, literal: &str) -> Tensor {
        if border == 0 {
            return x.clone();
        }
        let (value, sides) = (self.scalar(literal), [0, 0, border, border]);
        let shape: Vec<usize> = x.shape.iter().zip(sides).map(|(size, side)| size + 2 * side).collect();
        let region = format!("{{ ^bb0(%n: index, %c: index, %h: index, %w: index): tensor.yield {value} : f32 }}");
        self.define(&shape, |ty| format!("tensor.pad {x} low{sides:?} high{sides:?} {region} : {} to {ty}", x.ty()))
    }

    /// A convolution or a pooling of an image that is padded with `start`.
    fn slide(
        &mut self,
        name: &str,
        x: &Tensor,
        window: &Tensor,
        [channels, stride]: [usize; 2],
        start: &str,
    ) -> (Tensor, Value) {
        let size = window.shape[window.shape.len() - 1];
        let padded = self.padded(x, size / 2, start);
        let side = (padded.shape[2] - size) / stride + 1;
        let output = self.filled(&[x.shape[0], channels, side, side], start);
        let name =
            format!("{name} {{dilations = dense<1> : vector<2xi64>, strides = dense<{stride}> : vector<2xi64>}}");
        (
            self.named(&name, [&padded, window], output),
            json!({ "kernel_shape": [size, size], "strides": [stride, stride], "pads": vec![size / 2; 4] }),
        )
    }
}

const MINUS_INFINITY: &str = "0xFF800000";

/// The layers.
impl Graph {
    pub fn linear(&mut self, x: &Tensor, width: usize) -> Tensor {
        let (weights, bias) = (self.filter(&[width, x.shape[1]]), self.weight(&[width], 0.0, 0.1));
        let (turned, zeros) = (self.permuted(&weights, &[1, 0]), self.filled(&[x.shape[0], width], "0.0"));
        let product = self.named("matmul", [x, &turned], zeros);
        let sum = self.map(&product, &[(&bias, &[1])], "%r = arith.addf %a, %b : f32");
        self.node("Gemm", &[x, &weights, &bias], json!({ "transB": 1 }), sum)
    }

    pub fn products(&mut self, a: &Tensor, b: &Tensor) -> Tensor {
        let zeros = self.filled(&[a.shape[0], a.shape[1], b.shape[2]], "0.0");
        let product = self.named("batch_matmul", [a, b], zeros);
        self.node("MatMul", &[a, b], json!({}), product)
    }

    pub fn add(&mut self, a: &Tensor, b: &Tensor) -> Tensor {
        let sum = self.map(a, &[(b, &(0..a.shape.len()).collect::<Vec<_>>())], "%r = arith.addf %a, %b : f32");
        self.node("Add", &[a, b], json!({}), sum)
    }

    pub fn scale(&mut self, x: &Tensor, factor: f32) -> Tensor {
        let factor = self.weight(&[], factor, 0.0);
        let product = self.map(x, &[(&factor, &[])], "%r = arith.mulf %a, %b : f32");
        self.node("Mul", &[x, &factor], json!({}), product)
    }

    pub fn relu(&mut self, x: &Tensor) -> Tensor {
        let result = self.map(
            x,
            &[],
            "%k = arith.constant 0.0 : f32 %p = arith.cmpf ugt, %a, %k : f32 %r = arith.select %p, %a, %k : f32",
        );
        self.node("Relu", &[x], json!({}), result)
    }

    pub fn gelu(&mut self, x: &Tensor) -> Tensor {
        let body = "%root = arith.constant 1.41421354 : f32 %one = arith.constant 1.0 : f32 %half = arith.constant 0.5 : f32 \
            %q = arith.divf %a, %root : f32 %e = math.erf %q : f32 %s = arith.addf %e, %one : f32 \
            %p = arith.mulf %s, %half : f32 %r = arith.mulf %a, %p : f32";
        let result = self.map(x, &[], body);
        self.node("Gelu", &[x], json!({}), result)
    }

    pub fn softmax(&mut self, x: &Tensor) -> Tensor {
        let rows: Vec<usize> = (0..x.shape.len() - 1).collect();
        let greatest = self.reduce(x, rows.len(), MINUS_INFINITY, "maximumf");
        let shifted = self.map(x, &[(&greatest, &rows)], "%r = arith.subf %a, %b : f32");
        let powers = self.map(&shifted, &[], "%r = math.exp %a : f32");
        let total = self.reduce(&powers, rows.len(), "0.0", "addf");
        let shares = self.map(&powers, &[(&total, &rows)], "%r = arith.divf %a, %b : f32");
        self.node("Softmax", &[x], json!({}), shares)
    }

    pub fn layer_norm(&mut self, x: &Tensor) -> Tensor {
        let (gain, bias, share) =
            (self.weight(&x.shape[1..], 1.0, 0.1), self.weight(&x.shape[1..], 0.0, 0.1), 1.0 / x.shape[1] as f32);
        let total = self.reduce(x, 1, "0.0", "addf");
        let mean = self.times(&total, share);
        let centred = self.map(x, &[(&mean, &[0])], "%r = arith.subf %a, %b : f32");
        let squares = self.map(&centred, &[], "%r = arith.mulf %a, %a : f32");
        let total = self.reduce(&squares, 1, "0.0", "addf");
        let variance = self.times(&total, share);
        let factor = self.map(
            &variance,
            &[],
            "%k = arith.constant 1.0e-5 : f32 %s = arith.addf %a, %k : f32 %r = math.rsqrt %s : f32",
        );
        let normal = self.map(&centred, &[(&factor, &[0])], "%r = arith.mulf %a, %b : f32");
        let scaled = self.map(&normal, &[(&gain, &[1])], "%r = arith.mulf %a, %b : f32");
        let result = self.map(&scaled, &[(&bias, &[1])], "%r = arith.addf %a, %b : f32");
        self.node("LayerNormalization", &[x, &gain, &bias], json!({}), result)
    }

    pub fn transpose(&mut self, x: &Tensor, order: &[usize]) -> Tensor {
        let result = self.permuted(x, order);
        self.node("Transpose", &[x], json!({ "perm": order }), result)
    }

    /// Splits the second of two dimensions, or merges the last two of three.
    pub fn reshape(&mut self, x: &Tensor, shape: &[usize]) -> Tensor {
        let result = self.define(shape, |ty| match shape.len() {
            2 => format!("tensor.collapse_shape {x} [[0], [1, 2]] : {} into {ty}", x.ty()),
            _ => format!("tensor.expand_shape {x} [[0], [1, 2]] output_shape {shape:?} : {} into {ty}", x.ty()),
        });
        self.node("Reshape", &[x], json!({ "shape": shape }), result)
    }

    pub fn convolution(&mut self, x: &Tensor, channels: usize, size: usize, stride: usize) -> Tensor {
        let filter = self.filter(&[channels, x.shape[1], size, size]);
        let (result, attributes) = self.slide("conv_2d_nchw_fchw", x, &filter, [channels, stride], "0.0");
        self.node("Conv", &[x, &filter], attributes, result)
    }

    pub fn batch_norm(&mut self, x: &Tensor) -> Tensor {
        let [gain, bias, mean, variance] = [1.0, 0.0, 0.0, 1.0].map(|middle| self.weight(&x.shape[1..2], middle, 0.1));
        let body = "%k = arith.constant 1.0e-5 : f32 %v = arith.addf %e, %k : f32 %f = math.rsqrt %v : f32 %x = arith.subf %a, %d : f32 \
            %n = arith.mulf %x, %f : f32 %s = arith.mulf %n, %b : f32 %r = arith.addf %s, %c : f32";
        let result = self.map(x, &[&gain, &bias, &mean, &variance].map(|each| (each, &[1][..])), body);
        self.node("BatchNormalization", &[x, &gain, &bias, &mean, &variance], json!({}), result)
    }

    pub fn max_pool(&mut self, x: &Tensor) -> Tensor {
        let window = self.empty(&[3, 3]);
        let (result, attributes) = self.slide("pooling_nchw_max", x, &window, [x.shape[1], 2], MINUS_INFINITY);
        self.node("MaxPool", &[x], attributes, result)
    }

    pub fn mean_of_image(&mut self, x: &Tensor) -> Tensor {
        let total = self.reduce(x, 2, "0.0", "addf");
        let mean = self.times(&total, 1.0 / (x.shape[2] * x.shape[3]) as f32);
        self.node("ReduceMean", &[x], json!({ "axes": [2, 3], "keepdims": 0 }), mean)
    }
}
