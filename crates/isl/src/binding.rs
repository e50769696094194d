//! The macros that wrap isl's objects and functions, following the ownership annotations in its headers.

use std::ffi::{CStr, CString, c_char, c_int, c_long, c_void};

use crate::{Context, Error, Result};

/// What a C function's return value becomes.
pub(crate) trait Returned<'c>: Sized {
    type Raw;

    /// # Safety
    /// `raw` was just returned by an isl function of `context`, which gave up its ownership unless it is a string.
    unsafe fn convert(context: &'c Context, raw: Self::Raw) -> Result<Self>;
}

/// `isl_size` and enumerations, which are negative after an error.
impl Returned<'_> for c_int {
    type Raw = c_int;

    unsafe fn convert(context: &Context, raw: c_int) -> Result<Self> {
        context.check_quota()?;
        if raw < 0 { Err(context.error()) } else { Ok(raw) }
    }
}

impl Returned<'_> for bool {
    type Raw = c_int;

    unsafe fn convert(context: &Context, raw: c_int) -> Result<Self> {
        // SAFETY: as for this function.
        Ok(unsafe { c_int::convert(context, raw) }? != 0)
    }
}

impl Returned<'_> for String {
    type Raw = *const c_char;

    unsafe fn convert(context: &Context, raw: *const c_char) -> Result<Self> {
        if raw.is_null() {
            return Err(context.error());
        }
        // SAFETY: the string belongs to an object that the caller still holds.
        Ok(unsafe { CStr::from_ptr(raw) }.to_string_lossy().into())
    }
}

pub(crate) fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|error| Error::Failed(error.to_string()))
}

pub(crate) type Raw = *mut c_void;

macro_rules! set_options {
    ($context:expr, $($function:ident = $value:expr),* $(,)?) => {$({
        unsafe extern "C" {
            fn $function(context: $crate::binding::Raw, value: std::ffi::c_int) -> std::ffi::c_int;
        }
        let (context, value) = ($context.raw(), $value);
        // SAFETY: the context is alive. These fail only for a context without isl's own options.
        unsafe { $function(context, value) };
    })*};
}

/// Declares a reference-counted isl type, given its functions to free and, where we need them, to copy and to parse.
macro_rules! object {
    ($(#[$doc:meta])* $visibility:vis $name:ident: $free:ident $(, $copy:ident $(, $parse:ident)?)?) => {
        $(#[$doc])*
        $visibility struct $name<'c> {
            raw: std::ptr::NonNull<std::ffi::c_void>,
            pub(crate) context: &'c $crate::Context,
        }

        impl<'c> $name<'c> {
            /// The pointer for an `__isl_keep` argument.
            pub(crate) fn keep(&self) -> $crate::binding::Raw {
                self.raw.as_ptr()
            }

            $(
                /// A new reference for an `__isl_take` argument.
                pub(crate) fn take(&self) -> $crate::binding::Raw {
                    unsafe extern "C" {
                        fn $copy(object: $crate::binding::Raw) -> $crate::binding::Raw;
                    }
                    // SAFETY: the object is alive. isl's functions accept the null that a failed copy gives.
                    unsafe { $copy(self.keep()) }
                }

                $(
                    /// Reads isl's notation.
                    pub fn parse(context: &'c $crate::Context, text: &str) -> $crate::Result<Self> {
                        unsafe extern "C" {
                            fn $parse(context: $crate::binding::Raw, text: *const std::ffi::c_char) -> $crate::binding::Raw;
                        }
                        let text = $crate::binding::c_string(text)?;
                        // SAFETY: both arguments are alive, and the result is ours.
                        unsafe { $crate::binding::Returned::convert(context, $parse(context.raw(), text.as_ptr())) }
                    }
                )?
            )?
        }

        impl<'c> $crate::binding::Returned<'c> for $name<'c> {
            type Raw = $crate::binding::Raw;

            unsafe fn convert(context: &'c $crate::Context, raw: Self::Raw) -> $crate::Result<Self> {
                let object = Self { raw: std::ptr::NonNull::new(raw).ok_or_else(|| context.error())?, context };
                context.check_quota()?;
                Ok(object)
            }
        }

        impl Drop for $name<'_> {
            fn drop(&mut self) {
                unsafe extern "C" {
                    fn $free(object: $crate::binding::Raw) -> $crate::binding::Raw;
                }
                // SAFETY: we own one reference.
                unsafe { $free(self.keep()) };
            }
        }
    };
}

