//! Builds a module one operation at a time, each given in MLIR's own syntax.
//!
//! The text is parsed in a function of its own, whose arguments and blocks are those that it names, and copied from
//! there. So every operation can be built, and none needs a method.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};

use loopwright_dialects::builtin::ModuleOp;
use loopwright_ir::text::limits::MAX_NESTING;
use loopwright_ir::{self as ir, Attribute, Location, Mapping, Name, ParseOptions, Position, Traits, Type};

use super::diagnostic::{Diagnostic, Result, protected};
use super::module::Module;
use crate::failure::error;
use crate::pipeline::parse_options;
use crate::source::Source;

const VALUE_PREFIX: &str = "%lw.";
const BLOCK_PREFIX: &str = "^lw.";
/// What messages call the text of an operation.
const TEXT_NAME: &str = "<operation>";
/// Text with no more openings than this is parsed on the caller's stack, which saves starting a thread.
const FEW_OPENINGS: usize = 24;

/// Builds a [`Module`] one operation at a time.
///
/// An operation is given as MLIR text, into which [`Value`]s and [`Block`]s are formatted. It is parsed at once, so
/// the results have their types and bad syntax is an error of that call. [`finish`](Self::finish) checks the rest.
///
/// Regions are written empty, as `{}`, and filled afterwards. Where MLIR names a block's arguments inside its region, as
/// for `linalg.generic` or the `do` of `scf.while`, write the label: `{ ^bb0(%x: f32): }`.
///
/// ```
/// # fn main() -> Result<(), loopwright::Diagnostic> {
/// let mut builder = loopwright::Builder::new();
/// let body = builder.function("count_up", &["memref<4xindex>"], &[])?;
/// let array = body.arguments()[0];
/// let inside = &builder.add(&body, "affine.for %i = 0 to 4 {}")?.blocks[0];
/// let i = inside.arguments()[0];
/// builder.add(inside, format!("affine.store {i}, {array}[{i}] : {}", array.ty()))?;
/// builder.add(&body, "return")?;
///
/// let mut numbers = [0usize; 4];
/// builder.finish()?.interpret("count_up", [(&mut numbers).into()])?;
/// assert_eq!(numbers, [0, 1, 2, 3]);
/// # Ok(())
/// # }
/// ```
pub struct Builder {
    module: ir::Module,
    top: Block,
    values: HashMap<u64, ir::Value>,
    blocks: HashMap<u64, ir::Block>,
    /// The terminators that the parser has supplied.
    stand_ins: HashSet<ir::Op>,
    position: Option<Position>,
}

/// A result or a block's argument. It displays as its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    number: u64,
    ty: Type,
}

/// A place for operations. It displays as its label, for branches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    number: u64,
    arguments: Vec<Value>,
}

/// What [`Builder::add`] has made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Operation {
    /// In order.
    pub results: Vec<Value>,
    /// Those of all its regions, in order.
    pub blocks: Vec<Block>,
}

/// `@name`, quoted so that the name may hold any characters.
pub fn symbol(name: &str) -> String {
    format!("@{}", Attribute::String(name.as_bytes().into(), None))
}

impl Value {
    /// Its type, as MLIR writes it.
    pub fn ty(self) -> &'static str {
        Name::new(&self.ty.to_string()).as_str()
    }
}

impl Block {
    /// Such as the arguments of a function, or the counter of a loop.
    pub fn arguments(&self) -> &[Value] {
        &self.arguments
    }
}

impl Builder {
    /// Starts an empty module.
    pub fn new() -> Self {
        let mut module = ir::Module::default();
        let (block, number) = (ModuleOp::make_root(&mut module, Location::default()), fresh_number());
        let top = Block { number, arguments: Vec::new() };
        Self {
            module,
            top,
            values: HashMap::new(),
            blocks: [(number, block)].into(),
            stand_ins: HashSet::new(),
            position: None,
        }
    }

    /// The module's own block, for globals, declarations and private functions.
    pub fn top(&self) -> Block {
        self.top.clone()
    }

    /// Has errors and remarks about the operations that follow point at this place. Until then they point at the Rust
    /// code that adds each.
    pub fn locate(&mut self, file: &str, line: u32, column: u32) {
        self.position = Some(Position { file: Name::new(file), line, column });
    }

