//! The optimiser's driver: tries the largest regions first, and smaller ones where those fail.

use std::collections::BTreeSet;

use loopwright_dialects::{func, gpu};
use loopwright_ir::{Module, Op, OpView, Position, Value};
use loopwright_transforms::Fingerprint;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::kernel::{self, Kernel, Refusal};
use crate::outline::{self, Detached};
use crate::region::{self, Region};
use crate::{NestReport, Obstacle, Options, Outcome, Step, contract};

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
        let (twins, distinct) =
            find_twins(detached.into_iter().zip(regions.iter().map(|region| module.parent_op(region.function.op()))));
        let kernels = in_parallel(distinct, |each| kernel::build(each?, options));
        let mut unused = 0..;
        for (region, twin) in regions.into_iter().zip(twins) {
            match twin {
                Some(Twin { first, captures }) => driver.conclude_twin(module, region, &kernels[first], captures),
                None => driver.conclude(module, region, &kernels[unused.next().expect("it is endless")]),
            }
        }
    }
    driver.reports.sort_by_key(|report| report.position);
    driver.reports
}

/// A region that does just what an earlier one does, to other values.
struct Twin {
    /// The number of that one among the distinct regions.
    first: usize,
    captures: Vec<Value>,
}

type Candidate = Result<Detached, Obstacle>;

/// Which of the regions are twins, and the others. Each comes with the symbol table that its kernel would go into.
fn find_twins(all: impl Iterator<Item = (Candidate, Option<Op>)>) -> (Vec<Option<Twin>>, Vec<Candidate>) {
    let (mut firsts, mut twins, mut distinct) = (FxHashMap::default(), Vec::new(), Vec::new());
    for (candidate, table) in all {
        let fingerprint = candidate.as_ref().ok().and_then(|each| Fingerprint::of(&each.module, each.function.op()));
        let first = fingerprint
            .map_or(distinct.len(), |fingerprint| *firsts.entry((table, fingerprint)).or_insert(distinct.len()));
        match candidate {
            Ok(Detached { captures, .. }) if first < distinct.len() => twins.push(Some(Twin { first, captures })),
            _ => {
                twins.push(None);
                distinct.push(candidate);
            }
        }
    }
    (twins, distinct)
}

/// Does `work` on each item, on threads with large stacks if those can be had.
pub fn in_parallel<T: Send, R: Send>(items: Vec<T>, work: impl Fn(T) -> R + Send + Sync) -> Vec<R> {
    static POOL: std::sync::LazyLock<Option<rayon::ThreadPool>> =
        std::sync::LazyLock::new(|| rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build().ok());
    match (!items.is_empty()).then(|| POOL.as_ref()).flatten() {
        Some(pool) => pool.install(|| items.into_par_iter().with_max_len(1).map(work).collect()),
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

    fn call(&mut self, module: &mut Module, region: &Region, kernel: &Kernel, captures: &[Value]) {
        let captures: Vec<Value> =
            captures.iter().map(|capture| *self.replaced.get(capture).unwrap_or(capture)).collect();
        self.replaced.extend(outline::call(module, region, kernel, &captures));
    }

    fn conclude_twin(
        &mut self,
        module: &mut Module,
        region: Region,
        first: &Result<Kernel, Refusal>,
        captures: Vec<Value>,
    ) {
        let kernel = match first {
            Ok(kernel) => kernel,
            Err(Refusal::Obstacle(obstacle)) => {
                return self.conclude(
                    module,
                    region,
                    &Err(Obstacle { position: None, geometry: None, ..obstacle.clone() }.into()),
                );
            }
            Err(Refusal::TooSmall) => return self.conclude(module, region, first),
        };
        self.call(module, &region, kernel, &captures);
        for (&nest, (position, outcome)) in region.loops.iter().zip(&kernel.nests) {
            let mut outcome = outcome.clone();
            // The details name the first nest's variables.
            if let Outcome::Optimised { steps, guard, geometry, .. } = &mut outcome
                && let Some(position) = position.filter(|&position| Some(position) != module.position(nest))
            {
                steps.iter_mut().for_each(|step| step.detail.clear());
                steps.push(Step {
                    kind: "shared",
                    detail: format!("with the identical nest on line {}", position.line),
                });
                guard.clear();
                *geometry = None;
            }
            self.report(module, region.function, nest, outcome);
        }
    }

    fn conclude(&mut self, module: &mut Module, region: Region, kernel: &Result<Kernel, Refusal>) {
        match (kernel, &region.loops[..]) {
            (Ok(kernel), _) => {
                outline::import(module, &region, kernel);
                self.call(module, &region, kernel, &kernel.captures);
                for (&nest, (_, outcome)) in region.loops.iter().zip(&kernel.nests) {
                    self.report(module, region.function, nest, outcome.clone());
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
                    self.report(module, region.function, nest, Outcome::Unchanged(obstacle.clone()));
                }
            }
            (Err(_), nests) => self.pending.extend(nests.iter().map(|&nest| Region { loops: vec![nest], ..region })),
        }
    }

    fn report(&mut self, module: &Module, function: func::Func, nest: Op, outcome: Outcome) {
        // The loops of one `linalg` operation have one position, where one obstacle is enough.
        let position = module.position(nest);
        let is_same_place =
            |outer: Op| outer != nest && self.blamed.contains_key(&outer) && module.position(outer) == position;
        if matches!(outcome, Outcome::Unchanged(_)) && position.is_some() && module.ancestors(nest).any(is_same_place) {
            return;
        }
        let function = String::from_utf8_lossy(function.name(module)).into();
        self.reports.push(NestReport { position, function, outcome });
    }
}
