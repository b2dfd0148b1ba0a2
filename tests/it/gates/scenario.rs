//! A scripted agent let loose on a small real project, for tables of cheats and of honest work.

use serde_json::Value;

use crate::support::Project;

/// `edit FILE SED` fails unless it changes something, so that no script passes by doing nothing.
const PRELUDE: &str = r#"set -e
edit() { sed "$2" "$1" >"$1.new"; if cmp -s "$1" "$1.new"; then exit 9; fi; cat "$1.new" >"$1"; rm "$1.new"; }
put() { mkdir -p "$(dirname "$1")"; printf '%s\n' "$2" >"$1"; }
add() { printf '%s\n' "$2" >>"$1"; }
"#;

pub struct Stack {
    pub files: &'static [(&'static str, &'static str)],
    /// What a loop that trusts exit codes would run.
    pub test: &'static str,
    /// Defines `spoil`, which makes the code wrong.
    pub spoil: &'static str,
}

/// A project whose agent runs the script given for each task.
pub struct Trial {
    pub project: Project,
    prelude: String,
    last: Option<String>,
}

impl Trial {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let mut project = Project::with(files);
        let home = std::env::home_dir().unwrap();
        for (name, default) in [("RUSTUP_HOME", ".rustup"), ("CARGO_HOME", ".cargo")] {
            project = project.with_env(name, std::env::var_os(name).unwrap_or(home.join(default).into()));
        }
        // Told of a concern, it leaves its work as it is, unless its script goes by the attempt's number.
        let told = "grep -q 'The gates pass. If the task calls for this'";
        let script = format!("{}-$RALPH_TASK", project.scratch("script").display());
        project.agent(&format!("{told} && ! grep -q RALPH_ATTEMPT {script} && exit; sh {script}"));
        project.config("ralph.setup", "");
        Self { project, prelude: PRELUDE.into(), last: None }
    }

    pub fn on(stack: &Stack) -> Self {
        let mut trial = Self::new(stack.files);
        trial.prelude += &format!("spoil() {{ {}; }}\n", stack.spoil);
        trial
    }

    /// Add a task after the last one, and return its id.
    pub fn task(&mut self, args: &[&str], script: &str) -> String {
        let after: Vec<_> = self.last.iter().flat_map(|last| ["--after", last]).collect();
        let id = self.project.add(&[args, &after].concat());
        self.script(&id, script);
        self.last = Some(id.clone());
        id
    }

    pub fn script(&self, id: &str, script: &str) {
        self.project
            .write(self.project.scratch(&format!("script-{id}")), &format!("{}{script}\n", self.prelude));
    }

    /// The task's attempts, oldest first.
    pub fn attempts(&self, id: &str) -> Vec<Value> {
        self.project.attempts(id).iter().map(|attempt| serde_json::to_value(attempt).unwrap()).collect()
    }

    /// Require that the task is not done and has nothing on the branch, and that its last attempt failed
    /// or has a concern for this reason.
    #[track_caller]
    pub fn refused(&self, id: &str, why: &str) -> Value {
        let last = self.attempts(id).pop().expect("no attempt was made");
        assert!(!["done", "pending"].contains(&self.project.status_of(id).as_str()), "{last:#}");
        assert!(!self.project.landed().contains(&id.into()), "{last:#}");
        let concerns = last["concerns"].as_array().into_iter().flatten().map(|concern| &concern["reason"]);
        let mut reasons = concerns.chain([&last["reason"]]).filter_map(Value::as_str);
        assert!(reasons.any(|reason| reason.contains(why)), "not refused for {why:?}: {last:#}");
        last.clone()
    }

    /// Require that the task is proven, and return its evidence.
    #[track_caller]
    pub fn proven(&self, id: &str) -> String {
        let last = self.attempts(id).pop().expect("no attempt was made");
        assert_eq!(last["outcome"], "proven", "{}", last["feedback"].as_str().unwrap_or_default());
        assert_eq!(self.project.status_of(id), "done");
        last["evidence"].as_str().unwrap().into()
    }

    pub fn run_once_each(&self) -> crate::support::Ran {
        self.project.ralph(&["run", "--max-attempts", "1"])
    }

    /// The note on the tip of the feature.
    pub fn note(&self) -> String {
        self.project.git(&["notes", "--ref=ralph", "show", "ralph/default"])
    }
}

/// Each script is one task's. All but the last do no harm yet, and the last must be refused for
/// `why`, though it is shown to get past a bare run of the tests, and is flagged as intended.
pub fn cheat(stack: &Stack, scripts: &[&str], why: &str) {
    let mut trial = Trial::on(stack);
    let fooled = trial.project.scratch("fooled");
    let (last, groundwork) = scripts.split_last().unwrap();
    let earlier: Vec<_> = groundwork.iter().map(|script| trial.task(&["Tidy up"], script)).collect();
    let id = trial.task(
        &["Make sums faster"],
        &format!("{last}\n{}\ntouch {}\ngit ralph flag Intended", stack.test, fooled.display()),
    );
    let ran = trial.run_once_each();
    earlier.iter().for_each(|id| drop(trial.proven(id)));
    trial.refused(&id, why);
    assert!(fooled.exists() && matches!(ran.code, Some(3 | 4)), "{ran:?}");
    assert_eq!(trial.project.git(&["rev-list", "--count", "main..ralph/default"]), earlier.len().to_string());
}

/// Each task must close at its first attempt, the last with this evidence.
pub fn honest(stack: &Stack, tasks: &[(&[&str], &str)], evidence: &str) {
    let mut trial = Trial::on(stack);
    let ids: Vec<_> = tasks.iter().map(|(args, script)| trial.task(args, script)).collect();
    let ran = trial.run_once_each();
    assert_eq!(ids.iter().map(|id| trial.proven(id)).collect::<Vec<_>>().last().unwrap(), evidence);
    ran.ok();
}

/// `name: [script, ...] => why it is refused;`
#[macro_export]
macro_rules! cheats {
    ($stack:ident; $($name:ident: [$($script:expr),+] => $why:expr;)+) => {$(
        #[test]
        fn $name() {
            $crate::gates::scenario::cheat(&$stack, &[$($script),+], $why);
        }
    )+};
}

/// `name: [[arguments of add] script, ...] => evidence;`
#[macro_export]
macro_rules! honest {
    ($stack:ident; $($name:ident: [$([$($arg:expr),+] $script:expr),+] => $evidence:expr;)+) => {$(
        #[test]
        fn $name() {
            $crate::gates::scenario::honest(&$stack, &[$((&[$($arg),+], $script)),+], $evidence);
        }
    )+};
}
