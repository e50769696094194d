//! A small safe binding to the system's libisl.
