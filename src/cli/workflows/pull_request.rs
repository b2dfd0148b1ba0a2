//! Pushing a finished feature, and the pull request that presents it.

use anyhow::{Result, bail};

use super::finish::Judgement;
use crate::{
    audit::report::Report,
    error::{Hint, Problem},
    git::Repo,
    graph::FeatureName,
    hash::Oid,
    process::Cmd,
    store::{View, record::Proof, redact},
    ui::{audit::report, text},
    workflow::{self, Catalog, clip},
};

/// GitHub takes a body of 65,536 characters, which these add up to less than.
const DOCUMENT_BYTES: usize = 24_000;
const LIST_BYTES: usize = 6_000;

/// A remote on which the feature's branch may be written.
pub struct Destination<'a> {
    repo: &'a Repo,
    remote: &'a str,
    feature: &'a FeatureName,
    /// Where the branch is on the remote.
    theirs: Option<Oid>,
}

pub struct Page {
    title: String,
    body: String,
}

impl<'a> Destination<'a> {
    /// Everything that can be known to fail is found here, before the gates run and anything is pushed.
    pub fn find(repo: &'a Repo, remote: &'a str, feature: &'a FeatureName) -> Result<Self> {
        if which::which("gh").is_err() {
            bail!(
                Problem::new("'gh' is not on PATH")
                    .hint("install it from https://cli.github.com, or use `--merge`")
            );
        }
        let branch = feature.branch_ref();
        let listing = repo.git(["ls-remote", "--symref", "--end-of-options", remote, "HEAD", &branch]).run();
        let listing = listing.hint("check `git remote -v`, or name another with `--remote`")?.text();
        let entries = || listing.lines().filter_map(|line| line.split_once('\t'));
        if entries().any(|(target, name)| name == "HEAD" && target.strip_prefix("ref: ") == Some(&branch)) {
            let default = Problem::new(format!("'{}' is the default branch of '{remote}'", feature.branch()));
            bail!(default.hint("git-ralph never pushes that; change the remote's default branch"));
        }
        let theirs = entries().find(|(_, name)| *name == branch).map(|(id, _)| id.parse()).transpose()?;
        Ok(Self { repo, remote, feature, theirs })
    }

    /// Returns the pull request's address.
    pub fn open(&self, base: &str, tip: Oid, page: &Page) -> Result<String> {
        self.push(tip)?;
        let base = base.strip_prefix(&format!("{}/", self.remote)).unwrap_or(base);
        let gh = Cmd::new("gh").dir(self.repo.checkout().unwrap_or(self.repo.common_dir()));
        let gh = gh.args([
            "pr",
            "create",
            "--base",
            base,
            "--head",
            &self.feature.branch(),
            "--title",
            &page.title,
        ]);
        let output = gh.args(["--body-file", "-"]).input(page.body.as_str()).output()?;
        let said = match output.succeeded() {
            true => output.text(),
            // The push has brought that one up to date.
            false if output.stderr.contains("already exists") => output.stderr,
            false => bail!(
                Problem::new(format!(
                    "the branch is pushed, but gh opened no pull request: {}",
                    output.stderr
                ))
                .hint("check `gh auth status`, and finish again")
            ),
        };
        Ok(said.lines().last().unwrap_or_default().into())
    }

    /// A rebase calls for force, which is used only over work that the new tip has too.
    fn push(&self, tip: Oid) -> Result<()> {
        let (repo, remote, branch) = (self.repo, self.remote, self.feature.branch_ref());
        if let Some(theirs) = self.theirs
            && !(repo.has(theirs) && repo.is_merged(theirs, tip)?)
        {
            let name = self.feature.branch();
            let ahead = Problem::new(format!("'{name}' on '{remote}' has work that is not here"));
            bail!(
                ahead.hint(format!(
                    "bring it in with `git switch {name} && git pull --rebase {remote} {name}`"
                ))
            );
        }
        let lease =
            format!("--force-with-lease={branch}:{}", self.theirs.map(String::from).unwrap_or_default());
        let pushed = repo
            .git(["push", "--no-follow-tags", &lease, "--end-of-options", remote, &format!("{tip}:{branch}")])
            .output()?;
        if !pushed.succeeded() {
            bail!(
                Problem::new(format!("the push to '{remote}' failed: {}", pushed.stderr))
                    .hint("nothing is lost; mend that and finish again")
            );
        }
        Ok(())
    }
}

/// The feature's first document, which says what it is for; then its verdicts, tasks and proof.
pub fn describe(
    view: &View,
    catalog: &Catalog,
    feature: &FeatureName,
    judgements: &[Judgement],
    proof: &Proof,
) -> Result<Page> {
    let tasks = view.tasks_of(feature)?;
    let first = tasks.iter().find(|task| task.step.is_some() && !workflow::preflight::is_review(task));
    let mut purpose = None;
    for version in tasks.iter().filter(|task| first.is_some_and(|first| first.role == task.role)) {
        let documents = workflow::documents(view.store().repo(), view, version)?;
        let file = catalog.role(&version.role)?.document();
        purpose =
            documents.into_iter().find(|document| Some(document.file_name()) == file.as_deref()).or(purpose);
    }
    let mut parts: Vec<_> = purpose.iter().map(|document| clip(&document.text, DOCUMENT_BYTES)).collect();

    let verdict = |judgement: &Judgement| {
        let verdict = judgement.verdict.map_or("no verdict".into(), |verdict| verdict.to_string());
        let overruled = if judgement.stands() { "" } else { ", overruled" };
        let summary = text::clip(judgement.summary.as_deref().unwrap_or_default(), 400);
        format!("- **{}: {verdict}{overruled}.** {summary}\n", judgement.task.role)
    };
    if !judgements.is_empty() {
        parts.push(format!(
            "## Verdicts\n\n{}",
            clip(&judgements.iter().map(verdict).collect::<String>(), LIST_BYTES)
        ));
    }
    let mut parts: Vec<_> = parts.iter().map(|part| inert(part)).collect();

    let mut landed = Vec::new();
    report::markdown(&mut landed, &Report::gather(view, Some(feature), None)?)?;
    parts.push(clip(&String::from_utf8_lossy(&landed), DOCUMENT_BYTES));
    let proof: String = proof.note().lines().map(|line| format!("    {line}\n")).collect();
    parts.push(format!("## Proof of this branch's tip\n\n{}", clip(&proof, LIST_BYTES)));

    let request = first.and_then(|task| task.body.lines().next()).map(|line| line.trim_start_matches('#'));
    let only = tasks.first().filter(|_| tasks.len() == 1).map(|task| task.title.as_str());
    let title = text::clip(request.or(only).unwrap_or(feature.as_str()), 100);
    Ok(Page { title: redact(&title).into(), body: redact(&(parts.join("\n\n") + "\n")).into() })
}

/// An agent's Markdown, which on a forge must neither mention a person nor close an issue.
fn inert(markdown: &str) -> String {
    let next = markdown.chars().skip(1).chain([' ']);
    let with_break = |(c, next): (char, char)| {
        let is_live = c == '@' && next.is_alphanumeric() || c == '#' && next.is_ascii_digit();
        [Some(c), is_live.then_some('\u{200b}')]
    };
    markdown.chars().zip(next).flat_map(with_break).flatten().collect()
}
