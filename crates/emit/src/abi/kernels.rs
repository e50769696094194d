//! The translation units that hold the kernels of a user's C file, and what that file must know of them.
//!
//! The user's file is preprocessed already, and may give `int64_t` any meaning or none. So what goes into it uses no
//! macro and no name from a header, and is valid in every C that gcc and clang accept.

use std::fmt::Write;

use loopwright_ir::{Module, OpView};

use super::{Convention, Linkage};
use crate::names::{replace_words, words};
use crate::printer::{Printer, Result, declarator, parameter_list};

const HIDDEN: &str = "__attribute__((__visibility__(\"hidden\"), __nothrow__))";
const INLINE: &str = "__inline__ __attribute__((__always_inline__))";
/// The symbol of the run time's `lw_has_avx2`.
const HAS_AVX2: &str = "loopwright_v1_has_avx2";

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
    pub versions: Vec<Version>,
}

/// The processors that a kernel is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    /// All that the user's code runs on.
    Target,
    /// Those that have AVX2, which the user's code does not ask for.
    Avx2,
}

impl Kernel {
    fn symbol_of(&self, version: Version) -> String {
        self.symbol.clone() + if version == Version::Avx2 { "_avx2" } else { "" }
    }
}

/// What the user's file needs to call its kernels.
pub struct Calls {
    /// Goes at the top of the file.
    pub declarations: String,
    /// What `declarations` calls each kernel.
    pub callees: Vec<String>,
    /// The same for its size test. One that needs a helper function is left out.
    pub size_tests: Vec<Option<String>>,
}

/// A unit that defines one version of each kernel as a weak, hidden symbol, and links with [`crate::KERNEL_RUNTIME`].
/// `with_lines` ties each statement to the source line that it came from, for debuggers and sanitizers.
pub fn kernels(module: &Module, kernels: &[&Kernel], version: Version, with_lines: bool) -> Result<String> {
    let mut printer = Printer::new(module);
    printer.with_lines = with_lines;
    for kernel in kernels {
        let function = printer.find_function(module.root(), &kernel.function)?;
        printer.locate(function.op());
        printer.export(function, &kernel.symbol_of(version), Convention::Expanded, Linkage::Hidden)?;
    }
    printer.reachable_functions()?;
    Ok(format!("#line 1 \"<loopwright>\"\n{}", printer.finish()))
}

pub fn calls(module: &Module, kernels: &[Kernel]) -> Result<Calls> {
    let (mut printer, mut declarations) = (Printer::new(module), String::new());
    let (mut callees, mut size_tests) = (Vec::new(), Vec::new());
    for kernel in kernels {
        let function = printer.find_function(module.root(), &kernel.function)?;
        let types = printer.parameter_types(&function.function_type(module).inputs);
        for &version in &kernel.versions {
            _ = writeln!(declarations, "int8_t {}({}) {HIDDEN};", kernel.symbol_of(version), parameter_list(&types));
        }
        callees.push(if kernel.versions.contains(&Version::Avx2) {
            choose_version(kernel, &types, &mut declarations)
        } else {
            kernel.symbol.clone()
        });
        let name = format!("{}_may_pay", kernel.symbol);
        let text = kernel.size_test.as_ref().map(|test| printer.inline(test, &name)).transpose()?.flatten();
        size_tests.push(text.is_some().then_some(name));
        declarations.extend(text);
    }
    Ok(Calls { declarations: spelt_out(&(printer.type_definitions() + &declarations)), callees, size_tests })
}

/// Defines a function that calls the version which the processor can run, and returns its name.
fn choose_version(kernel: &Kernel, types: &[String], declarations: &mut String) -> String {
    let names: Vec<_> = (0..types.len()).map(|number| format!("v{number}")).collect();
    let parameters: Vec<_> = types.iter().zip(&names).map(|(ty, name)| declarator(ty, name)).collect();
    let call = |version| {
        let call = format!("{}({})", kernel.symbol_of(version), names.join(", "));
        if kernel.versions.contains(&version) { call } else { "0".into() }
    };
    let (name, parameters) = (format!("{}_best", kernel.symbol), parameter_list(&parameters));
    let [wide, plain] = [Version::Avx2, Version::Target].map(call);
    _ = writeln!(declarations, "int {HAS_AVX2}(void) {HIDDEN};");
    _ = writeln!(
        declarations,
        "{INLINE} static int8_t {name}({parameters}) {{ return {HAS_AVX2}() ? {wide} : {plain}; }}"
    );
    name
}

impl Printer<'_> {
    /// `function` as an inline function called `name`, if it needs nothing else but types.
    fn inline(&mut self, function: &[u8], name: &str) -> Result<Option<String>> {
        let own_name = self.function_name(self.find_function(self.module.root(), function)?)?;
        self.reachable_functions()?;
        let (text, types) = (std::mem::take(&mut self.text).replace(&own_name, name), self.type_definitions());
        let is_foreign =
            |word: &str| word.to_lowercase().starts_with("lw_") && !words(&types).any(|known| known == word);
        Ok((!words(&text).any(is_foreign)).then(|| format!("{INLINE}{text}")))
    }

    fn type_definitions(&self) -> String {
        let is_plain = |line: &&str| line.starts_with("typedef") && !line.contains("lw_uint128");
        self.declarations.text.split_inclusive('\n').filter(is_plain).collect()
    }
}

/// A unit of [`kernels`], in a form that can follow preprocessed C in one file.
pub fn appendix(unit: &str) -> String {
    let names = STANDARD_NAMES.iter().map(|(name, meaning)| format!("#define {name} {meaning}\n"));
    let lines = unit.split_inclusive('\n').filter(|line| !line.starts_with("#include <"));
    format!("\n{}{}", names.collect::<String>(), lines.collect::<String>())
}

fn spelt_out(text: &str) -> String {
    replace_words(text, |word| {
        STANDARD_NAMES.iter().find(|(name, _)| *name == word).map(|(_, meaning)| (*meaning).into())
    })
}
