//! Cuts a function into blocks and instructions. Their operands are read only where a nest needs them.

use std::cell::OnceCell;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::flow::Flow;
use crate::lex::{Cursor, Fault, Kind, Token};
use crate::types::Type;

const TERMINATORS: [&str; 11] = [
    "br",
    "switch",
    "ret",
    "unreachable",
    "invoke",
    "resume",
    "indirectbr",
    "callbr",
    "catchswitch",
    "catchret",
    "cleanupret",
];

/// A line that starts with one of these goes on with the instruction above it.
const CONTINUATIONS: [&str; 8] = ["to", "unwind", "cleanup", "catch", "filter", ",", "[", "label"];

pub struct Function<'t> {
    pub name: &'t str,
    pub(crate) text: &'t str,
    /// From `define` to the closing brace. The ranges below are of these.
    pub(crate) tokens: Vec<Token<'t>>,
    pub(crate) attributes: Range<usize>,
    pub(crate) parameters: FxHashMap<String, Range<usize>>,
    pub(crate) blocks: Vec<Block>,
    pub(crate) labels: FxHashMap<String, usize>,
    pub(crate) instructions: Vec<Instruction<'t>>,
    /// The instruction that defines each value.
    pub(crate) definitions: FxHashMap<&'t str, usize>,
    pub(crate) flow: Flow,
    uses: OnceCell<Uses<'t>>,
}

pub(crate) type Uses<'t> = FxHashMap<&'t str, Vec<Use<'t>>>;

pub(crate) struct Block {
    pub name: String,
    /// The last is its terminator.
    pub instructions: Range<usize>,
}

pub(crate) struct Instruction<'t> {
    pub result: Option<&'t str>,
    pub opcode: &'t str,
    /// Where its text starts.
    pub offset: u32,
    /// From the opcode on.
    pub tokens: Range<usize>,
    pub block: usize,
}

/// One `[ value, %block ]` of a phi.
pub(crate) struct Incoming<'a, 't> {
    pub whole: &'a [Token<'t>],
    pub value: &'a [Token<'t>],
    pub label: &'a Token<'t>,
    pub block: usize,
}

/// A mention of a value. That in a phi is at the end of the block that it comes from.
pub(crate) struct Use<'t> {
    pub token: Token<'t>,
    pub instruction: usize,
    pub block: usize,
}

