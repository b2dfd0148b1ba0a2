//! GitLab, through `glab`. What is called a pull request elsewhere is a merge request here.

use anyhow::Result;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    api::{About, CodePlace, Description, FailedCheck, FeedbackTopic, Forge, Posting, PullRequest},
    client::{ApiClient, answer_of},
    hosted::Hosted,
};
use crate::process::{Cmd, Timeout};

/// The access level of the lowest role that can push.
const DEVELOPER: u64 = 30;

/// GitLab lets child pipelines nest twice.
const PIPELINE_DEPTH: usize = 2;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

pub struct GitLab {
    client: ApiClient,
    /// The API's paths of the project that is asked to merge, and of the one that has our branch.
    target: String,
    source: String,
}

impl GitLab {
    /// Whether a host is named like GitLab, or `glab` is signed in to it.
    pub fn serves(hosted: &Hosted, timeout: &Timeout) -> Result<bool> {
        let status = Cmd::new("glab").args(["auth", "status", "--hostname", &hosted.host_and_port()]);
        let may_ask = || hosted.host != "github.com" && which::which("glab").is_ok();
        Ok(hosted.host.split('.').any(|label| label == "gitlab")
            || may_ask() && answer_of("glab", &status, timeout)?.succeeded())
    }

    pub fn new(target: Hosted, fork: Option<Hosted>, timeout: Timeout) -> Self {
        let project = |hosted: &Hosted| format!("projects/{}", encoded(&hosted.path()));
        // `--hostname` takes no port. Without it, `glab` would go by the remotes of the folder that it is in.
        let aim = |glab: Cmd| match target.port {
            Some(_) => glab.dir("/").env("GITLAB_HOST", target.host_and_port()),
            None => glab.args(["--hostname", &target.host]),
        };
        let source = project(fork.as_ref().unwrap_or(&target));
        Self { client: ApiClient::new("glab", timeout, aim), target: project(&target), source }
    }

    fn path(&self, number: u64, rest: &str) -> String {
        format!("{}/merge_requests/{number}{rest}", self.target)
    }

    fn id_of(&self, project: &str) -> Result<Value> {
        Ok(self.client.get::<Value>(project)?["id"].take())
    }

    /// Without GitLab's own notes, and without internal ones, which a task would show to everyone.
    fn discussions(&self, number: u64) -> Result<Vec<Discussion>> {
        let mut all: Vec<Discussion> = self.client.list(&self.path(number, "/discussions"))?;
        all.iter_mut()
            .for_each(|it| it.notes.retain(|note| !(note.system || note.internal || note.confidential)));
        Ok(all)
    }

    /// The notes that are in no thread.
    fn conversation(&self, number: u64) -> Result<Vec<DiscussionNote>> {
        Ok(self
            .discussions(number)?
            .into_iter()
            .flat_map(|it| it.notes)
            .filter(|it| !it.resolvable)
            .collect())
    }

    fn posting(&self, note: &DiscussionNote) -> Result<Posting> {
        let member = format!("{}/members/all/{}", self.target, note.author.id);
        let allows = |member: &Value| member["access_level"].as_u64() >= Some(DEVELOPER);
        Ok(Posting {
            id: note.id.to_string(),
            author: note.author.username.clone(),
            is_from_writer: self.client.can_write(&member, allows)?,
            text: note.body.clone(),
        })
    }

    fn failed_jobs(&self, pipeline: &Pipeline, depth: usize) -> Result<Vec<FailedCheck>> {
        let (project, mut failed) = (format!("projects/{}", pipeline.project_id), Vec::new());
        let list =
            |kind| self.client.list(&format!("{project}/pipelines/{}/{kind}?scope=failed", pipeline.id));
        for job in list("jobs")?.into_iter().filter(|job: &CiJob| !job.allow_failure) {
            let log = self.client.run(&self.client.request(&format!("{project}/jobs/{}/trace", job.id)));
            let output = log.ok().map(|log| log.text()).or(job.failure_reason).unwrap_or_default();
            failed.push(FailedCheck { name: job.name, url: job.web_url, output });
        }
        for trigger in list("bridges")?.into_iter().filter(|job| !job.allow_failure) {
            // Another project's log may not be for everyone who can read this one's tasks.
            match trigger.downstream_pipeline.filter(|it| it.project_id == pipeline.project_id && depth > 0) {
                Some(child) => failed.extend(self.failed_jobs(&child, depth - 1)?),
                None => failed.push(FailedCheck {
                    name: trigger.name,
                    url: trigger.web_url,
                    output: String::new(),
                }),
            }
        }
        Ok(failed)
    }
}

