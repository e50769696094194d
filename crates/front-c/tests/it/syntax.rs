//! What the parser reads, and what it says of the rest.

use loopwright_front_c::Unit;

use crate::harness::{Program, outcomes, parse, target};

const LOOP: &str = "void last(int *a) { for (int i = 0; i < 9; i++) a[i] = i; }";

/// Checks that a loop after `text` is still found and lowered.
#[track_caller]
fn reads(text: &str, macros: &str) {
    let text = format!("{text}\n{LOOP}");
    let (region, outcome) = outcomes(&parse(&text, &target(macros, &[]))).pop().unwrap();
    assert!(region.function == "last" && outcome.is_ok(), "{text}");
}

#[test]
fn declarations_of_every_shape() {
    for text in [
        "void (*signal(int, void (*)(int)))(int); int (*(*table[3])(void))[4], ((x));",
        "typedef int T; void f(int (T), T T); struct s { T T; unsigned T2 : 3, : 0; T : 2; };",
        "typedef int T; void f(void) { unsigned T = 1; T * 2; { typedef char T; T *p; } T: goto T; }",
        "typedef int T; enum { A = sizeof(T) }; void f(void) { enum { T }; T + 1; }",
        "main(argc, argv) char **argv; { return 0; } x; static y = 1; int f(a, b) register a; { return a; };;",
        "void f(int n, int a[static const n], int b[*][*], int c[__restrict]); void g(int n; int a[n], int n);",
        "extern int f(void) __asm__(\"\" \"g\") __attribute__((nothrow, , format(printf, 1, 2))); __asm__(\".text\");",
        "__attribute__((a)) int __attribute__((b)) *__attribute__((c)) (__attribute__((d)) x), __attribute__((e)) y;",
        "struct __attribute__((packed)) s { __extension__ union { int a; }; _Static_assert(1, \"\"); int b }; struct e {};",
        "enum e { A __attribute__((deprecated)) = 1, B, }; _Alignas(long) _Thread_local _Atomic(int) x; _Atomic int y;",
        "typedef float _Float32; _Complex _Float32 z; _Float128 q; unsigned __int128 u; __builtin_va_list v;",
        "struct p { int x[9]; } p = { .x[0 ... 3] = 1, .x = { [4] 2 }, x: { 1, }, }, q = {};",
        "int a<:3:> = <%1%>, \\u00e9t\\U000000e9, \u{3c0}, $d; char *s = \"\u{e9}\\\"#\" u8\"x\" R\"(\")\"; int c = '\\'';",
        "#define X \"\n#ident \"v\"\n#line 7\n# 9 \"a\\\\b.c\" 1 3\n/* '\n */ // \"\n# 3 \"c.c\" 2",
    ] {
        reads(text, "");
    }
}

#[test]
fn statements_and_expressions_of_gnu_c() {
    for body in [
        "__label__ out; static void *to[] = { &&out }; goto *to[0]; out: __attribute__((unused));",
        "switch (n) case 1 ... 3: default: n++; switch (n) { case 'a': __attribute__((fallthrough)); case 2: }",
        "asm volatile goto (\"\" : [out] \"=r\" (n) : \"0\" (n + 1) : \"cc\" : done); asm (\"\" ::: \"memory\"); done: ;",
        "auto int inner(int); int inner(int m) { return m + n; } n = inner(n) ?: __extension__ ({ typeof(n) m = n; m; });",
        "n = __builtin_va_arg(list, struct { int a; } *)->a + __builtin_offsetof(struct { int b[2]; }, b[n]);",
        "n = sizeof (int){1} + sizeof(int) * _Alignof n + (int[]){1}[0] + __real__ n + (n)++ - -n + 1.e+1 + 0xep+1;",
        "n = _Generic(n, int: 1, struct s *: 2, default: 3); if (n) here: n++; else there: { }",
    ] {
        reads(&format!("void f(int n) {{ {body} }}"), "");
    }
}

#[test]
fn keywords_follow_the_standard() {
    let c23 = "[[nodiscard, gnu::aligned(8)]] constexpr bool b [[maybe_unused]] = true; enum e : unsigned char { A };
        alignas(8) thread_local typeof_unqual(b) c; static_assert(1'000); _BitInt(7) d; void f(...) { [[likely]] l: int x; auto y = nullptr; }";
    reads(c23, "#define __STDC_VERSION__ 202311L\n");
    reads(
        "int asm, typeof, inline, restrict, bool, alignas, true;",
        "#define __STRICT_ANSI__ 1\n#define __STDC_VERSION__ 0\n",
    );
}

#[test]
fn system_headers() {
    let headers = "assert complex ctype errno fenv inttypes math pthread setjmp signal stdarg stdatomic stdio stdlib \
                   string tgmath threads time unistd wchar sys/socket sys/stat";
    let mut source: String = headers.split(' ').map(|name| format!("#include <{name}.h>\n")).collect();
    source += "#ifdef __x86_64__\n#include <immintrin.h>\n#endif\n";
    let program = Program::new(source + LOOP, &["-O2", "-D_GNU_SOURCE", "-D_FORTIFY_SOURCE=2"]);
    program.with_unit(|unit| {
        assert!(matches!(outcomes(unit)[..], [(_, Ok(_))]));
    });
}

#[test]
fn a_body_that_cannot_be_read_costs_only_its_own_loops() {
    let text = format!("# 1 \"a.c\"\ntypedef int T;\nvoid f(int T) {{\n  for (;;) {{ T = @; }}\n}}\nT x;\n{LOOP}");
    let unit = Unit::parse(text.as_bytes(), &target("", &[]), &|_| None).unwrap();
    let [remark] = &unit.unparsed()[..] else { panic!() };
    assert!(remark.message.ends_with("expected an expression, found `@`"));
    assert_eq!(remark.position.map(|position| (position.line, position.column)), Some((3, 18)));
    assert!(matches!(outcomes(&unit)[..], [(_, Ok(_))]));
}

#[test]
fn an_error_at_file_scope_is_located() {
    let error = Unit::parse(b"# 5 \"caf\\303\\251.c\"\nint a;\nint b c;", &target("", &[]), &|_| None).err().unwrap();
    let position = error.position.unwrap();
    assert_eq!(
        (position.file.as_str(), position.line, &error.message[..]),
        ("caf\u{e9}.c", 6, "expected `;`, found `c`")
    );
}

#[test]
fn columns_are_those_of_the_file_as_it_was_saved() {
    let source = b"\xef\xbb\xbfvoid f(int *\xc3\xa9)  {  for (;;)   g(\"\xe9\"); /* \xe9 */ }\r\n";
    Program::new(source, &[]).with_unit(|unit| {
        let [(region, Err(obstacle))] = &outcomes(unit)[..] else { panic!() };
        assert_eq!((region.nests[0].column, obstacle.position.unwrap().column), (21, 32));
    });
}
