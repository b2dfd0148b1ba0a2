//! What lands is what the agent meant, and no junk.

use crate::support::{Project, runs::HONEST};

fn with_files(files: &[(&str, &str)], agent: &str) -> Project {
    let project = Project::with(files);
    project.config("ralph.gate", "true");
    project.agent(agent);
    project
}

fn changed(project: &Project) -> String {
    project.git(&["diff", "--name-status", "--no-renames", "main", "ralph/default"]).replace('\t', " ")
}

fn feedback(project: &Project, id: &str) -> String {
    project.json(&["show", &format!("{id}@1")])["feedback"].as_str().unwrap().into()
}

fn moved_to(feedback: &str) -> &str {
    feedback.split("Moved to '").nth(1).unwrap().split('\'').next().unwrap()
}

#[test]
fn a_file_that_is_added_by_force_lands_also_from_a_later_attempt() {
    let project = with_files(
        &[(".gitignore", "lib/\n")],
        "if test $RALPH_ATTEMPT = 2; then git ralph check; exit; fi
         mkdir -p web/lib node_modules; echo 1 | tee web/lib/api.js node_modules/a.js
         git add -A; git add -f web/lib; git ralph check && touch ~/would-land; exit 1",
    );
    project.ralph(&["run", "-m", "Do it"]).ok();
    assert_eq!(changed(&project), "A web/lib/api.js");
    assert!(project.has_mark("would-land"));
}

#[test]
fn an_ignored_source_that_the_work_needs_goes_back_and_is_kept() {
    for (path, import) in [("web/lib/api.js", ""), ("lib/api.js", "./lib/api")] {
        let project = with_files(
            &[(".gitignore", "lib/\n")],
            &format!(
                "if test $RALPH_ATTEMPT = 2; then git checkout $(grep -om1 'refs/ralph/aside/[0-9a-f]*') -- {path}; exit; fi
                 mkdir -p $(dirname {path}); echo precious > {path}; echo 'import \"{import}\"' > main.js"
            ),
        );
        let id = project.add(&["Do it"]);
        project.ralph(&["run"]).ok().stderr_says(path);
        assert_eq!(project.outcomes(&id), ["rejected", "proven"]);
        assert_eq!(project.git(&["show", &format!("ralph/default:{path}")]), "precious");
    }
}

#[test]
fn what_is_ignored_on_purpose_costs_nothing() {
    let project = with_files(
        &[(".gitignore", "dist/\nlib/\ntmp/\n*.log\napi/\ntry.py\n"), ("src/a.ts", "")],
        "mkdir -p dist src/lib tmp src/api; echo 'dist/b lib/a api/client' > work
         echo 1 | tee dist/b.js src/lib/a.js tmp/c.py run.log try.py; echo '// Generated' > src/api/client.ts",
    );
    let ran = project.ralph(&["run", "-m", "Do it", "--once"]).ok().stderr_says("'try.py'\n");
    assert_eq!(changed(&project), "A work", "{ran}");
}

#[test]
fn a_file_that_is_untracked_and_ignored_leaves_the_branch() {
    let project =
        with_files(&[("local.cfg", "1\n")], "git rm -q --cached local.cfg; echo local.cfg > .gitignore");
    project.ralph(&["run", "-m", "Do it"]).ok();
    assert_eq!(changed(&project), "A .gitignore\nD local.cfg");
}

#[test]
fn a_clone_on_a_poorer_file_system_loses_no_mode_link_or_rename() {
    let project = with_files(
        &[("old.sh", "#!/bin/sh\n"), ("Name", "1\n")],
        "echo 1 | tee on-disk in-index; chmod +x on-disk; git add --chmod=+x in-index; chmod -x old.sh
         ln -s old.sh link; mv Name name",
    );
    for (key, value) in [("fileMode", "false"), ("symlinks", "false"), ("ignoreCase", "true")] {
        project.config(&format!("core.{key}"), value);
    }
    project.ralph(&["run", "-m", "Do it"]).ok();
    assert_eq!(
        project.git(&["ls-tree", "--format=%(objectmode) %(path)", "ralph/default"]),
        "100755 in-index\n120000 link\n100644 name\n100644 old.sh\n100755 on-disk"
    );
}

#[test]
fn a_file_that_is_older_than_its_attributes_is_not_swept_in() {
    let files = [("dos.txt", "a\r\n"), ("mixed.bat", "a\r\nb\n"), ("raw.up", "a\n"), ("edited.txt", "a\r\n")];
    let project = with_files(&files, "touch -t 200101010000 *; echo b >> edited.txt");
    project.write(".gitattributes", "*.txt text\n*.bat text eol=crlf\n*.up filter=up\n");
    project.git(&["add", ".gitattributes"]);
    project.git(&["commit", "-qm", "Add attributes"]);
    project.config("filter.up.clean", "sed s/^/up/");
    project.ralph(&["run", "-m", "Do it"]).ok();
    assert_eq!(changed(&project), "M edited.txt");
}

