//! `cargo xtask bench models`: three networks against upstream's lowering through clang, and against ONNX Runtime.

mod graph;

use std::fs;
use std::path::Path;
use std::process::Command;

use random_programs::compare::output;

use super::timing::{source, timed};
use super::{Arguments, alternate, least};
use crate::project::{Project, write};
use crate::{Result, python, upstream};
use graph::{Graph, Tensor};

/// How far a result may lie from that of `-O0`, as a share of its largest element.
const TOLERANCE: f32 = 1e-4;

const UPSTREAM_BUFFERS: [&str; 2] = [
    "--one-shot-bufferize=bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map",
    "--buffer-deallocation-pipeline",
];

/// Each size is divided by `shrink`.
type Model = fn(usize) -> (Graph, Tensor);

const MODELS: [(&str, Model); 3] =
    [("mlp", perceptron), ("transformer", transformer_block), ("resnet18", residual_network)];

fn perceptron(shrink: usize) -> (Graph, Tensor) {
    let mut graph = Graph::new(&[128 / shrink, 784 / shrink]);
    let mut x = graph.input.clone();
    for _ in 0..2 {
        let sum = graph.linear(&x, 2048 / shrink);
        x = graph.relu(&sum);
    }
    let scores = graph.linear(&x, 10);
    let shares = graph.softmax(&scores);
    (graph, shares)
}

fn transformer_block(shrink: usize) -> (Graph, Tensor) {
    let (tokens, width, heads) = (256 / shrink, 512 / shrink, 8);
    let mut graph = Graph::new(&[tokens, width]);
    let x = graph.input.clone();
    let normal = graph.layer_norm(&x);
    let [queries, keys, values] = [[1, 0, 2], [1, 2, 0], [1, 0, 2]].map(|order| {
        let all = graph.linear(&normal, width);
        let split = graph.reshape(&all, &[tokens, heads, width / heads]);
        graph.transpose(&split, &order)
    });
    let scores = graph.products(&queries, &keys);
    let scaled = graph.scale(&scores, 1.0 / ((width / heads) as f32).sqrt());
    let shares = graph.softmax(&scaled);
    let mixed = graph.products(&shares, &values);
    let by_token = graph.transpose(&mixed, &[1, 0, 2]);
    let joined = graph.reshape(&by_token, &[tokens, width]);
    let attention = graph.linear(&joined, width);
    let x = graph.add(&x, &attention);
    let normal = graph.layer_norm(&x);
    let wide = graph.linear(&normal, 4 * width);
    let active = graph.gelu(&wide);
    let narrow = graph.linear(&active, width);
    let result = graph.add(&x, &narrow);
    (graph, result)
}

fn residual_network(shrink: usize) -> (Graph, Tensor) {
    let mut graph = Graph::new(&[1, 3, 224 / shrink.min(4), 224 / shrink.min(4)]);
    let layer = |graph: &mut Graph, x: &Tensor, channels: usize, size, stride| {
        let features = graph.convolution(x, channels / shrink, size, stride);
        graph.batch_norm(&features)
    };
    let input = graph.input.clone();
    let stem = layer(&mut graph, &input, 64, 7, 2);
    let active = graph.relu(&stem);
    let mut x = graph.max_pool(&active);
    for (channels, stride) in [(64, 1), (64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2), (512, 1)] {
        let first = layer(&mut graph, &x, channels, 3, stride);
        let active = graph.relu(&first);
        let second = layer(&mut graph, &active, channels, 3, 1);
        let shortcut = if stride == 1 { x } else { layer(&mut graph, &x, channels, 1, stride) };
        let sum = graph.add(&second, &shortcut);
        x = graph.relu(&sum);
    }
    let features = graph.mean_of_image(&x);
    let scores = graph.linear(&features, 1000 / shrink);
    (graph, scores)
}

pub fn report(project: &Project, arguments: &Arguments) -> Result {
    let python = (!arguments.small).then(|| python::with(&["onnx", "onnxruntime"])).transpose()?;
    let python = python.map(|folder| folder.join("python"));
    println!(
        "| Model | Time | Upstream's, as a multiple | ONNX Runtime's, as a multiple | Peak memory | Upstream's | Compilation |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|");
    for (name, model) in MODELS {
        let row =
            measure(project, arguments, model, python.as_deref(), name).map_err(|error| format!("{name}: {error}"))?;
        println!("| {name} | {row} |");
    }
    Ok(())
}

/// What one side gave.
struct Run {
    seconds: f64,
    peak_bytes: f64,
    result: Vec<f32>,
}

