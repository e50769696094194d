//! The three steps of Winograd's convolution. Each multiplies every tile of its input by a matrix from both sides.
//!
//! The method is that of Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks". The matrices are scaled as
//! upstream's are, so that one step may come from there and another from here.

use std::ops::{Add, Mul};

use loopwright_ir::definition::{Effects, EnumStorage, Syntax, TypeRule};
use loopwright_ir::{Dim, Module, Traits, Type, enum_attribute, op};

use crate::memref::shapes_may_agree;
use crate::scalar::ScalarType;
use crate::shaped::{RANKED_TENSOR, require, shape};

enum_attribute! {
    /// The sizes of an output tile and of the filter.
    TileSizes: EnumStorage::Integer(Type::i32) => { F23 = "F_2_3" 0, F43 = "F_4_3" 1, F25 = "F_2_5" 2 }
}

op! {
    /// The first two replace the elements of their output, and the last adds to them.
    Winograd(WinogradKind) {
        Filter = "linalg.winograd_filter_transform" {},
        Input = "linalg.winograd_input_transform" {},
        Output = "linalg.winograd_output_transform" {},
    }
    operands { input: One(RANKED_TENSOR), output: One(RANKED_TENSOR) }
    results { result: One(RANKED_TENSOR) }
    attributes { fmr: One(TileSizes) }
    where {
        traits: Traits::MAY_TRAP,
        type_rules: &[TypeRule::Same(&["output", "result"])],
        syntax: Syntax::Format(
            "attr-dict `fmr` `(` $fmr `)` `ins` `(` $input `:` type($input) `)` \
             `outs` `(` $output `:` type($output) `)` `->` type($result)",
        ),
        verify: Some(|module, op| Winograd(op).verify(module)),
        effects: Effects::None,
    }
}

/// Where a tensor has the element `[row, column]` of the tile `[down, across]` of the plane `[outer, channel]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TileLayout {
    /// `[outer, down * steps[0] + row, across * steps[1] + column, channel]`
    Image { steps: [i64; 2] },
    /// `[row, column, down, across, outer, channel]`
    Tiles,
    /// `[row, column, channel, outer]`, with one tile in each plane.
    Filters,
}

impl TileLayout {
    pub fn subscripts<T: Add<Output = T> + Mul<Output = T> + From<i64>>(self, place: [T; 6]) -> Vec<T> {
        let [row, column, down, across, outer, channel] = place;
        match self {
            Self::Image { steps: [a, b] } => vec![outer, down * a.into() + row, across * b.into() + column, channel],
            Self::Tiles => vec![row, column, down, across, outer, channel],
            Self::Filters => vec![row, column, channel, outer],
        }
    }
}

/// A tile `x` becomes `left x rightᵀ`. The left product comes first, and each sum starts at zero and goes upwards.
pub struct TileTransform {
    pub from: TileLayout,
    pub to: TileLayout,
    /// `left` and `right`, by rows. That of a side that is not tiled is `[[1]]`.
    pub matrices: [Vec<Vec<f64>>; 2],
    /// If set, this multiple of the product is added to the output.
    pub added: Option<f64>,
}

impl TileTransform {
    /// `[down, across, outer, channel]`, from the sizes of the input and the output.
    pub fn counts<T: Copy + From<i64>>(&self, input: &[T], output: &[T]) -> [T; 4] {
        match (self.from, self.to) {
            (_, TileLayout::Filters) => [1.into(), 1.into(), output[3], output[2]],
            (TileLayout::Tiles, _) => [2, 3, 4, 5].map(|at| input[at]),
            _ => [2, 3, 4, 5].map(|at| output[at]),
        }
    }

    /// The sizes that the input and the output have if the tiles fill them.
    pub fn sizes(&self, [down, across, outer, channel]: [Dim; 4]) -> [Vec<Dim>; 2] {
        let tiles = [self.matrices.each_ref().map(|rows| rows[0].len()), self.matrices.each_ref().map(Vec::len)];
        [(self.from, tiles[0]), (self.to, tiles[1])].map(|(layout, tile)| {
            let [rows, columns] = tile.map(|size| size as i64);
            let reach = |count: Dim, step: i64, size: i64| Some((count? - 1).saturating_mul(step).saturating_add(size));
            match layout {
                TileLayout::Image { steps: [a, b] } => {
                    vec![outer, reach(down, a, rows), reach(across, b, columns), channel]
                }
                TileLayout::Tiles => vec![Some(rows), Some(columns), down, across, outer, channel],
                TileLayout::Filters => vec![Some(rows), Some(columns), channel, outer],
            }
        })
    }

    /// Whether the tiles fit tensors of these sizes. An image that is read may have more than they reach.
    pub fn fits(&self, input: &[Dim], output: &[Dim]) -> bool {
        let [mut read, written] = self.sizes(self.counts(input, output));
        if self.to == TileLayout::Tiles {
            (1..3).for_each(|at| read[at] = read[at].map(|least| least.max(input[at].unwrap_or(0))));
        }
        shapes_may_agree(&read, input) && shapes_may_agree(&written, output)
    }
}

