//! The macros that gather operations into dialects, and dialects into the registry.

/// Lists the views of a dialect, and makes the enum by which they are matched.
macro_rules! dialect {
    ($name:ident { $($view:ident),* $(,)? }) => {
        /// Any operation of this dialect.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($view($view)),* }

        impl $name {
            pub(crate) const VIEWS: &[crate::table::ViewEntry] = &[$((
                <$view as loopwright_ir::OpView>::DEFS,
                |op| Self::$view(<$view as loopwright_ir::OpView>::wrap(op)).into(),
            )),*];
        }
    };
}

/// Lists the dialects, and makes [`KnownOp`](crate::KnownOp).
macro_rules! dialects {
    ($($variant:ident($dialect:ty)),* $(,)?) => {
        /// Any operation that has a table entry, for code that gives each one a meaning or a lowering.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum KnownOp { $($variant($dialect)),* }

        $(impl From<$dialect> for KnownOp {
            fn from(op: $dialect) -> Self {
                Self::$variant(op)
            }
        })*

        const DIALECTS: &[&[table::ViewEntry]] = &[$(<$dialect>::VIEWS),*];
    };
}

pub(crate) type Classify = fn(loopwright_ir::Op) -> crate::KnownOp;
pub(crate) type ViewEntry = (&'static [&'static loopwright_ir::OpDef], Classify);
