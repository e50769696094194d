//! The macros that turn a table entry into an [`OpDef`](crate::OpDef) and a typed view.

/// Declares an operation, or a family of operations with the same operands, results and attributes.
///
/// ```
/// use loopwright_ir::definition::{Effects, Syntax, TypeRule, attributes::UnitAttr, types::ANY};
/// use loopwright_ir::{Traits, op};
///
/// op! {
///     /// Two values made into one.
///     Binary(BinaryKind) {
///         Add = "toy.add" { traits: Traits::COMMUTATIVE },
///         Sub = "toy.sub" {},
///     }
///     operands { lhs: One(ANY), rhs: One(ANY) }
///     results { result: One(ANY) }
///     attributes { is_exact = "isExact": Optional(UnitAttr) }
///     where {
///         type_rules: &[TypeRule::Same(&["lhs", "rhs", "result"])],
///         syntax: Syntax::Format("$lhs `,` $rhs attr-dict `:` type($result)"),
///         effects: Effects::None,
///     }
/// }
///
/// assert_eq!(BinaryKind::Add.def().name, "toy.add");
/// ```
///
/// A single operation starts `Load = "memref.load"`, and has `Load::DEF`. The sections `operands`, `results`,
/// `attributes`, `regions` and `successors` stand in that order, and each may be left out. Each name becomes an
/// accessor that takes the module: `One` gives a value, `Optional` an `Option`, and `Many` a slice.
/// The `where` block sets other fields of
/// the definition, and a family's member may override them.
#[macro_export]
macro_rules! op {
    ($(#[$doc:meta])* $view:ident = $name:literal $($section:ident $entries:tt)*) => {
        $crate::op!(@view [$(#[$doc])*] $view [Self::DEF] $($section $entries)*);

        impl $view {
            pub const DEF: &'static $crate::OpDef = {
                static DEF: $crate::OpDef = $crate::OpDef { name: $name, ..$view::SHARED };
                &DEF
            };
        }
    };
    (
        $(#[$doc:meta])* $view:ident($kind:ident) {
            $($member:ident = $name:literal { $($field:ident: $value:expr),* $(,)? }),* $(,)?
        }
        $($section:ident $entries:tt)*
    ) => {
        $crate::op!(@view [$(#[$doc])*] $view [$({
            static DEF: $crate::OpDef = $crate::OpDef { name: $name, $($field: $value,)* ..$view::SHARED };
            &DEF
        }),*] $($section $entries)*);

        #[doc = concat!("Which operation a [`", stringify!($view), "`] is.")]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $kind { $($member),* }

        impl $kind {
            pub const ALL: &[Self] = &[$(Self::$member),*];

            pub const fn def(self) -> &'static $crate::OpDef {
                <$view as $crate::OpView>::DEFS[self as usize]
            }
        }

        impl $view {
            pub fn kind(self, module: &$crate::Module) -> $kind {
                let def = module.def(self.0).expect("a view is of a known operation");
                *$kind::ALL.iter().find(|kind| std::ptr::eq(kind.def(), def)).expect("a view is of its own family")
            }
        }
    };
    (
        @view [$(#[$doc:meta])*] $view:ident [$($def:expr),*]
        $(operands { $($operand:ident: $operand_arity:ident($operand_type:expr)),* $(,)? })?
        $(results { $($result:ident: $result_arity:ident($result_type:expr)),* $(,)? })?
        $(attributes { $($attribute:ident $(= $text:literal)?: $attribute_arity:ident($attribute_kind:ty)),* $(,)? })?
        $(regions { $($region:ident: $region_arity:ident),* $(,)? })?
        $(successors { $($successor:ident: $successor_arity:ident),* $(,)? })?
        where { $($field:ident: $value:expr),* $(,)? }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $view($crate::Op);

        impl $crate::OpView for $view {
            const DEFS: &'static [&'static $crate::OpDef] = &[$($def),*];

            fn wrap(op: $crate::Op) -> Self {
                Self(op)
            }

            fn op(self) -> $crate::Op {
                self.0
            }
        }

        impl $view {
            const SHARED: $crate::OpDef = $crate::OpDef {
                $(operands: &[$($crate::op!(@group $operand $operand_arity $operand_type)),*],)?
                $(results: &[$($crate::op!(@group $result $result_arity $result_type)),*],)?
                $(attributes: &[$($crate::definition::AttributeDef::new::<$attribute_kind>(
                    $crate::op!(@text $attribute $($text)?),
                    stringify!($attribute),
                    matches!($crate::definition::Arity::$attribute_arity, $crate::definition::Arity::Optional),
                )),*],)?
                $(regions: &[$((stringify!($region), $crate::definition::Arity::$region_arity)),*],)?
                $(successors: &[$((stringify!($successor), $crate::definition::Arity::$successor_arity)),*],)?
                $($field: $value,)*
                ..$crate::OpDef::DEFAULT
            };

            $($crate::op!(@values operand_group 0; $($operand $operand_arity)*);)?
            $($crate::op!(@values result_group 0; $($result $result_arity)*);)?
            $($crate::op!(@parts regions $crate::Region, 0; $($region $region_arity)*);)?
            $($crate::op!(@parts successors $crate::Block, 0; $($successor $successor_arity)*);)?
            $($($crate::op!(
                @attribute $attribute $attribute_arity $attribute_kind, $crate::op!(@text $attribute $($text)?)
            );)*)?
        }
    };
    (@group $name:ident $arity:ident $constraint:expr) => {
        $crate::definition::ValueGroup {
            name: stringify!($name),
            arity: $crate::definition::Arity::$arity,
            constraint: &$constraint,
        }
    };
    (@text $name:ident) => { stringify!($name) };
    (@text $name:ident $text:literal) => { $text };
    (@values $list:ident $index:expr;) => {};
    (@values $list:ident $index:expr; $name:ident $arity:ident $($rest:tt)*) => {
        $crate::op!(@accessor $name $arity $crate::Value, |module, op| module.$list(op, $index));
        $crate::op!(@values $list $index + 1; $($rest)*);
    };
    (@parts $list:ident $item:ty, $index:expr;) => {};
    (@parts $list:ident $item:ty, $index:expr; $name:ident $arity:ident $($rest:tt)*) => {
        $crate::op!(@accessor $name $arity $item, |module, op| &module.$list(op)[$index..]);
        $crate::op!(@parts $list $item, $index + 1; $($rest)*);
    };
    (@accessor $name:ident One $item:ty, |$module:ident, $op:ident| $slice:expr) => {
        pub fn $name(self, $module: &$crate::Module) -> $item {
            let $op = self.0;
            $slice[0]
        }
    };
    (@accessor $name:ident Optional $item:ty, |$module:ident, $op:ident| $slice:expr) => {
        pub fn $name(self, $module: &$crate::Module) -> Option<$item> {
            let $op = self.0;
            $slice.first().copied()
        }
    };
    (@accessor $name:ident Many $item:ty, |$module:ident, $op:ident| $slice:expr) => {
        pub fn $name(self, $module: &$crate::Module) -> &[$item] {
            let $op = self.0;
            $slice
        }
    };
    (@attribute $name:ident One $kind:ty, $text:expr) => {
        pub fn $name(self, module: &$crate::Module) -> <$kind as $crate::definition::AttributeKind>::Output<'_> {
            let attribute = module.attributes(self.0).get($text);
            attribute.and_then(<$kind as $crate::definition::AttributeKind>::read).expect("the verifier checked it")
        }
    };
    (@attribute $name:ident Optional $kind:ty, $text:expr) => {
        pub fn $name(self, module: &$crate::Module) -> Option<<$kind as $crate::definition::AttributeKind>::Output<'_>> {
            module.attributes(self.0).get($text).and_then(<$kind as $crate::definition::AttributeKind>::read)
        }
    };
}

