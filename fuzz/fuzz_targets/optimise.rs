//! Fuzzes [`loopwright_fuzz::optimise`].

#![no_main]

loopwright_fuzz::target!(loopwright_fuzz::optimise);
