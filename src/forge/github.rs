//! GitHub, through `gh`.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    api::{About, CodePlace, Description, FailedCheck, FeedbackTopic, Forge, Posting, PullRequest},
    client::ApiClient,
    hosted::Hosted,
};
use crate::{
    error::Hint,
    git::Repo,
    process::{Cmd, Timeout},
};

/// `gh` turns the pages by the first `pageInfo` that it finds, so only the outer list may have one.
const THREADS: &str = "reviewThreads(first: 50, after: $endCursor) {
    pageInfo { hasNextPage endCursor }
    nodes {
        id isResolved path line originalLine
        comments(first: 100) { nodes {
            id body state isMinimized diffHunk author { __typename login }
            pullRequestReview { authorCanPushToRepository }
        } }
    }
}";
const REVIEWS: &str = "reviews(first: 100, after: $endCursor) {
    pageInfo { hasNextPage endCursor }
    nodes { id body state isMinimized authorCanPushToRepository author { __typename login } }
}";
const REPLY: &str = "mutation($thread: ID!, $body: String!) {
    addPullRequestReviewThreadReply(input: { pullRequestReviewThreadId: $thread, body: $body }) { comment { id } }
}";

pub struct GitHub {
    client: ApiClient,
    dir: PathBuf,
    /// `None` leaves the choice to `gh`, for a remote that has no host.
    target: Option<Hosted>,
    fork: Option<Hosted>,
}

impl GitHub {
    pub fn new(repo: &Repo, target: Option<Hosted>, fork: Option<Hosted>, timeout: Timeout) -> Self {
        let dir = repo.checkout().unwrap_or(repo.common_dir()).to_owned();
        let host = target.as_ref().map(|target| format!("--hostname={}", target.host));
        Self { client: ApiClient::new("gh", timeout, |gh| gh.dir(&dir).args(host)), dir, target, fork }
    }

    fn pr(&self, action: &str) -> Cmd {
        let repo = self.target.as_ref().map(|target| format!("--repo={target}"));
        Cmd::new("gh").dir(&self.dir).args(["pr", action]).args(repo)
    }

    fn post(&self, gh: Cmd, body: &str) -> Result<String> {
        Ok(self.client.run(&gh.args(["--body-file", "-"]).input(body))?.text())
    }

    fn rest(&self, path: &str) -> String {
        format!("repos/{}/{path}", self.target.as_ref().map_or("{owner}/{repo}".into(), Hosted::path))
    }

    /// All the nodes of one of the pull request's lists.
    fn nodes<T: DeserializeOwned>(&self, pull: &PullRequest, list: &str) -> Result<Vec<T>> {
        let query = format!(
            "query=query($owner: String!, $name: String!, $number: Int!, $endCursor: String) {{
                repository(owner: $owner, name: $name) {{ pullRequest(number: $number) {{ {list} }} }}
            }}"
        );
        let repository = match &self.target {
            Some(Hosted { owner, name, .. }) => [format!("-fowner={owner}"), format!("-fname={name}")],
            None => ["-Fowner={owner}".into(), "-Fname={repo}".into()],
        };
        let request = self.client.request("graphql").args(["-f", &query]).args(repository);
        let (field, mut nodes) = (list.split('(').next().unwrap_or_default(), Vec::new());
        for page in self.client.pages::<Value>(request.arg(format!("-Fnumber={}", pull.number)))? {
            nodes.extend(Nodes::deserialize(&page["data"]["repository"]["pullRequest"][field])?.nodes);
        }
        Ok(nodes)
    }

    /// `None` for a draft, which only its author sees, and for what a moderator has hidden.
    fn posting(&self, said: Said) -> Result<Option<Posting>> {
        if said.state == "PENDING" || said.is_minimized {
            return Ok(None);
        }
        // A review tells anyone who asks, whereas only those who can push may look up a collaborator.
        let can_push = said.pull_request_review.unwrap_or(said.access).author_can_push_to_repository;
        let is_from_writer = match (&said.author, can_push) {
            (Some(author), _) if author.kind == "Bot" => false,
            (Some(_), Some(can_push)) => can_push,
            (Some(author), None) => self
                .client
                .can_write(&self.rest(&format!("collaborators/{}/permission", author.login)), |access| {
                    matches!(access["permission"].as_str(), Some("admin" | "write"))
                })?,
            (None, _) => false,
        };
        let author = said.author.map_or("ghost".into(), |author| author.login);
        Ok(Some(Posting { id: said.id, author, is_from_writer, text: said.body }))
    }

    fn postings(&self, said: impl IntoIterator<Item = Said>) -> Result<Vec<Posting>> {
        said.into_iter().filter_map(|said| self.posting(said).transpose()).collect()
    }

    /// Only a job of GitHub Actions has a log, and only until it expires.
    fn log(&self, run: &CheckRun) -> Option<String> {
        run.app.as_ref().filter(|app| app["slug"] == "github-actions")?;
        let request = self.client.request(&self.rest(&format!("actions/jobs/{}/logs", run.id)));
        // A newer `gh` prints colours only with this flag, and an older one does not know it.
        let log = self
            .client
            .run(&request.clone().arg("--allow-escape-sequences"))
            .or_else(|_| self.client.run(&request));
        log.ok().map(|log| log.text())
    }
}

