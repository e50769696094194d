//! What happened to each loop nest, for `explain` and `--remarks`.

use loopwright_ir::{Diagnostic, Module, Op, Position, Severity};

use crate::geometry::Geometry;

/// The remark on one outermost loop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NestReport {
    pub position: Option<Position>,
    pub function: String,
    pub outcome: Outcome,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Optimised {
        /// The function that holds the new loops.
        kernel: String,
        steps: Vec<Step>,
        /// What must hold at run time for the kernel to be called.
        guard: Vec<String>,
        geometry: Option<Box<Geometry>>,
    },
    Unchanged(Obstacle),
}

/// One transformation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    /// One word in the past tense, such as "tiled", "vectorised" or "threaded".
    pub kind: &'static str,
    /// Continues the sentence that `kind` begins. It may be empty.
    pub detail: String,
}

/// Why a nest stays as it was written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Obstacle {
    pub reason: String,
    /// The operation that is to blame, if one is.
    pub position: Option<Position>,
    pub advice: Option<String>,
    pub geometry: Option<Box<Geometry>>,
}

impl Obstacle {
    pub fn new(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), position: None, advice: None, geometry: None }
    }

    pub fn at(self, module: &Module, op: Op) -> Self {
        Self { position: module.position(op), ..self }
    }

    pub fn advise(self, advice: impl Into<String>) -> Self {
        Self { advice: Some(advice.into()), ..self }
    }
}

/// Puts the names that a front end gave to the values in `root` in quotes.
pub fn quote_names(module: &mut Module, root: Op) {
    for op in module.descendants(root) {
        let values = module.child_blocks(op).flat_map(|block| module.arguments(block)).chain(module.results(op));
        let names: Vec<_> =
            values.filter_map(|&value| Some((value, format!("`{}`", module.value_name(value)?)))).collect();
        names.into_iter().for_each(|(value, name)| module.set_value_name(value, &name));
    }
}

impl From<loopwright_isl::Error> for Obstacle {
    fn from(error: loopwright_isl::Error) -> Self {
        Self::new(error.to_string())
    }
}

impl NestReport {
    pub fn geometry(&self) -> Option<&Geometry> {
        let (Outcome::Optimised { geometry, .. } | Outcome::Unchanged(Obstacle { geometry, .. })) = &self.outcome;
        geometry.as_deref()
    }

    /// Every place that it names but its own.
    pub fn inner_positions(&mut self) -> impl Iterator<Item = &mut Option<Position>> {
        let (blamed, geometry) = match &mut self.outcome {
            Outcome::Optimised { geometry, .. } => (None, geometry),
            Outcome::Unchanged(Obstacle { position, geometry, .. }) => (Some(position), geometry),
        };
        let dependences = geometry.iter_mut().flat_map(|geometry| &mut geometry.dependences);
        dependences.flat_map(|each| [&mut each.source, &mut each.sink]).chain(blamed)
    }

    pub fn remark(&self) -> Diagnostic {
        let remark = |message: String| Diagnostic::new(Severity::Remark, self.position, message);
        match &self.outcome {
            Outcome::Optimised { steps, guard, .. } => {
                let mut kinds: Vec<_> = steps.iter().map(|step| step.kind).collect();
                kinds.dedup();
                let mut remark = remark(format!("nest in @{} optimised: {}", self.function, kinds.join(", ")));
                for step in steps.iter().filter(|step| !step.detail.is_empty()) {
                    remark = remark.with_note(None, format!("{} {}", step.kind, step.detail));
                }
                if guard.is_empty() {
                    return remark;
                }
                remark.with_note(None, format!("the new loops run only if {}", guard.join("; ")))
            }
            Outcome::Unchanged(obstacle) => {
                let mut remark = remark(format!("nest in @{} left as written: {}", self.function, obstacle.reason));
                if obstacle.position.is_some() && obstacle.position != self.position {
                    remark = remark.with_note(obstacle.position, "stopped by this");
                }
                Diagnostic { help: obstacle.advice.clone(), ..remark }
            }
        }
    }
}
