//! Builds the kernel function from isl's loops and copies of the statements.

use loopwright_dialects::arith::{Constant, IntBinaryKind};
use loopwright_dialects::{func, scf, vector};
use loopwright_ir::{Attribute, Builder, Layout, Mapping, Module, Op, OpView, Type, Value};
use loopwright_isl::{Expr, Node, Operator};

use crate::Obstacle;
use crate::arithmetic::{Scope, Variable, convert, copy_definition};
use crate::block::{Nest, Tasks, try_blocks};
use crate::model::notation::number_in;
use crate::model::{Array, Condition, Index, Model, Statement, Storage};
use crate::outline::private_function;
use crate::rewrite::{ElementAccess, exact, fixed_values, new_scalar};
use crate::schedule::Loops;

/// Ties a loop, and every copy that is made of it, to its member of the schedule.
const MEMBER: &str = "lw.member";

/// The most copies of statements, beyond which the host compiler takes too long.
const MAX_STATEMENT_COPIES: usize = 300;

pub struct Generated {
    pub kernel: func::Func,
    /// The parameters.
    pub scope: Scope,
    /// The members that run in blocks, with the tasks that are meant for threads.
    pub blocks: Vec<(usize, Option<Tasks>)>,
}

/// Builds the kernel in front of `source`, with its name. The arguments are those of [`passed_arguments`], then what
/// is subtracted from the subscripts of each of the `shifted` memrefs and dimensions, then the scratch arrays.
pub fn generate(
    module: &mut Module,
    source: func::Func,
    model: &Model,
    loops: &Loops,
    shifted: &[(Value, usize)],
) -> Result<Generated, Obstacle> {
    let (name, old) = (source.name(module).to_vec(), passed_arguments(module, source, model));
    let inputs = module
        .types(&old)
        .into_iter()
        .chain(shifted.iter().map(|_| Type::index()))
        .chain(model.arrays.iter().filter_map(scratch_type))
        .collect();
    let results = source.function_type(module).results.clone();
    let kernel = private_function(&mut Builder::before(module, source.op()), &name, inputs, results, true);
    let new = kernel.arguments(module).to_vec();
    let body = kernel.entry_block(module).expect("it was built with a body");
    let builder = &mut Builder::at_end(module, body, module.location(source.op()).clone());

    let mut mapping = Mapping::default();
    mapping.insert_all(&old, &new);
    let (origins, scratch) = new[old.len()..].split_at(shifted.len());
    let mut scratch = scratch.iter();
    for array in &model.arrays {
        match array.storage {
            Storage::Scalar { .. } => mapping.insert(array.memref, new_scalar(builder, array.element)),
            Storage::Scratch(_) => mapping.insert(array.memref, *scratch.next().expect("each has an argument")),
            Storage::Argument | Storage::Merged => {}
        }
    }
    copy_fixed_values(builder, source, model, &mut mapping);
    let scope = Scope::new(builder, model, &mapping, true);
    let mut generator = Generator { model, loops, scope, mapping, copies: 0, blocks: Vec::new() };
    generator.node(builder, &loops.root)?;

    for (&(memref, dimension), &origin) in shifted.iter().zip(origins) {
        shift(builder, generator.mapping.value(memref), dimension, origin);
    }

    let results = copy_results(builder, source, &mut generator.mapping);
    func::Return::build(builder, &results);
    Ok(Generated { kernel, scope: generator.scope, blocks: generator.blocks })
}

/// Computes what the statements use that is the same throughout the kernel.
pub fn copy_fixed_values(builder: &mut Builder, source: func::Func, model: &Model, mapping: &mut Mapping) {
    let fixed = fixed_values(builder, source);
    for statement in &model.statements {
        for value in builder.captures(&statement.ops).into_iter().filter(|value| fixed.contains(value)) {
            copy_definition(builder, value, mapping);
        }
    }
}

/// The results are loads of the variables that the last loop carried.
pub fn copy_results(builder: &mut Builder, source: func::Func, mapping: &mut Mapping) -> Vec<Value> {
    let end = builder.terminator(source.entry_block(builder).expect("a kernel has a body"));
    let results = builder.operands(end).to_vec();
    results.iter().for_each(|&result| copy_definition(builder, result, mapping));
    mapping.values(&results)
}

/// Builds one of the nodes of `loops`, none of which runs in blocks.
pub fn build_loops(
    builder: &mut Builder,
    model: &Model,
    (loops, node): (&Loops, &Node),
    scope: &Scope,
    mapping: &Mapping,
) -> Result<(), Obstacle> {
    Generator { model, loops, scope: scope.clone(), mapping: mapping.clone(), copies: 0, blocks: Vec::new() }
        .node(builder, node)
}

