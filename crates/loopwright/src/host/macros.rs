//! The C compiler's predefined macros, which describe the compiler, the target and the language mode.

/// What `-dM -E` prints.
#[derive(Clone, Debug)]
pub struct Macros(pub String);

impl Macros {
    pub fn has(&self, name: &str) -> bool {
        self.0.lines().any(|line| line.split(' ').nth(1) == Some(name))
    }

    pub fn of(names: &str) -> Self {
        Self(names.split(' ').map(|name| format!("#define {name} 1\n")).collect())
    }
}
