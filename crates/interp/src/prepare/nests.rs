//! The operations that run a region for each element: those of `linalg`, `tensor.generate` and `tensor.pad`.

use loopwright_dialects::KnownOp;
use loopwright_dialects::indexing::dimensions_of_loop;
use loopwright_dialects::linalg::Structured;
use loopwright_dialects::shaped::{is_array, shape};
use loopwright_dialects::tensor::{Generate, Pad};
use loopwright_ir::{self as ir, AffineMap, Block, Op, OpView};

use super::Preparer;
use super::expressions::flatten;
use crate::code::{Expression, Instruction, Slot};
use crate::memory::Access;
use crate::value::Value;

impl Preparer<'_> {
    /// The loops run in order. A result starts as its output, and is changed element by element.
    pub(super) fn structured(&mut self, nest: Structured) {
        let (module, op) = (self.module, nest.op());
        let (maps, operands, inputs) = (nest.indexing_maps(module), module.operands(op), nest.inputs(module).len());
        self.begin_nest(op);
        let size = |each| {
            let (operand, dimension) = dimensions_of_loop(&maps, each).next().expect("the verifier checked it");
            self.size(op, operands[operand], dimension)
        };
        let sizes: Vec<Slot> = (0..nest.reductions(module).len()).map(size).collect();
        let counters: Vec<Slot> = sizes.iter().map(|_| self.temporary()).collect();
        for index in nest.indices(module) {
            self.function.slots.insert(index.result(module), counters[index.dimension(module) as usize]);
        }
        let changed = if module.results(op).is_empty() { nest.outputs(module) } else { module.results(op) };
        let arrays = [nest.inputs(module), changed].concat();
        self.over_box(op, &counters, &sizes, |this| {
            for ((&array, map), &element) in arrays.iter().zip(&maps).zip(module.arguments(nest.body(module))) {
                if !module.uses(element).is_empty() {
                    this.read_element(op, array, subscripts(map, &counters), element);
                }
            }
            let yielded = this.straight(nest.body(module));
            for ((&array, map), &element) in changed.iter().zip(&maps[inputs..]).zip(yielded) {
                this.write_element(op, array, subscripts(map, &counters), element);
            }
        });
    }

    pub(super) fn generate(&mut self, generate: Generate) {
        self.begin_nest(generate.op());
        self.for_each_element(generate.op(), generate.body(self.module), |_| None);
    }

    pub(super) fn pad(&mut self, pad: Pad) {
        let (module, op) = (self.module, pad.op());
        self.begin_nest(op);
        let bounds = |(dimension, low)| (self.mixed(low), self.size(op, pad.source(module), dimension));
        let bounds: Vec<(Slot, Slot)> = pad.low(module).into_iter().enumerate().map(bounds).collect();
        self.for_each_element(op, pad.body(module), |counters| {
            let sum = |constant, terms: &[(i64, Slot)]| {
                (Expression { constant, terms: terms.into(), ..Expression::default() }, false)
            };
            let inside = |(&index, &(low, size)): (&Slot, &(Slot, Slot))| {
                [sum(0, &[(1, index), (-1, low)]), sum(-1, &[(1, low), (1, size), (-1, index)])]
            };
            Some(counters.iter().zip(&bounds).flat_map(inside).collect())
        });
    }

    /// Checks the sizes, and gives the results their first elements.
    fn begin_nest(&mut self, op: Op) {
        self.slots(self.module.operands(op));
        self.slots(self.module.results(op));
        self.emit(op, Instruction::Direct(KnownOp::of(self.module, op).expect("it has a view")));
    }

    /// Sets the elements of the result of `op` to what `body` yields, except where the constraints of `kept` hold.
    fn for_each_element(
        &mut self,
        op: Op,
        body: Block,
        kept: impl FnOnce(&[Slot]) -> Option<Box<[(Expression, bool)]>>,
    ) {
        let (module, result) = (self.module, self.module.results(op)[0]);
        let sizes: Vec<Slot> =
            (0..shape(module, result).len()).map(|dimension| self.size(op, result, dimension)).collect();
        let counters = self.slots(module.arguments(body));
        self.over_box(op, &counters, &sizes, |this| {
            let (start, end) = (this.label(), this.label());
            if let Some(constraints) = kept(&counters) {
                this.emit(op, Instruction::JumpUnlessWithin { constraints, target: start });
                this.emit(op, Instruction::Jump(end));
            }
            this.place(start);
            if let [element] = *this.straight(body) {
                this.write_element(op, result, subscripts(&AffineMap::identity(sizes.len()), &counters), element);
            }
            this.place(end);
        });
    }

    fn size(&mut self, op: Op, array: ir::Value, dimension: usize) -> Slot {
        let (array, result) = (self.slot(array), self.holding(Value::index(0)));
        self.emit(op, Instruction::Size { array, dimension, result });
        result
    }

    fn read_element(&mut self, op: Op, array: ir::Value, subscripts: Box<[Expression]>, element: ir::Value) {
        match self.module.ty(array) {
            ty if !is_array(ty) => self.assign(op, &[array], &[element]),
            ty if ty.is_memref() => self.load(op, array, subscripts, Access::Read, element),
            _ => self.extract(op, array, subscripts, element),
        }
    }

    pub(super) fn extract(&mut self, op: Op, tensor: ir::Value, subscripts: Box<[Expression]>, element: ir::Value) {
        let (tensor, result) = (self.slot(tensor), self.slot(element));
        self.emit(op, Instruction::Extract { tensor, subscripts, result });
    }

    pub(super) fn write_element(
        &mut self,
        op: Op,
        array: ir::Value,
        subscripts: Box<[Expression]>,
        element: ir::Value,
    ) {
        if self.module.ty(array).is_memref() {
            return self.store(op, array, subscripts, Access::Write, element);
        }
        let (tensor, value) = (self.slot(array), self.slot(element));
        self.emit(op, Instruction::Replace { tensor, subscripts, value });
    }

    /// Lets go of the tensors among `values` that have had their one use, so that the next to hold the same elements
    /// can change them without a copy.
    pub(super) fn forget_used(&mut self, op: Op, values: &[ir::Value]) {
        let module = self.module;
        for &value in values.iter().filter(|&&value| module.ty(value).is_tensor() && module.constant(value).is_none()) {
            if matches!(module.uses(value), [only] if module.parent_block(only.op) == module.defining_block(value)) {
                let (from, to) = ([self.temporary()].into(), [self.slot(value)].into());
                self.emit(op, Instruction::Move { from, to });
            }
        }
    }
}

fn subscripts(map: &AffineMap, counters: &[Slot]) -> Box<[Expression]> {
    map.results().iter().map(|subscript| flatten(subscript, counters, &[])).collect()
}
