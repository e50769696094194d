//! Gives each array a shape that holds all its accesses, and a place in a buffer that it may share with others.

use crate::index::Point;
use crate::kernel::{Access, Block, Condition, Expression, Kernel, Scalar, Statement, Storage};
use crate::number::Element;
use crate::random::Random;

/// Bounds on the scalar operations that a kernel runs and the elements that it is given. They keep a run in an
/// unoptimised interpreter well under a second.
const MOST_WORK: usize = 60_000;
const MOST_ELEMENTS: i64 = 6_000;
/// A kernel that does less than this tests too little.
const LEAST_WORK: usize = 200;

pub struct Layout {
    pub buffers: Vec<Buffer>,
    /// One for each array of the kernel.
    pub placements: Vec<Placement>,
}

/// A row-major allocation of `@main`.
pub struct Buffer {
    pub element: Element,
    pub shape: Vec<i64>,
}

pub struct Placement {
    /// Added to the subscripts of every access, so that none is negative and dependences stay as they were drawn.
    pub origin: Vec<i64>,
    pub shape: Vec<i64>,
    /// A local array has no buffer, and a whole view.
    pub buffer: Option<usize>,
    pub view: View,
}

pub enum View {
    Whole,
    /// A subview, whose dimensions may then be reversed in order. The vectors follow the buffer's dimensions.
    Window {
        offsets: Vec<i64>,
        steps: Vec<i64>,
        transposed: bool,
    },
    /// Any strides, even ones under which the array overlaps itself.
    Reinterpreted {
        offset: i64,
        strides: Vec<i64>,
    },
}

/// Shrinks the kernel's sizes until it is small enough.
pub fn lay_out(kernel: &mut Kernel, random: &mut Random) -> Option<Layout> {
    let shrink = if kernel.for_passes { 6 } else { 1 };
    for _ in 0..40 {
        let mut survey = Survey {
            point: Point { variables: Vec::new(), sizes: kernel.sizes },
            ranges: kernel.arrays.iter().map(|array| vec![(0, 0); array.rank]).collect(),
            work: 0,
        };
        survey.block(&kernel.body);
        if survey.work < LEAST_WORK {
            return None;
        }
        if survey.work <= MOST_WORK / shrink {
            let layout = place(kernel, &survey.ranges, random);
            if layout.elements() <= MOST_ELEMENTS / shrink as i64 {
                return Some(layout);
            }
        }
        // Not always the largest, so that some long loops survive in deep nests.
        let (first, second) = (random.below(kernel.sizes.len()), random.below(kernel.sizes.len()));
        let size = &mut kernel.sizes[first.min(second)];
        *size -= *size / 4;
    }
    None
}

/// Walks the iterations, and both sides of each branch on data, to find the range of every subscript.
struct Survey {
    point: Point,
    ranges: Vec<Vec<(i64, i64)>>,
    work: usize,
}

impl Survey {
    fn block(&mut self, block: &Block) {
        block.statements.iter().for_each(|statement| self.statement(statement));
        block.yields.iter().for_each(|scalar| self.scalar(scalar));
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Declare { .. } => {}
            Statement::Define(_, scalar) => self.scalar(scalar),
            Statement::Store(access, scalar) => {
                self.scalar(scalar);
                self.access(access);
            }
            Statement::Loop(nest) => {
                nest.carried.iter().for_each(|carried| self.scalar(&carried.initial));
                for variable in nest.iterations(&self.point) {
                    if self.work > MOST_WORK {
                        return;
                    }
                    self.work += 1;
                    self.point.variables.push(variable);
                    self.block(&nest.body);
                    self.point.variables.pop();
                }
            }
            Statement::If(branch) => match &branch.condition {
                Condition::All(constraints) => {
                    let holds = constraints.iter().all(|constraint| constraint.holds(&self.point));
                    self.block(if holds { &branch.then } else { &branch.otherwise });
                }
                Condition::Less(left, right) => {
                    self.scalar(left);
                    self.scalar(right);
                    self.block(&branch.then);
                    self.block(&branch.otherwise);
                }
            },
        }
    }

    fn scalar(&mut self, scalar: &Scalar) {
        match &*scalar.expression {
            Expression::Constant(_) | Expression::Value(_) => return,
            Expression::Index(_) => {}
            Expression::Load(access) => self.access(access),
            Expression::Convert(operand) | Expression::Unary(_, operand) => self.scalar(operand),
            Expression::Binary(_, left, right) => {
                self.scalar(left);
                self.scalar(right);
            }
            Expression::Select(operands) => operands.iter().for_each(|operand| self.scalar(operand)),
        }
        self.work += 1;
    }

    fn access(&mut self, access: &Access) {
        for ((least, most), subscript) in self.ranges[access.array].iter_mut().zip(&access.subscripts) {
            *least = subscript.at_with(&self.point, |_, _| 0).min(*least);
            *most = subscript.at_with(&self.point, |_, modulus| modulus - 1).max(*most);
        }
    }
}

