//! Loopwright's intermediate representation and its MLIR text form.
//!
//! A [`Module`] owns operations, regions, blocks and values, which are named by `u32` handles. Types and names are
//! interned for the whole process and attributes are shared values, so all three pass freely between modules and
//! threads. What an operation means is described by an [`OpDef`]; this crate names none.

mod affine;
mod attribute;
mod block_order;
mod builder;
pub mod definition;
mod diagnostic;
mod dominance;
mod dominator_tree;
mod intern;
mod location;
mod module;
mod rewrite;
mod symbols;
pub mod text;
mod types;
mod verify;

pub use affine::KnownValues;
pub use affine::{AffineBinary, AffineExpr, AffineMap, Constraint, IntegerSet, gcd};
pub use attribute::{
    Attribute, Attributes, DenseArray, DenseElements, Distinct, Opaque, Resource, ResourceValue, SparseElements,
};
pub use block_order::reverse_post_order;
pub use builder::{Builder, InsertionPoint};
pub use definition::{OpDef, OpName, OpView, Registry, Traits};
pub use diagnostic::{Diagnostic, Severity};
pub use dominance::Dominance;
pub use dominator_tree::DominatorTree;
pub use intern::Name;
pub use location::{Location, LocationAttribute, Position};
pub use module::{Block, Change, Mapping, Module, Op, OpState, Region, Use, Value, ValueDef, Walk};
pub use rewrite::{Pattern, Rewritten, require};
pub use symbols::{SYMBOL_NAME, SYMBOL_VISIBILITY, SymbolTable, SymbolTables, Visibility};
pub use text::{
    Argument, DYNAMIC, Mention, Mentions, Named, Operand, ParseError, ParseOptions, ParseResult, Parser, PrintOptions,
    Printer, parse, parse_with_mentions, print,
};
pub use types::{Dim, FloatKind, FunctionType, Layout, MemRefType, Signedness, Strided, Type, TypeKind, VectorType};
pub use verify::verify;