/// Declares methods: `fn name(take, other: keep Type, position: int c_int) -> Type = isl_function;`.
macro_rules! methods {
    ($type:ident: $(
        $(#[$doc:meta])*
        $visibility:vis fn $name:ident($receiver:ident $(, $argument:ident: $mode:ident $argument_type:ident)*) -> $result:ident
            = $function:ident;
    )*) => {
        impl<'c> $type<'c> {$(
            $(#[$doc])*
            $visibility fn $name(&self $(, $argument: methods!(@rust $mode $argument_type))*) -> $crate::Result<methods!(@type $result)> {
                unsafe extern "C" {
                    fn $function(
                        receiver: $crate::binding::Raw $(, $argument: methods!(@c $mode))*
                    ) -> methods!(@returned $result);
                }
                $(methods!(@same_context self, $mode $argument);)*
                // SAFETY: the objects are alive, share a context, and are passed as isl's header says.
                unsafe {
                    let raw = $function(self.$receiver() $(, methods!(@pass $mode $argument))*);
                    $crate::binding::Returned::convert(self.context, raw)
                }
            }
        )*}
    };
    (@type bool) => { bool };
    (@type c_int) => { std::ffi::c_int };
    (@type String) => { String };
    (@type $object:ident) => { $object<'c> };
    (@returned bool) => { std::ffi::c_int };
    (@returned c_int) => { std::ffi::c_int };
    (@returned String) => { *const std::ffi::c_char };
    (@returned $object:ident) => { $crate::binding::Raw };
    (@rust int c_int) => { std::ffi::c_int };
    (@rust $mode:ident $object:ident) => { &$object<'c> };
    (@c int) => { std::ffi::c_int };
    (@c $mode:ident) => { $crate::binding::Raw };
    (@pass int $argument:ident) => { $argument };
    (@pass $mode:ident $argument:ident) => { $argument.$mode() };
    (@same_context $receiver:ident, int $argument:ident) => {};
    (@same_context $receiver:ident, $mode:ident $argument:ident) => {
        assert!(std::ptr::eq($receiver.context, $argument.context), "isl objects of two contexts were mixed")
    };
}

/// Declares one of isl's list types, with `items` to read it.
macro_rules! list {
    ($name:ident of $item:ident: $free:ident, $size:ident, $get:ident) => {
        object! { pub(crate) $name: $free }

        methods! { $name:
            fn size(keep) -> c_int = $size;
            fn get(keep, position: int c_int) -> $item = $get;
        }

        impl<'c> $name<'c> {
            pub(crate) fn items(&self) -> $crate::Result<Vec<$item<'c>>> {
                (0..self.size()?).map(|position| self.get(position)).collect()
            }
        }
    };
}

/// The values of `enum isl_dim_type`.
pub(crate) mod dimension {
    use std::ffi::c_int;

    pub(crate) const PARAMETER: c_int = 1;
    pub(crate) const INPUT: c_int = 2;
    pub(crate) const OUTPUT: c_int = 3;
    pub(crate) const DIVISION: c_int = 4;
}

object! { pub(crate) Val: isl_val_free }

methods! { Val:
    fn is_integer(keep) -> bool = isl_val_is_int;
}

impl Val<'_> {
    pub(crate) fn to_i64(&self) -> Result<i64> {
        unsafe extern "C" {
            fn isl_val_cmp_si(value: Raw, other: c_long) -> c_int;
            fn isl_val_get_num_si(value: Raw) -> c_long;
        }
        if !self.is_integer()? {
            return Err(Error::Unrepresentable("a fraction"));
        }
        // SAFETY: the value is alive.
        unsafe {
            if isl_val_cmp_si(self.keep(), c_long::MAX) > 0 || isl_val_cmp_si(self.keep(), -c_long::MAX) < 0 {
                return Err(Error::Unrepresentable("a number of more than 64 bits"));
            }
            Ok(isl_val_get_num_si(self.keep()))
        }
    }
}

object! { pub(crate) Id: isl_id_free, isl_id_copy }

methods! { Id:
    pub(crate) fn name(keep) -> String = isl_id_get_name;
}
