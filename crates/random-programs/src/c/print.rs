//! Prints a function of loop nests, with the types and globals that it needs.

use std::fmt::Write;

use super::calls::Call;
use super::nest::*;

/// The function `nest_SEED`. Its parameters are `s`, the sizes, and for each array its lengths and its address.
pub fn function(nest: &Nest, calls: &[Call], seed: u64) -> String {
    let (mut text, mut ending) = (String::from("\n"), String::new());
    let (mut members, mut parameters) = (vec!["char first".to_owned()], vec![format!("const struct held_{seed} *s")]);
    for Variable { name, ty, home } in &nest.variables[..nest.sizes] {
        if *home == Home::Member { &mut members } else { &mut parameters }.push(format!("{} {name}", ty.name()));
    }
    for (array, shape) in nest.arrays.iter().zip(&calls[0].shapes) {
        let (name, ty) = (&array.name, array.element.name());
        let list = if array.style == Style::Held { &mut members } else { &mut parameters };
        if array.style.is_flat() || array.style == Style::VariableLength {
            list.extend((1..array.rank).map(|dimension| format!("{} {name}_{dimension}", array.length_type.name())));
        }
        let fixed = |lengths: &[i64]| lengths.iter().map(|length| format!("[{length}]")).collect::<String>();
        match array.style {
            Style::Global => {
                _ = writeln!(text, "static {ty} {name}_{seed}{};\n#define {name} {name}_{seed}", fixed(&shape.lengths));
                _ = writeln!(ending, "#undef {name}");
            }
            Style::Fixed => list.push(format!("{ty} {name}[]{}", fixed(&shape.lengths[1..]))),
            Style::VariableLength => {
                let lengths: String = (1..array.rank).map(|dimension| format!("[{name}_{dimension}]")).collect();
                list.push(format!("{ty} {name}[]{lengths}"));
            }
            Style::Flat | Style::Held => list.push(match array.qualifier {
                "" => format!("{ty} *{name}"),
                "restrict" => format!("{ty} *restrict {name}"),
                qualifier => format!("{qualifier} {ty} *{name}"),
            }),
            Style::Records => {
                let record = format!("pair_{}", array.element.tag());
                _ = writeln!(
                    text,
                    "#ifndef has_{record}\n#define has_{record}\nstruct {record} {{ {ty} x, y; }};\n#endif"
                );
                list.push(format!("struct {record} *{name}"));
            }
            Style::Table => list.push(format!("const {ty} *{name}")),
        }
    }
    _ = writeln!(text, "struct held_{seed} {{ {}; }};", members.join("; "));
    _ = writeln!(text, "__attribute__((noinline)) void nest_{seed}({}) {{", parameters.join(", "));

    let counters = nest.variables.iter().filter_map(|Variable { name, ty, home }| match *home {
        Home::Function { is_read_afterwards } => Some(Scalar { name: name.clone(), ty: *ty, is_read_afterwards }),
        _ => None,
    });
    let locals: Vec<_> = counters.chain(nest.scalars.iter().cloned()).collect();
    for (number, Scalar { name, ty, .. }) in locals.iter().enumerate() {
        _ = writeln!(text, "  {} {name} = {};", ty.name(), number + 1);
    }
    block(&mut text, nest, &nest.body, 1);
    for Scalar { name, ty, .. } in locals.iter().filter(|local| local.is_read_afterwards) {
        _ = writeln!(text, "  note_{}({name});", if ty.is_float() { "real" } else { "integer" });
    }
    text + "}\n" + &ending
}

fn block(text: &mut String, nest: &Nest, statements: &[Statement], depth: usize) {
    let (indent, variables) = ("  ".repeat(depth), &nest.variables);
    for statement in statements {
        match statement {
            Statement::Plain { text: line, .. } => _ = writeln!(text, "{indent}{line}"),
            Statement::Loop(a_loop) => print_loop(text, nest, a_loop, depth),
            Statement::If { condition, then, otherwise } => {
                let condition = match condition {
                    Condition::OnIndices(left, relation, right) => {
                        format!("{} {} {}", left.text(variables), relation.text(), right.text(variables))
                    }
                    Condition::OnData { text, .. } => text.clone(),
                };
                _ = writeln!(text, "{indent}if ({condition}) {{");
                block(text, nest, then, depth + 1);
                if !otherwise.is_empty() {
                    _ = writeln!(text, "{indent}}} else {{");
                    block(text, nest, otherwise, depth + 1);
                }
                _ = writeln!(text, "{indent}}}");
            }
        }
    }
}

fn print_loop(text: &mut String, nest: &Nest, a_loop: &Loop, depth: usize) {
    let (indent, Variable { name, ty, home }) = ("  ".repeat(depth), &nest.variables[a_loop.counter]);
    let declared = if *home == Home::Loop { format!("{} {name}", ty.name()) } else { name.clone() };
    let start = format!("{declared} = {}", a_loop.start.text(&nest.variables));
    let test = format!("{} {}", a_loop.relation.text(), a_loop.bound.text(&nest.variables));
    let step = match a_loop.step {
        1 if depth.is_multiple_of(2) => format!("++{name}"),
        1 => format!("{name}++"),
        -1 => format!("{name}--"),
        step if step < 0 => format!("{name} -= {}", -step),
        step => format!("{name} += {step}"),
    };
    _ = match a_loop.form {
        Form::For => writeln!(text, "{indent}for ({start}; {name} {test}; {step}) {{"),
        Form::StepInTest => writeln!(text, "{indent}for ({start}; {step} {test};) {{"),
        Form::While => writeln!(text, "{indent}{start};\n{indent}while ({name} {test}) {{"),
    };
    block(text, nest, &a_loop.body, depth + 1);
    if a_loop.form == Form::While {
        _ = writeln!(text, "{indent}  {step};");
    }
    _ = writeln!(text, "{indent}}}");
}
