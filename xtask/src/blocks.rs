//! The reference tests of blocks and ARC: those that need clang, libBlocksRuntime, libobjc or valgrind.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use random_programs::compare::{output, prints};

use crate::project::{Project, root, write};
use crate::upstream::{self, CLANG};
use crate::verdicts::count;
use crate::{Result, random_arc};

const HOSTS: [&str; 2] = ["gcc", CLANG];

/// What makes clang count references in a C file, by calls of the standard entry points.
pub const CLANG_ARC: [&str; 6] =
    ["-fblocks", "-fobjc-arc", "-fobjc-runtime=gnustep-1.9", "-fno-objc-exceptions", "-x", "objective-c"];

/// The programs that check themselves, and whether clang has a run time for them here.
const PROGRAMS: [(&str, bool); 6] = [
    ("manual.c", true),
    ("strong.c", true),
    ("weak.c", true),
    ("exits.c", true),
    ("classes.m", false),
    ("counting.m", false),
];

/// Returns how many checks failed.
pub fn check(project: &Project) -> Result<usize> {
    upstream::install(&["libblocksruntime-dev", "libobjc-12-dev", "valgrind"])?;
    let builds = PROGRAMS.iter().flat_map(|&(name, _)| HOSTS.map(|host| (name, host)));
    let builds: Vec<_> = builds.flat_map(|(name, host)| ["-O0", "-O2"].map(|level| (name, host, level))).collect();
    let portable: Vec<_> = PROGRAMS.iter().filter_map(|&(name, is_portable)| is_portable.then_some(name)).collect();
    let exchanges: Vec<_> = [false, true].into_iter().flat_map(|arc| [(arc, false), (arc, true)]).collect();
    Ok(count("blocks and objects are clean under valgrind", &builds, |&build| is_clean(project, build))
        + count("clang's builds pass the same checks", &portable, |name| passes_with_clang(project, name))
        + count("blocks pass between clang and us", &exchanges, |&way| exchange(project, way))
        + count("batches of random programs print what clang's do", &[0..20, 20..40], |seeds| {
            random_arc::agrees(project, seeds.clone(), false, None).map(drop)
        })
        + count("an unknown message is named", &HOSTS, |host| names_unknown_message(project, host))
        + count("weak loads race the last release safely", &["-O0", "-O2"], |level| has_no_race(project, level)))
}

fn program(name: &str) -> PathBuf {
    root().join("crates/loopwright/tests/blocks").join(name)
}

/// Those in the first line.
fn flags_of(name: &str) -> Result<Vec<String>> {
    let text = fs::read_to_string(program(name))?;
    Ok(text.lines().next().unwrap_or_default().split_whitespace().skip(1).map(String::from).collect())
}

/// `loopwright cc -fblocks` over `host`.
pub fn our_compiler(project: &Project, host: &str) -> Command {
    let mut command = project.loopwright();
    command.env("LOOPWRIGHT_CC", host).args(["cc", "-fblocks"]);
    command
}

/// clang on its own, with our `<Block.h>`, which works under ARC too.
pub fn clang(arc: bool) -> Command {
    let mut command = Command::new(CLANG);
    command.args(if arc { &CLANG_ARC[..] } else { &["-fblocks"] }).args(["-w", "-c"]);
    command.arg("-I").arg(root().join("crates/emit/runtime/arc/include"));
    command
}

fn under_valgrind(executable: &Path) -> Result {
    let mut valgrind = Command::new("valgrind");
    valgrind.args(["--quiet", "--error-exitcode=1", "--leak-check=full"]);
    Ok(prints(valgrind.arg(format!("--suppressions={}", program("libobjc.supp").display())).arg(executable), "")?)
}

fn is_clean(project: &Project, (name, host, level): (&str, &str, &str)) -> Result {
    let folder = project.folder()?;
    let executable = folder.path().join("program");
    let mut build = our_compiler(project, host);
    build.args(flags_of(name)?).args([level, "-Wall", "-Wextra", "-Werror"]);
    output(build.arg(program(name)).arg("-o").arg(&executable))?;
    under_valgrind(&executable)
}

/// So the programs expect what clang does, and our run time serves clang's code.
fn passes_with_clang(project: &Project, name: &str) -> Result {
    let folder = project.folder()?;
    let [object, executable] = ["program.o", "program"].map(|name| folder.path().join(name));
    let arc = flags_of(name)?.iter().any(|flag| flag == "-fobjc-arc");
    output(clang(arc).arg(program(name)).arg("-o").arg(&object))?;
    output(our_compiler(project, "gcc").arg(object).arg("-o").arg(&executable))?;
    under_valgrind(&executable)
}

/// Without ARC, Debian's library is all of the run time, and clang links.
fn exchange(project: &Project, (arc, with_debians_runtime): (bool, bool)) -> Result {
    let (folder, source) = (project.folder()?, program("exchange.c"));
    let [ours, theirs, executable] = ["ours.o", "theirs.o", "program"].map(|name| folder.path().join(name));
    let mut compile = our_compiler(project, "gcc");
    compile.args(arc.then_some("-fobjc-arc")).args(["-O2", "-c", "-DOWN=ours", "-DOTHER=theirs", "-DHAS_MAIN"]);
    output(compile.arg(&source).arg("-o").arg(&ours))?;
    output(clang(arc).args(["-DOWN=theirs", "-DOTHER=ours"]).arg(&source).arg("-o").arg(&theirs))?;
    let mut link = if with_debians_runtime && !arc { Command::new(CLANG) } else { our_compiler(project, "gcc") };
    output(
        link.args([ours, theirs]).args(with_debians_runtime.then_some("-lBlocksRuntime")).arg("-o").arg(&executable),
    )?;
    under_valgrind(&executable)
}

fn names_unknown_message(project: &Project, host: &str) -> Result {
    let folder = project.folder()?;
    let text = "#import <objc/NSObject.h>\nint main(void) { return ![[NSObject new] copy]; }";
    let (source, executable) = (write(&folder, "program.m", text)?, folder.path().join("program"));
    output(our_compiler(project, host).arg(source).arg("-o").arg(&executable))?;
    match output(&mut Command::new(executable)) {
        Err(said) if said.contains("unrecognized selector: [NSObject copyWithZone:]") => Ok(()),
        other => Err(format!("the program gave {other:?}").into()),
    }
}

fn has_no_race(project: &Project, level: &str) -> Result {
    let folder = project.folder()?;
    let executable = folder.path().join("program");
    let mut build = our_compiler(project, "gcc");
    build.args(flags_of("threads.c")?).args([level, "-g", "-fsanitize=thread"]);
    output(build.arg(program("threads.c")).arg("-o").arg(&executable))?;
    Ok(prints(&mut Command::new(executable), "")?)
}
