//! What an earlier version stored must open whole.

use serde_json::Value;

use crate::support::Project;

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
fn a_repository_of_format_1_opens_whole_and_can_be_worked_on() {
    let frozen = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/frozen/format-1");
    let project = Project::nothing();
    project.git(&["init", "-q"]);
    project.git(&["fetch", "-q", "--update-head-ok", &format!("{frozen}.bundle"), "refs/*:refs/*"]);
    project.git(&["reset", "-q", "--hard"]);

    let answers: Vec<Value> = serde_json::from_str(&project.read(format!("{frozen}.json"))).unwrap();
    assert_eq!(answers.len(), 5);
    for answer in answers {
        let args = answer["args"].as_str().unwrap();
        assert_contains(&project.json(&args.split(' ').collect::<Vec<_>>()), &answer["said"], args);
    }
    project.ralph(&["verify", "--each", "main..ralph/default"]).ok();

    // The test that the frozen run weakened is still pinned.
    let id = project.add(&["Break it"]);
    let run = ["run", "default", "--once", "--gate", "sh run-tests", "--agent-command", "rm README.md"];
    project.ralph(&run).exits(3).stderr_says("tests/test_readme.sh");
    assert_eq!(project.outcomes(&id), ["unflagged"]);
}
