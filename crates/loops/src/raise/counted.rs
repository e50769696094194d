//! Turns a `while` loop that tests a counter against a bound into an `scf.for` over 64 bits.
//!
//! ```text
//! for (unsigned i = a; i <= b; i += 2)    =>    assume b + 2 < 2^32; for k = a to b + 1 step 2: i = trunc k
//! for (int i = a; i > b; i--)             =>    for k = 0 to a - b: i = trunc(a - k)
//! ```
//!
//! The `lw.assume` in front of the new loop says that the counter does not wrap, unless that is undefined anyway.

use loopwright_analysis::only_reads;
use loopwright_dialects::arith::IntBinaryKind::{AddI, AndI, MaxSI, MinSI, SubI};
use loopwright_dialects::arith::IntPredicate::{Ne, Sle, Ult};
use loopwright_dialects::arith::{CmpI, Constant, IntBinary};
use loopwright_dialects::{lw, scf, ub};
use loopwright_ir::{Attribute, Builder, Mapping, Module, OpView, Value};

use super::exit_test::{Range, at_start, conjuncts, read_test};
use super::increment::long;
use super::inductions::{Counter, close};
use crate::Obstacle;
use crate::arithmetic::reduce;
use crate::carried::{reads_memory, slice};
use crate::region::is_loop;
use crate::rewrite::is_hoistable;

pub fn make_counted(module: &mut Module, while_op: scf::While) -> Result<scf::For, Obstacle> {
    let (op, before) = (while_op.op(), while_op.before_block(module));
    let is_body_idle =
        module.ops_before_terminator(while_op.after_block(module)).all(|inner| is_hoistable(module, inner));
    let deciding = slice(module, [while_op.condition(module).condition(module)]);
    let is_work = |inner| {
        let is_data = |&result: &Value| {
            !deciding.contains(&result) && (module.ty(result).is_float() || !is_hoistable(module, inner))
        };
        !only_reads(module, inner)
            || is_loop(module, inner)
            || module.results(inner).iter().any(is_data) && is_body_idle
    };
    let tests_last = module.ops(before).any(is_work);
    if tests_last && !is_body_idle {
        let obstacle = Obstacle::new("it tests its condition in the middle of its work").at(module, op);
        return Err(obstacle.advise("write it as a `for` loop"));
    }
    let conjuncts = conjuncts(module, while_op.condition(module).condition(module));
    let mut tests =
        conjuncts.into_iter().map(|test| read_test(module, while_op, test)).collect::<Result<Vec<_>, _>>()?;
    let mut assumed = Vec::new();
    // `i < n` with an unsigned `i--` holds until `i` wraps, if it holds at first.
    for test in tests.iter_mut().filter(|test| test.predicate == Ult && !test.counts_up) {
        let builder = &mut Builder::before(module, op);
        let first = at_start(builder, while_op, test.side);
        assumed.push(CmpI::build(builder, Ult, first, test.bound));
        (test.predicate, test.may_wrap, test.bound) = (Ne, true, Constant::integer(builder, -1, builder.ty(first)));
    }
    let lead = &tests[0];
    if tests.iter().any(|test| test.side != lead.side || test.counts_up != lead.counts_up) {
        return Err(Obstacle::new("its condition tests more than one counter").at(module, op));
    }

    if tests.iter().any(|test| test.compares_signed(module) != lead.compares_signed(module)) {
        return Err(Obstacle::new("its condition compares one counter both as signed and as unsigned").at(module, op));
    }

    let builder = &mut Builder::before(module, op);
    let first = at_start(builder, while_op, lead.side);
    let follows_data = reads_memory(builder, tests.iter().map(|test| test.bound).chain([first]).chain(assumed.clone()));
    let (mut uppers, mut range) = (Vec::new(), None);
    // No guard can test what the data decides, and this loop needs no test if it compares as the source does.
    let is_unsigned = follows_data && !tests_last && tests.len() == 1 && lead.is_plain_unsigned(builder);
    for test in &tests {
        let own = match is_unsigned {
            true => Range { lower: first, upper: test.bound, step: 1, is_signed: false, is_natural: true },
            false => test.range(builder, first, tests.len() == 1, &mut assumed),
        };
        uppers.push(own.upper);
        range = range.or(Some(own));
    }
    if follows_data && !assumed.is_empty() {
        return Err(Obstacle::new("its bounds are data, for which its counter might wrap around").at(module, op));
    }
    let (range, mut upper) = (range.expect("it has a test"), reduce(builder, MinSI, uppers).expect("it has a test"));
    let step = long(builder, range.step);
    if tests_last {
        // It runs once more than its condition holds. A maximum would make its domain a union.
        if follows_data {
            upper = IntBinary::build(builder, MaxSI, upper, range.lower);
        } else {
            assumed.push(CmpI::build(builder, Sle, range.lower, upper));
        }
        upper = IntBinary::build(builder, AddI, upper, step);
    }
    if let Some(condition) = reduce(builder, AndI, assumed) {
        lw::Assume::build(builder, condition);
    }
    let mut inits = builder.operands(op).to_vec();
    if tests_last {
        inits.extend(builder.types(builder.results(op)).into_iter().map(|ty| ub::Poison::build(builder, ty)));
    }
    // A loop that tests last tests its counter's next value, and the new one is to count as the source did.
    let is_next = tests_last && range.is_natural && lead.offset == Some(range.step);
    let [lower, upper] =
        [range.lower, upper].map(|bound| if is_next { IntBinary::build(builder, SubI, bound, step) } else { bound });
    let for_op = scf::For::build(builder, lower, upper, step, &inits);
    if is_unsigned {
        builder.attributes_mut(for_op.op()).set("unsignedCmp", Attribute::Unit);
    }
    move_body(module, while_op, for_op, lead.position, tests_last);
    let counter = Counter { position: lead.position, is_signed: range.is_signed && !(is_next && lead.may_wrap) };
    close(module, for_op, (is_next || range.is_natural && lead.offset == Some(0)).then_some(counter));
    Ok(for_op)
}

