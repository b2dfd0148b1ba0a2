//! A model as judge of the criteria that code cannot check. It sees the document and nothing else.

use std::path::PathBuf;

use anyhow::{Result, bail};
use serde::Serialize;

use super::Mark;
use crate::{
    agent::{self, Agent, AgentResult, End, Request},
    config::{Route, Settings},
    error::Problem,
    gate::Access,
    git::Repo,
    process::{Cancel, Limits, Scope},
    sandbox::{Backend, Confinement, Job, TempFolder},
    store::record::Verdict,
    workflow::Catalog,
};

/// The name under which it is routed, as in `ralph.role.judge.model`.
const ROLE: &str = "judge";

pub struct Judge<'a> {
    agent: Box<dyn Agent>,
    route: Route,
    settings: &'a Settings,
    catalog: &'a Catalog,
    scope: Scope,
    sandbox: Backend,
    protected: Vec<PathBuf>,
}

#[derive(Serialize)]
struct Values<'a> {
    name: &'a str,
    text: &'a str,
    criteria: &'a [String],
}

impl<'a> Judge<'a> {
    pub fn new(
        repo: &Repo,
        settings: &'a Settings,
        catalog: &'a Catalog,
        sandbox: Backend,
        cancel: Cancel,
    ) -> Result<Self> {
        let route = settings.route(&ROLE.parse()?, [""; 0], false);
        let scope = Scope {
            env: vec![
                ("RALPH_ROLE".into(), Some(ROLE.into())),
                ("RALPH_MODEL".into(), route.model.clone().map(Into::into)),
            ],
            owner: repo.common_dir().into(),
            cancel,
            ..Scope::default()
        };
        let protected = repo.worktrees().into_iter().chain([repo.common_dir().into()]).collect();
        let agent = agent::choose(settings, route.agent.as_deref())?;
        Ok(Self { agent, route, settings, catalog, scope, sandbox, protected })
    }

    pub(super) fn grade(&self, name: &str, text: &str, criteria: &[String]) -> Result<Vec<Mark>> {
        let prompt = self.catalog.render("parts/judge", &Values { name, text, criteria })?;
        let report = self.ask(&prompt.text)?;
        let number = |title: &str| {
            title.split(|c: char| !c.is_ascii_digit()).find_map(|digits| digits.parse::<usize>().ok())
        };
        let finding_on =
            |index: usize| report.findings.iter().find(|finding| number(&finding.title) == Some(index + 1));
        let mark = |(index, criterion): (usize, &String)| {
            let detail = finding_on(index).map(|finding| finding.detail.clone());
            Mark { check: criterion.clone(), passed: detail.is_none(), detail }
        };
        let marks: Vec<_> = criteria.iter().enumerate().map(mark).collect();
        // A criterion with no finding counts as met, so a failing verdict must name what failed.
        match report.verdict {
            Some(Verdict::Pass | Verdict::PassWithNotes) => Ok(marks),
            Some(Verdict::Fail) if marks.iter().any(|mark| !mark.passed) => Ok(marks),
            _ => bail!(failed(&format!("it did not say which criteria '{name}' meets"))),
        }
    }

    fn ask(&self, prompt: &str) -> Result<AgentResult> {
        let (empty, exchange, side) = (tempfile::tempdir()?, tempfile::tempdir()?, tempfile::tempdir()?);
        let mut scope =
            Scope { dir: empty.path().into(), scratch: exchange.path().into(), ..self.scope.clone() };
        let temp = TempFolder::new(side.path());
        scope.set("XDG_CACHE_HOME", exchange.path());
        let confinement = Confinement {
            backend: &self.sandbox,
            job: Job::Agent(&self.agent.needs()),
            allowed: &self.settings.allowed,
            key_variable: self.settings.key_variable(),
            writable: vec![empty.path().into(), exchange.path().into(), temp.lend(&mut scope)?],
            protected: self.protected.clone(),
            credentials: Vec::new(),
            side: side.path(),
        };
        confinement.apply(&mut scope, |_| {})?;
        let request = Request {
            prompt,
            model: self.route.model.as_deref(),
            effort: self.route.effort.as_deref(),
            access: &Access::ReadOnly,
            wants_report: true,
            scope: &scope,
            limits: Limits { wall: self.settings.timeout, silence: Some(self.settings.silence) },
            cap: self.settings.caps.attempt,
            dir: exchange.path(),
            transcript: &side.path().join("transcript"),
        };
        let reply = self.agent.run(&request, &mut |_| {})?;
        bail!(match reply.end {
            End::Finished => return Ok(reply.report),
            End::Refused(problem) => problem,
            End::Failed(why) | End::TimedOut(why) | End::Capped(why) | End::Outage(why) => failed(&why),
            End::Limited { .. } => failed("its usage limit is reached"),
            End::Interrupted => failed("it was interrupted"),
        })
    }
}

fn failed(why: &str) -> Problem {
    Problem::new(format!("the judge failed: {why}"))
        .hint("try again, or choose another with `git config ralph.role.judge.model MODEL`")
}
