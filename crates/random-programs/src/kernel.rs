//! The tree of a random kernel. Arrays, values and loops are named by number.

use std::ops::Range;

use crate::index::{Index, Point, SIZES};
use crate::number::{Element, Function, Number, Operator};

pub struct Kernel {
    /// Whether it is for the single passes. Those take many runs of each program, and upstream's need constant sizes.
    pub for_passes: bool,
    pub sizes: [i64; SIZES],
    pub arrays: Vec<Array>,
    /// The type of each value.
    pub values: Vec<Element>,
    /// The values that are scalar arguments, with what `@main` passes.
    pub arguments: Vec<(usize, Number)>,
    /// Yields the function's results.
    pub body: Block,
}

#[derive(Clone, Copy)]
pub struct Array {
    pub element: Element,
    pub rank: usize,
    pub storage: Storage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    Argument,
    Stack,
    Heap,
}

#[derive(Default)]
pub struct Block {
    pub statements: Vec<Statement>,
    pub yields: Vec<Scalar>,
}

pub enum Statement {
    /// Allocates a local array until the end of the block, and perhaps sets all its elements.
    Declare {
        array: usize,
        fill: Option<Number>,
    },
    Define(usize, Scalar),
    Store(Access, Scalar),
    Loop(Loop),
    If(If),
}

pub struct Loop {
    pub number: usize,
    pub form: Form,
    /// The loop starts at the greatest of these.
    pub lower: Vec<Index>,
    /// It stops before the least of these.
    pub upper: Vec<Index>,
    pub step: i64,
    /// Asks for a parallel loop, which is granted unless its iterations race.
    pub parallel: bool,
    pub carried: Vec<Carried>,
    pub body: Block,
}

/// The ops that a loop and its body are written with, where they are valid.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Affine,
    /// scf and memref ops, with `arith` on `index`.
    Scf,
    /// The same with `arith` on `i32`, as C front ends write it.
    Narrow,
}

pub struct Carried {
    pub initial: Scalar,
    pub argument: usize,
    pub result: usize,
}

pub struct If {
    pub condition: Condition,
    pub then: Block,
    pub otherwise: Block,
    pub results: Vec<usize>,
}

pub enum Condition {
    All(Vec<Constraint>),
    Less(Scalar, Scalar),
}

/// `index == 0` or `index >= 0`.
pub struct Constraint {
    pub index: Index,
    pub equality: bool,
}

#[derive(Clone)]
pub struct Access {
    pub array: usize,
    /// These may be negative: the layout moves the array's origin.
    pub subscripts: Vec<Index>,
}

#[derive(Clone)]
pub struct Scalar {
    pub element: Element,
    pub expression: Box<Expression>,
}

#[derive(Clone)]
pub enum Expression {
    Constant(Number),
    Value(usize),
    Load(Access),
    /// An index cast to an integer.
    Index(Box<Index>),
    Convert(Scalar),
    Unary(Function, Scalar),
    Binary(Operator, Scalar, Scalar),
    /// `if [0] < [1] { [2] } else { [3] }`, with all four evaluated.
    Select([Scalar; 4]),
}

impl Loop {
    pub fn iterations(&self, point: &Point) -> std::iter::StepBy<Range<i64>> {
        let lower = self.lower.iter().map(|bound| bound.at(point)).fold(i64::MIN, i64::max);
        let upper = self.upper.iter().map(|bound| bound.at(point)).fold(i64::MAX, i64::min);
        (lower..upper).step_by(self.step as usize)
    }
}

impl Constraint {
    pub fn holds(&self, point: &Point) -> bool {
        let value = self.index.at(point);
        if self.equality { value == 0 } else { value >= 0 }
    }
}

impl Scalar {
    pub fn new(element: Element, expression: Expression) -> Self {
        Scalar { element, expression: Box::new(expression) }
    }

    pub fn constant(element: Element, number: Number) -> Self {
        Scalar::new(element, Expression::Constant(element.convert(number)))
    }

    pub fn unary(self, function: Function) -> Self {
        Scalar::new(self.element, Expression::Unary(function, self))
    }

    pub fn binary(self, operator: Operator, right: Scalar) -> Self {
        Scalar::new(self.element, Expression::Binary(operator, self, right))
    }

    pub fn convert(self, element: Element) -> Self {
        if self.element == element { self } else { Scalar::new(element, Expression::Convert(self)) }
    }
}

impl std::ops::Add for Scalar {
    type Output = Scalar;

    fn add(self, right: Scalar) -> Scalar {
        self.binary(Operator::Add, right)
    }
}

impl std::ops::Mul for Scalar {
    type Output = Scalar;

    fn mul(self, right: Scalar) -> Scalar {
        self.binary(Operator::Multiply, right)
    }
}
