//! Which passes run, in what order and on which operations: from flags, or from `--pass-pipeline`.
//!
//! A nested pipeline is flattened, so each pass visits all its operations before the next begins. They are isolated
//! from each other, so the result is the same as if each went through all the passes in turn.

use loopwright_ir::{Diagnostic, Module, Op, OpDef, Severity, Traits};

use super::flags::Flags;
use super::options::{Settings, split_outside_brackets};
use super::passes::{self, Invocation, Pass, Scope};
use crate::failure::{error, nearest};

const ANY: &str = "any";
const DEPTH_LIMIT: usize = 64;

pub struct Step {
    pub pass: &'static Pass,
    pub settings: Settings,
    /// The way down from the top module. `None` stands for any operation that is isolated from above.
    anchors: Vec<Option<&'static OpDef>>,
}

impl Step {
    /// Adds the pass's warnings to `said`, and its remarks if those are wanted.
    pub fn run(&self, module: &mut Module, wants_remarks: bool, said: &mut Vec<Diagnostic>) -> Result<(), Diagnostic> {
        let (mut remarks, roots) = (Vec::new(), &self.targets(module));
        (self.pass.run)(Invocation { module, roots, settings: &self.settings, remarks: &mut remarks, wants_remarks })?;
        said.extend(remarks.into_iter().filter(|each| wants_remarks || each.severity != Severity::Remark));
        Ok(())
    }

    /// The operations that the pass runs on.
    fn targets(&self, module: &Module) -> Vec<Op> {
        let mut targets = vec![module.root()];
        if self.pass.scope == Scope::Program {
            return targets;
        }
        for anchor in &self.anchors {
            let fits = |&op: &Op| {
                module.def(op).is_some_and(|def| anchor.map_or(can_anchor(def), |anchor| anchor.name == def.name))
            };
            targets = targets.iter().flat_map(|&op| module.children(op)).filter(fits).collect();
        }
        targets.retain(|&op| self.pass.scope != Scope::SymbolTable || module.has(op, Traits::SYMBOL_TABLE));
        targets
    }
}

fn can_anchor(def: &OpDef) -> bool {
    def.traits.contains(Traits::ISOLATED)
}

pub fn read(flags: &Flags) -> Result<Vec<Step>, Diagnostic> {
    let Some(pipeline) = &flags.pass_pipeline else {
        return flags.passes.0.iter().map(|(pass, options)| step(pass, options, &[])).collect();
    };
    if !flags.passes.0.is_empty() {
        return Err(error("--pass-pipeline and passes as flags cannot be used together"));
    }
    of_pipeline(pipeline, false)
}

/// If it `may_be_bare`, the pipeline need not start from the top module.
pub fn of_pipeline(pipeline: &str, may_be_bare: bool) -> Result<Vec<Step>, Diagnostic> {
    let top = loopwright_dialects::registry().root().name;
    let mut steps = Vec::new();
    match split_outside_brackets(pipeline, |character| character == ',')?[..] {
        [] => {}
        [only]
            if let Some((anchor, inner)) = nested(only)
                && [top, ANY].contains(&anchor) =>
        {
            read_list(inner, &[], &mut steps)?;
        }
        _ if may_be_bare => read_list(pipeline, &[], &mut steps)?,
        _ => {
            let help = format!("write '{top}({pipeline})'");
            return Err(error(format!("a pipeline must start from '{top}'")).with_help(help));
        }
    }
    Ok(steps)
}

/// list ::= (item (`,` item)*)?    item ::= operation `(` list `)` | pass (`{` options `}`)?
fn read_list(text: &str, anchors: &[Option<&'static OpDef>], steps: &mut Vec<Step>) -> Result<(), Diagnostic> {
    if anchors.len() > DEPTH_LIMIT {
        return Err(error(format!("the pipeline nests more than {DEPTH_LIMIT} deep")));
    }
    for item in split_outside_brackets(text, |character| character == ',')? {
        if let Some((name, inner)) = nested(item) {
            read_list(inner, &[anchors, &[anchor(name)?]].concat(), steps)?;
        } else {
            let (name, options) = item.split_at(item.find('{').unwrap_or(item.len()));
            steps.push(step(find_pass(name.trim())?, options, anchors)?);
        }
    }
    Ok(())
}

fn nested(item: &str) -> Option<(&str, &str)> {
    let (name, inner) = item.strip_suffix(')')?.split_once('(')?;
    (!name.contains('{')).then_some((name.trim(), inner))
}

fn anchor(name: &str) -> Result<Option<&'static OpDef>, Diagnostic> {
    match loopwright_dialects::registry().get(name).filter(|def| can_anchor(def)) {
        None if name != ANY => Err(error(format!("passes cannot be nested under '{name}'"))
            .with_help("name an operation that is isolated from above, such as 'func.func', or write 'any'")),
        def => Ok(def),
    }
}

fn find_pass(name: &str) -> Result<&'static Pass, Diagnostic> {
    passes::all().find(|pass| pass.name == name).ok_or_else(|| {
        let help = match nearest(name, passes::all().map(|pass| pass.name)) {
            Some(near) => format!("did you mean '{near}'?"),
            None => "`loopwright opt --help` lists the passes".into(),
        };
        error(format!("there is no pass '{name}'")).with_help(help)
    })
}

fn step(pass: &'static Pass, options: &str, anchors: &[Option<&'static OpDef>]) -> Result<Step, Diagnostic> {
    let needs = match (pass.scope, anchors.last()) {
        (Scope::SymbolTable, Some(Some(def))) if !def.traits.contains(Traits::SYMBOL_TABLE) => "a symbol table",
        (Scope::TopModule, Some(_)) => "the top module",
        _ => {
            let settings = Settings::parse(pass.name, pass.options, options)?;
            return Ok(Step { pass, settings, anchors: anchors.into() });
        }
    };
    let name = pass.name;
    Err(error(format!("the pass '{name}' runs on {needs}")).with_help(format!("write 'builtin.module({name})'")))
}
