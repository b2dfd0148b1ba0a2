//! `git ralph report`.

use anyhow::Result;

use crate::{
    audit::{
        dates::parse_since,
        report::{By, NeedKind, WorkReport, compare},
    },
    clock::Time,
    graph::FeatureName,
    run::{self, RunState},
    ui::{
        Ui,
        audit::{comparison, paged, report},
        run::write_stops,
    },
};

/// Sum up what needs you, which tasks are done and on what evidence, and what it cost
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  git ralph report --since 12h\n  git ralph report search --markdown\n  \
    git ralph report --by model")]
pub struct Args {
    /// Only this feature, starting from its unmerged work
    #[arg(value_name = "FEATURE")]
    only: Option<FeatureName>,

    /// The same as the FEATURE argument
    #[arg(long, value_name = "FEATURE", conflicts_with = "only")]
    feature: Option<FeatureName>,

    /// Only attempts from this date on, such as 2025-03-01, yesterday or 12h
    #[arg(long, value_name = "DATE", value_parser = parse_since)]
    since: Option<Time>,

    /// Write Markdown, as for a pull request
    #[arg(long)]
    markdown: bool,

    /// Instead, compare pass rates, caught cheats and costs, grouped by this
    #[arg(long, value_enum)]
    by: Option<By>,
}

pub fn run(args: Args, ui: &Ui) -> Result<()> {
    let view = super::view()?;
    let (repo, feature) = (view.store().repo(), args.only.or(args.feature));
    feature.iter().try_for_each(|name| crate::cli::require_feature(&view, name))?;
    if let Some(by) = args.by {
        let groups = compare(&view, by, feature.as_ref(), args.since)?;
        return paged(ui, repo, &groups, |out| comparison::write(out, by, &groups, args.markdown));
    }
    let gathered = WorkReport::gather(&view, feature.as_ref(), args.since)?;
    let write = if args.markdown { report::markdown } else { report::plain };
    paged(ui, repo, &gathered, |out| {
        if gathered.open > 0 && !args.markdown {
            write_stops(out, &run::last_stops(repo))?;
        }
        write(out, &gathered)
    })?;
    let has_unmerged = gathered.pending > 0 || gathered.landed.iter().any(|it| it.merged == Some(false));
    let has_approvals = gathered.needs.iter().any(|need| need.kind == NeedKind::Approval);
    if (has_unmerged || has_approvals) && !ui.json && !args.markdown {
        ui.hint("`git ralph review` goes through the unmerged commits");
    }
    // An interrupted run leaves no task held, so without this line the report would show nothing wrong.
    for run in run::runs(repo).iter().filter(|run| matches!(run.state, RunState::Crashed)) {
        ui.warn(format_args!("run {} crashed; `git ralph run` carries on", run.info.run));
    }
    Ok(())
}
