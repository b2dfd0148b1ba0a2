//! The data files: the built-in ones, overlaid by those that a project commits under `.git-ralph/`.

use std::{borrow::Cow, collections::BTreeMap, fmt::Display};

use anyhow::Result;
use serde::{Serialize, de::DeserializeOwned};

use super::builtin;
use crate::{error::Problem, git::Repo, hash::Oid, import::unix_lines};

pub const PROJECT_DIR: &str = ".git-ralph";
const UPDATE: &str = "a feature that is under way sees that commit after `git ralph run FEATURE --update`";
const MAX_FILE_BYTES: usize = 256 * 1024;

#[derive(Clone, Debug, Serialize)]
pub struct File {
    /// Its path within the folder, such as `roles/dev.yaml`.
    pub name: String,
    pub text: Cow<'static, str>,
    pub from_project: bool,
}

#[derive(Debug)]
pub struct Library(BTreeMap<String, File>);

impl Library {
    pub fn builtin() -> Self {
        let file =
            |name: &str, text| File { name: name.into(), text: Cow::Borrowed(text), from_project: false };
        Self(builtin::FILES.iter().map(|&(name, text)| (name.into(), file(name, text))).collect())
    }

    pub fn load(repo: &Repo, tree: Oid) -> Result<Self> {
        let mut library = Self::builtin();
        let mut seen = BTreeMap::new();
        for (path, entry) in repo.files(tree, PROJECT_DIR)? {
            let path = path.to_string();
            let Some(name) = path.split_once('/').and_then(|(_, name)| canonical(name)) else { continue };
            let refuse = |why: String, hint| Err(Problem::new(format!("'{path}' {why}")).hint(hint).into());
            if !entry.is_file() {
                return refuse("is a link".into(), "commit the file itself there");
            }
            if let Some(other) = seen.insert(name.clone(), path.clone()) {
                return refuse(format!("and '{other}' define the same thing"), "remove one of them");
            }
            let text = unix_lines(&repo.text(entry.id)?);
            if text.len() > MAX_FILE_BYTES {
                return refuse(format!("is larger than {} KiB", MAX_FILE_BYTES / 1024), "shorten it");
            }
            let written = path[PROJECT_DIR.len() + 1..].to_owned();
            library.0.insert(name, File { name: written, text: text.into(), from_project: true });
        }
        Ok(library)
    }

    pub fn get(&self, name: &str) -> Option<&File> {
        self.0.get(&canonical(name)?)
    }

    pub fn all(&self) -> impl Iterator<Item = &File> {
        self.0.values()
    }

    /// The files in a folder that have this extension, each with its stem.
    pub fn folder<'a>(
        &'a self,
        folder: &'a str,
        extension: &'a str,
    ) -> impl Iterator<Item = (&'a str, &'a File)> {
        self.0.iter().filter_map(move |(name, file)| {
            let stem = name.strip_prefix(folder)?.strip_prefix('/')?.strip_suffix(extension)?;
            Some((stem.strip_suffix('.')?, file))
        })
    }

    /// A role, workflow or the like, by name.
    pub fn find(&self, what: &str, name: &str, extension: &str) -> Result<&File, Problem> {
        self.get(&format!("{what}s/{name}.{extension}")).ok_or_else(|| self.missing(what, name, extension))
    }

    pub(super) fn missing(&self, what: &str, name: &str, extension: &str) -> Problem {
        let folder = format!("{what}s");
        let known: Vec<_> = self.folder(&folder, extension).map(|(stem, _)| stem).collect();
        Problem::new(format!("there is no {what} '{name}'"))
            .hint(format!(
                "use one of {}, or commit '{PROJECT_DIR}/{folder}/{name}.{extension}' on the base branch",
                known.join(", ")
            ))
            .hint(UPDATE)
    }
}

/// One spelling for all the ways to name a data file; `None` for any other file.
fn canonical(name: &str) -> Option<String> {
    let name = name.to_lowercase();
    match name.rsplit_once('.')? {
        (stem, "yaml" | "yml") => Some(format!("{stem}.yaml")),
        (stem, "md" | "mdc" | "markdown") => Some(format!("{stem}.md")),
        _ => None,
    }
}

impl File {
    /// The file as a person would look for it.
    pub fn place(&self) -> String {
        if self.from_project {
            format!("{PROJECT_DIR}/{}", self.name)
        } else {
            format!("built-in {}", self.name)
        }
    }

    pub fn fault(&self, line: impl Display, message: impl Display) -> Problem {
        Problem::new(format!("{}:{line}: {message}", self.place()))
            .hint(
                "fix it and commit it on the base branch; `git ralph new --list` names files to compare with",
            )
            .hint(UPDATE)
    }

    pub fn yaml<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        self.yaml_in(&self.text)
    }

    /// Parse `head`, which is the start of this file.
    pub fn yaml_in<T: DeserializeOwned>(&self, head: &str) -> Result<T, Problem> {
        serde_saphyr::from_str(head).map_err(|error| {
            let message = error.without_snippet().render_with_formatter(&serde_saphyr::UserMessageFormatter);
            let message = message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
            // A no-break space after a colon is invisible, and YAML does not take it for a space.
            let unseen = (1..).zip(head.lines()).find(|(_, line)| line.contains(":\u{a0}"));
            match unseen {
                Some((line, _)) => self.fault(line, "a no-break space follows a colon; type a plain one"),
                None => self.fault(error.location().map_or(1, |at| at.line().max(1)), message),
            }
        })
    }
}