/// The arguments of `source` that the kernel needs.
pub fn passed_arguments(module: &Module, source: func::Func, model: &Model) -> Vec<Value> {
    let is_needed = |&argument: &Value| match module.ty(argument).is_memref() {
        true => model.arrays.iter().any(|array| array.memref == argument),
        false => !module.uses(argument).is_empty(),
    };
    source.arguments(module).iter().copied().filter(is_needed).collect()
}

fn shift(module: &mut Module, memref: Value, dimension: usize, origin: Value) {
    for op in module.uses(memref).iter().map(|each| each.op).collect::<Vec<_>>() {
        let (stored, mut indices) = stored_and_indices(module, op).expect("a kernel only indexes its arrays");
        indices[dimension] = exact(&mut Builder::before(module, op), IntBinaryKind::SubI, indices[dimension], origin);
        module.set_operands(op, &[stored.as_slice(), &[memref], &indices].concat());
    }
}

/// Of an access to one element or, in a block, to a vector of them.
fn stored_and_indices(module: &Module, op: Op) -> Option<(Option<Value>, Vec<Value>)> {
    if let Some(load) = module.cast::<vector::Load>(op) {
        return Some((None, load.indices(module).to_vec()));
    }
    if let Some(store) = module.cast::<vector::Store>(op) {
        return Some((Some(store.value(module)), store.indices(module).to_vec()));
    }
    ElementAccess::of(module, op).map(|access| (access.stored, access.indices))
}

pub fn scratch_type(array: &Array) -> Option<Type> {
    matches!(array.storage, Storage::Scratch(_))
        .then(|| Type::memref(vec![None; array.rank], array.element, Layout::Identity))
}

/// The member of the schedule that a loop of the kernel runs.
pub fn member_of(module: &Module, for_op: scf::For) -> Option<usize> {
    module.attributes(for_op.op()).get(MEMBER)?.as_integer().map(|number| number as usize)
}

pub fn forget_member(module: &mut Module, op: Op) {
    module.attributes_mut(op).remove(MEMBER);
}

struct Generator<'m> {
    model: &'m Model,
    loops: &'m Loops<'m>,
    scope: Scope,
    /// For the arguments and the arrays.
    mapping: Mapping,
    copies: usize,
    blocks: Vec<(usize, Option<Tasks>)>,
}

