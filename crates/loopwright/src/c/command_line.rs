//! Sorts the command line of gcc or clang by what each argument is for.
//!
//! The host compiler judges the command line. Nothing is refused here, and a flag that is not known is taken to bear
//! on the user's code.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// What an argument is for, which decides the commands that it is passed on to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A C file, or `-` for standard input.
    Source,
    /// C that has been through the preprocessor.
    Preprocessed,
    /// An object, a library, or a source in another language.
    Input,
    Output,
    /// `-x`.
    Language,
    /// Where the compiler stops, or a question that it answers instead of compiling.
    Stage,
    /// Asks for messages or files beside the output. Only the user's own command gets it.
    Report,
    Preprocessor,
    Linker,
    /// Chooses the programs and libraries that the compiler uses. Every command gets it.
    Toolchain,
    /// Must hold for all code in an object: the processor, position independence, debugging, sanitizers, hardening.
    Inherited,
    /// Bears on the user's code, and not on kernels.
    Code,
}

/// For each role, the flags that are a word alone, and those whose value may be the next word. `*` ends a prefix, and
/// a prefix may stand for both kinds: `-I*` is `-Idir`, or `-I dir`. The first match counts.
const ROLES: [(Role, &str, &str); 9] = [
    (
        Role::Stage,
        "-c -S -E -M -MM -fsyntax-only -### --compile --assemble --preprocess --dependencies --user-dependencies \
         --version --help* --target-help -help -print-* --print-* -dumpversion -dumpfullversion -dumpmachine -dumpspecs \
         --analyze --precompile -emit-ast -cc1*",
        "",
    ),
    (Role::Language, "--language=*", "-x* --language"),
    (Role::Code, "-undef -object* -ObjC* -objc*", "--param -mllvm -Xclang -Xassembler -Xanalyzer"),
    (Role::Output, "--output=*", "-o* --output"),
    (
        Role::Report,
        "-MD -MMD -MP -MG -MV --write-dependencies --write-user-dependencies -Wp,-M* -v --verbose -H -Q -P -C -CC -dM \
         -dD -dN -dI -dU -time* -save-temps* --save-temps* -save-stats* -fdump-* -fopt-info* -fstack-usage \
         -fcallgraph-info* -ftime-* -fmem-report* -fproc-stat-report* -fsave-optimization-record* \
         -foptimization-record-* -fdiagnostics-* -fanalyzer* -Rpass* -Wa,-a*",
        "-MF* -MT* -MQ* -MJ* -aux-info -dumpbase -dumpbase-ext -dumpdir --serialize-diagnostics -serialize-diagnostics",
    ),
    (
        Role::Toolchain,
        "--target=* --sysroot=* -specs=* --specs=* --gcc-toolchain=* --gcc-install-dir=* -fuse-ld=* --ld-path=* \
         --config=* -no-canonical-prefixes -fintegrated-as -fno-integrated-as -no-integrated-as",
        "-target --sysroot -isysroot* -B* -specs --specs --config -resource-dir -arch -wrapper",
    ),
    (
        Role::Preprocessor,
        "-Wp,* -nostdinc -nostdlibinc -nobuiltininc -trigraphs -finput-charset=* --include=* --include-directory=* \
         --define-macro=* --undefine-macro=* --imacros=* --embed-dir=*",
        "-I* -D* -U* -A* -include* -imacros* -isystem* -iquote* -idirafter* -iprefix* -iwithprefixbefore -iwithprefix* \
         -imultilib* -ivfsoverlay -F* -Xpreprocessor --include --include-directory --define-macro --undefine-macro \
         --imacros",
    ),
    (
        Role::Linker,
        "-Wl,* -shared* -static* -pie -no-pie -rdynamic -r -s -nostdlib -nodefaultlibs -nostartfiles -nolibc --static \
         --shared -rtlib=* --rtlib=* -unwindlib=* --unwindlib=* -emit-static-lib",
        "-l* -L* -T* -u* -z* -e -Xlinker -rpath -framework -install_name",
    ),
    (
        Role::Inherited,
        "-m* -g* -fPIC -fpic -fPIE -fpie -fno-PIC -fno-pic -fno-PIE -fno-pie -fplt -fno-plt -fsanitize* -fno-sanitize* \
         -fcf-protection* -fstack-clash-protection -fomit-frame-pointer -fno-omit-frame-pointer -ffixed-* \
         -fcall-used-* -fcall-saved-* -ffile-prefix-map=* -fdebug-prefix-map=* -fdebug-compilation-dir=* \
         -ffile-compilation-dir=* -fdebug-default-version=* -ffunction-sections -fdata-sections -funwind-tables \
         -fasynchronous-unwind-tables -fno-asynchronous-unwind-tables -fno-unwind-tables -fno-ident \
         -fstack-protector* -fno-stack-protector -fzero-call-used-regs=*",
        "-fdebug-compilation-dir",
    ),
];

