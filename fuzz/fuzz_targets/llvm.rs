//! Fuzzes [`loopwright_fuzz::llvm`].

#![no_main]

loopwright_fuzz::target!(loopwright_fuzz::llvm);
