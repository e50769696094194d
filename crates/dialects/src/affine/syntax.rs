//! The custom forms of the `affine` operations that do not access memory.

use loopwright_ir::definition::Syntax;
use loopwright_ir::{
    AffineExpr, AffineMap, Attribute, Op, OpState, OpView, Operand, ParseResult, Parser, Printer, Type, Value,
};

use super::parallel::{GroupSizes, Steps};
use super::{AppliedMap, DelinearizeIndex, For, If, LinearizeIndex, Parallel};
use crate::arith::AtomicRmwKind;
use crate::structured::syntax::{
    parse_body, parse_branches, parse_carried, parse_induction_variables, print_body, print_branches, print_carried,
    print_result_list,
};

pub(super) const APPLIED_MAP: Syntax = Syntax::Custom { parse: parse_applied, print: print_applied };
pub(super) const FOR: Syntax = Syntax::Custom { parse: parse_for, print: print_for };
pub(super) const IF: Syntax = Syntax::Custom { parse: parse_if, print: print_if };
pub(super) const PARALLEL: Syntax = Syntax::Custom { parse: parse_parallel, print: print_parallel };
pub(super) const DELINEARIZE: Syntax = Syntax::Custom { parse: parse_delinearize, print: print_delinearize };
pub(super) const LINEARIZE: Syntax = Syntax::Custom { parse: parse_linearize, print: print_linearize };

/// `(%dim, ...) [%symbol, ...]?`, which are appended to the operands.
fn parse_inputs(parser: &mut Parser, state: &mut OpState, dims: usize, symbols: usize) -> ParseResult<()> {
    let offset = parser.offset();
    let dim_operands = parser.operands_in("(", ")")?;
    let symbol_operands = if parser.peek("[") { parser.operands_in("[", "]")? } else { Vec::new() };
    if (dim_operands.len(), symbol_operands.len()) != (dims, symbols) {
        let message = format!("expected {dims} dimensions in `(...)` and {symbols} symbols in `[...]`, as declared");
        return Err(parser.error_at(offset, message));
    }
    parser.add_operands(state, &dim_operands, Type::index())?;
    parser.add_operands(state, &symbol_operands, Type::index())
}

fn print_inputs(printer: &mut Printer, operands: &[Value], dims: usize) {
    printer.values_in("(", &operands[..dims], ")");
    if operands.len() > dims {
        printer.values_in("[", &operands[dims..], "]");
    }
}

/// `map inputs`
fn parse_map(parser: &mut Parser, state: &mut OpState, expected: &str) -> ParseResult<AffineMap> {
    let offset = parser.offset();
    let Attribute::AffineMap(map) = parser.attribute()? else {
        return Err(parser.error_at(offset, format!("expected {expected}")));
    };
    parse_inputs(parser, state, map.dims(), map.symbols())?;
    Ok(map)
}

fn print_map(printer: &mut Printer, map: &AffineMap, operands: &[Value]) {
    printer.attribute(&Attribute::AffineMap(map.clone()));
    print_inputs(printer, operands, map.dims());
}

/// `map inputs attr-dict`
fn parse_applied(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
    let map = parse_map(parser, state, "an affine map")?;
    state.attributes.set("map", Attribute::AffineMap(map));
    state.result_types.push(Type::index());
    parser.attr_dict(state)
}

fn print_applied(printer: &mut Printer, op: Op) {
    let module = printer.module();
    printer.text(" ");
    if let Some(Attribute::AffineMap(map)) = module.attributes(op).get("map") {
        print_map(printer, map, module.operands(op));
    }
    printer.attr_dict(op, &["map"]);
}

/// `%i = bound to bound (step integer)? (iter_args(...) -> types)? region attr-dict`
fn parse_for(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
    let variable = parser.argument(Type::index())?;
    parser.expect("=")?;
    let lower = parse_bound(parser, state, "max")?;
    parser.expect("to")?;
    let upper = parse_bound(parser, state, "min")?;
    let step = if parser.eat("step") { parser.integer()? } else { 1 };
    let mut arguments = parse_carried(parser, state, "iter_args")?;
    state.set_segments([lower.inputs(), upper.inputs(), arguments.len()]);
    state.attributes.set("lowerBoundMap", Attribute::AffineMap(lower));
    state.attributes.set("upperBoundMap", Attribute::AffineMap(upper));
    state.attributes.set("step", Attribute::index(step));
    arguments.insert(0, variable);
    parse_body(parser, state, &arguments)
}

