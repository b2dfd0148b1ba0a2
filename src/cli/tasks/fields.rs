//! The flags that `add` and `edit` share.

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser;

use crate::{
    cli::input::text_or_stdin,
    error::Problem,
    graph::{Author, Check, FeatureName, Kind, Link, RoleName, Task},
    store::{Txn, redact},
    workflow::Catalog,
};

const MAX_TITLE: usize = 1000;

#[derive(Debug, Default, PartialEq, clap::Args)]
pub struct Fields {
    /// What is to be done, in full; `-` reads it from stdin
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub body: Option<String>,

    /// Something that must be true when it is done; repeatable
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = NonEmptyStringValueParser::new())]
    pub acceptance: Vec<String>,

    /// The feature that it belongs to [default: its parent's, or `default`]
    #[arg(long, value_name = "FEATURE")]
    pub feature: Option<FeatureName>,

    /// A task that must be done first; repeatable
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    pub after: Vec<String>,

    /// Make it a subtask of this task
    #[arg(long, value_name = "ID")]
    pub parent: Option<String>,

    /// A command that must pass for this task, in addition to the gates; repeatable
    #[arg(long = "check", value_name = "CMD")]
    pub checks: Vec<String>,

    /// Tasks with a lower number run first [default: 2]
    #[arg(short, long, value_name = "N")]
    pub priority: Option<u32>,

    /// A label; repeatable
    #[arg(short, long = "label", value_name = "LABEL", value_delimiter = ',')]
    pub labels: Vec<String>,

    /// A path that it will change, from the top of the repository; repeatable
    #[arg(long = "file", value_name = "PATH", value_parser = NonEmptyStringValueParser::new())]
    pub files: Vec<String>,

    /// A link to another task that does not block it, such as `related:ID`; repeatable
    #[arg(long = "link", value_name = "KIND:ID")]
    pub links: Vec<String>,

    /// The role that its agent plays, such as dev or review [default: dev]
    #[arg(long, value_name = "ROLE")]
    pub role: Option<RoleName>,

    /// What sort of work it is, such as bug or chore [default: task]
    #[arg(long)]
    pub kind: Option<Kind>,

    /// Work test-first: one agent writes failing tests, and another makes them pass
    #[arg(long)]
    pub tdd: bool,

    /// Allow it to change what existing tests expect, without your approval
    #[arg(long)]
    pub may_change_tests: bool,
}

pub fn title(text: &str) -> Result<String> {
    let title = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let problem = match title.chars().count() {
        0 => Problem::usage("the title is empty").hint("git ralph add \"Reject empty names\""),
        1..=MAX_TITLE => return Ok(title),
        _ => Problem::usage(format!("the title is over {MAX_TITLE} characters"))
            .hint("put the details in `--body`"),
    };
    Err(problem.into())
}

pub fn link(txn: &Txn, text: &str) -> Result<Link> {
    let Some((kind, to)) = text.split_once(':').filter(|(kind, _)| !kind.is_empty()) else {
        return Err(Problem::usage(format!("'{text}' is not a link"))
            .hint("write it like `related:ID`")
            .into());
    };
    Ok(Link { kind: kind.into(), to: txn.find(to)?.id })
}

impl Fields {
    /// Read what comes from stdin, and refuse what is wrong whatever the state.
    pub fn read(self) -> Result<Self> {
        for check in &self.checks {
            if check.trim().is_empty() {
                let empty = Problem::usage("a check is empty, and would always pass");
                return Err(empty.hint("give `--check` a command, or leave it out").into());
            }
            if redact(check) != **check {
                let leak = Problem::usage("a check holds what looks like a secret, which is never stored");
                return Err(leak
                    .hint("put it in a variable, and use that in single quotes: '... $TOKEN'")
                    .into());
            }
        }
        Ok(Self { body: self.body.map(text_or_stdin).transpose()?, ..self })
    }

    /// Set the single values and add to the lists. A person typed the checks, so they are trusted.
    pub fn apply(self, txn: &Txn, task: &mut Task) -> Result<()> {
        let is_moving = self.parent.is_some() || self.feature.is_some();
        task.parent =
            self.parent.map(|name| txn.find(&name)).transpose()?.map(|parent| parent.id).or(task.parent);
        match (task.parent.filter(|_| is_moving).map(|parent| txn.task(parent)).transpose()?, self.feature) {
            (Some(parent), Some(feature)) if feature != parent.feature => {
                let apart =
                    format!("a subtask of '{}' must be in its feature, '{}'", parent.id, parent.feature);
                return Err(Problem::usage(apart).hint("leave out `--feature`, or move the parent").into());
            }
            (Some(parent), _) => {
                require_no_pending_work(&parent)?;
                task.feature = parent.feature;
            }
            (None, feature) => task.feature = feature.unwrap_or_else(|| task.feature.clone()),
        }
        for name in &self.after {
            task.depend_on(txn.find(name)?.id);
        }
        for text in &self.links {
            task.links.insert(link(txn, text)?);
        }
        txn.store().trust(&self.checks)?;
        for command in self.checks {
            task.checks.retain(|check| check.command != command);
            task.checks.push(Check { command, author: Author::Person });
        }
        task.body = self.body.unwrap_or_else(|| std::mem::take(&mut task.body));
        task.acceptance.extend(self.acceptance);
        task.priority = self.priority.unwrap_or(task.priority);
        task.labels.extend(
            self.labels.iter().map(|label| label.trim().to_owned()).filter(|label| !label.is_empty()),
        );
        task.files.extend(self.files.iter().map(|path| path.trim_start_matches("./").to_owned()));
        if let Some(role) = self.role {
            let repo = txn.store().repo();
            let base =
                txn.feature(&task.feature)?.base.map(|base| base.commit).filter(|&base| repo.has(base));
            Catalog::load(repo, base.map_or_else(|| repo.head(), Ok)?)?.role(&role)?;
            task.role = role;
        }
        task.kind = self.kind.unwrap_or_else(|| task.kind.clone());
        task.tdd |= self.tdd;
        task.may_change_tests |= self.may_change_tests;
        Ok(())
    }
}

/// Pending work closes its task with no further gate, so it must have been proven against all that the task asks.
pub fn require_no_pending_work(task: &Task) -> Result<()> {
    if task.state.has_pending_work() {
        let problem = Problem::new(format!(
            "'{}' has pending work, which was proven against the task as it is",
            task.id
        ));
        return Err(problem.hint(format!("take that work out first: git ralph reopen {}", task.id)).into());
    }
    Ok(())
}
