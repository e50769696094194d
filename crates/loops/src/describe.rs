//! Says what a schedule did to each nest, or why none helped.

use loopwright_ir::{Module, Position};

use crate::block::Block;
use crate::cpu::{Achieved, NarrowSum};
use crate::model::{Access, Dependences, Distance, Index, Model, Part, Rows, StatementId, Storage};
use crate::prepare::PreparedNest;
use crate::rewrite::ElementAccess;
use crate::schedule::{Member, Pattern, Tree};
use crate::{Obstacle, Step};

pub struct Description<'a> {
    pub module: &'a Module,
    pub model: &'a Model,
    pub tree: &'a Tree,
    pub members: &'a [&'a Member],
    /// For each of `members`.
    pub achieved: &'a [Achieved],
}

pub type Path<'a> = (StatementId, Vec<&'a Member>);

impl Description<'_> {
    /// Whether the new loops should run faster than the old.
    pub fn is_gain(&self) -> bool {
        let plays_role = |each: &Achieved| {
            each.is_threaded || each.has_blocks || each.jam.is_some() || each.lanes.is_some() || each.reduces.is_some()
        };
        let is_reordered = |path: &Path| !self.counters_of_points(path).is_sorted();
        let (paths, deepest) = (self.tree.paths(), self.model.deepest(&self.model.all_statements()));
        let has_role = |members: &[&Member]| members.iter().any(|member| plays_role(&self.achieved(member)));
        let has_outer_role = |(_, members): &Path| members.split_last().is_some_and(|(_, outer)| has_role(outer));
        let loops = |statement: StatementId| &self.model.statements[statement].loops;
        let is_in_the_one_loop = |(id, _): &Path| loops(*id).len() <= 1 && loops(*id).iter().all(|&each| each == 0);
        let accesses = |(id, _): &Path| &self.model.statements[*id].accesses;
        let is_affine = |path: &Path| accesses(path).iter().all(|each| each.subscripts.is_some());
        // Where only some innermost loops gain, they do as well by themselves, and the others may lose. By itself a
        // loop also takes for parameters what the loops around it load, so more of its subscripts are affine.
        let gains_here = |path: &Path| has_role(&path.1) && (is_affine(path) || path.1.len() == 1);
        let is_border = |path: &Path| !is_affine(path) && accesses(path).iter().all(Access::is_bounded);
        let working: Vec<_> = paths.iter().filter(|path| deepest.contains(&path.0)).collect();
        self.members.iter().any(|member| member.role.tile.is_some())
            || paths.iter().any(|path| is_reordered(path) || has_outer_role(path))
            || working.iter().any(|path| gains_here(path))
                && working.iter().all(|path| gains_here(path) || is_border(path))
            || paths.iter().all(is_in_the_one_loop) && self.achieved.iter().any(plays_role)
    }

    /// For each of the source's counters that a row uses, its depth.
    fn counters(&self, statement: StatementId, member: &Member) -> Vec<usize> {
        (0..self.model.statements[statement].loops.len())
            .filter(|&depth| member.rows[&statement].uses_counter(depth))
            .collect()
    }

    pub fn counters_of_points(&self, (statement, members): &Path) -> Vec<Vec<usize>> {
        let points = members.iter().filter(|member| member.role.tile.is_none());
        points.map(|member| self.counters(*statement, member)).filter(|counters| !counters.is_empty()).collect()
    }

    /// The steps for each of the nests, given its position in the source and the steps that prepared it.
    pub fn steps_of(&self, nests: &[PreparedNest]) -> Vec<Vec<Step>> {
        let of_nest = |(nest, earlier): &PreparedNest| {
            let mut paths = self.tree.paths();
            paths.retain(|(statement, _)| self.nest_of(*statement) == Some(*nest));

            let steps: Vec<_> = earlier.iter().cloned().chain(self.steps(&paths)).collect();
            if steps.is_empty() { vec![Step { kind: "outlined", detail: "in its own order".into() }] } else { steps }
        };
        nests.iter().map(of_nest).collect()
    }

    fn nest_of(&self, statement: StatementId) -> Option<Option<Position>> {
        self.model.statements[statement]
            .loops
            .first()
            .map(|&outermost| self.module.position(self.model.loops[outermost].op))
    }

    /// Describes the loops of the deepest statements, which do the work.
    fn steps(&self, paths: &[Path]) -> Vec<Step> {
        let statements: Vec<_> = paths.iter().map(|(statement, _)| *statement).collect();
        let deepest = self.model.deepest(&statements);
        let mut steps: Vec<Step> = Vec::new();
        let mut add = |kind, detail: String| match steps.iter_mut().find(|step| step.kind == kind) {
            Some(step) if step.detail.split("; ").any(|known| known == detail) => {}
            Some(step) => step.detail += &format!("; {detail}"),
            None => steps.push(Step { kind, detail }),
        };
        for array in
            self.model.arrays.iter().filter(|array| matches!(array.storage, Storage::Scratch(_) | Storage::Merged))
        {
            let around = |each: &crate::model::Loop| {
                self.module.defining_op(array.memref).is_some_and(|op| self.module.contains(each.op, op))
            };
            if statements
                .iter()
                .filter_map(|&id| self.model.statements[id].loops.first())
                .any(|&outer| around(&self.model.loops[outer]))
            {
                let place = match array.storage {
                    Storage::Merged => "the element that receives it",
                    _ if array.is_copies => "rows of a scratch array",
                    _ => "a scratch array",
                };
                add("privatised", format!("{} in {place}", array.name));
            }
        }
        let has = |part| statements.iter().any(|&id| self.model.statements[id].part == part);
        if has(Part::Far) {
            add("split", "into the updates that read other tiles and those that read their own".into());
        } else if has(Part::BesidePivot) {
            add("split", "around the iteration that overwrites what the others read".into());
        } else if paths.iter().any(|a| paths.iter().any(|b| self.are_parted(a, b))) {
            add("distributed", "into separate loops".into());
        }
        for (statement, members) in paths {
            let neighbours =
                members.iter().flat_map(|member| member.statements()).filter_map(|other| self.nest_of(other));
            for other in neighbours.filter(|&other| Some(other) != self.nest_of(*statement)).flatten() {
                add("fused", format!("with the nest at line {}", other.line));
            }
        }
        for path in paths.iter().filter(|(statement, _)| deepest.contains(statement)) {
            self.describe_loops(path, &mut add);
        }
        steps
    }

    /// Whether two statements share fewer loops than they did.
    fn are_parted(&self, (a, around_a): &Path, (b, around_b): &Path) -> bool {
        let before =
            self.model.statements[*a].loops.iter().zip(&self.model.statements[*b].loops).take_while(|(x, y)| x == y);
        let after = around_a.iter().zip(around_b).take_while(|(x, y)| std::ptr::eq(**x, **y));
        a != b && after.filter(|(member, _)| member.role.tile.is_none()).count() < before.count()
    }

    pub fn achieved(&self, member: &Member) -> Achieved {
        let number = self.members.iter().position(|known| std::ptr::eq(*known, member));
        number.map(|number| self.achieved[number]).unwrap_or_default()
    }

    fn describe_block(&self, block: &Block, is_threaded: bool, add: &mut impl FnMut(&'static str, String)) {
        let name = |level: usize| self.model.name_of_row(block.statement, &Index::counter(level));
        let (row, column) = (name(block.axes.row), name(block.axes.column));
        let depth = block.axes.depth.iter().map(|&level| name(level)).collect::<Vec<_>>().join(", ");
        let (rows, columns) = (block.rows, block.columns());
        add(
            "blocked",
            format!("in registers, {row} by {rows} and {column} by {columns}, unless small or under 3 rows"),
        );
        add("packed", format!("{column} by {} and {depth} by {}", block.column_chunk, block.depth_chunk));
        if is_threaded {
            add("threaded", format!("along {column} and {row}"));
        }
        add("vectorised", format!("{column} in {} lanes", block.lanes));
    }

    fn describe_loops(&self, (statement, members): &Path, add: &mut impl FnMut(&'static str, String)) {
        // The loops inside a block are only its stand-ins.
        let blocked = members.iter().position(|member| self.achieved(member).has_blocks);
        self.describe_plain_loops(&(*statement, members[..blocked.unwrap_or(members.len())].to_vec()), add);
        if let Some(row) = blocked.map(|position| members[position])
            && let Some(block) = &row.role.block
        {
            self.describe_block(block, self.achieved(row).is_threaded, add);
        }
    }

    fn describe_plain_loops(&self, path @ (statement, members): &Path, add: &mut impl FnMut(&'static str, String)) {
        let counters = |member: &Member| self.counters(*statement, member);
        let name = |member: &Member| self.model.name_of_row(*statement, &member.rows[statement]);
        let list = |members: &[&Member], text: &dyn Fn(&Member) -> String| {
            members.iter().map(|each| text(each)).collect::<Vec<_>>().join(", ")
        };
        let (tiles, points): (Vec<_>, Vec<_>) = members
            .iter()
            .copied()
            .filter(|member| !counters(member).is_empty())
            .partition(|member| member.role.tile.is_some());

        if points.iter().any(|member| counters(member).len() > 1) {
            add("skewed", format!("{}to ({})", pattern(&points), list(&points, &name)));
        } else if !self.counters_of_points(path).is_sorted() {
            add("interchanged", format!("to ({})", list(&points, &name)));
        }
        let tiles: Vec<_> = tiles.into_iter().filter(|member| member.role.tile != Some(1)).collect();
        if !tiles.is_empty() {
            let size = |member: &Member| {
                // A wavefront is the sum of its own loop over tiles and the next.
                let next = members
                    .iter()
                    .skip_while(|other| !std::ptr::eq(**other, member))
                    .nth(1)
                    .filter(|_| member.role.is_wavefront);
                let row =
                    next.iter().fold(member.rows[statement].clone(), |row, next| row - next.rows[statement].clone());
                format!("{} by {}", self.model.name_of_row(*statement, &row), member.role.tile.unwrap_or_default())
            };
            add("tiled", format!("{}{}", pattern(&tiles), list(&tiles, &size)));
        }
        for (position, member) in members.iter().enumerate() {
            let Achieved { is_threaded, is_carried, jam, lanes, reduces, narrow_sum, .. } = self.achieved(member);
            if reduces.is_some() {
                let how = match narrow_sum {
                    Some(NarrowSum::Pairs) => ", from pairs of products",
                    Some(NarrowSum::ExactRuns) => ", in runs that cannot overflow",
                    None => "",
                };
                add("reduced", format!("along {} through partial results{how}", name(member)));
            }
            if is_threaded && position > 0 && members[position - 1].role.is_wavefront {
                add("threaded", "along wavefronts of tiles".into());
            } else if is_threaded {
                add("threaded", format!("along {}", name(member)));
            }
            jam.into_iter().for_each(|factor| add("jammed", format!("{factor} iterations of {}", name(member))));
            if is_carried {
                add("carried", format!("in registers from one {} to the next", name(member)));
            }
            let has_branch = self.model.statements[*statement].accesses.iter().any(|access| !access.is_certain);
            let masks = if has_branch { ", under masks" } else { "" };
            lanes.into_iter().for_each(|lanes| add("vectorised", format!("{} in {lanes} lanes{masks}", name(member))));
        }
    }
}

fn pattern(members: &[&Member]) -> &'static str {
    match members.iter().find_map(|member| member.role.pattern) {
        Some(Pattern::Diamonds) => "in diamonds, ",
        Some(Pattern::Panels) => "in panels, ",
        Some(Pattern::AntiDiagonals) => "along anti-diagonals, ",
        None => "",
    }
}

/// Names a dependence that keeps the innermost loop in order, if there is one.
pub fn why_nothing_helps(module: &Module, dependences: &Dependences) -> loopwright_isl::Result<Obstacle> {
    let model = dependences.model;
    let loops = &model.statements[model.deepest(&model.all_statements())[0]].loops;
    for depth in (0..loops.len()).rev() {
        let mut inside = model.all_statements();
        inside.retain(|&statement| model.statements[statement].loops.starts_with(&loops[..=depth]));
        let rows = |level| -> Rows { inside.iter().map(|&statement| (statement, Index::counter(level))).collect() };
        let same_run =
            (0..depth).try_fold(dependences.within(&inside), |left, level| left.at(Distance::Zero, &rows(level)))?;
        for (source, sink) in same_run.at(Distance::Positive, &rows(depth))?.ends() {
            let (ours, theirs) = (&model.statements[source].accesses, &model.statements[sink].accesses);
            let mut pairs = ours.iter().flat_map(|a| theirs.iter().map(move |b| [a, b]));
            let Some(pair) = pairs.find(|[a, b]| a.array == b.array && (a.is_write || b.is_write)) else { continue };
            // A scalar that was merged into an element keeps its own name.
            let in_source = ElementAccess::of(module, pair[0].op).map(|access| access.memref);
            let array =
                model.arrays.iter().find(|each| Some(each.memref) == in_source).unwrap_or(&model.arrays[pair[0].array]);
            let (array, along) = (&array.name, &model.loops[loops[depth]].name);
            let mut on_array = ours.iter().chain(theirs).filter(|access| access.array == pair[0].array);
            return Ok(match on_array.find(|access| access.subscripts.is_none()) {
                Some(unknown) => Obstacle::new(format!("a subscript of {array} is not affine, so it is taken to name any element in every iteration of {along}"))
                    .at(module, unknown.op)
                    .advise("an affine subscript adds constant multiples of sizes, and of counters whose loops have constant steps and affine bounds"),
                None => Obstacle::new(format!("each iteration of {along} must wait for an earlier one, through {array}"))
                    .at(module, pair[usize::from(!pair[0].is_write)].op),
            });
        }
    }
    Ok(Obstacle::new("no other order, vectors or threads would make it faster"))
}