impl Forge for GitLab {
    fn find(&self, branch: &str) -> Result<Option<PullRequest>> {
        let open = format!("{}/merge_requests?state=opened&source_branch={}", self.target, encoded(branch));
        let (listed, source) = (self.client.list::<MergeRequest>(&open)?, self.id_of(&self.source)?);
        // Anyone's fork may have a branch of the same name.
        let Some(ours) = listed.into_iter().find(|it| it.source_project_id == source) else {
            return Ok(None);
        };
        Ok(Some(PullRequest {
            number: ours.iid,
            url: ours.web_url,
            head: ours.sha.unwrap_or_default(),
            body: ours.description.unwrap_or_default(),
            comments: self.conversation(ours.iid)?.into_iter().map(|note| note.body).collect(),
        }))
    }

    fn open(&self, base: &str, branch: &str, description: &Description) -> Result<String> {
        let request = json!({
            "source_branch": branch,
            "target_branch": base,
            "target_project_id": self.id_of(&self.target)?,
            "title": description.title,
            "description": description.body,
        });
        let opened = self.client.send("POST", &format!("{}/merge_requests", self.source), &request)?;
        Ok(self.client.parse::<MergeRequest>(&opened)?.web_url)
    }

    fn set_body(&self, pull: &PullRequest, body: &str) -> Result<()> {
        self.client.send("PUT", &self.path(pull.number, ""), &json!({ "description": body })).map(drop)
    }

    fn comment(&self, pull: &PullRequest, text: &str) -> Result<()> {
        self.client.send("POST", &self.path(pull.number, "/notes"), &json!({ "body": text })).map(drop)
    }

    fn reply(&self, pull: &PullRequest, thread: &str, text: &str) -> Result<()> {
        let notes = self.path(pull.number, &format!("/discussions/{}/notes", encoded(thread)));
        self.client.send("POST", &notes, &json!({ "body": text })).map(drop)
    }

    fn threads(&self, pull: &PullRequest) -> Result<Vec<FeedbackTopic>> {
        let mut topics = Vec::new();
        for Discussion { id, notes } in self.discussions(pull.number)? {
            let Some(first) = notes.first().filter(|first| first.resolvable) else { continue };
            let code = first.position.as_ref().and_then(|at| {
                let path = at.new_path.clone().or(at.old_path.clone())?;
                Some(CodePlace { path, line: at.new_line.or(at.old_line), hunk: None })
            });
            let about = About::Thread { id, is_resolved: notes.iter().all(|note| note.resolved), code };
            let postings = notes.iter().map(|note| self.posting(note)).collect::<Result<_>>()?;
            topics.push(FeedbackTopic { about, postings });
        }
        Ok(topics)
    }

    /// A request has no text of its own here. The summary of a review is a note like any other.
    fn requested_changes(&self, pull: &PullRequest) -> Result<Vec<FeedbackTopic>> {
        let reviewers: Vec<Reviewer> = self.client.list(&self.path(pull.number, "/reviewers"))?;
        let notes = self.conversation(pull.number)?;
        let topic = |Reviewer { user, .. }| {
            let theirs = notes.iter().filter(|note| note.author.id == user.id);
            let postings = theirs.map(|note| self.posting(note)).collect::<Result<_>>()?;
            Ok(FeedbackTopic { about: About::Review { reviewer: user.username }, postings })
        };
        reviewers.into_iter().filter(|it| it.state == "requested_changes").map(topic).collect()
    }

    fn failed_checks(&self, pull: &PullRequest) -> Result<Vec<FailedCheck>> {
        let request: MergeRequest = self.client.get(&self.path(pull.number, ""))?;
        request.head_pipeline.map_or(Ok(Vec::new()), |pipeline| self.failed_jobs(&pipeline, PIPELINE_DEPTH))
    }

    fn has_imported_issues(&self) -> bool {
        false
    }
}

fn encoded(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).collect()
}

#[derive(Deserialize)]
struct MergeRequest {
    iid: u64,
    web_url: String,
    #[serde(default)]
    source_project_id: Value,
    sha: Option<String>,
    description: Option<String>,
    head_pipeline: Option<Pipeline>,
}

#[derive(Deserialize)]
struct Discussion {
    id: String,
    notes: Vec<DiscussionNote>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct DiscussionNote {
    id: u64,
    body: String,
    author: Member,
    system: bool,
    internal: bool,
    /// The older name of `internal`.
    confidential: bool,
    resolvable: bool,
    resolved: bool,
    position: Option<DiffPosition>,
}

#[derive(Deserialize)]
struct DiffPosition {
    new_path: Option<String>,
    old_path: Option<String>,
    new_line: Option<u64>,
    old_line: Option<u64>,
}

#[derive(Default, Deserialize)]
struct Member {
    id: u64,
    username: String,
}

#[derive(Deserialize)]
struct Reviewer {
    user: Member,
    state: String,
}

#[derive(Deserialize)]
struct Pipeline {
    id: u64,
    project_id: u64,
}

#[derive(Deserialize)]
struct CiJob {
    id: u64,
    name: String,
    web_url: Option<String>,
    #[serde(default)]
    allow_failure: bool,
    failure_reason: Option<String>,
    downstream_pipeline: Option<Pipeline>,
}
