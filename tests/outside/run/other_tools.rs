//! Worktrees among what other tools leave in a project.

use crate::support::{BINARY, Project, eventually, runs::HONEST};

#[test]
fn files_under_git_crypt_are_plain_in_worktrees_and_encrypted_in_commits() {
    let project = Project::with(&[]);
    project.git(&["crypt", "init"]);
    project.git(&["crypt", "init", "-k", "team"]);
    project.write(".gitattributes", "*.key filter=git-crypt\n*.team filter=git-crypt-team\n");
    project.write("old.key", "hush\n");
    project.write("old.team", "hush\n");
    project.commit("Add secrets");
    project.config("ralph.gate", "grep -q hush old.key && grep -q hush old.team");
    project.agent("cp old.key new.key && cp old.team new.team && git add -A && git ralph check");
    project.ralph(&["run", "-m", "Add more", "--once"]).ok();
    project.ralph(&["gc"]).ok();

    assert!(project.git(&["show", "ralph/default:new.team"]).starts_with("\0GITCRYPT"));
    project.git(&["merge", "-q", "ralph/default"]);
    assert_eq!([project.read("new.key"), project.read("new.team")], ["hush\n"; 2]);
}

/// Run a script as root, which CI is or can become.
fn as_root(project: &Project, script: &str) -> crate::support::Ran {
    let keep = "sudo=; test $(id -u) = 0 || sudo='sudo -n -E'; exec $sudo env PATH=\"$PATH\" HOME=\"$HOME\" sh -c \"$0\"";
    project.run("sh", &["-c", keep, script])
}

/// Returns a way to run git-ralph as that user, who is not root and so is bound by permissions.
fn give_to_another_user(project: &Project) -> impl Fn(&str) -> crate::support::Ran {
    // The other user may be unable to reach the build folder.
    std::fs::copy(BINARY, project.scratch("git-ralph")).unwrap();
    as_root(project, "chmod 755 ..; chown -R 65534 ..").ok();
    move |args| {
        as_root(project, &format!("setpriv --reuid=65534 --regid=65534 --clear-groups ../git-ralph {args}"))
    }
}

fn take_back(project: &Project) {
    as_root(project, &format!("chown -R {} ..", rustix::process::getuid().as_raw())).ok();
}

#[test]
fn files_of_another_user_stop_neither_a_run_nor_gc() {
    let project = Project::with_agent(HONEST);
    project.config("ralph.sandbox", "off");
    ["A", "B", "C"].iter().for_each(|title| drop(project.add(&[title])));
    let ralph = give_to_another_user(&project);
    let litter = "for dir in ~/.local/state/git-ralph/*/default/*-0; do
        mkdir -p $dir/data/base $dir.side/scratch/a; touch $dir/data/base/x $dir.side/scratch/a/x; chmod 700 $dir/data; done";

    ralph("run --once").ok();
    as_root(&project, litter).ok();
    ralph("run --once").ok().stderr_says("sudo rm -r");
    as_root(&project, litter).ok();
    ralph("gc").ok().stderr_says("sudo rm -r");
    ralph("run").ok();
    as_root(&project, litter).ok();
    ralph("finish --merge").ok();
    take_back(&project);
    assert_eq!(project.trailers("main", "Ralph-Task").len(), 3);
}

#[test]
fn an_idle_worktree_is_deleted_with_its_read_only_folders() {
    let project = Project::with(&[(".gitignore", "build/\n")]);
    project.config("ralph.gate", "true");
    project.config("ralph.cache", "build");
    project.config("ralph.sandbox", "off");
    project.agent(&format!("mkdir -p build/a; touch build/a/$RALPH_FEATURE; chmod 555 build/a; {HONEST}"));
    ["first", "second"].iter().for_each(|feature| drop(project.add(&["Do it", "--feature", feature])));

    give_to_another_user(&project)("run").ok();
    let left = || as_root(&project, "find ~/.local/state -path '*/build/a/*' | wc -l").out();
    eventually("only the last feature's worktree is left", || left() == "1");
    take_back(&project);
}
