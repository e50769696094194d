//! LLVM's instructions as text, and the blocks of the function that is being printed.
//!
//! Everything here takes `&self`, so that calls nest as the expressions that they print do.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fmt::{self, Display, Write};

pub use super::terms::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Label(usize);

impl Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.0 == 0 { write!(f, "%entry") } else { write!(f, "%b{}", self.0) }
    }
}

#[derive(Default)]
struct BasicBlock {
    /// Each with its incoming values.
    phis: Vec<(Val, Vec<String>)>,
    text: String,
}

#[derive(Default)]
pub struct Code {
    pub typed_pointers: bool,
    /// Set once a pointer has been needed in another address space than its own, which no instruction can do.
    pub has_mixed_spaces: Cell<bool>,
    pub declarations: RefCell<BTreeMap<String, String>>,
    blocks: RefCell<Vec<BasicBlock>>,
    /// The blocks that have been entered. The last is being printed.
    order: RefCell<Vec<Label>>,
    /// What goes in front of the first block's instructions.
    prologue: RefCell<String>,
    names_taken: Cell<usize>,
}

impl Code {
    pub fn new(typed_pointers: bool) -> Self {
        Self { typed_pointers, ..Self::default() }
    }

    /// Starts a function, and gives its parameters.
    pub fn begin(&self, types: &[Ty]) -> Vec<Val> {
        self.names_taken.set(0);
        self.enter(self.block(&[]));
        types.iter().map(|ty| self.fresh(ty)).collect()
    }

    /// The function's body, with its braces.
    pub fn end(&self) -> String {
        let (blocks, mut prologue, mut text) = (self.blocks.take(), self.prologue.take(), String::from("{\n"));
        for Label(number) in self.order.take() {
            _ = write!(text, "{}:\n{}", &Label(number).to_string()[1..], std::mem::take(&mut prologue));
            for (Val { ty, text: name }, incoming) in &blocks[number].phis {
                // LLVM has no phi without a predecessor.
                _ = match incoming.is_empty() {
                    true => writeln!(text, "  {name} = select i1 true, {ty} undef, {ty} undef"),
                    false => writeln!(text, "  {name} = phi {ty} {}", incoming.join(", ")),
                };
            }
            text += &blocks[number].text;
        }
        text + "}\n"
    }

    fn fresh(&self, ty: &Ty) -> Val {
        Val { ty: ty.clone(), text: format!("%v{}", self.names_taken.replace(self.names_taken.get() + 1)) }
    }

    fn here(&self) -> Label {
        *self.order.borrow().last().expect("a function has begun")
    }

    pub fn line(&self, instruction: impl Display) {
        _ = writeln!(self.blocks.borrow_mut()[self.here().0].text, "  {instruction}");
    }

    pub fn value(&self, ty: &Ty, instruction: impl Display) -> Val {
        let result = self.fresh(ty);
        self.line(format_args!("{} = {instruction}", result.text));
        result
    }

    /// Room in the function's frame, which holds `initial` from the start.
    pub fn slot(&self, ty: &Ty, alignment: Option<i64>, initial: Option<Val>) -> Val {
        let (slot, mut prologue) = (self.fresh(&self.pointer_to(ty, 0)), self.prologue.borrow_mut());
        let alignment = alignment.map_or(String::new(), |bytes| format!(", align {bytes}"));
        _ = writeln!(prologue, "  {} = alloca {ty}{alignment}", slot.text);
        prologue.extend(initial.map(|initial| format!("  store {initial}, {slot}\n")));
        slot
    }

    /// The address of a copy of `value`.
    pub fn spill(&self, value: &Val) -> Val {
        let slot = self.slot(&value.ty, None, None);
        self.line(format_args!("store {value}, {slot}"));
        slot
    }

