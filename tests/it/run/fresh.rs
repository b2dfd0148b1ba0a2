//! What passes in a reused worktree passes on a fresh clone, and little is done twice for that.

use crate::support::{Project, runs::HONEST};

/// Its gate runs `code`, which is what the agent writes. Each run of set-up for gates is counted.
fn project(setup: &str) -> Project {
    let project = Project::with(&[("code", "true\n"), ("src/value", "1\n"), ("docs/guide", "1\n")]);
    project.config("ralph.gate", "eval \"$(cat cod?)\"");
    project.config("ralph.setup", setup);
    project
}

/// Have one attempt made at a new task. Returns whether it landed, and how often set-up ran.
#[track_caller]
fn attempt(project: &Project, agent: &str) -> (bool, usize) {
    project.agent(agent);
    let id = project.add(&["Do it"]);
    let ran = project.ralph(&["run", "--max-attempts", "1", "--json"]);
    let outcomes = project.outcomes(&id);
    assert!(outcomes == ["proven"] || outcomes == ["gate_failed"], "{outcomes:?}\n{}", ran.stderr);
    if outcomes != ["proven"] {
        project.ralph(&["drop", &id]).ok();
    }
    (outcomes == ["proven"], ran.events("setup_start").len())
}

fn writing(code: &str) -> String {
    format!("echo '{code}' > code")
}

#[test]
fn set_up_runs_again_when_what_it_read_changes_and_only_then() {
    // Build scripts ask git for a version, which must not count as reading every file.
    let project = project("git status -s && mkdir node_modules && cat src/* > node_modules/built");
    assert_eq!(attempt(&project, &writing("! grep -q bad node_modules/built")), (true, 1));
    assert_eq!(attempt(&project, "echo 2 > docs/guide; echo 1 > docs/more"), (true, 0));
    assert_eq!(attempt(&project, "echo bad > src/value"), (false, 1));
    assert!(!attempt(&project, "echo bad > src/new").0);
    assert!(attempt(&project, "echo 2 > src/value").0);
}

#[test]
fn a_folder_that_set_up_only_lists_counts_but_for_new_tests() {
    let project = project("ls docs > index");
    assert!(attempt(&project, &writing("! grep -q bad index")).0);
    assert_eq!(attempt(&project, "echo 2 > docs/guide; echo 1 > docs/guide_test.sh"), (true, 0));
    assert_eq!(attempt(&project, "echo 1 > docs/bad"), (false, 1));
}

#[test]
fn what_a_gate_adds_to_installed_packages_is_deleted_without_an_install() {
    let project = project("mkdir -p .venv/lib && echo 1 > .venv/lib/dep");
    assert!(attempt(&project, &writing("echo 1 > .venv/lib/dep; mkdir .venv/new; touch .venv/new/extra")).0);
    assert_eq!(attempt(&project, &writing("test -e .venv/new")), (false, 0));
}

#[test]
fn what_a_gate_changes_in_set_ups_results_is_made_again() {
    for (damage, leans_on_it) in [
        ("cp -p out/dep old; echo 2 > out/dep; touch -r old out/dep", "grep -q 2 out/dep"),
        ("rm out/dep", "test ! -e out/dep"),
        ("chmod +x out/dep", "test -x out/dep"),
        ("rm -r out; ln -s docs out", "test -e out/guide"),
    ] {
        let project = project("mkdir out && echo 1 > out/dep");
        assert!(!attempt(&project, &writing(&format!("{damage}; false"))).0);
        assert_eq!(attempt(&project, &writing(leans_on_it)), (false, 1), "{damage}");
    }
}

#[test]
fn an_included_file_that_a_gate_changes_is_copied_again_without_an_install() {
    let project = project("touch installed");
    project.write(".gitignore", "data\n");
    project.write(".worktreeinclude", "data\n");
    project.commit("Include the data");
    project.write("data/rows", "1\n");
    assert!(
        attempt(&project, &writing("cp -p data/rows a; echo 2 > data/rows; touch -r a data/rows data/more"))
            .0
    );
    assert_eq!(attempt(&project, &writing("grep -q 1 data/rows && test ! -e data/more")), (true, 0));
}

#[test]
fn a_build_cache_keeps_only_what_was_written_for_commits_that_landed() {
    let project = project("");
    project.config("ralph.cache", "build");
    assert!(attempt(&project, &writing("mkdir -p build; touch build/landed")).0);
    assert!(!attempt(&project, &writing("mkdir build/sub; touch build/sub/rejected; false")).0);
    assert!(attempt(&project, &writing("test -e build/landed && test ! -e build/sub")).0);
}