impl Generator<'_> {
    fn node(&mut self, builder: &mut Builder, node: &Node) -> Result<(), Obstacle> {
        let (model, loops) = (self.model, self.loops);
        if let Node::For { iterator, body, .. } = node
            && let Some(member) = loops.member_of(iterator, body)
            && let Some(block) = &loops.members[member].role.block
            && let Some(nest) = self.perfect_nest(builder, node)?
            && let Some(tasks) =
                try_blocks(builder, (model, &self.mapping.clone()), block, &nest, |builder| self.plain(builder, node))?
        {
            self.blocks.push((member, tasks));
            return Ok(());
        }
        self.plain(builder, node)
    }

    /// The points at which `node` runs its statement, if it has one and steps by one.
    fn perfect_nest(&self, builder: &mut Builder, mut node: &Node) -> Result<Option<Nest>, Obstacle> {
        let (mut scope, mut domain, unset) = (self.scope.clone(), Condition::TRUE, Constant::index(builder, 0));
        loop {
            node = match node {
                Node::For { iterator, start, condition, step: Expr::Integer(1), body } => {
                    let (start, end) = (scope.function(start)?, end(&scope, iterator, condition)?);
                    let (magnitude, counter) =
                        (scope.magnitude(&start)?.max(scope.magnitude(&end)?), Index::counter(scope.counters.len()));
                    scope.counters.push(Variable { name: iterator.clone(), value: unset, magnitude });
                    domain =
                        domain.and(&Condition::at_most(start, counter.clone())).and(&Condition::less(counter, end));
                    body
                }
                Node::If { condition, then, otherwise: None } => {
                    domain = domain.and(&scope.test(condition)?);
                    then
                }
                Node::Statement(_, coordinates) => {
                    let counters = coordinates.iter().map(|each| scope.function(each)).collect::<Result<_, _>>()?;
                    return Ok(Some(Nest {
                        loops: scope.counters.len() - self.scope.counters.len(),
                        scope,
                        domain,
                        counters,
                    }));
                }
                _ => return Ok(None),
            };
        }
    }

    fn plain(&mut self, builder: &mut Builder, node: &Node) -> Result<(), Obstacle> {
        match node {
            Node::Block(children) => children.iter().try_for_each(|child| self.node(builder, child)),
            Node::Statement(name, coordinates) => self.statement(builder, number_in(name), coordinates),
            Node::If { condition, then, otherwise } => {
                let condition = self.scope.truth(builder, &self.scope.test(condition)?)?;
                let branch = scf::If::build(builder, condition, &[], otherwise.is_some());
                for (block, node) in
                    builder.child_blocks(branch.op()).zip([Some(then), otherwise.as_ref()]).collect::<Vec<_>>()
                {
                    let inside = &mut builder.inside(block);
                    node.map(|node| self.node(inside, node)).transpose()?;
                    scf::Yield::build(inside, &[]);
                }
                Ok(())
            }
            Node::For { iterator, start, condition, step, body } => {
                let (start, end) = (self.scope.function(start)?, end(&self.scope, iterator, condition)?);
                let magnitude = self.scope.magnitude(&start)?.max(self.scope.magnitude(&end)?);
                let (start, end) = (self.scope.value(builder, &start)?, self.scope.value(builder, &end)?);
                let step = match step {
                    Expr::Integer(step @ 1..=0x7fff_ffff) => Constant::index(builder, *step),
                    _ => return Err(Obstacle::new("its new loops would have too large a step")),
                };
                let for_op = scf::For::build(builder, start, end, step, &[]);
                if let Some(member) = self.loops.member_of(iterator, body) {
                    builder.attributes_mut(for_op.op()).set(MEMBER, Attribute::index(member as i64));
                }
                self.scope.counters.push(Variable {
                    name: iterator.clone(),
                    value: for_op.induction_variable(builder),
                    magnitude,
                });
                let inside = &mut builder.inside(for_op.body(builder));
                self.node(inside, body)?;
                scf::Yield::build(inside, &[]);
                self.scope.counters.pop();
                Ok(())
            }
        }
    }

    fn statement(&mut self, builder: &mut Builder, number: usize, coordinates: &[Expr]) -> Result<(), Obstacle> {
        self.copies += 1;
        if self.copies > MAX_STATEMENT_COPIES {
            return Err(Obstacle::new(format!("its new loops would hold more than {MAX_STATEMENT_COPIES} statements")));
        }
        let statement = &self.model.statements[number];
        let counters = coordinates.iter().map(|each| self.scope.function(each)).collect::<Result<Vec<_>, _>>()?;
        instantiate(builder, self.model, &self.scope, &self.mapping, statement, &statement.ops, &counters).map(drop)
    }
}

/// The first value of a loop's iterator that fails its condition.
fn end(scope: &Scope, iterator: &str, condition: &Expr) -> Result<Index, Obstacle> {
    match condition {
        Expr::Apply(operator @ (Operator::Less | Operator::AtMost), sides)
            if sides[0] == Expr::Name(iterator.into()) =>
        {
            Ok(scope.function(&sides[1])? + i128::from(*operator == Operator::AtMost))
        }
        _ => Err(Obstacle::new("isl generated a loop without an upper bound")),
    }
}

/// Copies `ops`, which are some of a statement's, for the instance at `counters`. Returns what became of their values.
pub fn instantiate(
    builder: &mut Builder,
    model: &Model,
    scope: &Scope,
    arguments: &Mapping,
    statement: &Statement,
    ops: &[Op],
    counters: &[Index],
) -> Result<Mapping, Obstacle> {
    let mut mapping = arguments.clone();
    for each in statement.loops.iter().map(|&each| &model.loops[each]) {
        let value = scope.value(builder, &each.value.at(counters))?;
        mapping.insert(each.induction_variable, convert(builder, value, builder.ty(each.induction_variable)));
    }
    for &op in ops {
        let copy = builder.copy(op, &mut mapping);
        for (old, new) in builder.descendants(op).into_iter().zip(builder.descendants(copy)) {
            let Some(access) = statement.accesses.iter().find(|access| access.op == old) else { continue };
            let copied = ElementAccess::of(builder, new).expect("it is a copy of an access");
            let index = |dimension: usize| match access.subscript(dimension) {
                Some(subscript) => scope.value(&mut Builder::before(builder, copy), &subscript.at(counters)),
                None => Ok(copied.indices[dimension]),
            };
            let indices = (0..model.arrays[access.array].rank).map(index).collect::<Result<Vec<_>, _>>()?;
            copied.redirect(builder, arguments.value(model.arrays[access.array].memref), &indices);
        }
    }
    Ok(mapping)
}
