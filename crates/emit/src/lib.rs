//! Loopwright's C back end and run-time sources.
