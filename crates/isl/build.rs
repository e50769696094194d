//! Finds the system's libisl.

use std::path::PathBuf;
use std::process::{Command, ExitCode};

/// gcc depends on this file, so it is often there when isl's headers and pkg-config entry are not.
const LIBRARY: &str = "libisl.so.23";

fn main() -> ExitCode {
    println!("cargo::rerun-if-changed=build.rs");
    if pkg_config::Config::new().atleast_version("0.24").probe("isl").is_ok() {
        return ExitCode::SUCCESS;
    }
    if let Some(path) = library_known_to_cc()
        && let Some(folder) = path.parent()
    {
        println!("cargo::rustc-link-search=native={}", folder.display());
        println!("cargo::rustc-link-lib=dylib:+verbatim={LIBRARY}");
        return ExitCode::SUCCESS;
    }
    eprintln!(
        "Loopwright needs the isl library, version 0.24 or later. Install it with one of:\n  \
         apt install libisl-dev\n  dnf install isl-devel\n  brew install isl pkg-config"
    );
    ExitCode::FAILURE
}

fn library_known_to_cc() -> Option<PathBuf> {
    let output = Command::new("cc").arg(format!("-print-file-name={LIBRARY}")).output().ok()?;
    // When it does not find the file, cc prints the bare name.
    Some(PathBuf::from(String::from_utf8(output.stdout).ok()?.trim())).filter(|path| path.is_absolute())
}
