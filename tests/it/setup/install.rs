//! `git ralph install`, and the generated files that the repository carries.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use super::pages::ROOT;
use crate::support::{BINARY, Project};

fn contents(dir: &Path) -> BTreeMap<String, String> {
    let files = fs::read_dir(dir).into_iter().flatten().map(Result::unwrap);
    files
        .map(|file| (file.file_name().into_string().unwrap(), fs::read_to_string(file.path()).unwrap()))
        .collect()
}

#[test]
fn a_program_that_is_not_on_the_path_says_so() {
    let project = Project::nothing();
    let hints = |path: &Path| {
        let mut install = project.command(BINARY, &["install", "--prefix", "."]);
        crate::support::Ran::of(install.env("PATH", path)).ok().stderr
    };
    assert!(hints(&project.dir).contains("once the program is on PATH"));
    assert!(!hints(Path::new(BINARY).parent().unwrap()).contains("once the program is on PATH"));
}

#[test]
fn the_man_pages_are_up_to_date() {
    let project = Project::nothing();
    project.ralph(&["install", "--prefix", "."]).ok();
    let fresh = contents(&project.dir.join("share/man/man1"));
    let dir = Path::new(ROOT).join("man");
    if std::env::var_os("UPDATE_MAN").is_some() {
        let _ = fs::remove_dir_all(&dir);
        fs::create_dir(&dir).unwrap();
        fresh.iter().for_each(|(name, page)| fs::write(dir.join(name), page).unwrap());
    }
    let kept = contents(&dir);
    let stale: Vec<_> =
        fresh.keys().chain(kept.keys()).filter(|name| fresh.get(*name) != kept.get(*name)).collect();
    assert!(stale.is_empty(), "stale: {stale:?}\nrun `UPDATE_MAN=1 cargo test man_pages`");
    for (name, page) in fresh {
        assert!(page.contains(".SH EXAMPLES"), "{name} has no example");
    }
}

/// The scripts name no command or flag, but ask the program. So they are stale if they are not the ones
/// that it installs, or if it does not answer as they expect.
#[test]
fn the_completions_are_up_to_date() {
    let project = Project::nothing();
    let installed = project.json(&["install", "--prefix", "."]);
    let files: Vec<PathBuf> = serde_json::from_value(installed["files"].clone()).unwrap();
    let scripts = files.iter().filter(|file| !file.starts_with(project.dir.join("share/man")));
    let scripts: BTreeSet<_> = scripts.map(|file| project.read(file)).collect();
    assert_eq!(scripts, contents(&Path::new(ROOT).join("completions")).into_values().collect());
    assert!(scripts.iter().all(|script| script.contains("git-ralph complete -- ")));

    let offered = |words: &[&str]| -> BTreeSet<String> {
        let ran = project.ralph(&[&["complete", "--"], words].concat()).ok();
        ran.stdout.lines().map(|line| line.split_once('\t').unwrap().0.into()).collect()
    };
    let (program, names) = (super::program(), offered(&[""]));
    for command in program.get_subcommands().filter(|command| !command.is_hide_set()) {
        let name = command.get_name();
        let flags = command.get_arguments().filter(|arg| !arg.is_hide_set()).filter_map(|arg| arg.get_long());
        assert!(names.contains(name), "{name}");
        assert_eq!(offered(&[name, "--"]), flags.map(|flag| format!("--{flag}")).collect(), "{name}");
    }
}

#[test]
fn pages_go_beside_the_program_and_completions_to_the_user() {
    let project = Project::nothing();
    let bin = project.dir.join("bin");
    fs::create_dir(&bin).unwrap();
    std::os::unix::fs::symlink(BINARY, bin.join("git-ralph")).unwrap();
    let installed = project.with_env("PATH", bin).json(&["install"]);
    let files: Vec<PathBuf> = serde_json::from_value(installed["files"].clone()).unwrap();
    for file in [
        project.dir.join("share/man/man1/git-ralph.1"),
        project.scratch("home/.local/share/bash-completion/completions/git-ralph"),
    ] {
        assert!(file.is_file() && files.contains(&file), "{file:?}");
    }
}

#[test]
fn a_place_that_cannot_be_written_is_a_clear_error() {
    let project = Project::nothing();
    project.write("file", "");
    project
        .ralph(&["install", "--prefix", "file"])
        .exits(1)
        .stderr_says("cannot write")
        .stderr_says("--prefix DIR");
}

#[test]
fn the_plugin_never_overwrites_a_skill_of_the_same_name() {
    let project = Project::nothing();
    project.ralph(&["install", "claude"]).ok().stdout_says(".claude/skills/ralph");
    project.ralph(&["install", "claude"]).ok();

    project.write("other/skills/ralph/SKILL.md", "Mine.");
    let other = project.with_env("CLAUDE_CONFIG_DIR", project.dir.join("other"));
    other.ralph(&["install", "claude"]).exits(1).stderr_says("something other than our plugin");
}

#[test]
fn the_skill_says_what_the_plugin_says_and_overwrites_no_other() {
    let project = Project::nothing();
    for what in ["skill", "skill", "claude"] {
        project.ralph(&["install", what]).ok();
    }
    let skill = project.read("../home/.agents/skills/git-ralph/SKILL.md");
    assert!(skill.starts_with("---\nname: git-ralph\ndescription: "));
    for (command, words) in
        [("add", "git ralph add \""), ("start", "run --detach"), ("status", "`git ralph report`")]
    {
        let text = project.read(format!("../home/.claude/skills/ralph/commands/{command}.md"));
        let passage =
            text.split("---\n").last().unwrap().split("\n\n").find(|it| it.contains(words)).unwrap();
        assert!(skill.contains(passage.trim()), "{passage}");
    }

    project.write("git-ralph/SKILL.md", "Mine.");
    project
        .ralph(&["install", "skill", "--prefix", "."])
        .exits(1)
        .stderr_says("something other than our skill");
}
