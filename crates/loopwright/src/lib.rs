//! A compiler for loops and the memory they use.
