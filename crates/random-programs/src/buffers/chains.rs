//! Long programs of one shape, in which each buffer is made from the one before. Two buffers at a time are enough.

use std::fmt::Write;

const TYPE: &str = "memref<64xi32>";

#[derive(Clone, Copy, Debug)]
pub enum Chain {
    Straight,
    /// Each link is a `cf.cond_br`, which either copies the buffer or passes it on.
    Diamonds,
    /// The same with `scf.if`.
    Ifs,
    /// Each link selects the old buffer or its copy.
    Selects,
}

impl Chain {
    pub const ALL: [Self; 4] = [Self::Straight, Self::Diamonds, Self::Ifs, Self::Selects];

    /// The size of each buffer.
    pub const BYTES: usize = 256;

    /// A module whose `@main` runs a chain of `length` links, and prints 7.
    pub fn generate(self, length: usize) -> String {
        let mut text = format!(
            "func.func @chain(%c: i1) {{\n  %seven = arith.constant 7 : i32\n  %m0 = memref.alloc() : {TYPE}\n  \
             affine.store %seven, %m0[0] : {TYPE}\n"
        );
        for (old, new) in (0..length).zip(1..) {
            let copy = |name| {
                format!(
                    "  %{name}{new} = memref.alloc() : {TYPE}\n  memref.copy %m{old}, %{name}{new} : {TYPE} to {TYPE}\n"
                )
            };
            _ = match self {
                Self::Straight => write!(text, "{}", copy('m')),
                Self::Diamonds => write!(
                    text,
                    "  cf.cond_br %c, ^copy{new}, ^keep{new}\n^copy{new}:\n{}  cf.br ^join{new}(%n{new} : {TYPE})\n\
                     ^keep{new}:\n  cf.br ^join{new}(%m{old} : {TYPE})\n^join{new}(%m{new}: {TYPE}):\n",
                    copy('n')
                ),
                Self::Ifs => write!(
                    text,
                    "  %m{new} = scf.if %c -> {TYPE} {{\n{}  scf.yield %n{new} : {TYPE}\n  }} else {{\n  \
                     scf.yield %m{old} : {TYPE}\n  }}\n",
                    copy('n')
                ),
                Self::Selects => writeln!(text, "{}  %m{new} = arith.select %c, %n{new}, %m{old} : {TYPE}", copy('n')),
            };
        }
        text + &format!(
            "  %last = affine.load %m{length}[0] : {TYPE}\n  vector.print %last : i32\n  return\n}}\n\n\
             func.func @main() {{\n  %true = arith.constant true\n  func.call @chain(%true) : (i1) -> ()\n  return\n}}\n"
        )
    }
}
