//! Carries out a plan. The flags come first, while the blocks and their dominance are still those that were analysed.

mod boundaries;
pub(crate) mod carry;
pub(crate) mod free;
mod tables;
mod values;
mod written;

use loopwright_dialects::cf;
use loopwright_ir::{Block, Builder, Diagnostic, InsertionPoint, Module, OpState, Region};
use rustc_hash::FxHashMap;

use super::FreeOptions;
use super::analyse::Place;
use super::decide::{Flag, Plan};
use super::program::Program;
use free::Freer;
use tables::Shadows;
use values::Values;

pub fn rewrite(
    module: &mut Module,
    mut program: Program,
    plan: &Plan,
    options: &FreeOptions,
) -> Result<(), Diagnostic> {
    let Plan { edits, flags } = plan;
    let frees: Vec<_> = edits.frees.iter().filter(|free| free.condition != Flag::FALSE).collect();
    let mut points = FxHashMap::default();
    for free in &frees {
        points.entry(free.place).or_insert_with(|| existing_point(module, free.place));
    }

    let needed = values::needed_terms(flags, edits.conditions(&program));
    let returns = boundaries::separate(module, &mut program, plan, &needed);
    let mut freer = Freer { values: Values::new(module, &program, flags, &needed), options };

    let shadows = Shadows::new(module, &mut freer, &edits.tables);
    for free in frees {
        let point = points.get_mut(&free.place).expect("each place was entered");
        let point = *point.get_or_insert_with(|| split_edge(module, free.place));
        let mut builder = Builder { location: module.location(free.place.operation(module)).clone(), point, module };
        if !shadows.free_table(&mut builder, &mut freer, free.value) {
            freer.free_if(&mut builder, free.value, free.condition);
        }
    }
    boundaries::copy_results(module, &mut freer.values, &returns)?;
    written::restrict(module, &mut freer.values, edits);
    Ok(())
}

/// Where the code for `place` goes, unless that takes a new block between two others.
fn existing_point(module: &mut Module, place: Place) -> Option<InsertionPoint> {
    let block = match place {
        Place::After(op) => return Some(Builder::after(module, op).point),
        Place::Start(block) => block,
        Place::Edge(branch, edge) => {
            Some(module.successors(branch)[edge]).filter(|&to| module.incoming(to).len() == 1)?
        }
        Place::Skipped(region) => fill(module, region),
    };
    Some(InsertionPoint { block, before: module.first_op(block) })
}

/// Gives an empty region a block that does nothing.
fn fill(module: &mut Module, region: Region) -> Block {
    let owner = module.region_owner(region).expect("the region is in an operation");
    let (block, location) = (module.create_block(&[]), module.location(owner).clone());
    module.insert_block(block, region, None);
    let terminator =
        module.def(owner).and_then(|def| def.implicit_terminator).expect("what may be left out has a default");
    Builder::at_end(module, block, location).create(OpState::new(terminator));
    block
}

fn split_edge(module: &mut Module, place: Place) -> InsertionPoint {
    let Place::Edge(branch, edge) = place else { unreachable!("every other place has a point already") };
    let (mut successors, block) = (module.successors(branch).to_vec(), module.create_block(&[]));
    let from = module.parent_block(branch).expect("the branch is in a block");
    module.insert_block(block, module.parent_region(from).expect("it is in a region"), module.next_block(from));
    let passed = carry::take_passed(module, branch, edge);
    let (target, location) = (std::mem::replace(&mut successors[edge], block), module.location(branch).clone());
    module.set_successors(branch, &successors);
    cf::Br::build(&mut Builder::at_end(module, block, location), target, &passed);
    InsertionPoint { block, before: module.first_op(block) }
}
