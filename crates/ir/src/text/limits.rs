//! What the parser refuses, so that all code behind it may recurse and copy without further checks.

/// How deep regions, types, attributes, locations and parentheses may nest, all counted together.
pub const MAX_NESTING: usize = 512;

/// How deep the tree of an affine expression may be. `a + b + c` has depth three.
pub const MAX_AFFINE_DEPTH: usize = 2048;

/// The bits in the widest integer type.
pub const MAX_INTEGER_WIDTH: u32 = (1 << 24) - 1;

/// The bits in the widest integer constant.
pub const MAX_CONSTANT_WIDTH: u32 = 1 << 16;

/// How many bytes all the uses of aliases in a text of `length` bytes may stand for.
pub fn max_alias_expansion(length: usize) -> usize {
    length.saturating_mul(256).saturating_add(64 << 20)
}
