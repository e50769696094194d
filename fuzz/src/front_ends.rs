//! C and LLVM IR: every region is lowered, verified and spliced back.

use loopwright_front_c::{self as front_c, Dialect, Target};
use loopwright_front_llvm as front_llvm;
use loopwright_ir::{Diagnostic, Module};
use loopwright_ownership::{place_references, verify_references};

const MACROS: &str = "#define __SIZEOF_SHORT__ 2\n#define __SIZEOF_INT__ 4\n#define __SIZEOF_LONG__ 8\n\
    #define __SIZEOF_LONG_LONG__ 8\n#define __SIZEOF_POINTER__ 8\n#define __SIZEOF_DOUBLE__ 8\n\
    #define __BYTE_ORDER__ __ORDER_LITTLE_ENDIAN__\n#define __STDC_VERSION__ 201710L\n";

/// Preprocessed C, which may have blocks, ARC and classes.
pub fn c(text: &[u8]) -> bool {
    let has = |word: &[u8]| text.windows(word.len()).any(|window| window == word);
    let objective_c = has(b"@");
    let dialect = Dialect { blocks: has(b"(^"), arc: objective_c || has(b"__strong"), objective_c, openmp: false };
    let target = Target::from_macros(MACROS, []).expect("the macros are those of a target").with_dialect(dialect);
    let read_source = |_: &str| Some(text.into());
    let Ok(unit) = front_c::Unit::parse(text, &target, &read_source) else { return false };
    if unit.is_extended() {
        return [false, true].map(|optimises| translate(&unit, optimises)) == [true; 2];
    }
    let lowered = lower_all(unit.regions(), |region| unit.lower(region), |region| unit.smaller(region));
    lowered.iter().for_each(|each| verify(&each.module));
    let replacement = |call| front_c::Replacement { call, test: Some("test"), kernel: "kernel" };
    let spliced = unit.splice("", &lowered.iter().map(|each| replacement(&each.call)).collect::<Vec<_>>());
    assert!(spliced.len() >= text.len());
    unit.unparsed().is_empty()
}

fn translate(unit: &front_c::Unit, optimises: bool) -> bool {
    let Ok(mut translation) = unit.translate(optimises) else { return false };
    place_references(&mut translation.module, optimises);
    verify_references(&translation.module).expect("retains and releases balance");
    !translation.print(loopwright_emit::arc::CLASS_INTERFACE).is_empty()
}

/// LLVM IR as text. What is spliced must be read again.
pub fn llvm(bytes: &[u8]) -> bool {
    let parse = |text| front_llvm::Unit::parse(text, "fuzz.ll".into());
    let Some(unit) = str::from_utf8(bytes).ok().and_then(|text| parse(text).ok()) else { return false };
    let lowered = lower_all(unit.regions(), |region| unit.lower(region, "f", true), |region| unit.smaller(region));
    lowered.iter().for_each(|each| verify(&each.module));
    let replacement = |call| front_llvm::Replacement { call, test: Some("test"), kernel: "kernel" };
    let spliced = unit.splice(&lowered.iter().map(|each| replacement(&each.call)).collect::<Vec<_>>());
    front_llvm::Unit::parse(&spliced, "spliced.ll".into()).expect("a splice keeps a module well formed");
    true
}

/// The largest regions that can be lowered.
fn lower_all<Region, Lowered>(
    mut pending: Vec<Region>,
    lower: impl Fn(&Region) -> Result<Lowered, Diagnostic>,
    smaller: impl Fn(&Region) -> Vec<Region>,
) -> Vec<Lowered> {
    let mut all = Vec::new();
    while let Some(region) = pending.pop() {
        match lower(&region) {
            Ok(lowered) => all.push(lowered),
            Err(_) => pending.extend(smaller(&region)),
        }
    }
    all
}

fn verify(module: &Module) {
    loopwright_ir::verify(module).expect("a front end makes valid IR");
}
