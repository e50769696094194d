//! Turns the program's names and strings, which may hold any bytes, into C.

use std::fmt::Write;

/// What generated code, the run time or the C compiler's own code may call, apart from the math functions. Exporting a
/// function under one of these names would capture those calls.
const CALLED: &str = "abort aligned_alloc bcmp calloc clock_gettime close dladdr dlopen dlsym exit fclose fdopen \
    fegetenv feraiseexcept ferror fesetenv fetestexcept fflush fileno fopen fprintf fputc fputs fread free fstat \
    fwrite getcontext getenv getpid main makecontext malloc memalign memcmp memcpy memmove memset mkdir mkstemp mmap \
    mprotect munmap open pipe2 posix_memalign printf putc putchar puts qsort read readv realloc rename sigdelset \
    sigfillset snprintf strcasestr strchr strcmp strcspn strlen strrchr strtol strtoul swapcontext syscall unlink \
    vfprintf vsnprintf writev";

/// The variables of the C library, and the functions of it that OpenMP's library and the drivers of devices call.
const SHARED_WITH_LIBRARIES: &str = "atexit atoi closedir dlclose dlerror environ errno getpagesize gettimeofday ioctl \
    memchr opendir optarg optind readdir sched_getaffinity sched_yield secure_getenv sigaction sprintf sscanf stderr \
    stdin stdout strcasecmp strcat strcpy strdup strerror strncasecmp strncat strncmp strncpy strndup strnlen strspn \
    strstr strtod strtok strtoll strtoull sysconf write";

/// The functions of libm that may be called, each also with an `f` after it.
const MATH: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 expm1 fabs \
    floor fma fmax fmin fmod log log10 log1p log2 nearbyint pow rint round roundeven sin sincos sinh sqrt tan tanh \
    trunc";

/// The keywords of C and C++, and the lower-case macros of their compilers and common headers.
const KEYWORDS: &str = "alignas alignof and and_eq asm assert auto bitand bitor bool break case catch char class \
    co_await co_return co_yield compl complex concept const const_cast consteval constexpr constinit continue decltype \
    default delete do double dynamic_cast else enum errno explicit export extern false float for friend goto i386 if \
    imaginary inline int linux long mutable namespace new noexcept noreturn not not_eq nullptr offsetof operator or \
    or_eq private protected public register reinterpret_cast requires restrict return short signed sizeof static \
    static_assert static_cast std stderr stdin stdout struct switch template this thread_local throw true try typedef \
    typeid typename typeof typeof_unqual union unix unsigned using virtual void volatile while xor xor_eq";

fn is_listed(list: &str, name: &str) -> bool {
    list.split(' ').any(|word| word == name)
}

/// Whether the back end or the run time names its own symbols like this.
pub fn is_ours(symbol: &str) -> bool {
    symbol.starts_with("lw_") || symbol.starts_with("loopwright_")
}

/// Whether a function must not be exported under this symbol.
pub fn is_reserved(symbol: &str) -> bool {
    is_ours(symbol)
        || ["_", "pthread_", "omp_", "GOMP_", "llvm."].iter().any(|prefix| symbol.starts_with(prefix))
        || is_listed(CALLED, symbol)
        || is_listed(SHARED_WITH_LIBRARIES, symbol)
        || is_in_libm(symbol)
}

/// Whether this is one of the math functions that generated code may call.
pub fn is_in_libm(symbol: &str) -> bool {
    is_listed(MATH, symbol) || symbol.strip_suffix('f').is_some_and(|stem| is_listed(MATH, stem))
}

/// Whether C or C++ gives this identifier a meaning of its own.
pub fn is_keyword(identifier: &str) -> bool {
    is_listed(KEYWORDS, identifier) || identifier.ends_with("_t")
}

/// `name` with an underscore for each byte that cannot stand in an identifier. It may start with a digit.
pub fn identifier_part(name: &[u8]) -> String {
    name.iter().map(|&byte| if byte.is_ascii_alphanumeric() { char::from(byte) } else { '_' }).collect()
}

/// `name` as a symbol, if every assembler takes it without quotes.
pub fn symbol(name: &[u8]) -> Option<&str> {
    let is_letter = |c: char| c.is_ascii_alphabetic() || c == '_';
    let text = str::from_utf8(name).ok()?;
    (text.starts_with(is_letter) && text.chars().all(|c| is_letter(c) || c.is_ascii_digit() || ".$".contains(c)))
        .then_some(text)
}

/// A C string literal of these bytes.
pub fn string(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len() + 2);
    text.push('"');
    for (index, &byte) in bytes.iter().enumerate() {
        if index > 0 && index % 1024 == 0 {
            text.push_str("\"\n\"");
        }
        match byte {
            b'\n' => text.push_str("\\n"),
            // A question mark could start a trigraph.
            b' '..=b'~' if !b"\"\\?".contains(&byte) => text.push(char::from(byte)),
            _ => write!(text, "\\{byte:03o}").expect("a string takes any text"),
        }
    }
    text.push('"');
    text
}

fn is_in_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// The identifiers, keywords and numbers of generated code.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character| !is_in_word(character))
}

pub fn replace_words(text: &str, replacement: impl Fn(&str) -> Option<String>) -> String {
    let replaced = |piece: &str| {
        let (word, rest) = piece.split_at(piece.trim_end_matches(|character| !is_in_word(character)).len());
        replacement(word).unwrap_or_else(|| word.into()) + rest
    };
    text.split_inclusive(|character| !is_in_word(character)).map(replaced).collect()
}
