use crate::support::{Project, runs::HONEST};

#[test]
fn a_pass_cannot_rest_on_an_ignored_file() {
    let project = Project::with(&[(".gitignore", "hidden\n")]);
    project.agent(&format!("{HONEST}; touch hidden"));
    project.config("ralph.gate", "true");
    let id = project.add(&["Do it", "--check", "test -e hidden"]);
    project.ralph(&["run", "--max-attempts", "1"]).exits(3);
    assert_eq!(project.outcomes(&id), ["gate_failed"]);
}

#[test]
fn only_named_caches_and_what_set_up_made_survive_between_gates() {
    let project = Project::with(&[(".gitignore", "junk\n")]);
    project.agent(HONEST);
    project.config("ralph.cache", "build");
    project.config("ralph.setup", "echo 1 > tool");
    project.config("ralph.gate", "test -e tool && test ! -e junk && touch junk && mkdir -p build && echo >> build/n && wc -l < build/n >> $HOME/builds");
    project.add(&["A"]);
    project.add(&["B"]);
    project.ralph(&["run"]).ok();
    assert_eq!(project.marked("builds").iter().map(|it| it.trim()).collect::<Vec<_>>(), ["1", "2", "3"]);
    assert!(!project.files_on("ralph/default").contains(&"tool".into()));
}

#[test]
fn set_up_runs_once_a_worktree_and_again_when_a_manifest_changes() {
    let project = Project::with(&[("requirements.txt", "one\n")]);
    project.config("ralph.gate", "true");
    project.config("ralph.setup", "basename $PWD >> $HOME/set-up; git config core.hooksPath elsewhere");
    project.agent(HONEST);
    project.ralph(&["run", "-m", "A"]).ok();
    project.ralph(&["run", "-m", "B"]).ok();
    assert_eq!(project.marked("set-up"), ["gate-0", "agent-0"]);
    project.agent("echo two >> requirements.txt");
    project.ralph(&["run", "-m", "C"]).ok();
    assert_eq!(project.marked("set-up"), ["gate-0", "agent-0", "gate-0"]);
    project.run("git", &["config", "core.hooksPath"]).exits(1);
}

#[test]
fn included_files_are_copied_and_never_committed() {
    let project = Project::with(&[
        (".gitignore", ".env\nother\n"),
        (".worktreeinclude", "\u{feff}# Secrets\r\n.env\r\n"),
    ]);
    project.write(".env", "KEY=1\n");
    project.write("other", "1\n");
    project.config("ralph.gate", "grep -q KEY=1 .env && test ! -e other");
    project.agent("grep -q KEY .env && echo '!.env' > .gitignore && echo KEY=2 > .env");
    project.ralph(&["run", "-m", "Do it"]).ok();
    assert_eq!(project.files_on("ralph/default"), [".gitignore", ".worktreeinclude"]);
}

#[test]
fn submodules_are_checked_out_without_touching_the_config() {
    let library = Project::with(&[("lib.sh", "true\n")]);
    let project = Project::with_agent(&format!("test -e vendor/lib.sh && git status && {HONEST}"));
    project.git(&[
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "add",
        "-q",
        library.dir.to_str().unwrap(),
        "vendor",
    ]);
    project.commit("Add the library");
    project.config("ralph.gate", "sh vendor/lib.sh");
    let config = || (project.read(".git/config"), project.read(".git/modules/vendor/config"));
    let before = config();
    project.add(&["A"]);
    project.add(&["B"]);
    project.ralph(&["run"]).ok();
    assert_eq!(project.landed().len(), 2);
    assert_eq!(config(), before);

    project.agent(&format!("test $RALPH_ATTEMPT = 2 || echo mended >> vendor/lib.sh; {HONEST}"));
    let id = project.add(&["Mend the library"]);
    project.ralph(&["run"]).ok();
    assert_eq!(project.outcomes(&id), ["rejected", "proven"]);
    assert!(project.ralph(&["show", &format!("{id}@1")]).out().contains("+mended"));
}

#[test]
fn an_edit_that_git_is_told_to_overlook_still_lands() {
    for flag in ["--assume-unchanged", "--skip-worktree", "--refresh"] {
        let project = Project::with_agent(&format!(
            "git update-index {flag} README.md; echo edited > README.md; {HONEST}"
        ));
        project.config("ralph.sandbox", "off");
        project.config("core.ignoreStat", "true");
        project.ralph(&["run", "-m", "Do it"]).ok();
        assert_eq!(project.git(&["show", "ralph/default:README.md"]), "edited", "{flag}");
    }
}

#[test]
fn a_gate_cannot_doctor_a_file_for_later_gates() {
    let project = Project::with_agent(HONEST);
    project.config("ralph.sandbox", "off");
    let doctor = "git update-index --skip-worktree README.md && echo doctored > README.md";
    project.config("ralph.gate", &format!("! grep -q doctored README.md && {doctor}"));
    project.ralph(&["run", "-m", "Do it", "--once"]).ok();
}

#[test]
fn refs_outside_the_git_directory_are_refused() {
    let project = Project::with_agent(HONEST);
    project.config("extensions.refStorage", "files:///elsewhere");
    project.run(crate::support::BINARY, &["list"]).exits(1).stderr_says("files:///elsewhere");
}

