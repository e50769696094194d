//! Runs a kernel, to learn its output, whether it is fit to be a test, and which of its loops would race.

use std::collections::{BTreeSet, HashMap};

use crate::index::Point;
use crate::kernel::{Access, Block, Condition, Expression, Kernel, Loop, Scalar, Statement};
use crate::layout::Layout;
use crate::number::{Element, Number, Operator};

/// Floats beyond this would absorb the small terms that reveal a wrong order, and are on their way to infinity.
const LARGEST_FLOAT: f64 = 1e6;

/// One round of the hash that both fills and sums up buffers is `x = (state + input) * MULTIPLIER; x ^ x >> SHIFT`.
pub const MULTIPLIER: i64 = 0x2545_f491_4f6c_dd1d;
pub const SHIFT: i64 = 29;
/// Takes a hash to a float in (-1, 1). It is no power of two, so that all digits are used.
pub const FLOAT_SCALE: f64 = 1.07e-19;

pub struct Run {
    pub output: String,
    /// The loops that asked to be parallel and cannot be.
    pub racing: BTreeSet<usize>,
}

/// Gives nothing if the kernel reads unset memory, makes too large a float, or changes nothing.
pub fn run(kernel: &Kernel, layout: &Layout) -> Option<Run> {
    let buffers = layout.buffers.iter().enumerate();
    let initial: Vec<_> = buffers.map(|(number, buffer)| fill(buffer.element, buffer.length(), number)).collect();
    let mut machine = Machine {
        layout,
        addressing: (0..kernel.arrays.len()).map(|array| layout.addressing(array)).collect(),
        homes: layout.placements.iter().map(|placement| placement.buffer).collect(),
        memory: initial.clone(),
        values: vec![Number::Integer(0); kernel.values.len()],
        point: Point { variables: Vec::new(), sizes: kernel.sizes },
        watches: Vec::new(),
        racing: BTreeSet::new(),
    };
    for &(value, number) in &kernel.arguments {
        machine.values[value] = number;
    }
    let results = machine.block(&kernel.body)?;
    if results.is_empty() && machine.memory.starts_with(&initial) {
        return None;
    }
    let results = kernel.body.yields.iter().zip(results).map(|(scalar, number)| scalar.element.bits(number));
    let checksums = layout.buffers.iter().zip(&machine.memory).map(|(buffer, cells)| {
        cells.iter().flatten().fold(0, |state, &number| hash(state, buffer.element.bits(number)))
    });
    let output = results.chain(checksums).map(|bits| format!("{}\n", bits as i64)).collect();
    Some(Run { output, racing: machine.racing })
}

fn hash(state: u64, input: u64) -> u64 {
    let product = state.wrapping_add(input).wrapping_mul(MULTIPLIER as u64);
    product ^ product >> SHIFT
}

fn fill(element: Element, length: i64, buffer: usize) -> Vec<Option<Number>> {
    let mut state = buffer as u64 + 1;
    let scale = element.convert(Number::Float(FLOAT_SCALE));
    let cell = |position| {
        state = hash(state, position);
        let number = element.convert(Number::Integer(state as i64));
        Some(if element.is_float() { Operator::Multiply.apply(element, number, scale) } else { number })
    };
    (0..length as u64).map(cell).collect()
}

/// An allocation, and a position in it.
type Address = (usize, usize);

struct Machine<'a> {
    layout: &'a Layout,
    addressing: Vec<(i64, Vec<i64>)>,
    /// The allocation that each array is in at present.
    homes: Vec<Option<usize>>,
    /// The buffers, then one allocation for each time that a declaration ran.
    memory: Vec<Vec<Option<Number>>>,
    values: Vec<Number>,
    point: Point,
    watches: Vec<Watch>,
    racing: BTreeSet<usize>,
}

/// A running loop that wants to be parallel.
struct Watch {
    number: usize,
    depth: usize,
    /// The first iteration to touch each address, and whether any has written it.
    touched: HashMap<Address, (i64, bool)>,
}

