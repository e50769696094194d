//! `loopwright build`: compiles a file to native code or to text.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use loopwright_emit::Entry;
use loopwright_ir::{Diagnostic, Module, PrintOptions, Severity};

use crate::c::single::CFile;
use crate::cli::{Compilation, Target};
use crate::failure::{Failure, Result, error};
use crate::host::{Artifact, Host};
use crate::llvm::{self, LlvmFile};
use crate::output::{Mode, Output, is_same_file};
use crate::pipeline::Program;
use crate::render::{show, with_source};
use crate::source::{Source, is_standard_stream};

#[derive(Args)]
pub struct Arguments {
    /// The MLIR, .c or .ll file, or - for MLIR on standard input; `--emit runtime` takes none
    file: Option<PathBuf>,
    /// After --, flags and further files for the C compiler, if FILE is C or LLVM IR
    #[arg(value_name = "C_FLAG")]
    flags: Vec<OsString>,
    /// The file to write, or - for standard output
    #[arg(short, value_name = "OUT", allow_hyphen_values = true)]
    output: PathBuf,
    /// What to make [default: by the extension of OUT, and else exe]
    #[arg(long, value_name = "KIND")]
    emit: Option<Emit>,
    #[command(flatten)]
    compilation: Compilation,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Emit {
    /// A program that runs @main
    Exe,
    /// A shared library (.so), and its header beside it
    Shared,
    /// An object file (.o), and its header beside it
    Object,
    /// The C header alone (.h)
    Header,
    /// C (.c), to be linked with the run time
    C,
    /// The optimised MLIR (.mlir)
    Mlir,
    /// LLVM IR (.ll), to be linked with the run time
    Llvm,
    /// The kernels for --target opencl, as OpenCL C (.cl)
    Opencl,
    /// The kernels for --target cuda, as CUDA C (.cu)
    Cuda,
    /// The kernels for --target opencl, as SPIR 1.2 for a device with 32-bit pointers
    Spir32,
    /// The same with 64-bit pointers
    Spir64,
    /// The run time, as an object file
    Runtime,
}

impl Emit {
    fn inferred_from(output: &Path) -> Result<Self, Diagnostic> {
        let name = output.file_name().unwrap_or_default().to_string_lossy();
        let unclear = || error(format!("the name '{name}' does not say what to build")).with_help("give --emit KIND");
        Ok(match output.extension().and_then(|extension| extension.to_str()) {
            Some("so" | "dylib") => Self::Shared,
            Some("o") => Self::Object,
            Some("h") => Self::Header,
            Some("c") => Self::C,
            Some("mlir") => Self::Mlir,
            Some("ll") => Self::Llvm,
            Some("cl") => Self::Opencl,
            Some("cu") => Self::Cuda,
            Some("a" | "s" | "bc" | "cpp") => return Err(unclear()),
            _ if is_standard_stream(output) => return Err(unclear()),
            _ if name.contains(".so.") => Self::Shared,
            _ => Self::Exe,
        })
    }

