//! Fuzzes [`loopwright_fuzz::c`].

#![no_main]

loopwright_fuzz::target!(loopwright_fuzz::c);
