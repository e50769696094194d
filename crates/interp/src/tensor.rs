//! A tensor at run time: a value like a number, which no operation can change for another.

use std::rc::Rc;

use crate::Options;
use crate::memory::{Extents, count};
use crate::value::Value;

#[derive(Clone)]
pub(crate) struct Tensor {
    pub sizes: Extents,
    /// In row-major order. A single one stands for all.
    elements: Rc<Vec<Value>>,
}

impl Tensor {
    /// Even a tensor whose elements are all alike must fit, since a write sets them apart.
    pub(crate) fn check_count(sizes: &[i64], options: &Options) -> Result<(), String> {
        let most = options.max_memory / size_of::<Value>() as u64;
        let fits = count(sizes).is_some_and(|count| count.unsigned_abs() <= most);
        if fits { Ok(()) } else { Err(format!("the interpreter holds at most {most} elements")) }
    }

    /// The number of elements must not overflow.
    pub(crate) fn new(sizes: Extents, elements: Vec<Value>) -> Self {
        Self { sizes, elements: Rc::new(elements) }
    }

    pub(crate) fn len(&self) -> usize {
        count(&self.sizes).expect("its maker checked it") as usize
    }

    /// The same elements under sizes that give as many.
    pub(crate) fn reshaped(&self, sizes: Extents) -> Self {
        Self { sizes, elements: self.elements.clone() }
    }

    /// `None` outside the tensor.
    #[inline]
    pub(crate) fn position(&self, indices: &[i64]) -> Option<usize> {
        let step = |outer: i64, (index, &size): (&i64, &i64)| {
            (0..size).contains(index).then(|| outer.wrapping_mul(size).wrapping_add(*index))
        };
        indices.iter().zip(&self.sizes).try_fold(0, step).map(|position| position as usize)
    }

    #[inline]
    pub(crate) fn get(&self, position: usize) -> &Value {
        &self.elements[if self.elements.len() == 1 { 0 } else { position }]
    }

    /// Copies the elements first, unless no other tensor shares them.
    #[inline]
    pub(crate) fn set(&mut self, position: usize, value: Value) {
        if self.elements.len() == 1 {
            self.elements = Rc::new(vec![self.elements[0].clone(); self.len()]);
        }
        Rc::make_mut(&mut self.elements)[position] = value;
    }
}

impl From<Tensor> for Value {
    fn from(tensor: Tensor) -> Self {
        Self::Tensor(Rc::new(tensor))
    }
}
