//! The dominator tree of any graph whose nodes are numbers, with 0 as its entry.

use std::ops::Range;

#[derive(Default)]
pub struct DominatorTree {
    /// The nodes that the entry reaches, in the order of a depth-first search.
    pub reached: Vec<usize>,
    /// Each node's immediate dominator. It is 0 for the entry, and for a node that is not reached.
    pub parents: Vec<usize>,
    /// The numbers that a walk of the tree gives to each node and to those that it dominates. A node that is not
    /// reached has none.
    pub spans: Vec<Range<usize>>,
}

impl DominatorTree {
    pub fn of(successors: &[Vec<usize>]) -> Self {
        let (search, count) = (Search::new(successors), successors.len());
        let (mut parents, mut sizes) = (vec![0; count], vec![1; count]);
        for (&node, dominator) in search.nodes.iter().zip(search.immediate_dominators()).skip(1).rev() {
            parents[node] = search.nodes[dominator];
            sizes[parents[node]] += sizes[node];
        }
        let (mut spans, mut next_free) = (vec![0..0; count], vec![0; count]);
        for &node in &search.nodes {
            let start = next_free[parents[node]];
            next_free[parents[node]] += sizes[node];
            (spans[node], next_free[node]) = (start..start + sizes[node], start + 1);
        }
        Self { reached: search.nodes, parents, spans }
    }
}

/// A depth-first search, which numbers the nodes in the order that it finds them.
#[derive(Default)]
struct Search {
    nodes: Vec<usize>,
    parents: Vec<usize>,
    predecessors: Vec<Vec<usize>>,
}

impl Search {
    fn new(successors: &[Vec<usize>]) -> Self {
        let (mut search, mut numbers, mut pending) = (Self::default(), vec![None; successors.len()], vec![(0, 0)]);
        while let Some((node, from)) = pending.pop() {
            let next = search.nodes.len();
            let number = *numbers[node].get_or_insert(next);
            if number == next {
                search.nodes.push(node);
                search.parents.push(from);
                search.predecessors.push(Vec::new());
                pending.extend(successors[node].iter().rev().map(|&successor| (successor, number)));
            }
            search.predecessors[number].push(from);
        }
        search
    }

    /// Lengauer and Tarjan's algorithm with path compression, which takes O(e log n) steps on any graph.
    fn immediate_dominators(&self) -> Vec<usize> {
        let count = self.nodes.len();
        let mut forest =
            Forest { ancestors: self.parents.clone(), best: (0..count).collect(), semi: (0..count).collect() };
        let mut dominators = vec![0; count];
        let mut buckets = vec![Vec::new(); count];
        for number in (0..count).rev() {
            for waiting in std::mem::take(&mut buckets[number]) {
                let best = forest.lowest_above(waiting, number);
                dominators[waiting] = if forest.semi[best] < number { best } else { number };
            }
            for &predecessor in &self.predecessors[number] {
                let best = forest.lowest_above(predecessor, number);
                forest.semi[number] = forest.semi[number].min(forest.semi[best]);
            }
            buckets[forest.semi[number]].push(number);
        }
        for number in 1..count {
            if dominators[number] != forest.semi[number] {
                dominators[number] = dominators[dominators[number]];
            }
        }
        dominators
    }
}

struct Forest {
    ancestors: Vec<usize>,
    best: Vec<usize>,
    semi: Vec<usize>,
}

impl Forest {
    /// Among `start` and its ancestors with numbers above `floor`, the one with the least semidominator.
    fn lowest_above(&mut self, start: usize, floor: usize) -> usize {
        let mut path = vec![start];
        while let Some(&last) = path.last().filter(|&&last| last > floor && self.ancestors[last] > floor) {
            path.push(self.ancestors[last]);
        }
        for pair in path.windows(2).rev() {
            let (child, ancestor) = (pair[0], pair[1]);
            if self.semi[self.best[ancestor]] < self.semi[self.best[child]] {
                self.best[child] = self.best[ancestor];
            }
            self.ancestors[child] = self.ancestors[ancestor];
        }
        self.best[start]
    }
}
