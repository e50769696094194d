//! A matrix product over slices, which reaches Loopwright as LLVM IR:
//!
//! ```sh
//! rustc -C opt-level=1 -C target-cpu=native -C llvm-args=-unroll-max-count=1 --emit=llvm-ir matmul.rs
//! libraries=$(rustc --print target-libdir)
//! loopwright run matmul.ll --remarks -- "$libraries"/libstd-*.so -Wl,-rpath,"$libraries"
//! ```
//!
//! With `--arg 600 --arg 1`, `b` is one element too short, and the program panics as it would without Loopwright.

use std::time::Instant;

#[inline(never)]
fn multiply(c: &mut [f64], a: &[f64], b: &[f64], n: usize) {
    for i in 0..n {
        for j in 0..n {
            for k in 0..n {
                c[i * n + j] += a[i * n + k] * b[k * n + j];
            }
        }
    }
}

fn main() {
    let argument = |position| std::env::args().nth(position).map(|text| text.parse().expect("give a number"));
    let (n, missing): (usize, usize) = (argument(1).unwrap_or(600), argument(2).unwrap_or(0));
    let a: Vec<f64> = (0..n * n).map(|i| (i % 7) as f64).collect();
    let b: Vec<f64> = (0..n * n - missing).map(|i| (i % 11) as f64).collect();
    let mut c = vec![0.0; n * n];

    let start = Instant::now();
    multiply(&mut c, &a, &b, n);
    let time = start.elapsed();

    let checksum: f64 = c.iter().enumerate().map(|(i, element)| element * (i % 13) as f64).sum();
    println!("checksum: {checksum}");
    eprintln!("seconds: {}", time.as_secs_f64());
}
