//! A workflow's file: its steps, their order, and what follows from each step's result.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_saphyr::Spanned;

use super::{Role, file_name::FileName, library::File};
use crate::{error::Problem, graph::RoleName};

const MAX_STEPS: usize = 100;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Workflow {
    #[serde(skip)]
    pub name: String,
    #[serde(default)]
    pub description: String,
    /// Whether a request that names a file stands for that file's text.
    #[serde(default)]
    pub reads_file: bool,
    /// Whether the tasks that the feature already has wait for this workflow.
    #[serde(default)]
    pub(super) blocks_open_tasks: bool,
    /// The document that holds the requirements, to which a person's answers at later steps are added.
    pub(super) amends: Option<FileName>,
    pub(super) steps: Vec<StepDefinition>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct StepDefinition {
    name: Option<String>,
    pub role: Spanned<RoleName>,
    pub title: String,
    /// The task's body, in place of the request.
    pub body: Option<String>,
    /// Text to put before the request in the task's body.
    pub focus: Option<String>,
    after: Option<Vec<Spanned<String>>>,
    #[serde(default)]
    pub reads: Vec<FileName>,
    /// The document to which each result of this step is appended.
    pub log: Option<FileName>,
    #[serde(default)]
    pub approval: bool,
    pub tasks: Option<Spawn>,
    pub on_fail: Option<SendBack>,
}

/// What becomes of the tasks in a step's result.
#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Spawn {
    /// The later step whose subtasks they become. With `None` they continue this step.
    pub under: Option<Spanned<String>>,
    pub required: bool,
    pub limit: usize,
    pub in_order: bool,
    pub tdd: bool,
    /// A test-first task gets a tester and a developer for each of its criteria in turn.
    pub stepwise: bool,
    /// With no tasks in the result, a document that lists more files than this is cut into batches.
    pub files_per_batch: Option<std::num::NonZeroUsize>,
    pub after_each_phase: Option<Spanned<String>>,
}

impl Default for Spawn {
    fn default() -> Self {
        Self {
            under: None,
            required: false,
            limit: 100,
            in_order: false,
            tdd: false,
            stepwise: false,
            files_per_batch: None,
            after_each_phase: None,
        }
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SendBack {
    pub back_to: Spanned<String>,
    /// How many verdicts the step may give. The last `fail` holds it.
    pub rounds: u32,
    #[serde(default)]
    pub task_per_finding: bool,
    /// Earlier reviews that run again on the corrected work.
    #[serde(default)]
    pub again: Vec<Spanned<String>>,
}

impl StepDefinition {
    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or(self.role.value.as_str())
    }
}

/// Finds a role by its name.
type Roles<'a> = &'a dyn Fn(&RoleName) -> anyhow::Result<&'a Role>;

impl Workflow {
    pub(super) fn read(name: &str, file: &File, roles: Roles) -> Result<Self, Problem> {
        let workflow = Self { name: name.into(), ..file.yaml()? };
        if !(1..=MAX_STEPS).contains(&workflow.steps.len()) {
            return Err(file.fault(1, format!("a workflow has from 1 to {MAX_STEPS} steps")));
        }
        for step in &workflow.steps {
            workflow.check(step, roles).map_err(|(line, message)| file.fault(line, message))?;
        }
        Ok(workflow)
    }

    pub(super) fn step(&self, name: &str) -> Option<&StepDefinition> {
        self.steps.iter().find(|step| step.name() == name)
    }

    /// The steps that become tasks at the start: all but those that follow each phase.
    pub(super) fn initial_steps(&self) -> impl Iterator<Item = &StepDefinition> {
        let phased = self.steps.iter().filter_map(|step| step.tasks.as_ref()?.after_each_phase.as_ref());
        let phased: Vec<_> = phased.map(|name| name.value.as_str()).collect();
        self.steps.iter().filter(move |step| !phased.contains(&step.name()))
    }

    fn earlier<'a>(&'a self, step: &'a StepDefinition) -> impl Iterator<Item = &'a str> {
        self.initial_steps().map(StepDefinition::name).take_while(|name| *name != step.name())
    }

    /// The steps that this one waits for: those it names, or else the one above it.
    pub(super) fn needs<'a>(&'a self, step: &'a StepDefinition) -> Vec<&'a str> {
        match &step.after {
            Some(names) => names.iter().map(|name| name.value.as_str()).collect(),
            None => self.earlier(step).last().into_iter().collect(),
        }
    }

    fn waits_for(&self, step: &StepDefinition, other: &str) -> bool {
        let mut needed: BTreeSet<_> = self.needs(step).into_iter().collect();
        for step in self.steps.iter().rev() {
            if needed.contains(step.name()) {
                needed.extend(self.needs(step));
            }
        }
        needed.contains(other)
    }

    /// Whatever would stall or loop a run is refused here, with its line.
    fn check(&self, step: &StepDefinition, roles: Roles) -> Result<(), (u64, String)> {
        let require = |holds: bool, at: &serde_saphyr::Location, message: String| {
            if holds { Ok(()) } else { Err((at.line(), message)) }
        };
        let named = |name: &Spanned<String>| {
            let missing = || (name.referenced.line(), format!("there is no step '{}'", name.value));
            self.step(&name.value).ok_or_else(missing)
        };
        let (name, here) = (step.name(), &step.role.referenced);
        let role = roles(&step.role.value).map_err(|error| (here.line(), error.to_string()))?;
        let is_first = self.step(name).is_some_and(|first| std::ptr::eq(first, step));
        require(is_first, here, format!("two steps are called '{name}'; give one another 'name'"))?;
        require(!step.title.trim().is_empty(), here, format!("'{name}' has an empty title"))?;
        let message = format!("there is nothing to approve, since '{}' writes no document", role.name);
        require(!step.approval || role.definition.document.is_some(), here, message)?;

        for need in step.after.iter().flatten() {
            named(need)?;
            let is_earlier = self.earlier(step).any(|earlier| earlier == need.value);
            require(is_earlier, &need.referenced, format!("'{}' must be listed above '{name}'", need.value))?;
        }
        if let Some(back) = &step.on_fail {
            let at = &back.back_to.referenced;
            require(role.judges(), at, format!("'{}' returns no verdict, so it cannot fail", role.name))?;
            require(back.rounds > 0, at, "'rounds' must be at least 1".into())?;
            for earlier in back.again.iter().chain([&back.back_to]) {
                named(earlier)?;
                let message = format!("'{name}' does not come after '{}'", earlier.value);
                require(self.waits_for(step, &earlier.value), &earlier.referenced, message)?;
            }
        }
        let Some(spawn) = &step.tasks else { return Ok(()) };
        if let Some(under) = &spawn.under {
            let parent = named(under)?;
            let follows =
                self.waits_for(parent, name) && self.initial_steps().any(|s| s.name() == under.value);
            require(follows, &under.referenced, format!("'{}' does not come after '{name}'", under.value))?;
        }
        if let Some(review) = &spawn.after_each_phase {
            named(review)?;
            require(spawn.under.is_some(), &review.referenced, "'after_each_phase' needs 'under'".into())?;
        }
        Ok(())
    }
}