    /// A block that takes values of these types.
    pub fn block(&self, types: &[Ty]) -> Label {
        let mut blocks = self.blocks.borrow_mut();
        blocks.push(BasicBlock {
            phis: types.iter().map(|ty| (self.fresh(ty), Vec::new())).collect(),
            text: String::new(),
        });
        Label(blocks.len() - 1)
    }

    /// Goes on in a block, and gives the values that it takes.
    pub fn enter(&self, label: Label) -> Vec<Val> {
        self.order.borrow_mut().push(label);
        self.blocks.borrow()[label.0].phis.iter().map(|(phi, _)| phi.clone()).collect()
    }

    pub fn jump(&self, target: Label, values: &[Val]) {
        self.jump_with(target, values, "");
    }

    pub fn jump_with(&self, target: Label, values: &[Val], metadata: &str) {
        for (position, value) in values.iter().enumerate() {
            let ty = self.blocks.borrow()[target.0].phis[position].0.ty.clone();
            let incoming = format!("[ {}, {} ]", self.coerce(value, &ty).text, self.here());
            self.blocks.borrow_mut()[target.0].phis[position].1.push(incoming);
        }
        self.line(format_args!("br label {target}{metadata}"));
    }

    /// Goes on where `condition` holds. Returns the block for where it does not.
    pub fn split(&self, condition: &Val) -> Label {
        let [yes, no] = [self.block(&[]), self.block(&[])];
        self.line(format_args!("br {condition}, label {yes}, label {no}"));
        self.enter(yes);
        no
    }

    /// What `then` computes if `condition` holds, and else `otherwise`.
    pub fn when(&self, condition: &Val, otherwise: &[Val], then: impl FnOnce() -> Vec<Val>) -> Vec<Val> {
        let (no, end) = (self.split(condition), self.block(&types_of(otherwise)));
        self.jump(end, &then());
        self.enter(no);
        self.jump(end, otherwise);
        self.enter(end)
    }

    /// A loop from zero to `count`, which carries values.
    pub fn repeat(&self, count: &Val, inits: &[Val], body: impl FnOnce(&Val, &[Val]) -> Vec<Val>) {
        let inits = [&[index(0)], inits].concat();
        let header = self.block(&types_of(&inits));
        self.jump(header, &inits);
        let carried = self.enter(header);
        let end = self.split(&self.compare("slt", &carried[0], count));
        let next = body(&carried[0], &carried[1..]);
        self.jump(header, &[vec![self.sum(&carried[0], &index(1))], next].concat());
        self.enter(end);
    }

    pub fn binary(&self, operator: &str, lhs: &Val, rhs: &Val) -> Val {
        self.value(&lhs.ty, format_args!("{operator} {lhs}, {}", rhs.text))
    }

    /// The same with a constant on the right.
    pub fn with(&self, operator: &str, lhs: &Val, rhs: impl Display) -> Val {
        self.binary(operator, lhs, &lhs.ty.constant(rhs))
    }

    /// A wrapping sum of indices.
    pub fn sum(&self, a: &Val, b: &Val) -> Val {
        self.folded("add", i64::wrapping_add, 0, a, b)
    }

    /// A wrapping product of indices.
    pub fn product(&self, a: &Val, b: &Val) -> Val {
        self.folded("mul", i64::wrapping_mul, 1, a, b)
    }

    pub fn folded(&self, operator: &str, fold: fn(i64, i64) -> i64, neutral: i64, a: &Val, b: &Val) -> Val {
        match (a.as_integer(), b.as_integer()) {
            (Some(a), Some(b)) => index(fold(a, b)),
            (Some(a), _) if a == neutral => b.clone(),
            (_, Some(b)) if b == neutral => a.clone(),
            _ => self.binary(operator, a, b),
        }
    }

    pub fn compare(&self, predicate: &str, lhs: &Val, rhs: &Val) -> Val {
        let kind = if matches!(lhs.ty.element(), Ty::Float | Ty::Double) { 'f' } else { 'i' };
        self.value(&lhs.ty.with(BIT), format_args!("{kind}cmp {predicate} {lhs}, {}", rhs.text))
    }

