//! Local rewrites, which a driver applies until none is left.

use crate::{Builder, Module, Op, OpDef, OpView};

/// `Some` if a rewrite changed the module. One that returns `None` must leave the program as it was.
pub type Rewritten = Option<()>;

/// A rewrite's precondition, as in `require(uses.is_empty())?`.
pub fn require(condition: bool) -> Rewritten {
    condition.then_some(())
}

type Rewrite = dyn Fn(&mut Builder, Op) -> Rewritten + Send + Sync;

/// A rewrite and the operations that it starts from.
pub struct Pattern {
    /// The name of its function, by which a user can turn it off.
    pub name: &'static str,
    pub roots: &'static [&'static OpDef],
    rewrite: Box<Rewrite>,
}

impl Pattern {
    /// `rewrite` gets a builder that stands in front of the operation, with its location. It may edit the module in any
    /// way, such as [`Module::replace_op`]: the driver follows through [`Module::watch`].
    pub fn new<V: OpView, F: Fn(&mut Builder, V) -> Rewritten + Send + Sync + 'static>(rewrite: F) -> Self {
        let path = std::any::type_name::<F>();
        let path = path.split_once('<').map_or(path, |(plain, _)| plain);
        Self {
            name: path.rsplit_once("::").map_or(path, |(_, name)| name),
            roots: V::DEFS,
            rewrite: Box::new(move |builder, op| rewrite(builder, V::wrap(op))),
        }
    }

    /// Tries the rewrite on `op`, which is one of its roots.
    pub fn apply(&self, module: &mut Module, op: Op) -> Rewritten {
        (self.rewrite)(&mut Builder::before(module, op), op)
    }
}