impl Winograd {
    /// `None` if the elements are not floats of one type, or the size of a tile is not static.
    pub fn transform(self, module: &Module) -> Option<TileTransform> {
        let [from, to] = [self.input(module), self.output(module)].map(|each| module.ty(each).element_or_self());
        self.of_shapes(module).filter(|_| from == to && ScalarType::of(from).is_some_and(ScalarType::is_float))
    }

    fn of_shapes(self, module: &Module) -> Option<TileTransform> {
        let (kind, method) = (self.kind(module), Method::of(self.fmr(module)));
        let tiled = shape(module, if kind == WinogradKind::Output { self.input(module) } else { self.output(module) });
        let is_tiled = [tiled[0]? != 1, tiled[1]? != 1];
        let image = TileLayout::Image { steps: is_tiled.map(|it| if it { method.output.1.len() as i64 } else { 1 }) };
        let (from, to, (divisor, rows)) = match kind {
            WinogradKind::Filter => (image, TileLayout::Filters, method.filter),
            WinogradKind::Input => (image, TileLayout::Tiles, method.input),
            WinogradKind::Output => (TileLayout::Tiles, image, method.output),
        };
        let row = |row: &&[i8]| row.iter().map(|&each| f64::from(each) / divisor).collect();
        let matrices = is_tiled.map(|it| if it { rows.iter().map(row).collect() } else { vec![vec![1.0]] });
        let scale = is_tiled.iter().filter(|&&it| it).map(|_| method.scale).product();
        Some(TileTransform { from, to, matrices, added: (kind == WinogradKind::Output).then_some(scale) })
    }

    fn verify(self, module: &Module) -> Result<(), String> {
        let [input, output] = [self.input(module), self.output(module)].map(|each| shape(module, each));
        let [from, to] = match self.kind(module) {
            WinogradKind::Filter => [4, 4],
            WinogradKind::Input => [4, 6],
            WinogradKind::Output => [6, 4],
        };
        let message = format!("needs an input of {from} dimensions and an output of {to}");
        require([input.len(), output.len()] == [from, to], &message)?;
        let fits = self.of_shapes(module).is_none_or(|transform| transform.fits(&input, &output));
        require(fits, "needs an input and an output whose sizes fit its tiles")
    }
}

/// A divisor, and the rows of what it divides.
type Matrix = (f64, &'static [&'static [i8]]);

struct Method {
    filter: Matrix,
    input: Matrix,
    output: Matrix,
    /// Makes up for the scale of the three matrices, on one side.
    scale: f64,
}

impl Method {
    #[rustfmt::skip]
    fn of(sizes: TileSizes) -> Self {
        match sizes {
            TileSizes::F23 => Self {
                filter: (2.0, &[&[-2, 0, 0], &[1, -1, 1], &[1, 1, 1], &[0, 0, 2]]),
                input: (1.0, &[&[-1, 0, 1, 0], &[0, -1, 1, 0], &[0, 1, 1, 0], &[0, -1, 0, 1]]),
                output: (1.0, &[&[1, 1, 1, 0], &[0, -1, 1, 1]]),
                scale: 1.0,
            },
            TileSizes::F43 => Self {
                filter: (12.0, &[&[12, 0, 0], &[-4, 4, -4], &[-4, -4, -4], &[1, -2, 4], &[1, 2, 4], &[0, 0, 12]]),
                input: (16.0, &[
                    &[4, 0, -5, 0, 1, 0], &[0, 4, -4, -1, 1, 0], &[0, -4, -4, 1, 1, 0],
                    &[0, 4, -2, -4, 2, 0], &[0, -4, -2, 4, 2, 0], &[0, 4, 0, -5, 0, 1],
                ]),
                output: (8.0, &[
                    &[1, 2, 2, 1, 1, 0], &[0, -2, 2, -2, 2, 0], &[0, 2, 2, 4, 4, 0], &[0, -2, 2, -8, 8, 4],
                ]),
                scale: 32.0,
            },
            TileSizes::F25 => Self {
                filter: (60.0, &[
                    &[60, 0, 0, 0, 0], &[10, -10, 10, -10, 10], &[-10, -10, -10, -10, -10],
                    &[-16, 8, -4, 2, -1], &[1, 2, 4, 8, 16], &[0, 0, 0, 0, 60],
                ]),
                input: (16.0, &[
                    &[2, 3, -4, -3, 2, 0], &[0, 2, 1, -5, 2, 0], &[0, -2, -5, -1, 2, 0],
                    &[0, 4, -2, -4, 2, 0], &[0, -2, -4, 2, 4, 0], &[0, 2, 3, -4, -3, 2],
                ]),
                output: (2.0, &[&[1, 2, 2, 4, 2, 0], &[0, -2, 2, -2, 4, 1]]),
                scale: 16.0,
            },
        }
    }
}
