//! What the parsers refuse, so that all code behind them may recurse and copy without further checks.

/// How deep regions, types, attributes, locations and parentheses may nest, all counted together.
pub const MAX_NESTING: usize = 512;

/// How deep the tree of an affine expression may be. `a + b + c` has depth three.
pub const MAX_AFFINE_DEPTH: usize = 2048;

/// The dimensions of a shaped type, and the loops of one operation.
pub const MAX_RANK: usize = 256;

/// The bytes in a file.
pub const MAX_FILE_BYTES: u64 = 1 << 30;

/// The bytes that the listed elements of one constant take.
pub const MAX_CONSTANT_BYTES: u64 = 1 << 30;

/// The characters in a number of C or LLVM IR, which is enough for [`MAX_CONSTANT_WIDTH`] bits.
pub const MAX_NUMBER_LENGTH: usize = 20_000;

/// The bytes in a variable of C or LLVM IR that does not start as zeros, and that the host compiler thus writes out.
pub const MAX_VARIABLE_BYTES: u64 = 4 << 30;

/// The bits in the widest integer type.
pub const MAX_INTEGER_WIDTH: u32 = (1 << 24) - 1;

/// The bits in the widest integer constant.
pub const MAX_CONSTANT_WIDTH: u32 = 1 << 16;

/// How many bytes the aliases within one type or attribute of another dialect may stand for. They are written out.
pub const MAX_OPAQUE_EXPANSION: usize = 64 << 20;

/// How many bytes all the uses of aliases in a text of `length` bytes may stand for.
pub fn max_alias_expansion(length: usize) -> usize {
    length.saturating_mul(256).saturating_add(64 << 20)
}

/// For the verifier of an operation that stands for a nest of `count` loops.
pub fn check_loop_count(count: usize) -> Result<(), String> {
    if count > MAX_RANK { Err(format!("has {count} loops, and the limit is {MAX_RANK}")) } else { Ok(()) }
}
