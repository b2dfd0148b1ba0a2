//! The roles, workflows and prompts that apply to one feature.
//!
//! A project's files are all checked on loading, so that a fault costs no agent call. Built-in ones
//! are parsed when first used, since most runs need only one role.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use anyhow::Result;

use super::{
    Role, Workflow, library::Library, standards::Standard, steps::StepDefinition, templates::Templates,
};
use crate::{
    error::Problem,
    git::Repo,
    graph::{RoleName, Task},
    hash::Oid,
};

type Parsed<T> = BTreeMap<String, OnceLock<Result<T, Problem>>>;

pub struct Catalog {
    pub library: Arc<Library>,
    pub(super) templates: Templates,
    pub(super) standards: Vec<Standard>,
    roles: Parsed<Role>,
    workflows: Parsed<Workflow>,
}

impl Catalog {
    pub fn load(repo: &Repo, base: Oid) -> Result<Self> {
        let library = Arc::new(Library::load(repo, base)?);
        let prompts = || library.folder("prompts", "md").filter(|(name, _)| !name.contains('/'));
        let catalog = Self {
            templates: Templates::new(library.clone())?,
            standards: library.folder("standards", "md").map(Standard::read).collect::<Result<_, _>>()?,
            roles: prompts().map(|(name, _)| (name.into(), OnceLock::new())).collect(),
            workflows: library
                .folder("workflows", "yaml")
                .map(|(name, _)| (name.into(), OnceLock::new()))
                .collect(),
            library: library.clone(),
        };
        for (name, file) in library.folder("roles", "yaml").filter(|(_, file)| file.from_project) {
            if !catalog.roles.contains_key(name) {
                return Err(file.fault(1, format!("the role has no prompt in 'prompts/{name}.md'")).into());
            }
            catalog.role(&name.parse().map_err(|error| file.fault(1, error))?)?;
        }
        for (name, _) in library.folder("workflows", "yaml").filter(|(_, file)| file.from_project) {
            catalog.workflow(name)?;
        }
        Ok(catalog)
    }

    pub fn role(&self, name: &RoleName) -> Result<&Role> {
        let Some(parsed) = self.roles.get(&name.as_str().to_lowercase()) else {
            return Err(self.library.missing("role", name.as_str(), "yaml").into());
        };
        let read = || Role::read(name.clone(), self.library.get(&format!("roles/{name}.yaml")));
        Ok(parsed.get_or_init(read).as_ref().map_err(Problem::clone)?)
    }

    pub fn workflow(&self, name: &str) -> Result<&Workflow> {
        let name = name.to_lowercase();
        let parsed =
            self.workflows.get(&name).ok_or_else(|| self.library.missing("workflow", &name, "yaml"))?;
        let read =
            || Workflow::read(&name, self.library.find("workflow", &name, "yaml")?, &|role| self.role(role));
        Ok(parsed.get_or_init(read).as_ref().map_err(Problem::clone)?)
    }

    pub fn role_names(&self) -> impl Iterator<Item = &str> {
        self.roles.keys().map(String::as_str)
    }

    pub fn workflow_names(&self) -> impl Iterator<Item = &str> {
        self.workflows.keys().map(String::as_str)
    }

    /// The workflow and step that a task was made from, if any.
    pub(super) fn step_of(&self, task: &Task) -> Result<Option<(&Workflow, &StepDefinition)>> {
        let Some(step) = &task.step else { return Ok(None) };
        let workflow = self.workflow(&step.workflow)?;
        let definition = workflow.step(&step.name).ok_or_else(|| {
            Problem::new(format!("the workflow '{}' no longer has a step '{}'", step.workflow, step.name))
                .hint(format!("restore the step, or run `git ralph drop {}`", task.id))
        })?;
        Ok(Some((workflow, definition)))
    }
}
