//! Tests of the front end, with the system's C compiler as preprocessor and as oracle. `CC` names another.

mod harness;
mod layouts;
mod limits;
mod programs;
mod regions;
mod syntax;