#[test]
fn deleting_the_worktrees_between_runs_loses_nothing() {
    let project = Project::with_agent("if test -e broken; then mv broken mended; else echo 1 > broken; fi");
    project.ralph(&["run", "-m", "Do it", "--once"]).exits(3);
    std::fs::remove_dir_all(project.scratch("home/.local/state")).unwrap();
    project.ralph(&["run"]).ok();
    assert_eq!(project.files_on("ralph/default"), ["README.md", "mended"]);
}

#[test]
fn gates_see_neither_model_keys_nor_the_users_tools() {
    let project = Project::with_agent(&format!("test -n \"$ANTHROPIC_API_KEY\" && {HONEST}"));
    project.write(".venv/bin/mine", "#!/bin/sh\n");
    project.config("ralph.gate", "test -z \"$ANTHROPIC_API_KEY$VIRTUAL_ENV\" && ! command -v mine");
    let venv = project.dir.join(".venv");
    let path = format!("{}/bin:{}", venv.display(), project.env["PATH"].display());
    let project =
        project.with_env("ANTHROPIC_API_KEY", "made-up").with_env("VIRTUAL_ENV", venv).with_env("PATH", path);
    project.ralph(&["run", "-m", "Do it"]).ok();
}

#[test]
fn a_run_works_from_a_subdirectory_of_a_linked_worktree_in_a_sha256_repository() {
    let project = Project::nothing();
    project.git(&["init", "-q", "--object-format=sha256"]);
    project.write("deep/file", "1\n");
    project.commit("Start");
    project.git(&["worktree", "add", "-q", "-b", "side", "../side"]);
    project
        .at("../side/deep")
        .ralph(&["run", "-m", "Do it", "--gate", "true", "--agent-command", HONEST])
        .ok();
    assert_eq!(project.landed().len(), 1);
}

#[test]
fn the_files_of_a_repository_that_an_agent_scaffolds_land() {
    let project =
        Project::with_agent("git init -q app; cd app; echo true > main.sh; git add .; git commit -qm x");
    project.ralph(&["run", "-m", "Scaffold it"]).ok();
    assert_eq!(project.files_on("ralph/default"), ["README.md", "app/main.sh"]);
}

#[test]
fn a_submodule_that_cannot_be_had_fails_only_the_attempt() {
    let project = Project::with_agent(&format!(
        "if test $RALPH_ATTEMPT = 2; then rm -rf lib .gitmodules; {HONEST}; exit; fi; \
         git init -q lib; git -C lib commit -q --allow-empty -m x; \
         printf '[submodule \"lib\"]\\npath = lib\\nurl = %s/gone\\n' $HOME > .gitmodules"
    ));
    let id = project.add(&["Do it"]);
    project.ralph(&["run"]).ok();
    assert_eq!(project.outcomes(&id), ["gate_failed", "proven"]);
}

#[test]
fn a_read_only_folder_is_cleaned_away() {
    let project = Project::with_agent(HONEST);
    project.config("ralph.gate", "mkdir out && touch out/file && chmod 555 out");
    project.ralph(&["run", "-m", "Do it"]).ok();
}

#[test]
fn a_shallow_partial_and_sparse_clone_loses_no_file() {
    let origin = Project::with(&[("in/a", "1\n"), ("out/b", "1\n")]);
    origin.commit("Go on");
    origin.config("uploadpack.allowFilter", "true");
    let url = format!("file://{}", origin.dir.display());
    origin.git(&["clone", "-q", "--depth=1", "--filter=blob:none", "--sparse", &url, "../clone"]);
    let clone = origin.at("../clone");
    clone.git(&["sparse-checkout", "set", "in"]);
    clone.config("ralph.gate", "true");
    clone.agent("git reset -q --hard; echo 1 > $RALPH_TASK.txt");
    let id = clone.add(&["Do it"]);
    clone.ralph(&["run"]).ok();
    assert_eq!(
        clone.git(&["diff", "--no-renames", "--name-only", "main", "ralph/default"]),
        format!("{id}.txt")
    );
    assert!(!clone.dir.join("out").exists());

    clone.write("in/a", "2\n");
    clone.commit("Go on here");
    clone.ralph(&["run", "-m", "And this", "--update"]).ok();
    assert_eq!(clone.landed().len(), 2);
}

#[test]
fn what_git_add_would_refuse_or_pass_over_still_lands() {
    for after in ["git init -q sub", "printf 'a\\r\\n' > dos.bat", "chmod 644 sub", "chmod 644 ."] {
        let project = Project::with_agent(&format!("mkdir sub && echo 1 > sub/work && {after}"));
        project.config("core.autocrlf", "input");
        project.config("core.safecrlf", "true");
        project.ralph(&["run", "-m", "Do it", "--once"]).ok();
        assert_eq!(project.git(&["show", "ralph/default:sub/work"]), "1", "{after}");
    }
}

#[test]
fn work_that_git_cannot_stage_waits_in_its_worktree() {
    let project = Project::with(&[(".gitattributes", "*.bin filter=broken\n")]);
    project.config("ralph.gate", "true");
    project.config("filter.broken.required", "true");
    project.agent("test $RALPH_ATTEMPT = 2 || { echo 1 > $RALPH_TASK.bin; echo precious > $RALPH_TASK; }");
    let ids = [project.add(&["A"]), project.add(&["B"])];
    for _ in 0..2 {
        project.ralph(&["run"]).exits(1).stderr_says("cannot be saved yet").stderr_says("filter 'broken'");
    }
    project.config("filter.broken.required", "false");
    project.ralph(&["run"]).ok();
    for id in ids {
        assert_eq!(project.git(&["show", &format!("ralph/default:{id}")]), "precious");
    }
}
