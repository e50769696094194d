//! isl's context, with its options, its quota and its errors.

use std::ffi::{CStr, c_char, c_int, c_ulong, c_void};
use std::ptr::NonNull;
use std::sync::atomic::AtomicPtr;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the budget of analysis steps ran out")]
    Quota,
    /// isl's answer is valid, but has no place in our plain values.
    #[error("isl's answer has {0}")]
    Unrepresentable(&'static str),
    #[error("isl failed: {0}")]
    Failed(String),
}

/// Owns isl's state for one thread.
pub struct Context(NonNull<c_void>);

const ON_ERROR_CONTINUE: c_int = 1;
const ERROR_QUOTA: c_int = 6;

unsafe extern "C" {
    safe fn isl_version() -> *const c_char;
    safe fn isl_ctx_alloc() -> *mut c_void;
    fn isl_ctx_free(context: *mut c_void);
    fn isl_ctx_set_max_operations(context: *mut c_void, operations: c_ulong);
    fn isl_ctx_reset_operations(context: *mut c_void);
    fn isl_ctx_last_error(context: *mut c_void) -> c_int;
    fn isl_ctx_last_error_msg(context: *mut c_void) -> *const c_char;
    fn isl_ctx_reset_error(context: *mut c_void);
    fn isl_ctx_abort(context: *mut c_void);
    fn isl_ctx_resume(context: *mut c_void);
    fn isl_val_zero(context: *mut c_void) -> *mut c_void;
    fn isl_val_free(value: *mut c_void) -> *mut c_void;
}

/// The library's name for its version, such as `isl-0.25-GMP`.
pub fn version() -> String {
    // SAFETY: isl returns a string constant.
    unsafe { CStr::from_ptr(isl_version()) }.to_string_lossy().trim().to_owned()
}

impl Context {
    /// A context in which every call fails once `quota` steps have been taken. Steps are allocations and pivots, so
    /// the same calls always take the same number.
    pub fn new(quota: u32) -> Self {
        let context = Self(NonNull::new(isl_ctx_alloc()).expect("isl can allocate a context"));
        set_options!(context, isl_options_set_on_error = ON_ERROR_CONTINUE);
        context.renew(quota);
        context
    }

    /// Forgets the steps taken so far, and allows `quota` more.
    pub fn renew(&self, quota: u32) {
        // SAFETY: the context is alive.
        unsafe {
            isl_ctx_reset_error(self.raw());
            isl_ctx_reset_operations(self.raw());
            isl_ctx_set_max_operations(self.raw(), quota.into());
        }
    }

    /// Fails as if the quota had run out when `work` takes longer than `limit`. Steps do not measure the size of numbers.
    pub fn within<T>(&self, limit: Duration, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let (context, (running, ended)) = (AtomicPtr::new(self.raw()), mpsc::channel::<()>());
        let watch = move || {
            let is_late = ended.recv_timeout(limit) == Err(RecvTimeoutError::Timeout);
            // SAFETY: the context outlives this thread. The call only sets a flag that isl reads at each step.
            is_late.then(|| unsafe { isl_ctx_abort(context.into_inner()) })
        };
        thread::scope(|scope| {
            let watcher = thread::Builder::new().spawn_scoped(scope, watch);
            let result = work();
            drop(running);
            let was_late = watcher.is_ok_and(|watcher| watcher.join().is_ok_and(|late| late.is_some()));
            // SAFETY: the context is alive.
            unsafe { isl_ctx_resume(self.raw()) };
            if was_late { Err(Error::Quota) } else { result }
        })
    }

    pub(crate) fn raw(&self) -> *mut c_void {
        self.0.as_ptr()
    }

    /// Whether the quota has run out. isl does not report that from every function, so each result is checked.
    pub(crate) fn check_quota(&self) -> Result<()> {
        // SAFETY: the context is alive.
        if unsafe { isl_ctx_last_error(self.raw()) } == ERROR_QUOTA { Err(Error::Quota) } else { Ok(()) }
    }

    /// Why the last call failed.
    pub(crate) fn error(&self) -> Error {
        // SAFETY: the context is alive, and the message is null or a string constant.
        unsafe {
            let message = isl_ctx_last_error_msg(self.raw());
            // Running out of steps can set off other errors, so take one more step to find the cause.
            isl_val_free(isl_val_zero(self.raw()));
            if self.check_quota().is_err() {
                return Error::Quota;
            }
            Error::Failed(if message.is_null() {
                "no reason given".into()
            } else {
                CStr::from_ptr(message).to_string_lossy().into()
            })
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: every object borrows the context, so all are gone.
        unsafe { isl_ctx_free(self.raw()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Set;

    #[test]
    fn work_that_is_late_is_stopped_and_the_context_goes_on() {
        let context = Context::new(0);
        let parse = || Set::parse(&context, "{ [i] : 0 < i < 9 }").map(drop);
        let endless = || std::iter::repeat_with(parse).collect::<Result<()>>();
        assert_eq!(context.within(Duration::from_millis(10), endless), Err(Error::Quota));
        context.renew(0);
        assert_eq!(context.within(Duration::from_secs(100), parse), Ok(()));
    }
}
