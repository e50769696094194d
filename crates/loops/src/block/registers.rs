//! Updates one tile of the result in vector registers.
//!
//! A tile at an edge, or of a result that does not run along the columns, passes through an array on the stack. Where
//! the depth differs from element to element, each takes the steps before and after the common ones by itself.

use std::collections::hash_map::Entry;

use loopwright_dialects::arith::Overflow;
use loopwright_dialects::{lw, memref, vector};
use loopwright_ir::{Builder, Layout, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::Block;
use super::formula::{Operand, Source};
use super::panels::{Panels, Strip};
use super::writer::{Result, Writer, either};
use crate::model::space::Space;
use crate::model::{Condition, Index, Range};
use crate::rewrite::zeros;

pub struct Tile<'a> {
    pub panels: &'a Panels,
    /// Of the whole chunk, whose depth starts at `origin`.
    pub space: &'a Space,
    pub origin: &'a Index,
    pub strip: &'a Strip,
    pub panel: &'a Strip,
}

impl Tile<'_> {
    pub fn run(&self, writer: Writer, builder: &mut Builder) -> Result<()> {
        let Some(vectors) = writer.block.last_vectors else { return self.run_all_steps(writer, builder) };
        let narrow = Block { vectors, ..writer.block.clone() };
        let fits = Condition::at_most(self.panel.across.count(), i128::from(narrow.columns()).into());
        let fits = writer.scope.truth(builder, &fits)?;
        either(builder, fits, &[], |builder, fits| {
            let block = if fits { &narrow } else { writer.block };
            self.run_all_steps(Writer { block, ..writer.clone() }, builder).map(|()| Vec::new())
        })
        .map(drop)
    }

    fn run_all_steps(&self, mut writer: Writer, builder: &mut Builder) -> Result<()> {
        let (strip, panel, depth) = (self.strip, self.panel, writer.depth);
        let points = self.space.ties().within(writer.row, &strip.across).within(writer.column, &panel.across);
        if !self.space.is_tied(depth) {
            return self.update(&writer, builder, &points, &self.space.range(depth));
        }
        let first = writer.named(builder, Index::max_of([strip.depth.first.clone(), panel.depth.first.clone()]))?;
        let last = Index::min_of([strip.depth.last.clone(), panel.depth.last.clone()]);
        let common = Range { last: writer.named(builder, Index::max_of([last, first.clone() - 1]))?, first };
        let whole = self.space.among(&[depth]).range(depth);
        let own = points.within(depth, &whole);
        writer.when(builder, &Condition::less(whole.first, common.first.clone()), |builder| {
            writer.one_by_one(builder, &own.up_to(depth, &(common.first.clone() - 1)))
        })?;
        let has_steps = Condition::less(0.into(), common.count());
        writer.when(builder, &has_steps, |builder| self.update(&writer, builder, &points, &common))?;
        writer.when(builder, &Condition::less(common.last.clone(), whole.last), |builder| {
            writer.one_by_one(builder, &own.from(depth, &(common.last.clone() + 1)))
        })
    }

    /// Loads the tile, takes the steps of `depth`, and stores it.
    fn update(&self, writer: &Writer, builder: &mut Builder, points: &Space, depth: &Range) -> Result<()> {
        let (block, rows, columns) = (writer.block, &self.strip.across, &self.panel.across);
        let elements = points.among(&[writer.row, writer.column]);
        let write = Block::write(writer.statement()).expect("the plan found it");
        let (result, subscripts) = (&writer.model.arrays[write.array], write.subscripts.iter().flatten());
        let subscripts: Vec<_> = subscripts.map(|subscript| subscript.at(writer.counters)).collect();
        let (result, element) = (writer.mapping.value(result.memref), result.element);
        let is_dense =
            builder.ty(result).as_memref().and_then(|ty| ty.strided()?.strides.last().copied()) == Some(Some(1));
        let is_in_rows = is_dense && write.runs_along(block.axes.column);
        let is_whole = Condition::all([
            if is_in_rows { Condition::TRUE } else { Condition::FALSE },
            Condition::at_most(i128::from(block.rows).into(), rows.count()),
            Condition::at_most(i128::from(block.columns()).into(), columns.count()),
            elements.holds([(writer.row, rows), (writer.column, columns)]),
        ]);
        let is_whole = writer.scope.truth(builder, &is_whole)?;

        let shape = vec![Some(block.rows.into()), Some(block.columns().into())];
        let spare = memref::Alloca::build(builder, Type::memref(shape, element, Layout::Identity), &[]);
        // Where each vector of the tile is in the result, or else in the spare array.
        let places = |builder: &mut Builder, is_whole: bool| -> Result<Vec<(Value, Vec<Value>)>> {
            let place = |(row, vector): (u32, u32)| {
                let [row, lane] = [row, vector * block.lanes].map(i128::from);
                if !is_whole {
                    return Ok((spare, writer.values(builder, &[row.into(), lane.into()])?));
                }
                let point = writer.at(builder, writer.row, &(rows.first.clone() + row))?;
                let point = point.at(builder, writer.column, &(columns.first.clone() + lane))?;
                Ok((result, point.values(builder, &subscripts)?))
            };
            cells(block).map(place).collect()
        };
        let exchange = |builder: &mut Builder, is_fetch: bool| {
            let own = [
                Index::counter(writer.row) - rows.first.clone(),
                Index::counter(writer.column) - columns.first.clone(),
            ];
            let copy = |point: Writer, builder: &mut Builder, column: Index| {
                let point = point.at(builder, point.column, &column)?;
                let ends = [(result, point.values(builder, &subscripts)?), (spare, point.values(builder, &own)?)];
                let [from, to] = if is_fetch { [&ends[0], &ends[1]] } else { [&ends[1], &ends[0]] };
                let value = memref::Load::build(builder, from.0, &from.1);
                memref::Store::build(builder, value, to.0, &to.1);
                Ok(())
            };
            writer.seldom(builder, &[(writer.row, rows.clone())], &|row, builder, none| {
                let columns = row.each(builder, (&elements.range(row.column), 1), copy)?;
                row.shorten(builder, columns, is_in_rows);
                Ok(none)
            })
        };
        let store = |builder: &mut Builder, is_whole: bool, values: &[Value]| {
            for ((memref, indices), &value) in places(builder, is_whole)?.into_iter().zip(values) {
                vector::Store::build(builder, value, memref, &indices);
            }
            Result::Ok(Vec::new())
        };

        let types = vec![Type::vector(block.lanes.into(), element); cells(block).count()];
        let inits = either(builder, is_whole, &types, |builder, is_whole| {
            if !is_whole {
                let zeros = zeros(builder, types[0]);
                store(builder, false, &vec![zeros; types.len()])?;
                exchange(builder, true)?;
            }
            let places = places(builder, is_whole)?;
            Ok(places.into_iter().map(|(memref, at)| vector::Load::build(builder, types[0], memref, &at)).collect())
        })?;
        let step = |writer: &Writer, builder: &mut Builder, tile| self.step(writer, builder, tile);
        let tile = writer.through(builder, &writer.depth_loops(depth), inits, &step)?;
        either(builder, is_whole, &[], |builder, is_whole| {
            let none = store(builder, is_whole, &tile)?;
            if is_whole { Ok(none) } else { exchange(builder, false).map(|()| none) }
        })
        .map(drop)
    }

    /// One step along the depth. The C compiler keeps this order, in which few values wait in registers.
    fn step(&self, writer: &Writer, builder: &mut Builder, tile: Vec<Value>) -> Result<Vec<Value>> {
        let (block, formula) = (writer.block, &writer.block.formula);
        let start = |&vector: &Value| formula.accumulators.iter().map(|&load| (load, vector)).collect();
        let mut values: Vec<FxHashMap<Value, Value>> = tile.iter().map(start).collect();
        let mut loaded = FxHashMap::default();
        for step in &formula.steps {
            for ((row, vector), values) in cells(block).zip(&mut values) {
                for &op in step {
                    let mut inputs = Vec::new();
                    for input in builder.operands(op).to_vec() {
                        let Some(operand) = formula.operands.iter().find(|operand| operand.value == input) else {
                            inputs.push(values[&input]);
                            continue;
                        };
                        let key = (input, if operand.source == Source::Columns { vector } else { row });
                        if let Entry::Vacant(place) = loaded.entry(key) {
                            place.insert(self.operand(writer, builder, operand, key.1)?);
                        }
                        inputs.push(loaded[&key]);
                    }
                    values.insert(builder.results(op)[0], widened(builder, op, &inputs, block.lanes));
                }
            }
        }
        Ok(values.iter().map(|values| values[&formula.stored]).collect())
    }

    /// An operand for one row of the tile, or for one of the vectors of a row.
    fn operand(&self, writer: &Writer, builder: &mut Builder, operand: &Operand, position: u32) -> Result<Value> {
        let (lanes, position) = (i128::from(writer.block.lanes), i128::from(position));
        let ty = Type::vector(lanes as i64, operand.ty);
        let scalar = match operand.source {
            Source::Columns => {
                let (buffer, slot) =
                    self.panels.slot(writer, operand, &self.panel.number, self.origin, (position * lanes).into());
                let slot = writer.values(builder, &slot)?;
                return Ok(vector::Load::build(builder, ty, buffer, &slot));
            }
            Source::Rows => {
                let (buffer, slot) =
                    self.panels.slot(writer, operand, &self.strip.number, self.origin, position.into());
                let slot = writer.values(builder, &slot)?;
                memref::Load::build(builder, buffer, &slot)
            }
            Source::InPlace | Source::Fixed => {
                let row = Index::min_of([self.strip.across.first.clone() + position, self.strip.across.last.clone()]);
                writer.at(builder, writer.row, &row)?.copy(builder, &operand.ops)?.value(operand.value)
            }
        };
        Ok(vector::Broadcast::build(builder, scalar, ty))
    }
}

/// The row, and the place in it, of each vector of a tile.
fn cells(block: &Block) -> impl Iterator<Item = (u32, u32)> {
    (0..block.rows).flat_map(|row| (0..block.vectors).map(move |vector| (row, vector)))
}

/// A copy of `op` on vectors. It wraps, since a lane past the edge may overflow where no element of the source does.
fn widened(builder: &mut Builder, op: Op, inputs: &[Value], lanes: u32) -> Value {
    let result = crate::rewrite::on_vectors(builder, op, inputs, lanes.into());
    let copy = builder.defining_op(result).expect("it was just built");
    if Overflow::of(builder, copy) != Overflow::NONE {
        Overflow::NONE.set(builder, copy);
    }
    lw::forget_in_range(builder, copy);
    result
}
