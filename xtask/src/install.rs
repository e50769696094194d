//! `cargo xtask install`: installs the last commit as a stranger would, and tries the program without the checkout.

use std::fs;
use std::path::Path;
use std::process::Command;

use random_programs::compare::{output, prints};

use crate::Result;
use crate::project::{files, root};

/// An example, what follows it on the command line, and what it prints.
const PROGRAMS: [(&str, &[&str], &str); 3] = [
    ("collatz.mlir", &[], "112\n9232\n"),
    ("blur.c", &["--arg", "300"], "the centre holds 3.75781\n"),
    ("blocks/counter.c", &["--", "-fblocks", "-fobjc-arc"], "4\n"),
];

pub fn run(release: bool) -> Result {
    let scratch = tempfile::tempdir()?;
    let [checkout, packages, target, home] =
        ["checkout", "packages", "target", "home"].map(|name| scratch.path().join(name));
    output(Command::new("git").args(["clone", "--quiet"]).arg(root()).arg(&checkout))?;
    let cargo = |arguments: &[&str]| {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(arguments).current_dir(scratch.path()).env("CARGO_TARGET_DIR", &target);
        cargo
    };
    let install = |way: &str| {
        let mut install = cargo(&["install", "--root", way]);
        install.args((!release).then_some("--debug"));
        install
    };
    finish(install("git").args(["--locked", "loopwright", "--git"]).arg(format!("file://{}", checkout.display())))?;

    let unpublished = ["xtask", "random-programs", "loopwright-fuzz"].map(|name| format!("--exclude={name}"));
    finish(cargo(&["package", "--workspace", "--no-verify"]).args(unpublished).current_dir(&checkout))?;
    let mut from_packages = install("package");
    fs::create_dir(&packages)?;
    for package in
        files(&target.join("package"), "crate")?.iter().filter(|file| file.parent() == Some(&target.join("package")))
    {
        output(Command::new("tar").arg("-xf").arg(package).current_dir(&packages))?;
        let stem = package.file_stem().unwrap_or_default().to_string_lossy();
        // In place of a registry that has them.
        match stem.rsplit_once('-').ok_or("a package has no version")?.0 {
            "loopwright" => from_packages.args(["--path", &format!("packages/{stem}")]),
            name => from_packages.args(["--config", &format!("patch.crates-io.{name}.path='packages/{stem}'")]),
        };
    }
    fs::remove_dir_all(&checkout)?;
    finish(&mut from_packages)?;
    [packages, target].iter().try_for_each(fs::remove_dir_all)?;

    for (way, from) in [("git", "a git URL"), ("package", "packages")] {
        try_out(&scratch.path().join(way).join("bin/loopwright"), &home.join(way))?;
        println!("installed from {from}, it runs MLIR, C and blocks");
    }
    Ok(())
}

/// Without a limit on its time, and with its progress shown.
fn finish(command: &mut Command) -> Result {
    if command.status()?.success() { Ok(()) } else { Err(format!("{command:?} failed").into()) }
}

fn try_out(program: &Path, folder: &Path) -> Result {
    fs::create_dir_all(folder)?;
    for (example, flags, expected) in PROGRAMS {
        let name = Path::new(example).file_name().unwrap_or_default();
        fs::copy(root().join("examples").join(example), folder.join(name))?;
        let mut run = Command::new(program);
        run.env_clear().env("PATH", "/usr/bin:/bin").env("HOME", folder).current_dir(folder);
        prints(run.arg("run").arg(name).args(flags), expected)?;
    }
    Ok(())
}
