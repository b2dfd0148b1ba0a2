//! `git ralph new --list` and `--print`: the files that define workflows and roles.

use anyhow::Result;
use serde::Serialize;

use crate::{
    error::{Exit, Problem},
    git::Repo,
    ui::{Ui, text},
    workflow::{Catalog, Library, PROJECT_DIR},
};

pub fn warn_of_uncommitted_files(repo: &Repo, ui: &Ui) -> Result<()> {
    if repo.checkout().is_some_and(|top| top.join(PROJECT_DIR).exists())
        && repo.has_uncommitted(PROJECT_DIR)?
    {
        ui.warn(format_args!("the changes under {PROJECT_DIR}/ do not apply until they are committed"));
    }
    Ok(())
}

#[derive(Serialize)]
struct Listing<'a> {
    workflows: Vec<Described<'a>>,
    roles: Vec<Described<'a>>,
    files: Vec<Listed<'a>>,
}

#[derive(Serialize)]
struct Described<'a> {
    name: &'a str,
    description: &'a str,
}

#[derive(Serialize)]
struct Listed<'a> {
    name: &'a str,
    from_project: bool,
}

pub fn list(repo: &Repo, ui: &Ui) -> Result<Exit> {
    warn_of_uncommitted_files(repo, ui)?;
    let catalog = Catalog::load(repo, repo.head().or_else(|_| repo.empty_tree())?)?;
    let workflow = |name| Ok(Described { name, description: &catalog.workflow(name)?.description });
    let role = |name| Ok(Described { name, description: catalog.role(&str::parse(name)?)?.description() });
    let listing = Listing {
        workflows: catalog.workflow_names().map(workflow).collect::<Result<_>>()?,
        roles: catalog.role_names().map(role).collect::<Result<_>>()?,
        files: catalog
            .library
            .all()
            .map(|file| Listed { name: &file.name, from_project: file.from_project })
            .collect(),
    };
    ui.result(&listing, |out| {
        for (title, all) in [("Workflows", &listing.workflows), ("Roles", &listing.roles)] {
            writeln!(out, "{title}:")?;
            for Described { name, description } in all {
                writeln!(out, "  {:13} {}", text::line(name), text::line(description))?;
            }
        }
        writeln!(out, "Files:")?;
        for file in &listing.files {
            writeln!(
                out,
                "  {}{}",
                text::line(file.name),
                if file.from_project { " (this project's)" } else { "" }
            )?;
        }
        Ok(())
    })?;
    Ok(Exit::Done)
}

/// Nothing is parsed, so a file can be printed even while it or another has an error.
pub fn print(repo: &Repo, name: &str, ui: &Ui) -> Result<Exit> {
    let library = Library::load(repo, repo.head().or_else(|_| repo.empty_tree())?)?;
    let name = name.trim_start_matches(PROJECT_DIR).trim_start_matches('/');
    let spellings = [
        name.into(),
        format!("workflows/{name}.yaml"),
        format!("prompts/{name}.md"),
        format!("examples/{name}"),
    ];
    let file = spellings.iter().find_map(|name| library.get(name));
    let file =
        file.ok_or_else(|| Problem::new(format!("there is no file '{name}'")).hint("git ralph new --list"))?;
    ui.result(file, |out| Ok(out.write_all(text::block(&file.text).as_bytes())?))?;
    Ok(Exit::Done)
}
