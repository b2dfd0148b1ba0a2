//! Each way to install git-ralph, tried outside the checkout by a user who has no Rust.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use git_ralph::files;

use super::installed;
use crate::support::{BINARY, Project, Ran};

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// What `packaging/build` writes. An optimised binary would be linked and packed in the same way, only slowly.
pub static PACKAGES: LazyLock<PathBuf> = LazyLock::new(|| {
    let (script, out) =
        (Path::new(ROOT).join("packaging/build"), Path::new(env!("CARGO_TARGET_TMPDIR")).join("packages"));
    build(Command::new(script).args(["--profile", "dev", "--out"]).arg(&out));
    out
});

/// Run a build. It needs the developer's toolchain and caches, and may take longer than a test's deadline.
fn build(command: &mut Command) {
    // Cargo sets these for a test. Build scripts watch them, and would compile everything again.
    let is_for_test = |name: &String| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
    for name in env::vars_os().filter_map(|(name, _)| name.into_string().ok()).filter(is_for_test) {
        command.env_remove(name);
    }
    let output = command.current_dir(ROOT).output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
}

/// A repository whose user has every program of this machine but Rust and git-ralph, and `~/.local/bin` on PATH.
pub fn newcomer() -> Project {
    let mut project = Project::with(&[(".gitignore", ".venv\nnode_modules\n")]);
    let programs = project.scratch("programs");
    for program in env::split_paths(&env::var_os("PATH").unwrap()).flat_map(|dir| files::entries(&dir)) {
        let name = program.file_name().unwrap().to_string_lossy();
        let is_withheld = ["cargo", "rust", "git-ralph"].iter().any(|start| name.starts_with(start));
        if !is_withheld && !programs.join(&*name).is_symlink() {
            files::link(&program, &programs.join(&*name)).unwrap();
        }
    }
    project.env.remove("RALPH_ALLOW_WRITE");
    let project = on_path(&project.with_env("PATH", programs), project.scratch("home/.local/bin"));
    sh(&project, "! { command -v cargo || command -v rustc || command -v git-ralph; }").ok();
    project
}

pub fn on_path(project: &Project, dir: impl AsRef<Path>) -> Project {
    project.with_env("PATH", [dir.as_ref().as_os_str(), &project.env["PATH"]].join(":".as_ref()))
}

fn sh(project: &Project, script: &str) -> Ran {
    project.run("sh", &["-ec", script])
}

/// A newcomer who has run this script, in which `$PACKAGES` is the folder of packages.
fn after(script: &str) -> Project {
    let project = newcomer().with_env("PACKAGES", &*PACKAGES);
    sh(&project, script).ok();
    project
}

/// The main job under each sandbox: a failure is caught, and the mended work is proven and merged.
pub fn proves_and_merges_a_task(project: &Project) {
    assert_eq!(project.git(&["ralph", "--version"]), format!("git-ralph {VERSION}"));
    project.config("ralph.gate", "test ! -e broken");
    project.agent(
        "touch broken; git ralph check; before=$?; rm broken; echo 1 > $RALPH_FEATURE
         git ralph check; echo $before $? > $RALPH_FEATURE",
    );
    for sandbox in ["bubblewrap", "landlock"] {
        let project = project.with_env("RALPH_SANDBOX", sandbox);
        project.git(&["ralph", "run", sandbox, "-m", "Write a file", "--once"]);
        project.git(&["ralph", "finish", sandbox, "--merge"]);
        assert_eq!(project.read(sandbox), "3 0\n", "what `git ralph check` told the agent");
    }
    assert_eq!(project.trailers("main", "Ralph-Task").len(), 2);
}

pub fn finds_the_manual(project: &Project) {
    project.run("git", &["ralph", "--help"]).ok().stdout_says("GIT-RALPH(1)");
}

/// The command is the archive's binary itself, with no launcher in front of it that could swallow a signal.
fn is_the_one_binary(project: &Project) {
    sh(project, "tar -xzOf $PACKAGES/*.tar.gz --wildcards '*/git-ralph' | cmp - $(command -v git-ralph)")
        .ok();
}

/// `git ralph install` puts the man pages in this folder of the home, where git finds them.
fn installs_the_manual(project: &Project, share: &str) {
    let folder = project.scratch("home").join(share).join("man/man1");
    project.run("git", &["ralph", "install"]).ok().stdout_says(&format!("pages in {}", folder.display()));
    finds_the_manual(project);
}

