//! Every example in the help and in the manual is run, in a repository that has what they speak of.

use std::{fs, ops::Deref, path::Path};

use regex::Regex;
use serde_json::json;

use super::{
    pages::{Page, ROOT},
    program,
};
use crate::{
    support::{BINARY, Project, Ran},
    workflows::cast::Cast,
};

/// What a reader would fill in, and what would reach outside the test or never end.
const STAND_INS: &[(&str, &str)] = &[
    (" ID", " $(held csv)"),
    ("0fee97b8 5c1d20aa", "$(prompt pm) $(prompt dev)"),
    ("https://example.com/project.git", "../project.git"),
    ("sudo git ralph install --prefix /usr/local", "git ralph install --prefix ../local"),
    ("uv tool install", "true"),
    ("7/k/7k2mq9xd", r"$(held search | sed 's,\(.\)\(.\),\1/\2/&,')"),
    ("csv-again", "csv-new-prompt"),
    ("agent codex", "agent command"),
    ("run --model qwen", "run --agent api --dry-run --model qwen"),
    ("--detach", "--detach; git ralph tail"),
    ("git ralph check", "git ralph run try -m Try --agent-command 'echo 1 > new; git ralph check'"),
    ("git ralph flag", "env RALPH_INBOX=../home/inbox git ralph flag"),
    ("review --web", "review --web -h"),
    ("git ralph web", "git ralph web -h"),
];

/// Exit 4, waiting for a person, is no failure.
const PRELUDE: &str = r#"
git() { command git "$@" || test $? = 4; }
held() { git ralph list --status held --feature $1 | cut -d ' ' -f 1; }
prompt() { git log ralph/csv -1 --grep "^Ralph-Role: $1$" --format='%(trailers:key=Ralph-Prompt-SHA,valueonly)'; }
"#;

const GH: &str = r#"#!/bin/sh
case "$1 $2" in
    "issue list") cat "$FIXTURES/plans/github.json" ;;
    "pr list") echo '[{"number": 1, "url": "", "headRefOid": "a1", "isCrossRepository": false, "body": ""}]' ;;
    api\ *) ;;
    *) cat > /dev/null; echo https://forge.example/pull/1 ;;
esac"#;

/// - `csv` has been through the `feature` workflow, and `login` was imported;
/// - in `search`, `7k2` waits for approval after two attempts, `7k2m` is taken, and `x9f` is open.
struct World(Project);

impl Deref for World {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.0
    }
}

