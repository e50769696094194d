//! What a region takes from around it, and how each such variable becomes arguments of its function.

use std::collections::BTreeSet;

use loopwright_dialects::{func, llvm, scalar};
use loopwright_ir::{Attribute, Builder, Module, Op, Type as IrType, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::places::{Owner, Place};
use super::scalars::{LONG, Scalar};
use super::storage::Leaf;
use super::{Lowerer, Lowering};
use crate::flow::Usage;
use crate::lex::{Operator, Token};
use crate::splice::Argument;
use crate::syntax::{Decl, DeclKind, Expr, ExprKind};
use crate::types::{Length, Qualifiers, Type};

/// An array's length is computed again only if its expression has no more levels than this.
const MAX_LENGTH_DEPTH: u32 = 8;

#[derive(Default)]
pub struct Interface {
    parameters: Vec<(Argument, Origin)>,
    /// The variables that live in cells, whether declared in the region or around it.
    pub known: FxHashSet<Decl>,
    cells: Vec<OuterCell>,
    /// For the length of a variable-length array, the C that measures it, and the argument once it is needed.
    measures: FxHashMap<Expr, String>,
    measured: FxHashMap<Expr, Value>,
    unset: BTreeSet<Decl>,
    /// The positions of the arguments that point to known numbers.
    tables: Vec<(usize, Vec<Attribute>)>,
    pub loads_pointers: bool,
    /// The values that are known to follow from literals.
    pub numbers: FxHashMap<Value, scalar::Scalar>,
}

struct OuterCell {
    variable: Decl,
    address: Value,
    scalar: Scalar,
    path: String,
}

/// What is known of where an argument points.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Number,
    Copy(IrType),
    /// A whole variable, with its size.
    Object(Option<u64>),
    /// A parameter of the C function, as it was passed.
    Parameter {
        is_restrict: bool,
    },
    Anywhere,
}

impl Lowerer<'_, '_> {
    pub(super) fn variable(&mut self, declaration: Decl) -> Lowering<Place> {
        let (variable, ty) =
            (self.unit.tree.declarations[declaration].entity, self.unit.typing.declarations[declaration]);
        if !self.interface.known.contains(&variable) && !self.objects.contains_key(&variable) {
            self.import(declaration)?;
        }
        Ok(match self.objects.get(&variable) {
            Some(&address) => self.in_memory(address, ty),
            None => self.in_cells(Owner::Variable(variable), ty),
        })
    }

    fn import(&mut self, declaration: Decl) -> Lowering<()> {
        let (unit, data) = (self.unit, &self.unit.tree.declarations[declaration]);
        let (variable, ty, name) = (data.entity, unit.typing.declarations[declaration], unit.name(declaration));
        if matches!(data.kind, DeclKind::Enumerator(_)) {
            return self.stop(
                format!("Loopwright cannot work out the value of `{name}`"),
                "copy it to a variable outside the loop",
            );
        }
        let is_named_here = (self.first..=self.last).contains(&self.token) && data.token < self.first;
        if !is_named_here && !self.is_in_scope(variable) {
            let reason = format!("it uses `{name}`, which cannot be named where the nest begins");
            return self
                .stop(reason, "declare it at file scope before this function, with a name that no local variable has");
        }
        let text = data.name.map_or_else(String::new, |name| unit.spell(name));
        self.record_measures(ty, &text);
        if let Some(leaves) = self.private_leaves(declaration) {
            self.adopt(variable, leaves);
            return Ok(());
        }
        if data.is_register() || data.is_at_file_scope && unit.flow.usage[variable].contains(Usage::RENAMED) {
            return self
                .stop(format!("`{name}` may be held in a register, and so have no address"), "use a plain copy of it");
        }
        let is_shared = unit.flow.usage[variable].contains(Usage::REPLACEABLE);
        let size = unit.typing.types.size(ty).filter(|_| !self.may_outgrow(ty));
        let origin = if is_shared { Origin::Anywhere } else { Origin::Object(size) };
        if let Some(elements) = self.table(declaration) {
            self.interface.tables.push((self.interface.parameters.len(), elements));
        }
        let address = self.add_argument(format!("&{text}"), &name, Scalar::Pointer, origin);
        self.objects.insert(variable, address);
        Ok(())
    }

    /// Whether a variable may be larger than its type: a struct that ends in an array of no length, or of the 0 or 1
    /// that older code writes for that.
    fn may_outgrow(&self, ty: Type) -> bool {
        let types = &self.unit.typing.types;
        let Some(record) = types.as_record(ty) else { return false };
        let mut endings = std::iter::successors(record.fields.last(), |field| types.as_record(field.ty)?.fields.last());
        // Any member of a union may be such a struct.
        record.is_union
            || endings.any(|field| matches!(types.as_array(field.ty), Some((_, Length::Unknown | Length::Fixed(..=1)))))
    }