/// `combiner? (integer | %symbol | map inputs)`
fn parse_bound(parser: &mut Parser, state: &mut OpState, combiner: &str) -> ParseResult<AffineMap> {
    let (offset, is_combined) = (parser.offset(), parser.eat(combiner));
    if parser.peek_integer() {
        return Ok(AffineMap::constant(parser.integer()?));
    }
    if let Some(symbol) = parser.optional_operand()? {
        parser.add_operands(state, &[symbol], Type::index())?;
        return Ok(AffineMap::new(0, 1, vec![AffineExpr::Symbol(0)]));
    }
    let map = parse_map(parser, state, "an integer, a value or an affine map as the bound")?;
    if map.results().len() > 1 && !is_combined {
        return Err(
            parser.error_at(offset, format!("this bound has several results, so it needs `{combiner}` in front"))
        );
    }
    Ok(map)
}

fn print_for(printer: &mut Printer, op: Op) {
    let (module, this) = (printer.module(), For::wrap(op));
    printer.text(" ");
    printer.argument(this.induction_variable(module));
    printer.text(" = ");
    print_bound(printer, this.lower_map(module), this.lower_operands(module), "max ");
    printer.text(" to ");
    print_bound(printer, this.upper_map(module), this.upper_operands(module), "min ");
    if this.step(module) != 1 {
        printer.text(" step ");
        printer.integer(this.step(module));
    }
    print_carried(printer, "iter_args", this.iter_args(module), this.inits(module));
    print_body(printer, op, &["lowerBoundMap", "upperBoundMap", "step"]);
}

fn print_bound(printer: &mut Printer, map: &AffineMap, operands: &[Value], combiner: &str) {
    match (map.results(), operands) {
        (&[AffineExpr::Constant(value)], []) => printer.integer(value),
        ([AffineExpr::Symbol(_)], &[symbol]) => printer.value(symbol),
        (results, _) => {
            if results.len() > 1 {
                printer.text(combiner);
            }
            print_map(printer, map, operands);
        }
    }
}

/// `set inputs branches`
fn parse_if(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
    let offset = parser.offset();
    let Attribute::IntegerSet(set) = parser.attribute()? else {
        return Err(parser.error_at(offset, "expected an integer set"));
    };
    parse_inputs(parser, state, set.dims(), set.symbols())?;
    state.attributes.set("condition", Attribute::IntegerSet(set));
    parse_branches(parser, state)
}

fn print_if(printer: &mut Printer, op: Op) {
    let (module, this) = (printer.module(), If::wrap(op));
    printer.text(" ");
    printer.attribute(&Attribute::IntegerSet(this.set(module).clone()));
    print_inputs(printer, this.set_operands(module), this.set(module).dims());
    printer.optional_arrow_types(&module.types(this.results(module)));
    print_branches(printer, op, &["condition"]);
}

const LOWER: [&str; 2] = ["lowerBoundsMap", "lowerBoundsGroups"];
const UPPER: [&str; 2] = ["upperBoundsMap", "upperBoundsGroups"];

/// `(%i, ...) = bounds to bounds (step (integer, ...))? (reduce ("kind", ...))? (-> types)? region attr-dict`
fn parse_parallel(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
    let variables = parse_induction_variables(parser)?;
    parser.expect("=")?;
    parse_bounds(parser, state, "max", LOWER)?;
    parser.expect("to")?;
    parse_bounds(parser, state, "min", UPPER)?;
    let steps = if parser.eat("step") { parser.list("(", ")", parse_step)? } else { vec![1; variables.len()] };
    state.attributes.set("steps", Steps::attribute(steps.into_iter()));
    let reductions = if parser.eat("reduce") { parser.list("(", ")", parse_reduction)? } else { Vec::new() };
    state.attributes.set("reductions", Attribute::Array(reductions.into()));
    state.result_types.extend(parser.optional_arrow_types()?);
    parse_body(parser, state, &variables)
}

