//! Turns a file's optimised regions into C: the units that hold the kernels, and the user's text with their calls.

use loopwright_dialects::func::Func;
use loopwright_emit::{Calls, Kernel, Version};
use loopwright_front_c::{Replacement, Unit};
use loopwright_ir::{Module, PrintOptions};
use loopwright_loops::Guarded;

use super::Setting;
use super::improve::Accepted;
use crate::cache::Key;
use crate::failure::Result;
use crate::search::{guard_contained, merged};

/// A unit takes no more kernels once it has this many operations. The host then needs ten times as long for the code as
/// to start, and units are compiled side by side.
const OPERATIONS_IN_A_UNIT: usize = 1000;

/// A file in which at least one nest has a kernel.
pub struct Improved {
    /// The preprocessed text, with a call in front of each such nest.
    pub text: Vec<u8>,
    /// The translation units that those calls go to.
    pub units: Vec<(Version, String)>,
}

/// How the kernels are printed.
#[derive(Clone, Copy)]
pub struct Packaging {
    pub with_lines: bool,
    /// One unit for each version.
    pub is_whole: bool,
}

pub fn package(unit: &Unit, accepted: &[Accepted], setting: &Setting, packaging: Packaging) -> Result<Improved> {
    let first: Vec<_> = accepted.iter().map(|each| Some(&each.guarded)).collect();
    let functions: Vec<_> = accepted.iter().map(|each| (&each.lowered.module, each.lowered.function)).collect();
    let plain = setting.without_avx2.as_ref().map(|options| guard_contained(&functions, options));
    let versions = match &plain {
        None => vec![(Version::Target, first)],
        Some(plain) => {
            vec![(Version::Avx2, first), (Version::Target, plain.iter().map(|each| each.as_ref().ok()).collect())]
        }
    };
    let modules = versions.iter().map(|(_, all)| merged(all.iter().flatten().copied())).collect::<Result<Vec<_>>>()?;

    let digest = digest(&modules, setting);
    let kernel = |(number, Accepted { function, guarded, .. }): (usize, &Accepted)| {
        let name = |function: Func| function.name(&guarded.module).into();
        let readable = function.replace(|character: char| !character.is_ascii_alphanumeric(), "_");
        Kernel {
            function: name(guarded.entry),
            size_test: guarded.size_test.map(name),
            symbol: format!("loopwright_{readable}_{number}_{}", &digest[..24]),
            versions: versions.iter().filter(|(_, all)| all[number].is_some()).map(|(version, _)| *version).collect(),
        }
    };
    let kernels: Vec<_> = accepted.iter().enumerate().map(kernel).collect();

    let mut units = Vec::new();
    for ((version, all), module) in versions.iter().zip(&modules) {
        let made = kernels.iter().zip(all).filter_map(|(kernel, guarded)| Some((kernel, (*guarded)?)));
        for group in grouped(made, if packaging.is_whole { usize::MAX } else { OPERATIONS_IN_A_UNIT }) {
            units.push((*version, loopwright_emit::kernels(module, &group, *version, packaging.with_lines)?));
        }
    }
    let Calls { declarations, callees, size_tests } = loopwright_emit::calls(&modules[0], &kernels)?;
    let replacements: Vec<_> = (accepted.iter().zip(&callees).zip(&size_tests))
        .map(|((accepted, kernel), test)| Replacement { call: &accepted.lowered.call, test: test.as_deref(), kernel })
        .collect();
    Ok(Improved { text: unit.splice(&declarations, &replacements), units })
}

/// Objects of one program may hold the same nests for different processors, and the linker keeps one of each name.
fn digest(modules: &[Module], setting: &Setting) -> String {
    let settings = format!("{:?} {}", setting.optimiser, setting.sets_errno);
    let flags = setting.kernel_flags.iter().map(|flag| flag.to_string_lossy()).filter(|flag| !flag.contains('/'));
    let key = Key::for_this_version().with(settings).with(flags.collect::<String>());
    modules
        .iter()
        .fold(key, |key, module| key.with(loopwright_ir::print(module, &PrintOptions::default())))
        .hexadecimal()
}

/// The kernels in their order, cut where a group has come to `limit` operations.
fn grouped<'k>(kernels: impl Iterator<Item = (&'k Kernel, &'k Guarded)>, limit: usize) -> Vec<Vec<&'k Kernel>> {
    let mut groups: Vec<(Vec<&Kernel>, usize)> = Vec::new();
    for (kernel, Guarded { module, .. }) in kernels {
        let size = module.descendants(module.root()).len();
        match groups.last_mut().filter(|(_, total)| *total < limit) {
            Some((group, total)) => {
                group.push(kernel);
                *total += size;
            }
            None => groups.push((vec![kernel], size)),
        }
    }
    groups.into_iter().map(|(group, _)| group).collect()
}

impl Improved {
    /// For the cache. Each unit has a letter for its version before it and a NUL, which generated C lacks, after it.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for (version, code) in &self.units {
            bytes.extend([if *version == Version::Avx2 { b"A" } else { b"T" }, code.as_bytes(), b"\0"].concat());
        }
        [&bytes[..], b"\0", &self.text].concat()
    }

    pub fn from_bytes(mut bytes: &[u8]) -> Option<Self> {
        let mut units = Vec::new();
        loop {
            let (part, rest) = bytes.split_at(bytes.iter().position(|&byte| byte == 0)?);
            bytes = &rest[1..];
            let Some((&letter, code)) = part.split_first() else { return Some(Self { text: bytes.into(), units }) };
            let version = if letter == b'A' { Version::Avx2 } else { Version::Target };
            units.push((version, String::from_utf8_lossy(code).into()));
        }
    }
}