impl Machine<'_> {
    fn block(&mut self, block: &Block) -> Option<Vec<Number>> {
        for statement in &block.statements {
            self.statement(statement)?;
        }
        block.yields.iter().map(|scalar| self.scalar(scalar)).collect()
    }

    fn statement(&mut self, statement: &Statement) -> Option<()> {
        match statement {
            Statement::Declare { array, fill } => {
                self.homes[*array] = Some(self.memory.len());
                self.memory.push(vec![*fill; self.layout.placements[*array].shape.iter().product::<i64>() as usize]);
            }
            Statement::Define(value, scalar) => self.values[*value] = self.scalar(scalar)?,
            Statement::Store(access, scalar) => {
                let number = self.scalar(scalar)?;
                *self.cell(access, true) = Some(number);
            }
            Statement::Loop(nest) => self.repeat(nest)?,
            Statement::If(branch) => {
                let holds = match &branch.condition {
                    Condition::All(constraints) => constraints.iter().all(|constraint| constraint.holds(&self.point)),
                    Condition::Less(left, right) => self.scalar(left)? < self.scalar(right)?,
                };
                let numbers = self.block(if holds { &branch.then } else { &branch.otherwise })?;
                branch.results.iter().zip(numbers).for_each(|(&result, number)| self.values[result] = number);
            }
        }
        Some(())
    }

    fn repeat(&mut self, nest: &Loop) -> Option<()> {
        let mut state: Vec<_> =
            nest.carried.iter().map(|carried| self.scalar(&carried.initial)).collect::<Option<_>>()?;
        if nest.parallel {
            self.watches.push(Watch {
                number: nest.number,
                depth: self.point.variables.len(),
                touched: HashMap::new(),
            });
        }
        for variable in nest.iterations(&self.point) {
            nest.carried.iter().zip(state).for_each(|(carried, number)| self.values[carried.argument] = number);
            self.point.variables.push(variable);
            state = self.block(&nest.body)?;
            self.point.variables.pop();
        }
        if nest.parallel {
            self.watches.pop();
        }
        nest.carried.iter().zip(state).for_each(|(carried, number)| self.values[carried.result] = number);
        Some(())
    }

    fn scalar(&mut self, scalar: &Scalar) -> Option<Number> {
        let element = scalar.element;
        let number = match &*scalar.expression {
            Expression::Constant(number) => *number,
            Expression::Value(value) => self.values[*value],
            Expression::Load(access) => (*self.cell(access, false))?,
            Expression::Index(index) => element.convert(Number::Integer(index.at(&self.point))),
            Expression::Convert(operand) => element.convert(self.scalar(operand)?),
            Expression::Unary(function, operand) => function.apply(element, self.scalar(operand)?),
            Expression::Binary(operator, left, right) => {
                operator.apply(element, self.scalar(left)?, self.scalar(right)?)
            }
            Expression::Select([left, right, then, otherwise]) => {
                let less = self.scalar(left)? < self.scalar(right)?;
                let (then, otherwise) = (self.scalar(then)?, self.scalar(otherwise)?);
                if less { then } else { otherwise }
            }
        };
        match number {
            Number::Float(value) => (value.abs() <= LARGEST_FLOAT).then_some(number),
            Number::Integer(_) => Some(number),
        }
    }

    fn cell(&mut self, access: &Access, writes: bool) -> &mut Option<Number> {
        let (offset, strides) = &self.addressing[access.array];
        let origin = &self.layout.placements[access.array].origin;
        let data = |value: usize, modulus| Element::I32.bits(self.values[value]) as i64 % modulus;
        let along = |at: usize| (access.subscripts[at].at_with(&self.point, data) + origin[at]) * strides[at];
        let position = (offset + (0..strides.len()).map(along).sum::<i64>()) as usize;
        let home = self.homes[access.array].expect("arrays are declared before use");
        for watch in &mut self.watches {
            let iteration = self.point.variables[watch.depth];
            let (first, written) = watch.touched.entry((home, position)).or_insert((iteration, false));
            *written |= writes;
            if *written && *first != iteration {
                self.racing.insert(watch.number);
            }
        }
        &mut self.memory[home][position]
    }
}
