//! Times the refusal of absurd input, and how time and memory grow with usual input.

use std::fs;
use std::process::{Command, Stdio};

use random_programs::templates::{self, Template};
use tempfile::TempDir;

use crate::Result;
use crate::project::{Project, root, write};

const ABSURD_COUNT: usize = 200_000;
const MOST_SECONDS: f64 = 2.0;
const LARGEST_GROWTH: f64 = 15.0;
/// A growth is measured up to this often, and the least counts, since other work on the machine only adds to it.
const TRIES: usize = 3;
/// What the script of [`measure`] calls the program under test.
const LOOPWRIGHT: &str = "\"$1\"";

/// What a command has cost, with the processes that it started.
struct Cost {
    status: Option<i32>,
    processor_seconds: f64,
    peak_kibibytes: f64,
}

pub fn run(project: &Project) -> Result {
    if !Command::new(root().join(".ci/install")).arg("time").status()?.success() {
        return Err("GNU time could not be installed".into());
    }
    match refusals(project)? + growth(project)? {
        0 => Ok(()),
        count => Err(format!("{count} commands are past their bounds").into()),
    }
}

/// Returns how many commands fail.
fn refusals(project: &Project) -> Result<usize> {
    let (mut failures, mut costs) = (0, Vec::new());
    for template in templates::refused() {
        let folder = project.folder()?;
        write(&folder, template.file, template.text(ABSURD_COUNT))?;
        // Of plain C, `cc` leaves the judging to the host compiler.
        for line in
            commands(&template).into_iter().filter(|line| !line.starts_with("cc") || template.extension() == "m")
        {
            let Cost { status, processor_seconds, .. } = measure(project, &folder, LOOPWRIGHT, &line)?;
            if status != Some(1) || processor_seconds > MOST_SECONDS {
                println!("FAILED {line}: status {status:?} after {processor_seconds:.2} s");
                failures += 1;
            }
            costs.push((processor_seconds, line));
        }
    }
    let (seconds, line) = costs.iter().max_by(|a, b| a.0.total_cmp(&b.0)).ok_or("there are no templates")?;
    println!("{} refusals, of which the slowest takes {seconds:.2} s: {line}", costs.len());
    Ok(failures)
}

/// Returns how many commands fail.
fn growth(project: &Project) -> Result<usize> {
    let mut failures = 0;
    println!("ten times the input:  seconds  time  memory");
    for template in templates::usual() {
        for line in commands(&template) {
            let cost = |program, factor| {
                let folder = project.folder()?;
                write(&folder, template.file, template.text(template.count * factor))?;
                measure(project, &folder, program, &line)
            };
            let (mut seconds, mut time, mut memory, mut is_answered) = (0.0, f64::INFINITY, f64::INFINITY, true);
            for _ in 0..TRIES {
                let (usual, large) = (cost(LOOPWRIGHT, 1)?, cost(LOOPWRIGHT, 10)?);
                seconds = large.processor_seconds;
                time = time.min(seconds / usual.processor_seconds);
                memory = memory.min(large.peak_kibibytes / usual.peak_kibibytes);
                is_answered &= large.status == Some(template.file.starts_with("errors").into());
                if time.max(memory) <= LARGEST_GROWTH {
                    break;
                }
            }
            // `cc` runs the user's own command, so it cannot grow more slowly than that does.
            let host = match time > LARGEST_GROWTH && line.starts_with("cc") && template.extension() == "c" {
                true => Some(cost("env", 10)?.processor_seconds / cost("env", 1)?.processor_seconds),
                false => None,
            };
            let has_failed = !is_answered || time > host.unwrap_or(0.0).max(LARGEST_GROWTH) || memory > LARGEST_GROWTH;
            let verdict = if has_failed {
                "FAILED".into()
            } else {
                host.map_or_else(String::new, |it| format!("the host alone: {it:.1}"))
            };
            println!("{verdict:<21} {seconds:7.2} {time:5.1} {memory:7.1}  {line}");
            failures += usize::from(has_failed);
        }
    }
    Ok(failures)
}

fn commands(template: &Template) -> Vec<String> {
    let lines: &[&str] = match template.extension() {
        "mlir" => &[
            "opt FILE --split-input-file --allow-unregistered-dialect --inline --canonicalize --cse",
            "explain FILE",
            "build FILE -o out.c",
            "run FILE --check",
        ],
        "c" => &["explain FILE", "build FILE -o out.c", "cc -O2 -c FILE"],
        "m" => &["explain FILE -- -fblocks -fobjc-arc", "cc -O2 -fblocks -fobjc-arc -fsyntax-only FILE"],
        _ => &["explain FILE", "build FILE -o out.ll"],
    };
    lines.iter().map(|line| line.replace("FILE", template.file)).collect()
}

/// Runs a line with 4 GB of address space and a minute of time. GNU time gives the memory, and bash the time, which it
/// has in milliseconds.
fn measure(project: &Project, folder: &TempDir, program: &str, line: &str) -> Result<Cost> {
    let script = format!(
        "ulimit -v 4194304 -t 60; TIMEFORMAT='%3U %3S'; time command time -q -f %M -o memory {program} {line} >/dev/null 2>&1"
    );
    let mut bash = project.with_loopwright_after("bash", &["-c", &script, "bash"]);
    let output = bash.current_dir(folder).env("LC_ALL", "C").stdin(Stdio::null()).output()?;
    let times = String::from_utf8(output.stderr)?;
    Ok(Cost {
        status: output.status.code(),
        processor_seconds: times.split_whitespace().map(str::parse::<f64>).sum::<std::result::Result<_, _>>()?,
        peak_kibibytes: fs::read_to_string(folder.path().join("memory"))?.trim().parse()?,
    })
}
