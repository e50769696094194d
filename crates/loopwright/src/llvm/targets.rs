//! Which processor a function of LLVM IR is for, and how the host's is named to LLVM.

use std::env::consts::{ARCH, OS};

use loopwright_emit::llvm::quoted;
use loopwright_front_llvm::{Function, Unit};
use loopwright_loops::{Cpu, Options, Rival};

use crate::cli::{Compilation, Level};
use crate::failure::Result;
use crate::host::{Host, Macros, describe};

/// The features of x86-64 that matter to kernels. The macro of each is its name in capitals, as in `__SSE4_2__`.
const FEATURES: &str = "sse3 ssse3 sse4.1 sse4.2 popcnt avx avx2 fma f16c bmi bmi2 lzcnt avx512f avx512bw avx512cd \
    avx512dq avx512vl avx512vbmi avx512vnni avxvnni";

/// What a kernel shares with the function that calls it.
const INHERITED: [&str; 9] = [
    "target-cpu",
    "target-features",
    "tune-cpu",
    "denormal-fp-math",
    "denormal-fp-math-f32",
    "frame-pointer",
    "probe-stack",
    "sign-return-address",
    "branch-target-enforcement",
];

pub const OTHER_PLATFORM: &str = "kernels are made only for 64-bit Unix on x86-64 and AArch64";

fn macro_of(feature: &str) -> String {
    format!("__{}__", feature.to_uppercase().replace('.', "_"))
}

/// Whether an entry of a data layout gives another byte order or alignment than the front end assumes.
fn is_odd(entry: &str) -> bool {
    let (kind, rest) = entry.split_once(':').unwrap_or((entry, ""));
    let first = rest.split(':').next().unwrap_or_default();
    match kind {
        "E" => true,
        "p" | "p0" => rest.split(':').any(|bits| bits != "64"),
        "a" | "a0" => first != "0",
        "f80" => first != "128",
        _ => kind.strip_prefix(['f', 'v']).is_some_and(|bits| bits != first),
    }
}

/// As clang spells it where a Linux distribution has built it.
pub fn host_triple() -> String {
    match (ARCH, OS) {
        ("aarch64", "macos") => "arm64-apple-macosx".into(),
        (_, "macos") => format!("{ARCH}-apple-macosx"),
        ("x86_64", "linux") => "x86_64-pc-linux-gnu".into(),
        _ => format!("{ARCH}-unknown-{OS}-gnu"),
    }
}

/// With these, the text needs no `-march`.
pub fn host_attributes(host: &Host) -> String {
    let present = FEATURES.split_whitespace().filter(|feature| host.macros().has(&macro_of(feature)));
    let features: Vec<_> = present.map(|feature| format!("+{feature}")).collect();
    if features.is_empty() {
        String::new()
    } else {
        format!("\"target-features\"={}", quoted(features.join(",").as_bytes()))
    }
}

#[derive(Clone, PartialEq)]
pub struct Setting {
    pub options: Options,
    pub attributes: String,
}

pub struct Settings<'a, 't> {
    unit: &'a Unit<'t>,
    compilation: &'a Compilation,
    /// By the attributes that they follow from.
    known: Vec<(String, Result<Setting, String>)>,
}

impl<'a, 't> Settings<'a, 't> {
    pub fn new(unit: &'a Unit<'t>, compilation: &'a Compilation) -> Self {
        Self { unit, compilation, known: Vec::new() }
    }

    /// What the optimiser is told for a function's nests, or why it does not run.
    pub fn of(&mut self, function: &Function<'t>) -> Result<Result<Setting, String>> {
        let value = |name: &str| self.unit.attribute(function, &format!("\"{name}\""));
        let spell = |name: &&str| Some(format!("\"{name}\"=\"{}\"", value(name)?));
        let attributes = INHERITED.iter().filter_map(spell).collect::<Vec<_>>().join(" ");
        if let Some((_, known)) = self.known.iter().find(|(own, _)| *own == attributes) {
            return Ok(known.clone());
        }
        let (name, features) = (value("target-cpu"), value("target-features"));
        let setting = match self.hindrance(features.unwrap_or_default()) {
            Some(hindrance) => Err(hindrance),
            None => Ok(self.setting(name, features, attributes.clone())?),
        };
        self.known.push((attributes, setting.clone()));
        Ok(setting)
    }

    fn architecture(&self) -> &'t str {
        let written = self.unit.triple.and_then(|triple| triple.split('-').next()).unwrap_or(ARCH);
        if written == "arm64" { "aarch64" } else { written }
    }

    fn hindrance(&self, features: &str) -> Option<String> {
        let (triple, layout) = (self.unit.triple.unwrap_or_default(), self.unit.data_layout.unwrap_or_default());
        let is_foreign = ["windows", "uefi", "-none", "cygwin", "mingw"].iter().any(|system| triple.contains(system));
        if self.compilation.level == Level::AsWritten {
            Some("-O0 was given".into())
        } else if !matches!(self.architecture(), "x86_64" | "aarch64") || is_foreign || layout.split('-').any(is_odd) {
            Some(OTHER_PLATFORM.into())
        } else {
            let lacking =
                features.split(',').find(|feature| matches!(*feature, "-sse" | "-sse2" | "-neon" | "+soft-float"));
            lacking.map(|feature| format!("its function has no vector registers (`{feature}`)"))
        }
    }

    fn setting(&self, name: Option<&str>, features: Option<&str>, mut attributes: String) -> Result<Setting> {
        let host = Host::new(&self.compilation.cpu)?;
        let cpu = if name.is_none() && features.is_none() && self.architecture() == ARCH {
            attributes = format!("{attributes} {}", host_attributes(&host)).trim().into();
            host.cpu().clone()
        } else {
            let own = self.processor(name.unwrap_or_default(), features.unwrap_or_default());
            // A module for this machine's vectors is most likely for this machine's caches.
            let is_like_host =
                (own.vector_bytes, own.vector_registers) == (host.cpu().vector_bytes, host.cpu().vector_registers);
            if is_like_host { Cpu { has_fma: own.has_fma, ..host.cpu().clone() } } else { own }
        };
        let options = self.compilation.optimiser_options(&cpu).expect("the level was checked");
        Ok(Setting {
            options: Options { rival: Rival { vectorises: true, has_vector_math: false }, ..options },
            attributes,
        })
    }

    /// clang lists all features. rustc may give just a name, which the host compiler is asked about.
    fn processor(&self, name: &str, features: &str) -> Cpu {
        if self.architecture() == "aarch64" {
            return describe(&Macros::of("__aarch64__ __ARM_FEATURE_FMA"), false);
        }
        let is_listed =
            |sign: char, feature: &str| features.split(',').any(|own| own.strip_prefix(sign) == Some(feature));
        let named =
            (!is_listed('+', "sse2") && !name.is_empty() && ARCH == "x86_64").then(|| Host::new(name).ok()).flatten();
        // Each needs those before it, and brings them along.
        let chain = ["avx", "avx2", "fma", "avx512f"];
        let has = |&at: &usize| {
            let is_implied =
                chain[at..].iter().any(|&later| is_listed('+', later) && (chain[at], later) != ("avx2", "fma"));
            let is_given = is_implied || named.as_ref().is_some_and(|host| host.macros().has(&macro_of(chain[at])));
            is_given && !is_listed('-', chain[at]) && !is_listed('-', "avx")
        };
        describe(
            &Macros::of(&(0..chain.len()).filter(has).map(|at| macro_of(chain[at])).collect::<Vec<_>>().join(" ")),
            false,
        )
    }
}
