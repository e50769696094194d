//! Chooses among the schedules of a model, and makes the first that can be proved and generated into a kernel.

use loopwright_dialects::func;
use loopwright_ir::{Module, OpView, Value};

use crate::describe::Description;
use crate::generate::generate;
use crate::kernel::QUOTA;
use crate::model::Dependences;
use crate::prepare::PreparedNest;
use crate::schedule::{self, Tree};
use crate::{Obstacle, Options, Step, cpu, rival};

pub struct Maker<'a> {
    pub source: func::Func,
    pub shifted: &'a [(Value, usize)],
    pub nests: &'a [PreparedNest],
    pub options: &'a Options,
}

pub struct Made {
    pub kernel: func::Func,
    pub schedule: Tree,
    /// For each nest.
    pub steps: Vec<Vec<Step>>,
    pub is_gain: bool,
    /// Why the host compiler makes faster code of the source.
    pub loss: Option<Obstacle>,
    pub least_work: u32,
    pub long_runs: Option<cpu::Demand>,
}

type Result<T> = std::result::Result<T, Obstacle>;

impl Maker<'_> {
    pub fn best(&self, module: &mut Module, dependences: &Dependences) -> Result<Made> {
        dependences.context.renew(QUOTA);
        // isl would put the loops that reuse the copies of a temporary inside the one that has them.
        let has_copies = dependences.model.arrays.iter().any(|array| array.is_copies);
        let first = if has_copies { schedule::source_order(dependences) } else { schedule::by_isl(dependences) };
        first.map_err(Obstacle::from).and_then(|tree| self.starting_from(module, tree, dependences)).or_else(|_| {
            let tree = in_source_order(dependences)?;
            match self.with_triangles(module, &tree, dependences) {
                Some(made) => Ok(made),
                None => self.make(module, &self.mapped(module, tree, dependences)?, dependences),
            }
        })
    }

    /// isl's scheduler finds deeper bands, but may bury in them a loop that the source's order leaves free to be
    /// vectorised.
    fn starting_from(&self, module: &mut Module, tree: Tree, dependences: &Dependences) -> Result<Made> {
        if let Some(made) = self.with_triangles(module, &tree, dependences) {
            return Ok(made);
        }
        let (tree, model) = (self.mapped(module, tree, dependences)?, dependences.model);
        let rival = || self.mapped(module, in_source_order(dependences).ok()?, dependences).ok();
        let rival = cpu::has_slow_loop(&tree, model).then(rival).flatten();
        let tree = rival.filter(|rival| cpu::is_clearly_faster(rival, &tree, model)).unwrap_or(tree);
        self.make(module, &tree, dependences)
    }

    fn with_triangles(&self, module: &mut Module, tree: &Tree, whole: &Dependences) -> Option<Made> {
        let cut = |module: &Module, tree: &Tree| {
            whole.context.renew(QUOTA);
            cpu::cut_triangles(module, tree, whole, self.options).ok()?
        };
        let make = |module: &mut Module, (model, tree)| {
            let dependences = whole.clone().between_parts(&model).ok()?;
            self.make(module, &self.mapped(module, tree, &dependences).ok()?, &dependences).ok()
        };
        let parts = cut(module, tree)?;
        make(module, parts).or_else(|| {
            whole.context.renew(QUOTA);
            let parts = cut(module, &schedule::for_any_size(whole).ok()??)?;
            make(module, parts)
        })
    }

    fn mapped(&self, module: &Module, tree: Tree, dependences: &Dependences) -> Result<Tree> {
        dependences.context.renew(QUOTA);
        Ok(cpu::map(module, tree, dependences, self.options)?)
    }

    /// Of a kernel that is not to be used.
    pub fn erase_leftovers(&self, module: &mut Module) {
        while let Some(leftover) = module.previous_op(self.source.op()) {
            module.erase_op(leftover);
        }
    }

    fn make(&self, module: &mut Module, tree: &Tree, dependences: &Dependences) -> Result<Made> {
        let (model, context) = (dependences.model, dependences.context);
        self.erase_leftovers(module);
        context.renew(QUOTA);
        let is_legal = schedule::is_legal(tree, dependences)?;
        debug_assert!(is_legal, "the mapping made an illegal schedule: {tree:#?}");
        if !is_legal {
            return Err(Obstacle::new("its new order could not be proved to respect its dependences"));
        }
        let loops = schedule::generate_loops(tree, model, context)?;
        let generated = generate(module, self.source, model, &loops, self.shifted)?;
        let achieved = cpu::apply_roles(module, &generated, &loops.members, self.options)?;
        let description = Description { module, model, tree, members: &loops.members, achieved: &achieved };
        Ok(Made {
            kernel: generated.kernel,
            schedule: tree.clone(),
            steps: description.steps_of(self.nests),
            is_gain: description.is_gain(),
            loss: rival::loss(&description, self.options),
            least_work: cpu::least_work(tree, &achieved, self.options),
            long_runs: cpu::long_runs(tree, model),
        })
    }
}

fn in_source_order(dependences: &Dependences) -> Result<Tree> {
    dependences.context.renew(QUOTA);
    Ok(schedule::source_order(dependences)?)
}
