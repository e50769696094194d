//! Makes a region a function of `scf.while`, `scf.if` and pointers, for the same raising as a region of C.
//!
//! A phi is a variable in memory, and so is a value that is used outside the IR block that defines it.

mod addresses;
mod arithmetic;
mod bulk;
mod calls;
mod control;
mod idioms;
mod interface;

use loopwright_dialects::builtin::ModuleOp;
use loopwright_dialects::func::{self, Visibility};
use loopwright_dialects::scalar::{Scalar, ScalarType};
use loopwright_dialects::{arith, llvm, lw};
use loopwright_ir::{Block, Builder, Diagnostic, InsertionPoint, Location, Module, Op, OpView, Type as IrType, Value};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use calls::is_known_function;
use interface::Interface;

use crate::function::{Function, Instruction, Uses};
use crate::operation::{Operand, Term};
use crate::regions::Region;
use crate::splice::Call;
use crate::types::Type;
use crate::unit::Unit;

/// Blocks that several branches share are lowered once for each, so this limits the copies too.
const MAX_INSTRUCTIONS: usize = 3000;

/// Attributes of functions whose loops must stay as they are, and why.
const HINDRANCES: [(&str, &str); 4] = [
    ("strictfp", "its function keeps floating-point exceptions and rounding modes in order (`strictfp`)"),
    ("noimplicitfloat", "its function must not use vector registers (`noimplicitfloat`)"),
    ("presplitcoroutine", "its function is a coroutine that is yet to be split"),
    ("\"polly.skip.fn\"", "its function is marked `polly.skip.fn`"),
];

pub struct Lowered {
    pub module: Module,
    /// Has one block and no results.
    pub function: func::Func,
    pub call: Call,
    pub errno: Errno,
}

/// Which of a region's functions of libm may set `errno`. A square root is an instruction unless it is among them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Errno {
    Unset,
    SetByOthers,
    SetByRootsToo,
}

/// The error is what keeps the region as it is written.
type Lowering<T> = Result<T, Diagnostic>;

/// A value, and the place in the IR from which on a name stands for it.
#[derive(Clone, Copy)]
struct Definition {
    value: Value,
    block: Block,
    after: Option<Op>,
}

