//! `loopwright lsp`, spoken to as an editor does.

use std::io::BufReader;
use std::process::{Child, ChildStdout, Stdio};

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use crate::harness::{Folder, loopwright};

const URI: &str = "file:///d%C3%A9j%C3%A0%20vu.mlir";

struct Editor {
    server: Child,
    replies: BufReader<ChildStdout>,
    text: String,
}

impl Editor {
    fn with(text: &str) -> Self {
        let mut server = loopwright().arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut editor = Self { replies: BufReader::new(server.stdout.take().unwrap()), server, text: text.into() };
        editor.request("initialize", json!({ "capabilities": {} }));
        editor.notify("initialized", json!({}));
        editor.notify("textDocument/didOpen", json!({ "textDocument": { "uri": URI, "text": text } }));
        editor
    }

    fn change(&mut self, text: &str) {
        self.text = text.into();
        let params = json!({ "textDocument": { "uri": URI }, "contentChanges": [{ "text": text }] });
        self.notify("textDocument/didChange", params);
    }

    fn send(&mut self, message: impl Into<Message>) {
        message.into().write(self.server.stdin.as_mut().unwrap()).unwrap();
    }

    fn notify(&mut self, method: &str, params: Value) {
        self.send(Notification::new(method.into(), params));
    }

    fn receive(&mut self, key: &str) -> Value {
        loop {
            let message = json!(Message::read(&mut self.replies).unwrap().expect("the server is alive"));
            if message.get(key).is_some() {
                return message;
            }
        }
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(Request::new(1.into(), method.into(), params));
        self.receive("id")["result"].take()
    }

    fn diagnostics(&mut self) -> Vec<Value> {
        self.receive("method")["params"]["diagnostics"].as_array().unwrap().clone()
    }

    /// Asks about the place where `needle` starts on this line, which counts from 0.
    fn ask(&mut self, method: &str, line: usize, needle: &str) -> Value {
        let before = self.text.lines().nth(line).unwrap().split_once(needle).unwrap().0;
        let position = json!({ "line": line, "character": before.encode_utf16().count() });
        let context = json!({ "includeDeclaration": true });
        let params = json!({ "textDocument": { "uri": URI }, "position": position, "context": context });
        self.request(&format!("textDocument/{method}"), params)
    }

    /// `line:text`
    fn spell(&self, range: &Value) -> String {
        let [line, start, end] = [&range["start"]["line"], &range["start"]["character"], &range["end"]["character"]]
            .map(|number| number.as_u64().unwrap() as usize);
        let units: Vec<_> = self.text.lines().nth(line).unwrap().encode_utf16().collect();
        format!("{line}:{}", String::from_utf16(&units[start..end]).unwrap())
    }

    fn definition(&mut self, line: usize, needle: &str) -> String {
        let location = self.ask("definition", line, needle);
        assert_eq!(location["uri"], URI);
        self.spell(&location["range"])
    }

    fn references(&mut self, line: usize, needle: &str) -> String {
        let locations = self.ask("references", line, needle);
        locations.as_array().unwrap().iter().map(|each| self.spell(&each["range"])).collect::<Vec<_>>().join(" ")
    }

    fn hover(&mut self, line: usize, needle: &str) -> Value {
        self.ask("hover", line, needle)["contents"]["value"].take()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        drop(self.server.stdin.take());
        _ = self.server.wait();
    }
}

const NAMES: &str = r#"#next = affine_map<(i) -> (i + 1)>
!row = memref<8xf32>
memref.global @table : !row
func.func private @"é😀"(%x: index) -> (index, index)
func.func @first(%x: index, %row: !row) -> f32 {
  %pair:2 = call @"é😀"(%x) : (index) -> (index, index)
  cf.br ^define
^use(%y: index):
  %value = affine.load %row[symbol(%x) + symbol(%x) * 2] : !row
  %sum = arith.addi %late, %pair#1 : index
  return %value : f32
^define:
  %late = affine.apply #next(%pair#0)
  cf.br ^use(%late : index)
}
func.func @second(%x: index) -> index {
  %table = memref.get_global @table : !row
  return %x : index
}
module @inner { memref.global @table : memref<f32> }
"other.op"() {to = @inner::@table} : () -> ()
#callee = @second
"#;

