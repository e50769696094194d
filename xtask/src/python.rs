//! A Python of the project's own, under `target`.

use std::path::PathBuf;
use std::process::Command;

use random_programs::compare::output;

use crate::Result;
use crate::project::root;

/// The folder of its programs, once it has these packages from PyPI.
pub fn with(packages: &[&str]) -> Result<PathBuf> {
    output(Command::new(root().join(".ci/install-python")).args(packages))?;
    Ok(root().join("target/python/bin"))
}