struct Lowerer<'a, 't> {
    unit: &'a Unit<'t>,
    function: &'a Function<'t>,
    blocks: FxHashSet<usize>,
    uses: &'a Uses<'t>,
    has_fma: bool,
    module: Module,
    /// What the region takes from around it is computed in front of this.
    top: Op,
    point: InsertionPoint,
    /// Of the instruction that is being lowered.
    offset: u32,
    budget: usize,
    definitions: FxHashMap<&'t str, Vec<Definition>>,
    variables: FxHashMap<&'t str, Value>,
    /// The variables that hold what each phi is about to be.
    phis: FxHashMap<&'t str, Value>,
    /// The conditions that are known on the way here.
    facts: Vec<(&'t str, bool)>,
    interface: Interface<'t>,
    errno: Errno,
}

impl<'t> Unit<'t> {
    /// `has_fma` says whether `llvm.fmuladd` is fused.
    pub fn lower(&self, region: &Region, name: &str, has_fma: bool) -> Result<Lowered, Diagnostic> {
        let (function, location) = (&self.functions[region.function], Location::from(region.nests[0]));
        if let Some((_, reason)) = HINDRANCES.iter().find(|(name, _)| self.attribute(function, name).is_some()) {
            return Err(Diagnostic::error(None, *reason));
        }
        let mut module = Module::default();
        let root = ModuleOp::make_root(&mut module, location.clone());
        let builder = &mut Builder::at_end(&mut module, root, location);
        let own =
            func::Func::build(builder, name.as_bytes(), IrType::function(Vec::new(), Vec::new()), Visibility::Public);
        let block = own.entry_block(builder).expect("it was built with a body");
        let top = arith::Constant::bool(&mut builder.inside(block), true);
        let mut lowerer = Lowerer {
            unit: self,
            function,
            blocks: function.blocks_of(region),
            uses: function.uses(),
            has_fma,
            top: module.defining_op(top).expect("it was just built"),
            module,
            point: InsertionPoint { block, before: None },
            offset: function.body(function.flow.loops[region.loops[0]].header)[0].offset,
            budget: MAX_INSTRUCTIONS,
            definitions: FxHashMap::default(),
            variables: FxHashMap::default(),
            phis: FxHashMap::default(),
            facts: Vec::new(),
            interface: Interface::default(),
            errno: Errno::Unset,
        };
        let exit = lowerer.region(region)?;
        let call = lowerer.finish(region, exit, own)?;
        lw::set_optimised(&mut lowerer.module, own.op());
        Ok(Lowered { module: lowerer.module, function: own, call, errno: lowerer.errno })
    }
}

impl<'t> Lowerer<'_, 't> {
    fn builder(&mut self) -> Builder<'_> {
        Builder { module: &mut self.module, point: self.point, location: self.unit.position(self.offset).into() }
    }

    fn obstacle(&self, reason: impl Into<String>) -> Diagnostic {
        Diagnostic::error(Some(self.unit.position(self.offset)), reason)
    }

    fn unreadable(&self) -> Diagnostic {
        self.obstacle("it has an instruction of a form that Loopwright does not read")
    }

    fn ir_type(&self, ty: &Type) -> Lowering<IrType> {
        ty.ir().ok_or_else(|| match ty {
            Type::Vector(..) => vectorised(self.obstacle("it computes with vectors already")),
            Type::Float(name, _) => self.obstacle(format!("it computes with values of type `{name}`")),
            Type::Pointer(_) => self.obstacle("it uses a pointer into another address space"),
            _ => self.obstacle("it computes with a value that is no number of up to 128 bits, and no pointer"),
        })
    }

    /// Does `work` at the end of another block.
    fn within<T>(&mut self, block: Block, work: impl FnOnce(&mut Self) -> T) -> T {
        self.at(InsertionPoint { block, before: None }, work)
    }

    fn at_top<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let block = self.module.parent_block(self.top).expect("it is in the function");
        self.at(InsertionPoint { block, before: Some(self.top) }, work)
    }

    fn at<T>(&mut self, point: InsertionPoint, work: impl FnOnce(&mut Self) -> T) -> T {
        let (outer, offset, facts) = (std::mem::replace(&mut self.point, point), self.offset, self.facts.len());
        let result = work(self);
        (self.point, self.offset) = (outer, offset);
        self.facts.truncate(facts);
        result
    }

    fn new_variable(&mut self, name: &str, ty: IrType) -> Value {
        let variable = self.at_top(|lowerer| llvm::Alloca::build(&mut lowerer.builder(), ty));
        self.module.set_value_name(variable, &format!("%{name}"));
        variable
    }

    fn define(&mut self, name: &'t str, value: Value) {
        if self.module.value_name(value).is_none() && self.module.defined_by::<llvm::Load>(value).is_some() {
            self.module.set_value_name(value, &format!("%{name}"));
        }
        if let Some(&variable) = self.variables.get(name) {
            llvm::Store::build(&mut self.builder(), value, variable);
        }
        let block = self.point.block;
        self.definitions.entry(name).or_default().push(Definition { value, block, after: self.module.last_op(block) });
    }

    /// A value that the region defines.
    fn own_value(&mut self, name: &'t str) -> Lowering<Value> {
        let all = self.definitions.get(name).cloned().unwrap_or_default();
        let last = *all.last().ok_or_else(|| self.obstacle(format!("`%{name}` is used where it is not defined")))?;
        let outward = |&block: &Block| self.module.parent_block(self.module.block_owner(block)?);
        if std::iter::successors(Some(self.point.block), outward).any(|block| block == last.block) {
            return Ok(last.value);
        }
        let ty = self.module.ty(last.value);
        if !self.variables.contains_key(name) {
            let variable = self.new_variable(name, ty);
            self.variables.insert(name, variable);
            for Definition { value, block, after } in all {
                let before = after.map_or(self.module.first_op(block), |op| self.module.next_op(op));
                self.at(InsertionPoint { block, before }, |lowerer| {
                    llvm::Store::build(&mut lowerer.builder(), value, variable)
                });
            }
        }
        let variable = self.variables[name];
        Ok(llvm::Load::build(&mut self.builder(), variable, ty))
    }

    fn is_own(&self, name: &str) -> bool {
        self.function.definition(name).is_some_and(|instruction| self.blocks.contains(&instruction.block))
    }

    fn value(&mut self, operand: &Operand<'t>) -> Lowering<Value> {
        let ty = self.ir_type(&operand.ty)?;
        let value = match (&operand.term, ScalarType::of(ty)) {
            (Term::Local(name), _) if self.is_own(name) => self.own_value(name)?,
            (Term::Local(_) | Term::Global(_), _) | (Term::Zero, None) => self.outer_value(operand, ty)?,
            (Term::Expression(operation), _) => self.compute(operation)?,
            (Term::Zero, Some(_)) => self.bits(0, ty),
            (Term::Integer(value), _) if ty.is_integer() => self.bits(*value as u128, ty),
            (Term::Float(value), _) if ty == IrType::f64() => self.bits(value.to_bits().into(), ty),
            (Term::Float(value), _) if ty == IrType::f32() => self.bits((*value as f32).to_bits().into(), ty),
            _ => return Err(self.unreadable()),
        };
        if self.module.ty(value) == ty {
            Ok(value)
        } else {
            Err(self.obstacle("a value has another type than its use says"))
        }
    }

    /// The number with these low bits.
    fn bits(&mut self, bits: u128, ty: IrType) -> Value {
        let scalar = Scalar::from_bits(bits, ScalarType::of(ty).expect("it is a number"));
        let attribute = loopwright_dialects::scalar::elements_attribute(&[scalar], ty).expect("it is a number");
        arith::Constant::build(&mut self.builder(), attribute)
    }

    fn instruction(&mut self, instruction: &Instruction<'t>) -> Lowering<()> {
        self.offset = instruction.offset;
        let too_large = || self.obstacle(format!("it has more than {MAX_INSTRUCTIONS} instructions"));
        self.budget = self.budget.checked_sub(1).ok_or_else(too_large)?;
        let value = match instruction.opcode {
            "phi" => {
                let (variable, ty) = self.phi_variable(instruction)?;
                Some(llvm::Load::build(&mut self.builder(), variable, ty))
            }
            "call" => self.call(instruction)?,
            opcode => {
                let cursor = self.function.cursor(instruction);
                let operation = self.function.operation(instruction).ok_or_else(|| match opcode {
                    _ if cursor.has("<") && cursor.has("x") => {
                        vectorised(self.obstacle("it computes with vectors already"))
                    }
                    "atomicrmw" | "cmpxchg" | "fence" => self.ordered(),
                    _ if cursor.has("atomic") => self.ordered(),
                    _ => self.obstacle(format!("it has this `{opcode}`, which Loopwright does not model")),
                })?;
                if opcode == "store" { self.store(&operation).map(|()| None)? } else { Some(self.compute(&operation)?) }
            }
        };
        if let Some((name, value)) = instruction.result.zip(value) {
            self.define(name, value);
        }
        Ok(())
    }

    fn ordered(&self) -> Diagnostic {
        self.obstacle("it has a volatile or atomic access, which must stay in order")
    }
}

fn vectorised(obstacle: Diagnostic) -> Diagnostic {
    obstacle.with_help("make the IR with `clang -O1` or `rustc -C opt-level=1`, and optimise it fully afterwards")
}