#[test]
fn names_lead_to_their_definitions_and_uses() {
    for text in [NAMES.into(), format!("\u{feff}{}", NAMES.replace('\n', "\r\n").replace("  ", "\t"))] {
        let editor = &mut Editor::with(&text);
        assert_eq!(editor.diagnostics(), [(); 0].map(Value::from));
        assert_eq!(editor.references(4, "%x"), "4:%x 5:%x 8:%x 8:%x");
        assert_eq!(editor.references(17, "%x"), "15:%x 17:%x");
        assert_eq!(editor.references(9, "%late"), "9:%late 12:%late 13:%late");
        assert_eq!(editor.definition(9, "%late"), "12:%late");
        assert_eq!(editor.definition(9, "%pair"), "5:%pair");
        assert_eq!(editor.definition(6, "^define"), "11:^define");
        assert_eq!(editor.references(7, "^use"), "7:^use 13:^use");
        assert_eq!(editor.definition(12, "#next"), "0:#next");
        assert_eq!(editor.references(1, "!row"), "1:!row 2:!row 4:!row 8:!row 16:!row");
        assert_eq!(editor.definition(5, "@"), "3:@\"é😀\"");
        assert_eq!(editor.references(16, "@table"), "2:@table 16:@table");
        assert_eq!(editor.references(20, "@table"), "19:@table 20:@table");
        assert_eq!(editor.definition(21, "@second"), "15:@second");
        assert_eq!(editor.ask("definition", 10, "return"), Value::Null);
    }
}

#[test]
fn hovering_shows_types() {
    let editor = &mut Editor::with(NAMES);
    assert_eq!(editor.hover(8, "%row"), "%row : memref<8xf32>");
    assert_eq!(editor.hover(5, "%pair"), "%pair : index, index");
    assert_eq!(editor.hover(13, "^use"), "^use(index)");
    assert_eq!(editor.hover(15, "@second"), "@second : (index) -> index");
    assert_eq!(editor.hover(12, "#next"), "#next = affine_map<(d0) -> (d0 + 1)>");
}

#[test]
fn the_outline_nests_symbols() {
    let editor = &mut Editor::with(NAMES);
    let outline = editor.ask("documentSymbol", 0, "#");
    (1..20).for_each(|count| editor.change(&format!("{NAMES}{}", "%".repeat(count))));
    assert_eq!(editor.ask("documentSymbol", 0, "#"), outline);
    let names: Vec<_> = outline.as_array().unwrap().iter().map(|symbol| symbol["name"].as_str().unwrap()).collect();
    assert_eq!(names, ["#next", "!row", "#callee", "@table", "@é😀", "@first", "@second", "@inner"]);
    assert_eq!(outline[7]["children"][0]["name"], "@table");
    assert_eq!([&outline[5]["range"]["start"]["line"], &outline[5]["range"]["end"]["line"]], [4, 14]);
}

#[test]
fn errors_follow_the_typing_and_remarks_come_after() {
    let text = include_str!("../../../../examples/library/matvec.mlir");
    let editor = &mut Editor::with(&text.replace("mulf %a,", "mulf %missing,"));
    let errors = editor.diagnostics();
    assert_eq!((editor.spell(&errors[0]["range"]), &errors[0]["severity"]), ("12:%missing".into(), &json!(1)));
    assert_eq!(editor.definition(11, "%x"), "2:%x");

    editor.change(text);
    assert!(editor.diagnostics().is_empty());
    let remarks = editor.diagnostics();
    assert_eq!((editor.spell(&remarks[0]["range"]), &remarks[0]["severity"]), ("8:affine.for".into(), &json!(3)));
    assert!(remarks[0]["message"].as_str().unwrap().starts_with("nest in @matvec optimised"), "{remarks:?}");
}

#[test]
fn no_unfinished_text_stops_the_server() {
    let editor = &mut Editor::with("");
    for (end, _) in NAMES.char_indices().skip(1).step_by(3) {
        editor.change(&NAMES[..end]);
        editor.ask("references", 0, "#");
        editor.ask("documentSymbol", 0, "#");
    }
    editor.request("shutdown", Value::Null);
    editor.notify("exit", Value::Null);
    assert!(editor.server.wait().unwrap().success());
}

#[test]
fn without_an_editor_it_says_so() {
    Folder::with(&[]).run("lsp").ends(1, &["only an editor should start"]);
}
