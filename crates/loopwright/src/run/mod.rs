//! `loopwright run`: calls one function of a file, compiled or under the checked interpreter.

mod arguments;
mod c;
mod checked;
mod native;
mod npy;
mod scalars;

use std::ffi::OsString;
use std::fs;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::Args;
use loopwright_interp::{Datum, HeapUse};

use crate::c::single::CFile;
use crate::cli::Compilation;
use crate::failure::{Failure, cannot};
use crate::output::{Mode, Output};
use crate::pipeline::{Program, Signature};
use crate::render::{say, with_source};
use crate::source::Source;

#[derive(Args)]
pub struct Arguments {
    /// The MLIR, .c or .ll file, or - for MLIR on standard input
    file: PathBuf,
    /// After --, flags and further files for the C compiler, if FILE is C or LLVM IR
    #[arg(value_name = "C_FLAG")]
    flags: Vec<OsString>,
    /// The function to call
    #[arg(long, value_name = "NAME", default_value = "main")]
    entry: String,
    /// The function's next argument: a number, or a .npy file; any text for a C program
    #[arg(long = "arg", value_name = "VALUE|FILE.npy", allow_hyphen_values = true)]
    values: Vec<OsString>,
    /// Save the results as DIR/result0.npy and so on, and the memref arguments afterwards as DIR/arg0.npy and so on
    #[arg(long, value_name = "DIR", allow_hyphen_values = true)]
    save: Option<PathBuf>,
    /// Interpret the file as it is written, and exit with status 70 at a fault
    #[arg(long)]
    check: bool,
    /// Print the time to compile and to run, the allocations, the peak bytes and what a device did to standard error
    #[arg(long)]
    time: bool,
    #[command(flatten)]
    compilation: Compilation,
}

impl Arguments {
    /// What has the program itself say how long its kernels and transfers took.
    fn environment(&self) -> Option<(&'static str, &'static str)> {
        (self.time && self.compilation.target.api().is_some()).then_some(("LOOPWRIGHT_PROFILE", "1"))
    }
}

/// A function and what it is to be given.
struct Call<'a> {
    entry: &'a str,
    signature: Signature,
    arguments: Vec<Datum>,
    wants_arrays: bool,
    wants_heap_use: bool,
    environment: Option<(&'static str, &'static str)>,
}

/// What came of a call. Arrays are there only if the call wants them.
struct Finished {
    /// The memref arguments as the function left them, and the results, each with its number.
    arguments: Vec<(usize, Datum)>,
    results: Vec<(usize, Datum)>,
    started: Instant,
    elapsed: Duration,
    heap_use: HeapUse,
}

pub fn run(options: &Arguments) -> Result<(), Failure> {
    let launched = Instant::now();
    if crate::llvm::is_named(&options.file) {
        return c::run_llvm(options, launched);
    }
    if let Some(file) = CFile::recognise(&options.file, &options.flags, &options.compilation)? {
        return c::run(&file, options, launched);
    }
    let source = Source::read(&options.file)?;
    let mut drops_array = false;
    let finished = with_source(&source, || {
        let program = Program::parse(&source, &options.compilation)?;
        let entry = options.entry.strip_prefix('@').unwrap_or(&options.entry);
        let wants_arrays = options.save.is_some();
        let signature = arguments::signature(&program.module, program.function(entry)?, wants_arrays)?;
        drops_array = !wants_arrays && signature.results.iter().any(|result| result.is_memref());
        let arguments = arguments::read(&signature, &options.values)?;
        let (wants_heap_use, environment) = (options.time, options.environment());
        let call = Call { entry, arguments, signature, wants_arrays, wants_heap_use, environment };
        if let Some(folder) = &options.save {
            fs::create_dir_all(folder).map_err(|cause| cannot("make the folder", folder, &cause))?;
        }
        if options.check { checked::run(&program, call) } else { native::run(program, call) }
    })?;

    if let Some(folder) = &options.save {
        save(folder, &finished)?;
    }
    let lines = finished.results.iter().filter_map(|(_, result)| match result {
        Datum::Scalar { ty, bytes } => Some(scalars::format(*ty, bytes) + "\n"),
        Datum::Array { .. } => None,
    });
    Output::standard().write(lines.collect::<String>())?;
    if drops_array && io::stdout().is_terminal() {
        say("loopwright: a result is an array, which `--save DIR` writes to a file\n");
    }
    if options.time {
        show_times(finished.started - launched, finished.elapsed);
        let HeapUse { allocations, peak_bytes } = finished.heap_use;
        say(&format!("allocations: {allocations}\npeak: {peak_bytes} bytes\n"));
    }
    Ok(())
}

fn show_times(compile: Duration, run: Duration) {
    say(&format!("compile: {:.6} s\nrun: {:.6} s\n", compile.as_secs_f64(), run.as_secs_f64()));
}

fn save(folder: &Path, finished: &Finished) -> Result<(), Failure> {
    let mut files = Vec::new();
    for (prefix, data) in [("arg", &finished.arguments), ("result", &finished.results)] {
        for (number, datum) in data {
            let mut file = Output::create(&folder.join(format!("{prefix}{number}.npy")), Mode::Data)?;
            npy::write(&mut file, datum)?;
            files.push(file);
        }
    }
    files.into_iter().try_for_each(Output::commit)
}
