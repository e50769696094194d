//! The placement of frees. Every program here must then keep its output and leak nothing, also after a second run.

mod calls;
mod control;
mod escapes;
mod written;

use loopwright_ir::Module;
use loopwright_ownership::{Findings, FreeOptions, free_buffers};

use super::{apply, program, run, text};

/// The bytes in an `M`.
const BUFFER: u64 = 64;

/// `NEW %name` stands for an allocation, and `USE %name` for a write, a read and a print.
fn expanded(source: &str) -> Module {
    let line = |line: &str| match line.trim().split_once(' ') {
        Some(("NEW", name)) => format!("{name} = memref.alloc() : M\n"),
        Some(("USE", name)) => format!("func.call @touch({name}) : (M) -> ()\n"),
        _ => format!("{line}\n"),
    };
    let lines: String = source.split(['\n', ';']).map(line).collect();
    program(&format!(
        "{lines}{}
         func.func private @touch(%m: M) {{
           %i = arith.constant 1 : index
           func.call @use(%m, %i) : (M, index) -> ()
           return
         }}",
        if source.contains("----") { "" } else { "----" }
    ))
}

fn place(module: &mut Module) -> Findings {
    apply(module, |module, root| free_buffers(module, root, &FreeOptions::default())).unwrap()
}

struct Placed {
    text: String,
    /// The most buffers that were alive at once.
    peak: u64,
}

impl Placed {
    fn count(&self, word: &str) -> usize {
        self.text.matches(word).count()
    }

    /// Whether no free depends on a flag.
    fn is_static(&self) -> bool {
        let lines: Vec<&str> = self.text.lines().collect();
        !lines.windows(3).any(|it| it[0].contains("scf.if") && it[1].contains("dealloc") && it[2].trim() == "}")
    }
}

fn check(source: &str) -> Placed {
    let mut module = expanded(source);
    let (expected, before) = run(&module, false);
    assert_eq!(place(&mut module).warnings, []);
    let (placed, (output, heap)) = (text(&module), run(&module, true));
    assert_eq!(output, expected, "{placed}");
    assert!(heap.peak_bytes <= before.peak_bytes || source.contains("xM>") || source.contains("xmemref<"), "{placed}");
    assert_eq!(place(&mut module).warnings, []);
    assert_eq!(run(&module, true).0, expected, "the second run made\n{}", text(&module));
    Placed { text: placed, peak: heap.peak_bytes / BUFFER }
}