const UNPACK: &str = "mkdir ~/unpacked; tar -xzf $PACKAGES/*.tar.gz --strip-components 1 -C ~/unpacked";

#[test]
fn the_archive_works_where_it_is_unpacked() {
    let project = after(&format!("(cd $PACKAGES; sha256sum -c *.sha256); {UNPACK}"));
    let project = on_path(&project, project.scratch("home/unpacked"));
    sh(
        &project,
        &format!(
            "diff -r ~/unpacked/completions '{ROOT}/completions'; diff -r ~/unpacked/man/man1 '{ROOT}/man'"
        ),
    )
    .ok();
    finds_the_manual(&project);
    installs_the_manual(&project, ".local/share");
    proves_and_merges_a_task(&project);
}

#[test]
fn the_binary_works_with_glibc_2_17() {
    let project =
        after(&format!("{UNPACK}; mkdir -p ~/.local/bin")).with_env("OLD", installed("RALPH_TEST_OLD_GLIBC"));
    let patch = "patchelf --set-interpreter $OLD/ld-2.17.so --force-rpath --set-rpath $OLD --output ~/.local/bin/git-ralph";
    // An ordinary build is refused, which shows that the old library is the one in use.
    sh(&project, &format!("{patch} '{BINARY}'; git-ralph --version"))
        .exits(1)
        .stderr_says("version `GLIBC_2.");
    sh(&project, &format!("{patch} ~/unpacked/git-ralph")).ok();
    proves_and_merges_a_task(&project);
}

#[test]
fn the_wheel_works_from_uv() {
    let project = after("uv tool install --offline $PACKAGES/*manylinux2014*.whl");
    is_the_one_binary(&project);
    installs_the_manual(&project, ".local/share");
    proves_and_merges_a_task(&project);
}

#[test]
fn the_wheel_works_from_a_projects_own_environment() {
    let project = after("python3 -m venv .venv; .venv/bin/pip install --no-index $PACKAGES/*.whl");
    let project = on_path(&project, project.dir.join(".venv/bin"));
    is_the_one_binary(&project);
    finds_the_manual(&project);
    proves_and_merges_a_task(&project);
}

#[test]
fn the_npm_package_works_with_no_install_script() {
    let project =
        after("npm install --global --prefix ~/.npm-global --offline --ignore-scripts $PACKAGES/*.tgz");
    let project = on_path(&project, project.scratch("home/.npm-global/bin"));
    is_the_one_binary(&project);
    installs_the_manual(&project, ".npm-global/share");
    proves_and_merges_a_task(&project);
}

/// The debug profile reuses the dependencies that this suite was built with.
fn cargo_installs(source: &[&str]) {
    let (project, suite) = (newcomer(), Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap());
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["install", "--locked", "--debug"])
        .args(source)
        .arg("--root")
        .arg(project.scratch("home/.cargo"));
    // The finished binary goes elsewhere, so that it does not replace the one that other tests are running.
    cargo.env("CARGO_BUILD_BUILD_DIR", suite).arg("--target-dir").arg(project.scratch("target"));
    build(cargo.env("CARGO_INCREMENTAL", "0"));
    let project = on_path(&project, project.scratch("home/.cargo/bin"));
    installs_the_manual(&project, ".cargo/share");
    proves_and_merges_a_task(&project);
}

#[test]
fn cargo_installs_the_crate() {
    // The same folder serves each time, so that old builds do not pile up.
    let dir = Path::new(env!("CARGO_TARGET_TMPDIR")).join("crate");
    files::empty(&dir).unwrap();
    let package = ["package", "--locked", "--allow-dirty", "--no-verify", "--target-dir"];
    build(Command::new(env!("CARGO")).args(package).arg(&dir));
    let packed = dir.join(format!("package/git-ralph-{VERSION}.crate"));
    assert!(fs::metadata(&packed).unwrap().len() < 2 << 20, "the crate holds more than a build needs");
    build(Command::new("tar").arg("-xmzf").arg(packed).arg("-C").arg(&dir));
    cargo_installs(&["--path", dir.join(format!("git-ralph-{VERSION}")).to_str().unwrap()]);
}

/// This builds the last commit, without uncommitted changes.
#[test]
fn cargo_installs_from_a_git_url() {
    cargo_installs(&["--git", &format!("file://{ROOT}")]);
}
