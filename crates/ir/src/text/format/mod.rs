//! The formats of [`Syntax::Format`], which are MLIR's `assemblyFormat` over the names in a table entry.
//!
//! | Element | Stands for |
//! |---|---|
//! | `` `word` ``, `` `,` `` | A keyword or punctuation. ` ` ` forces a space, and two backticks forbid one |
//! | `$name` | A group of operands, an attribute, a region or a successor |
//! | `type($name)`, `type(operands)`, `type(results)` | The types of values |
//! | `functional-type(inputs, results)` | The same, written as a function type |
//! | `attr-dict`, `attr-dict-with-keyword` | The attributes that stand nowhere else |
//! | `(elements)?`, `(elements) : (elements)?` | Elements that are there only if the one marked `^` is |

mod compile;
mod inference;
mod parse;
mod print;

use std::sync::{LazyLock, PoisonError, RwLock};

use rustc_hash::FxHashMap;

use crate::OpDef;
use crate::definition::Syntax;

pub(super) struct Format {
    def: &'static OpDef,
    elements: Vec<Element>,
    /// The names of the attributes that are elements.
    placed_attributes: Vec<&'static str>,
    /// How the parser finds the types that the text leaves out, in order.
    inferences: Vec<inference::Inference>,
}

/// A number is a position in the definition.
#[derive(Clone, Debug, PartialEq)]
enum Element {
    Literal(&'static str),
    Space,
    NoSpace,
    Newline,
    Operands(usize),
    Attribute(usize),
    Regions(usize),
    Successors(usize),
    Types(Values),
    FunctionalType(Values, Values),
    AttrDict { with_keyword: bool },
    Optional { anchor: Box<Element>, present: Vec<Element>, absent: Vec<Element> },
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Values {
    Operands(usize),
    Results(usize),
    AllOperands,
    AllResults,
}

/// Says what is wrong with the format of `def`, if it has one. The parser and the printer panic on a wrong one.
pub fn check_format(def: &'static OpDef) -> Result<(), String> {
    if let Syntax::Format(text) = def.syntax { compile::compile(def, text).map(drop) } else { Ok(()) }
}

impl Format {
    /// Compiles the format of `def` when it is first asked for.
    pub(super) fn of(def: &'static OpDef) -> &'static Self {
        static COMPILED: LazyLock<RwLock<FxHashMap<usize, &'static Format>>> = LazyLock::new(RwLock::default);
        let address = std::ptr::from_ref(def).addr();
        if let Some(format) = COMPILED.read().unwrap_or_else(PoisonError::into_inner).get(&address) {
            return format;
        }
        let Syntax::Format(text) = def.syntax else { panic!("`{}` has no format", def.name) };
        let format = compile::compile(def, text).unwrap_or_else(|error| panic!("the format of `{}` {error}", def.name));
        COMPILED
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(address)
            .or_insert_with(|| Box::leak(Box::new(format)))
    }
}