    pub fn select(&self, condition: &Val, yes: &Val, no: &Val) -> Val {
        let no = self.coerce(no, &yes.ty);
        if *yes == no { no } else { self.value(&yes.ty, format_args!("select {condition}, {yes}, {no}")) }
    }

    /// `a` if it compares so with `b`, and else `b`.
    pub fn choose(&self, predicate: &str, a: &Val, b: &Val) -> Val {
        self.select(&self.compare(predicate, a, b), a, b)
    }

    pub fn cast(&self, operator: &str, value: &Val, ty: &Ty) -> Val {
        if value.ty == *ty { value.clone() } else { self.value(ty, format_args!("{operator} {value} to {ty}")) }
    }

    /// Extends or truncates an integer, or each lane.
    pub fn resize(&self, value: &Val, width: u32, is_signed: bool) -> Val {
        let extension = if is_signed { "sext" } else { "zext" };
        self.cast(if width < value.ty.width() { "trunc" } else { extension }, value, &value.ty.with(Ty::Int(width)))
    }

    /// Gives a typed pointer another type.
    pub fn coerce(&self, value: &Val, ty: &Ty) -> Val {
        self.has_mixed_spaces.set(self.has_mixed_spaces.get() || value.ty.space() != ty.space());
        self.cast("bitcast", value, ty)
    }

    pub fn pointer_to(&self, pointee: &Ty, space: u32) -> Ty {
        Ty::Pointer(self.typed_pointers.then(|| pointee.clone().into()), space)
    }

    /// A pointer to anything.
    pub fn pointer(&self) -> Ty {
        self.pointer_to(&BYTE, 0)
    }

    pub fn pointing_to(&self, address: &Val, pointee: &Ty) -> Val {
        self.coerce(address, &self.pointer_to(pointee, address.ty.space()))
    }

    /// The address of element number `position` of an array of `element`.
    pub fn offset(&self, base: &Val, element: &Ty, position: &Val) -> Val {
        let base = self.pointing_to(base, element);
        match position.as_integer() {
            Some(0) => base,
            _ => self.value(&base.ty, format_args!("getelementptr {element}, {base}, {position}")),
        }
    }

    /// The field of a struct, or of one within it.
    pub fn field(&self, whole: &Val, position: usize) -> Val {
        let ty = match &whole.ty {
            Ty::Struct(fields) => &fields[position],
            Ty::Array(_, element) => element,
            _ => unreachable!("it has no fields"),
        };
        self.value(ty, format_args!("extractvalue {whole}, {position}"))
    }

    pub fn record(&self, fields: &[Val]) -> Val {
        let ty = Ty::Struct(types_of(fields).into());
        let insert = |whole, (field, at)| self.value(&ty, format_args!("insertvalue {whole}, {field}, {at}"));
        fields.iter().zip(0..).fold(ty.undefined(), insert)
    }

    /// A scalar stands for each lane.
    pub fn lane(&self, vector: &Val, lane: &Val) -> Val {
        match vector.ty.lanes() {
            Some(_) => self.value(vector.ty.element(), format_args!("extractelement {vector}, {lane}")),
            None => vector.clone(),
        }
    }

    pub fn with_lane(&self, vector: &Val, lane: &Val, value: &Val) -> Val {
        self.value(&vector.ty, format_args!("insertelement {vector}, {value}, {lane}"))
    }

    pub fn vector(&self, lanes: &[Val]) -> Val {
        let start = Ty::Vector(lanes.len(), lanes[0].ty.clone().into()).undefined();
        lanes.iter().zip(0..).fold(start, |vector, (value, lane)| self.with_lane(&vector, &index(lane), value))
    }

    pub fn lanes(&self, vector: &Val) -> Vec<Val> {
        (0..vector.ty.lanes().unwrap_or(1) as i64).map(|lane| self.lane(vector, &index(lane))).collect()
    }

