//! A scripted agent that plays every role, and keeps each prompt that it was given.

use std::{fs, ops::Deref, path::PathBuf};

use serde_json::{Value, json};

use crate::support::{Project, Ran};

/// A role's nth call uses `ROLE.n.json` and `ROLE.n.sh`, or failing those `ROLE.json` and `ROLE.sh`.
const AGENT: &str = r#"
echo "$RALPH_ROLE" >> "$CAST/calls"
n=$(grep -cx "$RALPH_ROLE" "$CAST/calls")
cat > "$CAST/$RALPH_ROLE.$n.prompt"
for part in "$CAST/$RALPH_ROLE.$n" "$CAST/$RALPH_ROLE"; do
    if [ -e "$part.sh" ]; then . "$part.sh"; break; fi
done
for part in "$CAST/$RALPH_ROLE.$n" "$CAST/$RALPH_ROLE"; do
    if [ -e "$part.json" ]; then cp "$part.json" "$RALPH_RESULT"; break; fi
done
"#;

pub const BRIEF: &str = "# Greeting\n\n## Requirements\n\nGreet.\n\n## Acceptance criteria\n\n- Ada is greeted.\n\n## Scope\n\nEnglish.";
pub const PLAN: &str = "# Plan\n\n```mermaid\nflowchart LR\n  a --> b\n```\n\n## Files\n\n- `greet.txt`: new";

pub struct Cast {
    project: Project,
    dir: PathBuf,
}

impl Deref for Cast {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

impl Cast {
    /// Every role does its job well until told otherwise.
    pub fn new() -> Self {
        let project = Project::with_agent(AGENT);
        let dir = project.scratch("cast");
        fs::create_dir(&dir).unwrap();
        let cast = Self { project: project.with_env("CAST", &dir), dir };
        cast.does("dev", r#"echo "hello $n" > "work-$n.txt""#);
        cast.returns("dev", json!({ "summary": "Chose a plain file." }));
        cast.returns("pm", json!({ "document": BRIEF, "summary": "Wrote it." }));
        cast.returns("architect", json!({ "document": PLAN }));
        cast.returns("retro", json!({ "document": "# Retrospective\n\nSmooth." }));
        for judge in [
            "dev-review",
            "review",
            "qa",
            "preflight",
            "spec-review",
            "graph-review",
            "phase-review",
            "bug-scan",
            "audit",
        ] {
            cast.returns(judge, json!({ "verdict": "pass", "summary": "Sound." }));
        }
        cast
    }

    /// `call` is a role, or `ROLE.n` for its nth call alone.
    pub fn returns(&self, call: &str, result: Value) {
        fs::write(self.dir.join(format!("{call}.json")), result.to_string()).unwrap();
    }

    pub fn does(&self, call: &str, script: &str) {
        fs::write(self.dir.join(format!("{call}.sh")), script).unwrap();
    }

    pub fn fails(&self, call: &str, finding: &str) {
        self.returns(
            call,
            json!({ "verdict": "fail", "findings": [{ "title": finding, "blocking": true }] }),
        );
    }

    /// The roles called so far, in order.
    pub fn calls(&self) -> String {
        fs::read_to_string(self.dir.join("calls")).unwrap_or_default().trim().replace('\n', " ")
    }

    #[track_caller]
    pub fn prompt(&self, call: &str) -> String {
        fs::read_to_string(self.dir.join(format!("{call}.prompt"))).unwrap()
    }

    #[track_caller]
    pub fn told(&self, call: &str, texts: &[&str]) {
        has(&self.prompt(call), texts);
    }

    /// Start a workflow in the feature `f`.
    #[track_caller]
    pub fn start(&self, workflow: &str, text: &str) {
        self.ralph(&["new", workflow, text, "--feature", "f"]).ok();
    }

    pub fn go(&self) -> Ran {
        self.ralph(&["run", "f"])
    }

    /// Take `feature` as far as the approval of its plan, and give it.
    #[track_caller]
    pub fn approve_plan(&self) {
        self.start("feature", "Greet people by name");
        self.go().exits(4);
        self.ralph(&["approve", &self.id("architect")]).ok();
    }

    pub fn tasks(&self, role: &str) -> Vec<Value> {
        let all = self.json(&["list", "--all", "--limit", "0"]);
        let mut tasks: Vec<_> =
            all.as_array().unwrap().iter().filter(|task| task["role"] == role).cloned().collect();
        tasks.sort_by_key(|task| task["created"].to_string());
        tasks
    }

    /// The only task with this role.
    #[track_caller]
    pub fn id(&self, role: &str) -> String {
        let [task] = &self.tasks(role)[..] else { panic!("not one task of {role}") };
        task["id"].as_str().unwrap().into()
    }

    #[track_caller]
    pub fn document(&self, name: &str) -> String {
        self.git(&["show", &format!("ralph/f:docs/features/f/{name}")])
    }

    /// The role of each commit on the feature, oldest first.
    pub fn roles_landed(&self) -> String {
        self.trailers("ralph/f", "Ralph-Role").join(" ")
    }
}

#[track_caller]
pub fn has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}
