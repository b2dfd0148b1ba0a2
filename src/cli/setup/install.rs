//! `git ralph install`

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde::Serialize;

use super::{manual, plugin};
use crate::{
    error::{Exit, Hint, Problem},
    files,
    ui::{Ui, text},
};

/// Where each shell looks, under a `share` directory.
const COMPLETIONS: [(&str, &str); 3] = [
    ("bash-completion/completions/git-ralph", include_str!("../../../completions/git-ralph.bash")),
    ("zsh/site-functions/_git-ralph", include_str!("../../../completions/_git-ralph")),
    ("fish/vendor_conf.d/git-ralph.fish", include_str!("../../../completions/git-ralph.fish")),
];

/// Install the man pages and shell completions, or teach a coding agent to use git-ralph
///
/// Git answers `git ralph --help` with a man page, which not every installer brings. The pages go
/// beside the program, where `man` finds them by itself, and the completions for bash, zsh and fish
/// under ~/.local/share. The plugin for Claude Code goes in ~/.claude/skills, and the skill for
/// other agents in ~/.agents/skills. Run it again after an upgrade.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  git ralph install\n  git ralph install claude\n  \
    git ralph install skill\n  \
    sudo git ralph install --prefix /usr/local")]
pub struct Args {
    /// What to install
    #[arg(value_enum, default_value_t = What::Shell)]
    what: What,

    /// Install under DIR/share instead; the plugin goes in DIR/ralph, and the skill in DIR/git-ralph
    #[arg(long, value_name = "DIR")]
    prefix: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum What {
    /// Man pages and completions
    Shell,
    /// The plugin for Claude Code: the /ralph:* commands and their Stop hook
    Claude,
    /// A SKILL.md for Codex, OpenCode, Gemini CLI, Copilot and other agents
    Skill,
}

#[derive(Default, Serialize)]
struct Installed {
    files: Vec<PathBuf>,
    /// What the user has yet to do.
    hints: Vec<String>,
    #[serde(skip)]
    summary: Vec<String>,
}

pub fn run(args: Args, ui: &Ui) -> Result<Exit> {
    let prefix = args.prefix.map(std::path::absolute).transpose()?;
    let mut installed = Installed::default();
    match args.what {
        What::Shell => installed.shell(prefix),
        What::Claude => installed.claude(prefix),
        What::Skill => installed.skill(prefix),
    }
    .hint("choose a place that you can write with `--prefix DIR`")?;
    // Git, the completions and the plugin all find the program by its name.
    if which::which("git-ralph").is_err() {
        let program = quoted(&env::current_exe()?);
        let copy = format!("`git ralph` works only once the program is on PATH: cp {program} ~/.local/bin/");
        installed.hints.insert(0, copy);
    }
    ui.result(&installed, |out| {
        Ok(installed.summary.iter().try_for_each(|line| writeln!(out, "{}", text::block(line)))?)
    })?;
    installed.hints.iter().for_each(|hint| ui.hint(hint));
    Ok(Exit::Done)
}

impl Installed {
    fn shell(&mut self, prefix: Option<PathBuf>) -> Result<()> {
        let own = prefix.map(|prefix| prefix.join("share"));
        let share = own.clone().map_or_else(|| user_dir("XDG_DATA_HOME", ".local/share"), Ok)?;
        let pages = manual::pages()?;
        let beside_program = if own.is_none() { share_beside_program() } else { None };
        if beside_program.is_none_or(|share| self.put("man pages", &share.join("man/man1"), &pages).is_err())
        {
            self.put("man pages", &share.join("man/man1"), &pages)?;
            let man = quoted(&share.join("man"));
            self.hints
                .push(format!("if `git ralph --help` finds no page: export MANPATH={man}:\"$MANPATH\""));
        }
        self.put("completions", &share, &COMPLETIONS)?;
        let functions = quoted(&share.join("zsh/site-functions"));
        self.hints.push(format!("for zsh, put this in ~/.zshrc before compinit: fpath+=({functions})"));
        self.hints.push("completion starts in the next shell".into());
        Ok(())
    }

    fn claude(&mut self, prefix: Option<PathBuf>) -> Result<()> {
        // Claude Code loads a plugin from the user's skills folder without it being registered.
        let skills = || anyhow::Ok(user_dir("CLAUDE_CONFIG_DIR", ".claude")?.join("skills"));
        let dir = prefix.clone().map_or_else(skills, Ok)?.join(plugin::NAME);
        require_ours("plugin", &dir, plugin::is_at)?;
        self.put("plugin", &dir, &plugin::files()?)?;
        let start = prefix
            .map_or("restart Claude Code".into(), |_| format!("run `claude --plugin-dir {}`", quoted(&dir)));
        self.hints.push(format!("{start}, and type /ralph:start"));
        Ok(())
    }

    fn skill(&mut self, prefix: Option<PathBuf>) -> Result<()> {
        let usual = || Some(env::home_dir()?.join(".agents/skills"));
        let dir = prefix.or_else(usual).context("there is no home directory")?.join(plugin::SKILL);
        require_ours("skill", &dir, plugin::skill_is_at)?;
        self.put("skill", &dir, &[(plugin::SKILL_FILE, plugin::skill())])?;
        self.hints.push("restart your agent, and ask it to add tasks for git-ralph".into());
        Ok(())
    }

    fn put(&mut self, what: &str, dir: &Path, files: &[(impl AsRef<Path>, impl AsRef<[u8]>)]) -> Result<()> {
        for (name, content) in files {
            let path = dir.join(name);
            fs::create_dir_all(path.parent().unwrap_or(dir))
                .and_then(|()| fs::write(&path, content))
                .with_context(|| format!("cannot write '{}'", path.display()))?;
            self.files.push(path);
        }
        self.summary.push(format!("installed the {what} in {}", dir.display()));
        Ok(())
    }
}

fn require_ours(what: &str, dir: &Path, is_ours: fn(&Path) -> bool) -> Result<(), Problem> {
    if fs::read_dir(dir).is_ok_and(|mut files| files.next().is_some()) && !is_ours(dir) {
        let taken = Problem::new(format!("'{}' holds something other than our {what}", dir.display()));
        return Err(taken.hint("move it away"));
    }
    Ok(())
}

/// `man` searches `../share/man` from each directory on PATH. But only a `bin` has a `share` beside it by custom:
/// an unpacked archive, pnpm's folder and pyenv's shims do not.
fn share_beside_program() -> Option<PathBuf> {
    let program = which::which("git-ralph").ok()?;
    Some(program.parent().filter(|dir| dir.ends_with("bin"))?.with_file_name("share"))
}

fn user_dir(variable: &str, default: &str) -> Result<PathBuf> {
    files::user_folder(variable, default).context("there is no home directory")
}

fn quoted(path: &Path) -> String {
    let path = path.to_string_lossy();
    shlex::try_quote(&path).map_or_else(|_| path.to_string(), Into::into)
}
