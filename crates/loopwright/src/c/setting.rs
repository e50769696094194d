//! What the flags of a command come to: the target, the optimiser's options and the keys of the cache.

use std::ffi::OsString;

use loopwright_front_c::Target;
use loopwright_loops::Options;

use super::command_line::Role;
use super::{Job, meaning};
use crate::cache::{Cache, Key};
use crate::failure::{Result, error};
use crate::host::{Processor, with_avx2};

pub struct Setting {
    pub(super) cache: Cache,
    pub(super) target: Target,
    /// What the optimiser is told, or why it does not run.
    pub(super) optimiser: Result<Options, String>,
    /// If that is for AVX2, which the flags leave open: what it is told for the processors without.
    pub(super) without_avx2: Option<Options>,
    /// Those of the user's flags that kernels and the run time are compiled with.
    pub(super) kernel_flags: Vec<OsString>,
    pub(super) is_clang: bool,
    pub(super) is_x86: bool,
    pub(super) sets_errno: bool,
    /// Covers the host compiler and the processor.
    pub(super) compiler_key: Key,
    /// Covers all but the source that a kernel depends on.
    pub(super) key: Key,
}

impl Job {
    pub fn setting(&self) -> Result<Setting> {
        let (cache, compilation) = (Cache::open(), &self.options.compilation);
        let flags = self.line.words(&[Role::Toolchain, Role::Inherited, Role::Code]);
        let Processor { macros, mut cpu, .. } = Processor::of_flags(&flags, &self.compiler, &cache)?;
        let mut kernel_flags = self.line.words(&[Role::Toolchain, Role::Inherited]);
        if self.options.has_cpu {
            let named = Processor::resolve(&compilation.cpu, &self.compiler, &cache)?;
            kernel_flags.extend(named.flag.map(OsString::from));
            cpu = named.cpu;
        }
        meaning::check_target(&macros).map_err(error)?;
        let texts = self.effective.arguments.iter().map(|argument| &argument.text[..]);
        let target = Target::from_macros(&macros.0, texts).map_err(error)?;

        let mut optimiser = match (self.hindrance(), compilation.optimiser_options(&cpu)) {
            (Some(hindrance), _) => Err(hindrance),
            (None, None) => Err("-O0 was given".into()),
            (None, Some(mut options)) => {
                if !self.options.has_fp {
                    options.floating_point = meaning::floating_point(target.contraction, &macros);
                }
                options.rival = meaning::rival(&self.effective, &macros);
                options.threads &= !meaning::checks_threads(&self.effective);
                Ok(options)
            }
        };
        // A second version would hold every kernel for the device again.
        let may_add_avx2 = compilation.target.api().is_none()
            && !self.options.has_cpu
            && meaning::leaves_avx2_open(&self.effective, &macros);
        let without_avx2 = optimiser.as_mut().ok().filter(|_| may_add_avx2).map(|options| {
            let plain = options.clone();
            options.cpu = with_avx2(&macros);
            plain
        });
        let compiler_key = Key::for_this_build().with(self.compiler.identity()).with(&macros.0);
        let key = compiler_key
            .with(loopwright_loops::isl_version())
            .with(format!("{flags:?} {kernel_flags:?} {optimiser:?} {may_add_avx2}"));
        let (is_clang, sets_errno) = (macros.has("__clang__"), !macros.has("__NO_MATH_ERRNO__"));
        let is_x86 = macros.has("__x86_64__");
        Ok(Setting {
            cache,
            target,
            optimiser,
            without_avx2,
            kernel_flags,
            is_clang,
            is_x86,
            sets_errno,
            compiler_key,
            key,
        })
    }
}
