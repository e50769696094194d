//! The order, dominators and natural loops of a function's blocks.

use loopwright_ir::DominatorTree;

/// A loop that lies deeper counts as a part of the one around it, which keeps the lists of blocks short.
const MAX_DEPTH: usize = 64;

#[derive(Default)]
pub struct Flow {
    pub successors: Vec<Vec<usize>>,
    pub predecessors: Vec<Vec<usize>>,
    /// The blocks that can be reached, each before its successors unless the edge closes a cycle.
    pub order: Vec<usize>,
    /// Each block's place in `order`, or `usize::MAX`.
    pub rank: Vec<usize>,
    pub dominators: DominatorTree,
    /// In the order of their headers, so each comes after those around it.
    pub loops: Vec<Loop>,
    /// The innermost loop that holds each block.
    pub loop_of: Vec<Option<usize>>,
    /// How many loops are around each block, with those past [`MAX_DEPTH`].
    pub depth: Vec<usize>,
}

pub struct Loop {
    pub header: usize,
    pub parent: Option<usize>,
    pub children: Vec<usize>,
    /// With those of its inner loops, in order.
    pub blocks: Vec<usize>,
}

impl Flow {
    pub fn of(successors: Vec<Vec<usize>>) -> Self {
        let count = successors.len();
        let mut flow = Self {
            order: reverse_post_order(&successors),
            dominators: DominatorTree::of(&successors),
            successors,
            predecessors: vec![Vec::new(); count],
            rank: vec![usize::MAX; count],
            loops: Vec::new(),
            loop_of: vec![None; count],
            depth: vec![0; count],
        };
        for (block, targets) in flow.successors.iter().enumerate() {
            targets.iter().for_each(|&target| flow.predecessors[target].push(block));
        }
        for (rank, &block) in flow.order.iter().enumerate() {
            flow.rank[block] = rank;
        }
        flow.find_loops();
        flow
    }

    pub fn dominates(&self, first: usize, second: usize) -> bool {
        let spans = &self.dominators.spans;
        first == second || self.is_reached(second) && spans[first].contains(&spans[second].start)
    }

    pub fn is_reached(&self, block: usize) -> bool {
        self.rank[block] != usize::MAX
    }

    /// Says which blocks are headers, and for each block the header of the innermost loop around it that it does not
    /// head. Inner loops come first, and each then stands for all its blocks, so every edge is followed once.
    fn find_headers(&self) -> (Vec<bool>, Vec<Option<usize>>) {
        let count = self.rank.len();
        let (mut is_header, mut around, mut merged) = (vec![false; count], vec![None; count], Vec::from_iter(0..count));
        for &header in self.order.iter().rev() {
            let mut pending: Vec<_> =
                self.predecessors[header].iter().copied().filter(|&from| self.dominates(header, from)).collect();
            is_header[header] = !pending.is_empty();
            while let Some(mut block) = pending.pop() {
                while merged[block] != block {
                    merged[block] = merged[merged[block]];
                    block = merged[block];
                }
                if block != header && self.is_reached(block) {
                    (merged[block], around[block]) = (header, Some(header));
                    pending.extend(&self.predecessors[block]);
                }
            }
        }
        (is_header, around)
    }

    fn find_loops(&mut self) {
        let (is_header, around) = self.find_headers();
        for &block in &self.order {
            let mut own = around[block].and_then(|header| self.loop_of[header]);
            self.depth[block] = around[block].map_or(0, |header| self.depth[header]) + usize::from(is_header[block]);
            if is_header[block] && self.depth[block] <= MAX_DEPTH {
                let number = self.loops.len();
                own.into_iter().for_each(|parent| self.loops[parent].children.push(number));
                self.loops.push(Loop {
                    header: block,
                    parent: own.replace(number),
                    children: Vec::new(),
                    blocks: Vec::new(),
                });
            }
            self.loop_of[block] = own;
            while let Some(each) = own {
                self.loops[each].blocks.push(block);
                own = self.loops[each].parent;
            }
        }
    }

    /// From the innermost out.
    pub fn loops_around(&self, block: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.loop_of[block], |&inner| self.loops[inner].parent)
    }

    pub fn contains(&self, outer: usize, block: usize) -> bool {
        self.loops_around(block).any(|each| each == outer)
    }

    pub fn headed_by(&self, block: usize) -> Option<usize> {
        self.loop_of[block].filter(|&each| self.loops[each].header == block)
    }

    /// For each block, whether a path that does not pass `barrier` leads to it from one of `starts`.
    pub fn reach(&self, starts: impl IntoIterator<Item = usize>, barrier: usize) -> Vec<bool> {
        let (mut is_reached, mut pending) = (vec![false; self.rank.len()], Vec::from_iter(starts));
        while let Some(block) = pending.pop() {
            if block != barrier && !std::mem::replace(&mut is_reached[block], true) {
                pending.extend(&self.successors[block]);
            }
        }
        is_reached
    }
}

fn reverse_post_order(successors: &[Vec<usize>]) -> Vec<usize> {
    let (mut is_seen, mut order, mut path) =
        (vec![false; successors.len()], Vec::new(), vec![(0, successors[0].iter())]);
    while let Some((block, rest)) = path.last_mut() {
        match rest.next_back() {
            Some(&next) if !std::mem::replace(&mut is_seen[next], true) => path.push((next, successors[next].iter())),
            Some(_) => {}
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}
