//! Reads the arguments that stand in `@FILE`, as gcc and clang do.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

/// gcc gives up at as many, which ends a file that names itself.
const MOST_FILES: usize = 2000;

/// `word`, or what it stands for. It is `None` if a file cannot be read, or could be read only once.
pub fn expand(word: &OsStr) -> Option<Vec<OsString>> {
    let (mut pending, mut words, mut files) = (vec![word.to_owned()], Vec::new(), 0);
    while let Some(word) = pending.pop() {
        let Some(name) = word.as_bytes().strip_prefix(b"@") else {
            words.push(word);
            continue;
        };
        let path = Path::new(OsStr::from_bytes(name));
        files += 1;
        if files == MOST_FILES || !path.is_file() {
            return None;
        }
        pending.extend(split(&fs::read(path).ok()?).into_iter().rev());
    }
    Some(words)
}

/// White space parts words, either kind of quote joins them, and a backslash escapes any byte, even within quotes.
fn split(text: &[u8]) -> Vec<OsString> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    let mut bytes = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text).iter().copied();
    while let Some(byte) = bytes.next() {
        if quote.is_none() && (byte.is_ascii_whitespace() || byte == b'\x0b') {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match byte {
            b'\\' => word.extend(bytes.next()),
            _ if quote == Some(byte) => quote = None,
            b'\'' | b'"' if quote.is_none() => quote = Some(byte),
            _ => word.push(byte),
        }
    }
    words.into_iter().chain(word).map(OsString::from_vec).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_and_backslashes_join_words() {
        assert_eq!(split(b" -O2\r\n'a b'.c -DS=\"it's\\\"\" c\\ d '' "), ["-O2", "a b.c", "-DS=it's\"", "c d", ""]);
    }

    #[test]
    fn a_file_that_names_itself_is_left_to_the_host() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let word = format!("@{}", file.path().display());
        fs::write(&file, &word).unwrap();
        assert_eq!(expand(word.as_ref()), None);
    }
}