impl<'t> Function<'t> {
    pub(crate) fn parse(text: &'t str, tokens: &[Token<'t>]) -> Result<Self, Fault> {
        let malformed = || tokens[0].fault("expected a name, parameters and a body after this");
        let name = tokens.iter().position(|token| token.kind == Kind::Global).ok_or_else(malformed)?;
        let mut cursor = Cursor(&tokens[name + 1..]);
        let mut list = cursor.inside("(").ok_or_else(malformed)?;
        let (head_end, mut body) = (tokens.len() - cursor.0.len(), tokens.len());
        while let Some(group) = cursor.group() {
            body = tokens.len() - cursor.0.len() - group.len();
        }
        tokens.get(body).filter(|opening| opening.text == "{").ok_or_else(malformed)?;
        let mut function = Self {
            name: tokens[name].name(),
            text,
            tokens: tokens.into(),
            attributes: head_end..body,
            parameters: FxHashMap::default(),
            blocks: Vec::new(),
            labels: FxHashMap::default(),
            instructions: Vec::new(),
            definitions: FxHashMap::default(),
            flow: Flow::default(),
            uses: OnceCell::new(),
        };
        let (mut numbering, mut start) = (Numbering(0), name + 2);
        while let Some(Cursor(parameter)) = list.item().filter(|parameter| parameter.peek() != "...") {
            let name = parameter.last().filter(|last| last.kind == Kind::Local && parameter.len() > 1).map(Token::name);
            function.parameters.insert(numbering.name(name), start..start + parameter.len());
            start += parameter.len() + 1;
        }
        function.read_body(&tokens[..tokens.len() - 1], body + 1, numbering)?;
        let is_label = |each: &&Instruction| each.result.is_some_and(|name| function.labels.contains_key(name));
        if let Some(both) = function.instructions.iter().find(is_label) {
            return Err((both.offset, "this value has the name of a block".into()));
        }
        function.flow = Flow::of(function.successors()?);
        Ok(function)
    }

    fn read_body(&mut self, tokens: &[Token<'t>], start: usize, mut numbering: Numbering) -> Result<(), Fault> {
        let (mut cursor, mut is_open) = (Cursor(&tokens[start..]), false);
        let unfinished = |token: &Token| token.fault("the block before this has no terminator, such as `br` or `ret`");
        while let Some(first) = cursor.0.first() {
            let (start, is_label) = (tokens.len() - cursor.0.len(), first.kind == Kind::Label);
            cursor.group();
            while !is_label && goes_on(&tokens[tokens.len() - cursor.0.len() - 1..]) {
                cursor.group();
            }
            if first.text.starts_with('#') || first.text.starts_with("uselistorder") {
                continue;
            } else if is_label && is_open {
                return Err(unfinished(first));
            } else if !std::mem::replace(&mut is_open, true) {
                let (name, next) = (numbering.name(is_label.then(|| first.name())), self.instructions.len());
                if self.labels.insert(name.clone(), self.blocks.len()).is_some() {
                    return Err(first.fault(format!("the function has two blocks called `%{name}`")));
                }
                self.blocks.push(Block { name, instructions: next..next });
            }
            if !is_label {
                is_open =
                    !TERMINATORS.contains(&self.add_instruction(start..tokens.len() - cursor.0.len(), &mut numbering)?);
            }
        }
        if is_open || self.blocks.is_empty() { Err(unfinished(&self.tokens[tokens.len()])) } else { Ok(()) }
    }

    /// Returns its opcode.
    fn add_instruction(&mut self, range: Range<usize>, numbering: &mut Numbering) -> Result<&'t str, Fault> {
        let (first, mut cursor) = (self.tokens[range.start], Cursor(&self.tokens[range.clone()]));
        let result = (first.kind == Kind::Local).then(|| first.name());
        if let Some(name) = result {
            cursor.take().and(cursor.eat("=")).ok_or_else(|| first.fault("expected `=` after this name"))?;
            if self.definitions.insert(name, self.instructions.len()).is_some() {
                return Err(first.fault(format!("`%{name}` is defined twice")));
            }
        }
        cursor.eat("tail").or_else(|| cursor.eat("musttail")).or_else(|| cursor.eat("notail"));
        let (tokens, opcode) = (range.end - cursor.0.len()..range.end, cursor.peek());
        cursor.kind().filter(|&kind| kind == Kind::Word).ok_or_else(|| first.fault("expected an instruction"))?;
        let has_no_value = match opcode {
            "call" | "invoke" | "callbr" => crate::operation::result_of_call(&mut cursor) == Some(Type::Void),
            _ => matches!(opcode, "store" | "fence") || TERMINATORS.contains(&opcode),
        };
        if result.is_some() || !has_no_value {
            numbering.name(result);
        }
        let block = self.blocks.len() - 1;
        self.instructions.push(Instruction { result, opcode, offset: first.offset, tokens, block });
        self.blocks[block].instructions.end += 1;
        Ok(opcode)
    }

    fn successors(&self) -> Result<Vec<Vec<usize>>, Fault> {
        let find = |label: &Token| match self.labels.get(label.name()) {
            Some(0) => Err(label.fault("nothing may branch to a function's first block")),
            found => found.copied().ok_or_else(|| label.fault(format!("the function has no block `{}`", label.text))),
        };
        (0..self.blocks.len()).map(|block| self.targets(block).map(find).collect()).collect()
    }

    pub(crate) fn terminator(&self, block: usize) -> &Instruction<'t> {
        &self.instructions[self.blocks[block].instructions.end - 1]
    }

    /// The labels in the terminator of a block.
    pub(crate) fn targets(&self, block: usize) -> impl Iterator<Item = &Token<'t>> {
        let pairs = self.cursor(self.terminator(block)).0.windows(2);
        pairs.filter(|pair| pair[0].text == "label" && pair[1].kind == Kind::Local).map(|pair| &pair[1])
    }

    pub(crate) fn cursor(&self, instruction: &Instruction) -> Cursor<'_, 't> {
        Cursor(&self.tokens[instruction.tokens.clone()])
    }

    /// The values, blocks and types that an instruction mentions.
    pub(crate) fn names_in(&self, instruction: &Instruction) -> impl Iterator<Item = &'t str> {
        self.cursor(instruction).0.iter().filter(|token| token.kind == Kind::Local).map(Token::name)
    }

    pub(crate) fn body(&self, block: usize) -> &[Instruction<'t>] {
        &self.instructions[self.blocks[block].instructions.clone()]
    }

    pub(crate) fn phis(&self, block: usize) -> impl Iterator<Item = &Instruction<'t>> {
        self.body(block).iter().take_while(|instruction| instruction.opcode == "phi")
    }

    pub(crate) fn definition(&self, name: &str) -> Option<&Instruction<'t>> {
        self.definitions.get(name).map(|&instruction| &self.instructions[instruction])
    }

    /// The text from the first of some tokens to the last.
    pub(crate) fn spell(&self, tokens: &[Token]) -> &'t str {
        tokens.first().zip(tokens.last()).map_or("", |(first, last)| &self.text[first.span().start..last.span().end])
    }

    /// The tokens of a phi's type, and its entries.
    pub(crate) fn incoming(&self, phi: &Instruction) -> Option<(&[Token<'t>], Vec<Incoming<'_, 't>>)> {
        let mut cursor = self.cursor(phi);
        let mut start = cursor.0;
        while Type::parse(&mut cursor).is_none() {
            cursor.take()?;
            start = cursor.0;
        }
        let (ty, mut entries) = (&start[..start.len() - cursor.0.len()], Vec::new());
        while let Some(Cursor(whole)) = cursor.item().filter(|item| item.peek() == "[") {
            let [_, value @ .., _, label, _] = whole else { return None };
            (label.kind == Kind::Local).then_some(())?;
            entries.push(Incoming { whole, value, label, block: *self.labels.get(label.name())? });
        }
        Some((ty, entries))
    }

    /// The uses of each instruction's value. Debug information is not bound to follow dominance, and has none.
    pub(crate) fn uses(&self) -> &Uses<'t> {
        self.uses.get_or_init(|| self.find_uses())
    }

    fn find_uses(&self) -> Uses<'t> {
        let mut uses = Uses::default();
        for (number, instruction) in self.instructions.iter().enumerate() {
            let entries = (instruction.opcode == "phi").then(|| self.incoming(instruction)).flatten();
            let places = match entries {
                Some((_, entries)) => entries.iter().map(|entry| (entry.value, entry.block)).collect(),
                None if self.callee(instruction).is_some_and(|name| name.starts_with("llvm.dbg.")) => Vec::new(),
                None => vec![(self.cursor(instruction).0, instruction.block)],
            };
            for (tokens, block) in places {
                for &token in tokens.iter().filter(|token| token.kind == Kind::Local) {
                    uses.entry(token.name()).or_default().push(Use { token, instruction: number, block });
                }
            }
        }
        uses
    }

    /// Every global in an instruction that is a call.
    pub(crate) fn named_by_call(&self, instruction: &Instruction) -> impl Iterator<Item = &'t str> {
        let tokens = if matches!(instruction.opcode, "call" | "invoke") { self.cursor(instruction).0 } else { &[] };
        tokens.iter().filter(|token| token.kind == Kind::Global).map(Token::name)
    }

    /// The function that an instruction calls by name.
    pub(crate) fn callee(&self, instruction: &Instruction) -> Option<&'t str> {
        let mut cursor = Some(self.cursor(instruction)).filter(|_| matches!(instruction.opcode, "call" | "invoke"))?;
        crate::operation::result_of_call(&mut cursor)?;
        cursor.take().filter(|callee| callee.kind == Kind::Global).map(Token::name)
    }
}

/// Whether the second of these tokens belongs to the instruction of the first. The end of a line is only a hint.
fn goes_on(tokens: &[Token]) -> bool {
    let [last, next, rest @ ..] = tokens else { return false };
    let is_opcode = matches!(next.text, "store" | "fence" | "call" | "tail" | "musttail" | "notail")
        || TERMINATORS.contains(&next.text);
    let is_result = next.kind == Kind::Local && rest.first().is_some_and(|own| own.text == "=");
    let is_first = next.starts_line || is_opcode || is_result;
    let is_open = matches!(last.text, "," | "=" | "tail" | "musttail" | "notail");
    next.kind != Kind::Label && (!is_first || is_open || CONTINUATIONS.contains(&next.text))
}

/// The number that the next value or block without a name gets.
struct Numbering(u64);

impl Numbering {
    fn name(&mut self, written: Option<&str>) -> String {
        let name = written.map_or_else(|| self.0.to_string(), str::to_owned);
        self.0 = name.parse::<u32>().map_or(self.0, |number| u64::from(number) + 1);
        name
    }
}
