//! Our layouts of seeded random structs, against the compiler's.

use std::fmt::Write;

use crate::programs::check;

const PLAIN: [&str; 12] =
    ["char", "short", "int", "long", "float", "double", "long double", "void *", "_Bool", "__int128", "loose", "quad"];
const BITS: [(&str, u64); 4] = [("char", 8), ("unsigned short", 16), ("int", 32), ("unsigned long", 64)];

struct Random(u64);

impl Random {
    fn below(&mut self, limit: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) % limit
    }

    fn attribute(&mut self) -> String {
        match self.below(12) {
            0 | 1 => "__attribute__((packed))".into(),
            2 => format!("__attribute__((aligned({})))", 1 << self.below(6)),
            _ => String::new(),
        }
    }
}

/// Defines `t{number}`, and returns the expressions that measure it.
fn define(source: &mut String, number: u64, random: &mut Random) -> Vec<String> {
    let mut measures = vec![format!("sizeof(t{number})"), format!("_Alignof(t{number})")];
    let pack = (random.below(4) == 0).then(|| 1 << random.below(5));
    source.extend(pack.map(|limit| format!("#pragma pack(push, {limit})\n")));
    *source += if random.below(6) == 0 { "typedef union { " } else { "typedef struct { " };
    for member in 0..=random.below(6) {
        let (ty, width) = BITS[random.below(4) as usize];
        let declarator = match random.below(9) {
            0 => format!("{ty} : {}", random.below(2) * random.below(width)),
            1 | 2 => format!(
                "{ty} bits{member} : {} {}",
                1 + random.below(width),
                ["", "__attribute__((packed))"][random.below(5) as usize / 4]
            ),
            kind => {
                measures.push(format!("__builtin_offsetof(t{number}, m{member})"));
                let plain = PLAIN[random.below(PLAIN.len() as u64) as usize];
                match kind {
                    3 if number > 0 => format!("t{} m{member} {}", random.below(number), random.attribute()),
                    4 => format!("{plain} m{member}[{}] {}", random.below(4), random.attribute()),
                    5 => format!("struct {{ char pad{member}; {plain} m{member}; }}"),
                    _ => format!("{plain} m{member} {}", random.attribute()),
                }
            }
        };
        write!(source, "{declarator}; ").unwrap();
    }
    writeln!(source, "}} {} t{number};", random.attribute()).unwrap();
    source.extend(pack.map(|_| "#pragma pack(pop)\n"));
    measures
}

#[test]
fn random_structs_lie_where_the_compiler_puts_them() {
    let mut source = String::from("#include <stdio.h>\ntypedef long loose __attribute__((aligned(2)));\n");
    source += "typedef float quad __attribute__((vector_size(16)));\n";
    let (mut random, mut main) = (Random(1), String::from("int main(void) {\nunsigned long hash;\n"));
    for number in 0..200 {
        let measures = define(&mut source, number, &mut random).join(" + 257 * hash, hash = ");
        writeln!(main, "hash = 0; for (int i = 0; i < 1; i++) hash = {measures} + 257 * hash;").unwrap();
        writeln!(main, "printf(\"t{number} %lu\\n\", hash);").unwrap();
    }
    check(&format!("{source}{main}}}\n"), &[]);
}
