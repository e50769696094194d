//! Dominator trees against the definition: a block dominates those that the entry cannot reach without it.

use loopwright_ir::{Dominance, Module};

use crate::{parse, random};

/// A region in which block `n` branches to `edges[n]`.
fn graph(edges: &[Vec<usize>]) -> Module {
    let block = |(number, targets): (usize, &Vec<usize>)| {
        let targets: Vec<_> = targets.iter().map(|target| format!("^b{target}")).collect();
        format!("^b{number}: \"x.br\"()[{}] : () -> ()\n", targets.join(", "))
    };
    parse(&format!("\"x.r\"() ({{ {} }}) : () -> ()", edges.iter().enumerate().map(block).collect::<String>()))
}

fn reached(edges: &[Vec<usize>], without: Option<usize>) -> Vec<bool> {
    let (mut reached, mut pending) = (vec![false; edges.len()], vec![0]);
    while let Some(block) = pending.pop() {
        if Some(block) != without && !std::mem::replace(&mut reached[block], true) {
            pending.extend(&edges[block]);
        }
    }
    reached
}

#[test]
fn random_graphs() {
    let mut below = random(1);
    for _ in 0..500 {
        let count = 2 + below(14);
        let edges: Vec<Vec<_>> =
            (0..count).map(|_| (0..1 + below(2)).map(|_| 1 + below(count - 1)).collect()).collect();
        let module = graph(&edges);
        let blocks: Vec<_> = module.child_blocks(module.children(module.root()).next().unwrap()).collect();
        let dominance = Dominance::new(&module, module.root());
        for (first, &block) in blocks.iter().enumerate() {
            assert_eq!(dominance.is_reachable(block), reached(&edges, None)[first]);
            let dominated: Vec<_> = blocks.iter().map(|&other| !dominance.block_dominates(block, other)).collect();
            assert_eq!(dominated, reached(&edges, Some(first)), "block {first} of {edges:?}");
            assert!(
                dominance
                    .children(block)
                    .iter()
                    .all(|&child| child != block && dominance.block_dominates(block, child))
            );
        }
    }
}

#[test]
fn a_long_ladder_needs_neither_stack_nor_quadratic_time() {
    let count = 30_000;
    let edges: Vec<_> = (0..count).map(|block| vec![(block + 1).min(count - 1), (block / 2).max(1)]).collect();
    let module = graph(&edges);
    let blocks: Vec<_> = module.child_blocks(module.children(module.root()).next().unwrap()).collect();
    assert_eq!(Dominance::new(&module, module.root()).children(blocks[count - 2]), [blocks[count - 1]]);
}
