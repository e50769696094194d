//! Reads an input file as text, and finds its lines.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::OnceLock;

use loopwright_ir::text::limits::MAX_FILE_BYTES;
use loopwright_ir::{Diagnostic, Name, Position};

use crate::failure::{cannot, error};

const BYTECODE_MAGIC: &[u8] = b"ML\xefR";
/// LLVM's bitcode, plain and in the wrapper that Apple's targets give it.
const BITCODE_MAGICS: [&[u8]; 2] = [b"BC\xc0\xde", b"\xde\xc0\x17\x0b"];
const UTF8_BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

pub struct Source {
    pub name: Name,
    pub text: String,
    line_starts: OnceLock<Vec<usize>>,
}

/// Whether `path` is `-`, which stands for standard input or output.
pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

impl Source {
    pub fn new(name: Name, text: String) -> Self {
        Self { name, text, line_starts: OnceLock::new() }
    }

    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        let name = if is_standard_stream(path) { "<stdin>".into() } else { path.to_string_lossy() };
        let name = Name::new(&name);
        let bytes = read_within_limit(path).map_err(|cause| cannot("read", Path::new(name.as_str()), &cause))?;
        let bytes = bytes.ok_or_else(|| too_large(Path::new(name.as_str())))?;
        Self::from_bytes(name, bytes)
    }

    pub fn from_bytes(name: Name, bytes: Vec<u8>) -> Result<Self, Diagnostic> {
        Ok(Self::new(name, decode(bytes, name)?))
    }

    /// A C file, which may be in any encoding. Each byte that is not UTF-8 becomes one, so that columns stay.
    pub fn for_showing(name: Name, bytes: &[u8]) -> Self {
        let chunks = bytes.strip_prefix(UTF8_BYTE_ORDER_MARK).unwrap_or(bytes).utf8_chunks();
        let text = chunks.map(|chunk| chunk.valid().to_owned() + &"?".repeat(chunk.invalid().len())).collect();
        Self::new(name, text)
    }

    /// The line that `position` is on, without its ending, if it is in this file.
    pub fn line(&self, position: Position) -> Option<&str> {
        let index = position.line.checked_sub(1).filter(|_| position.file == self.name)?;
        let starts = self.line_starts();
        let end = starts.get(index as usize + 1).copied().unwrap_or(self.text.len());
        Some(self.text[*starts.get(index as usize)?..end].trim_end_matches(['\r', '\n']))
    }

    /// The number of the byte at `position`, if that is on a line of this file.
    pub fn offset(&self, position: Position) -> Option<usize> {
        let column = (position.column as usize).saturating_sub(1).min(self.line(position)?.len());
        Some(self.line_starts()[position.line as usize - 1] + column)
    }

    /// Where the byte at `offset` stands.
    pub fn position(&self, offset: usize) -> Position {
        let starts = self.line_starts();
        let line = starts.partition_point(|&start| start <= offset);
        Position { file: self.name, line: line as u32, column: (offset - starts[line - 1] + 1) as u32 }
    }

    fn line_starts(&self) -> &[usize] {
        let after_newlines = || self.text.match_indices('\n').map(|(offset, _)| offset + 1);
        self.line_starts.get_or_init(|| [0].into_iter().chain(after_newlines()).collect())
    }
}

pub fn too_large(path: &Path) -> Diagnostic {
    error(format!("'{}' is larger than {} GiB, the limit for an input file", path.display(), MAX_FILE_BYTES >> 30))
        .with_help("split it into several files")
}

/// The contents of a file that a line marker names, unless reading it could block or take all memory.
pub fn read_ordinary_file(path: &Path) -> Option<Vec<u8>> {
    (path.is_file() && !is_standard_stream(path)).then(|| read_within_limit(path).ok()?)?
}

fn read_within_limit(path: &Path) -> io::Result<Option<Vec<u8>>> {
    let (reader, size): (Box<dyn Read>, u64) = if is_standard_stream(path) {
        (Box::new(io::stdin()), 0)
    } else {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        (Box::new(file), size)
    };
    if size > MAX_FILE_BYTES {
        return Ok(None);
    }
    let mut bytes = Vec::with_capacity(size as usize);
    let count = reader.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    Ok((count as u64 <= MAX_FILE_BYTES).then_some(bytes))
}

fn decode(mut bytes: Vec<u8>, name: Name) -> Result<String, Diagnostic> {
    if bytes.starts_with(BYTECODE_MAGIC) {
        return Err(error(format!("'{name}' is MLIR bytecode, and Loopwright reads only MLIR text"))
            .with_help("convert it with `mlir-opt FILE -o FILE.mlir`"));
    }
    if BITCODE_MAGICS.iter().any(|magic| bytes.starts_with(magic)) {
        return Err(error(format!("'{name}' is LLVM bitcode, and Loopwright reads only LLVM IR text"))
            .with_help("convert it with `llvm-dis FILE -o FILE.ll`, or make it with `clang -S -emit-llvm`"));
    }
    // MLIR text opens with ASCII, so in UTF-16 without a byte order mark every other byte is zero.
    if matches!(bytes[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [(1..), 0, _, 0, ..] | [0, (1..), 0, _, ..]) {
        return Err(error(format!("'{name}' is UTF-16 text, and Loopwright reads UTF-8"))
            .with_help("save it as UTF-8, or convert it with `iconv -f UTF-16 -t UTF-8`"));
    }
    if bytes.starts_with(UTF8_BYTE_ORDER_MARK) {
        bytes.drain(..UTF8_BYTE_ORDER_MARK.len());
    }
    // Lines are counted by LF. Where CR alone ends them, the first comment would swallow the file.
    if !bytes.contains(&b'\n') {
        bytes.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
    }
    String::from_utf8(bytes).map_err(|invalid| {
        let (valid, rest) = invalid.as_bytes().split_at(invalid.utf8_error().valid_up_to());
        let line = valid.iter().filter(|&&byte| byte == b'\n').count() + 1;
        let column = valid.iter().rev().take_while(|&&byte| byte != b'\n').count() + 1;
        let position = Position { file: name, line: line as u32, column: column as u32 };
        Diagnostic::error(Some(position), format!("the byte 0x{:02X} is not valid UTF-8", rest[0]))
            .with_help("if this is MLIR text, save it as UTF-8")
    })
}
