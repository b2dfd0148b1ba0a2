//! Telling from a job's output what the sandbox kept it from, and which setting would allow that.
//!
//! No back end reports its denials to an ordinary user, so this is a guess from the job's own complaints.
//! An agent, or code that it wrote, can print any complaint that it likes. So no command is ever offered that
//! would hand over a credential, or let a job change what the user runs.

use std::{
    env,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use super::policy::{Policy, real};
use crate::words::Words;

/// What shells, git, editors, agent CLIs and the desktop run or obey, from the home folder.
const STARTUP_FILES: Words = Words(
    ".profile .bashrc .bash_profile .bash_login .zshrc .zshenv .zprofile .config/fish .gitconfig .config/git .ssh \
     .vimrc .config/nvim .npmrc .cargo/config.toml .claude .codex .gemini .config/autostart .config/systemd \
     Library/LaunchAgents",
);

/// How programs word a refusal, in lower case.
const REFUSALS: [&str; 6] =
    ["read-only file system", "permission denied", "operation not permitted", "erofs", "eacces", "eperm:"];
/// Bubblewrap shows a hidden folder as an empty one.
const ABSENCE: &str = "no such file or directory";

/// How far from a complaint, in bytes, its path is looked for. Some programs put it a few lines above.
const REACH: usize = 200;
const MOST_COMPLAINTS: usize = 50;
const MOST_TOLD: usize = 3;

/// A sentence for each of the first few denials. `withheld` are the variables that the job may have missed.
pub(super) fn explain(output: &str, policy: &Policy, withheld: &[String]) -> Vec<String> {
    let (lower, mut told) = (output.to_ascii_lowercase(), Vec::new());
    for words in REFUSALS.into_iter().chain([ABSENCE]) {
        for (at, _) in lower.match_indices(words).take(MOST_COMPLAINTS) {
            let Some(path) = nearest_path(output, at, at + words.len()) else { continue };
            if let Some(hidden) = policy.unreadable().find(|hidden| path.starts_with(hidden)) {
                told.push(refused_read(hidden, policy));
            } else if words != ABSENCE && !policy.may_write(&path) || is_refused_in_temp(words, &path, policy)
            {
                told.push(refused_write(&path, policy));
            }
        }
    }
    for name in withheld.iter().filter(|name| mentions(output, name)) {
        told.push(format!(
            "the sandbox withholds {name}, which looks like a secret; `ralph.allowEnv` would show it to agents too, \
             so use that only for a value that is made up for tests"
        ));
    }
    let mut seen = std::collections::HashSet::new();
    told.into_iter().filter(|sentence| seen.insert(sentence.clone())).take(MOST_TOLD).collect()
}

/// Not every back end can open a shared temporary folder.
fn is_refused_in_temp(words: &str, path: &Path, policy: &Policy) -> bool {
    words != ABSENCE
        && path.parent().is_some_and(|parent| policy.shared_temp.iter().any(|temp| temp == parent))
}

fn refused_read(hidden: &Path, policy: &Policy) -> String {
    let (why, instead) = match policy.sockets.iter().any(|socket| socket == hidden) {
        true => (
            "through which a job could act as you",
            "start what the tests need as a service, in `ralph.setup`",
        ),
        false => (
            "which may hold your credentials",
            "fetch what is private in `ralph.setup`, and test with made-up keys",
        ),
    };
    format!(
        "the sandbox hides '{}', {why}; {instead}, since `ralph.allowRead` would open it to agents too",
        hidden.display()
    )
}

fn refused_write(path: &Path, policy: &Policy) -> String {
    // A path that does not exist cannot be allowed, and the whole home should not be.
    let home = env::home_dir().and_then(|home| home.canonicalize().ok()).unwrap_or_default();
    let below_home = path.ancestors().take_while(|folder| !home.starts_with(folder));
    let (existing, outermost) =
        (below_home.clone().find(|it| it.exists()), below_home.last().unwrap_or(path));
    let (wanted, denied) =
        (existing.unwrap_or(outermost), format!("the sandbox allows no write to '{}'", path.display()));
    if is_way_out(wanted, &home, policy) {
        return format!("{denied}; have the job write in its worktree or in $TMPDIR instead");
    }
    let first =
        if existing.is_some() { String::new() } else { format!(", once '{}' exists", outermost.display()) };
    let wanted = wanted.to_string_lossy();
    let quoted = shlex::try_quote(&wanted).unwrap_or_default();
    format!("{denied}; `git config --add ralph.allowWrite {quoted}` would let it through{first}")
}

/// Whether a job that could write here could change the user's clone, or have them run something.
fn is_way_out(path: &Path, home: &Path, policy: &Policy) -> bool {
    let overlaps = |other: &Path| other.starts_with(path) || path.starts_with(other);
    let programs = real(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
    // A home in the temporary folder is protected whole, which says nothing of this part of it.
    let protected = policy.protected.iter().filter(|protected| !home.starts_with(protected));
    protected.chain(&programs).chain(policy.unreadable()).any(|other| overlaps(other))
        || STARTUP_FILES.iter().any(|name| overlaps(&home.join(name)))
}

fn mentions(output: &str, name: &str) -> bool {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let stands_alone =
        |at: usize| !output[..at].ends_with(is_word) && !output[at + name.len()..].starts_with(is_word);
    output.match_indices(name).any(|(at, _)| stands_alone(at))
}

/// The absolute path that stands closest to the text between `start` and `end`, with its links resolved.
fn nearest_path(output: &str, start: usize, end: usize) -> Option<PathBuf> {
    let from = output.floor_char_boundary(start.saturating_sub(REACH));
    let window = &output[from..output.floor_char_boundary(end + REACH)];
    let paths =
        regex::regex!(r#"(?:^|[ \n'"`‘(=]|\\n|unix://)(/[^ \t\r\n'"`’:,;)\\]+)"#).captures_iter(window);
    let distance = |path: &regex::Match| {
        let (first, last) = (from + path.start(), from + path.end());
        let between = output.get(last..start).or(output.get(end..first)).unwrap_or_default();
        // A complaint's own line comes first. An agent's transcript has its line ends escaped.
        (between.contains('\n') || between.contains("\\n"), between.len())
    };
    // A shell starts a complaint with its own path.
    let is_program = |path: &str| {
        Path::new(path).metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
    };
    let nearest =
        paths.filter_map(|found| found.get(1)).filter(|it| !is_program(it.as_str())).min_by_key(distance)?;
    let path = Path::new(nearest.as_str());
    let (existing, real) = path.ancestors().find_map(|folder| Some((folder, folder.canonicalize().ok()?)))?;
    Some(real.iter().chain(path.strip_prefix(existing).ok()?).collect())
}
