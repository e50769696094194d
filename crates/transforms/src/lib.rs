//! Loopwright's general passes over the IR.
