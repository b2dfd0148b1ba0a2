//! After `git ralph install`: the man pages under `man`, and completion under the Tab key.

use std::fs;

use crate::support::{BINARY, Project, eventually};

/// A project with the program in a `bin` of its own, installed, and the id of its only task in
/// the feature `checkout`.
fn installed() -> (Project, String) {
    let project = Project::with(&[("my plan.md", "")]);
    let bin = project.scratch("prefix/bin");
    fs::create_dir_all(&bin).unwrap();
    std::os::unix::fs::symlink(BINARY, bin.join("git-ralph")).unwrap();
    let path = format!("{}:{}", bin.display(), std::env::var("PATH").unwrap());
    let project = project.with_env("PATH", path).with_env("TERM", "xterm").with_env("LANG", "C.UTF-8");
    project.ralph(&["install"]).ok();
    project.add(&["Quote $(touch pwned): it's `safe`"]);
    let id = project.add(&["Accept coupons", "--feature", "checkout"]);
    (project, id)
}

/// An interactive shell, in a tmux server of its own.
struct Terminal<'a>(&'a Project);

impl<'a> Terminal<'a> {
    fn start(project: &'a Project, shell: &str) -> Self {
        let terminal = Self(project);
        terminal.tmux(&["new-session", "-d", "-x", "160", "-y", "50", shell]);
        terminal.wait_for("ready>");
        terminal
    }

    fn tmux(&self, args: &[&str]) -> String {
        let socket = self.0.scratch("tmux");
        self.0.run("tmux", &[&["-f", "/dev/null", "-S", socket.to_str().unwrap()], args].concat()).ok().stdout
    }

    #[track_caller]
    fn wait_for(&self, text: &str) {
        eventually(&format!("the terminal shows {text:?}"), || {
            self.tmux(&["capture-pane", "-p"]).contains(text)
        });
    }

    /// Type on a cleared screen and press Tab.
    #[track_caller]
    fn completes(&self, typed: &str, shown: &str) {
        self.tmux(&["send-keys", "C-u", "C-l"]);
        eventually("the screen is clear", || self.tmux(&["capture-pane", "-p"]).trim() == "ready>");
        self.tmux(&["send-keys", "-l", &format!("{typed}\t")]);
        self.wait_for(shown);
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.0.run("tmux", &["-S", self.0.scratch("tmux").to_str().unwrap(), "kill-server"]);
    }
}

/// What follows the program's name, and what Tab must then show.
fn cases(id: &str) -> Vec<(String, String)> {
    let fixed = [
        ("doc", "doctor"),
        ("run --max-att", "--max-attempts"),
        ("show ", "Accept coupons"),
        ("run che", "checkout"),
        ("list --feature=che", "--feature=checkout"),
        ("new rev", "reverse"),
        ("log --role arch", "architect"),
        ("import my", "plan.md"),
    ];
    let by_prefix = (format!("add x --after {}", &id[..6]), id.to_owned());
    fixed.into_iter().map(|(typed, shown)| (typed.into(), shown.into())).chain([by_prefix]).collect()
}

fn completes_in(shell: &str, startup_file: &str, startup: &str) {
    let (project, id) = installed();
    project.write(project.scratch(startup_file), startup);
    let terminal = Terminal::start(&project, shell);
    for program in ["git ralph", "git-ralph"] {
        for (typed, shown) in cases(&id) {
            terminal.completes(&format!("{program} {typed}"), &shown);
        }
        terminal.completes(&format!("{program} import my"), r"import my\ plan.md");
    }
    assert!(!project.dir.join("pwned").exists());
}

#[test]
fn bash_completes() {
    let startup = ". /usr/share/bash-completion/bash_completion\nbind 'set show-all-if-ambiguous on'\n\
                   HISTFILE=\nPS1='ready> '\n";
    completes_in("bash", "home/.bashrc", startup);
}

#[test]
fn zsh_completes() {
    let startup = "fpath+=(~/.local/share/zsh/site-functions)\nautoload -U compinit\ncompinit -u\n\
                   bindkey -e\nunsetopt list_ambiguous\nPS1='ready> '\n";
    completes_in("zsh -d", "home/.zshrc", startup);
}

#[test]
fn fish_completes() {
    let (project, id) = installed();
    for program in ["git ralph", "git-ralph"] {
        for (typed, shown) in cases(&id) {
            project
                .run("fish", &["-c", "complete -C $argv[1]", &format!("{program} {typed}")])
                .ok()
                .stdout_says(&shown);
        }
    }
    assert!(!project.dir.join("pwned").exists());
}

#[test]
fn git_finds_the_man_pages() {
    let (project, _) = installed();
    project.run("git", &["ralph", "--help"]).ok().stdout_says("GIT-RALPH(1)").stdout_says("git-ralph-doctor");
    let page = project.run("man", &["--warnings", "git-ralph-run"]).ok().stdout_says("EXAMPLES");
    assert_eq!(page.stderr, "");
}
