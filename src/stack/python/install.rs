//! What a Python project needs installed, and the command that installs it in `.venv`.

use anyhow::Result;

use crate::{
    paths::resolve,
    stack::model::{Call, Folder, Toml, Tooling},
    words::{Words, quoted},
};

/// The extras and groups that a developer of the project would install.
const GROUPS: [&str; 6] = ["test", "tests", "testing", "dev", "lint", "typing"];

const REQUIREMENTS: &str = "requirements.txt requirements-dev.txt requirements_dev.txt dev-requirements.txt \
    requirements-test.txt requirements_test.txt test-requirements.txt requirements/dev.txt \
    requirements/test.txt requirements/tests.txt tests/requirements.txt";

const NEW_VENV: &str = "python3 -m venv .venv";
const PIP: &str = ".venv/bin/python -m pip install -q";

/// What a job of CI runs, if what it installs matters to us.
const USED_BY_GATES: &[&str] =
    &["pytest", "unittest", "manage.py test", "mypy", "pyright", "ruff", "black", "flake8"];
/// What CI installs by name only to install or publish other things.
const NOT_REQUIREMENTS: Words =
    Words("install pip setuptools wheel uv poetry pdm pipenv tox nox build twine codecov coveralls");

#[derive(Clone, Copy, PartialEq)]
enum Installer {
    Uv,
    Poetry,
    Pdm,
    Pipenv,
    Pip,
}

impl Installer {
    /// The one that CI installs with, whatever lockfiles are left from others.
    fn of(folder: &Folder, project: &Toml) -> Self {
        let declared = match () {
            () if folder.has("uv.lock") || is_uv_member(folder) => Self::Uv,
            () if folder.has("pdm.lock") => Self::Pdm,
            () if project.has("tool.uv") => Self::Uv,
            () if folder.has("poetry.lock") || project.has("tool.poetry") => Self::Poetry,
            () if project.has("tool.pdm.dev-dependencies") => Self::Pdm,
            () if folder.has("Pipfile") => Self::Pipenv,
            () => Self::Pip,
        };
        let used: Vec<_> = folder
            .ci_beside(|call| call.is_any(&USED_BY_GATES[..3]))
            .into_iter()
            .filter_map(Self::used_by)
            .collect();
        // Pip may only be there to install one of the others.
        let chosen = used
            .iter()
            .find(|it| **it == declared)
            .or_else(|| used.iter().min_by_key(|it| **it == Self::Pip));
        chosen.copied().unwrap_or(declared)
    }

    fn used_by(call: &Call) -> Option<Self> {
        let takes_project =
            || call.has(Words("-r -e --group")) || call.arguments().any(|word| word.starts_with('.'));
        match () {
            () if call.is_any(&["uv sync", "uv run", "uv pip"]) => Some(Self::Uv),
            () if call.is_any(&["poetry install", "poetry sync"]) => Some(Self::Poetry),
            () if call.is_any(&["pdm install", "pdm sync"]) => Some(Self::Pdm),
            () if call.is_any(&["pipenv install", "pipenv sync"]) => Some(Self::Pipenv),
            () => (call.is("pip install") && takes_project()).then_some(Self::Pip),
        }
    }
}

/// What there is to install.
#[derive(Default)]
pub struct Requirements {
    /// Its tests are run by something other than pytest, which is then not added.
    pub has_other_runner: bool,
    is_package: bool,
    extras: Vec<String>,
    groups: Vec<String>,
    files: Vec<String>,
    /// The packages that CI installs by name.
    named: Vec<String>,
    /// The text of all the requirements that those list.
    listed: String,
}

