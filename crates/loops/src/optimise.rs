//! The optimiser's driver: tries the largest regions first, and smaller ones where those fail.

use std::collections::BTreeSet;

use loopwright_dialects::{func, gpu};
use loopwright_ir::{Module, Op, OpView, Position, Value};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::kernel::{self, Kernel, Refusal};
use crate::outline::{self, Detached};
use crate::region::{self, Region};
use crate::{NestReport, Obstacle, Options, Outcome, contract};

/// Analyses recurse along chains of operations, whose length the size limit of a region bounds.
const STACK_BYTES: usize = 64 << 20;

/// Optimises every loop nest that it can, and reports on each in the order of the source.
pub fn optimise(module: &mut Module, options: &Options) -> Vec<NestReport> {
    contract::fuse_multiply_adds(module, module.root(), options);
    let ops = module.descendants(module.root());
    let mut driver = Driver {
        symbols: ops.iter().filter_map(|&op| module.symbol_name(op)).map(|name| name.to_vec()).collect(),
        kernel_counts: FxHashMap::default(),
        replaced: FxHashMap::default(),
        blamed: FxHashMap::default(),
        reports: Vec::new(),
        pending: Vec::new(),
    };
    let functions = ops.into_iter().filter_map(|op| module.cast::<func::Func>(op));
    for function in functions.filter(|function| !gpu::is_device_code(module, function.op())).collect::<Vec<_>>() {
        for branch in region::backward_branches(module, function) {
            let obstacle = Obstacle::new("it is made of branches").advise("write it with `scf.for` or `affine.for`");
            driver.report(module, function, branch, Outcome::Unchanged(obstacle));
        }
        driver.pending.extend(region::find(module, function, function.op()));
    }

    while !driver.pending.is_empty() {
        let regions = std::mem::take(&mut driver.pending);
        let detached: Vec<_> = regions.iter().map(|region| driver.detach(module, region)).collect();
        let kernels = in_parallel(detached, |each| kernel::build(each?, options));
        for (region, kernel) in regions.into_iter().zip(kernels) {
            driver.conclude(module, region, kernel);
        }
    }
    driver.reports.sort_by_key(|report| report.position);
    driver.reports
}

/// Does `work` on each item, on threads with large stacks if those can be had.
pub fn in_parallel<T: Send, R: Send>(items: Vec<T>, work: impl Fn(T) -> R + Send + Sync) -> Vec<R> {
    static POOL: std::sync::LazyLock<Option<rayon::ThreadPool>> =
        std::sync::LazyLock::new(|| rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build().ok());
    match (!items.is_empty()).then(|| POOL.as_ref()).flatten() {
        Some(pool) => pool.install(|| items.into_par_iter().map(work).collect()),
        None => items.into_iter().map(work).collect(),
    }
}

struct Driver {
    /// Every symbol name of the source.
    symbols: BTreeSet<Vec<u8>>,
    kernel_counts: FxHashMap<func::Func, usize>,
    /// The results of optimised loops, and what stands for them now. A detached region may still name the old ones.
    replaced: FxHashMap<Value, Value>,
    /// What stopped each loop that was left alone. The loops inside it get no remark for the same thing.
    blamed: FxHashMap<Op, Option<Position>>,
    reports: Vec<NestReport>,
    pending: Vec<Region>,
}

impl Driver {
    fn detach(&mut self, module: &mut Module, region: &Region) -> Result<Detached, Obstacle> {
        region.screen(module)?;
        region.hoist_invariants(module);
        Ok(outline::detach(module, region, self.fresh_name(module, region.function)))
    }

    /// A name that no symbol begins with, so that the kernel's helpers can extend it.
    fn fresh_name(&mut self, module: &Module, function: func::Func) -> Vec<u8> {
        let count = self.kernel_counts.entry(function).or_default();
        loop {
            *count += 1;
            let name = [function.name(module), format!(".kernel{count}").as_bytes()].concat();
            if !self.symbols.range(name.clone()..).next().is_some_and(|symbol| symbol.starts_with(&name)) {
                return name;
            }
        }
    }

    fn conclude(&mut self, module: &mut Module, region: Region, kernel: Result<Kernel, Refusal>) {
        match (kernel, &region.loops[..]) {
            (Ok(mut kernel), _) => {
                for capture in &mut kernel.captures {
                    *capture = self.replaced.get(capture).copied().unwrap_or(*capture);
                }
                self.replaced.extend(outline::attach(module, &region, &kernel));
                for (&nest, (_, outcome)) in region.loops.iter().zip(kernel.nests) {
                    self.report(module, region.function, nest, outcome);
                }
            }
            (Err(Refusal::TooSmall), nests) => {
                for &nest in nests {
                    self.report(
                        module,
                        region.function,
                        nest,
                        Outcome::Unchanged(Obstacle::new("it does too little work to gain anything")),
                    );
                }
            }
            (Err(Refusal::Obstacle(obstacle)), &[nest]) => {
                // The loops inside may do better alone: the counters and whatever else this one computes are then
                // their parameters.
                self.pending.extend(region::find(module, region.function, nest));
                let is_repeated = |outer| {
                    self.blamed.get(&outer).is_some_and(|&blamed| blamed.is_some() && blamed == obstacle.position)
                };
                let is_repeated = module.ancestors(nest).any(is_repeated);
                self.blamed.insert(nest, obstacle.position);
                if !is_repeated {
                    self.report(module, region.function, nest, Outcome::Unchanged(obstacle));
                }
            }
            (Err(_), nests) => self.pending.extend(nests.iter().map(|&nest| Region { loops: vec![nest], ..region })),
        }
    }

    fn report(&mut self, module: &Module, function: func::Func, nest: Op, outcome: Outcome) {
        let function = String::from_utf8_lossy(function.name(module)).into();
        self.reports.push(NestReport { position: module.position(nest), function, outcome });
    }
}
