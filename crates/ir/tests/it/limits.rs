//! Input up to each limit is read on a stack of 8 MB, and input past it is refused.

use loopwright_ir::PrintOptions;
use loopwright_ir::text::limits::{MAX_AFFINE_DEPTH, MAX_NESTING, MAX_RANK};

use crate::{carrier, error, reprint};

fn on_a_usual_stack(test: fn()) {
    std::thread::Builder::new().stack_size(8 << 20).spawn(test).unwrap().join().unwrap();
}

fn nest(open: &str, middle: &str, close: &str, depth: usize) -> String {
    [&open.repeat(depth), middle, &close.repeat(depth)].concat()
}

#[test]
fn nesting() {
    on_a_usual_stack(|| {
        let shapes: [fn(usize) -> String; 10] = [
            |depth| nest("scope {", "", "}", depth),
            |depth| nest("\"a.b\"() ({", "", "}) : () -> ()", depth),
            |depth| carrier(&nest("[", "", "]", depth)),
            |depth| carrier(&nest("{a = ", "1", "}", depth)),
            |depth| carrier(&nest("tuple<", "", ">", depth)),
            |depth| carrier(&nest("memref<", "i8", ">", depth)),
            |depth| carrier(&format!("loc({})", nest("\"a\"(", "\"b\"", ")", depth))),
            |depth| carrier(&format!("affine_map<(i) -> ({})>", nest("(", "i", " + 1)", depth))),
            |depth| carrier(&format!("#a.b<{}>", nest("(", "", ")", depth))),
            |depth| {
                let aliases: String = (0..depth).map(|level| format!("#a{} = [#a{level}]\n", level + 1)).collect();
                format!("#a0 = 1\n{aliases}{}", carrier(&format!("#a{depth}")))
            },
        ];
        for shape in shapes {
            reprint(&shape(MAX_NESTING - 3), &PrintOptions::default());
            assert!(error(&shape(MAX_NESTING * 40)).contains("nest more than 512 deep"));
        }
    });
}

#[test]
fn long_affine_chains() {
    on_a_usual_stack(|| {
        let chain = |terms: usize| carrier(&format!("affine_map<(i, j) -> (i{})>", " + j + i".repeat(terms / 2)));
        reprint(&nest("scope {", &chain(MAX_AFFINE_DEPTH - 2), "}", MAX_NESTING - 3), &PrintOptions::default());
        assert!(error(&chain(MAX_AFFINE_DEPTH * 40)).contains("more than 2048 operations deep"));
    });
}

#[test]
fn aliases_that_double() {
    for (sigil, first, open, close) in
        [('#', "1", "[", "]"), ('!', "i8", "tuple<", ">"), ('#', "loc(unknown)", "loc(fused[", "])")]
    {
        let doubling =
            |level: usize| format!("{sigil}a{} = {open}{sigil}a{level}, {sigil}a{level}{close}\n", level + 1);
        let text = format!("{sigil}a0 = {first}\n{}", (0..100).map(doubling).collect::<String>());
        assert!(error(&text).contains("stand for more than 64 MiB"));
    }
}

#[test]
fn rank() {
    let text = |rank| carrier(&format!("dense<{}> : tensor<{}i8>", nest("[", "1", "]", rank), "1x".repeat(rank)));
    reprint(&text(MAX_RANK), &PrintOptions::default());
    assert!(error(&text(MAX_RANK + 1)).contains("at most 256 dimensions"));
}