    /// Whether a variable that an inlined function or an array's length names has that name at the region's start too.
    fn is_in_scope(&self, variable: Decl) -> bool {
        let (declarations, function) = (&self.unit.tree.declarations, &self.unit.tree.functions[self.definition]);
        let data = &declarations[variable];
        let is_visible = data.is_at_file_scope || data.is_automatic() && function.locals.contains(&variable.as_u32());
        let later = function
            .locals
            .clone()
            .map(Decl::from_u32)
            .filter(|&local| local > variable)
            .map(|local| &declarations[local]);
        let mut others = later.take_while(|local| local.token < self.first);
        is_visible
            && data.token < self.first
            && !others.any(|local| local.name == data.name && local.entity != variable)
    }

    fn adopt(&mut self, variable: Decl, leaves: Vec<Leaf>) {
        self.interface.known.insert(variable);
        for Leaf { field, path } in leaves {
            // A member that we cannot compute with stops only the nests that use it.
            let Ok(scalar) = self.scalar(field.ty) else { continue };
            let top = &mut Builder::at_start(&mut self.module, self.entry, self.unit.position(self.token).into());
            let address = llvm::Alloca::build(top, scalar.ir());
            self.cells.insert((Owner::Variable(variable), field.offset), address);
            self.interface.cells.push(OuterCell { variable, address, scalar, path });
        }
    }

    /// An argument that the user's function computes from `text`.
    pub(super) fn computed_by_host(&mut self, text: String, name: &str, scalar: Scalar) -> Value {
        self.add_argument(text, name, scalar, Origin::Number)
    }

    fn add_argument(&mut self, text: String, name: &str, scalar: Scalar, origin: Origin) -> Value {
        let is_copied = matches!(origin, Origin::Copy(_));
        let argument = self.module.add_argument(self.entry, if is_copied { llvm::pointer_type() } else { scalar.ir() });
        self.module.set_value_name(argument, name);
        self.interface.parameters.push((Argument { text, ty: scalar.spelling(), is_copied }, origin));
        argument
    }

    /// Settles how each cell from around the region is passed, now that it is known what the region does with it.
    pub(super) fn pass_cells(&mut self) {
        let unit = self.unit;
        let liveness = unit.flow.liveness(&unit.tree, self.definition);
        for OuterCell { variable, address, scalar, path } in std::mem::take(&mut self.interface.cells) {
            let data = &unit.tree.declarations[variable];
            let name = unit.name(variable) + &path;
            let text = data.name.map_or_else(String::new, |name| unit.spell(name)) + &path;
            let alloca = self.module.defining_op(address).expect("a cell is an alloca");
            let accesses: Vec<Op> = self.module.uses(address).iter().map(|each| each.op).collect();
            let is_written = accesses.iter().any(|&op| self.module.cast::<llvm::Store>(op).is_some());
            let origin = self.origin(variable, scalar, &path);
            let passed = self.interface.parameters.len();
            if accesses.is_empty() {
                self.module.erase_op(alloca);
            } else if !is_written {
                let argument = self.add_argument(text, &name, scalar, origin);
                accesses.into_iter().for_each(|load| self.module.replace_op(load, &[argument]));
                self.module.erase_op(alloca);
            } else if !data.is_automatic() {
                // Copying it back would be a store that the loops may not make, and another thread may see.
                self.interface.loads_pointers |= scalar == Scalar::Pointer;
                let origin = Origin::Object(unit.typing.types.size(unit.typing.declarations[variable]));
                let argument = self.add_argument(format!("&{text}"), &name, Scalar::Pointer, origin);
                self.module.replace_op(alloca, &[argument]);
            } else if liveness.leaves(&unit.tree, &unit.flow, variable, self.statements[self.statements.len() - 1]) {
                self.interface.loads_pointers |= scalar == Scalar::Pointer;
                let argument = self.add_argument(text, &name, scalar, Origin::Copy(scalar.ir()));
                self.module.replace_op(alloca, &[argument]);
            } else {
                self.module.set_value_name(address, &name);
                if liveness.enters(variable, self.first, self.last) {
                    let argument = self.add_argument(text, &name, scalar, origin);
                    llvm::Store::build(&mut Builder::after(&mut self.module, alloca), argument, address);
                }
            }
            let starts_unset =
                matches!(data.kind, DeclKind::Object(..)) && data.is_automatic() && data.initialiser.is_none();
            if starts_unset && self.interface.parameters.len() > passed {
                self.interface.unset.insert(variable);
            }
        }
    }

    fn origin(&self, variable: Decl, scalar: Scalar, path: &str) -> Origin {
        let is_parameter = matches!(self.unit.tree.declarations[variable].kind, DeclKind::Parameter { .. });
        if scalar != Scalar::Pointer {
            Origin::Number
        } else if is_parameter && path.is_empty() && self.is_steady(variable) {
            Origin::Parameter {
                is_restrict: self.unit.typing.declarations[variable].qualifiers.contains(Qualifiers::RESTRICT),
            }
        } else {
            Origin::Anywhere
        }
    }

