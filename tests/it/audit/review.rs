//! `git ralph review` without a terminal, and what it and the other diffs must not hide.

use serde_json::json;

use super::fields;
use crate::{
    support::{Project, night::Night, runs::HONEST},
    workflows::cast::Cast,
};

#[test]
fn concerns_come_first_then_notes_and_then_the_least_evidence() {
    let Night { project, tasks, concerns, wrong } = Night::run();
    let state = project.git(&["rev-parse", "refs/ralph/state"]);
    let entries = project.json(&["review"]);
    let order = fields(&entries, &["task"]);
    assert_eq!((order.len(), &order[..4], &order[5]), (20, &concerns[..], &wrong));
    assert!(entries[4]["notes"].to_string().contains("test.sh"), "{}", entries[4]);
    assert_eq!(fields(&entries, &["status"])[3..6], ["held", "pending", "done"]);
    assert_eq!(entries[19]["status"], "pending");

    let keys = |value: &serde_json::Value| value.as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    let concern = &entries[0]["concerns"][0];
    let [mut of_entry, mut of_concern] = [keys(&entries[0]), keys(concern)];
    of_entry.sort();
    of_concern.sort();
    assert_eq!(of_entry, ["commit", "concerns", "notes", "status", "task"]);
    assert_eq!(of_concern, ["diff", "files", "kind", "reason"]);
    assert_eq!((&concern["kind"], &concern["files"]), (&json!("test_changed"), &json!(["tests/point.sh"])));
    assert!(concern["diff"].as_str().unwrap().contains("\n+grep -qx 1 units/point\n"), "{concern}");

    let shown = project.ralph(&["review", "default"]).ok().stderr_says("git ralph reject ID").stdout;
    let dependent = &tasks[tasks.iter().position(|id| *id == concerns[0]).unwrap() + 1];
    let parts = [
        "4 with concerns",
        "+grep -qx 1",
        "divides by zero",
        "rests on it",
        dependent,
        "3 later commits",
        &wrong,
    ];
    assert!(parts.map(|part| shown.find(part).expect(part)).is_sorted(), "{shown}");
    assert_eq!(project.git(&["rev-parse", "refs/ralph/state"]), state);
}

#[test]
fn every_unmerged_commit_has_an_entry_and_no_merged_one() {
    let project = Project::with_agent(HONEST);
    assert_eq!(project.json(&["review"]), json!([]));
    let merged = project.add(&["Merged"]);
    project.ralph(&["run"]).ok();
    project.git(&["merge", "--squash", "ralph/default"]);
    project.commit("Squashed");
    project.ralph(&["review"]).ok().stderr_says("no unmerged work");

    let unmerged = project.add(&["Unmerged"]);
    project.ralph(&["run"]).ok();
    project.git(&["switch", "-q", "ralph/default"]);
    project.write("mine", "1");
    project.commit("My own");
    project.git(&["switch", "-q", "main"]);
    let entries = project.json(&["review"]);
    assert_eq!(fields(&entries, &["task", "status"]), [format!("{unmerged} done"), "null null".into()]);
    assert_eq!(entries[1]["commit"], project.git(&["rev-parse", "ralph/default"]));

    let landed = &project.json(&["report"])["landed"];
    assert_eq!(fields(landed, &["task", "merged"]), [format!("{merged} true"), format!("{unmerged} false")]);
    project.ralph(&["report"]).ok().stdout_says("1 merged and 1 not yet").stderr_says("git ralph review");
    project.ralph(&["review", "nowhere"]).exits(1).stderr_says("there is no feature 'nowhere'");
}

#[test]
fn no_diff_hides_a_script_or_swallows_a_control_character() {
    let project = Project::with(&[("check.sh", "true\n"), (".gitattributes", "*.cfg -diff\n")]);
    project.config("ralph.gate", "sh check.sh");
    project.agent(
        r"printf '# a\0b\nfetch\r# fine\033[2K \342\200\256x\342\200\213\r\n' > tool.sh
          echo 'hidden by an attribute' > tool.cfg; printf 'GIF89a\0\nnot an image\n' > fake.gif
          head -c 300 /dev/zero > real.png; echo '# more' >> check.sh; git ralph flag Needed",
    );
    let id = project.add(&["Add a tool"]);
    project.ralph(&["run"]).exits(4);
    let shows_all = |args: &[&str]| {
        let shown = project.ralph(args).ok().stdout;
        let line = r"+fetch\r# fine\u{1b}[2K \u{202e}x\u{200b}\r";
        let parts =
            [r"+# a\0b", line, "+hidden by an attribute", "+not an image", "real.png  +1 -0, not shown"];
        assert!(parts.iter().all(|part| shown.contains(part)), "{args:?}: {shown}");
        assert!(!shown.contains(['\0', '\r', '\x1b', '\u{202e}', '\u{200b}']), "{args:?}: {shown}");
    };
    [&["approve", &id, "--dry-run"][..], &["diff", &id], &["review"]].into_iter().for_each(shows_all);
}

#[test]
fn the_critics_view_is_beside_the_agents_reason_and_a_question_is_listed() {
    let cast = Cast::new();
    cast.config("ralph.critic", "true");
    let finding = json!({ "title": "It never waves", "detail": "Readers expect it.", "blocking": true });
    cast.returns("critic", json!({ "verdict": "fail", "findings": [finding] }));
    cast.does("dev", "echo hello > greeting; git ralph flag 'Waving was not asked for'");
    cast.add(&["Greet the reader", "--feature", "f"]);
    cast.go().exits(4);
    let asked = cast.add(&["Paint it", "--feature", "f"]);
    cast.ralph(&["ask", &asked, "Which colour?"]).ok();

    let shown = cast.ralph(&["review"]).ok().stdout;
    let answer = format!("git ralph answer {asked}");
    let parts =
        ["+hello", "not asked for", "the critic's view", "Readers expect it.", "Which colour?", &answer];
    assert!(parts.map(|part| shown.find(part).expect(part)).is_sorted(), "{shown}");
    assert!(cast.json(&["review"])[0]["notes"].to_string().contains("It never waves"));
}

#[test]
fn each_commit_has_its_own_patch_among_empty_and_huge_ones() {
    let project = Project::with_agent(HONEST);
    let id = project.add(&["A task"]);
    project.ralph(&["run"]).ok();
    project.git(&["switch", "-q", "ralph/default"]);
    for subject in ["Empty", "Empty again"] {
        project.git(&["commit", "-q", "--allow-empty", "-m", subject]);
    }
    project.write("huge", &"x".repeat(11 << 20));
    project.write("beside", "beside it\n");
    project.commit("Huge");
    project.write("last", "no line break");
    project.commit("Last");
    project.git(&["switch", "-q", "main"]);

    let shown = project.ralph(&["review"]).ok().stdout;
    let parts =
        [&format!("{id}.txt"), "Empty again", "Huge", "too large", "+beside it", "Last", "+no line break"];
    assert!(parts.map(|part| shown.find(part).expect(part)).is_sorted(), "{shown}");
    assert!(parts.iter().all(|part| shown.matches(part).count() == 1), "{shown}");
}