impl World {
    fn new() -> Self {
        let (cast, fixtures) = (Cast::new(), Path::new(ROOT).join("fixtures"));
        let fixture = |name: &str| fs::read_to_string(fixtures.join(name)).unwrap();
        let (brief, plan, review) =
            (fixture("eval/good/brief.md"), fixture("eval/good/plan.md"), fixture("eval/good/review.md"));
        cast.returns("pm", json!({ "document": brief }));
        cast.returns("architect", json!({ "document": plan }));
        cast.returns("review", json!({ "verdict": "pass", "document": review }));
        cast.returns("qa", json!({ "verdict": "pass", "document": review }));
        let retro =
            "## Outcome\nDone.\n## What went well\nAll.\n## What went wrong\nNothing.\n## Patterns\n- None";
        cast.returns("retro", json!({ "document": retro }));
        cast.returns("dev", json!({ "usage": { "cost_usd": 0.1 } }));
        cast.returns("learn", json!({ "document": r#"{"gates": ["true"]}"# }));
        for (path, name) in [
            ("prd.json", "plans/prd.json"),
            ("specs/login/tasks.md", "plans/spec-kit.md"),
            ("specs/001-login/tasks.md", "plans/spec-kit.md"),
            (".beads/issues.jsonl", "plans/issues.jsonl"),
        ] {
            cast.write(path, &fixture(name));
        }
        cast.write("plan.md", "- [ ] Parse dates\n- [ ] Sort by date\n");
        cast.write("e2e.xml", "<testsuite><testcase name=\"exports\"/></testsuite>");
        cast.write("spec.md", "- [ ] Greet by name\n");
        cast.write("src/parse.rs", &"// A line.\n".repeat(50));
        cast.commit("Add plans");
        for (name, script) in [
            ("gh", GH),
            ("dot", "#!/bin/sh\ncat"),
            ("make", "#!/bin/sh"),
            ("cargo", "#!/bin/sh"),
            ("bd", "#!/bin/sh"),
        ] {
            cast.write(cast.scratch("bin").join(name), script);
        }
        // No example may reach an agent that is installed here, or put man pages beside the build.
        for agent in ["claude", "codex", "gemini", "opencode"] {
            cast.write(cast.scratch("bin").join(agent), "#!/bin/sh\nexit 127");
        }
        std::os::unix::fs::symlink(BINARY, cast.scratch("bin/git-ralph")).unwrap();
        let path = format!("{}:{}", cast.scratch("bin").display(), cast.env["PATH"].display());
        let world = Self(
            cast.with_env("PATH", path)
                .with_env("FIXTURES", &fixtures)
                .with_env("EDITOR", "true")
                .with_env("OPENROUTER_API_KEY", "made-up"),
        );

        let stories = ["7k2", "7k2m", "x9f"]
            .map(|id| json!({ "id": id, "title": format!("Sort by {id}"), "dependsOn": [] }));
        world.write("../search.json", &json!({ "userStories": stories }).to_string());
        world
            .sh(r#"
            git clone -q --bare . ../project.git && git remote add origin ../project.git && git fetch -q
            git ralph new feature "Export a report" --feature csv && git ralph run csv
            git ralph approve csv && git ralph run csv
            git ralph import ../search.json --feature search
            git ralph edit 7k2 --label later
            git ralph ask x9f Wait && echo done > "$(git ralph take 7k2m)/by-hand.txt"
            git ralph run search --agent-command 'mkdir -p .git-ralph; echo Be brief > .git-ralph/rules.md'
            git ralph reopen x9f
            git ralph import specs/login/tasks.md
            git ralph sync
            mkdir csv-new-prompt && git archive ralph/csv:docs/features/csv | tar -x -C csv-new-prompt
            mkdir ../as-made && cp -Rp ../project ../project.git ../home ../cast ../as-made"#)
            .ok();
        world
    }

    fn sh(&self, script: &str) -> Ran {
        self.run("sh", &["-ec", &format!("{PRELUDE}\nset -x\n{script}")])
    }

    /// Run each example in the world as it was made, and fail with all those that do.
    fn try_all(&self, examples: impl Iterator<Item = String>) {
        let (mut tried, mut failures) = (0, String::new());
        for example in examples {
            let script =
                STAND_INS.iter().fold(example.clone(), |script, (shown, real)| script.replace(shown, real));
            let ran = self.sh(&script);
            if ran.code != Some(0) {
                failures += &format!(
                    "\n{example}\n{}",
                    &ran.stderr[ran.stderr.rfind("+ command git").unwrap_or(0)..]
                );
            }
            self.sh(
                "git ralph cancel --now; cd ..; rm -rf project project.git home cast; cp -Rp as-made/* .",
            )
            .ok();
            tried += 1;
        }
        assert!(failures.is_empty() && tried > 10, "of {tried} examples, these fail:\n{failures}");
    }
}

/// The lines under "Example:" follow one another, and those under "Examples:" stand alone.
#[test]
fn those_of_the_help_run() {
    let program = program();
    let helps = program.get_subcommands().chain([&program]).filter_map(|command| command.get_after_help());
    World::new().try_all(helps.flat_map(|help| match help.to_string().split_once('\n').unwrap() {
        ("Example:", steps) => vec![steps.to_owned()],
        ("Examples:", lines) => lines.lines().map(Into::into).collect(),
        (heading, _) => panic!("'{heading}' is no heading of examples"),
    }));
}

/// The tutorial and the demo make repositories of their own, in `guides`.
#[test]
fn the_commands_of_the_manual_run() {
    let pages = Page::all().into_iter().filter(|page| !page.path.ends_with("tutorial.md"));
    let blocks = pages.flat_map(|page| [page.blocks("sh"), page.blocks("")].concat());
    // Of a session that is shown with its output, only the commands.
    let typed = |block: String| match block.starts_with("$ ") {
        true => block.lines().filter_map(|line| line.strip_prefix("$ ")).collect::<Vec<_>>().join("\n"),
        false => block,
    };
    let command = Regex::new(r"(^|[\n(] *|[|&] )git \w").unwrap();
    World::new().try_all(blocks.map(typed).filter(|block| command.is_match(block)));
}

#[test]
fn the_settings_of_the_manual_are_accepted() {
    let settings = Page::all().iter().flat_map(|page| page.blocks("ini")).collect::<String>();
    let shown = Project::with(&[(".git-ralph/config", &settings)]).ralph(&["init", "--dry-run"]).ok();
    shown.stdout_says("npm run typecheck  (in web)").stdout_says("go vet ./... && go test ./...");
}

#[test]
fn the_manuals_result_of_an_agent_and_of_a_ui_gate_are_understood() {
    let project = Project::with_agent("echo '<form>' > page.html; cp ~/result $RALPH_RESULT");
    project.config("ralph.uiGate", "cp ~/flows $RALPH_UI_RESULTS");
    project.write("../home/result", &Page::read("docs/agents.md").blocks("json")[0]);
    project.write("../home/flows", &Page::read("docs/gates.md").blocks("json")[0]);
    let id = project.add(&["Add a login", "--label", "ui"]);
    project.ralph(&["run", "--once"]).stdout_says("1 task proven");
    project.ralph(&["log", &id]).ok().stdout_says("my-model").stdout_says("RALPH_UI_RESULTS (ok; 1 passed)");
    project.ralph(&["list"]).ok().stdout_says("Limit the length of names");
}

#[test]
fn the_manuals_standard_and_template_reach_the_prompt() {
    let page = Page::read("docs/prompts.md");
    let (standard, template) = (&page.blocks("markdown")[0], &page.blocks("jinja")[0]);
    let project = Project::with_agent("true");
    project.write(".git-ralph/standards/rust.md", standard);
    project.write(".git-ralph/prompts/dev.md", template);
    project.commit("Instruct the agent");
    project.add(&["Parse", "--file", "src/parse.rs"]);
    project
        .ralph(&["run", "--dry-run"])
        .ok()
        .stdout_says("never unwrap")
        .stdout_says("Your instructions for default.");
}

/// Those in running text have blanks to fill in, so they cannot be run.
#[test]
fn every_command_and_flag_that_is_mentioned_exists() {
    let program = program();
    let mention =
        Regex::new(r#"(?:`|hint\((?:format(?:_args)?!\()?")git ralph ([a-z]+)([^`"\n#&|]*)"#).unwrap();
    let files = ignore::Walk::new(format!("{ROOT}/src")).map(|file| file.unwrap().into_path());
    let files = files.filter(|path| path.is_file()).chain(Page::all().into_iter().map(|page| page.path));
    let mut seen = 0;
    for file in files {
        for found in mention.captures_iter(&fs::read_to_string(&file).unwrap()) {
            let has_flags = |command: &clap::Command| {
                let flags = found[2].split_whitespace().filter_map(|word| word.strip_prefix("--"));
                flags
                    .filter(|flag| flag.starts_with(char::is_alphabetic))
                    .all(|flag| command.get_arguments().any(|arg| arg.get_long() == Some(flag)))
            };
            assert!(
                program.find_subcommand(&found[1]).is_some_and(has_flags),
                "{} in {}",
                &found[0],
                file.display()
            );
            seen += 1;
        }
    }
    assert!(seen > 100, "only {seen} were found");
}