impl Requirements {
    /// The usual extras, groups and files that the project has, and any others that CI installs.
    pub fn of(folder: &Folder, project: &Toml, is_package: bool) -> Result<Self> {
        let mut needs = Self { is_package, ..Self::default() };
        let mut installs = folder.ci_beside(|call| call.is_any(USED_BY_GATES));
        installs
            .retain(|call| !call.may_fail && (call.is("pip install") || Installer::used_by(call).is_some()));
        let has_gates_in_ci = folder.ci().any(|call| call.is_any(USED_BY_GATES));
        installs.retain(|_| has_gates_in_ci);
        let asked = |name: &str, all: Words| {
            let words = installs
                .iter()
                .flat_map(|call| call.arguments())
                .flat_map(|it| it.split(['[', ']', ',', '=', ' ']));
            GROUPS.contains(&name)
                || words.into_iter().any(|word| word.trim_start_matches("-G") == name || all.has(word))
        };
        let chosen = |table: &str, all: Words| -> Vec<(String, String)> {
            let mut entries =
                Vec::from_iter(project.get(table).and_then(toml::Value::as_table).into_iter().flatten());
            entries.sort_by_key(|(name, _)| GROUPS.iter().position(|usual| usual == name));
            entries
                .into_iter()
                .filter(|(name, _)| asked(name, all))
                .map(|(name, list)| (name.clone(), format!("{list}\n")))
                .collect()
        };
        let extras = chosen("project.optional-dependencies", Words("--all-extras :all"));
        let groups = chosen("dependency-groups", Words("--all-groups :all"));
        let others =
            [chosen("tool.poetry.group", Words::NONE), chosen("tool.pdm.dev-dependencies", Words::NONE)]
                .concat();
        needs.listed =
            [&extras, &groups, &others].into_iter().flatten().map(|(_, list)| list.as_str()).collect();
        needs.listed += &folder.text("Pipfile")?;
        [needs.extras, needs.groups] =
            [extras, groups].map(|lists| lists.into_iter().map(|(name, _)| name).collect());
        // Only running it would tell which extras a `setup.py` has, and pip ignores unknown ones.
        let legacy = folder.text("setup.py")? + &folder.text("setup.cfg")?;
        for name in
            GROUPS.into_iter().filter(|name| legacy.contains("extras_require") && mentions(&legacy, name))
        {
            add_once(&mut needs.extras, name);
        }

        let files_in_ci = installs.iter().flat_map(|call| call.values(Words("-r --requirement")));
        for file in REQUIREMENTS.split(' ').chain(files_in_ci).filter_map(|file| resolve("", file)) {
            let text = folder.text(&file)?;
            if !text.is_empty() {
                add_once(&mut needs.files, &file);
            }
            needs
                .listed
                .extend(text.lines().filter_map(|line| line.split('#').next()).flat_map(|l| [l, "\n"]));
        }
        let by_name = installs.iter().filter(|call| call.is_any(&["pip install", "uv pip install"]));
        for word in by_name.flat_map(|call| {
            call.operands(Words("-r --requirement -c -e --group --python --upgrade-strategy"))
        }) {
            let name = word.split(['=', '<', '>', '~', '[']).next().unwrap_or(word);
            let is_package = word.starts_with(char::is_alphabetic) && !word.contains(['$', '/', ':', '*']);
            if is_package && !NOT_REQUIREMENTS.has(name) && !needs.lists(name) {
                needs.named.push(word.into());
                needs.listed += &format!("\n{word}");
            }
        }
        Ok(needs)
    }

    pub fn lists(&self, package: &str) -> bool {
        mentions(&self.listed, package)
    }

    pub fn add_setup(&self, folder: &Folder, project: &Toml, found: &mut Tooling) -> Result<()> {
        let (command, lockfile) = match Installer::of(folder, project) {
            Installer::Uv => (self.with_uv(folder, project)?, Some("uv.lock")),
            Installer::Poetry => (self.with_poetry(folder, project), Some("poetry.lock")),
            Installer::Pdm => (self.with_pdm(folder), Some("pdm.lock")),
            Installer::Pipenv => (self.with_pipenv(folder), Some("Pipfile.lock")),
            Installer::Pip => (self.with_pip(), None),
        };
        found.add_setup(folder, command);
        lockfile.into_iter().for_each(|name| found.add_generated(folder, name));
        Ok(())
    }

    /// The arguments that pip and `uv pip` share.
    fn arguments(&self) -> String {
        let package = match self.extras.as_slice() {
            [] => " -e .".into(),
            extras => each("-e", &[format!(".[{}]", extras.join(","))]),
        };
        let package = if self.is_package { package } else { String::new() };
        package + &each("--group", &self.groups) + &each("-r", &self.files)
    }

    /// The packages that the project's own files do not list, each after a space.
    fn unlisted(&self, has_pytest: bool) -> String {
        let pytest = (!has_pytest && !self.has_other_runner && !self.lists("pytest")).then_some("pytest");
        self.named
            .iter()
            .map(String::as_str)
            .chain(pytest)
            .map(|name| format!(" {}", quoted(&[name])))
            .collect()
    }

