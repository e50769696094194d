//! Says what became of each nest on the device: its kernels with their grids and shared memory, and the bytes moved.

use loopwright_dialects::gpu;
use loopwright_ir::{Module, Value};

use super::Task;
use super::grid::Group;
use super::place::{Area, Place};
use super::plan::Kernel;
use super::transfers::Buffer;
use crate::Step;
use crate::model::notation::join;
use crate::model::{ArrayId, Estimate, Index, Range, StatementId, element_bytes};
use crate::prepare::PreparedNest;
use crate::schedule::Member;

/// How a kernel's work is divided.
#[derive(Clone, PartialEq, Eq)]
pub struct Shape {
    /// For each axis of the grid: its iterations, and how many of them a group takes.
    pub axes: Vec<(Range, i64)>,
    pub threads: [i64; 2],
    /// Of one thread.
    pub points: [i64; 2],
    pub staged: Vec<ArrayId>,
    pub is_tree: bool,
}

impl Shape {
    pub fn of(group: &Group) -> Self {
        Self { axes: group.axes.clone(), threads: group.threads, ..Self::single() }
    }

    /// One thread does everything.
    pub fn single() -> Self {
        Self { axes: Vec::new(), threads: [1; 2], points: [1; 2], staged: Vec::new(), is_tree: false }
    }
}

pub struct Launched {
    pub shape: Shape,
    statements: Vec<StatementId>,
    text: String,
}

impl Launched {
    pub fn new(
        module: &Module,
        place: &Place,
        function: gpu::Func,
        shape: Shape,
        kernel: &Kernel,
        on_host: &[&Member],
    ) -> Self {
        let names =
            |members: &mut dyn Iterator<Item = &Member>| join(members.map(|member| member.name(&place.model)), ", ");
        let along = |(at, (range, tile)): (usize, &(Range, i64))| {
            let roughly = kernel.grid.get(at).map(|member| member.extent(&place.model));
            groups_along(place, range, *tile, roughly)
        };
        let groups =
            if shape.axes.is_empty() { "1".into() } else { join(shape.axes.iter().enumerate().map(along), " x ") };
        let sides = |sides: [i64; 2]| join(sides.iter().take(1 + usize::from(sides[1] > 1)).map(i64::to_string), " x ");
        let bytes = |&buffer: &Value| {
            let ty = module.ty(buffer);
            ty.shape().into_iter().flatten().flatten().product::<i64>() * i64::from(element_bytes(ty.element_or_self()))
        };
        let shared: i64 = function.entry_values(module).expect("it was built so")[1].iter().map(bytes).sum();
        let mut staged: Vec<_> = shape.staged.iter().map(|&array| place.model.arrays[array].name.clone()).collect();
        staged.sort();
        staged.dedup();
        let parts = [
            (true, format!("to {}: grid {groups}", String::from_utf8_lossy(function.name(module)))),
            (!kernel.grid.is_empty(), format!(" over {}", names(&mut kernel.grid.iter()))),
            (true, format!("; threads {}", sides(shape.threads))),
            (shape.points[0] > 1, format!("; a tile of {} in each thread's registers", sides(shape.points))),
            (shape.points[0] == 1 && shape.points[1] > 1, format!("; {} points for each thread", shape.points[1])),
            (true, format!("; {shared} bytes of shared memory")),
            (!staged.is_empty(), format!(" for {}", staged.join(", "))),
            (shape.is_tree, " for a tree of partial results".into()),
            (!on_host.is_empty(), format!("; launched for each {}", names(&mut on_host.iter().copied()))),
        ];
        let text = parts.into_iter().filter(|(is_said, _)| *is_said).map(|(_, text)| text).collect();
        Self { shape, statements: kernel.body.statements(), text }
    }
}

/// `32`, or `ceil(%n/32)`. Where the exact count has cases, one that is `roughly` right is easier to read.
fn groups_along(place: &Place, range: &Range, tile: i64, roughly: Option<Estimate>) -> String {
    if let Some(count) = range.tiles(tile.into()).count().as_constant() {
        return count.to_string();
    }
    let count = match roughly {
        Some(Estimate::Count(simpler)) if simpler.size() + 1 < range.count().size() => simpler,
        _ => range.count(),
    };
    if tile == 1 { factor(place, &count) } else { format!("ceil({}/{tile})", factor(place, &count)) }
}

/// In parentheses if it is a sum. A choice gives way to its greater side.
fn factor(place: &Place, index: &Index) -> String {
    let index = index.range(&[]).last;
    let is_sum = index.terms().len() + usize::from(index.offset() != 0) > 1;
    if is_sum { format!("({})", place.spell(&index)) } else { place.spell(&index) }
}

pub fn steps(module: &Module, task: Task, place: &Place, launched: &[Launched], buffers: &[Buffer]) -> Vec<Vec<Step>> {
    let model = task.dependences.model;
    let of_nest = |(nest, _): &PreparedNest| {
        // What stands outside all loops goes with the first nest.
        let nest_of = |id: StatementId| {
            model.statements[id].loops.first().map_or(task.nests[0].0, |&outer| module.position(model.loops[outer].op))
        };
        let is_own = |&id: &StatementId| nest_of(id) == *nest;
        let kernels = launched.iter().filter(|each| each.statements.iter().any(is_own));
        let is_used = |buffer: &&Buffer| {
            model.accesses().any(|(id, access)| is_own(&id) && access.array == buffer.transfer.array)
        };
        let copies = buffers.iter().filter(is_used).filter_map(|buffer| copies(place, buffer));
        let kernels = kernels.map(|each| Step { kind: "offloaded", detail: each.text.clone() });
        kernels.chain(copies.map(|detail| Step { kind: "transferred", detail })).collect()
    };
    task.nests.iter().map(of_nest).collect()
}

fn copies(place: &Place, Buffer { transfer, .. }: &Buffer) -> Option<String> {
    let array = &place.model.arrays[transfer.array];
    let bytes = |area: &Area| {
        let (known, open): (Vec<_>, Vec<_>) =
            area.ranges.iter().map(|range| range.count()).partition(|side| side.as_constant().is_some());
        let known =
            known.iter().filter_map(Index::as_constant).fold(array.element_bytes().into(), i128::saturating_mul);
        join([known.into()].iter().chain(&open).map(|side| factor(place, side)), " x ")
    };
    let ways = [(&transfer.inward, "to the device"), (&transfer.outward, "back")];
    let ways: Vec<_> =
        ways.into_iter().filter_map(|(area, way)| Some(format!("{} bytes {way}", bytes(area.as_ref()?)))).collect();
    (!ways.is_empty()).then(|| format!("{} once: {}", array.name, ways.join(", and ")))
}
