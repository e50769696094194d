//! Loopwright's checked interpreter.
