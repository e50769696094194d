//! The pages on passes name every pass and option, their examples are true, and no page has a broken link.
//!
//! An example is a block of MLIR whose first line is `// loopwright opt FLAGS`. The next block is what that prints
//! within the module, with each map in its place. There a line `...` stands for any lines.

use std::fs;
use std::path::Path;

use crate::harness::Folder;

fn page(name: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs").join(name)).unwrap()
}

/// `passes.md` and the pages that its table of passes links to, one after another.
fn pages() -> String {
    let index = page("passes.md");
    let rows = index.lines().filter(|line| line.starts_with("| [`"));
    let mut names: Vec<_> = rows.filter_map(|row| row.split_once("](")?.1.split(['#', ')']).next()).collect();
    names.retain(|name| !name.is_empty());
    names.sort_unstable();
    names.dedup();
    names.into_iter().map(page).fold(index.clone(), |all, next| all + &next)
}

/// The flags, the input and the output of each.
fn examples(pages: &str) -> Vec<(&str, &str, &str)> {
    let blocks: Vec<_> = pages.split("```mlir\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    let example =
        |at: usize| Some((blocks[at].lines().next()?.strip_prefix("// loopwright opt ")?, blocks[at], blocks[at + 1]));
    (0..blocks.len()).filter_map(example).collect()
}

fn is_match(expected: &[&str], actual: &[&str]) -> bool {
    match expected.split_first() {
        None => actual.is_empty(),
        Some((first, rest)) if first.trim() == "..." => {
            (0..=actual.len()).any(|skipped| is_match(rest, &actual[skipped..]))
        }
        Some((first, rest)) => actual.first() == Some(first) && is_match(rest, &actual[1..]),
    }
}

#[test]
fn the_examples_are_true() {
    for (flags, input, expected) in examples(&pages()) {
        let printed =
            Folder::with(&[("a.mlir", input)]).run(&format!("opt a.mlir --mlir-print-local-scope {flags}")).succeeds();
        let actual: Vec<_> = printed.lines().filter_map(|line| line.strip_prefix("  ")).collect();
        assert!(is_match(&expected.lines().collect::<Vec<_>>(), &actual), "{flags} prints\n{}", actual.join("\n"));
    }
}

#[test]
fn each_pass_has_a_row_its_options_and_an_example() {
    let (index, pages, help) = (page("passes.md"), pages(), Folder::with(&[]).run("opt --help").succeeds());
    let shown: Vec<_> = examples(&pages).into_iter().flat_map(|(flags, ..)| flags.split([' ', '='])).collect();
    let passes =
        help.split_once("\nPasses:\n").unwrap().1.lines().take_while(|line| line.is_empty() || line.starts_with(' '));
    let mut missing = Vec::new();
    for line in passes.map(str::trim) {
        if let Some(flag) = line.strip_suffix("[=<OPTIONS>]") {
            missing.extend((!index.contains(&format!("`{}`", &flag[2..]))).then(|| format!("a row for {flag}")));
            missing.extend((!shown.contains(&flag)).then(|| format!("an example of {flag}")));
        } else if let Some((option, _)) = line.split_once('=').filter(|(name, _)| !name.contains(' ')) {
            missing.extend((!pages.contains(&format!("`{option}`"))).then(|| format!("the option {option}")));
        }
    }
    assert!(missing.is_empty(), "the pages lack {}", missing.join(", "));
}

/// The anchor that a heading gets.
fn anchor(heading: &str) -> String {
    let kept =
        heading.trim_start_matches('#').trim().chars().filter(|&each| each.is_alphanumeric() || " -_".contains(each));
    kept.collect::<String>().to_lowercase().replace(' ', "-")
}

#[test]
fn links_lead_somewhere_and_the_readme_to_every_page() {
    let (docs, readme) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs"), page("../README.md"));
    let mut names: Vec<_> =
        docs.read_dir().unwrap().map(|item| item.unwrap().file_name().into_string().unwrap()).collect();
    names.retain(|name| name.ends_with(".md"));
    names.iter().for_each(|name| assert!(readme.contains(&format!("(docs/{name})")), "the README lacks {name}"));
    for name in names.iter().map(String::as_str).chain(["../README.md", "../ARCHITECTURE.md"]) {
        let prose: String = page(name).split('`').step_by(2).collect();
        for link in
            prose.split("](").skip(1).filter_map(|rest| rest.split(')').next()).filter(|link| !link.contains(':'))
        {
            let (file, part) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { docs.join(name) } else { docs.join(name).with_file_name(file) };
            let has_part = |text: String| text.lines().any(|line| line.starts_with('#') && anchor(line) == part);
            let is_there =
                if part.is_empty() { target.exists() } else { fs::read_to_string(target).is_ok_and(has_part) };
            assert!(is_there, "{name} links to {link}");
        }
    }
}