fn measure(
    project: &Project,
    arguments: &Arguments,
    model: Model,
    python: Option<&Path>,
    name: &str,
) -> Result<String> {
    let (folder, (mut graph, result)) = (project.folder()?, model(if arguments.small { 8 } else { 1 }));
    let (text, nodes) = graph.finish(&result);
    let (file, path) = (write(&folder, "model.mlir", &text)?, |name: &str| folder.path().join(name));
    if let Some(kept) = &arguments.keep {
        fs::create_dir_all(kept).and_then(|()| fs::write(kept.join(format!("{name}.mlir")), &text))?;
    }
    let input = write(&folder, "input", graph.numbers(graph.input.shape.iter().product(), 0.0, 1.0))?;
    let driver = path("driver");
    output(
        Command::new("cc").args(["-O2", "-rdynamic"]).arg(source("models/driver.c")).args(["-ldl", "-o"]).arg(&driver),
    )?;
    let ours = |flags: &[&str], library: &str| {
        timed(project.loopwright().arg("build").args(flags).arg(&file).arg("-o").arg(path(library)))
    };
    let compilation = ours(&["--fp", "fast"], "fast.so")?;
    ours(&["-O0"], "plain.so").and_then(|_| ours(&[], "strict.so"))?;
    output(upstream::tool("mlir-opt").args(UPSTREAM_BUFFERS).arg(&file).arg("-o").arg(path("buffers.mlir")))?;
    upstream::translate(&path("buffers.mlir"), &path("upstream.ll"))?;
    let mut clang = Command::new(upstream::CLANG);
    clang.args(["-O3", "-march=native", "-shared", "-fPIC"]).arg(path("upstream.ll")).args(upstream::run_time_flags());
    output(clang.args(["-lm", "-o"]).arg(path("upstream.so")))?;

    let run = |command: &mut Command| -> Result<Run> {
        let printed = output(command.arg(&input).arg(path("result")))?;
        let (seconds, peak) = printed.trim().split_once(' ').ok_or("no time was printed")?;
        let result = fs::read(path("result"))?.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
        Ok(Run { seconds: seconds.parse()?, peak_bytes: peak.parse()?, result })
    };
    let native = |library: &str| {
        let (mut command, sizes) =
            (Command::new(&driver), graph.input.shape.iter().map(usize::to_string).collect::<Vec<_>>());
        command.arg(path(library)).arg(sizes.join("x")).arg(result.shape.iter().product::<usize>().to_string());
        run(&mut command)
    };
    let expected = native("plain.so")?.result;
    if native("strict.so")?
        .result
        .iter()
        .map(|number| number.to_bits())
        .ne(expected.iter().map(|number| number.to_bits()))
    {
        return Err("-O3 and -O0 give different bits".into());
    }
    let (nodes, weights) =
        (write(&folder, "nodes.json", nodes.to_string())?, write(&folder, "weights", &graph.weights)?);
    let sides =
        alternate(arguments.rounds, [Some("fast.so"), Some("upstream.so"), None], |side| match (*side, python) {
            (Some(library), _) => native(library).map(Some),
            (None, Some(python)) => {
                run(Command::new(python).arg(source("models/peer.py")).arg(&nodes).arg(&weights)).map(Some)
            }
            (None, None) => Ok(None),
        })?;
    let largest = expected.iter().fold(0.0, |largest: f32, number| largest.max(number.abs()));
    for (side, runs) in ["--fp fast", "upstream", "ONNX Runtime"].iter().zip(&sides) {
        let is_near = |run: &Run| {
            run.result.len() == expected.len()
                && run.result.iter().zip(&expected).all(|(a, b)| (a - b).abs() <= TOLERANCE * largest)
        };
        if !runs.iter().flatten().all(is_near) {
            return Err(format!("{side} gives another result than -O0").into());
        }
    }
    let [fast, peer, onnx] = sides.each_ref().map(|runs| least(runs.iter().flatten().map(|run| run.seconds)));
    let [own_peak, peer_peak] = [0, 1].map(|side| least(sides[side].iter().flatten().map(|run| run.peak_bytes)) / 1e6);
    let onnx = if python.is_some() { format!("{:.2}", onnx / fast) } else { "-".into() };
    Ok(format!(
        "{:.2} ms | {:.0} | {onnx} | {own_peak:.1} MB | {peer_peak:.1} MB | {compilation:.1} s",
        fast * 1e3,
        peer / fast
    ))
}
