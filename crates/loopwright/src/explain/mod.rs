//! `loopwright explain`: shows what the optimiser does with each loop nest, and where each buffer is freed.

mod dependences;
mod excerpt;
mod json;
mod page;
mod timeline;

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use clap::Args;
use loopwright_ir::Diagnostic;
use serde_json::Value;

use crate::c::single::CFile;
use crate::cli::Compilation;
use crate::failure::{Failure, error};
use crate::host::Host;
use crate::llvm::{self, LlvmFile};
use crate::output::{Mode, Output, is_same_file};
use crate::pipeline::{Account, Program, Remark};
use crate::progress::Progress;
use crate::render::{show, wants_colour, with_source};
use crate::source::{Source, is_standard_stream};
use crate::sources::Sources;

#[derive(Args)]
pub struct Arguments {
    /// The MLIR, .c or .ll file, or - for MLIR on standard input
    file: PathBuf,
    /// After --, flags and further files for the C compiler, if FILE is C
    #[arg(value_name = "C_FLAG")]
    flags: Vec<OsString>,
    /// Print a JSON array with one object for each nest and each buffer
    #[arg(long)]
    json: bool,
    /// Print a web page with each nest's source, dependences and tiles, and the buffers' lives
    #[arg(long, conflicts_with = "json")]
    html: bool,
    /// The file to write, or - for standard output
    #[arg(short, value_name = "OUT", default_value = "-", allow_hyphen_values = true)]
    output: PathBuf,
    #[command(flatten)]
    compilation: Compilation,
}

pub fn explain(arguments: &Arguments) -> Result<(), Failure> {
    let compilation = &Compilation { measures: arguments.html, ..arguments.compilation.clone() };
    if is_same_file(&arguments.file, &arguments.output) {
        return Err(error(format!("the output '{}' is the input file", arguments.output.display())).into());
    }
    if let Some(file) = CFile::recognise(&arguments.file, &arguments.flags, compilation)? {
        let (job, reports) = file.explain(compilation.measures)?;
        let (name, worded) = (arguments.file.to_string_lossy(), reports.remarks());
        let nests = reports.nests.into_iter().map(Remark::Nest);
        let remarks = nests.chain(reports.unparsed.into_iter().map(Remark::Unparsed)).collect();
        return write(arguments, &name, remarks, worded, job.sources());
    }
    let source = Source::read(&arguments.file)?;
    with_source(&source, || {
        let (remarks, sources): (Vec<_>, _) = if llvm::is_named(&arguments.file) {
            let file = LlvmFile::parse(&source, compilation)?;
            (file.reports()?.into_iter().map(Remark::Nest).collect(), file.sources())
        } else {
            (of_mlir(&source, compilation)?, Sources::new(Some(&source), |_| None))
        };
        let worded = remarks.iter().map(Remark::diagnostic).collect();
        write(arguments, source.name.as_str(), remarks, worded, sources)
    })
}

fn of_mlir(source: &Source, compilation: &Compilation) -> Result<Vec<Remark>, Diagnostic> {
    let (mut program, progress) = (Program::parse(source, compilation)?, Progress::of("optimising"));
    let Account { remarks, warnings } = program.optimise(&Host::new(&compilation.cpu)?, true)?;
    drop(progress);
    warnings.iter().for_each(|warning| show(warning, Some(source)));
    Ok(remarks)
}

/// `worded` has the same remarks in the words of the file's language.
fn write(
    arguments: &Arguments,
    name: &str,
    remarks: Vec<Remark>,
    worded: Vec<Diagnostic>,
    mut sources: Sources,
) -> Result<(), Failure> {
    let text = if arguments.json {
        format!("{:#}\n", remarks.iter().map(json::object).collect::<Value>())
    } else if arguments.html {
        page::page(name, &remarks, &mut sources)
    } else if remarks.is_empty() {
        format!("{name} has no loops\n")
    } else {
        sources.render(worded, is_standard_stream(&arguments.output) && wants_colour(&io::stdout())).join("\n")
    };
    let mut output = Output::create(&arguments.output, Mode::Data)?;
    output.write(text)?;
    output.commit()
}
