//! Calls the compiled entry in a process of its own, so that a crash leaves us alive to explain it.
//!
//! That process is `launcher.c` linked with the program. Two files of 64-bit numbers and raw elements pass between us:
//!
//! ```text
//! request: whether to watch the heap, argument count, result count, then for each of them
//!          kind, is wanted, bytes per element, rank, and for an argument its sizes and elements
//! reply:   nanoseconds, allocations, peak bytes, then for each that is wanted: rank, sizes, elements
//! ```

use std::fs::{self, File, Permissions};
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use loopwright_emit::Entry;
use loopwright_interp::{Datum, HeapUse};
use loopwright_ir::Type;

use super::{Call, Finished, scalars};
use crate::failure::{BAD_INPUT, Failure, cannot, error};
use crate::host::{Artifact, Host, put};
use crate::pipeline::Program;

const LAUNCHER: &str = include_str!("launcher.c");

/// As in `launcher.c`.
enum Kind {
    Scalar,
    Ranked,
    Unranked,
}

pub fn run(program: Program, call: Call) -> Result<Finished, Failure> {
    let host = Host::new(&program.compilation.cpu)?;
    let code = program.link(&host, Entry::Packed(call.entry.into()), Artifact::ExecutableWith(LAUNCHER))?;
    let started = Instant::now();

    let workspace = host.cache.workspace()?;
    let executable = put(&workspace, "program", code)?;
    let (request, reply) = (workspace.path().join("request"), workspace.path().join("reply"));
    write_request(&request, &call).map_err(|cause| cannot("write", &request, &cause))?;
    // It is opened first because the launcher removes its name.
    let answer = File::create_new(&reply).map_err(|cause| cannot("write", &reply, &cause))?;
    let status = fs::set_permissions(&executable, Permissions::from_mode(0o700))
        .and_then(|()| Command::new(&executable).arg(&request).arg(&reply).envs(call.environment).status())
        .map_err(|cause| {
            cannot("run", &executable, &cause).with_help("set LOOPWRIGHT_CACHE_DIR to a folder where programs may run")
        })?;
    // A program that calls `exit(0)` leaves the reply empty, and has no results.
    if !status.success() || answer.metadata().is_ok_and(|metadata| metadata.len() == 0) {
        return Err(explain_ending(status, "run it with --check, which finds faults and shows where they are"));
    }
    Ok(read_reply(answer, &call, started).map_err(|cause| cannot("read", &reply, &cause))?)
}

/// `advice` says how to find a fault.
pub fn explain_ending(status: ExitStatus, advice: &str) -> Failure {
    let Some(signal) = status.signal() else {
        return match status.code().map_or(BAD_INPUT, |code| code as u8) {
            0 => Failure::Exit(0),
            code => Failure::Error(error(format!("the program ended with status {code}")).with_help(advice), code),
        };
    };
    let (what, help) = match signal {
        // Its reader has gone.
        13 => return Failure::Exit(0),
        4 => (
            "crashed on an illegal instruction".into(),
            &format!("if --cpu names this machine's processor, {advice}")[..],
        ),
        6 => ("aborted".into(), advice),
        8 => ("crashed on an arithmetic fault, such as a division by zero".into(), advice),
        9 => ("was killed".into(), "it may have run out of memory"),
        11 => ("crashed on a segmentation fault".into(), advice),
        _ => (format!("ended with {status}"), advice),
    };
    // As shells report a signal.
    Failure::Error(error(format!("the program {what}")).with_help(help), 128 + signal as u8)
}

fn is_wanted(call: &Call, ty: Type, is_argument: bool) -> bool {
    if ty.is_memref() { call.wants_arrays } else { !is_argument }
}

fn write_request(path: &Path, call: &Call) -> io::Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    let encode = |numbers: &[i64]| numbers.iter().flat_map(|number| number.to_ne_bytes()).collect::<Vec<_>>();
    let slot = |ty: Type, rank: usize, is_argument| {
        let kind = match ty.as_memref() {
            Some(_) => Kind::Ranked,
            None if ty.is_memref() => Kind::Unranked,
            None => Kind::Scalar,
        };
        let bytes = scalars::size(ty.element_or_self());
        encode(&[kind as i64, is_wanted(call, ty, is_argument).into(), bytes as i64, rank as i64])
    };
    file.write_all(&encode(&[
        call.wants_heap_use.into(),
        call.arguments.len() as i64,
        call.signature.results.len() as i64,
    ]))?;
    for (&ty, argument) in call.signature.inputs.iter().zip(&call.arguments) {
        let (shape, bytes) = match argument {
            Datum::Scalar { bytes, .. } => (&[][..], bytes),
            Datum::Array { shape, bytes, .. } => (&shape[..], bytes),
        };
        [&slot(ty, shape.len(), true), &encode(shape), bytes].into_iter().try_for_each(|part| file.write_all(part))?;
    }
    for &ty in &call.signature.results {
        file.write_all(&slot(ty, ty.as_memref().map_or(0, |memref| memref.rank()), false))?;
    }
    file.flush()
}

fn read_reply(file: File, call: &Call, started: Instant) -> io::Result<Finished> {
    let mut file = BufReader::new(file);
    let elapsed = Duration::from_nanos(read_number(&mut file)? as u64);
    let heap_use = HeapUse { allocations: read_number(&mut file)? as u64, peak_bytes: read_number(&mut file)? as u64 };
    let mut read_all = |types: &[Type], is_argument| -> io::Result<Vec<_>> {
        let wanted = types.iter().enumerate().filter(|&(_, &ty)| is_wanted(call, ty, is_argument));
        wanted.map(|(number, &ty)| Ok((number, read_datum(&mut file, ty)?))).collect()
    };
    let arguments = read_all(&call.signature.inputs, true)?;
    Ok(Finished { arguments, results: read_all(&call.signature.results, false)?, started, elapsed, heap_use })
}

fn read_datum(file: &mut impl Read, ty: Type) -> io::Result<Datum> {
    let element = ty.element_or_self();
    let shape = (0..read_number(file)?).map(|_| read_number(file)).collect::<io::Result<Vec<_>>>()?;
    let multiply = |length: u64, &count: &i64| Some(length.saturating_mul(count.try_into().ok()?));
    let length = shape.iter().try_fold(scalars::size(element) as u64, multiply);
    let mut bytes = Vec::new();
    if Some(file.take(length.unwrap_or(0)).read_to_end(&mut bytes)? as u64) != length {
        return Err(io::Error::other(format!("the program returned a memref with the impossible shape {shape:?}")));
    }
    Ok(if ty.is_memref() { Datum::Array { element, shape, bytes } } else { Datum::Scalar { ty, bytes } })
}

fn read_number(file: &mut impl Read) -> io::Result<i64> {
    let mut bytes = [0; 8];
    file.read_exact(&mut bytes)?;
    Ok(i64::from_ne_bytes(bytes))
}
