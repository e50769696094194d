//! `loopwright doctor` and `loopwright completions`.

use std::process::Command;

use crate::harness::{Folder, Outcome};

#[test]
fn the_doctor_finds_what_a_build_needs() {
    let report = Folder::with(&[]).run("doctor").succeeds();
    for start in ["ok       C compiler: ", "ok       isl: isl-0.", "ok       cache: "] {
        assert!(report.lines().any(|line| line.starts_with(start)), "{report}");
    }
}

#[test]
fn the_doctor_says_how_to_get_a_missing_compiler() {
    let folder = Folder::with(&[]);
    let report = Outcome::of(folder.command("doctor").env("LOOPWRIGHT_CC", "no-such-cc")).ends(1, &[]);
    assert!(report.starts_with("missing  C compiler: cannot run the C compiler 'no-such-cc'"), "{report}");
    assert!(report.contains("apt install gcc") && !report.contains("OpenCL"), "{report}");
}

#[test]
fn bash_completes_commands_and_passes() {
    let folder = Folder::with(&[]);
    folder.write("completions", folder.run("completions bash").succeeds());
    let complete = r#"source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _loopwright loopwright "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}""#;
    for (words, completed) in [
        ("loopwright ex", "explain\n"),
        ("loopwright cc --lw-rem", "--lw-remarks\n"),
        ("loopwright opt --canon", "--canonicalize\n"),
    ] {
        let mut bash = Command::new("bash");
        bash.args(["-c", complete]).arg(folder.path("completions")).args(words.split(' '));
        assert_eq!(Outcome::of(&mut bash).succeeds(), completed);
    }
}