/// Gives the new loop the condition's operations and then the body. The condition is computed once more behind it,
/// unless the loop `tests_last`: then it carries its results in more arguments.
fn move_body(module: &mut Module, while_op: scf::While, for_op: scf::For, counter: usize, tests_last: bool) {
    let (before, after) = (while_op.before_block(module), while_op.after_block(module));
    let names: Vec<_> = module.arguments(before).iter().map(|&own| module.value_name(own).map(str::to_owned)).collect();
    let variables = [for_op.induction_variable(module)].into_iter().chain(for_op.iter_args(module).to_vec());
    for (variable, name) in variables.zip([&names[counter]].into_iter().chain(&names)) {
        name.iter().for_each(|name| module.set_value_name(variable, name));
    }
    let inside = &mut Builder::at_end(module, for_op.body(module), module.location(for_op.op()).clone());
    let mut mapping = Mapping::default();
    mapping.insert_all(inside.arguments(before), for_op.iter_args(inside));
    for op in inside.ops_before_terminator(before).collect::<Vec<_>>() {
        inside.copy(op, &mut mapping);
    }
    let end = scf::Yield::build(inside, &[]).op();
    let passed = mapping.values(&module.operands(module.terminator(before))[1..]);
    let yielded = module.inline_block_before(after, &passed, end);
    let results = for_op.results(module).to_vec();
    if tests_last {
        module.set_operands(end, &[&yielded[..], &passed].concat());
        let result =
            |(number, value)| results[yielded.iter().position(|own| own == value).unwrap_or(yielded.len() + number)];
        return module.replace_op(while_op.op(), &passed.iter().enumerate().map(result).collect::<Vec<_>>());
    }
    module.set_operands(end, &yielded);
    let passed = module.inline_block_before(before, &results, while_op.op());
    module.replace_op(while_op.op(), &passed[1..]);
}
