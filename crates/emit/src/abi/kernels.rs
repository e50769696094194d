//! The translation unit that holds the kernels of a user's C file, and what that file must know of them.
//!
//! The user's file is preprocessed already, and may give `int64_t` any meaning or none. So what goes into it uses no
//! macro and no name from a header, and is valid in every C that gcc and clang accept.

use std::fmt::Write;

use loopwright_ir::{Module, OpView};

use super::{Convention, Linkage};
use crate::printer::{Printer, Result, parameter_list};

/// What generated code takes from `<stddef.h>` and `<stdint.h>`, as Linux has it on 64-bit processors.
const STANDARD_NAMES: [(&str, &str); 17] = [
    ("int8_t", "signed char"),
    ("int16_t", "short"),
    ("int32_t", "int"),
    ("int64_t", "long"),
    ("intptr_t", "long"),
    ("uint8_t", "unsigned char"),
    ("uint16_t", "unsigned short"),
    ("uint32_t", "unsigned"),
    ("uint64_t", "unsigned long"),
    ("uintptr_t", "unsigned long"),
    ("size_t", "unsigned long"),
    ("INT32_MAX", "2147483647"),
    ("INT32_MIN", "(-2147483647 - 1)"),
    ("INT64_MAX", "9223372036854775807L"),
    ("INT64_MIN", "(-9223372036854775807L - 1)"),
    ("NULL", "((void *)0)"),
    ("offsetof", "__builtin_offsetof"),
];

/// A function that the user's code calls. It returns an `i1`.
pub struct Kernel {
    pub function: Vec<u8>,
    /// A function of the same type that is to be inlined before the call.
    pub size_test: Option<Vec<u8>>,
    /// A C identifier. Any two functions that have the same one must do the same.
    pub symbol: String,
}

pub struct Kernels {
    /// Defines each kernel as a weak, hidden symbol, and links with [`crate::KERNEL_RUNTIME`].
    pub unit: String,
    /// Goes at the top of the user's file.
    pub declarations: String,
    /// What `declarations` calls each kernel's size test. One that needs a helper function is left out.
    pub size_tests: Vec<Option<String>>,
}

/// `with_lines` ties each statement of the unit to the source line that it came from, for debuggers and sanitizers.
pub fn kernels(module: &Module, kernels: &[Kernel], with_lines: bool) -> Result<Kernels> {
    let (mut printer, mut declarations, mut size_tests) = (Printer::new(module), String::new(), Vec::new());
    printer.with_lines = with_lines;
    // It prints what goes into the user's file, and so collects the types that that needs.
    let mut inliner = Printer::new(module);
    for Kernel { function, size_test, symbol } in kernels {
        let function = printer.find_function(module.root(), function)?;
        printer.locate(function.op());
        printer.export(function, symbol, Convention::Expanded, Linkage::Hidden)?;
        let parameters = parameter_list(&inliner.parameter_types(&function.function_type(module).inputs));
        _ = writeln!(
            declarations,
            "int8_t {symbol}({parameters}) __attribute__((__visibility__(\"hidden\"), __nothrow__));"
        );

        let name = format!("{symbol}_may_pay");
        let text = size_test.as_ref().map(|test| inliner.inline(test, &name)).transpose()?.flatten();
        size_tests.push(text.is_some().then_some(name));
        declarations.extend(text);
    }
    printer.reachable_functions()?;
    let declarations = spelt_out(&(inliner.type_definitions() + &declarations));
    Ok(Kernels { unit: format!("#line 1 \"<loopwright>\"\n{}", printer.finish()), declarations, size_tests })
}

impl Printer<'_> {
    /// `function` as an inline function called `name`, if it needs nothing else but types.
    fn inline(&mut self, function: &[u8], name: &str) -> Result<Option<String>> {
        let own_name = self.function_name(self.find_function(self.module.root(), function)?)?;
        self.reachable_functions()?;
        let (text, types) = (std::mem::take(&mut self.text).replace(&own_name, name), self.type_definitions());
        let is_foreign =
            |word: &str| word.to_lowercase().starts_with("lw_") && !words(&types).any(|known| known == word);
        Ok((!words(&text).any(is_foreign)).then(|| format!("__inline__ __attribute__((__always_inline__)){text}")))
    }

    fn type_definitions(&self) -> String {
        let is_plain = |line: &&str| line.starts_with("typedef") && !line.contains("lw_uint128");
        self.declarations.text.split_inclusive('\n').filter(is_plain).collect()
    }
}

/// The `unit` of [`Kernels`], in a form that can follow preprocessed C in one file.
pub fn appendix(unit: &str) -> String {
    let names = STANDARD_NAMES.iter().map(|(name, meaning)| format!("#define {name} {meaning}\n"));
    let lines = unit.split_inclusive('\n').filter(|line| !line.starts_with("#include <"));
    format!("\n{}{}", names.collect::<String>(), lines.collect::<String>())
}

fn is_in_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character| !is_in_word(character))
}

fn spelt_out(text: &str) -> String {
    let pieces = text.split_inclusive(|character| !is_in_word(character));
    let spell = |piece: &str| {
        let (word, rest) = piece.split_at(piece.trim_end_matches(|character| !is_in_word(character)).len());
        STANDARD_NAMES.iter().find(|(name, _)| *name == word).map_or(word, |(_, meaning)| meaning).to_owned() + rest
    };
    pieces.map(spell).collect()
}
