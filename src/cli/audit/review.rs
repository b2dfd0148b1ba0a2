//! `git ralph review`.

use std::io::{self, IsTerminal};

use anyhow::Result;

use super::walk::walk;
use crate::{
    audit::review::Review,
    cli::page::PageArgs,
    graph::FeatureName,
    ui::{
        Ui,
        audit::{
            paged,
            review::{self, JsonEntry},
            web::PageMode,
        },
    },
};

/// Read each unmerged commit, and approve, reject or drop it
///
/// Commits with a concern come first. A concern is a change that needs your approval although the gates pass,
/// such as a removed test. Each is shown with its diff, the agent's reason, the critic's view and the tasks
/// that depend on it. Then come the commits with notes, and then those with the least evidence.
///
/// At a terminal you decide each with one key, and you are not asked again about what you accept. Without a
/// terminal it prints the same text, and changes nothing.
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  git ralph review\n  git ralph review search | less\n  git ralph review --web"
)]
#[command(mut_group("PageArgs", |group| group.requires("web")))]
pub struct Args {
    /// Only this feature [default: each that has unmerged work]
    #[arg(value_name = "FEATURE")]
    feature: Option<FeatureName>,

    /// Review in a browser instead, on a page that can approve, answer and reject
    #[arg(long)]
    web: bool,

    #[command(flatten)]
    page: PageArgs,
}

pub fn run(args: Args, ui: &Ui) -> Result<()> {
    let view = super::view()?;
    args.feature.iter().try_for_each(|name| crate::cli::require_feature(&view, name))?;
    if args.web {
        view.store().refuse_in_attempt()?;
        let place = args.feature.map_or("#review".into(), |name| format!("#review?feature={name}"));
        return args.page.open(ui, view.store(), PageMode::Deciding, &place)?.serve(ui);
    }
    let reviews = Review::all(&view, args.feature.as_ref())?;
    if reviews.is_empty() {
        ui.say("there is no unmerged work to review");
    }
    if !ui.json && io::stdin().is_terminal() && io::stdout().is_terminal() {
        return walk(ui, view.store(), &reviews);
    }
    let entries = reviews.iter().flat_map(|review| &review.entries);
    paged(ui, view.store().repo(), &entries.map(JsonEntry::of).collect::<Vec<_>>(), |out| {
        reviews.iter().enumerate().try_for_each(|(at, one)| {
            (at > 0).then(|| writeln!(out)).transpose()?;
            review::write(out, one)
        })
    })?;
    if !ui.json && reviews.iter().any(|review| review.undecided().next().is_some()) {
        ui.hint("`git ralph approve ID` agrees to a concern, and `git ralph diff ID` shows all of a change");
        ui.hint("`git ralph reject ID -m TEXT` sends any commit back, or with `--drop` ends its task");
    }
    Ok(())
}
