//! The log on a terminal, and the web page in real Chromium, where each scenario is a function of
//! `browser.js`.

mod terminal;

use std::fmt::Write;

use crate::support::{Project, eventually, night::Night, runs::until};

const MARKUP: &str = "<img src=x onerror=alert(1)><script>alert(2)</script>";

/// Run a scenario against the project's page. `words` are its arguments.
#[track_caller]
fn browse(project: &Project, scenario: &str, words: &[&str]) {
    browse_at(project, &["web", "-q"], scenario, words);
}

#[track_caller]
fn browse_at(project: &Project, command: &[&str], scenario: &str, words: &[&str]) {
    let _server = project.with_env("BROWSER", "sh -c 'echo \"$0\" > $HOME/opened'").spawn(command);
    eventually("the browser is given an address", || !project.marked("opened").is_empty());
    let url = project.marked("opened").remove(0);
    std::fs::remove_file(project.scratch("home/opened")).unwrap();
    let modules = std::env::var_os("RALPH_TEST_NODE_MODULES").expect("RALPH_TEST_NODE_MODULES is not set");
    let chromium = which::which("chromium").expect("chromium is not on PATH");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/outside/audit/browser.js");
    let project = project.with_env("NODE_PATH", modules).with_env("CHROMIUM", chromium);
    project.run("node", &[&[script, scenario, &url], words].concat()).ok();
}

#[test]
fn a_live_run_is_followed_and_what_agents_say_stays_text() {
    let project = Project::with_agent(&format!(
        "echo '{MARKUP}'; echo '{MARKUP}' > page.html; printf '++ a\u{202e}b\\0\\033[2J\\n' >> page.html; rm -f broken
         if test $RALPH_ATTEMPT = 1; then touch broken; else {}; fi
         echo '{{\"usage\":{{\"cost_usd\":0.5}}}}' > \"$RALPH_RESULT\"",
        until("seen")
    ));
    project.config("ralph.gate", &format!("echo 'gate {MARKUP}'; test ! -e broken"));
    let id = project.add(&[MARKUP, "--body", MARKUP, "--acceptance", MARKUP]);
    let run = project.spawn(&["run"]);
    browse(&project, "live", &[&id, MARKUP]);
    run.wait().ok();
}

#[test]
fn a_night_is_reviewed_and_corrected_by_keyboard_alone_and_merged() {
    let night = Night::run();
    let words = [&[night.wrong.clone(), Night::COMMENT.into()], night.concerns.as_slice()].concat();
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    browse(&night.project, "sizes", &words[2..3]);
    browse_at(&night.project, &["review", "--web", "-q"], "review", &words);
    night.finish();
}

#[test]
fn a_panel_says_why_a_task_does_not_move() {
    let project = Project::with_agent(&format!("touch $HOME/started; {}", until("never")));
    let crashed = project.add(&["Crash"]);
    let blocked = project.add(&["Wait", "--after", &crashed]);
    let parts: String = (0..52).map(|number| format!("  - [ ] Part {number}\n")).collect();
    project.write("plan.md", &format!("- [ ] Whole\n{parts}"));
    project.ralph(&["import", "plan.md", "--feature", "other"]).ok();
    let asked = project.add(&["Choose"]);
    project.ralph(&["ask", &asked, "Which colour?"]).ok();
    let run = project.spawn(&["run", "default"]);
    project.await_mark("started");
    drop(run);
    browse_at(&project, &["review", "--web", "-q"], "stuck", &[&crashed, &blocked, &asked]);
    assert_eq!(project.json(&["show", &asked])["notes"][1]["text"], "Green");
}

#[test]
fn plans_are_shown_with_their_diagrams() {
    let project = Project::with_agent("cat \"$HOME/result.json\" > \"$RALPH_RESULT\"");
    let document = include_str!("plan.md").replace("MARKUP", MARKUP);
    project
        .write(project.scratch("home/result.json"), &serde_json::json!({ "document": document }).to_string());
    project.add(&["Plan it", "--role", "architect"]);
    project.ralph(&["run"]).ok();
    browse(&project, "plans", &[MARKUP]);
}

#[test]
fn ten_thousand_tasks_stay_usable() {
    let (project, mut issues) = (Project::with(&[]), String::new());
    // A chain of 4,000, a fan of 3,000 on its end, and 3,000 that stand alone.
    for number in 0..10_000 {
        let after = (1..7000).contains(&number).then(|| number.min(4000) - 1);
        let after = after.map(|other| format!(r#"{{"depends_on_id":"t-{other}","type":"blocks"}}"#));
        let fields = format!(r#""title":"Task number {number}.","status":"open","issue_type":"task""#);
        writeln!(issues, r#"{{"id":"t-{number}",{fields},"dependencies":[{}]}}"#, after.unwrap_or_default())
            .unwrap();
    }
    project.write("issues.jsonl", &issues);
    project.ralph(&["import", "issues.jsonl"]).ok();
    browse(&project, "many", &[]);
}

#[test]
fn on_a_terminal_the_log_is_paged_in_colour_and_outlasts_ctrl_c() {
    let project = Project::with_agent("echo x >made");
    project.ralph(&["run", "-m", "Make it"]).ok();
    // Like `less`, this pager stays after an interrupt. It waits until the log has either died of
    // the signal or handled it and gone back to sleep, and notes which.
    let has_reacted =
        crate::support::wait::poll("! ps -o stat=,pending= -p $1 | grep -qvE '^(Z|S[^ ]* +0+$)'");
    let pager = format!(
        "#!/bin/sh\ntrap '' INT; cat > \"$HOME/paged\"; kill -INT $1\n{has_reacted}\nps -o stat= -p $1 > \"$HOME/state\"\n"
    );
    project.write("pager", &pager);
    project.config("core.pager", "./pager $PPID");
    project.with_env("TERM", "xterm").run("script", &["-qc", "git-ralph log", "/dev/null"]);
    assert!(project.marked("paged")[0].contains("\x1b[32mproven"), "{:?}", project.marked("paged"));
    assert!(project.marked("state").concat().starts_with(['S', 'R', 'D']));
}