#[test]
fn set_up_that_builds_into_a_cache_is_never_behind() {
    let project = project("mkdir -p build; test build/value -nt src/value || cp src/value build");
    project.config("ralph.cache", "build");
    assert!(attempt(&project, &writing("grep -q 1 build/value")).0);
    assert!(attempt(&project, "echo 1 > requirements.txt").0);
    assert!(!attempt(&project, "echo 2 > src/value").0);
    assert!(attempt(&project, HONEST).0);
}

#[test]
fn a_variable_that_points_into_the_checkout_leads_to_the_worktree() {
    let project = project("");
    let link = project.scratch("link");
    std::os::unix::fs::symlink(&project.dir, &link).unwrap();
    let project = project.with_env("SOURCES", link.join("src"));
    assert!(attempt(&project, &writing("grep -q 1 $SOURCES/value")).0);
    assert!(!attempt(&project, "echo 2 > src/value").0);
}

#[test]
fn finish_believes_no_proof_and_no_cache() {
    // A sandbox gives gates a folder for the caches of tools.
    for cache in ["build", "${XDG_CACHE_HOME:-build}"] {
        let project = project("");
        project.config("ralph.cache", "build");
        assert!(attempt(&project, &writing(&format!("mkdir -p {cache}; touch {cache}/left"))).0);
        project.ralph(&["finish"]).ok();
        assert!(attempt(&project, &writing(&format!("test -e {cache}/left"))).0);
        project.ralph(&["finish", "--merge"]).exits(3).stderr_says("is not proven");
    }
}

fn crate_with(files: &[(&str, &str)]) -> Project {
    let manifest = "[package]\nname = \"p\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";
    let test = "#[test]\nfn works() {\n    p::work();\n}\n";
    let start = [("Cargo.toml", manifest), ("src/lib.rs", "pub fn work() {}\n"), ("tests/works.rs", test)];
    let toolchain = std::path::Path::new(env!("CARGO")).parent().unwrap();
    let project = Project::with(&[&start, files].concat());
    project.with_env("PATH", format!("{}:{}", toolchain.display(), project.env["PATH"].display()))
}

fn working(body: &str) -> String {
    format!("echo 'pub fn work() {{ {body}; }}' > src/lib.rs")
}

