//! Ways to write a nest in Rust. Each function called `fast_*` must get a kernel whose guard passes.

use std::panic::{AssertUnwindSafe, catch_unwind};

pub struct Matrix {
    rows: usize,
    columns: usize,
    data: Vec<f64>,
}

#[inline(never)]
fn fast_sum(c: &mut [f64], a: &[f64], b: &[f64], n: usize, m: usize, p: usize) {
    for i in 0..n {
        for j in 0..m {
            let mut sum = 0.0;
            for k in 0..p {
                sum += a[i * p + k] * b[k * m + j];
            }
            c[i * m + j] = sum;
        }
    }
}

#[inline(never)]
fn fast_members(c: &mut Matrix, a: &Matrix, b: &Matrix) {
    for i in 0..a.rows {
        for k in 0..a.columns {
            for j in 0..b.columns {
                c.data[i * c.columns + j] += a.data[i * a.columns + k] * b.data[k * b.columns + j];
            }
        }
    }
}

#[inline(never)]
fn fast_rows(c: &mut [f64], a: &[f64], b: &[f64], n: usize) {
    for i in 0..n {
        for k in 0..n {
            for (out, factor) in c[i * n..(i + 1) * n].iter_mut().zip(&b[k * n..(k + 1) * n]) {
                *out += a[i * n + k] * factor;
            }
        }
    }
}

#[inline(never)]
fn fast_stencil(out: &mut [f64], a: &[f64], n: usize) {
    for i in 1..n - 1 {
        for j in 1..n - 1 {
            out[i * n + j] = a[(i - 1) * n + j] + a[(i + 1) * n + j] + a[i * n + j - 1] + a[i * n + j + 1];
        }
    }
}

#[inline(never)]
fn fast_triangle(c: &mut [f64], a: &[f64], n: usize) {
    for i in 0..n {
        for j in i + 1..n {
            c[i * n + j] -= a[j * n + i];
        }
    }
}

#[inline(never)]
fn fast_arrays(c: &mut [[f32; 40]; 40], a: &[[f32; 40]; 40], n: usize) {
    for i in 0..n {
        for j in 0..n {
            for k in 0..n {
                c[i][j] += a[i][k] * a[k][j];
            }
        }
    }
}

fn print(name: &str, values: &[f64]) {
    println!("{name} {:?}", values.iter().fold(0.0, |sum, value| sum * 0.75 + value));
}

fn main() {
    let n = 36 + std::env::args().count();
    let numbers = |period| Vec::from_iter((0..n * n).map(|i| std::hint::black_box(0.1 * (i * 7 % period) as f64)));
    let (a, b, mut c) = (numbers(53), numbers(31), numbers(5));
    fast_sum(&mut c, &a, &b, n, n - 1, n - 2);
    print("sum", &c);
    let [mut product, left, right] = [&c, &a, &b].map(|data| Matrix { rows: n, columns: n, data: data.clone() });
    fast_members(&mut product, &left, &right);
    print("members", &product.data);
    fast_rows(&mut c, &a, &b, n);
    print("rows", &c);
    fast_stencil(&mut c, &a, n);
    print("stencil", &c);
    fast_triangle(&mut c, &a, n);
    print("triangle", &c);
    let mut square = [[1.0; 40]; 40];
    fast_arrays(&mut square, &std::hint::black_box([[0.3; 40]; 40]), n);
    println!("arrays {:?}", square[n - 1]);

    // From here on guards fail. Each panic leaves the elements that were written before it.
    println!("failing");
    std::panic::set_hook(Box::new(|panic| println!("{panic}")));
    for missing in [1, n, n * n / 2] {
        let short = &b[..n * n - missing];
        let nests: [&dyn Fn(&mut [f64]); 5] = [
            &|c| fast_sum(c, &a, short, n, n, n),
            &|c| fast_sum(&mut c[..n * n - missing], &a, &b, n, n, n),
            &|c| fast_rows(c, &a, short, n),
            &|c| fast_stencil(c, short, n),
            &|c| fast_triangle(c, short, n),
        ];
        for nest in nests {
            println!("{}", catch_unwind(AssertUnwindSafe(|| nest(&mut c))).is_ok());
            print("after", &c);
        }
    }
    assert!(catch_unwind(AssertUnwindSafe(|| fast_arrays(&mut square, &[[0.3; 40]; 40], n + 4))).is_err());
    println!("{:?}", square[0]);
}
