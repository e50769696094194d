//! Facts about Loopwright's IR: effects, aliasing and calls.
