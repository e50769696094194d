//! Finds the runs of loop nests that are offered to the optimiser, and the edges by which their loops end.

use loopwright_ir::Position;
use rustc_hash::FxHashSet;

use crate::function::{Function, Use};
use crate::unit::Unit;

/// One loop, or several with only straight code between them. It is entered at the first one's header.
#[derive(Clone)]
pub struct Region {
    /// The number of its function in the unit.
    pub function: usize,
    /// The header of each loop.
    pub nests: Vec<Position>,
    pub(crate) loops: Vec<usize>,
}

/// An edge between blocks.
pub(crate) type Edge = (usize, usize);

/// The longest way to the end of the program that is taken for a failure's.
const LONGEST_FAILURE: u32 = 6;

impl Unit<'_> {
    /// The largest regions of all functions.
    pub fn regions(&self) -> Vec<Region> {
        (0..self.functions.len()).flat_map(|function| self.runs(function, None)).collect()
    }

    /// What to try if `region` fails: its nests alone, or the loops within its only nest.
    pub fn smaller(&self, region: &Region) -> Vec<Region> {
        match region.loops[..] {
            [only] => self.runs(region.function, Some(only)),
            _ => region.loops.iter().map(|&each| self.region(region.function, vec![each])).collect(),
        }
    }

    fn region(&self, number: usize, loops: Vec<usize>) -> Region {
        let function = &self.functions[number];
        let nests = loops.iter().map(|&each| self.position(function.body(function.flow.loops[each].header)[0].offset));
        Region { function: number, nests: nests.collect(), loops }
    }

    fn runs(&self, number: usize, parent: Option<usize>) -> Vec<Region> {
        let (function, mut runs) = (&self.functions[number], Vec::<Vec<usize>>::new());
        let loops = &function.flow.loops;
        let outermost = || (0..loops.len()).filter(|&each| loops[each].parent.is_none()).collect();
        for each in parent.map_or_else(outermost, |parent| loops[parent].children.clone()) {
            let follows =
                |run: &&mut Vec<usize>| function.way_on(run[run.len() - 1]).is_some_and(|(_, next)| next == each);
            match runs.last_mut().filter(follows) {
                Some(run) => run.push(each),
                None => runs.push(vec![each]),
            }
        }
        runs.into_iter().map(|run| self.region(number, run)).collect()
    }
}

impl<'t> Function<'t> {
    /// Whether a block soon ends in `unreachable` or an exception, as one that reports an index out of bounds does.
    fn fails(&self, block: usize, steps: u32) -> bool {
        let next = &self.flow.successors[block];
        match self.terminator(block).opcode {
            "unreachable" | "resume" => true,
            "invoke" | "br" => {
                steps > 0
                    && next
                        .iter()
                        .take(1 + usize::from(self.terminator(block).opcode == "br"))
                        .all(|&next| self.fails(next, steps - 1))
            }
            _ => false,
        }
    }

    /// The edge by which a loop ends when nothing fails. `None` if there are several, or it leaves an inner loop too.
    pub(crate) fn exit(&self, each: usize) -> Option<Edge> {
        let (flow, header) = (&self.flow, self.flow.loops[each].header);
        let edges =
            flow.loops[each].blocks.iter().flat_map(|&from| flow.successors[from].iter().map(move |&to| (from, to)));
        let (failures, others): (Vec<_>, Vec<_>) =
            edges.filter(|&(_, to)| !flow.contains(each, to)).partition(|&(_, to)| self.fails(to, LONGEST_FAILURE));
        let exit = match others[..] {
            // The program may end with a call of `exit` after its loops.
            [] => failures
                .into_iter()
                .max_by_key(|&(from, _)| (flow.successors[from].contains(&header), from == header))?,
            [only] => only,
            _ => return None,
        };
        (flow.loop_of[exit.0] == Some(each) && self.terminator(exit.0).opcode == "br").then_some(exit)
    }

    /// The straight code that follows a loop, and the loop that only this code leads to.
    fn way_on(&self, each: usize) -> Option<(Vec<usize>, usize)> {
        let (flow, (mut from, mut block), mut between) = (&self.flow, self.exit(each)?, Vec::new());
        loop {
            let next = flow.headed_by(block);
            let mut entries =
                flow.predecessors[block].iter().filter(|&&own| next.is_none_or(|next| !flow.contains(next, own)));
            entries.all(|&entry| entry == from).then_some(())?;
            if let Some(next) = next {
                return Some((between, next));
            }
            let calls = self.body(block).iter().filter(|instruction| instruction.opcode == "call");
            let is_light = calls.into_iter().all(|call| self.callee(call).is_some_and(crate::lower::is_known_function));
            let &[successor] = &flow.successors[block][..] else { return None };
            is_light.then(|| between.push(block))?;
            (from, block) = (block, successor);
        }
    }

    pub(crate) fn blocks_of(&self, region: &Region) -> FxHashSet<usize> {
        let between =
            region.loops[..region.loops.len() - 1].iter().flat_map(|&each| self.way_on(each)).flat_map(|way| way.0);
        region.loops.iter().flat_map(|&each| &self.flow.loops[each].blocks).copied().chain(between).collect()
    }
}

/// Tells which uses of a region's values come after it.
pub(crate) struct Beyond<'a> {
    blocks: &'a FxHashSet<usize>,
    exit: Edge,
    after_exit: Vec<bool>,
    after_failure: Vec<bool>,
}

impl<'a> Beyond<'a> {
    pub fn new(function: &Function, blocks: &'a FxHashSet<usize>, header: usize, exit: Edge) -> Self {
        let edges = blocks.iter().flat_map(|&from| function.flow.successors[from].iter().map(move |&to| (from, to)));
        let failures = edges.filter(|&edge| edge != exit && !blocks.contains(&edge.1)).map(|(_, to)| to);
        let after_failure = function.flow.reach(failures, header);
        Self { blocks, exit, after_exit: function.flow.reach([exit.1], header), after_failure }
    }

    pub fn holds(&self, function: &Function, each: &Use) -> bool {
        (each.block, function.instructions[each.instruction].block) == self.exit || self.holds_block(each.block)
    }

    pub fn holds_block(&self, block: usize) -> bool {
        !self.blocks.contains(&block) && self.after_exit[block]
    }

    /// Whether a failure inside the region leads there too.
    pub fn is_shared(&self, each: &Use) -> bool {
        self.after_failure[each.block]
    }
}
