//! Memref types, the views that make arrays out of buffers, and local allocations.

use std::fmt::Display;

use super::{Printer, Size};
use crate::index::Linear;
use crate::kernel::{Form, Kernel, Storage};
use crate::layout::{Layout, View, reversed_if};
use crate::list;
use crate::number::{Element, Number};
use crate::random::Random;

pub fn memref_type(shape: &[impl Display], element: Element, layout: &str) -> String {
    format!("memref<{}{element}{layout}>", shape.iter().map(|size| format!("{size}x")).collect::<String>())
}

fn strided(offset: impl Display, strides: &[impl Display]) -> String {
    format!(", strided<[{}], offset: {offset}>", list(strides))
}

/// The type of `array` that hides nothing.
fn exact_type(kernel: &Kernel, layout: &Layout, array: usize) -> String {
    let (placement, (offset, strides)) = (&layout.placements[array], layout.addressing(array));
    let addressing = if matches!(placement.view, View::Whole) { String::new() } else { strided(offset, &strides) };
    memref_type(&placement.shape, kernel.arrays[array].element, &addressing)
}

/// Chooses how much of each array's shape and layout its type reveals.
pub fn choose_types(kernel: &Kernel, layout: &Layout, mostly_static: bool, random: &mut Random) -> Vec<String> {
    let choose = |(number, array): (usize, &crate::kernel::Array)| {
        let placement = &layout.placements[number];
        if kernel.for_passes && array.storage == Storage::Heap && array.rank > 0 && random.percent(10) {
            let dimensions: Vec<_> = (0..array.rank).map(|dimension| format!("d{dimension}")).collect();
            let mut tiled: Vec<_> = dimensions.iter().map(|dimension| format!("{dimension} floordiv 4")).collect();
            tiled.extend(dimensions.iter().map(|dimension| format!("{dimension} mod 4")));
            return memref_type(
                &placement.shape,
                array.element,
                &format!(", affine_map<({}) -> ({})>", list(dimensions), list(tiled)),
            );
        }
        if array.storage == Storage::Stack || random.percent(if mostly_static { 85 } else { 15 }) {
            return exact_type(kernel, layout, number);
        }
        let hide = |size: &i64| if random.percent(85) { "?".into() } else { size.to_string() };
        let shape: Vec<String> = placement.shape.iter().map(hide).collect();
        if matches!(placement.view, View::Whole) && (array.storage == Storage::Heap || random.percent(90)) {
            return memref_type(&shape, array.element, "");
        }
        let mut strides = vec!["?"; array.rank];
        if layout.addressing(number).1.last() == Some(&1) && random.percent(70) {
            strides[array.rank - 1] = "1";
        }
        memref_type(&shape, array.element, &strided("?", &strides))
    };
    kernel.arrays.iter().enumerate().map(choose).collect()
}

impl Printer<'_> {
    /// The arrays that live in buffers, each with its buffer.
    fn argument_arrays(&self) -> Vec<(usize, usize)> {
        let placements = self.layout.placements.iter().enumerate();
        placements.filter_map(|(array, placement)| Some((array, placement.buffer?))).collect()
    }

    fn buffer_type(&self, buffer: usize) -> String {
        let buffer = &self.layout.buffers[buffer];
        memref_type(&buffer.shape, buffer.element, "")
    }

    pub fn memory_parameters(&self) -> Vec<(String, String)> {
        if self.views_in_kernel {
            return (0..self.layout.buffers.len())
                .map(|buffer| (format!("%b{buffer}"), self.buffer_type(buffer)))
                .collect();
        }
        self.argument_arrays().into_iter().map(|(array, _)| (format!("%a{array}"), self.types[array].clone())).collect()
    }

    /// Defines each argument array from its buffer.
    pub fn views(&mut self) {
        for (array, buffer) in self.argument_arrays() {
            let exact = exact_type(self.kernel, self.layout, array);
            let view = self.view(array, buffer, &exact);
            self.line(format!("%a{array} = memref.cast {view} : {exact} to {}", self.types[array]));
        }
    }

    fn view(&mut self, array: usize, buffer: usize, exact: &str) -> String {
        let (placement, whole) = (&self.layout.placements[array], self.buffer_type(buffer));
        let (offset, strides) = self.layout.addressing(array);
        match &placement.view {
            View::Whole => format!("%b{buffer}"),
            View::Reinterpreted { .. } => self.define(format!(
                "memref.reinterpret_cast %b{buffer} to offset: [{offset}], sizes: [{}], strides: [{}] : {whole} to {exact}",
                list(&placement.shape),
                list(strides)
            )),
            View::Window { offsets, steps, transposed } => {
                let (shape, strides) = (reversed_if(*transposed, &placement.shape), reversed_if(*transposed, &strides));
                let kind = memref_type(&shape, self.kernel.arrays[array].element, &strided(offset, &strides));
                let (offsets, sizes, steps) = (list(offsets), list(&shape), list(steps));
                let window = self.define(format!("memref.subview %b{buffer}[{offsets}] [{sizes}] [{steps}] : {whole} to {kind}"));
                if !transposed {
                    return window;
                }
                let names = (0..shape.len()).map(|dimension| format!("d{dimension}"));
                let (from, to) = (list(names.clone()), list(names.rev()));
                self.define(format!("memref.transpose {window} ({from}) -> ({to}) : {kind} to {exact}"))
            }
        }
    }

    /// Defines each size that is no constant, from its argument or from a dimension that happens to equal it.
    pub fn bind_sizes(&mut self) {
        for (number, size) in self.sizes.into_iter().enumerate().filter(|(_, size)| *size != Size::Constant) {
            let equal = self.argument_arrays().into_iter().find_map(|(array, _)| {
                let shape = &self.layout.placements[array].shape;
                Some((array, shape.iter().position(|&extent| extent == self.kernel.sizes[number])?))
            });
            self.size_names[number] = match equal.filter(|_| self.random.percent(30)) {
                Some((array, dimension)) => {
                    let dimension = self.constant(dimension, "index");
                    self.define(format!("memref.dim %a{array}, {dimension} : {}", self.types[array]))
                }
                None if size == Size::Narrow => self.define(format!("arith.index_cast %size{number} : i32 to index")),
                None => format!("%size{number}"),
            };
        }
    }

    pub fn declare(&mut self, array: usize, fill: Option<Number>) {
        let (shape, kind) = (&self.layout.placements[array].shape, self.types[array].clone());
        let dimensions = kind["memref<".len()..].split('x');
        let mut extents = Vec::new();
        for (&extent, _) in shape.iter().zip(dimensions).filter(|(_, dimension)| *dimension == "?") {
            let at_run_time = Linear::size(0) + (extent - self.kernel.sizes[0]);
            extents.push(self.index(at_run_time.into(), Form::Scf));
        }
        let allocate = if self.kernel.arrays[array].storage == Storage::Stack { "alloca" } else { "alloc" };
        self.line(format!("%a{array} = memref.{allocate}({}) : {kind}", list(extents)));
        let Some(fill) = fill else { return };
        let fill = self.constant(fill, self.kernel.arrays[array].element);
        let variables: Vec<String> = shape.iter().map(|_| self.fresh("i")).collect();
        for (variable, extent) in variables.iter().zip(shape) {
            self.open(format!("affine.for {variable} = 0 to {extent}"));
        }
        self.line(format!("affine.store {fill}, %a{array}[{}] : {kind}", list(&variables)));
        shape.iter().for_each(|_| self.close());
    }
}
