//! Graphs of blocks: diamonds, critical edges, several edges to one block, switches, and loops of any shape.

use super::writer::{MemRef, Type, Writer, all_origins, typed};

struct Block {
    label: String,
    types: Vec<Type>,
    /// The first leads forwards, so the last block is reached sooner or later.
    successors: Vec<usize>,
    /// What each edge that has been written passes to it.
    arrivals: Vec<Vec<MemRef>>,
    /// The memrefs at the end of the block that such an edge came from.
    inherited: Vec<MemRef>,
}

impl Writer {
    /// Ends the present block, and goes on in the last of a new graph.
    pub fn branches(&mut self) {
        let has_cycles = self.features.cycles_and_switches && self.random.percent(50);
        let mut blocks = self.graph(has_cycles);
        let (outer, last) = (self.scope.clone(), blocks.len() - 1);
        self.leave(&mut blocks, 0);
        let carried = has_cycles.then(|| self.enter_loop());
        for number in 1..=last {
            let sources: Vec<usize> = (0..last).filter(|&from| blocks[from].successors.contains(&number)).collect();
            let block = &blocks[number];
            let is_dominated = sources.len() == 1 && sources[0] < number && number != last;
            self.scope.memrefs.clone_from(if is_dominated { &block.inherited } else { &outer.memrefs });
            let arguments: Vec<String> = block.types.iter().map(|_| self.name("%a")).collect();
            self.label(&block.label, &arguments, &block.types);
            for (slot, name) in arguments.into_iter().enumerate() {
                let mut origins = match carried {
                    None => all_origins(block.arrivals.iter().map(|passed| &passed[slot])),
                    Some(_) if number == last => all_origins(blocks.iter().flat_map(|block| &block.arrivals).flatten()),
                    Some(carried) => [carried].into(),
                };
                origins.retain(|&origin| number != last || Some(origin) != carried);
                self.add(name, block.types[slot], origins);
            }
            if number < last {
                if has_cycles {
                    self.enter_loop();
                }
                self.scope.depth += 1;
                self.statements();
                self.scope.depth -= 1;
                self.leave(&mut blocks, number);
            }
        }
        self.scope.floor = outer.floor;
    }

    fn graph(&mut self, has_cycles: bool) -> Vec<Block> {
        let (last, most_edges) = (self.random.within(1..=4) as usize, 2 + i64::from(self.features.cycles_and_switches));
        let block = |number: usize| {
            let mut successors = Vec::new();
            if number < last {
                successors.push(number + 1);
                let first = if has_cycles && number + 1 < last { 1 } else { number + 1 };
                successors.extend(
                    (1..self.random.within(1..=most_edges)).map(|_| first + self.random.below(last + 1 - first)),
                );
            }
            if has_cycles && number + 1 == last && number > 0 && successors.len() == 1 {
                successors.push(1 + self.random.below(number));
            }
            Block {
                label: self.name("^b"),
                types: self.types(3),
                successors,
                arrivals: Vec::new(),
                inherited: Vec::new(),
            }
        };
        (0..=last).map(block).collect()
    }

    pub fn label(&mut self, label: &str, arguments: &[String], types: &[Type]) {
        let list: Vec<String> =
            arguments.iter().zip(types).map(|(name, ty)| format!("{name}: {}", ty.text())).collect();
        self.line(if list.is_empty() { format!("{label}:") } else { format!("{label}({}):", list.join(", ")) });
    }

    fn leave(&mut self, blocks: &mut [Block], number: usize) {
        let mut edges = Vec::new();
        for successor in blocks[number].successors.clone() {
            let target = &mut blocks[successor];
            let passed = self.pick_all(&target.types);
            edges.push(if passed.is_empty() {
                target.label.clone()
            } else {
                format!("{}({})", target.label, typed(&passed))
            });
            target.arrivals.push(passed);
            target.inherited.clone_from(&self.scope.memrefs);
        }
        let branch = match &edges[..] {
            [only] => format!("cf.br {only}"),
            [first, second] => format!("cf.cond_br {}, {first}, {second}", self.condition()),
            _ => {
                let number = self.draw(4);
                let flag = self.value(format!("arith.index_cast {number} : index to i32"));
                format!("cf.switch {flag} : i32, [default: {}, 0: {}, 1: {}]", edges[0], edges[1], edges[2])
            }
        };
        self.line(branch);
    }
}
