//! The order, dominators and natural loops of a function's blocks.

/// Loops that lie deeper are not looked for, which keeps the search linear.
const MAX_DEPTH: usize = 64;

#[derive(Default)]
pub struct Flow {
    pub successors: Vec<Vec<usize>>,
    pub predecessors: Vec<Vec<usize>>,
    /// The blocks that can be reached, each before its successors unless the edge closes a cycle.
    pub order: Vec<usize>,
    /// Each block's place in `order`, or `usize::MAX`.
    pub rank: Vec<usize>,
    /// The first block is its own.
    pub immediate_dominator: Vec<usize>,
    /// In the order of their headers, so each comes after those around it.
    pub loops: Vec<Loop>,
    /// The innermost loop that holds each block.
    pub loop_of: Vec<Option<usize>>,
}

pub struct Loop {
    pub header: usize,
    pub parent: Option<usize>,
    /// With those of its inner loops, in order.
    pub blocks: Vec<usize>,
}

impl Flow {
    pub fn of(successors: Vec<Vec<usize>>) -> Self {
        let count = successors.len();
        let mut flow = Self {
            order: reverse_post_order(&successors),
            successors,
            predecessors: vec![Vec::new(); count],
            rank: vec![usize::MAX; count],
            immediate_dominator: vec![0; count],
            loops: Vec::new(),
            loop_of: vec![None; count],
        };
        for (block, targets) in flow.successors.iter().enumerate() {
            targets.iter().for_each(|&target| flow.predecessors[target].push(block));
        }
        for (rank, &block) in flow.order.iter().enumerate() {
            flow.rank[block] = rank;
        }
        flow.find_dominators();
        flow.order.clone().into_iter().for_each(|header| flow.find_loop(header));
        flow
    }

    /// The iteration of Cooper, Harvey and Kennedy.
    fn find_dominators(&mut self) {
        let (mut is_known, mut is_changed) = (vec![false; self.rank.len()], true);
        is_known[0] = true;
        while std::mem::take(&mut is_changed) {
            for &block in &self.order[1..] {
                let known = self.predecessors[block].iter().copied().filter(|&from| is_known[from]);
                let common = known.reduce(|mut a, mut b| {
                    while a != b {
                        let later = if self.rank[a] > self.rank[b] { &mut a } else { &mut b };
                        *later = self.immediate_dominator[*later];
                    }
                    a
                });
                let common = common.expect("a predecessor comes first");
                is_changed |= !is_known[block] || self.immediate_dominator[block] != common;
                (self.immediate_dominator[block], is_known[block]) = (common, true);
            }
        }
    }

    pub fn dominates(&self, first: usize, mut second: usize) -> bool {
        while self.rank[second] > self.rank[first] && self.is_reached(second) {
            second = self.immediate_dominator[second];
        }
        first == second
    }

    pub fn is_reached(&self, block: usize) -> bool {
        self.rank[block] != usize::MAX
    }

    fn find_loop(&mut self, header: usize) {
        let mut pending: Vec<_> =
            self.predecessors[header].iter().copied().filter(|&from| self.dominates(header, from)).collect();
        if pending.is_empty() || self.loops_around(header).count() == MAX_DEPTH {
            return;
        }
        let (own, parent, mut blocks) = (Some(self.loops.len()), self.loop_of[header], vec![header]);
        self.loop_of[header] = own;
        while let Some(block) = pending.pop() {
            if self.is_reached(block) && std::mem::replace(&mut self.loop_of[block], own) != own {
                blocks.push(block);
                pending.extend(&self.predecessors[block]);
            }
        }
        blocks.sort_by_key(|&block| self.rank[block]);
        self.loops.push(Loop { header, parent, blocks });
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