fn place(kernel: &Kernel, ranges: &[Vec<(i64, i64)>], random: &mut Random) -> Layout {
    let mut layout = Layout { buffers: Vec::new(), placements: Vec::new() };
    let sharing = if random.percent(25) { 50 } else { 0 };
    let windows = if random.percent(30) { 50 } else { 0 };
    for (array, ranges) in kernel.arrays.iter().zip(ranges) {
        let origin = ranges.iter().map(|(least, _)| -least).collect();
        let shape: Vec<i64> = ranges.iter().map(|(least, most)| most - least + random.pick(&[1, 1, 1, 2])).collect();
        if array.storage != Storage::Argument {
            layout.placements.push(Placement { origin, shape, buffer: None, view: View::Whole });
            continue;
        }
        let suits = |buffer: &Buffer| buffer.element == array.element && !buffer.shape.is_empty();
        let hosts: Vec<usize> = (0..layout.buffers.len()).filter(|&host| suits(&layout.buffers[host])).collect();
        let (buffer, view) = if !hosts.is_empty() && random.percent(sharing) {
            let host = random.pick(&hosts);
            (host, shared_view(&layout.buffers[host], &shape, random))
        } else {
            layout.buffers.push(Buffer { element: array.element, shape: vec![1; array.rank] });
            let windowed = array.rank > 0 && random.percent(windows);
            (layout.buffers.len() - 1, if windowed { window(array.rank, random) } else { View::Whole })
        };
        layout.buffers[buffer].grow_to_hold(&view, &shape);
        layout.placements.push(Placement { origin, shape, buffer: Some(buffer), view });
    }
    for placement in &mut layout.placements {
        if let (Some(buffer), View::Whole) = (placement.buffer, &placement.view) {
            placement.shape.clone_from(&layout.buffers[buffer].shape);
        }
    }
    layout
}

fn shared_view(host: &Buffer, shape: &[i64], random: &mut Random) -> View {
    let rank = shape.len();
    if rank != host.shape.len() || random.percent(15) {
        let strides = if random.percent(25) { vec![1; rank] } else { row_major(shape) };
        // The last two are the nearest miss and the narrowest overlap.
        let offset = random.pick(&[0, 1, 3, host.length(), host.length() - 1]);
        return View::Reinterpreted { offset, strides };
    }
    match random.below(4) {
        0 => View::Whole,
        1 => {
            let (mut offsets, along) = (vec![0; rank], random.below(rank));
            offsets[along] = host.shape[along] - random.within(0..=1);
            View::Window { offsets, steps: vec![1; rank], transposed: false }
        }
        _ => window(rank, random),
    }
}

fn window(rank: usize, random: &mut Random) -> View {
    View::Window {
        offsets: (0..rank).map(|_| random.within(0..=2)).collect(),
        steps: (0..rank).map(|_| if random.percent(15) { 2 } else { 1 }).collect(),
        transposed: rank > 1 && random.percent(30),
    }
}

pub fn row_major(shape: &[i64]) -> Vec<i64> {
    (1..=shape.len()).map(|inner| shape[inner..].iter().product()).collect()
}

pub fn reversed_if(transposed: bool, items: &[i64]) -> Vec<i64> {
    if transposed { items.iter().rev().copied().collect() } else { items.to_vec() }
}

impl Buffer {
    pub fn length(&self) -> i64 {
        self.shape.iter().product()
    }

    fn grow_to_hold(&mut self, view: &View, shape: &[i64]) {
        let needed = match view {
            View::Whole => shape.to_vec(),
            View::Window { offsets, steps, transposed } => {
                let shape = reversed_if(*transposed, shape);
                (0..shape.len()).map(|at| offsets[at] + (shape[at] - 1) * steps[at] + 1).collect()
            }
            View::Reinterpreted { offset, strides } => {
                let last = offset + shape.iter().zip(strides).map(|(size, stride)| (size - 1) * stride).sum::<i64>();
                vec![last / row_major(&self.shape)[0] + 1]
            }
        };
        self.shape.iter_mut().zip(needed).for_each(|(size, needed)| *size = needed.max(*size));
    }
}

impl Layout {
    fn elements(&self) -> i64 {
        let locals = self.placements.iter().filter(|placement| placement.buffer.is_none());
        let locals: i64 = locals.map(|placement| placement.shape.iter().product::<i64>()).sum();
        locals + self.buffers.iter().map(Buffer::length).sum::<i64>()
    }

    /// The offset and strides of `array`, in elements.
    pub fn addressing(&self, array: usize) -> (i64, Vec<i64>) {
        let placement = &self.placements[array];
        match (&placement.view, placement.buffer) {
            (View::Reinterpreted { offset, strides }, _) => (*offset, strides.clone()),
            (View::Window { offsets, steps, transposed }, Some(buffer)) => {
                let outer = row_major(&self.buffers[buffer].shape);
                let strides: Vec<i64> = outer.iter().zip(steps).map(|(stride, step)| stride * step).collect();
                let offset = outer.iter().zip(offsets).map(|(stride, offset)| stride * offset).sum();
                (offset, reversed_if(*transposed, &strides))
            }
            _ => (0, row_major(&placement.shape)),
        }
    }
}
