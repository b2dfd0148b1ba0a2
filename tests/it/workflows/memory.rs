//! Remembering, editing and compacting.

use git_ralph::workflow::memory::{from_markdown, to_markdown};
use serde_json::json;

use super::cast::{Cast, has};
use crate::support::Project;

#[test]
fn what_an_agent_learns_reaches_every_feature_at_once() {
    let cast = Cast::new();
    cast.does("dev.1", "echo x >a; git ralph remember --heading integration 'The mock needs port 81'");
    cast.returns("dev.1", json!({ "learnings": ["Never trust the clock"] }));
    for feature in ["one", "two"] {
        cast.add(&["Work", "--feature", feature]);
        cast.ralph(&["run", feature]).ok();
    }
    cast.told(
        "dev.2",
        &["## Pitfalls\n\n- Never trust the clock", "## Integration notes\n\n- The mock needs port 81"],
    );
}

#[test]
fn an_edit_replaces_what_was_shown_and_a_bad_one_loses_nothing() {
    let project = Project::with(&[]);
    project.ralph(&["remember", "Old advice"]).ok();
    project.ralph(&["remember", " "]).exits(2);
    project.ralph(&["remember", "--heading", "gossip", "x"]).exits(2).stderr_says("use pitfalls");
    let editing = |script: &str| {
        project.write(project.scratch("editor"), &format!("#!/bin/sh\n{script}"));
        project
            .with_env("GIT_EDITOR", project.scratch("editor"))
            .with_env("TMPDIR", project.scratch(""))
            .ralph(&["memory", "--edit"])
    };
    editing("echo '## Gossip' > $1")
        .exits(1)
        .stderr_says("line 1: 'Gossip' is not one of the four headings")
        .stderr_says("your text is kept in");
    editing("echo > $1; exit 1").exits(1);
    editing("git ralph remember Meanwhile; printf '## Conventions\\n- New advice\\n' > $1").ok();

    assert_eq!(
        project.ralph(&["memory"]).out(),
        "## Pitfalls\n\n- Meanwhile\n\n## Conventions\n\n- New advice"
    );
    assert_eq!(project.json(&["memory", "--forgotten"])[0]["text"], "Old advice");
}

#[test]
fn the_text_form_reads_back_however_it_is_saved() {
    let clean = "## Pitfalls\n\n- One\n  # not a heading\n  - nor a lesson\n- Two\n\n## Architecture decisions\n\n- Three";
    let lessons = from_markdown(clean).unwrap();
    assert_eq!(lessons.len(), 3);
    assert_eq!(to_markdown(lessons.iter(), false), clean);
    let saved =
        format!("# Memory\n\n\n{}\n\n", clean.replace("\n- ", "\n* ").replace("Pitfalls", "PITFALLS:"));
    for (plain, other) in [("\n", "\r\n"), ("\n", "\r"), (" Two", "\u{a0}Two"), ("## ", "##\u{a0}")] {
        assert_eq!(from_markdown(&saved.replace(plain, other)).unwrap(), lessons, "{other:?}");
    }
}

#[test]
fn a_memory_past_its_size_is_cut_in_prompts_and_then_rewritten() {
    let cast = Cast::new();
    for number in 0..9 {
        cast.ralph(&["remember", &format!("Lesson {number} {}", "x".repeat(2000))]).ok();
    }
    cast.returns("compact.1", json!({ "summary": "Nothing is worth keeping." }));
    cast.does("compact.2", "git ralph remember 'Learnt meanwhile'");
    cast.returns("compact.2", json!({ "learnings": [{ "heading": "conventions", "text": "Avoid x" }] }));
    cast.add(&["Work", "--feature", "f"]);
    cast.go().ok();

    assert_eq!(cast.calls(), "dev compact compact");
    assert!(!cast.prompt("dev.1").contains("Lesson 0") && cast.prompt("dev.1").contains("Lesson 8"));
    cast.told("compact.2", &["Lesson 0", "would erase the memory"]);
    assert_eq!(
        cast.ralph(&["memory"]).out(),
        "## Pitfalls\n\n- Learnt meanwhile\n\n## Conventions\n\n- Avoid x"
    );
    has(&cast.ralph(&["memory", "--forgotten"]).out(), &["Lesson 0", "Lesson 8"]);
}

#[test]
fn the_tenth_finished_feature_brings_a_compaction() {
    let cast = Cast::new();
    for lesson in ["One", "Two"] {
        cast.ralph(&["remember", lesson]).ok();
    }
    cast.returns("compact", json!({ "learnings": ["Both"] }));
    for feature in 0..11 {
        cast.ralph(&["run", &format!("f{feature}"), "-m", "Work"]).ok();
    }
    assert_eq!(cast.calls(), format!("{}compact dev", "dev ".repeat(10)));
}
