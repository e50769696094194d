//! The table of passes. An entry makes a pass a flag, a word in pipelines and a part of `--help`.

use clap::ValueEnum;
use loopwright_ir::{Diagnostic, Module, Op};
use loopwright_transforms::{self as transforms, CanonicalizeOptions, InlineOptions, RegionSimplify};

use super::options::{Kind, PassOption, Settings};
use crate::cli::{Fp, TILE_LIMIT};
use crate::host::{Host, NATIVE};

pub struct Pass {
    pub name: &'static str,
    pub summary: &'static str,
    pub scope: Scope,
    pub options: &'static [PassOption],
    pub run: fn(Invocation) -> Result<(), Diagnostic>,
}

/// What a pass can run on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Anything,
    /// Callers and callees must agree, so wherever it is nested, it runs once on the top module.
    Program,
    SymbolTable,
    TopModule,
}

pub struct Invocation<'a> {
    pub module: &'a mut Module,
    /// All that the pass runs on, so that what it finds out about the whole module is found once.
    pub roots: &'a [Op],
    pub settings: &'a Settings,
    /// Warnings among them are always shown.
    pub remarks: &'a mut Vec<Diagnostic>,
    /// Whether the rest is, for a pass to which remarks are extra work.
    pub wants_remarks: bool,
}

impl Invocation<'_> {
    pub fn on_each(self, pass: impl Fn(&mut Module, Op) -> Result<(), Diagnostic>) -> Result<(), Diagnostic> {
        self.roots.iter().try_for_each(|&root| pass(self.module, root))
    }
}

pub const fn option(name: &'static str, kind: Kind, help: &'static str) -> PassOption {
    PassOption { name, kind, help }
}

pub const COUNT: Kind = Kind::Number(0..=u32::MAX as i64);
const COUNT_OR_NO_LIMIT: Kind = Kind::Number(-1..=i64::MAX);

pub const OPTIMISER_OPTIONS: &[PassOption] = &[
    option("always", Kind::Switch, "ignore the cost model and the size checks"),
    option("tile", Kind::Number(1..=TILE_LIMIT), "the size of every tile"),
    option("fp", Kind::Choice(&["strict", "contract", "fast"]), "how far results may differ"),
    option("cpu", Kind::Text, "the processor, as the C compiler names it"),
    option("threads", Kind::Switch, "use threads, unless it is false"),
];

/// Every pass, in the order of `--help`.
pub fn all() -> impl Iterator<Item = &'static Pass> {
    [GENERAL, super::affine::PASSES, super::memory::PASSES, super::buffers::PASSES, super::tensors::PASSES]
        .into_iter()
        .flatten()
}

static GENERAL: &[Pass] = &[
    Pass {
        name: "canonicalize",
        summary: "Fold constants, simplify operations and remove dead code",
        scope: Scope::Anything,
        options: &[
            option("top-down", Kind::Switch, "start each round at the first operation"),
            option("region-simplify", Kind::Choice(&["disabled", "normal", "aggressive"]), "how far blocks change"),
            option("max-iterations", COUNT_OR_NO_LIMIT, "the most rounds, or -1"),
            option("max-num-rewrites", COUNT_OR_NO_LIMIT, "the most rewrites in a round, or -1"),
            option("test-convergence", Kind::Switch, "fail if the last round still changed something"),
            option("disable-patterns", Kind::Text, "patterns to leave out, with commas between"),
            option("enable-patterns", Kind::Text, "the only patterns to use"),
        ],
        run: canonicalize,
    },
    Pass {
        name: "cse",
        summary: "Merge operations that compute the same value",
        scope: Scope::Anything,
        options: &[],
        run: |on| on.on_each(transforms::cse),
    },
    Pass {
        name: "gpu-kernel-outlining",
        summary: "Move the body of each gpu.launch into a gpu.func",
        scope: Scope::SymbolTable,
        options: &[],
        run: |on| on.on_each(transforms::outline_kernels),
    },
    Pass {
        name: "inline",
        summary: "Replace calls by the bodies of their callees",
        scope: Scope::SymbolTable,
        options: &[
            option("default-pipeline", Kind::Choice(&["canonicalize", ""]), "what simplifies each function, if any"),
            option("max-iterations", COUNT, "the most times that a function is searched for calls"),
            option("inlining-threshold", COUNT, "the largest callee, in percent of its caller"),
        ],
        run: inline,
    },
    Pass {
        name: "symbol-dce",
        summary: "Remove private functions and globals that nothing uses",
        scope: Scope::SymbolTable,
        options: &[],
        run: |on| on.on_each(transforms::symbol_dce),
    },
    Pass {
        name: "lower-affine",
        summary: "Rewrite affine operations as scf, arith, memref and vector ones",
        scope: Scope::Anything,
        options: &[],
        run: |on| on.on_each(transforms::lower_affine),
    },
    Pass {
        name: "convert-scf-to-cf",
        summary: "Rewrite scf operations as blocks and branches",
        scope: Scope::Anything,
        options: &[],
        run: |on| on.on_each(transforms::convert_scf_to_cf),
    },
    Pass {
        name: "lw-optimize-loops",
        summary: "Schedule, tile, vectorise and thread loop nests, as -O3 does",
        scope: Scope::TopModule,
        options: OPTIMISER_OPTIONS,
        run: optimize_loops,
    },
];

