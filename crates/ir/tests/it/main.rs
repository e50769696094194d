//! Tests of the IR and its text form, on a small dialect of their own.

mod attributes;
mod dominance;
mod limits;
mod module;
mod operations;
mod toy;
mod types;
mod verifier;

use loopwright_ir::{Diagnostic, Module, ParseOptions, PrintOptions};

fn read(text: &str) -> Result<Module, Diagnostic> {
    let options = ParseOptions { allow_unregistered: true, ..ParseOptions::default() };
    let module = loopwright_ir::parse(text, "test.mlir", &toy::registry(), &options)?;
    loopwright_ir::verify(&module).map(|()| module)
}

#[track_caller]
fn parse(text: &str) -> Module {
    read(text).unwrap_or_else(|error| panic!("{error:?} in\n{text}"))
}

/// What `text` prints as, which must read back as itself, also by way of the generic form.
#[track_caller]
fn reprint(text: &str, options: &PrintOptions) -> String {
    let module = parse(text);
    let printed = loopwright_ir::print(&module, options);
    let generic = loopwright_ir::print(&module, &PrintOptions { generic: true, ..options.clone() });
    for again in [&printed, &generic] {
        assert_eq!(loopwright_ir::print(&parse(again), options), printed);
    }
    printed
}

/// The first error in `text`, as `line:column: message`.
#[track_caller]
fn error(text: &str) -> String {
    let Err(error) = read(text) else { panic!("no error in\n{text}") };
    let position = error.position.expect("each error has a position");
    format!("{}:{}: {}", position.line, position.column, error.message)
}

/// An unknown operation that carries `attribute`.
fn carrier(attribute: &str) -> String {
    format!("\"a.b\"() {{x = {attribute}}} : () -> ()")
}

/// Each line is `input`, which prints as itself, or `input => output`, or `input => error: part of the message`.
#[track_caller]
fn check_attributes(table: &str) {
    for line in table.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let (input, expected) = line.split_once(" => ").unwrap_or((line, line));
        if let Some(part) = expected.strip_prefix("error: ") {
            let message = error(&carrier(input));
            assert!(message.contains(part), "{input} gives {message}");
        } else {
            let printed = reprint(&carrier(input), &PrintOptions { local_scope: true, ..PrintOptions::default() });
            assert_eq!(printed, format!("unit {{\n  {}\n}}\n", carrier(expected)));
        }
    }
}

/// A seeded source of numbers below a bound.
fn random(seed: u64) -> impl FnMut(usize) -> usize {
    let mut state = seed;
    move |bound| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % bound
    }
}
