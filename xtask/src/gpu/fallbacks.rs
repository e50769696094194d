//! What a program does when the device that it wants is missing, or cannot take its work.

use std::fs;
use std::process::{Command, Stdio};

use random_programs::compare::{output, same, streams};

use super::cuda::Cuda;
use super::{LINTED, source, tests};
use crate::Result;
use crate::project::Project;

#[derive(Clone, Copy, Debug)]
pub enum Setting {
    Variable(&'static str, &'static str),
    NoDoubles,
    /// The mock of the driver refuses what the real NVRTC has compiled.
    RealNvrtc,
}

/// A target, a test, what is wrong, and what the program must say of it.
pub type Case = (&'static str, &'static str, Setting, &'static str);

pub const CASES: [Case; 7] = [
    ("opencl", "stencils.c", Setting::Variable("OCL_ICD_VENDORS", "/nowhere"), "no OpenCL device was found"),
    ("opencl", "launch.mlir", Setting::Variable("LOOPWRIGHT_DEVICE", "abacus"), "names none of the OpenCL devices"),
    ("opencl", "launch-func.mlir", Setting::NoDoubles, "has no 64-bit floats"),
    ("opencl", "stencils.c", Setting::NoDoubles, "has no 64-bit floats"),
    ("cuda", "stencils.c", Setting::Variable("MOCK_DEVICE_BYTES", "9000"), "First mock has no room for"),
    ("cuda", "launch-func.mlir", Setting::Variable("MOCK_DEVICE_BYTES", "8"), "First mock has no room for"),
    ("cuda", "launch.mlir", Setting::RealNvrtc, "cuModuleLoadData failed with CUDA_ERROR_INVALID_IMAGE"),
];

/// It says so once and gives the same results, unless a device is required.
pub fn check(project: &Project, cuda: &Cuda, &(target, name, setting, phrase): &Case) -> Result {
    let (folder, file) = (project.folder()?, tests().join(name));
    let [program, preloaded] = ["program", "no_doubles.so"].map(|name| folder.path().join(name));
    output(project.loopwright().args(["build", "--always", "--target", target]).arg(&file).arg("-o").arg(&program))?;
    let mut command = Command::new(program);
    cuda.mocked(command.env("LOOPWRIGHT_CACHE_DIR", folder.path()), matches!(setting, Setting::RealNvrtc))?;
    match setting {
        Setting::Variable(name, value) => _ = command.env(name, value),
        Setting::NoDoubles => {
            let flags = ["-D_GNU_SOURCE", "-shared", "-fPIC", "-Wl,--no-as-needed", "-l:libOpenCL.so.1", "-o"];
            output(Command::new("cc").args(LINTED).arg(source("no_doubles.c")).args(flags).arg(&preloaded))?;
            command.env("LD_PRELOAD", preloaded);
        }
        Setting::RealNvrtc => {}
    }
    let (printed, said) = streams(&mut command)?;
    same(&fs::read_to_string(file.with_extension("out"))?, &printed)?;
    let required = command.env("LOOPWRIGHT_REQUIRE_GPU", "1").stdout(Stdio::null()).stderr(Stdio::piped()).output()?;
    let is_refused = required.status.code() == Some(1) && String::from_utf8_lossy(&required.stderr).contains(phrase);
    if said.matches("running on the CPU").count() == 1 && said.contains(phrase) && is_refused {
        return Ok(());
    }
    Err(format!("it said {said:?}, and with LOOPWRIGHT_REQUIRE_GPU {required:?}").into())
}

/// A second run needs no NVRTC, a damaged entry is compiled again, and the variable picks the device.
pub fn caches_kernels(project: &Project, cuda: &Cuda) -> Result {
    let (folder, file) = (project.folder()?, tests().join("launch-func.mlir"));
    let (program, cache) = (folder.path().join("program"), folder.path().join("new/cache"));
    output(project.loopwright().args(["build", "--target", "cuda"]).arg(&file).arg("-o").arg(&program))?;
    let run = |is_nvrtc_real| -> Result {
        let mut command = Command::new(&program);
        command.env("LOOPWRIGHT_CACHE_DIR", &cache).env("LOOPWRIGHT_DEVICE", "second").envs(super::ON_DEVICE);
        let (printed, said) = streams(cuda.mocked(&mut command, is_nvrtc_real)?)?;
        same(&fs::read_to_string(file.with_extension("out"))?, &printed)?;
        if said.contains("device: Second mock") { Ok(()) } else { Err(said.into()) }
    };
    run(false).and_then(|()| run(true))?;
    for entry in fs::read_dir(&cache)? {
        let path = entry?.path();
        fs::write(&path, [fs::read(&path)?, vec![0]].concat())?;
    }
    if run(true).is_ok() { Err("a damaged entry was used".into()) } else { run(false) }
}
