//! Conditions as they are first written down: a graph that has cycles where the program has loops or recursion.

use cranelift_entity::{PrimaryMap, entity_impl};
use loopwright_ir::Value;
use rustc_hash::FxHashMap;

use crate::frees::channels::{ChannelId, Target};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Formula(u32);
entity_impl!(Formula, "formula");

impl Formula {
    pub const FALSE: Self = Self(0);
    pub const TRUE: Self = Self(1);

    pub fn constant(value: bool) -> Self {
        Self(value.into())
    }
}

pub enum Node {
    Constant(bool),
    /// An `i1` of the program.
    Condition(Value),
    SameAddress(Value, Value),
    /// What a declared formula turned out to be.
    Defined([Formula; 1]),
    /// The second if the first holds, and else the third.
    Select([Formula; 3]),
    /// A further slot of a channel, with what each sender would pass.
    Column(ChannelId, Vec<Formula>),
    /// What a target gets from a column.
    Received([Formula; 1], Target),
}

impl Node {
    pub fn operands(&self) -> &[Formula] {
        match self {
            Self::Constant(_) | Self::Condition(_) | Self::SameAddress(..) => &[],
            Self::Defined(operands) | Self::Received(operands, _) => operands,
            Self::Select(operands) => operands,
            Self::Column(_, operands) => operands,
        }
    }
}

pub struct Formulas {
    pub nodes: PrimaryMap<Formula, Node>,
    columns: FxHashMap<(ChannelId, Vec<Formula>), Formula>,
}

impl Formulas {
    pub fn new() -> Self {
        Self {
            nodes: [Node::Constant(false), Node::Constant(true)].into_iter().collect(),
            columns: FxHashMap::default(),
        }
    }

    /// A formula that others can refer to before [`Self::define`] says what it is.
    pub fn declare(&mut self) -> Formula {
        self.nodes.push(Node::Constant(false))
    }

    pub fn define(&mut self, declared: Formula, meaning: Formula) {
        self.nodes[declared] = Node::Defined([meaning]);
    }

    pub fn select(&mut self, condition: Formula, then: Formula, otherwise: Formula) -> Formula {
        match (condition, then, otherwise) {
            (Formula::TRUE, ..) => then,
            (Formula::FALSE, ..) => otherwise,
            (_, Formula::TRUE, Formula::FALSE) => condition,
            _ if then == otherwise => then,
            _ => self.nodes.push(Node::Select([condition, then, otherwise])),
        }
    }

    pub fn and(&mut self, first: Formula, second: Formula) -> Formula {
        self.select(first, second, Formula::FALSE)
    }

    pub fn or(&mut self, first: Formula, second: Formula) -> Formula {
        self.select(first, Formula::TRUE, second)
    }

    /// `first`, unless `second`.
    pub fn unless(&mut self, first: Formula, second: Formula) -> Formula {
        self.select(second, Formula::FALSE, first)
    }

    pub fn column(&mut self, channel: ChannelId, inputs: Vec<Formula>) -> Formula {
        let entry = self.columns.entry((channel, inputs));
        *entry.or_insert_with_key(|(_, inputs)| self.nodes.push(Node::Column(channel, inputs.clone())))
    }

    /// What `target` gets if the senders of `channel` pass `inputs`.
    pub fn received(&mut self, channel: ChannelId, inputs: Vec<Formula>, target: Target) -> Formula {
        let column = self.column(channel, inputs);
        self.nodes.push(Node::Received([column], target))
    }
}
