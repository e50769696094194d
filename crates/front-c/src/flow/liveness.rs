//! Whether a local variable brings a value into some statements, and whether it may carry one out of them.
//!
//! An assignment that is a statement of its own *covers* the text from there to the end of its block, or up to the first
//! statement that a jump can enter. Control reaches a covered read only through that assignment. So the read sees
//! what a region wrote only if the region runs between the two.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Flow, Jumps, Usage};
use crate::lex::Token;
use crate::syntax::{Decl, Expr, ExprKind, Function, Stmt, StmtKind, Tree};

/// A variable that the loops around a region read more often than this is taken to be live.
const MAX_READS: usize = 2000;

pub struct Liveness {
    /// In the order of the text.
    reads: FxHashMap<Decl, Vec<Read>>,
    /// The variables that a `goto` may lead to a read of, past every assignment.
    exposed: FxHashSet<Decl>,
}

struct Read {
    token: Token,
    /// Where the nearest assignment that covers it ends.
    cover: Option<Token>,
    /// The least `cover` of this read and the later ones.
    earliest_cover: Option<Token>,
}

#[derive(Clone, Copy)]
struct Cover {
    after: Token,
    last: Token,
}

impl Liveness {
    pub fn of(tree: &Tree, flow: &Flow, function: &Function) -> Self {
        let mut covers = covers(tree, flow, function.body);
        let expressions = function.expressions.clone().map(Expr::from_u32);
        let target = |expression| {
            if let ExprKind::Assign(None, lhs, _) = tree.expressions[expression].kind { Some(lhs) } else { None }
        };
        let targets: FxHashSet<_> = expressions.clone().filter_map(target).collect();
        let mut reads: FxHashMap<Decl, Vec<Read>> = FxHashMap::default();
        for expression in expressions.filter(|expression| !targets.contains(expression)) {
            if let Some(variable) = tree.named(expression) {
                let token = tree.expressions[expression].token;
                reads.entry(variable).or_default().push(Read { token, cover: None, earliest_cover: None });
            }
        }
        for (variable, reads) in &mut reads {
            find_covers(reads, covers.remove(variable).unwrap_or_default());
        }
        let has_labels = flow.jumps[function.body].contains(Jumps::GOTO_ENTERS);

        let exposed = reads.iter().filter(|(_, reads)| has_labels && reads[0].earliest_cover.is_none());
        Self { exposed: exposed.map(|(&variable, _)| variable).collect(), reads }
    }

    /// Whether the text from `first` to `last` may read a value that `variable` had before it.
    pub fn enters(&self, variable: Decl, first: Token, last: Token) -> bool {
        self.between(variable, first, last).iter().any(|read| read.cover < Some(first))
    }

    /// Whether the value that `variable` has after `statement` may be read.
    pub fn leaves(&self, tree: &Tree, flow: &Flow, variable: Decl, statement: Stmt) -> bool {
        let end = tree.statements[statement].last;
        let later = self.between(variable, end.next(), Token::from_u32(u32::MAX - 1));
        if self.exposed.contains(&variable)
            || flow.usage[variable].contains(Usage::IN_PRAGMA)
            || later.first().is_some_and(|read| read.earliest_cover <= Some(end))
        {
            return true;
        }
        flow.ancestors(statement).any(|outer| {
            let Some(parts) = tree.as_loop(outer) else { return false };
            let repeated = parts.start.map_or(tree.statements[outer].first, |start| tree.statements[start].last);
            let earlier = self.between(variable, repeated, end);
            earlier.len() > MAX_READS || earlier.iter().any(|read| read.cover < Some(repeated))
        })
    }

    fn between(&self, variable: Decl, first: Token, last: Token) -> &[Read] {
        let reads = self.reads.get(&variable).map_or(&[][..], |reads| reads);
        let reads = &reads[reads.partition_point(|read| read.token < first)..];
        &reads[..reads.partition_point(|read| read.token <= last)]
    }
}

fn covers(tree: &Tree, flow: &Flow, body: Stmt) -> FxHashMap<Decl, Vec<Cover>> {
    let mut covers: FxHashMap<Decl, Vec<Cover>> = FxHashMap::default();
    // Outer statements come first, and say how far control runs on from each inner one without a way in from elsewhere.
    let mut reaches: FxHashMap<Stmt, Token> = FxHashMap::default();
    for statement in tree.statements_in(body).rev() {
        let data = &tree.statements[statement];
        let is_closed = |statement: Stmt| !flow.jumps[statement].intersects(Jumps::ENTERS);
        let last = reaches.remove(&statement).unwrap_or(data.last);
        let mut add = |variable, after| covers.entry(variable).or_default().push(Cover { after, last });
        match &data.kind {
            StmtKind::Block(items) => {
                let mut reach = None;
                for &item in items.iter().rev() {
                    reach = is_closed(item).then(|| reach.unwrap_or(tree.statements[item].last));
                    reaches.extend(reach.map(|reach| (item, reach)));
                }
            }
            _ if !is_closed(statement) => {}
            StmtKind::Loop(parts) => reaches.extend(parts.start.map(|start| (start, last))),
            StmtKind::Declarations(declared) => declared.iter().for_each(|&own| add(own, tree.declarations[own].last)),
            StmtKind::Expression(expression) => {
                let mut pending = vec![*expression];
                while let Some(expression) = pending.pop() {
                    match tree.expressions[expression].kind {
                        ExprKind::Comma(lhs, rhs) => pending.extend([lhs, rhs]),
                        ExprKind::Assign(None, lhs, rhs) => {
                            tree.named(lhs)
                                .into_iter()
                                .for_each(|variable| add(variable, tree.expressions[expression].last));
                            pending.push(rhs);
                        }
                        _ => {}
                    }
                }
            }
            _ => {}
        }
    }
    covers
}

fn find_covers(reads: &mut [Read], mut covers: Vec<Cover>) {
    covers.sort_by_key(|cover| cover.after);
    let (mut covers, mut open) = (covers.into_iter().peekable(), Vec::new());
    for read in reads.iter_mut() {
        open.extend(std::iter::from_fn(|| covers.next_if(|cover| cover.after < read.token)));
        while open.pop_if(|cover| cover.last < read.token).is_some() {}
        read.cover = open.last().map(|cover| cover.after);
    }
    let mut earliest = reads.last().and_then(|read| read.cover);
    for read in reads.iter_mut().rev() {
        earliest = earliest.min(read.cover);
        read.earliest_cover = earliest;
    }
}
