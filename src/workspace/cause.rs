//! Guessing why a command fails in a worktree, where it may well pass in the user's checkout.

use std::path::Path;

use regex::regex;

use super::root::WorkspaceRoot;
use crate::{
    config::pattern,
    error::Problem,
    files::matching,
    paths::{Patterns, file_name, resolve},
    stack::looks_like_linter,
};

/// How to get settings for a project that detection has wrong.
pub const LEARN_HINT: &str = "`git ralph init --learn` can work out the set-up and the gates from your CI";

/// Each costs a look at the disk.
const MOST_PATHS: usize = 200;

pub struct LikelyCause {
    pub what: String,
    pub fix: String,
    /// The output itself says that something is missing which only the user can supply.
    pub is_evident: bool,
}

impl LikelyCause {
    fn guess(what: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { what: what.into(), fix: fix.into(), is_evident: false }
    }

    /// Put a cause, if there is one, ahead of a problem's other hints.
    pub fn add_to(cause: Option<&Self>, mut problem: Problem) -> Problem {
        problem.hints.splice(..0, cause.map(Self::to_hint));
        problem
    }

    pub fn to_hint(&self) -> String {
        format!("{}; {}", self.what, self.fix)
    }
}

impl WorkspaceRoot {
    /// `script` is the command or the hook that ran in `dir`, and `output` what it printed.
    pub fn likely_cause(&self, script: &str, dir: &str, output: &str) -> Option<LikelyCause> {
        let is_missing = regex!(
            r"(?i)no such|not found|cannot (find|open|stat|read|load|exec|run)|can't (cd|open|find)|enoent|missing|unable to|not exist|could not|failed to (read|load|open)"
        );
        let complaints = || output.lines().filter(|line| is_missing.is_match(line));
        if let Some(cause) = self.absent_path(complaints(), dir) {
            return Some(LikelyCause { is_evident: true, ..cause });
        }
        let denial = output.lines().find_map(|line| line.strip_prefix("git-ralph: ")?.split_once("; "));
        if let Some((what, fix)) = denial {
            return Some(LikelyCause::guess(what, fix));
        }
        let lower = output.to_lowercase();
        let says = |signs: &[&str]| signs.iter().any(|sign| lower.contains(sign));
        if says(&[
            "connection refused",
            "econnrefused",
            "could not connect",
            "couldn't connect",
            "can't connect",
        ]) {
            let fix = "start it in `ralph.setup`, and end it in `ralph.teardown`";
            return Some(LikelyCause::guess("it seems to need a service that is not running", fix));
        }
        self.absent_from(script, dir).or_else(|| {
            if says(&["command not found", ": not found", "no module named", "cannot find module", "cannot find package"]) {
                let fix = "name the command that installs it: git config --add ralph.setup \"COMMAND\"";
                Some(LikelyCause::guess("it needs something that set-up does not install", fix))
            } else if looks_like_linter(script) && !script.contains('\n') {
                let fix = "pin the version that you use, fix the base, or leave this gate out with `git ralph init --gate CMD`";
                Some(LikelyCause::guess("the base does not satisfy the linter that is installed today", fix))
            } else {
                // Code that reads a variable rarely says which file was to set it.
                self.absent_path([".env .env.test .env.local"].into_iter(), dir)
            }
        })
    }

    /// A path that a command or a hook names, and that a worktree lacks.
    pub fn absent_from(&self, script: &str, dir: &str) -> Option<LikelyCause> {
        self.absent_path(script.lines(), dir)
    }

    /// The first path in these lines that leads somewhere from the user's checkout, and nowhere from a worktree.
    fn absent_path<'a>(&self, lines: impl Iterator<Item = &'a str>, dir: &str) -> Option<LikelyCause> {
        let (repo, ours) = (self.repo(), format!("{}/", self.dir.display()));
        let (checkout, head) = (repo.checkout()?, repo.head().ok()?);
        let in_worktree = regex!(r"^(agent|gate|spare)[\w-]*-\d+/");
        let words = lines.map(|line| line.replace(&ours, "\0")).flat_map(|line| {
            let words = regex!(r"\x00?[\w.@+/-]+:?").find_iter(&line).map(|word| word.as_str().to_owned());
            // A bare word is more likely to be prose than the name of a folder.
            words.filter(|word| word.contains(['/', '.', ':', '\0'])).collect::<Vec<_>>()
        });
        let present =
            Patterns::new(self.included.iter().chain(&self.settings.caches).map(|path| pattern(path)));
        let generated = Patterns::new(&self.settings.generated);
        // What set-up has made is still in the gates' worktrees.
        let worktrees = ["gate-*", "spare-*", "*-trial-0"].map(|name| matching(&self.dir, name)).concat();
        let explain = |word: String| {
            let word = word.trim_end_matches([':', '.']);
            let (dir, word) = match word.strip_prefix('\0') {
                Some(rest) if in_worktree.is_match(rest) => ("", in_worktree.replace(rest, "").into_owned()),
                Some(rest) => ("", format!("../{rest}")),
                None => (dir, word.to_owned()),
            };
            if word.starts_with('/') || !checkout.join(dir).join(&word).exists() {
                return None;
            }
            let Some(path) = resolve(dir, &word) else {
                return self.outside(&checkout.join(dir).join(&word), &word);
            };
            let is_tracked = repo.entry(head, path.as_str()).ok()?.is_some()
                || !repo.names_in(head, &path).ok()?.is_empty();
            let is_made = present.cover(&path)
                || generated.cover(&format!("{path}/"))
                || worktrees.iter().any(|top| top.join(&path).exists());
            if is_tracked || is_made || file_name(&path) == ".git" || path.starts_with(".git/") {
                None
            } else if repo.is_ignored(&path) {
                let fix = format!(
                    "have it copied: echo {} >> .worktreeinclude",
                    shlex::try_quote(&pattern(&path)).ok()?
                );
                Some(LikelyCause::guess(format!("'{path}' is ignored, so a worktree lacks it"), fix))
            } else {
                Some(LikelyCause::guess(
                    format!("'{path}' is not committed, so a worktree lacks it"),
                    "commit it",
                ))
            }
        };
        words.take(MOST_PATHS).find_map(explain)
    }

    fn outside(&self, path: &Path, written: &str) -> Option<LikelyCause> {
        let real = path.canonicalize().ok()?;
        let is_linked =
            self.siblings().iter().flat_map(|it| it.canonicalize()).any(|it| real.starts_with(it));
        let fix = "only a folder right beside your checkout is linked, and only if a manifest, a gate or set-up names it";
        (!is_linked).then(|| LikelyCause::guess(format!("'{written}' is outside the repository"), fix))
    }
}