/// A file, or a flag with its value.
#[derive(Clone, Debug)]
pub struct Argument {
    pub role: Role,
    pub words: Vec<OsString>,
    /// The words run together, so that `-x c` and `-xc` read alike.
    pub text: String,
    /// The value of the `-x` that is in force.
    pub language: String,
}

impl Argument {
    /// The file that this names, if it is an input or the output.
    pub fn path(&self) -> &Path {
        let last = self.words.last().map_or(&[][..], |word| word.as_bytes());
        let joined = || last.strip_prefix(b"--output=").or(last.strip_prefix(b"-o"));
        let is_joined = self.role == Role::Output && self.words.len() == 1;
        Path::new(OsStr::from_bytes(joined().filter(|_| is_joined).unwrap_or(last)))
    }
}

#[derive(Clone, Debug)]
pub struct CommandLine {
    pub arguments: Vec<Argument>,
}

/// How far a command goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// It compiles nothing.
    Query,
    Assembly,
    Object,
    Link,
}

impl CommandLine {
    pub fn parse(words: impl IntoIterator<Item = OsString>) -> Self {
        let (mut words, mut arguments, mut language) = (words.into_iter(), Vec::new(), "none".to_owned());
        while let Some(word) = words.next() {
            let spelling = word.to_string_lossy().into_owned();
            let is_flag = spelling.starts_with('-') && spelling != "-";
            let (role, has_value) =
                if is_flag { flag_role(&spelling) } else { (file_role(&spelling, &language), false) };
            let words: Vec<_> = [word].into_iter().chain(has_value.then(|| words.next()).flatten()).collect();
            let text: String = words.iter().map(|word| word.to_string_lossy()).collect();
            if role == Role::Language {
                language =
                    text.trim_start_matches("-x").trim_start_matches("--language").trim_start_matches('=').into();
            }
            arguments.push(Argument { role, words, text, language: language.clone() });
        }
        Self { arguments }
    }

    pub fn stage(&self) -> Stage {
        let stage = |argument: &Argument| match &argument.text[..] {
            "-c" | "--compile" => Stage::Object,
            "-S" | "--assemble" => Stage::Assembly,
            _ => Stage::Query,
        };
        self.with(&[Role::Stage]).map(stage).min_by_key(|&stage| stage as u8).unwrap_or(Stage::Link)
    }

    pub fn with<'a>(&'a self, roles: &'a [Role]) -> impl DoubleEndedIterator<Item = &'a Argument> {
        self.arguments.iter().filter(|argument| roles.contains(&argument.role))
    }

    /// The words of the arguments that have one of `roles`, in their order.
    pub fn words(&self, roles: &[Role]) -> Vec<OsString> {
        self.with(roles).flat_map(|argument| argument.words.clone()).collect()
    }

    pub fn sources(&self) -> impl Iterator<Item = &Argument> {
        self.with(&[Role::Source, Role::Preprocessed])
    }