/// Declares a Rust enum that is also a kind of attribute: `Name: storage { Case = "keyword" 0, ... }`.
#[macro_export]
macro_rules! enum_attribute {
    ($(#[$doc:meta])* $name:ident: $storage:expr => { $($case:ident = $keyword:literal $value:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $($case = $value),* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$case),*];
            pub const DEF: &'static $crate::definition::EnumDef = &$crate::definition::EnumDef {
                cases: &[$(($keyword, $value)),*],
                is_flags: false,
                separator: "",
                storage: $storage,
            };

            pub fn attribute(self) -> $crate::Attribute {
                Self::DEF.encode(self as u64)
            }
        }

        impl $crate::definition::AttributeKind for $name {
            type Output<'a> = Self;
            const DESCRIPTION: &'static str = concat!("one of" $(, " ", $keyword)*);
            const SPELLING: $crate::definition::attributes::Spelling =
                $crate::definition::attributes::Spelling::Enum(Self::DEF);

            fn read(attribute: &$crate::Attribute) -> Option<Self> {
                let value = Self::DEF.decode(attribute)?;
                Self::ALL.iter().copied().find(|&case| case as u64 == value)
            }
        }
    };
}

/// Declares a set of flags that is also a kind of attribute, like [`enum_attribute!`] with the separator after the storage.
#[macro_export]
macro_rules! flags_attribute {
    (
        $(#[$doc:meta])* $name:ident: $storage:expr, $separator:literal => {
            $($flag:ident = $keyword:literal $value:literal),* $(,)?
        }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $name(pub u64);

        impl $name {
            $(pub const $flag: Self = Self($value);)*
            pub const DEF: &'static $crate::definition::EnumDef = &$crate::definition::EnumDef {
                cases: &[$(($keyword, $value)),*],
                is_flags: true,
                separator: $separator,
                storage: $storage,
            };

            pub fn contains(self, other: Self) -> bool {
                self.0 & other.0 == other.0
            }

            pub fn attribute(self) -> $crate::Attribute {
                Self::DEF.encode(self.0)
            }
        }

        impl $crate::definition::AttributeKind for $name {
            type Output<'a> = Self;
            const DESCRIPTION: &'static str = concat!("some of" $(, " ", $keyword)*);
            const SPELLING: $crate::definition::attributes::Spelling =
                $crate::definition::attributes::Spelling::Enum(Self::DEF);

            fn read(attribute: &$crate::Attribute) -> Option<Self> {
                Self::DEF.decode(attribute).map(Self)
            }
        }
    };
}
