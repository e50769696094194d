//! What a region takes from around it, and what it leaves for the code after it.
//!
//! Arithmetic and addresses that LLVM has hoisted out of the loops are computed again inside the region. Otherwise
//! `a` and `a + 1` would be two arrays, and `n` and its extension two sizes.

use std::collections::BTreeSet;

use loopwright_dialects::math::is_errno;
use loopwright_dialects::{func, llvm};
use loopwright_ir::{Attribute, Type as IrType, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Errno, Lowerer, Lowering};
use crate::function::{Instruction, Use};
use crate::lex::Cursor;
use crate::operation::{Operand, Operation, Term};
use crate::regions::{Beyond, Edge, Region};
use crate::splice::{Argument, Call};
use crate::types::Type;
use crate::unit::Symbol;

/// What can be computed anywhere, at no cost to speak of.
const REPEATABLE: [&str; 14] = [
    "add",
    "sub",
    "mul",
    "shl",
    "and",
    "or",
    "xor",
    "zext",
    "sext",
    "trunc",
    "icmp",
    "getelementptr",
    "bitcast",
    "ashr",
];
const MAX_REPEATED_DEPTH: u32 = 12;

#[derive(Default)]
pub struct Interface<'t> {
    parameters: Vec<(Argument, Origin)>,
    /// By the text of the value.
    known: FxHashMap<String, Value>,
    /// The allocas that the region has made its own.
    adopted: Vec<&'t str>,
    depth: u32,
    pub loads_pointers: bool,
    pub has_store: bool,
    pub has_freeze: bool,
    uses_errno: bool,
}

/// What is known of where an argument points.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Number,
    /// A scalar whose address goes nowhere else.
    Variable(IrType),
    /// A whole variable, with its size.
    Object(i64),
    /// A parameter of the function, with the bytes that can be read behind it.
    Parameter {
        is_noalias: bool,
        readable: i64,
    },
    Anywhere,
}

