//! Printing, overriding and adding to the data files, and starting a workflow.

use std::{fs, path::Path};

use serde_json::json;

use super::cast::{Cast, has};
use crate::support::Project;

#[test]
fn every_built_in_file_can_be_printed_and_committed_as_an_override() {
    let project = Project::with(&[]);
    let builtin = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/workflow/builtin");
    let files = ignore::Walk::new(&builtin)
        .flatten()
        .filter(|entry| entry.path().is_file() && entry.file_name() != "mod.rs");
    let mut count = 0;
    for file in files {
        let name = file.path().strip_prefix(&builtin).unwrap().to_str().unwrap();
        let text = project.ralph(&["new", "--print", name]).ok().stdout;
        assert_eq!(text, fs::read_to_string(file.path()).unwrap());
        project.write(format!(".git-ralph/{name}"), &format!("\u{feff}{}", text.replace('\n', "\r\n")));
        count += 1;
    }
    project.ralph(&["new", "--list"]).ok().stderr_says("do not apply until they are committed");
    project.commit("Override everything");
    let listing = project.json(&["new", "--list"]);
    assert_eq!(
        listing["files"].as_array().unwrap().iter().filter(|file| file["from_project"] == true).count(),
        count
    );
    assert_eq!(project.json(&["new", "feature", "Greet people"])["tasks"].as_array().unwrap().len(), 7);
}

#[test]
fn a_bad_file_is_refused_with_its_line() {
    let step = "steps:\n  - role: dev\n    title: Do\n";
    let then = |more: &str| format!("{step}{more}");
    let judged = |more: &str| then(&format!("  - role: review\n    title: Judge\n{more}"));
    for (name, text, fault) in [
        ("workflows/w.yaml", then("    titel: x\n"), ":4: unknown field `titel`"),
        ("workflows/w.yml", then("  - role: nobody\n    title: x\n"), ":4: there is no role 'nobody'"),
        ("workflows/w.yaml", then("  - role: dev\n    title: x\n"), ":4: two steps are called 'dev'"),
        ("workflows/w.yaml", then("    after: [dev]\n"), ":4: 'dev' must be listed above 'dev'"),
        ("workflows/w.yaml", then("    log: ../../x.md\n"), ":4: '../../x.md' cannot name a document"),
        ("workflows/w.yaml", then("    approval: true\n"), ":2: there is nothing to approve"),
        (
            "workflows/w.yaml",
            then("    on_fail: { back_to: dev, rounds: 2 }\n"),
            ":4: 'dev' returns no verdict",
        ),
        ("workflows/w.yaml", judged("    on_fail: { back_to: dev }\n"), ":6: missing field `rounds`"),
        (
            "workflows/w.yaml",
            judged("    on_fail: { back_to: pm, rounds: 2 }\n"),
            ":6: there is no step 'pm'",
        ),
        ("workflows/w.yaml", judged("    tasks: { under: dev }\n"), ":6: 'dev' does not come after 'review'"),
        ("workflows/w.yaml", "steps: []\n".into(), ":1: a workflow has from 1 to 100 steps"),
        ("roles/dev.yaml", "description: x\nwrites: everything\n".into(), ":2: unknown variant `everything`"),
        ("roles/dev.yaml", "writes:\u{a0}all\n".into(), ":1: a no-break space follows a colon"),
        ("roles/new.yaml", "writes: all\n".into(), ":1: the role has no prompt"),
        ("prompts/dev.md", "One\n{% if %}\n".into(), ":2: syntax error"),
        ("standards/s.md", "---\npaths: ['a{']\n---\n".into(), ":2: error parsing glob"),
    ] {
        let project = Project::with(&[(&format!(".git-ralph/{name}"), &text)]);
        project
            .ralph(&["new", "feature", "Greet"])
            .exits(1)
            .stderr_says(&format!(".git-ralph/{name}{fault}"));
    }
}

#[test]
fn a_bad_request_adds_nothing() {
    let project = Project::with(&[]);
    project.ralph(&["new", "featrue", "Greet"]).exits(1).stderr_says("use one of decompose, feature, plan");
    project.ralph(&["new", "feature", " "]).exits(2);
    project.ralph(&["new", "plan", "missing.md"]).exits(1).stderr_says("there is no file 'missing.md'");
    project
        .ralph(&["new", "reverse", "x", "--kind", "chore"])
        .exits(1)
        .stderr_says("bug, feature, hotfix, refactor");
    assert_eq!(project.json(&["list", "--all"]), json!([]));

    project.ralph(&["new", "feature", "Greet people"]).ok().stderr_says("git ralph run greet-people");
    project.ralph(&["new", "feature", "Greet people"]).exits(1).stderr_says("already under way");
}

/// The manual's example: each block of YAML or Jinja is the file that its first line names.
#[test]
fn the_custom_workflow_in_the_manual_runs() {
    let cast = Cast::new();
    let page = crate::setup::pages::Page::read("docs/custom-workflows.md");
    for text in [page.blocks("yaml"), page.blocks("jinja")].concat() {
        cast.write(text.split_whitespace().nth(1).unwrap(), &text);
    }
    cast.commit("Add a workflow");
    cast.does("writer.1", "echo 'Greets.' > README.md; touch code.txt");
    cast.does("writer", "echo \"Greets, take $n.\" > README.md; rm -f code.txt");
    cast.fails("fact-check.1", "It does not wave");
    cast.returns("fact-check", json!({ "verdict": "pass" }));
    cast.start("docs", "Explain the greeting");
    cast.go().ok();

    assert_eq!(cast.calls(), "writer writer fact-check writer fact-check");
    cast.told("writer.2", &["code.txt"]);
    cast.told("writer.3", &["It does not wave"]);
    cast.told("fact-check.2", &["+Greets, take 3."]);
    has(&cast.document("facts.md"), &["**Verdict:** pass"]);
}
