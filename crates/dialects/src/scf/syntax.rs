//! The custom forms of the `scf` operations.

use loopwright_ir::definition::Syntax;
use loopwright_ir::{Attribute, Op, OpState, OpView, ParseResult, Parser, Printer, Type};

use super::parallel::FORALL_LISTS;
use super::{ExecuteRegion, For, Forall, If, IndexSwitch, Parallel, Reduce, While};
use crate::structured::syntax::{
    bind, parse_body, parse_branches, parse_carried, parse_induction_variables, print_body, print_branches,
    print_carried, print_result_list,
};

pub(super) const FOR: Syntax = Syntax::Custom { parse: parse_for, print: print_for };
pub(super) const WHILE: Syntax = Syntax::Custom { parse: parse_while, print: print_while };
pub(super) const IF: Syntax = Syntax::Custom { parse: parse_if, print: print_if };
pub(super) const INDEX_SWITCH: Syntax = Syntax::Custom { parse: parse_switch, print: print_switch };
pub(super) const EXECUTE_REGION: Syntax = Syntax::Custom { parse: parse_execute, print: print_execute };
pub(super) const PARALLEL: Syntax = Syntax::Custom { parse: parse_parallel, print: print_parallel };
pub(super) const REDUCE: Syntax = Syntax::Custom { parse: parse_reduce, print: print_reduce };
pub(super) const FORALL: Syntax = Syntax::Custom { parse: parse_forall, print: print_forall };
pub(super) const IN_PARALLEL: Syntax = Syntax::Custom {
    parse: |parser, state| parse_body(parser, state, &[]),
    print: |printer, op| print_body(printer, op, &[]),
};

/// `unsigned? %i = %lower to %upper step %step (iter_args(...) -> types)? (: type)? region attr-dict`
fn parse_for(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
    if parser.eat("unsigned") {
        state.attributes.set("unsignedCmp", Attribute::Unit);
    }
    let mut variable = parser.argument(Type::index())?;
    let mut operand_after = |keyword| parser.expect(keyword).and_then(|()| parser.operand());
    let range = [operand_after("=")?, operand_after("to")?, operand_after("step")?];
    let mut arguments = parse_carried(parser, state, "iter_args")?;
    if parser.eat(":") {
        variable.ty = parser.ty()?;
    }
    parser.add_operands(state, &range, variable.ty)?;
    state.operands.rotate_right(range.len());
    arguments.insert(0, variable);
    parse_body(parser, state, &arguments)
}

fn print_for(printer: &mut Printer, op: Op) {
    let (module, this) = (printer.module(), For::wrap(op));
    printer.text(if this.is_unsigned(module) { " unsigned " } else { " " });
    printer.value(this.induction_variable(module));
    for (keyword, &value) in [" = ", " to ", " step "].into_iter().zip(module.operands(op)) {
        printer.text(keyword);
        printer.value(value);
    }
    print_carried(printer, "iter_args", this.iter_args(module), this.inits(module));
    if !module.ty(this.step(module)).is_index() {
        printer.text(" ");
        printer.colon_type_of(this.step(module));
    }
    print_body(printer, op, &["unsignedCmp"]);
}

/// `(%argument = %init, ...)? : function-type region do region (attributes {...})?`
fn parse_while(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
    let (arguments, inits) = if parser.peek("(") { parser.assignments()? } else { Default::default() };
    parser.expect(":")?;
    let ty = parser.function_type()?;
    state.result_types.extend_from_slice(&ty.results);
    let arguments = bind(parser, state, arguments, &inits, &ty.inputs)?;
    state.regions.push(parser.region(&arguments)?);
    parser.expect("do")?;
    state.regions.push(parser.region(&[])?);
    parser.attr_dict_with_keyword(state)
}

fn print_while(printer: &mut Printer, op: Op) {
    let (module, this) = (printer.module(), While::wrap(op));
    if !this.inits(module).is_empty() {
        printer.text(" ");
        printer.assignments(module.arguments(this.before_block(module)), this.inits(module));
    }
    printer.text(" : ");
    printer.function_type(&module.types(this.inits(module)), &module.types(this.results(module)));
    printer.text(" ");
    printer.body_with_terminator(this.before(module));
    printer.text(" do ");
    printer.region(this.after(module));
    printer.attr_dict_with_keyword(op, &[]);
}

/// `%condition branches`
fn parse_if(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
    let condition = parser.operand()?;
    parser.add_operands(state, &[condition], Type::i1())?;
    parse_branches(parser, state)
}

fn print_if(printer: &mut Printer, op: Op) {
    let (module, this) = (printer.module(), If::wrap(op));
    printer.text(" ");
    printer.value(this.condition(module));
    print_result_list(printer, this.results(module));
    print_branches(printer, op, &[]);
}

/// `%selector attr-dict (-> type, ...)? (case integer region)* default region`
fn parse_switch(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
    let selector = parser.operand()?;
    parser.add_operands(state, &[selector], Type::index())?;
    parser.attr_dict(state)?;
    if parser.eat("->") {
        state.result_types.extend(parser.types()?);
    }
    let mut cases = Vec::new();
    while parser.eat("case") {
        cases.push(parser.integer()?);
        state.regions.push(parser.region(&[])?);
    }
    state.attributes.set("cases", Attribute::dense_array(Type::i64(), cases));
    parser.expect("default")?;
    state.regions.insert(0, parser.region(&[])?);
    Ok(())
}

