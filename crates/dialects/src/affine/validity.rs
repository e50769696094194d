//! Which values may be the dimensions and symbols of an affine map.
//!
//! A symbol keeps its value throughout its affine scope, such as a function: it is defined directly in that scope, or
//! computed from symbols without effects. A dimension is a symbol, the induction variable of an affine loop, or an
//! affine function of dimensions. Every scope is isolated, so the answer for a value does not depend on where it is used.

use loopwright_ir::definition::Effects;
use loopwright_ir::{Module, Op, Traits, Value, ValueDef};
use rustc_hash::FxHashMap;

use super::{AffineOp, Apply, DelinearizeIndex, For, LinearizeIndex, Parallel};
use crate::memref::{Dim, Mixed};
use crate::{KnownOp, tensor};

/// The most that a value can be in an affine map. Each role may also stand where an earlier one is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Neither,
    Dimension,
    Symbol,
}

/// Finds roles and remembers them, so that any number of questions about an unchanged module take linear time in all.
#[derive(Default)]
pub struct Roles {
    found: FxHashMap<Value, Role>,
    /// Whether to accept what upstream may accept but we cannot prove, such as the result of a `gpu.block_dim`.
    is_lenient: bool,
}

pub fn is_valid_symbol(module: &Module, value: Value) -> bool {
    Roles::default().of(module, value) == Role::Symbol
}

/// Like [`verify_roles`], but accepts only what is proved. It is for a pass that has moved `ops`.
pub fn have_valid_roles(module: &Module, ops: &[Op]) -> bool {
    let mut roles = Roles::default();
    ops.iter().all(|&op| match KnownOp::of(module, op) {
        Some(KnownOp::Affine(view)) => roles.check(module, view).is_ok(),
        _ => true,
    })
}

/// Checks that the operands of the maps and sets of `ops` have the roles that they are given. Others than those of the
/// `affine` dialect are passed over. The error is a phrase that follows the name of the operation.
pub fn verify_roles(module: &Module, ops: &[Op]) -> Result<(), (Op, String)> {
    let mut roles = Roles { is_lenient: true, ..Roles::default() };
    for &op in ops {
        if let Some(KnownOp::Affine(view)) = KnownOp::of(module, op) {
            roles.check(module, view).map_err(|message| (op, message))?;
        }
    }
    Ok(())
}

/// Upstream's dialects that have affine scopes or effect-free operations on indices, which we may not know.
const FOREIGN_DIALECTS: &[&str] =
    &["async", "gpu", "linalg", "llvm", "nvvm", "omp", "rocdl", "shape", "sparse_tensor", "spirv", "tensor", "vector"];

const DIMENSION: &str = "a dimension, which must be affine in the symbols and the variables of affine loops";
const SYMBOL: &str = "a symbol, which must be defined at the top of the function or computed from symbols alone";