/// `( (expression | combiner(expression, ...)), ... )`
fn parse_bounds(parser: &mut Parser, state: &mut OpState, combiner: &str, names: [&'static str; 2]) -> ParseResult<()> {
    let groups = parser.list("(", ")", |parser| {
        let (map, operands) = if parser.eat(combiner) {
            parser.affine_map_of_operands("(", ")")?
        } else {
            let (expression, dims, symbols) = parser.affine_expression_of_operands()?;
            (AffineMap::new(dims.len(), symbols.len(), vec![expression]), [dims, symbols].concat())
        };
        let values = operands.into_iter().map(|operand| parser.resolve(operand, Type::index()));
        Ok(AppliedMap { map, operands: values.collect::<ParseResult<_>>()? })
    })?;
    let all = AppliedMap::concatenate(&groups);
    state.operands.extend(all.operands);
    state.attributes.set(names[0], Attribute::AffineMap(all.map));
    state.attributes.set(names[1], GroupSizes::attribute(groups.iter().map(|group| group.results().len())));
    Ok(())
}

fn parse_step(parser: &mut Parser) -> ParseResult<i64> {
    let offset = parser.offset();
    let (step, ..) = parser.affine_expression_of_operands()?;
    step.as_constant().ok_or_else(|| parser.error_at(offset, "expected a constant step"))
}

fn parse_reduction(parser: &mut Parser) -> ParseResult<Attribute> {
    let (offset, name) = (parser.offset(), parser.string()?);
    let kind = str::from_utf8(&name).ok().and_then(|name| AtomicRmwKind::DEF.value_of(name));
    let kind =
        kind.ok_or_else(|| parser.error_at(offset, "expected a kind of reduction, such as \"addf\" or \"maxs\""))?;
    Ok(AtomicRmwKind::DEF.encode(kind))
}

fn print_parallel(printer: &mut Printer, op: Op) {
    let (module, this) = (printer.module(), Parallel::wrap(op));
    printer.values_in(" (", this.induction_variables(module), ") = ");
    print_bounds(printer, &this.lower_bounds(module), this.lower_groups(module), "max(");
    printer.text(" to ");
    print_bounds(printer, &this.upper_bounds(module), this.upper_groups(module), "min(");
    let steps = this.steps(module);
    if steps.iter().any(|&step| step != 1) {
        printer.text(" step (");
        printer.separated(steps, Printer::integer);
        printer.text(")");
    }
    if !this.results(module).is_empty() {
        printer.text(" reduce (");
        printer.separated(this.reductions(module), |printer, kind| {
            printer.string(AtomicRmwKind::DEF.keywords(kind as u64).as_bytes());
        });
        printer.text(")");
        print_result_list(printer, this.results(module));
    }
    print_body(printer, op, &[LOWER, UPPER, ["steps", "reductions"]].concat());
}

fn print_bounds(printer: &mut Printer, all: &AppliedMap, groups: GroupSizes, combiner: &str) {
    let mut results = all.results().iter();
    printer.text("(");
    printer.separated(groups.sizes(), |printer, size| {
        printer.text(if size > 1 { combiner } else { "" });
        printer.separated(results.by_ref().take(size), |printer, result| {
            printer.affine_expression_of_operands(result, all.dims(), all.symbols());
        });
        printer.text(if size > 1 { ")" } else { "" });
    });
    printer.text(")");
}

/// `keyword (size, ...) attr-dict : type, ...`. Appends `indices` and the dynamic sizes, and returns how many those are.
fn parse_basis(parser: &mut Parser, state: &mut OpState, indices: &[Operand], keyword: &str) -> ParseResult<usize> {
    parser.expect(keyword)?;
    let (constants, operands) = parser.mixed_list("(", ")")?;
    parser.add_operands(state, indices, Type::index())?;
    parser.add_operands(state, &operands, Type::index())?;
    state.attributes.set("static_basis", Attribute::dense_array(Type::i64(), constants));
    parser.attr_dict(state)?;
    parser.expect(":")?;
    state.result_types.extend(parser.types()?);
    Ok(operands.len())
}

/// `%index into basis`
fn parse_delinearize(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
    let index = parser.operand()?;
    parse_basis(parser, state, &[index], "into").map(drop)
}

fn print_delinearize(printer: &mut Printer, op: Op) {
    let (module, this) = (printer.module(), DelinearizeIndex::wrap(op));
    printer.text(" ");
    printer.value(this.linear_index(module));
    printer.mixed_list(" into (", this.static_basis(module), this.dynamic_basis(module), ")");
    printer.attr_dict(op, &["static_basis"]);
    printer.text(" : ");
    printer.types_of(this.multi_index(module));
}

/// `disjoint? [%index, ...] by basis`
fn parse_linearize(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
    let is_disjoint = parser.eat("disjoint");
    let indices = parser.operands_in("[", "]")?;
    let sizes = parse_basis(parser, state, &indices, "by")?;
    state.attributes.set("disjoint", super::indices::Flag::attribute(is_disjoint));
    state.set_segments([indices.len(), sizes]);
    Ok(())
}

fn print_linearize(printer: &mut Printer, op: Op) {
    let (module, this) = (printer.module(), LinearizeIndex::wrap(op));
    printer.values_in(if this.is_disjoint(module) { " disjoint [" } else { " [" }, this.multi_index(module), "]");
    printer.mixed_list(" by (", this.static_basis(module), this.dynamic_basis(module), ")");
    printer.attr_dict(op, &["static_basis", "disjoint"]);
    printer.colon_type_of(this.linear_index(module));
}
