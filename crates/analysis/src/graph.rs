//! Cycles in directed graphs, such as those of calls and of branches.

use std::hash::Hash;

use loopwright_ir::{Block, Module, Op, Region};
use rustc_hash::{FxHashMap, FxHashSet};

/// A largest set of nodes that all reach each other.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Component<N> {
    pub members: Vec<N>,
    /// False for one node without an edge to itself.
    pub is_cycle: bool,
}

/// The blocks of `region` that branches can lead back to.
pub fn blocks_in_cycles(module: &Module, region: Region) -> FxHashSet<Block> {
    let successors = |block| module.last_op(block).map_or(&[][..], |last| module.successors(last));
    let cycles = components(module.blocks(region), successors).into_iter().filter(|component| component.is_cycle);
    cycles.flat_map(|component| component.members).collect()
}

/// Those of all the regions in `root`.
pub fn all_blocks_in_cycles(module: &Module, root: Op) -> FxHashSet<Block> {
    let regions = module.descendants(root).into_iter().flat_map(|op| module.regions(op));
    regions
        .filter(|&&region| module.blocks(region).nth(1).is_some())
        .flat_map(|&region| blocks_in_cycles(module, region))
        .collect()
}

/// The strongly connected components, each after all that it reaches. This is Tarjan's algorithm without recursion.
pub fn components<'g, N: Copy + Eq + Hash + 'g>(
    nodes: impl IntoIterator<Item = N>,
    successors: impl Fn(N) -> &'g [N],
) -> Vec<Component<N>> {
    /// A node on the path of the search. Positions are those in `open`.
    struct Visit<'g, N> {
        position: usize,
        lowest: usize,
        rest: &'g [N],
    }
    const CLOSED: usize = usize::MAX;

    let mut found = Vec::new();
    let mut positions: FxHashMap<N, usize> = FxHashMap::default();
    let mut open = Vec::new();
    let mut path: Vec<Visit<N>> = Vec::new();
    let mut roots = nodes.into_iter();
    loop {
        let next = match path.last_mut() {
            Some(visit) => visit.rest.split_off_first().copied(),
            None => roots.next(),
        };
        let reached = if let Some(node) = next {
            let Some(&position) = positions.get(&node) else {
                positions.insert(node, open.len());
                path.push(Visit { position: open.len(), lowest: open.len(), rest: successors(node) });
                open.push(node);
                continue;
            };
            position
        } else {
            let Some(visit) = path.pop() else { return found };
            if visit.lowest == visit.position {
                let members = open.split_off(visit.position);
                positions.extend(members.iter().map(|&member| (member, CLOSED)));
                let is_cycle = members.len() > 1 || successors(members[0]).contains(&members[0]);
                found.push(Component { members, is_cycle });
            }
            visit.lowest
        };
        if let Some(visit) = path.last_mut() {
            visit.lowest = visit.lowest.min(reached);
        }
    }
}