fn print_switch(printer: &mut Printer, op: Op) {
    let (module, this) = (printer.module(), IndexSwitch::wrap(op));
    printer.text(" ");
    printer.value(this.selector(module));
    printer.attr_dict(op, &["cases"]);
    if !this.results(module).is_empty() {
        printer.text(" -> ");
        printer.types_of(this.results(module));
    }
    printer.text(" ");
    for (&case, &region) in this.cases(module).iter().zip(this.case_regions(module)) {
        printer.newline();
        printer.text("case ");
        printer.integer(case);
        printer.text(" ");
        printer.body_with_terminator(region);
    }
    printer.newline();
    printer.text("default ");
    printer.body(this.default_region(module));
}

/// `(-> types)? no_inline? region attr-dict`
fn parse_execute(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
    state.result_types.extend(parser.optional_arrow_types()?);
    if parser.eat("no_inline") {
        state.attributes.set("no_inline", Attribute::Unit);
    }
    parse_body(parser, state, &[])
}

fn print_execute(printer: &mut Printer, op: Op) {
    let (module, this) = (printer.module(), ExecuteRegion::wrap(op));
    printer.optional_arrow_types(&module.types(this.results(module)));
    if this.no_inline(module).is_some() {
        printer.text(" no_inline");
    }
    print_body(printer, op, &["no_inline"]);
}

/// `(%i, ...) = (%lower, ...) to (%upper, ...) step (%step, ...) (init (%init, ...))? (-> types)? region attr-dict`
fn parse_parallel(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
    let variables = parse_induction_variables(parser)?;
    let mut sizes = Vec::new();
    for keyword in ["=", "to", "step"] {
        parser.expect(keyword)?;
        let operands = parser.operands_in("(", ")")?;
        parser.add_operands(state, &operands, Type::index())?;
        sizes.push(operands.len());
    }
    let inits = if parser.eat("init") { parser.operands_in("(", ")")? } else { Vec::new() };
    let types = parser.optional_arrow_types()?;
    parser.add_typed_operands(state, &inits, &types)?;
    sizes.push(inits.len());
    state.set_segments(sizes);
    state.result_types.extend(types);
    parse_body(parser, state, &variables)
}

fn print_parallel(printer: &mut Printer, op: Op) {
    let (module, this) = (printer.module(), Parallel::wrap(op));
    printer.values_in(" (", this.induction_variables(module), ")");
    printer.values_in(" = (", this.lower_bounds(module), ")");
    printer.values_in(" to (", this.upper_bounds(module), ")");
    printer.values_in(" step (", this.steps(module), ")");
    if !this.inits(module).is_empty() {
        printer.values_in(" init (", this.inits(module), ")");
    }
    printer.optional_arrow_types(&module.types(this.results(module)));
    printer.text(" ");
    printer.body_with_terminator(this.region(module));
    printer.attr_dict(op, &[]);
}

/// `((%value, ... : type, ...) region, ...)? attr-dict`
fn parse_reduce(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
    if parser.successor_operands(state)? > 0 {
        state.regions.extend(parser.separated(|parser| parser.region(&[]))?);
    }
    parser.attr_dict(state)
}

fn print_reduce(printer: &mut Printer, op: Op) {
    let (module, this) = (printer.module(), Reduce::wrap(op));
    if !this.values(module).is_empty() {
        printer.values_in("(", this.values(module), " : ");
        printer.types_of(this.values(module));
        printer.text(")");
    }
    printer.text(" ");
    printer.separated(this.reductions(module).iter().copied(), Printer::region);
    printer.attr_dict(op, &[]);
}

/// `(%i, ...) (in list | = list to list step list) (shared_outs(...) -> types)? region attr-dict`
fn parse_forall(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
    let mut arguments = parse_induction_variables(parser)?;
    let lists = if parser.eat("in") {
        let all = |value| (vec![value; arguments.len()], Vec::new());
        [all(0), parser.mixed_list("(", ")")?, all(1)]
    } else {
        let mut list_after = |keyword| parser.expect(keyword).and_then(|()| parser.mixed_list("(", ")"));
        [list_after("=")?, list_after("to")?, list_after("step")?]
    };
    let mut sizes = Vec::new();
    for (name, (constants, operands)) in FORALL_LISTS.into_iter().zip(lists) {
        state.attributes.set(name, Attribute::dense_array(Type::i64(), constants));
        parser.add_operands(state, &operands, Type::index())?;
        sizes.push(operands.len());
    }
    arguments.extend(parse_carried(parser, state, "shared_outs")?);
    sizes.push(state.result_types.len());
    state.set_segments(sizes);
    parse_body(parser, state, &arguments)
}

fn print_forall(printer: &mut Printer, op: Op) {
    let (module, this) = (printer.module(), Forall::wrap(op));
    let (lower, upper) = (this.static_lower_bounds(module), this.static_upper_bounds(module));
    let steps = this.static_steps(module);
    printer.values_in(" (", this.induction_variables(module), ")");
    if lower.iter().all(|&bound| bound == 0) && steps.iter().all(|&step| step == 1) {
        printer.mixed_list(" in (", upper, this.dynamic_upper_bounds(module), ")");
    } else {
        printer.mixed_list(" = (", lower, this.dynamic_lower_bounds(module), ")");
        printer.mixed_list(" to (", upper, this.dynamic_upper_bounds(module), ")");
        printer.mixed_list(" step (", steps, this.dynamic_steps(module), ")");
    }
    print_carried(printer, "shared_outs", this.shared_outputs(module), this.outputs(module));
    printer.text(" ");
    if this.results(module).is_empty() && module.first_op(this.in_parallel(module).body(module)).is_none() {
        printer.body(this.region(module));
    } else {
        printer.body_with_terminator(this.region(module));
    }
    printer.attr_dict(op, &FORALL_LISTS);
}
