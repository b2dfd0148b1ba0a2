//! What an earlier version stored must open whole.

use std::{fs, os::unix::fs::symlink, path::Path};

use git_ralph::hash::Digest;
use serde_json::Value;

use crate::support::Project;

const FROZEN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/frozen");

/// The home in which `freeze.sh` works.
const FROZEN_HOME: &str = "/tmp/git-ralph-frozen";

/// The names of the frozen repositories whose files end so.
fn frozen(ending: &str) -> Vec<String> {
    let files = fs::read_dir(FROZEN).unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
    let names: Vec<_> = files.filter_map(|file| file.strip_suffix(ending).map(String::from)).collect();
    assert!(!names.is_empty());
    names
}

/// A bundle has only the refs. An archive has the clone, its state folder and its worktrees.
fn thaw(name: &str) -> Project {
    let (project, bundle) = (Project::nothing(), format!("{FROZEN}/{name}.bundle"));
    if Path::new(&bundle).exists() {
        project.git(&["init", "-q"]);
        project.git(&["fetch", "-q", "--update-head-ok", &bundle, "refs/*:refs/*"]);
        project.git(&["reset", "-q", "--hard"]);
        return project;
    }
    let home = project.scratch("home");
    project.at(&home).run("tar", &["--no-same-owner", "-xzf", &format!("{FROZEN}/{name}.tar.gz")]).ok();
    project.mark("thawed");

    // Make it as if it had been frozen here. A state folder is named after the path of its clone.
    let state_of = |home: &str| {
        format!(
            "{home}/.local/state/git-ralph/project-{}",
            Digest::of(format!("{home}/project/.git")).short()
        )
    };
    let (here, old_state) = (home.to_str().unwrap(), state_of(FROZEN_HOME));
    let new_state = state_of(here);
    fs::rename(old_state.replace(FROZEN_HOME, here), &new_state).unwrap();
    let last = |path: &str| path.rsplit('/').next().unwrap().to_owned();
    let moved = |text: &str| text.replace(FROZEN_HOME, here).replace(&last(&old_state), &last(&new_state));
    for file in walkdir::WalkDir::new(&home).into_iter().map(|entry| entry.unwrap().into_path()) {
        if let Ok(target) = fs::read_link(&file) {
            fs::remove_file(&file).unwrap();
            symlink(moved(target.to_str().unwrap()), &file).unwrap();
        } else if let Some(text) = fs::read_to_string(&file).ok().filter(|text| moved(text) != *text) {
            fs::write(&file, moved(&text)).unwrap();
        }
    }
    project.at(home.join("project"))
}

/// Later versions may say more, but nothing less and nothing else.
fn assert_contains(now: &Value, then: &Value, at: &str) {
    match (now, then) {
        (Value::Object(_), Value::Object(then)) => {
            then.iter().for_each(|(key, value)| assert_contains(&now[key], value, &format!("{at}.{key}")));
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).for_each(|(now, then)| assert_contains(now, then, &format!("{at}[]")));
        }
        _ => assert_eq!(now, then, "{at}"),
    }
}

#[test]
fn every_frozen_repository_opens_whole_and_can_be_worked_on() {
    for name in frozen(".json") {
        let project = thaw(&name);
        let answers: Vec<Value> =
            serde_json::from_str(&project.read(format!("{FROZEN}/{name}.json"))).unwrap();
        assert!(answers.len() >= 5, "{name}");
        for answer in answers {
            let args = answer["args"].as_str().unwrap();
            let now = project.json(&args.split(' ').collect::<Vec<_>>());
            assert_contains(&now, &answer["said"], &format!("{name}: {args}"));
        }
        project.ralph(&["verify", "--each", "main..ralph/default"]).ok();

        // The test that the frozen run weakened is still pinned.
        let id = project.add(&["Break it", "--priority", "0"]);
        let run = ["run", "default", "--once", "--gate", "sh run-tests", "--agent-command", "rm README.md"];
        project.with_env("RALPH_CRITIC", "false").ralph(&run).exits(3).stderr_says("tests/test_readme.sh");
        assert_eq!(project.outcomes(&id), ["unflagged"], "{name}");
    }
}

#[test]
fn every_frozen_night_carries_on_to_a_merge() {
    for name in frozen(".tar.gz") {
        let project = thaw(&name);
        let id = |title: &str| project.json(&["list", title])[0]["id"].as_str().unwrap().to_owned();
        let [recolour, ask, fail, halfway, judged, by_hand] =
            ["Recolour it", "Ask a question", "Fail twice", "Halfway there", "Judged later", "By hand"]
                .map(id);
        project.ralph(&["status"]).ok().stdout_says("crashed");

        project.ralph(&["approve", "--all"]).ok().stdout_says("+grep -q green colour");
        project.ralph(&["answer", &ask, "Take teal"]).ok();
        project.ralph(&["answer", &fail, "Take it away"]).ok();
        project.ralph(&["run", "default"]).ok();
        assert_eq!(project.outcomes(&recolour).last().unwrap(), "proven", "{name}");
        assert_eq!(project.outcomes(&halfway), ["interrupted", "proven"], "{name}");
        project.ralph(&["show", &halfway]).ok().stdout_says("Half is done.");
        project.ralph(&["close", &by_hand]).ok();
        // Its agent had finished, and fails if it is called again.
        project.ralph(&["run", "side"]).ok();
        assert_eq!(project.outcomes(&judged), ["interrupted", "proven"], "{name}");

        project.ralph(&["verify", "--each", "--rerun", "main..ralph/default"]).ok();
        let start = project.git(&["rev-parse", "main"]);
        for feature in ["default", "side"] {
            project.ralph(&["finish", feature, "--merge"]).ok();
        }
        project.ralph(&["verify", &format!("{start}..main")]).ok();
        let files = ["README.md", "colour", "size", "whole", "unbroken", "judged", "handmade"];
        let merged = files.map(|file| project.read(file)).concat();
        assert_eq!(merged, "A project.\nEdited.\ngreen\nlarge\n1\n2\n1\n1\n", "{name}");
        project.git(&["fsck", "--no-dangling"]);
    }
}
