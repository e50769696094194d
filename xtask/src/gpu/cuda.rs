//! CUDA without a GPU: NVIDIA's own compilers, and mocks of its driver that run kernels on the CPU.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use random_programs::compare::{output, streams};
use tempfile::TempDir;

use super::{LINTED, source};
use crate::Result;
use crate::project::{Project, root};
use crate::upstream::CLANG;

const PACKAGES: [&str; 3] =
    ["nvidia-cuda-nvrtc-cu12==12.9.86", "nvidia-cuda-nvcc-cu12==12.9.86", "nvidia-cuda-runtime-cu12==12.9.79"];

pub struct Cuda {
    /// The folder in which the packages are.
    toolkit: PathBuf,
    /// Has `to_ptx`, and the mocks in `driver` and `nvrtc`.
    folder: TempDir,
}

impl Cuda {
    pub fn install(project: &Project) -> Result<Self> {
        let place = root().join("target/cuda");
        let cuda = Self { toolkit: place.join("nvidia"), folder: project.folder()? };
        if !cuda.toolkit.join("cuda_nvcc/bin/ptxas").exists() {
            let pip = ["-m", "pip", "install", "--quiet", "--upgrade", "--target"];
            output(Command::new("python3").args(pip).arg(place).args(PACKAGES))?;
        }
        let nvrtc = cuda.toolkit.join("cuda_nvrtc/lib/libnvrtc.so.12");
        cuda.build("to_ptx.c", "to_ptx", &[nvrtc.as_os_str()])?;
        let shared = ["-shared".as_ref(), "-fPIC".as_ref()];
        cuda.build("mock_driver.c", "driver/libcuda.so.1", &shared)?;
        cuda.build("mock_nvrtc.c", "nvrtc/libnvrtc.so", &shared)?;
        fs::copy(cuda.file("driver/libcuda.so.1"), cuda.file("driver/libcublas.so"))?;
        let header = source("mock_threads.hpp");
        output(Command::new("clang-tidy-22").arg("--quiet").arg(&header).args(["--", "-xc++", "-std=c++17"]))?;
        fs::copy(header, cuda.file("mock_threads.hpp"))?;
        Ok(cuda)
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// These files are linted here, since they need NVIDIA's headers.
    fn build(&self, name: &str, made: &str, flags: &[&std::ffi::OsStr]) -> Result {
        let headers = ["cuda_nvrtc", "cuda_runtime"].map(|package| self.toolkit.join(package).join("include"));
        let headers = headers.iter().flat_map(|folder| ["-isystem".as_ref(), folder.as_os_str()]);
        output(Command::new("clang-tidy-22").arg("--quiet").arg(source(name)).arg("--").args(headers.clone()))?;
        fs::create_dir_all(self.file(made).parent().expect("it is in the folder"))?;
        output(
            Command::new(CLANG).args(LINTED).args(headers).arg(source(name)).args(flags).arg("-o").arg(self.file(made)),
        )?;
        Ok(())
    }

    /// Lets `command` find the mock of the driver, and NVRTC or its mock.
    pub fn mocked<'c>(&self, command: &'c mut Command, is_nvrtc_real: bool) -> Result<&'c mut Command> {
        let nvrtc = if is_nvrtc_real { self.toolkit.join("cuda_nvrtc/lib") } else { self.file("nvrtc") };
        let path = std::env::join_paths([self.file("driver"), nvrtc])?;
        Ok(command.env("LD_LIBRARY_PATH", path).env("MOCK_FOLDER", self.folder.path()))
    }

    /// Compiles the kernels of a file for sm_90, and returns how many there are. None may spill a register.
    pub fn assemble(&self, project: &Project, file: &Path, flags: &[&str]) -> Result<usize> {
        let folder = project.folder()?;
        let [code, ptx, cubin] = ["kernels.cu", "kernels.ptx", "kernels.cubin"].map(|name| folder.path().join(name));
        output(project.loopwright().args(["build", "--always"]).args(flags).arg(file).arg("-o").arg(&code))?;
        let mut compile = Command::new(self.file("to_ptx"));
        fs::write(&ptx, output(self.mocked(compile.arg(code), true)?)?)?;
        let mut assemble = Command::new(self.toolkit.join("cuda_nvcc/bin/ptxas"));
        let (_, report) = streams(assemble.args(["-v", "-arch=sm_90"]).arg(ptx).arg("-o").arg(cubin))?;
        let spills =
            |line: &&str| line.contains("spill") && !line.ends_with(" 0 bytes spill stores, 0 bytes spill loads");
        match report.lines().find(spills) {
            Some(line) => Err(format!("a kernel spills: {}", line.trim()).into()),
            None => Ok(report.matches("Compiling entry function").count()),
        }
    }
}