    /// Adds a public function with arguments and results of these types, and gives its empty body.
    #[track_caller]
    pub fn function(&mut self, name: &str, arguments: &[&str], results: &[&str]) -> Result<Block> {
        let (name, ty) = (&symbol(name)[1..], format!("({}) -> ({})", arguments.join(", "), results.join(", ")));
        let text = format!("\"func.func\"() <{{sym_name = {name}, function_type = {ty}}}> {}", region(arguments));
        Ok(self.add(&self.top(), text)?.blocks.remove(0))
    }

    /// Adds an operation at the end of a block. Nothing can follow a terminator, such as `return`.
    ///
    /// A region whose terminator MLIR lets you leave out, as that of `affine.for`, has one until you add your own.
    #[track_caller]
    pub fn add(&mut self, block: &Block, text: impl AsRef<str>) -> Result<Operation> {
        self.add_with(block, text.as_ref(), None)
    }

    /// Adds an operation that has one result, and gives that.
    #[track_caller]
    pub fn value(&mut self, block: &Block, text: impl AsRef<str>) -> Result<Value> {
        Ok(self.add_with(block, text.as_ref(), Some(1))?.results[0])
    }

    /// Adds a block, with arguments of these types, at the end of the region that holds `beside`.
    #[track_caller]
    pub fn block(&mut self, beside: &Block, arguments: &[&str]) -> Result<Block> {
        let parent = self.module.parent_region(self.inner_block(beside)?).expect("each block is in a region");
        let types = self.read(&format!("\"func.func\"() {}", region(arguments)), |_, scratch, op, _| {
            Ok(scratch.child_blocks(op).flat_map(|block| scratch.types(scratch.arguments(block))).collect::<Vec<_>>())
        })?;
        let block = self.module.create_block(&types);
        self.module.insert_block(block, parent, None);
        Ok(self.name_block(block))
    }

    /// Verifies the module.
    pub fn finish(self) -> Result<Module> {
        protected(None, || ir::verify(&self.module))?;
        Ok(Module { inner: self.module, source: None })
    }

    /// `count` is how many results it must have.
    #[track_caller]
    fn add_with(&mut self, block: &Block, text: &str, count: Option<usize>) -> Result<Operation> {
        let (target, position) = (self.inner_block(block)?, self.location());
        let terminator = self.module.last_op(target).filter(|&last| self.module.has(last, Traits::TERMINATOR));
        if let Some(end) = terminator.filter(|end| !self.stand_ins.contains(end)) {
            let late = ir::Diagnostic::error(position, format!("`{text}` comes after the end of its block"));
            return Err(Diagnostic::new(late.with_note(self.module.position(end), "this ends it"), None));
        }
        let op = self.read(text, |Self { module, .. }, scratch, op, mapping| {
            let (around, results) = (module.block_owner(target), scratch.results(op).len());
            if around.map_or(0, |owner| module.ancestors(owner).count()) + depth(scratch, op) > MAX_NESTING {
                return Err(error(format!("regions nest more than {MAX_NESTING} deep here")));
            } else if count.is_some_and(|count| count != results) {
                return Err(error(format!("`{text}` has {results} results, and not one")));
            }
            let op = module.import_op(scratch, op, mapping);
            for each in module.descendants(op) {
                module.set_location(each, Location { position, ..module.location(each).clone() });
            }
            Ok(op)
        })?;
        let module = &mut self.module;
        module.insert_op(op, target, terminator);
        terminator.filter(|_| module.has(op, Traits::TERMINATOR)).into_iter().for_each(|old| module.erase_op(old));

        let (results, blocks): (Vec<_>, Vec<_>) = (module.results(op).into(), module.child_blocks(op).collect());
        let ends = blocks.iter().filter_map(|&block| module.last_op(block));
        let may_be_left_out = module.def(op).is_some_and(|def| def.implicit_terminator.is_some());
        self.stand_ins.extend(ends.filter(|&end| may_be_left_out && module.operands(end).is_empty()));
        let results = results.into_iter().map(|result| self.name_value(result)).collect();
        Ok(Operation { results, blocks: blocks.into_iter().map(|block| self.name_block(block)).collect() })
    }

    #[track_caller]
    fn location(&self) -> Option<Position> {
        let caller = std::panic::Location::caller();
        self.position.or(Some(Position {
            file: Name::new(caller.file()),
            line: caller.line(),
            column: caller.column(),
        }))
    }