    /// A further command that installs those, if there are any.
    fn then_unlisted(&self, pip: &str, has_pytest: bool) -> String {
        let packages = self.unlisted(has_pytest);
        if packages.is_empty() { packages } else { format!(" && {pip}{packages}") }
    }

    fn with_pip(&self) -> String {
        let arguments = self.arguments();
        if arguments.is_empty() && self.named.is_empty() {
            // With nothing to install, nothing installed elsewhere can shadow the worktree's code.
            return match self.has_other_runner {
                // Some systems have `venv` without the part that installs pip.
                true => "python3 -m venv --without-pip --system-site-packages .venv".into(),
                false => {
                    format!("python3 -c 'import pytest' 2>/dev/null || {{ {NEW_VENV} && {PIP} pytest; }}")
                }
            };
        }
        let upgrade = if self.groups.is_empty() { String::new() } else { format!("{PIP} 'pip>=25.1' && ") };
        // Pip refuses unhashed packages in the same command as a file of hashed requirements.
        let rest = if self.files.is_empty() { self.unlisted(false) } else { self.then_unlisted(PIP, false) };
        format!("{NEW_VENV} && {upgrade}{PIP}{arguments}{rest}")
    }

    fn with_uv(&self, folder: &Folder, project: &Toml) -> Result<String> {
        let pip = "uv pip install -q --python .venv";
        let chosen = each("--extra", &self.extras) + &each("--group", &self.groups);
        if is_uv_member(folder) {
            let rest = self.then_unlisted(pip, false);
            return Ok(format!("UV_PROJECT_ENVIRONMENT=\"$PWD/.venv\" uv sync -q --locked{chosen}{rest}"));
        } else if !folder.has("uv.lock") {
            let wanted = self.arguments() + &self.unlisted(false);
            let install = if wanted.is_empty() { wanted } else { format!(" && {pip}{wanted}") };
            return Ok(format!("uv venv -q --allow-existing .venv{install}"));
        }
        let members = if project.has("tool.uv.workspace") { " --all-packages" } else { "" };
        let rest = self.then_unlisted(pip, folder.text("uv.lock")?.contains("name = \"pytest\""));
        Ok(format!("UV_PROJECT_ENVIRONMENT=.venv uv sync -q --locked{members}{chosen}{rest}"))
    }

    fn with_poetry(&self, folder: &Folder, project: &Toml) -> String {
        let is_optional = |name: &&str| project.has(&format!("tool.poetry.group.{name}.optional"));
        let optional: Vec<_> = GROUPS.into_iter().filter(is_optional).collect();
        let extras = each("--extras", &self.extras) + &each("--with", &optional);
        let unlock = if folder.has("poetry.lock") { "" } else { " && rm -f poetry.lock" };
        self.in_new_venv(&format!("poetry install -n{extras}{unlock}"))
    }

    /// PDM installs the groups for development unasked.
    fn with_pdm(&self, folder: &Folder) -> String {
        let verb = if folder.has("pdm.lock") { "sync" } else { "install --frozen-lockfile" };
        self.in_new_venv(&format!(
            "PDM_PYTHON=\"$PWD/.venv/bin/python\" pdm {verb}{}",
            each("-G", &self.extras)
        ))
    }

    fn with_pipenv(&self, folder: &Folder) -> String {
        let verb = if folder.has("Pipfile.lock") { "sync" } else { "install --skip-lock" };
        self.in_new_venv(&format!("PIPENV_VERBOSITY=-1 pipenv {verb} --dev"))
    }

    fn in_new_venv(&self, command: &str) -> String {
        format!("{NEW_VENV} && VIRTUAL_ENV=\"$PWD/.venv\" {command}{}", self.then_unlisted(PIP, false))
    }
}

/// Whether the lockfile of a workspace at the top has the project in this folder.
fn is_uv_member(folder: &Folder) -> bool {
    let lockfile = folder.top().and_then(|top| top.text("uv.lock")).unwrap_or_default();
    ["editable", "virtual"]
        .iter()
        .any(|how| lockfile.contains(&format!("source = {{ {how} = \"{}\" }}", folder.path)))
}

fn add_once(list: &mut Vec<String>, item: &str) {
    if !list.iter().any(|known| known == item) {
        list.push(item.into());
    }
}

fn each(flag: &str, values: &[impl AsRef<str>]) -> String {
    values.iter().map(|value| format!(" {flag} {}", quoted(&[value]))).collect()
}

fn mentions(text: &str, name: &str) -> bool {
    text.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c)).any(|word| word == name)
}
