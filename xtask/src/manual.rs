//! `cargo xtask manual`: runs the examples in the README, the docs and the help. `docs/testing.md` has the rules.

use std::fs;
use std::path::Path;
use std::process::Command;

use clap::Parser;
use random_programs::compare::{output, streams};
use tempfile::TempDir;

use crate::project::{Project, all_files, files, root, write};
use crate::verdicts::count;
use crate::{CommandLine, Result, python, upstream};

const HELP: [&str; 8] =
    ["--help", "help run", "help build", "help opt", "help explain", "help lsp", "help completions", "cc --lw-help"];

/// What an editor says from start to end, for the examples of `lsp`.
const SESSION: [&str; 4] = [
    r#"{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {}}"#,
    r#"{"jsonrpc": "2.0", "method": "initialized", "params": {}}"#,
    r#"{"jsonrpc": "2.0", "id": 2, "method": "shutdown"}"#,
    r#"{"jsonrpc": "2.0", "method": "exit"}"#,
];

/// Returns how many fail.
pub fn check(project: &Project) -> Result<usize> {
    upstream::install(&["make", "cmake", "g++", "libobjc-12-dev", "llvm-14", "pocl-opencl-icd", "neovim"])?;
    let folders = [project.folder_of_program().into(), python::with(&["numpy"])?, upstream::folder()];
    let path = std::env::join_paths(folders.into_iter().chain(std::env::split_paths(&std::env::var("PATH")?)))?;
    let shell = |folder: &TempDir, script: &str| {
        let mut bash = project.isolated("bash".as_ref());
        bash.args(["-euo", "pipefail", "-c", script]).env("PATH", &path).current_dir(folder);
        bash
    };
    let pages = [vec![root().join("README.md"), root().join("ARCHITECTURE.md")], files(&root().join("docs"), "md")?];
    Ok(count("the pages' examples work", &pages.concat(), |page| run_page(project, page, shell))
        + count("the help's examples work", &HELP, |command| run_help(project, command, shell))
        + count("Neovim finds definitions and references", &["editor.md"], |page| run_neovim(project, page, shell)))
}

/// The language and the text of each fenced block.
fn blocks(page: &str) -> Vec<(&str, &str)> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')).collect()
}

/// The name in a first line such as `// main.c`.
fn file_name(text: &str) -> Option<&str> {
    let name = ["// ", "-- ", "# "].iter().find_map(|comment| text.lines().next()?.strip_prefix(comment))?;
    (name.contains('.') && !name.contains(' ')).then_some(name)
}

fn run_page(project: &Project, page: &Path, shell: impl Fn(&TempDir, &str) -> Command) -> Result {
    let (folder, text) = (project.folder()?, fs::read_to_string(page)?);
    output(Command::new("cp").arg("-r").arg(root().join("examples")).arg(folder.path()))?;
    let mut blocks = blocks(&text).into_iter();
    while let Some((language, text)) = blocks.next() {
        match language {
            "text" => {}
            // They are the crate's own documentation, which `cargo test` runs.
            "rust" if page.ends_with("library.md") => {}
            // So does it run these, and compare them with the next block.
            "mlir" if text.starts_with("// loopwright opt ") => _ = blocks.next(),
            "sh" => _ = output(&mut shell(&folder, &without_cargo(text)?))?,
            "console" => {
                let (command, shown) = text.strip_prefix("$ ").and_then(|text| text.split_once('\n')).ok_or(text)?;
                let (stdout, stderr) = streams(&mut shell(&folder, command))?;
                let printed = stderr + &stdout;
                if let Some(line) = shown.lines().find(|line| !printed.contains(line)) {
                    return Err(format!("`{command}` does not print {line:?}, but\n{printed}").into());
                }
            }
            _ => _ = write(&folder, file_name(text).ok_or(format!("nothing runs this block:\n{text}"))?, text)?,
        }
    }
    Ok(())
}

/// cargo would build the project again. Of its lines, those for a task must at least be understood.
fn without_cargo(script: &str) -> Result<String> {
    for task in script.lines().filter_map(|line| line.strip_prefix("cargo xtask ")) {
        let words = task.split(['#', '>']).next().unwrap_or_default().split_whitespace();
        CommandLine::try_parse_from(["xtask"].into_iter().chain(words))?;
    }
    Ok(script.split_inclusive('\n').filter(|line| !line.split(' ').any(|word| word == "cargo")).collect())
}

/// These name the example files without their folders. Two spaces begin a remark.
fn run_help(project: &Project, command: &str, shell: impl Fn(&TempDir, &str) -> Command) -> Result {
    let folder = project.folder()?;
    for file in all_files(&root().join("examples"))? {
        fs::copy(&file, folder.path().join(file.file_name().unwrap_or_default()))?;
    }
    write(&folder, "session", SESSION.map(|text| format!("Content-Length: {}\r\n\r\n{text}", text.len())).concat())?;
    let help = output(project.loopwright().args(command.split(' ')))?;
    for line in help.split_once("Examples:\n").ok_or("it has no examples")?.1.lines() {
        let example = line.trim().split("  ").next().unwrap_or_default();
        output(&mut shell(&folder, &format!("{example} < session")))?;
    }
    Ok(())
}

/// Neovim is set up as the page says.
fn run_neovim(project: &Project, page: &str, shell: impl Fn(&TempDir, &str) -> Command) -> Result {
    let (folder, page) = (project.folder()?, fs::read_to_string(root().join("docs").join(page))?);
    let set_up = blocks(&page).into_iter().find(|&(language, _)| language == "lua").ok_or("it has no set-up")?.1;
    write(&folder, "init.lua", set_up)?;
    let script = root().join("xtask/src/neovim.lua");
    let mut neovim = shell(&folder, r#"XDG_CACHE_HOME=$PWD XDG_STATE_HOME=$PWD nvim --headless --clean -n -S "$0""#);
    output(neovim.arg(script))?;
    Ok(())
}