impl<'t> Lowerer<'_, 't> {
    pub(super) fn outer_value(&mut self, operand: &Operand<'t>, ty: IrType) -> Lowering<Value> {
        let text = match operand.term {
            Term::Local(name) => format!("%{name}"),
            Term::Global(name) => format!("@{name}"),
            _ => "null".into(),
        };
        if let Some(&known) = self.interface.known.get(&text) {
            return Ok(known);
        }
        let definition = operand.local().and_then(|name| self.function.definition(name));
        let value = match (definition.and_then(|own| self.repeated(own)), definition) {
            (Some(value), _) => value,
            (_, Some(alloca)) if let Some(own) = self.adopt(alloca) => own,
            _ => {
                self.interface.uses_errno |= llvm::is_pointer(ty) && self.may_be_errno(operand.local());
                let origin = if llvm::is_pointer(ty) { self.origin_of(operand) } else { Origin::Number };
                let argument = self.add_argument(Argument::Value(operand.spelling.into(), text.clone()), origin, ty);
                self.module.set_value_name(argument, &text);
                argument
            }
        };
        self.interface.known.insert(text, value);
        Ok(value)
    }

    /// LLVM computes the address of `errno` once, in front of the loops.
    fn may_be_errno(&self, name: Option<&'t str>) -> bool {
        let (function, mut pending, mut seen) = (self.function, Vec::from_iter(name), FxHashSet::default());
        while let Some(name) = pending.pop() {
            let Some(own) = function.definition(name).filter(|_| seen.insert(name)) else { continue };
            if function.callee(own).is_some_and(is_errno) {
                return true;
            } else if matches!(own.opcode, "phi" | "select" | "getelementptr" | "bitcast" | "freeze") {
                pending.extend(function.names_in(own));
            }
        }
        false
    }

    /// Computes an instruction from before the region again. Values of an earlier loop are taken as it left them.
    fn repeated(&mut self, instruction: &Instruction<'t>) -> Option<Value> {
        let (flow, inside) = (&self.function.flow, *self.blocks.iter().next()?);
        let is_around = flow.loop_of[instruction.block].is_none_or(|own| flow.contains(own, inside));
        (is_around && REPEATABLE.contains(&instruction.opcode) && self.interface.depth < MAX_REPEATED_DEPTH)
            .then_some(())?;
        let operation = self.function.operation(instruction)?;
        // The difference of two addresses is a size, and they themselves are none.
        let is_address =
            |operand: &Operand<'t>| self.function.source(operand).is_some_and(|own| own.opcode.starts_with("ptrto"));
        (!operation.operands.iter().any(is_address)).then_some(())?;
        // Two shifts extend a sign. One alone makes a size of a number of bytes, and that may be cut to an `int`.
        let source = self.function.source(operation.operands.first()?).map(|own| own.opcode);
        let is_size = match operation.opcode {
            "ashr" => source != Some("shl"),
            opcode => matches!(opcode, "and" | "trunc") && source == Some("lshr"),
        };
        (!is_size).then_some(())?;
        self.interface.depth += 1;
        let value = self.at_top(|lowerer| lowerer.compute(&operation));
        self.interface.depth -= 1;
        value.ok()
    }

    fn add_argument(&mut self, argument: Argument, origin: Origin, ty: IrType) -> Value {
        self.interface.parameters.push((argument, origin));
        self.module.add_argument(self.module.parent_block(self.top).expect("it is in the function"), ty)
    }

    /// The first value of a phi of a header to which several edges lead.
    pub(super) fn initial_value(&mut self, position: usize, spelling: &str, ty: IrType) -> Value {
        let origin = if llvm::is_pointer(ty) { Origin::Anywhere } else { Origin::Number };
        self.add_argument(Argument::Initial(spelling.into(), position), origin, ty)
    }

    /// The type of an `alloca` of one element.
    fn allocated(&self, instruction: &Instruction) -> Option<Type<'t>> {
        let alloca =
            self.function.operation(instruction).filter(|own| own.opcode == "alloca" && own.flags.is_empty())?;
        alloca.operands.iter().all(|count| count.integer() == Some(1)).then_some(alloca.ty)
    }

    fn is_lifetime(&self, instruction: &Instruction) -> bool {
        self.function.callee(instruction).is_some_and(|name| name.starts_with("llvm.lifetime."))
    }

    /// Makes a variable the region's own, if its life lies within it.
    fn adopt(&mut self, alloca: &Instruction<'t>) -> Option<Value> {
        let (name, ty) = (alloca.result?, self.allocated(alloca)?);
        let (uses, flow) = (self.uses.get(name)?, &self.function.flow);
        let starts_life = |start: &Use| {
            let precedes = |each: &Use| match each.block == start.block {
                true => start.instruction <= each.instruction,
                false => flow.dominates(start.block, each.block),
            };
            let callee = self.function.callee(&self.function.instructions[start.instruction]);
            callee.is_some_and(|name| name.starts_with("llvm.lifetime.start")) && uses.iter().all(precedes)
        };
        let is_marked = uses.iter().any(starts_life);
        let later =
            self.blocks.iter().flat_map(|&block| &flow.successors[block]).filter(|to| !self.blocks.contains(to));
        let is_reached = flow.reach(later.copied(), usize::MAX);
        let runs_once = !self.blocks.iter().any(|&block| is_reached[block]);
        let is_private = is_marked || runs_once && self.scalar_variable(alloca).is_some();
        (is_private && uses.iter().all(|each| self.blocks.contains(&each.block))).then_some(())?;
        let own = match self.unit.resolve(&ty) {
            Type::Array(count, element) => llvm::array_type(u64::try_from(*count).ok()?, element.ir()?),
            scalar => scalar.ir()?,
        };
        self.interface.adopted.push(name);
        Some(self.new_variable(name, own))
    }

    /// Outside its lifetime a variable may share its memory with another, so a kernel cannot be given its address.
    pub(super) fn lifetime(&mut self, marker: &Operation<'t>) -> Lowering<()> {
        let variable = marker.operands.last().ok_or_else(|| self.unreadable())?;
        self.pointer(variable)?;
        match variable.local().filter(|name| self.interface.adopted.contains(name)) {
            Some(_) => Ok(()),
            None => Err(self
                .obstacle("it declares a struct, or an array that code outside it uses too")
                .with_help("declare it in front of the loops")),
        }
    }

    /// The type of an `alloca` that is only loaded from and stored to, as that type.
    fn scalar_variable(&self, alloca: &Instruction<'t>) -> Option<IrType> {
        let (name, ty) = (alloca.result?, self.allocated(alloca)?);
        let is_access = |user: &Instruction| match self.function.operation(user) {
            Some(load @ Operation { opcode: "load", .. }) => load.ty == ty && load.flags.is_empty(),
            Some(Operation { opcode: "store", operands, flags, .. }) => {
                operands[0].ty == ty && operands[0].local() != Some(name) && flags.is_empty()
            }
            _ => self.is_lifetime(user),
        };
        self.uses
            .get(name)?
            .iter()
            .all(|each| is_access(&self.function.instructions[each.instruction]))
            .then(|| ty.ir())?
    }

    fn origin_of(&self, pointer: &Operand<'t>) -> Origin {
        let object = |ty: &Type<'t>| self.unit.layout(ty).map(|layout| Origin::Object(layout.bytes));
        let known = match pointer.term {
            Term::Global(name) if let Some(Symbol::Variable(ty)) = self.unit.symbols.get(name) => object(ty),
            Term::Local(name) if let Some(tokens) = self.function.parameters.get(name) => {
                let attributes = Cursor(&self.function.tokens[tokens.clone()]);
                let readable = attributes.argument_of("dereferenceable").unwrap_or(0);
                Some(Origin::Parameter { is_noalias: attributes.has("noalias"), readable })
            }
            Term::Local(name) if let Some(own) = self.function.definition(name) => {
                self.scalar_variable(own).map(Origin::Variable).or_else(|| object(&self.allocated(own)?))
            }
            _ => None,
        };
        known.unwrap_or(Origin::Anywhere)
    }

    /// The region's instructions whose values are needed after it.
    fn results(&mut self, header: usize, exit: Edge) -> Lowering<BTreeSet<usize>> {
        let (function, mut pending) = (self.function, Vec::new());
        let beyond = Beyond::new(function, &self.blocks, header, exit);
        for number in self.blocks.iter().flat_map(|&block| function.blocks[block].instructions.clone()) {
            let uses = function.instructions[number].result.and_then(|name| self.uses.get(name));
            let mut later = uses.into_iter().flatten().filter(|each| beyond.holds(function, each)).peekable();
            pending.extend(later.peek().map(|_| number));
            if later.any(|each| beyond.is_shared(each)) {
                return Err(
                    self.obstacle("code that reports a failure needs one of its values, both within it and after it")
                );
            }
        }
        // A later region may compute again what stands between this one's loops, and then needs the operands.
        let (mut results, around) =
            (BTreeSet::new(), function.flow.loop_of[header].and_then(|own| function.flow.loops[own].parent));
        while let Some(number) = pending.pop() {
            let own = &function.instructions[number];
            if results.insert(number) && function.flow.loop_of[own.block] == around && REPEATABLE.contains(&own.opcode)
            {
                let names = function.names_in(own);
                pending.extend(names.filter(|name| self.is_own(name)).map(|name| function.definitions[name]));
            }
        }
        Ok(results)
    }

    fn leave_result(&mut self, instruction: &Instruction<'t>) -> Lowering<()> {
        let name = instruction.result.expect("it is used");
        self.offset = instruction.offset;
        let value = self.own_value(name)?;
        let ty = self.module.ty(value);
        let spelling = match ty.width() {
            _ if self.unit.types.contains_key(name) => return Err(self.obstacle("a value has the name of a type")),
            None if self.unit.has_typed_pointers => {
                return Err(self.obstacle("a typed pointer that it computes is used after it"));
            }
            None => "ptr".into(),
            Some(width) if ty.is_integer() => format!("i{width}"),
            Some(width) => if width == 32 { "float" } else { "double" }.into(),
        };
        let slot =
            self.add_argument(Argument::Result(spelling, name.into()), Origin::Variable(ty), llvm::pointer_type());
        self.module.set_value_name(slot, &format!("%{name}"));
        llvm::Store::build(&mut self.builder(), value, slot);
        Ok(())
    }

    /// Ends the function, and puts on it what is known of its arguments.
    pub(super) fn finish(&mut self, region: &Region, exit: Edge, own: func::Func) -> Lowering<Call> {
        let (function, header) = (self.function, self.function.flow.loops[region.loops[0]].header);
        let results = self.results(header, exit)?;
        if !self.interface.has_store && results.is_empty() {
            return Err(self.obstacle("it stores nothing, or only calls `memset` and `memcpy`, which are fast already"));
        }
        if self.interface.uses_errno && self.errno != Errno::Unset {
            return Err(self.obstacle("it uses `errno`").with_help("set it before the loop, and test it after"));
        } else if self.interface.has_freeze {
            self.forbid_poison(own)?;
        }
        results.into_iter().try_for_each(|number| self.leave_result(&function.instructions[number]))?;
        func::Return::build(&mut self.builder(), &[]);
        let (module, Interface { parameters, loads_pointers, .. }) =
            (&mut self.module, std::mem::take(&mut self.interface));
        own.set_function_type(module, IrType::function(module.types(own.arguments(module)), Vec::new()));
        // A pointer of unknown origin may be based on a `noalias` one.
        let are_all_traced = !loads_pointers && parameters.iter().all(|(_, origin)| *origin != Origin::Anywhere);
        for (position, &(_, origin)) in parameters.iter().enumerate() {
            let (name, bytes) = match origin {
                Origin::Variable(ty) => {
                    llvm::mark_variable(module, own, position, ty);
                    continue;
                }
                Origin::Object(bytes) => (llvm::DEREFERENCEABLE, bytes),
                Origin::Parameter { readable, .. } => (llvm::READABLE, readable),
                Origin::Number | Origin::Anywhere => continue,
            };
            if bytes > 0 {
                own.set_argument_attribute(module, position, name, Attribute::integer(bytes, IrType::i64()));
            }
            if are_all_traced && matches!(origin, Origin::Parameter { is_noalias: true, .. }) {
                own.set_argument_attribute(module, position, llvm::NO_ALIAS, Attribute::Unit);
            }
        }
        let name = |block: usize| function.blocks[block].name.clone();
        Ok(Call {
            function: region.function,
            header: name(header),
            blocks: self.blocks.iter().copied().map(name).collect(),
            exit: (name(exit.0), name(exit.1)),
            arguments: parameters.into_iter().map(|(argument, _)| argument).collect(),
        })
    }
}
