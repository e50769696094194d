//! `explain` and `--remarks` account for every outermost loop.

use serde_json::Value;

use crate::harness::Folder;

const PROGRAM: &str = "\
func.func @main() {
  affine.for %i = 0 to 100 {
  }
  affine.for %i = 0 to 2 {
    vector.print %i : index
  }
  return
}
func.func @clear(%m: memref<?x?xf32>, %n: index) {
  affine.for %i = 0 to %n {
    func.call @clear_row(%m, %i) : (memref<?x?xf32>, index) -> ()
  }
  return
}
func.func private @clear_row(%m: memref<?x?xf32>, %i: index) {
  %zero = arith.constant 0.0 : f32
  affine.for %j = 0 to 64 {
    memref.store %zero, %m[%i, %j] : memref<?x?xf32>
  }
  return
}
";

fn outcomes(flags: &str) -> Vec<String> {
    let printed = Folder::with(&[("a.mlir", PROGRAM)]).run(&format!("explain a.mlir --json {flags}")).succeeds();
    let nests: Vec<Value> = serde_json::from_str(&printed).unwrap();
    let line = |nest: &Value| format!("{} {} {}", nest["location"]["line"], nest["function"], nest["outcome"]);
    nests.iter().map(|nest| line(nest).replace('"', "")).collect()
}

#[test]
fn loops_that_never_reach_the_optimiser_have_remarks() {
    assert_eq!(
        outcomes("--always"),
        ["2 main dissolved", "4 main unchanged", "10 clear optimised", "17 clear_row dissolved"]
    );
    assert_eq!(
        outcomes("-O0"),
        ["2 main unchanged", "4 main unchanged", "10 clear unchanged", "17 clear_row unchanged"]
    );
}

#[test]
fn remarks_are_shown_only_on_request_and_even_when_cached() {
    let folder = Folder::with(&[("a.mlir", PROGRAM)]);
    let explained = folder.run("explain a.mlir --always").succeeds();
    let phrases = ["a.mlir:2:3: remark: nest in @main removed", "inlined into the nest on line 10", "%j = 0 to 64"];
    assert!(phrases.iter().all(|phrase| explained.contains(phrase)), "{explained}");
    let printed = folder.run("run a.mlir --always").succeeds();
    assert_eq!(folder.run("run a.mlir --always --remarks").ends(0, &phrases), printed);
}

#[test]
fn a_matrix_product_is_blocked_vectorised_and_threaded() {
    let folder = Folder::with(&[("a.mlir", include_str!("../../../../examples/matmul.mlir"))]);
    let steps = |flags: &str| {
        let printed = folder.run(&format!("explain a.mlir --json {flags}")).succeeds();
        let nest = serde_json::from_str::<Vec<Value>>(&printed).unwrap().remove(0);
        assert_eq!([&nest["function"], &nest["outcome"]], ["matmul", "optimised"]);
        let has = |kind: &str| nest["steps"].as_array().unwrap().iter().any(|step| step["kind"] == kind);
        ["blocked", "vectorised", "threaded"].map(has)
    };
    assert_eq!(steps(""), [true, true, true]);
    assert_eq!(steps("--no-threads"), [true, true, false]);
}

#[test]
fn a_loop_that_runs_once_leaves_its_inner_loops() {
    let text =
        "func.func @f() {\naffine.for %i = 0 to 1 {\naffine.for %j = 0 to 9 { vector.print %j : index } }\nreturn }";
    let explained = Folder::with(&[("a.mlir", text)]).run("explain a.mlir").succeeds();
    let phrases = ["a.mlir:2:1: remark: nest in @f dissolved: this loop runs once", "a.mlir:3:1: remark"];
    assert!(phrases.iter().all(|phrase| explained.contains(phrase)), "{explained}");
}

/// The text between the tags of a page, with one space for each run of them.
fn words_of(page: &str) -> String {
    let texts = page.split('<').filter_map(|part| Some(part.split_once('>')?.1.trim()));
    texts.filter(|text| !text.is_empty()).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_page_shows_source_dependences_and_tiles() {
    let c = "void sweep(int n, double a[n][n]) {
  for (int i = 1; i < n; i++)
    for (int j = 0; j < n - 2; j++)
      a[i][j] += a[i - 1][j + 2];
}
void scan(int n, double *a) {
  for (int i = 2; i < n; i++)
  {
    a[i] = a[i - 1] * a[i - 2];
  }
  a[0] = 7;
}
void product(int n, float a[n][n], float b[n][n], float c[n][n]) {
  for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int k = 0; k < n; k++) c[i][j] += a[i][k] * b[k][j];
}
";
    let folder = Folder::with(&[("a.c", c)]);
    folder.run("explain a.c --html -o a.html").succeeds();
    let (page, words) = (folder.read("a.html"), words_of(&folder.read("a.html")));
    for phrase in [
        "Loop nests: 2 of 3 optimised",
        "Lines Arrays in common i j 4 → 4 a 1 -2",
        "scan, line 7: unchanged 7 for (int i = 2; i &lt; n; i++) 8 { 9 a[i] = a[i - 1] * a[i - 2]; 10 } each iteration",
        "Lines Arrays in common i 9 → 9 a 1 to 2",
        "Lines Arrays in common i j k 14 → 14 c 0 0 1",
        "CPU tiles of ",
    ] {
        assert!(words.contains(phrase), "no {phrase:?} in {words}");
    }
    // One down and two to the left.
    assert!(page.contains(" -48 24\"") && page.contains("class=\"blamed\"><span>9<"), "{page}");
}

#[test]
fn the_page_counts_the_buffers_that_are_alive_together() {
    let text = "func.func private @use(memref<?xf32>, memref<?xf32>)
func.func @f(%n: index) -> memref<?xf32> {
  %a = memref.alloc() : memref<1000xf32>
  %b = memref.alloc() : memref<2000xf32>
  %x = memref.cast %a : memref<1000xf32> to memref<?xf32>
  %y = memref.cast %b : memref<2000xf32> to memref<?xf32>
  call @use(%x, %y) : (memref<?xf32>, memref<?xf32>) -> ()
  %c = memref.alloc() : memref<4000xf32>
  %z = memref.cast %c : memref<4000xf32> to memref<?xf32>
  call @use(%z, %y) : (memref<?xf32>, memref<?xf32>) -> ()
  %d = memref.alloc(%n) : memref<?xf32>
  return %d : memref<?xf32>
}";
    let words = words_of(&Folder::with(&[("a.mlir", text)]).run("explain a.mlir -O0 --html").succeeds());
    for phrase in ["24000 bytes and 1 of a size", "3: %a memref&lt;1000xf32&gt; freed at line 7", "returned at line 12"]
    {
        assert!(words.contains(phrase), "no {phrase:?} in {words}");
    }
}

#[test]
fn names_and_source_stay_text_in_the_page() {
    let markup = "</script><img src='x'>\\22</style></title><!-- é";
    let text =
        PROGRAM.replace("@clear(", &format!("@\"{markup}\"(")).replace("to %n {", &format!("to %n {{ // {markup}"));
    let page = Folder::with(&[("<b>.mlir", &text)]).run("explain '<b>.mlir' --html").succeeds();
    assert!(
        page.contains("&lt;/script&gt;&lt;img src='x'&gt;&quot;&lt;/style&gt;") && page.contains("&lt;b&gt;.mlir"),
        "{page}"
    );
    assert!(["<img", "script>", "<!--", "http"].iter().all(|tag| !page.contains(tag)), "{page}");
}
