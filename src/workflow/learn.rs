//! What the role `learn` is shown of a project, and the settings that it proposes.

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use super::{Catalog, budget};
use crate::{
    config::{Gate, GateKind, Settings, SetupStep, parse_dir},
    gate::is_ci_file,
    git::Repo,
    hash::Oid,
    paths::{file_name, folder},
    stack::{is_lockfile, is_manifest},
    store::redact,
    words::Words,
};

pub const LEARN_ROLE: &str = "learn";

/// How the names of files start, in lower case, that say how to work on a project.
const GUIDES: Words = Words(
    "readme contributing development hacking agents.md claude.md gemini.md copilot-instructions .cursorrules \
     makefile justfile taskfile tox.ini noxfile compose docker-compose .env.example .env.sample .tool-versions",
);
const MOST_FILES: usize = 40;
const MOST_NAMES: usize = 100;
/// In bytes, for all the files together.
const ROOM: usize = 96 << 10;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProposedSettings {
    pub setup: Vec<ProposedCommand>,
    pub services: Vec<ProposedCommand>,
    pub teardown: Vec<String>,
    pub gates: Vec<ProposedCommand>,
    /// Ignored paths of the user's checkout, from its top.
    pub include: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "WrittenCommand")]
pub struct ProposedCommand {
    pub command: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub dir: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<GateKind>,
}

/// A model may give a command alone, in place of an object.
#[derive(Deserialize)]
#[serde(untagged, expecting = "a command, or an object with 'command' and perhaps 'dir' and a known 'kind'")]
enum WrittenCommand {
    Bare(String),
    Whole { command: String, dir: Option<String>, kind: Option<GateKind> },
}

impl From<WrittenCommand> for ProposedCommand {
    fn from(written: WrittenCommand) -> Self {
        match written {
            WrittenCommand::Bare(command) => Self { command, dir: String::new(), kind: None },
            WrittenCommand::Whole { command, dir, kind } => {
                Self { command, dir: dir.unwrap_or_default(), kind }
            }
        }
    }
}

impl ProposedSettings {
    /// Read the role's document. An error says what the role must fix.
    pub fn read(repo: &Repo, document: &str) -> Result<Self> {
        let json =
            document.find('{').zip(document.rfind('}')).and_then(|(start, end)| document.get(start..=end));
        let mut proposed: Self = serde_json::from_str(json.context("the document has no JSON object")?)?;
        ensure!(proposed.gates.iter().any(|gate| gate.kind != Some(GateKind::Ui)), "there is no gate");
        ensure!(
            proposed.gates.iter().filter(|gate| gate.kind == Some(GateKind::Ui)).count() < 2,
            "only one gate can be 'ui'"
        );
        for step in proposed.setup.iter_mut().chain(&mut proposed.services).chain(&mut proposed.gates) {
            ensure!(step.kind != Some(GateKind::Check), "'check' is no kind of gate");
            step.dir = parse_dir(&step.dir).with_context(|| format!("bad dir '{}'", step.dir))?;
        }
        // The person who approves a command must be able to see all of it.
        let steps = proposed.setup.iter().chain(&proposed.services).chain(&proposed.gates);
        for command in steps.map(|step| &step.command).chain(&proposed.teardown) {
            ensure!(
                !command.trim().is_empty() && !command.contains(char::is_control),
                "each command must be one line"
            );
        }
        for path in &mut proposed.include {
            *path = parse_dir(path).with_context(|| format!("bad path '{path}' to include"))?;
            if path.is_empty()
                || !repo.checkout().is_some_and(|top| top.join(&path).exists())
                || !repo.is_ignored(path)
            {
                bail!("'{path}' is no ignored file of the user's checkout, so it cannot be included");
            }
            // The files are copied for the trial, before anyone has approved that.
            let top = repo.checkout().context("there is no checkout")?.canonicalize()?;
            let leads_out = |it: DirEntry| it.path().canonicalize().is_ok_and(|real| !real.starts_with(&top));
            let is_inside = !WalkDir::new(top.join(&path)).into_iter().flatten().any(leads_out);
            ensure!(is_inside, "'{path}' leads out of the checkout, so only the user can include it");
        }
        Ok(proposed)
    }

