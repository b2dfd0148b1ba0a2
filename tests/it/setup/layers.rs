//! The rules of the source tree's layout.

use std::path::Path;

use regex::Regex;

/// Each source file's path under `src/`, and its text without comments.
pub fn sources() -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let paths = ignore::Walk::new(&root).map(|entry| entry.unwrap().into_path());
    let read = |path: std::path::PathBuf| {
        let text = std::fs::read_to_string(&path).unwrap();
        let code =
            text.lines().filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n");
        (path.strip_prefix(&root).unwrap().to_str().unwrap().to_owned(), code)
    };
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).map(read).collect()
}

/// The first name of each path from `crate::`, also inside braces.
fn modules_used(code: &str) -> Vec<String> {
    let mut modules = Vec::new();
    for rest in code.split("crate::").skip(1) {
        let mut depth = 0;
        let mut starts = vec![0];
        for (at, c) in rest.char_indices().take_while(|_| rest.starts_with('{')) {
            depth += i32::from(c == '{') - i32::from(c == '}');
            match (depth, c) {
                (0, _) => break,
                (1, '{' | ',') => starts.push(at + 1),
                _ => {}
            }
        }
        let name =
            |start: usize| rest[start..].trim_start().chars().take_while(|c| c.is_alphanumeric()).collect();
        modules.extend(starts.into_iter().map(name).filter(|name: &String| !name.is_empty()));
    }
    modules
}

#[test]
fn each_folder_uses_only_those_below_it() {
    assert_eq!(modules_used("use crate::{\n    a::{b, c},\n    d,\n}; crate::e::f(g, h)"), ["a", "d", "e"]);
    let lib = include_str!("../../../src/lib.rs").lines();
    let layers: Vec<_> = lib.filter_map(|line| line.strip_prefix("pub mod ")?.strip_suffix(';')).collect();
    let level = |name: &str| layers.iter().position(|layer| *layer == name);

    let mut upward = Vec::new();
    for (path, code) in sources() {
        let Some(own) = path.split(['/', '.']).next().and_then(level) else { continue };
        let used = modules_used(&code).into_iter().filter(|used| level(used).is_some_and(|used| used < own));
        upward.extend(used.map(|used| format!("{path} uses {used}")));
    }
    assert_eq!(upward, [""; 0]);
}

#[test]
fn processes_and_git_each_start_in_one_folder() {
    for (folder, start) in [
        ("process/", r"process::Command\b|\bCommand::new\([^)]*\)\s*\.(args?|spawn|output|status)\("),
        ("git/", GIT_COMMAND),
    ] {
        let start = Regex::new(start).unwrap();
        let mut starters = sources();
        starters.retain(|(path, code)| start.is_match(code) && !path.starts_with(folder));
        assert_eq!(starters.iter().map(|(path, _)| path.as_str()).collect::<Vec<_>>(), [""; 0]);
    }
}

/// The ways to get a git command line: by the program's name, or from one of `git/`'s builders.
const GIT_COMMAND: &str = r#"Cmd::(new\(\s*"git"|shell\(\s*(&format!\(\s*)?"git )|[.:]git(_in\w*)?\("#;

#[test]
fn git_lends_no_command_line_to_other_folders() {
    let command = Regex::new(GIT_COMMAND).unwrap();
    for code in [r#"Cmd::new("git")"#, r#"Cmd::shell("git gc")"#, r#"repo.git(["gc"])"#] {
        assert!(command.is_match(code), "{code}");
    }
    let lender = Regex::new(r"pub(\(crate\))? fn [^{]*-> [^{]*\bCmd\b").unwrap();
    assert!(lender.is_match("pub fn git(&self) -> Result<Cmd> {"));
    let mut lenders = sources();
    lenders.retain(|(path, code)| path.starts_with("git/") && lender.is_match(code));
    assert_eq!(lenders.iter().map(|(path, _)| path.as_str()).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn one_module_changes_a_tasks_state() {
    let assignment = Regex::new(r"\b(task|parent|child|old|review)\.state\b[^;{=]*[^=!<>]= ").unwrap();
    assert!(assignment.is_match("(task.state, task.failures) = (State::Open, 0);"));
    assert!(!assignment.is_match("if task.state == other.state {"));
    let mut assigners = sources();
    assigners.retain(|(_, code)| assignment.is_match(code));
    assert_eq!(assigners.iter().map(|(path, _)| path.as_str()).collect::<Vec<_>>(), [""; 0]);
}
