//! Runs a program in every way that `loopwright` can, and compares each output with the expected one.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use wait_timeout::ChildExt;

/// The flags under which small programs reach the optimised code.
pub const OPTIMISE: [&str; 4] = ["-O3", "--always", "--tile", "4"];

/// A command that takes this long has hung.
const TIME_LIMIT: Duration = Duration::from_secs(180);

/// Interprets `file`, runs it plain and optimised, and interprets its optimised IR, which shows the races and stray
/// accesses that a native run may survive. That IR is left beside `file`. Returns the optimiser's remarks.
pub fn all_ways(loopwright: impl Fn() -> Command, file: &Path, expected: &str) -> Result<String, String> {
    for way in [&["--check"][..], &["-O0"], &OPTIMISE] {
        prints(loopwright().arg("run").args(way).arg(file), expected)?;
    }
    let optimised = file.with_extension("optimised.mlir");
    let (_, remarks) = streams(
        loopwright().args(["build", "--emit", "mlir", "--remarks"]).args(OPTIMISE).arg(file).arg("-o").arg(&optimised),
    )?;
    prints(loopwright().args(["run", "--check"]).arg(optimised), expected)?;
    Ok(remarks)
}

/// Checks that `command` prints `expected`, and nothing on standard error.
pub fn prints(command: &mut Command, expected: &str) -> Result<(), String> {
    let (stdout, stderr) = streams(command)?;
    let actual = stdout + &stderr;
    same(expected, &actual).map_err(|difference| format!("`{}` {difference}", describe(command)))
}

/// Fails with the first line that differs.
pub fn same(expected: &str, actual: &str) -> Result<(), String> {
    if expected == actual {
        return Ok(());
    }
    let line = expected.lines().zip(actual.lines()).take_while(|(expected, actual)| expected == actual).count();
    let [expected, actual] = [expected, actual].map(|text| text.lines().nth(line).unwrap_or("(the end)"));
    Err(format!("differs at line {}\n  expected: {expected}\n  actual:   {actual}", line + 1))
}

/// The standard output of `command`, which must succeed in time.
pub fn output(command: &mut Command) -> Result<String, String> {
    Ok(streams(command)?.0)
}

/// The standard output and the standard error of `command`, which must succeed in time.
pub fn streams(command: &mut Command) -> Result<(String, String), String> {
    let problem = match capture(command) {
        Ok((Some(status), stdout, stderr)) if status.success() => return Ok((stdout, stderr)),
        Ok((Some(status), _, stderr)) => {
            format!("ended with {status}\n{}", stderr.lines().take(20).collect::<Vec<_>>().join("\n"))
        }
        Ok((None, ..)) => format!("did not end in {TIME_LIMIT:?}"),
        Err(error) => format!("could not run: {error}"),
    };
    Err(format!("`{}` {problem}", describe(command)))
}

/// Output goes to files, since a full pipe would stall the child while we wait for it.
pub(crate) fn capture(command: &mut Command) -> io::Result<(Option<ExitStatus>, String, String)> {
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    let mut child = command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).spawn()?;
    let status = child.wait_timeout(TIME_LIMIT)?;
    if status.is_none() {
        child.kill()?;
        child.wait()?;
    }
    Ok((status, contents(stdout)?, contents(stderr)?))
}

fn contents(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn describe(command: &Command) -> String {
    let name = Path::new(command.get_program()).file_name();
    let words: Vec<_> = name.into_iter().chain(command.get_args()).map(|word| word.to_string_lossy()).collect();
    words.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrong_output_and_failure_are_both_reported() {
        let shell = |script: &str| prints(Command::new("sh").args(["-c", script]), "1\n2\n");
        assert_eq!(shell("echo 1; echo 2"), Ok(()));
        assert!(shell("echo 1").unwrap_err().ends_with("line 2\n  expected: 2\n  actual:   (the end)"));
        assert!(shell("echo 1; echo 2; echo noise >&2").unwrap_err().ends_with("actual:   noise"));
        assert!(shell("echo 1; echo 2; echo why >&2; exit 70").unwrap_err().ends_with("70\nwhy"));
    }
}