    /// Whether a variable keeps its first value.
    fn is_steady(&self, variable: Decl) -> bool {
        self.unit.tree.declarations[variable].is_automatic()
            && !self.unit.flow.usage[variable].intersects(Usage::ASSIGNED | Usage::ESCAPES)
    }

    /// Computes the variable lengths in `ty` that are written from `first` to `last`, as C does when it gets there.
    pub(super) fn evaluate_lengths(&mut self, ty: Type, first: Token, last: Token) -> Lowering<()> {
        let types = &self.unit.typing.types;
        for level in std::iter::successors(Some(ty), |&outer| types.target(outer)) {
            if let Some((_, Length::Variable(length))) = types.as_array(level)
                && (first..=last).contains(&self.unit.tree.expressions[length].token)
            {
                let value = self.value_as(length, LONG)?;
                self.lengths.insert(length, value);
            }
        }
        Ok(())
    }

    /// The value that an array's length had where its type was declared, as an `i64`.
    pub(super) fn length(&mut self, length: Expr) -> Lowering<Value> {
        if let Some(&value) = self.lengths.get(&length).or(self.interface.measured.get(&length)) {
            return Ok(value);
        }
        // The same variable in a bound and in a length lets the optimiser see that subscripts are in range.
        if self.is_repeatable(length, MAX_LENGTH_DEPTH) {
            return self.value_as(length, LONG);
        }
        let Some(text) = self.interface.measures.get(&length).cloned() else {
            let reason =
                format!("it needs the array length `{}`, which may have changed since", self.unit.quote(length));
            return self.stop(reason, "make the length a `const` variable");
        };
        let argument =
            self.add_argument(text, &format!("the length {}", self.unit.quote(length)), LONG, Origin::Number);
        self.interface.measured.insert(length, argument);
        Ok(argument)
    }

    /// Whether an expression gives at the region what it gave before.
    fn is_repeatable(&self, expression: Expr, depth: u32) -> bool {
        let is_repeatable = |operand| depth > 0 && self.is_repeatable(operand, depth - 1);
        match self.unit.tree.expressions[expression].kind {
            _ if self.unit.typing.constants.contains_key(&expression) => true,
            ExprKind::Name(variable) => self.is_steady(variable) && self.is_in_scope(variable),
            ExprKind::Cast(_, operand) => is_repeatable(operand),
            ExprKind::Binary(Operator::Add | Operator::Subtract | Operator::Multiply, lhs, rhs) => {
                is_repeatable(lhs) && is_repeatable(rhs)
            }
            _ => false,
        }
    }

    fn record_measures(&mut self, ty: Type, name: &str) {
        let types = &self.unit.typing.types;
        for (depth, level) in std::iter::successors(Some(ty), |&outer| types.target(outer)).enumerate() {
            // `sizeof` evaluates its operand, so the way there must not read a pointer from memory.
            let Some((_, length)) = types.as_array(level).or((depth == 0).then_some((ty, Length::Unknown))) else {
                break;
            };
            if let Length::Variable(length) = length {
                let whole = "*".repeat(depth) + name;
                let text = format!("(sizeof(*{whole}) ? sizeof({whole}) / sizeof(*{whole}) : 0)");
                self.interface.measures.entry(length).or_insert(text);
            }
        }
    }
}

impl Interface {
    /// Puts what is known of the arguments on the function. Returns them, and the variables that may be unset.
    pub fn finish(self, module: &mut Module, function: func::Func) -> (Vec<Argument>, BTreeSet<Decl>) {
        let has = |wanted: Origin| self.parameters.iter().any(|&(_, origin)| origin == wanted);
        // A pointer of unknown origin may be based on a `restrict` one, and a plain parameter may point into a variable.
        let are_all_traced = !self.loads_pointers && !has(Origin::Anywhere);
        let are_all_apart = are_all_traced && !has(Origin::Parameter { is_restrict: false });
        for (position, &(_, origin)) in self.parameters.iter().enumerate() {
            if let Origin::Copy(ty) = origin {
                llvm::mark_variable(module, function, position, ty);
            }
            if let Origin::Object(Some(size @ 1..)) = origin {
                let size = Attribute::integer(size as i64, IrType::i64());
                function.set_argument_attribute(module, position, llvm::DEREFERENCEABLE, size);
            }
            if are_all_traced && origin == (Origin::Parameter { is_restrict: true })
                || are_all_apart && matches!(origin, Origin::Object(_))
            {
                function.set_argument_attribute(module, position, llvm::NO_ALIAS, Attribute::Unit);
            }
        }
        self.tables.iter().for_each(|(position, elements)| llvm::mark_table(module, function, *position, elements));
        (self.parameters.into_iter().map(|(argument, _)| argument).collect(), self.unset)
    }
}
