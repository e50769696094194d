//! MLIR's text form: the parser, the printer, and the formats that drive both.

mod float;
mod format;
pub mod limits;
mod parser;
mod printer;
mod simplify;

pub use format::check_format;
pub use parser::{
    Argument, Mention, Mentions, Named, Operand, ParseError, ParseOptions, ParseResult, Parser, parse,
    parse_with_mentions,
};
pub use printer::{PrintOptions, Printer, print};

/// In a list of static sizes, offsets or strides, marks one that an operand gives.
pub const DYNAMIC: i64 = i64::MIN;
