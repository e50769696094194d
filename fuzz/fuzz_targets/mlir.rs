//! Fuzzes [`loopwright_fuzz::mlir`].

#![no_main]

loopwright_fuzz::target!(loopwright_fuzz::mlir);
