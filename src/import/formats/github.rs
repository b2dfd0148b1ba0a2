//! GitHub issues, as `gh issue list --json number,title,body,labels,state` prints them.

use anyhow::Result;
use regex::regex;

use super::record;
use crate::{
    clock::Time,
    import::{
        Comment, Item, ItemStatus, ReadOptions,
        data::Data,
        item::{Reference, Sequencing, append},
        plan::{Draft, Warnings},
    },
};

pub fn recognises(data: &Data) -> bool {
    let is_issue =
        |issue: &Data| issue.get("title").is_some() && issue.get("number").or(issue.get("url")).is_some();
    is_issue(data.list().first().unwrap_or(data))
}

pub fn read(data: Data, _: &ReadOptions) -> Result<Draft> {
    let mut draft = Draft::default();
    let mut issues = data.into_list();
    // The list comes newest first.
    issues.sort_by_key(number);
    draft.items = issues.into_iter().map(|it| issue(it, &mut draft.warnings)).collect::<Result<_>>()?;
    Ok(draft)
}

fn issue(mut data: Data, warnings: &mut Warnings) -> Result<Item> {
    let id = |issue: &Data| number(issue).map(|number| format!("#{number}"));
    let source_id = id(&data);
    let is_address = |url: &&str| regex!(r"^https?://[\w.:-]+(/[\w.-]+){2}/issues/\d+$").is_match(url);
    let issue = match data.get("url").and_then(Data::text) {
        Some(url) => Some(url).filter(is_address).map(String::from),
        None => source_id.clone(),
    };
    let blockers = connection(data.take(&["blockedBy"]));
    let parent = data.take(&["parent"]);
    let (mut comments, opener) = (connection(data.take(&["comments"])), login(&data));
    let strangers: Vec<_> =
        comments.extract_if(.., |it| is_from_stranger(it, opener.as_deref())).map(|it| it.line).collect();
    warnings.at_each(&strangers, "left out a comment by someone who is not a member of the repository");
    let reason = data.take_text(&["stateReason"]).and_then(|reason| ItemStatus::of(&reason));
    let [created, closed] = ["createdAt", "closedAt"].map(|key| time(data.take(&[key]).as_ref()));
    let milestone = data.take(&["milestone"]).and_then(|mut milestone| milestone.take_text(&["title"]));
    data.take_all(&[
        "id",
        "number",
        "updatedAt",
        "author",
        "assignees",
        "reactionGroups",
        "isPinned",
        "closed",
    ]);

    let mut item =
        Item { source_id, issue, created, closed, order: Sequencing::Free, ..record::item(data, warnings)? };
    if item.mark == ItemStatus::Done && reason == Some(ItemStatus::Dropped) {
        item.mark = ItemStatus::Dropped;
    }
    append(&mut item.body, &milestone.map(|title| format!("milestone: {title}")).unwrap_or_default());
    let phrases = regex!(r"(?i)(?:depends on|blocked by)[*:\s-]*((?:#[0-9]+(?:[,\s*-]|and)*)+)")
        .captures_iter(&item.body);
    let written: Vec<_> = phrases
        .filter_map(|found| found.get(1))
        .flat_map(|list| regex!("#[0-9]+").find_iter(list.as_str()))
        .map(|id| id.as_str().to_owned())
        .collect();
    written.into_iter().chain(blockers.iter().filter_map(id)).for_each(|name| item.wait_for(name));
    item.references.extend(parent.as_ref().and_then(id).map(Reference::Parent));
    item.comments.extend(comments.iter().filter_map(|comment| {
        Some(Comment {
            author: login(comment),
            text: comment.get("body")?.prose(),
            time: time(comment.get("createdAt")),
        })
    }));
    Ok(item)
}

fn login(post: &Data) -> Option<String> {
    Some(post.get("author")?.get("login")?.prose())
}

/// Anyone can comment on a public issue, and an agent takes a comment for a person's instruction. Whoever opened
/// the issue is trusted, since the user chose to import it.
fn is_from_stranger(comment: &Data, opener: Option<&str>) -> bool {
    let field = |name| comment.get(name).and_then(Data::text);
    field("authorAssociation").is_some_and(|it| !matches!(it, "OWNER" | "MEMBER" | "COLLABORATOR"))
        && field("viewerDidAuthor") != Some("true")
        && login(comment).is_none_or(|author| Some(&*author) != opener)
}

fn number(issue: &Data) -> Option<u64> {
    issue.get("number").or(issue.get("url"))?.text()?.rsplit('/').next()?.parse().ok()
}

/// A list, which GraphQL may have put under `nodes`.
fn connection(data: Option<Data>) -> Vec<Data> {
    data.map(|mut data| data.take(&["nodes"]).unwrap_or(data).into_list()).unwrap_or_default()
}

fn time(data: Option<&Data>) -> Option<Time> {
    super::beads::time(data?.text()?)
}