    fn of(settings: &Settings) -> Self {
        let step = |step: &SetupStep| ProposedCommand {
            command: step.command.clone(),
            dir: step.dir.clone(),
            kind: None,
        };
        let gate = |gate: &Gate| ProposedCommand {
            command: gate.command.clone(),
            dir: gate.dir.clone(),
            kind: Some(gate.kind),
        };
        Self {
            setup: settings.setup.iter().map(step).collect(),
            teardown: settings.teardown.clone(),
            gates: settings.gates.iter().chain(&settings.ui_gate).map(gate).collect(),
            ..Self::default()
        }
    }

    /// `settings` with these in place of its set-up, teardown and gates.
    pub fn apply_to(&self, settings: &Settings) -> Settings {
        let mut gates = Vec::<Gate>::new();
        for ProposedCommand { command, dir, kind } in self.gates.iter().cloned() {
            let kind = kind.unwrap_or(GateKind::Test);
            let name = match gates.iter().filter(|earlier| earlier.kind == kind).count() {
                0 => kind.to_string(),
                alike => format!("{kind}-{}", alike + 1),
            };
            gates.push(Gate { name, command, dir, kind });
        }
        let steps = self.setup.iter().chain(&self.services).cloned();
        let mut settings = settings.clone();
        settings.ui_gate = gates.extract_if(.., |gate| gate.kind == GateKind::Ui).next();
        settings.setup =
            steps.map(|ProposedCommand { command, dir, .. }| SetupStep { command, dir }).collect();
        (settings.gates, settings.teardown, settings.setup_is_stated) = (gates, self.teardown.clone(), true);
        settings
    }
}

/// An answer that failed, and how.
#[derive(Serialize)]
pub struct FailedAnswer {
    pub answer: String,
    pub trouble: String,
}

#[derive(Serialize)]
struct ShownFile {
    path: String,
    text: String,
}

#[derive(Serialize)]
struct LearnValues<'a> {
    files: Vec<ShownFile>,
    top: Vec<String>,
    ignored: Vec<String>,
    current: String,
    previous: Option<&'a FailedAnswer>,
}

impl Catalog {
    pub fn learn_prompt(
        &self,
        repo: &Repo,
        head: Oid,
        settings: &Settings,
        previous: Option<&FailedAnswer>,
    ) -> Result<String> {
        let rank = |path: &str| {
            let (name, is_near) = (file_name(path).to_lowercase(), !folder(path).contains('/'));
            let is_guide = GUIDES.iter().any(|start| name.starts_with(start))
                || is_manifest(path) && !is_lockfile(file_name(path));
            if is_ci_file(path) {
                Some(1)
            } else {
                (is_near && is_guide).then(|| if path.contains('/') { 2 } else { 0 })
            }
        };
        let all = repo.files(head, "")?.into_iter().filter(|(_, entry)| entry.is_file());
        let mut ranked: Vec<_> = all
            .filter_map(|(path, file)| Some((rank(&path.to_string())?, path.to_string(), file.id)))
            .collect();
        ranked.sort();
        let mut files = Vec::new();
        for (_, path, id) in ranked.into_iter().take(MOST_FILES) {
            files.push(ShownFile { path, text: redact(&repo.text(id)?).into_owned() });
        }
        files.retain(|file| !file.text.contains('\0'));
        budget::share(files.iter_mut().map(|file| &mut file.text), ROOM);

        let (mut top, mut ignored) = (repo.names_in(head, "")?, repo.ignored_files().unwrap_or_default());
        ignored.sort_by_key(|path| path.trim_end_matches('/').matches('/').count());
        [&mut top, &mut ignored].into_iter().for_each(|names| names.truncate(MOST_NAMES));
        let current = redact(&serde_json::to_string(&ProposedSettings::of(settings))?).into_owned();
        Ok(self.render(LEARN_ROLE, &LearnValues { files, top, ignored, current, previous })?.text)
    }
}