/// How the role of a value follows from its definition.
enum Rule<'m> {
    Is(Role),
    /// The least role among these values.
    AffineIn(&'m [Value]),
    /// A symbol if all these values are.
    SymbolIf(&'m [Value]),
    /// A symbol if this size is one.
    Size(Value),
}

impl Roles {
    pub fn of(&mut self, module: &Module, value: Value) -> Role {
        self.within(module, value, usize::MAX).unwrap_or(Role::Neither)
    }

    /// Like [`Self::of`], but gives up after looking at `budget` definitions. After that it must not be asked again.
    pub fn within(&mut self, module: &Module, value: Value, mut budget: usize) -> Option<Role> {
        if let Rule::Is(role) = self.rule(module, value) {
            return Some(role);
        }
        let mut pending = vec![(value, false)];
        while let Some((value, are_inputs_done)) = pending.pop() {
            if !are_inputs_done && self.found.contains_key(&value) {
                continue;
            }
            let rule = self.rule(module, value);
            if are_inputs_done {
                self.found.insert(value, self.apply(&rule));
            } else {
                budget = budget.checked_sub(1)?;
                // This stands as the answer on a cycle, which unreachable code can have.
                self.found.insert(value, Role::Neither);
                pending.push((value, true));
                pending.extend(rule.inputs().iter().map(|&input| (input, false)));
            }
        }
        Some(self.found[&value])
    }

    fn check(&mut self, module: &Module, view: AffineOp) -> Result<(), String> {
        let mut check = |operands: &[Value], dims| self.check_inputs(module, operands, dims);
        match view {
            AffineOp::Load(op) => check(op.indices(module), op.map(module).dims()),
            AffineOp::Store(op) => check(op.indices(module), op.map(module).dims()),
            AffineOp::VectorLoad(op) => check(op.indices(module), op.map(module).dims()),
            AffineOp::VectorStore(op) => check(op.indices(module), op.map(module).dims()),
            AffineOp::If(op) => check(op.set_operands(module), op.set(module).dims()),
            AffineOp::For(op) => {
                check(op.lower_operands(module), op.lower_map(module).dims())?;
                check(op.upper_operands(module), op.upper_map(module).dims())
            }
            AffineOp::Parallel(op) => [op.lower_bounds(module), op.upper_bounds(module)]
                .iter()
                .try_for_each(|all| check(&all.operands, all.map.dims())),
            // In these three, MLIR lets a dimension stand for a symbol.
            AffineOp::Prefetch(op) => check(op.indices(module), usize::MAX),
            AffineOp::DmaWait(op) => check(&op.tag(module).subscripts.operands, usize::MAX),
            AffineOp::DmaStart(op) => {
                op.accesses(module).iter().try_for_each(|each| check(&each.subscripts.operands, usize::MAX))
            }
            // It takes any index, so that it can be used apart from affine loops.
            AffineOp::Apply(op) => {
                let symbols = &op.map_operands(module)[op.map(module).dims()..];
                match symbols.iter().position(|&symbol| self.of(module, symbol) == Role::Dimension) {
                    Some(position) => {
                        Err(format!("is given a dimension as the symbol s{position}: pass it in `(...)`"))
                    }
                    None => Ok(()),
                }
            }
            AffineOp::MinMax(_) | AffineOp::DelinearizeIndex(_) | AffineOp::LinearizeIndex(_) | AffineOp::Yield(_) => {
                Ok(())
            }
        }
    }

    fn check_inputs(&mut self, module: &Module, operands: &[Value], dims: usize) -> Result<(), String> {
        for (position, &operand) in operands.iter().enumerate() {
            let (role, what) = if position < dims { (Role::Dimension, DIMENSION) } else { (Role::Symbol, SYMBOL) };
            if self.of(module, operand) < role {
                let name = module
                    .spelling(operand)
                    .map_or("an operand".into(), |name| format!("`{}`", name.trim_matches('`')));
                return Err(format!("cannot use {name} as {what}; `scf` and `memref` operations take any index"));
            }
        }
        Ok(())
    }

    fn apply(&self, rule: &Rule) -> Role {
        let least = rule.inputs().iter().map(|input| self.found[input]).min().unwrap_or(Role::Symbol);
        match *rule {
            Rule::Is(role) => role,
            Rule::SymbolIf(_) | Rule::Size(_) if least != Role::Symbol => Role::Neither,
            _ => least,
        }
    }

    fn rule<'m>(&self, module: &'m Module, value: Value) -> Rule<'m> {
        if !module.ty(value).is_index() {
            return Rule::Is(Role::Neither);
        }
        if self.is_top_level(module, value) {
            return Rule::Is(Role::Symbol);
        }
        match module.value_def(value) {
            ValueDef::Result(op, _) => self.rule_of_result(module, op),
            ValueDef::Argument(block, position) => {
                let counts =
                    |op| position == 0 && module.cast::<For>(op).is_some() || module.cast::<Parallel>(op).is_some();
                Rule::Is(if module.block_owner(block).is_some_and(counts) { Role::Dimension } else { Role::Neither })
            }
        }
    }

    fn rule_of_result<'m>(&self, module: &'m Module, op: Op) -> Rule<'m> {
        let operands = module.operands(op);
        let Some(def) = module.def(op) else {
            return Rule::Is(if self.is_trusted(module, op) { Role::Symbol } else { Role::Neither });
        };
        if [Apply::DEF, DelinearizeIndex::DEF, LinearizeIndex::DEF].into_iter().any(|each| std::ptr::eq(each, def)) {
            return Rule::AffineIn(operands);
        }
        if let Some(dim) = module.cast::<Dim>(op) {
            return self.rule_of_size(module, dim);
        }
        if let Some(dim) = module.cast::<tensor::Dim>(op) {
            let is_symbol = self.is_top_level_size(module, dim.source(module), dim.index(module));
            return Rule::Is(if is_symbol { Role::Symbol } else { Role::Neither });
        }
        let is_safe_divisor = |&divisor: &Value| module.constant_integer(divisor).is_some_and(|divisor| divisor > 0);
        let is_total = !def.traits.contains(Traits::MAY_TRAP) || operands.last().is_some_and(is_safe_divisor);
        match def.effects {
            Effects::None if is_total || self.is_lenient => Rule::SymbolIf(operands),
            _ => Rule::Is(Role::Neither),
        }
    }

    fn rule_of_size(&self, module: &Module, dim: Dim) -> Rule<'static> {
        let (source, index) = (dim.source(module), dim.index(module));
        if self.is_top_level_size(module, source, index) {
            return Rule::Is(Role::Symbol);
        }
        let dimension = module.constant_integer(index).and_then(|index| index.try_into().ok());
        match dimension.and_then(|dimension| Dim::known_size(module, source, dimension)) {
            Some(Mixed::Static(_)) => Rule::Is(Role::Symbol),
            Some(Mixed::Dynamic(size)) => Rule::Size(size),
            None => Rule::Is(Role::Neither),
        }
    }

    fn is_top_level_size(&self, module: &Module, source: Value, index: Value) -> bool {
        let is_constant = module.constant_integer(index).is_some_and(|index| index >= 0);
        (is_constant || self.is_lenient || self.is_top_level(module, index)) && self.is_top_level(module, source)
    }

    fn is_top_level(&self, module: &Module, value: Value) -> bool {
        module
            .enclosing_op(value)
            .is_some_and(|owner| module.has(owner, Traits::AFFINE_SCOPE) || self.is_trusted(module, owner))
    }

    fn is_trusted(&self, module: &Module, op: Op) -> bool {
        self.is_lenient && module.def(op).is_none() && FOREIGN_DIALECTS.contains(&module.name(op).dialect())
    }
}

impl Rule<'_> {
    fn inputs(&self) -> &[Value] {
        match self {
            Self::Is(_) => &[],
            Self::AffineIn(values) | Self::SymbolIf(values) => values,
            Self::Size(size) => std::slice::from_ref(size),
        }
    }
}
