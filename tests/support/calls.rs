//! One call to an agent, without the loop around it.

use git_ralph::{
    agent::{self, End, Progress, Reply, Request},
    config::{Cap, Settings},
    gate::Access,
    git::Repo,
    process::{Limits, Scope},
};

use super::jobs::{PATIENT, scope_of};
use crate::support::Project;

pub struct Call {
    pub project: Project,
    pub agent: &'static str,
    pub settings: Settings,
    pub scope: Scope,
    pub prompt: String,
    pub model: Option<&'static str>,
    pub effort: Option<&'static str>,
    pub access: Access,
    pub wants_report: bool,
    pub limits: Limits,
    pub cap: Cap,
}

impl Call {
    pub fn to(agent: &'static str, project: &Project) -> Self {
        Self {
            project: project.clone(),
            agent,
            settings: Settings::without_detection(&Repo::open(&project.dir).unwrap()).unwrap(),
            scope: scope_of(project),
            prompt: "Do the task.".into(),
            model: None,
            effort: None,
            access: Access::All,
            wants_report: false,
            limits: PATIENT,
            cap: Cap::default(),
        }
    }

    pub fn run(&self) -> Reply {
        self.watched(|_| {})
    }

    pub fn watched(&self, mut progress: impl FnMut(Progress)) -> Reply {
        let request = Request {
            prompt: &self.prompt,
            model: self.model,
            effort: self.effort,
            access: &self.access,
            wants_report: self.wants_report,
            scope: &self.scope,
            limits: self.limits,
            cap: self.cap,
            dir: &self.scope.scratch,
            transcript: &self.project.scratch("transcript"),
        };
        agent::choose(&self.settings, Some(self.agent)).unwrap().run(&request, &mut progress).unwrap()
    }

    pub fn transcript(&self) -> String {
        let bytes = std::fs::read(self.project.scratch("transcript")).unwrap();
        agent::readable(self.agent, &String::from_utf8_lossy(&bytes))
    }

    /// Make the call, and require that the description of its end starts so.
    #[track_caller]
    pub fn ends(&self, expected: &str) -> Reply {
        let reply = self.run();
        let end = described(&reply.end);
        assert!(
            end.starts_with(expected),
            "{}: {end:?} is not {expected:?}\n{}",
            self.agent,
            self.transcript()
        );
        reply
    }
}

pub fn described(end: &End) -> String {
    match end {
        End::Finished => "finished".into(),
        End::Failed(why) => format!("failed: {why}"),
        End::TimedOut(why) => format!("timed out: {why}"),
        End::Capped(why) => format!("capped: {why}"),
        End::Interrupted => "interrupted".into(),
        End::Limited { resets: None } => "limited, with no time".into(),
        End::Limited { resets: Some(time) } => format!("limited until {}", time.0.unix_timestamp()),
        End::Outage(why) => format!("outage: {why}"),
        End::Refused(problem) => format!("refused: {problem}; {}", problem.hints.join("; ")),
    }
}