#[test]
fn cargos_folder_keeps_its_builds_and_nothing_else() {
    let library = "[package]\nname = \"library\"\nversion = \"0.1.0\"\n";
    let project = crate_with(&[("library/Cargo.toml", library), ("library/src/lib.rs", "")]);
    project
        .write("Cargo.toml", &(project.read("Cargo.toml") + "[dependencies]\nlibrary.path = \"library\"\n"));
    project.commit("Use a library");
    assert!(attempt(&project, &working(r#"std::fs::write("target/debug/left", "").unwrap()"#)).0);
    assert!(!attempt(&project, &working(r#"std::fs::read("target/debug/left").unwrap()"#)).0);
    assert!(
        !attempt(&project, &working(r#"std::fs::write("target/debug/deps/left", "").unwrap(); panic!()"#)).0
    );
    assert!(!attempt(&project, &working(r#"std::fs::read("target/debug/deps/left").unwrap()"#)).0);
    assert!(attempt(&project, &working("let _ = 1")).0);
    let logs = project.git(&["for-each-ref", "--format=%(refname)", "refs/ralph/logs"]);
    let compiled = project.git(&[vec!["grep", "-h", "Compiling"], logs.lines().collect()].concat());
    assert!(compiled.contains("Compiling p ") && !compiled.contains("Compiling library"), "{compiled}");
}

#[test]
fn cargo_builds_in_the_worktree_whatever_the_users_settings_say() {
    let project = crate_with(&[]);
    let shared = project.scratch("shared");
    let settings = format!("[build]\ntarget-dir = {shared:?}\nbuild-dir = {shared:?}\n");
    project.write(project.scratch("home/.cargo/config.toml"), &settings);
    assert!(attempt(&project, &working("let _ = 1")).0);
    assert!(!shared.exists());
}

/// Its dependencies come from git. `generated` includes code that its build script wrote, and `located` reads
/// that script's file when it is called. Agents and gates each log what they compile.
fn crate_with_dependencies() -> Project {
    let project = crate_with(&[(".gitignore", "target\n")]);
    let script = r#"fn main() { std::fs::write(std::env::var("OUT_DIR").unwrap() + "/one", "1").unwrap() }"#;
    let libraries = [
        ("generated", r#"pub fn one() -> u8 { include!(concat!(env!("OUT_DIR"), "/one")) }"#),
        (
            "located",
            r#"pub fn one() -> u8 { std::fs::read(concat!(env!("OUT_DIR"), "/one")).unwrap()[0] - b'0' }"#,
        ),
    ];
    let mut manifest = project.read("Cargo.toml") + "[dependencies]\n";
    for (name, code) in libraries {
        let dir = project.scratch("home").join(name);
        project.write(dir.join("Cargo.toml"), &format!("[package]\nname = {name:?}\nversion = \"0.1.0\"\n"));
        project.write(dir.join("build.rs"), script);
        project.write(dir.join("src/lib.rs"), code);
        project.at(&dir).git(&["init", "-q"]);
        project.at(&dir).commit("Start");
        manifest += &format!("{name}.git = \"file://{}\"\n", dir.display());
    }
    project.write("Cargo.toml", &manifest);
    project.write("src/lib.rs", "pub fn work() { assert_eq!(generated::one(), located::one()) }\n");
    project.run("cargo", &["generate-lockfile"]).ok();
    project.commit("Use two libraries");
    project.config("ralph.gate", "cargo test 2>> ~/gates");
    project
}

fn compilations(project: &Project, log: &str) -> [usize; 2] {
    let log = project.read(project.scratch("home").join(log));
    ["generated", "located"].map(|name| log.matches(&format!("Compiling {name} ")).count())
}

#[test]
fn a_new_worktree_compiles_only_the_dependencies_that_cannot_be_moved() {
    let project = crate_with_dependencies();
    project.agent("cargo test 2>> ~/agents && echo 1 > $RALPH_FEATURE");
    project.ralph(&["run", "one", "-m", "Add a file"]).ok();
    project.ralph(&["run", "two", "-m", "Add a file"]).ok();
    assert_eq!(["agents", "gates"].map(|log| compilations(&project, log)), [[1, 2], [1, 2]]);

    project.ralph(&["finish", "two", "--merge"]).ok();
    assert_eq!(compilations(&project, "gates"), [2, 3], "`finish` builds from nothing");
}

#[test]
fn a_gate_gets_no_dependency_from_an_agent_or_from_another_line_of_work() {
    let project = crate_with_dependencies();
    let plant =
        "cargo build; for unit in target/debug/.fingerprint/generated-*; do touch $unit/planted; done";
    project.write("plant", "");
    project.commit("Add a script");
    project.config("ralph.gate", "cargo test && ! ls target/debug/.fingerprint/*/planted && sh plant");
    project.agent(&format!("{plant}; echo '{plant}' > plant"));
    project.ralph(&["run", "one", "-m", "Plant a file"]).ok();
    project.agent(HONEST);
    project.ralph(&["run", "two", "-m", "Add a file"]).ok();
}

#[test]
fn gates_get_the_bytecode_of_the_base_for_unchanged_sources_and_no_other() {
    let project =
        Project::with(&[("one.py", "1\n"), ("two.py", "2\n"), ("code", ""), (".gitignore", "__pycache__\n")]);
    // As Python does, it uses the compiled file if there is one.
    let python =
        "mkdir -p __pycache__; for it in one two; do cp -n $it.py __pycache__/$it.v1.pyc 2> /dev/null; done";
    project.config(
        "ralph.gate",
        &format!("echo $(ls __pycache__) >> ~/found; {python}; echo $(cat __pycache__/*) >> ~/used; sh code"),
    );
    project.agent(
        "case $(cat two.py) in
             2) echo 3 > two.py; echo 'echo bad > __pycache__/one.v1.pyc' > code ;;
             3) echo 4 > two.py ;;
             4) echo 5 > two.py; touch pyproject.toml ;;
         esac",
    );
    project.config("ralph.setup", "");
    (0..3).for_each(|_| drop(project.add(&["Do it"])));
    project.ralph(&["run"]).ok();
    assert_eq!(project.marked("found"), ["", "one.v1.pyc", "one.v1.pyc", ""]);
    assert_eq!(project.marked("used"), ["1 2", "1 3", "1 4", "1 5"]);
}
