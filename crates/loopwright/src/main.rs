//! The `loopwright` program.

fn main() -> std::process::ExitCode {
    loopwright::main(std::env::args_os().collect())
}