    /// The last flag that one of the `patterns` matches.
    pub fn last(&self, patterns: &str) -> Option<&str> {
        let flags = self.arguments.iter().rev().map(|argument| &argument.text[..]).filter(|text| text.starts_with('-'));
        flags.into_iter().find(|text| matching(patterns, text).is_some())
    }

    /// The file that the command makes from `source`.
    pub fn output(&self, source: &Argument) -> PathBuf {
        match self.with(&[Role::Output]).next_back() {
            Some(output) => output.path().into(),
            None if self.stage() == Stage::Link => "a.out".into(),
            None => Path::new(source.path().file_name().unwrap_or_default()).with_extension("o"),
        }
    }
}

/// The first of the `patterns` that matches `flag`, without its star.
pub fn matching<'a>(patterns: &'a str, flag: &str) -> Option<&'a str> {
    patterns.split_whitespace().find_map(|pattern| match pattern.strip_suffix('*') {
        Some(prefix) => flag.starts_with(prefix).then_some(prefix),
        None => (flag == pattern).then_some(pattern),
    })
}

/// The role of a flag, and whether the next word belongs to it.
fn flag_role(flag: &str) -> (Role, bool) {
    let found = ROLES.iter().find_map(|&(role, alone, with_value)| {
        matching(alone, flag).map(|_| (role, false)).or(matching(with_value, flag).map(|name| (role, name == flag)))
    });
    found.unwrap_or((Role::Code, false))
}

fn file_role(name: &str, language: &str) -> Role {
    match language {
        "c" => Role::Source,
        "cpp-output" => Role::Preprocessed,
        "none" if name.ends_with(".c") => Role::Source,
        "none" if name.ends_with(".i") => Role::Preprocessed,
        _ => Role::Input,
    }
}

#[cfg(test)]
impl CommandLine {
    pub fn of(line: &str) -> Self {
        Self::parse(line.split_whitespace().map(OsString::from))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(line: &str, role: Role) -> Vec<String> {
        CommandLine::of(line).with(&[role]).map(|argument| argument.text.clone()).collect()
    }

    #[test]
    fn the_value_of_a_flag_is_no_source() {
        let line = "-include a.c -MT b.c -o c.c -Xlinker d.c -I e.c -isystem f.c -MFg.c main.c -lm x.o";
        assert_eq!(texts(line, Role::Source), ["main.c"]);
        assert_eq!(texts(line, Role::Input), ["x.o"]);
        assert_eq!(texts(line, Role::Report), ["-MTb.c", "-MFg.c"]);
        assert_eq!(texts("-undef -u name -mllvm -polly -mavx2 -g3", Role::Inherited), ["-mavx2", "-g3"]);
    }

    #[test]
    fn a_language_holds_until_the_next() {
        assert_eq!(texts("-x c - a.txt -xc++ b.c -x none c.c d.C e.h", Role::Source), ["-", "a.txt", "c.c"]);
    }

    #[test]
    fn the_earliest_stage_wins() {
        for (line, stage) in [
            ("a.c", Stage::Link),
            ("-c -MD a.c", Stage::Object),
            ("-S -c a.c", Stage::Assembly),
            ("-MM -c a.c", Stage::Query),
            ("-print-file-name=libm.so a.c", Stage::Query),
        ] {
            assert_eq!(CommandLine::of(line).stage(), stage, "{line}");
        }
    }

    #[test]
    fn outputs_are_named_as_the_host_names_them() {
        for (line, output) in [
            ("src/a.b.c", "a.out"),
            ("-c src/a.b.c", "a.b.o"),
            ("-c a.c -o first.o -oout/a.o", "out/a.o"),
            ("a.c -o -odd", "-odd"),
            ("a.c --output=a", "a"),
        ] {
            let line = CommandLine::of(line);
            assert_eq!(line.output(line.sources().next().unwrap()), Path::new(output));
        }
    }
}
