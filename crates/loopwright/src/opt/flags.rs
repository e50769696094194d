//! The command line of `opt`, which follows mlir-opt: one dash or two, `=false` on a switch, and passes as flags.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};

use super::passes::{self, Pass};

const SPLIT_MARKER: &str = "// -----";

/// Switches of mlir-opt that change neither our output nor our exit status.
const HARMLESS: [&str; 6] = [
    "mlir-disable-threading",
    "mlir-print-ir-module-scope",
    "mlir-print-op-on-diagnostic",
    "mlir-print-stacktrace-on-diagnostic",
    "mlir-timing",
    "mlir-pass-statistics",
];

#[derive(Args)]
#[command(mut_args = allow_a_value)]
pub struct Flags {
    /// The MLIR file, or - for standard input
    #[arg(default_value = "-")]
    pub file: PathBuf,
    /// Where the result goes
    #[arg(short, value_name = "OUT", default_value = "-", allow_hyphen_values = true)]
    pub output: PathBuf,
    /// Passes and the operations that they run on, as in 'builtin.module(func.func(cse),inline)'
    #[arg(long, short_alias = 'p', value_name = "PIPELINE")]
    pub pass_pipeline: Option<String>,
    /// Cut the input at each marker, and treat each part as a file
    #[arg(long, value_name = "MARKER", num_args = 0..=1, require_equals = true, default_missing_value = SPLIT_MARKER)]
    pub split_input_file: Option<String>,
    /// The line between the outputs of two parts
    #[arg(long, value_name = "MARKER", default_value = SPLIT_MARKER)]
    pub output_split_marker: String,
    /// Accept operations, types and attributes of unknown dialects
    #[arg(long)]
    pub allow_unregistered_dialect: bool,
    /// Print every operation in the generic form
    #[arg(long)]
    pub mlir_print_op_generic: bool,
    /// Print locations
    #[arg(long)]
    pub mlir_print_debuginfo: bool,
    /// Print attributes and types in place, without aliases
    #[arg(long)]
    pub mlir_print_local_scope: bool,
    /// Print the IR to standard error before each pass
    #[arg(long)]
    pub mlir_print_ir_before_all: bool,
    /// Print the IR to standard error after each pass
    #[arg(long)]
    pub mlir_print_ir_after_all: bool,
    /// Verify the IR after each pass; this is on unless it is given =false
    #[arg(long, default_value = "true")]
    pub verify_each: bool,
    /// Interpret @main before the passes and after each, and fail at the first that changes what it does
    #[arg(long)]
    pub verify_by_running: bool,
    /// Compare the diagnostics with the input's expected-error comments
    #[arg(long)]
    pub verify_diagnostics: bool,
    /// Print the passes' remarks to standard error
    #[arg(long)]
    pub remarks: bool,
    #[command(flatten)]
    pub passes: PassFlags,
}

/// Lets a switch be followed by `=true`, `=false`, `=1` or `=0`.
fn allow_a_value(flag: Arg) -> Arg {
    if !matches!(flag.get_action(), ArgAction::SetTrue) {
        return flag;
    }
    let flag = if flag.get_default_values().is_empty() { flag.default_value("false") } else { flag };
    let flag = flag.action(ArgAction::Set).num_args(0..=1).require_equals(true).default_missing_value("true");
    flag.value_parser(BoolishValueParser::new()).value_name("BOOL").hide_possible_values(true).hide_default_value(true)
}

/// The passes that were given as flags, in order, each with the text of its options.
pub struct PassFlags(pub Vec<(&'static Pass, String)>);

impl Args for PassFlags {
    fn augment_args(command: Command) -> Command {
        let passes = passes::all().map(|pass| {
            let flag = Arg::new(pass.name).long(pass.name).help(pass.help()).help_heading("Passes");
            let flag = flag.action(ArgAction::Append).value_name("OPTIONS");
            flag.num_args(0..=1).require_equals(true).default_missing_value("")
        });
        let harmless = HARMLESS.map(|name| Arg::new(name).long(name).action(ArgAction::SetTrue).hide(true));
        command.args(passes).args(harmless.map(allow_a_value))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for PassFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut given = Vec::new();
        for pass in passes::all() {
            let places = matches.indices_of(pass.name).into_iter().flatten();
            let options = matches.get_many::<String>(pass.name).into_iter().flatten();
            given.extend(places.zip(options).map(|(place, options)| (place, (pass, options.clone()))));
        }
        given.sort_by_key(|&(place, _)| place);
        Ok(Self(given.into_iter().map(|(_, pass)| pass).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

/// Rewrites `-cse` as `--cse`, and `--o` as `-o`.
pub fn double_the_dashes(words: &mut [OsString]) {
    let mut is_output_name = false;
    for word in words.iter_mut().take_while(|word| *word != "--") {
        if !is_output_name {
            match word.as_encoded_bytes() {
                [b'-', b'-', b'o'] => *word = "-o".into(),
                [b'-', first, second, ..] if *first != b'-' && *second != b'=' => {
                    *word = ["-".as_ref(), word.as_os_str()].join(std::ffi::OsStr::new(""));
                }
                _ => {}
            }
        }
        is_output_name = !is_output_name && word == "-o";
    }
}