    /// The target whose kernels it is, if it is only those.
    fn device(self) -> Option<Target> {
        match self {
            Self::Opencl | Self::Spir32 | Self::Spir64 => Some(Target::Opencl),
            Self::Cuda => Some(Target::Cuda),
            _ => None,
        }
    }
}

pub fn build(arguments: &Arguments) -> Result<(), Failure> {
    let Arguments { file, output: path, compilation, .. } = arguments;
    let emit = arguments.emit.map_or_else(|| Emit::inferred_from(path), Ok)?;
    let compilation = &Compilation { target: emit.device().unwrap_or(compilation.target), ..compilation.clone() };
    if file.as_ref().is_some_and(|file| is_same_file(file, path)) {
        return Err(error(format!("the output '{}' is the input file", path.display())).into());
    }
    if is_standard_stream(path)
        && io::stdout().is_terminal()
        && matches!(emit, Emit::Exe | Emit::Shared | Emit::Object | Emit::Runtime)
    {
        return Err(error("this output is not text, and standard output is a terminal").into());
    }
    let mode = if matches!(emit, Emit::Exe | Emit::Shared) { Mode::Program } else { Mode::Data };
    // Finds an output that cannot be written before the work, and leaves no staged file if that is interrupted.
    let is_file = Output::is_writable_file(path)?;

    let (contents, header) = match (file, emit) {
        (None, Emit::Runtime) => (Host::new(&compilation.cpu)?.runtime()?, None),
        (None, _) => return Err(error("no input file").with_help("write `loopwright build FILE -o OUT`").into()),
        (Some(file), _) if llvm::is_named(file) => {
            let source = Source::read(file)?;
            (
                with_source(&source, || {
                    Ok(compile_llvm(&LlvmFile::parse(&source, compilation)?, &arguments.flags, emit)?)
                })?,
                None,
            )
        }
        (Some(file), _) if let Some(file) = CFile::recognise(file, &arguments.flags, compilation)? => {
            (compile_c(&file, emit)?, None)
        }
        (Some(file), _) => {
            let source = Source::read(file)?;
            with_source(&source, || Ok(compile(Program::parse(&source, compilation)?, emit, path, is_file)?))?
        }
    };
    let mut output = Output::create(path, mode)?;
    output.write(contents)?;
    if let Some(header) = header {
        write_header(&path.with_extension("h"), path, &header)?;
    }
    output.commit()
}

fn compile_c(file: &CFile, emit: Emit) -> Result<Vec<u8>, Failure> {
    match emit {
        Emit::Exe => file.compiled(&["-lm"]),
        Emit::Shared => file.compiled(&["-fPIC", "-shared", "-lm"]),
        Emit::Object => file.compiled(&["-fPIC", "-c"]),
        Emit::C => file.c(),
        Emit::Mlir => Ok(loopwright_ir::print(&file.module()?, &PrintOptions::default()).into()),
        Emit::Opencl | Emit::Cuda | Emit::Spir32 | Emit::Spir64 => Ok(device_code(file.module()?, emit)?),
        Emit::Llvm => Err(error("LLVM IR is made only of MLIR and LLVM IR")
            .with_help("make IR of the C with `clang -O1 -S -emit-llvm`, and give that")
            .into()),
        Emit::Header => {
            Err(error("a header is made only for MLIR").with_help("the C file's own declarations hold").into())
        }
        Emit::Runtime => Err(error("--emit runtime takes no input file").into()),
    }
}

fn compile_llvm(file: &LlvmFile, flags: &[OsString], emit: Emit) -> Result<Vec<u8>> {
    match emit {
        Emit::Exe => file.link(Artifact::Executable, flags),
        Emit::Shared => file.link(Artifact::Shared, flags),
        Emit::Object => file.link(Artifact::Object, flags),
        _ if let Some(flag) = flags.first() => {
            Err(error(format!("no compiler runs for this output, so '{}' is of no use", flag.display())))
        }
        Emit::Llvm => Ok(file.optimised()?.into()),
        Emit::Mlir => Ok(loopwright_ir::print(&file.module()?, &PrintOptions::default()).into()),
        Emit::Opencl | Emit::Cuda | Emit::Spir32 | Emit::Spir64 => device_code(file.module()?, emit),
        Emit::Runtime => Err(error("--emit runtime takes no input file")),
        Emit::C | Emit::Header => {
            Err(error("neither C nor a header can be built from LLVM IR").with_help("use --emit llvm"))
        }
    }
}

/// The contents of the output, and the header that goes beside it.
fn compile(mut program: Program, emit: Emit, path: &Path, is_file: bool) -> Result<(Vec<u8>, Option<String>)> {
    let header = || program.header(&path.file_stem().unwrap_or_default().to_string_lossy());
    let beside = (is_file && matches!(emit, Emit::Shared | Emit::Object)).then(header).transpose()?;
    let host = || Host::new(&program.compilation.cpu);
    let contents = match emit {
        Emit::Exe => {
            let advice = "a library needs no @main: use --emit shared or --emit object";
            program.function("main").map_err(|missing| missing.with_help(advice))?;
            let host = host()?;
            program.link(&host, Entry::Main(b"main".into()), Artifact::Executable)?
        }
        Emit::Shared => host().and_then(|host| program.link(&host, Entry::Library, Artifact::Shared))?,
        Emit::Object => host().and_then(|host| program.link(&host, Entry::Library, Artifact::Object))?,
        Emit::Header => header()?.into(),
        Emit::C | Emit::Llvm => {
            let is_program = program.function("main").is_ok_and(|main| main.arguments(&program.module).is_empty());
            let entry = if is_program { Entry::Main(b"main".into()) } else { Entry::Library };
            let host = host()?;
            program.keep(&entry)?;
            let module = program.optimised(&host)?;
            match emit {
                Emit::Llvm => llvm::of_mlir(module, &entry, &host)?.into(),
                _ => loopwright_emit::c(&module, &loopwright_emit::Options { entry })?.into(),
            }
        }
        Emit::Mlir => {
            let host = host()?;
            loopwright_ir::print(&program.optimised(&host)?, &PrintOptions::default()).into()
        }
        Emit::Opencl | Emit::Cuda | Emit::Spir32 | Emit::Spir64 => {
            host().and_then(|host| device_code(program.optimised(&host)?, emit))?
        }
        Emit::Runtime => return Err(error("--emit runtime takes no input file")),
    };
    Ok((contents, beside))
}

fn device_code(module: Module, emit: Emit) -> Result<Vec<u8>> {
    if !loopwright_emit::uses_devices(&module) {
        let warning = Diagnostic::new(Severity::Warning, None, "no nest has become a kernel");
        show(&warning.with_help("--remarks says why, and --always takes small nests too"), None);
    }
    let text = match emit {
        Emit::Spir32 => llvm::spir(module, 32),
        Emit::Spir64 => llvm::spir(module, 64),
        _ => loopwright_emit::device_code(&module, emit.device().and_then(Target::api).expect("it is for a device")),
    };
    Ok(text?.into())
}

/// Writes the header of a library, unless that would destroy a file that someone else made.
fn write_header(path: &Path, library: &Path, header: &str) -> Result<(), Failure> {
    // Its first sentence says who made it.
    let signature = header.split_inclusive('.').next().unwrap_or_default().as_bytes();
    let mut opening = vec![0; signature.len()];
    let is_ours = path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut opening)).is_ok();
    if path == library || (path.exists() && !(is_ours && opening == signature)) {
        let message = format!("no header was written, because '{}' is some other file", path.display());
        let warning = Diagnostic::new(Severity::Warning, None, message);
        show(&warning.with_help("`--emit header` writes it under a name of your choice"), None);
        return Ok(());
    }
    let mut output = Output::create(path, Mode::Data)?;
    output.write(header)?;
    output.commit()
}