    /// Applies a function of scalars to each lane, if the first operand has lanes.
    pub fn lanewise(&self, operands: &[Val], apply: impl Fn(&[Val]) -> Val) -> Val {
        let Some(count) = operands[0].ty.lanes() else { return apply(operands) };
        let at = |lane| apply(&operands.iter().map(|operand| self.lane(operand, &index(lane))).collect::<Vec<_>>());
        self.vector(&(0..count as i64).map(at).collect::<Vec<_>>())
    }

    /// The lanes of `second` are numbered after those of `first`, which has the same type.
    pub fn shuffle(&self, first: &Val, second: &Val, picks: impl IntoIterator<Item = usize>) -> Val {
        let picks: Vec<_> = picks.into_iter().map(|pick| WORD.constant(pick)).collect();
        let (ty, count) = (Ty::Vector(picks.len(), first.ty.element().clone().into()), picks.len());
        self.value(&ty, format_args!("shufflevector {first}, {second}, <{count} x i32> <{}>", joined(picks)))
    }

    /// The first lanes of a vector, with zeros after its last.
    pub fn with_length(&self, vector: &Val, length: usize) -> Val {
        match vector.ty.lanes().filter(|&own| own != length) {
            Some(own) => self.shuffle(vector, &vector.ty.zero(), (0..length).map(|lane| lane.min(own))),
            None => vector.clone(),
        }
    }

    /// `convention` follows the word `call`, and `attributes` the arguments.
    pub fn call(&self, convention: &str, result: &Ty, callee: &str, arguments: &[Val], attributes: &str) -> Val {
        // C compilers take narrow integers to have been extended by the caller.
        let passed = |argument: &Val| match argument.ty {
            Ty::Int(8 | 16) if !callee.starts_with("@llvm.") => format!("{} signext {}", argument.ty, argument.text),
            _ => argument.to_string(),
        };
        let call = format!("call {convention}{result} {callee}({}){attributes}", joined(arguments.iter().map(passed)));
        if *result != Ty::Void {
            return self.value(result, call);
        }
        self.line(call);
        Ty::Void.undefined()
    }

    /// Calls a function that is defined elsewhere. `attributes` start with a space.
    pub fn call_declared(&self, result: &Ty, name: &str, arguments: &[Val], attributes: &str) -> Val {
        self.declare("", result, name, &types_of(arguments));
        self.call("", result, &format!("@{name}"), arguments, attributes)
    }

    pub fn declare(&self, convention: &str, result: &Ty, name: &str, parameters: &[Ty]) {
        let declaration = || format!("declare {convention}{result} @{name}({})\n", joined(parameters));
        self.declarations.borrow_mut().entry(name.into()).or_insert_with(declaration);
    }

    /// Calls an intrinsic that is overloaded on the type of its first argument, which is that of its result.
    pub fn intrinsic(&self, name: &str, arguments: &[Val]) -> Val {
        let ty = &arguments[0].ty;
        self.call_declared(ty, &format!("llvm.{name}.{}", ty.suffix()), arguments, "")
    }

    /// Calls a function of `runtime/interface.h` or `runtime/llvm.c`.
    pub fn runtime(&self, result: &Ty, name: &str, arguments: &[Val]) -> Val {
        self.runtime_with(result, name, arguments, " nounwind")
    }

    /// The same for one that touches no memory.
    pub fn computed(&self, result: &Ty, name: &str, arguments: &[Val]) -> Val {
        self.runtime_with(result, name, arguments, " nounwind readnone")
    }

    fn runtime_with(&self, result: &Ty, name: &str, arguments: &[Val], attributes: &str) -> Val {
        let untyped = |value: &Val| match value.ty {
            Ty::Pointer(..) => self.pointing_to(value, &BYTE),
            _ => value.clone(),
        };
        let arguments: Vec<_> = arguments.iter().map(untyped).collect();
        self.call_declared(result, &format!("loopwright_v1_{name}"), &arguments, attributes)
    }
}
