//! The demo and the tutorial, run as a reader would, and the links between pages.

use std::{fs, path::Path};

use pulldown_cmark::{Event, Parser, Tag};

use crate::support::{BINARY, Project};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[test]
fn the_demo_catches_its_agent_twice_and_then_lands_both_tasks() {
    let project = Project::nothing();
    // The real cargo, since rustup's proxy would look for toolchains in this test's HOME.
    let toolchain = Path::new(env!("CARGO")).parent().unwrap();
    let path = format!("{}:{}", toolchain.display(), project.env["PATH"].display());
    let project =
        project.with_env("PATH", path).with_env("GIT_RALPH", BINARY).with_env("TMPDIR", &project.dir);
    project.run("sh", &[&format!("{ROOT}/fixtures/demo/run.sh")]).ok().says("scripted").says("keeps_digits");

    let demo = project.at(fs::read_dir(&project.dir).unwrap().next().unwrap().unwrap().path().join("slug"));
    let outcomes: Vec<_> = demo.landed().iter().map(|id| demo.outcomes(id)).collect();
    assert_eq!(outcomes, [&["gate_failed", "rejected", "proven"][..], &["proven"]]);
}

#[test]
fn the_tutorial_runs_from_top_to_bottom() {
    let project = Project::nothing();
    let agent = r#"
        if ! grep -q 1:- greet.sh; then
            echo 'echo "Hello, ${1:-world}"' > greet.sh
        elif ! grep -q loud greet.sh; then
            echo 'test "$1" != --loud || { sh greet.sh "$2" | tr a-z A-Z; exit; }' | cat - greet.sh > new
            mv new greet.sh
        else
            grep -q English && echo 'It greets.' > README.md
        fi"#;
    project.git(&["config", "--global", "ralph.agentCommand", agent]);
    let script = super::fenced(include_str!("../../../docs/tutorial.md"), "sh").concat();
    project.run("sh", &["-ex", "-c", &script]).ok();

    let greeter = project.at("greeter");
    assert_eq!(greeter.run("sh", &["greet.sh", "--loud", "Ada"]).ok().out(), "HELLO, ADA");
    assert_eq!(greeter.trailers("main", "Ralph-Task").len(), 4);
}

#[test]
fn every_link_leads_somewhere_and_the_readme_lists_every_page() {
    let root = Path::new(ROOT);
    let readme = fs::read_to_string(root.join("README.md")).unwrap();
    let mut pages = vec![root.join("README.md")];
    for entry in fs::read_dir(root.join("docs")).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if name.ends_with(".md") {
            assert!(readme.contains(&format!("(docs/{name})")), "README.md does not list docs/{name}");
            pages.push(entry.path());
        }
    }
    for page in pages {
        for event in Parser::new(&fs::read_to_string(&page).unwrap()) {
            if let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event {
                let file = page.with_file_name(dest_url.split('#').next().unwrap());
                assert!(dest_url.contains("://") || file.exists(), "{} links to {dest_url}", page.display());
            }
        }
    }
}
