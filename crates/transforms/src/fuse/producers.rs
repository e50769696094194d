//! Moves the body of an elementwise nest into the nest that reads its result.

use loopwright_dialects::indexing::{dimensions_of_loop, projected_loops};
use loopwright_dialects::linalg::{Generic, Index, Structured};
use loopwright_ir::{AffineExpr, AffineMap, Builder, Mapping, Module, OpView, Value, require};

use super::{elementwise_producer, only_moves, reads_once};
use crate::lower::{copy_body, subscripts};
use crate::names::replace_keeping_names;

/// A nest stops growing here. More arrays would make its guard long, and more operations would not fit the registers.
const MOST_INPUTS: usize = 12;
const MOST_OPERATIONS: usize = 200;

pub(super) fn fuse(builder: &mut Builder, mut consumer: Structured) -> Option<()> {
    loop {
        let inputs = 0..consumer.inputs(builder).len();
        let (input, fusion) =
            inputs.into_iter().find_map(|input| Some((input, Fusion::of(builder, consumer, input)?)))?;
        consumer = fusion.build(&mut Builder::before(builder, consumer.op()), consumer, input);
    }
}

struct Fusion {
    producer: Structured,
    /// From the consumer's loops to the producer's.
    loops: AffineMap,
    /// The inputs of the new nest, each once, with their maps.
    inputs: Vec<(Value, AffineMap)>,
}

impl Fusion {
    /// Nothing may be computed more often than before: not for another reader, a broadcast, or a loop around.
    fn of(module: &Module, consumer: Structured, input: usize) -> Option<Self> {
        let (tensor, maps) = (consumer.inputs(module)[input], consumer.indexing_maps(module));
        let producer = elementwise_producer(module, tensor).filter(|_| consumer.uses_elements(module, input))?;
        let is_this_read = |user: &loopwright_ir::Use| {
            user.op == consumer.op()
                && (user.index as usize) < consumer.inputs(module).len()
                && maps[user.index as usize] == maps[input]
        };
        let is_computed_once = module.uses(tensor).iter().all(is_this_read)
            && reads_once(module, consumer, input)
            && module.parent_block(producer.op()) == module.parent_block(consumer.op());
        let size = [producer, consumer].map(|nest| module.descendants(nest.op()).len());
        require((is_computed_once || only_moves(module, producer)) && size[0] + size[1] <= MOST_OPERATIONS)?;

        let written = projected_loops(producer.indexing_maps(module).last()?)?;
        let of_loop = |each| {
            maps[input].results()[written.iter().position(|&other| other == each).expect("it is a permutation")].clone()
        };
        let loops = AffineMap::new(maps[input].dims(), 0, (0..written.len()).map(of_loop).collect());
        let mut fusion = Self { producer, loops, inputs: Vec::new() };
        let own = consumer
            .inputs(module)
            .iter()
            .copied()
            .zip(maps.clone())
            .filter(|(value, map)| (*value, map) != (tensor, &maps[input]));
        for entry in own.chain(fusion.inherited(module)).collect::<Vec<_>>() {
            if !fusion.inputs.contains(&entry) {
                fusion.inputs.push(entry);
            }
        }
        let all = fusion.maps(module, consumer);
        let has_sizes = (0..maps[input].dims()).all(|each| dimensions_of_loop(&all, each).next().is_some());
        (has_sizes && fusion.inputs.len() <= MOST_INPUTS && fusion.keeps_sizes(module)).then_some(fusion)
    }

    /// The producer's inputs, as the consumer's loops index them.
    fn inherited(&self, module: &Module) -> Vec<(Value, AffineMap)> {
        let compose = |map: &AffineMap| {
            let results = map.results().iter().map(|result: &AffineExpr| result.substitute(self.loops.results(), &[]));
            AffineMap::new(self.loops.dims(), 0, results.collect())
        };
        self.producer
            .inputs(module)
            .iter()
            .copied()
            .zip(self.producer.indexing_maps(module).iter().map(compose))
            .collect()
    }

    /// Whether each subscript that becomes a bare loop was one all along. Else its dimension may outlast the loop.
    fn keeps_sizes(&self, module: &Module) -> bool {
        let is_loop = |subscript: &AffineExpr| matches!(subscript, AffineExpr::Dim(_));
        let mut maps = self.producer.indexing_maps(module).into_iter().zip(self.inherited(module));
        maps.all(|(old, (_, new))| {
            old.results().iter().zip(new.results()).all(|(old, new)| is_loop(old) || !is_loop(new))
        })
    }

    fn maps(&self, module: &Module, consumer: Structured) -> Vec<AffineMap> {
        let outputs = consumer.indexing_maps(module).split_off(consumer.inputs(module).len());
        self.inputs.iter().map(|(_, map)| map.clone()).chain(outputs).collect()
    }

    fn build(self, builder: &mut Builder, consumer: Structured, input: usize) -> Structured {
        let (inputs, outputs): (Vec<Value>, _) =
            (self.inputs.iter().map(|entry| entry.0).collect(), consumer.outputs(builder).to_vec());
        let (maps, reductions) = (self.maps(builder, consumer), consumer.reductions(builder));
        let old: Vec<(Value, AffineMap)> =
            consumer.inputs(builder).iter().copied().zip(consumer.indexing_maps(builder)).collect();
        let fused = Generic::build(builder, [&inputs, &outputs], &maps, &reductions, |builder, elements| {
            let element =
                |entry: &(Value, AffineMap)| self.inputs.iter().position(|each| each == entry).map(|at| elements[at]);
            let arguments: Vec<Value> = self.inherited(builder).iter().filter_map(element).collect();
            let produced = self.produce(builder, &arguments);
            let arguments = old.iter().map(|entry| element(entry).filter(|_| *entry != old[input]).unwrap_or(produced));
            copy_body(
                builder,
                consumer.body(builder),
                &arguments.chain(elements[inputs.len()..].iter().copied()).collect::<Vec<_>>(),
            )
        });
        let results = builder.results(fused.op()).to_vec();
        replace_keeping_names(builder, consumer.op(), &results);
        if builder.uses(old[input].0).is_empty() {
            builder.erase_op(self.producer.op());
        }
        fused
    }

    /// Copies the producer's body, with its indices in terms of the consumer's.
    fn produce(&self, builder: &mut Builder, elements: &[Value]) -> Value {
        let (body, own, mut mapping) =
            (self.producer.body(builder), self.producer.indices(builder), Mapping::default());
        let arguments = builder.arguments(body)[..elements.len()].to_vec();
        mapping.insert_all(&arguments, elements);
        let theirs: Vec<Value> =
            (0..self.loops.dims()).filter(|_| !own.is_empty()).map(|each| Index::build(builder, each)).collect();
        let indices = if own.is_empty() { Vec::new() } else { subscripts(builder, &self.loops, &theirs) };
        for op in builder.ops_before_terminator(body).collect::<Vec<_>>() {
            builder.copy(op, &mut mapping);
        }
        for index in own {
            let (copy, value) = (mapping.value(index.result(builder)), indices[index.dimension(builder) as usize]);
            let op = builder.defining_op(copy).expect("it is the copy of a result");
            builder.replace_op(op, &[value]);
            mapping.insert(builder.results(index.op())[0], value);
        }
        mapping.value(self.producer.yielded(builder)[0])
    }
}