impl Forge for GitHub {
    fn find(&self, branch: &str) -> Result<Option<PullRequest>> {
        let fields = "--json=number,url,headRefOid,isCrossRepository,headRepositoryOwner,body,comments";
        let listed = self.client.run(&self.pr("list").args(["--head", branch, fields]));
        let listed = listed.hint("or choose the repository with `gh repo set-default`")?;
        // Anyone's fork may have a branch of the same name.
        let is_ours = |listed: &Listed| match (&self.fork, &listed.head_repository_owner) {
            (None, _) => !listed.is_cross_repository,
            (Some(fork), owner) => {
                owner.as_ref().is_some_and(|it| it.login.eq_ignore_ascii_case(&fork.owner))
            }
        };
        Ok(self.client.parse::<Vec<Listed>>(&listed)?.into_iter().find(is_ours).map(|listed| PullRequest {
            number: listed.number,
            url: listed.url,
            head: listed.head_ref_oid,
            body: listed.body,
            comments: listed.comments.into_iter().flatten().map(|comment| comment.body).collect(),
        }))
    }

    fn open(&self, base: &str, branch: &str, Description { title, body }: &Description) -> Result<String> {
        let head = self.fork.as_ref().map_or(branch.into(), |fork| format!("{}:{branch}", fork.owner));
        let said =
            self.post(self.pr("create").args(["--base", base, "--head", &head, "--title", title]), body)?;
        Ok(said.lines().last().unwrap_or_default().into())
    }

    fn set_body(&self, pull: &PullRequest, body: &str) -> Result<()> {
        self.client
            .send("PATCH", &self.rest(&format!("pulls/{}", pull.number)), &json!({ "body": body }))
            .map(drop)
    }

    fn comment(&self, pull: &PullRequest, text: &str) -> Result<()> {
        self.post(self.pr("comment").arg(&pull.url), text).map(drop)
    }

    fn reply(&self, _: &PullRequest, thread: &str, text: &str) -> Result<()> {
        let body = json!({ "query": REPLY, "variables": { "thread": thread, "body": text } });
        self.client.send("POST", "graphql", &body).map(drop)
    }

    fn threads(&self, pull: &PullRequest) -> Result<Vec<FeedbackTopic>> {
        let topic = |thread: Thread| {
            let hunk = thread.comments.nodes.first().and_then(|first| first.diff_hunk.clone());
            let code =
                Some(CodePlace { path: thread.path, line: thread.line.or(thread.original_line), hunk });
            let about = About::Thread { id: thread.id, is_resolved: thread.is_resolved, code };
            Ok(FeedbackTopic { about, postings: self.postings(thread.comments.nodes)? })
        };
        self.nodes(pull, THREADS)?.into_iter().map(topic).collect()
    }

    fn requested_changes(&self, pull: &PullRequest) -> Result<Vec<FeedbackTopic>> {
        let mut standing: Vec<Said> = Vec::new();
        for review in self.nodes::<Said>(pull, REVIEWS)? {
            match review.state.as_str() {
                "CHANGES_REQUESTED" => standing.push(review),
                "APPROVED" | "DISMISSED" => standing.retain(|earlier| earlier.author != review.author),
                _ => {}
            }
        }
        let mut topics = Vec::new();
        for posting in self.postings(standing)? {
            FeedbackTopic::among(&mut topics, About::Review { reviewer: posting.author.clone() })
                .postings
                .push(posting);
        }
        Ok(topics)
    }

    fn failed_checks(&self, pull: &PullRequest) -> Result<Vec<FailedCheck>> {
        let of_head = |list| self.client.request(&self.rest(&format!("commits/{}/{list}", pull.head)));
        let mut failed = Vec::new();
        for run in
            self.client.pages::<Checks>(of_head("check-runs"))?.into_iter().flat_map(|it| it.check_runs)
        {
            if matches!(run.conclusion.as_deref(), Some("failure" | "timed_out" | "startup_failure")) {
                let reported =
                    ["title", "summary", "text"].iter().filter_map(|part| run.output[part].as_str());
                let output = self.log(&run).unwrap_or_else(|| reported.collect::<Vec<_>>().join("\n"));
                failed.push(FailedCheck { name: run.name, url: run.html_url, output });
            }
        }
        // Services that came before check runs still report in this way.
        for status in self.client.pages::<Checks>(of_head("status"))?.into_iter().flat_map(|it| it.statuses) {
            if matches!(status.state.as_str(), "failure" | "error") {
                let output = status.description.unwrap_or_default();
                failed.push(FailedCheck { name: status.context, url: status.target_url, output });
            }
        }
        Ok(failed)
    }

    fn has_imported_issues(&self) -> bool {
        true
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    number: u64,
    url: String,
    head_ref_oid: String,
    is_cross_repository: bool,
    head_repository_owner: Option<Account>,
    body: String,
    comments: Option<Vec<Said>>,
}

#[derive(Deserialize)]
struct Nodes<T> {
    nodes: Vec<T>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Thread {
    id: String,
    is_resolved: bool,
    path: String,
    /// `None` once the line has changed.
    line: Option<u64>,
    original_line: Option<u64>,
    comments: Nodes<Said>,
}

/// A comment or a review.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Said {
    id: String,
    body: String,
    state: String,
    is_minimized: bool,
    /// `None` if the account was deleted.
    author: Option<Account>,
    diff_hunk: Option<String>,
    #[serde(flatten)]
    access: ReviewerAccess,
    pull_request_review: Option<ReviewerAccess>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ReviewerAccess {
    author_can_push_to_repository: Option<bool>,
}

#[derive(PartialEq, Deserialize)]
struct Account {
    login: String,
    #[serde(default, rename = "__typename")]
    kind: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Checks {
    check_runs: Vec<CheckRun>,
    statuses: Vec<CommitStatus>,
}

#[derive(Deserialize)]
struct CheckRun {
    id: u64,
    name: String,
    conclusion: Option<String>,
    html_url: Option<String>,
    app: Option<Value>,
    #[serde(default)]
    output: Value,
}

#[derive(Deserialize)]
struct CommitStatus {
    context: String,
    state: String,
    description: Option<String>,
    target_url: Option<String>,
}