    fn inner_block(&self, block: &Block) -> Result<ir::Block> {
        let foreign = || Diagnostic::plain(format!("{block} belongs to another builder"));
        self.blocks.get(&block.number).copied().ok_or_else(foreign)
    }

    fn name_value(&mut self, value: ir::Value) -> Value {
        let number = fresh_number();
        self.values.insert(number, value);
        Value { number, ty: self.module.ty(value) }
    }

    fn name_block(&mut self, block: ir::Block) -> Block {
        let (number, arguments) = (fresh_number(), self.module.arguments(block).to_vec());
        self.blocks.insert(number, block);
        Block { number, arguments: arguments.into_iter().map(|argument| self.name_value(argument)).collect() }
    }

    /// Parses one operation, and gives `take` its module and what that one's values and blocks stand for.
    #[track_caller]
    fn read<T: Send>(
        &mut self,
        text: &str,
        take: impl FnOnce(&mut Self, &ir::Module, ir::Op, &mut Mapping) -> crate::failure::Result<T> + Send,
    ) -> Result<T> {
        let (values, blocks) = (named(text, VALUE_PREFIX, &self.values), named(text, BLOCK_PREFIX, &self.blocks));
        let arguments =
            values.iter().map(|&(number, value)| format!("{VALUE_PREFIX}{number}: {}", self.module.ty(value)));
        let labels: String = blocks.iter().map(|(number, _)| format!("{BLOCK_PREFIX}{number}: ")).collect();
        let whole = format!(
            "\"func.func\"() ({{ ^lw({}):\n{text}\n{labels}}}) : () -> ()",
            Vec::from_iter(arguments).join(", ")
        );
        let (source, position) = (Source::new(Name::new(TEXT_NAME), text.into()), self.location());
        let work = || {
            let options = ParseOptions { first_line: 0, ..parse_options() };
            let scratch =
                &ir::parse(&whole, TEXT_NAME, loopwright_dialects::registry(), &options).map_err(|mut cause| {
                    // Line 0 is ours.
                    cause.notes.retain(|(place, _)| place.is_none_or(|place| place.line > 0));
                    cause.with_note(position, "it is added here")
                })?;
            let found: Vec<_> = scratch.children(scratch.root()).flat_map(|op| scratch.child_blocks(op)).collect();
            let (&[op], true) = (&Vec::from_iter(scratch.ops(found[0]))[..], found.len() == blocks.len() + 1) else {
                return Err(error(format!("`{text}` is not one operation")));
            };
            let mut mapping = Mapping::default();
            scratch.arguments(found[0]).iter().zip(values).for_each(|(&old, (_, new))| mapping.insert(old, new));
            found[1..].iter().zip(blocks).for_each(|(&old, (_, new))| mapping.insert_block(old, new));
            take(self, scratch, op, &mut mapping)
        };
        if whole.matches(['(', '[', '{', '<', '-', '+', '*']).count() > FEW_OPENINGS {
            return protected(Some(&source), work);
        }
        work().map_err(|cause| Diagnostic::new(cause, Some(&source)))
    }
}

/// No two builders use the same, so the value of one is undefined in another.
fn fresh_number() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// Those of `known` whose numbers follow `prefix` in the text.
fn named<T: Copy>(text: &str, prefix: &str, known: &HashMap<u64, T>) -> Vec<(u64, T)> {
    let number = |rest: &str| rest.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok();
    let numbers: BTreeSet<u64> = text.split(prefix).skip(1).filter_map(number).collect();
    numbers.into_iter().filter_map(|number| Some((number, *known.get(&number)?))).collect()
}

/// The end of an operation in the generic form, with an empty block that has arguments of these types.
fn region(types: &[&str]) -> String {
    let arguments: Vec<_> = types.iter().enumerate().map(|(number, ty)| format!("%arg{number}: {ty}")).collect();
    format!("({{ ^body({}): }}) : () -> ()", arguments.join(", "))
}

fn depth(module: &ir::Module, op: ir::Op) -> usize {
    1 + module.children(op).map(|child| depth(module, child)).max().unwrap_or(0)
}

impl Default for Builder {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Builder").finish_non_exhaustive()
    }
}

impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{VALUE_PREFIX}{}", self.number)
    }
}

impl fmt::Display for Block {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{BLOCK_PREFIX}{}", self.number)
    }
}
