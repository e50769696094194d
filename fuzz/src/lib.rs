//! What the fuzz targets do with an input. Each function panics at a fault, and says whether the input was accepted.

mod front_ends;
mod modules;
mod mutate;
mod optimise;

pub use front_ends::{c, llvm};
pub use modules::mlir;
pub use mutate::mutate;
pub use optimise::{WAYS, optimise, optimise_in};

/// Makes a program of one of the functions above.
#[macro_export]
macro_rules! target {
    ($check:path) => {
        libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
            $check(bytes);
        });

        libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], size: usize, most: usize, seed: u32| {
            match $crate::mutate(&buffer[..size], seed).filter(|changed| changed.len() <= most.min(buffer.len())) {
                Some(changed) => {
                    buffer[..changed.len()].copy_from_slice(&changed);
                    changed.len()
                }
                None => libfuzzer_sys::fuzzer_mutate(buffer, size, most),
            }
        });
    };
}