#[test]
fn each_kind_of_junk_goes_back_by_name() {
    for (junk, mend, said) in [
        ("head -c 3000 /dev/zero > dump", "true", "'dump' has 3 KB, over the limit of 2 KB"),
        ("head -c 3000 /dev/zero > README.md", "true", "'README.md' has 3 KB"),
        ("mkdir -p a/b; cd a/b; touch $(seq 21)", "true", "'a/' gains 21 files, and a task may add 20"),
        ("mkdir a; for n in $(seq 11); do head -c 2000 /dev/zero > a/$n; done", "true", "may add 20 KB"),
        ("mkdir dist; echo 1 > dist/app.js", "echo dist > .gitignore", "'dist/' is build output"),
        ("printf '\\177ELF' > app; chmod +x app", "rm app", "'app' is a compiled file"),
        ("ln -s /etc/hosts link", "rm link", "'link' is a link out of the repository"),
        ("ln -s . here; ln -s here/.. link", "rm link", "'link' is a link out of the repository"),
        ("mkdir Aux; echo 1 > Aux/a", "rm -r Aux", "'Aux' is a name that Windows"),
        ("echo 1 > nul.txt", "rm nul.txt", "'nul.txt' is a name that Windows"),
        ("echo 1 > readme.md", "rm readme.md", "'readme.md' differs only in case from 'README.md'"),
        ("mkdir a A; echo 1 | tee a/b A/c", "rm -r A", "'a' differs only in case from 'A'"),
    ] {
        let project = Project::with_agent(&format!(
            "{HONEST}; if test $RALPH_ATTEMPT = 2; then {mend}; else {junk}; git ralph check > ~/said; true; fi"
        ));
        project.config("ralph.maxFileSize", "2k");
        project.config("ralph.maxNewFiles", "20");
        let id = project.add(&["Do it"]);
        project.ralph(&["run"]).ok().stderr_says(said);
        assert_eq!(project.outcomes(&id), ["rejected", "proven"], "{junk}");
        assert!(project.marked("said").concat().contains(said), "{junk}");
    }
}

#[test]
fn bulk_stays_out_of_the_repository_and_is_told_with_the_other_junk() {
    let project = Project::with_agent("truncate -s 11M dump; echo 1 > nul");
    let id = project.add(&["Do it"]);
    project.ralph(&["run", "--once"]).exits(3);
    assert_eq!(
        project.files_on(&project.attempts(&id)[0].snapshot.unwrap().to_string()),
        ["README.md", "nul"]
    );
    let told = feedback(&project, &id);
    assert!(told.contains("ralph.maxFileSize") && told.contains("'nul'"), "{told}");
    let place = moved_to(&told);
    assert_eq!(std::fs::metadata(format!("{place}/dump")).unwrap().len(), 11 << 20);
}

#[test]
fn what_only_resembles_junk_lands() {
    let large = "1".repeat(3000);
    let project = with_files(
        &[("dist/old.js", ""), ("large", &large), ("a/1", "1"), ("a/2", "2"), ("Readme", "1")],
        "mkdir -p build src/out tests/data; echo 1 | tee dist/new.js build/make.sh src/out/a.js tests/data/a.o
         echo 1 >> large; mv a b; mv Readme README; ln -s ../large src/link; echo 1 > allowed.so",
    );
    for (key, value) in [("maxFileSize", "2k"), ("maxNewFiles", "6"), ("allowFile", "*.so")] {
        project.config(&format!("ralph.{key}"), value);
    }
    project.ralph(&["run", "-m", "Do it", "--once"]).ok();
}

#[test]
fn a_large_file_that_is_let_in_is_searched_for_secrets_and_only_named_in_diffs() {
    let key = ["AKIA", "Q7ZR2M5TW3XK6HVB"].concat();
    let project = Project::with_agent(&format!(
        "yes 1,2 | head -c 10600000 > data.csv; test $RALPH_ATTEMPT = 2 || echo ' {key}' >> data.csv"
    ));
    project.config("ralph.maxFileSize", "20m");
    let id = project.add(&["Do it"]);
    project.ralph(&["run"]).ok().stderr_says("data.csv has a secret");
    assert_eq!(project.outcomes(&id), ["rejected", "proven"]);
    let diff = project.ralph(&["diff", &id]).ok().stdout_says("at 11 MB is too large to show");
    assert!(diff.stdout.len() < 1000);
}

#[test]
fn a_large_file_that_a_hook_adds_is_whole() {
    let project = Project::with_agent(HONEST);
    project.config("ralph.maxFileSize", "20m");
    project.write(".git/hooks/pre-commit", "#!/bin/sh\ntruncate -s 11M large; git add large\n");
    project.ralph(&["run", "-m", "Do it"]).ok();
    assert_eq!(project.git(&["cat-file", "-s", "ralph/default:large"]), (11 << 20).to_string());
}

#[test]
fn bulk_outlasts_later_attempts_gc_and_finish() {
    let project = Project::with_agent(&format!(
        "{HONEST}; test $RALPH_ATTEMPT = 3 || yes $RALPH_ATTEMPT | head -c 3000 > data"
    ));
    project.config("ralph.maxFileSize", "2k");
    let id = project.add(&["Do it"]);
    project.ralph(&["run"]).ok();
    let told = ["1", "2"].map(|number| (number, project.json(&["show", &format!("{id}@{number}")])));
    project.ralph(&["gc", "--older-than", "0"]).ok().stderr_says(".left-out");
    project.ralph(&["finish", "default", "--merge"]).ok();
    for (number, shown) in told {
        let place = moved_to(shown["feedback"].as_str().unwrap());
        assert!(project.read(format!("{place}/data")).starts_with(number));
    }
}