impl Pass {
    pub fn help(&self) -> String {
        let lines =
            self.options.iter().map(|PassOption { name, kind, help }| format!("\n  {name}={}: {help}", kind.form()));
        self.summary.to_owned() + &lines.collect::<String>()
    }
}

fn canonicalize(on: Invocation) -> Result<(), Diagnostic> {
    let settings = on.settings;
    let default = CanonicalizeOptions::default();
    let limit = |name, default| settings.number::<i64>(name).map_or(default, |count| count.try_into().ok());
    let list =
        |name| settings.text(name).into_iter().flat_map(|text| text.split_terminator(',')).map(String::from).collect();
    let options = CanonicalizeOptions {
        top_down: settings.switch("top-down").unwrap_or(default.top_down),
        region_simplify: match settings.text("region-simplify") {
            None => default.region_simplify,
            Some("disabled") => RegionSimplify::Disabled,
            Some("aggressive") => RegionSimplify::Aggressive,
            Some(_) => RegionSimplify::Normal,
        },
        max_iterations: limit("max-iterations", default.max_iterations),
        max_rewrites: limit("max-num-rewrites", default.max_rewrites),
        test_convergence: settings.switch("test-convergence").unwrap_or(default.test_convergence),
        disable_patterns: list("disable-patterns"),
        enable_patterns: list("enable-patterns"),
    };
    on.on_each(|module, root| transforms::canonicalize(module, root, &options))
}

fn inline(on: Invocation) -> Result<(), Diagnostic> {
    let settings = on.settings;
    let default = InlineOptions::default();
    let options = InlineOptions {
        canonicalize: settings.text("default-pipeline") != Some(""),
        max_iterations: settings.number("max-iterations").unwrap_or(default.max_iterations),
        threshold: settings.number("inlining-threshold"),
        ..default
    };
    on.on_each(|module, root| transforms::inline(module, root, &options))
}

pub fn optimize_loops(Invocation { module, settings, remarks, .. }: Invocation) -> Result<(), Diagnostic> {
    let fp = settings.text("fp").and_then(|mode| Fp::from_str(mode, false).ok());
    let options = loopwright_loops::Options {
        rival: Default::default(),
        measures: false,
        device: None,
        cpu: Host::new(settings.text("cpu").unwrap_or(NATIVE))?.cpu().clone(),
        floating_point: fp.map(Into::into).unwrap_or_default(),
        threads: settings.switch("threads").unwrap_or(true),
        always: settings.switch("always").unwrap_or(false),
        tile: settings.number("tile"),
    };
    remarks.extend(loopwright_loops::optimise(module, &options).iter().map(|report| report.remark()));
    Ok(())
}
