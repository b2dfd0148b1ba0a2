//! just, as a task runner in front of another stack.

use std::collections::HashMap;

use anyhow::Result;
use regex::{Captures, regex};

use super::model::{Call, CommandFacts, Folder, HarnessFacts, ProjectFacts, SourceFacts, Stack, TestFacts};
use crate::{
    paths::{folder, resolve},
    words::Words,
};

const NAMES: Words = Words("justfile Justfile .justfile");
const FILE_OPTIONS: Words = Words("-f --justfile");
const FOLDER_OPTIONS: Words = Words("-d --working-directory");
const OPTIONS_WITH_VALUES: Words = Words("-f --justfile -d --working-directory");

pub static STACK: Stack = Stack {
    project: ProjectFacts::NONE,
    source: SourceFacts::NONE,
    tests: TestFacts::NONE,
    harness: HarnessFacts {
        tool_settings: &[("just", NAMES), ("just", Words("*.just"))],
        ..HarnessFacts::NONE
    },
    commands: CommandFacts { launchers: Words("just"), expand, ..CommandFacts::NONE },
};

/// For each recipe that is asked for: the recipes that it depends on, and then its own lines.
fn expand(top: &Folder, call: &Call) -> Result<Option<Vec<Call>>> {
    let Some(dir) = call.dir.as_deref().filter(|_| call.is("just")) else { return Ok(None) };
    let candidates: Vec<_> = match call.values(FILE_OPTIONS).next() {
        Some(named) => resolve(dir, named).into_iter().collect(),
        None => std::iter::successors(Some(dir), |dir| (!dir.is_empty()).then(|| folder(dir)))
            .flat_map(|dir| NAMES.iter().filter_map(move |name| resolve(dir, name)))
            .collect(),
    };
    let Some(file) = Justfile::first_of(top, candidates)? else { return Ok(None) };
    let at = |dir: &str| Call { dir: Some(dir.into()), ..call.clone() };
    let shell = match call.values(FOLDER_OPTIONS).next() {
        Some(to) => call.moved(to),
        None => at(folder(&file.path)),
    };

    let mut asked = call.operands(OPTIONS_WITH_VALUES);
    asked.retain(|word| !word.contains('='));
    if asked.is_empty() {
        asked.extend(file.recipes.first().map(|recipe| recipe.name.as_str()));
    }
    let (mut calls, mut is_known) = (Vec::new(), false);
    for (position, word) in asked.iter().enumerate() {
        let (name, inner) = word.split_once("::").map_or((*word, None), |(name, rest)| (name, Some(rest)));
        let name = file.aliases.get(name).map_or(name, String::as_str);
        if let Some(recipe) = file.recipes.iter().find(|recipe| recipe.name == name) {
            calls.extend(recipe.needs.iter().map(|need| at("").with(&["just", "-f", &file.path, need])));
            calls.extend(recipe.lines.iter().flat_map(|line| shell.script(&file.filled_in(line))));
            is_known = true;
        } else if let Some(module) = file.module(top, name)? {
            let recipe = inner.or(asked.get(position + 1).copied());
            calls.push(at("").with(&[&["just", "-f", &module.path], recipe.as_slice()].concat()));
            is_known = true;
        }
    }
    Ok(is_known.then_some(calls))
}

/// A file of recipes, with those that it imports.
#[derive(Default)]
struct Justfile {
    path: String,
    recipes: Vec<JustRecipe>,
    aliases: HashMap<String, String>,
    /// Those whose value is one plain string.
    variables: HashMap<String, String>,
    /// Each with its path, which is empty if the usual places are meant.
    modules: HashMap<String, String>,
}

struct JustRecipe {
    name: String,
    needs: Vec<String>,
    lines: Vec<String>,
}

impl Justfile {
    fn first_of(top: &Folder, paths: Vec<String>) -> Result<Option<Self>> {
        for path in paths {
            if top.text(&path)?.is_empty() {
                continue;
            }
            let (mut file, mut parts) = (Self { path: path.clone(), ..Self::default() }, vec![path]);
            let mut done = 0;
            while let Some(part) = parts.get(done).cloned() {
                for import in file.read(&top.text(&part)?) {
                    let import = resolve(folder(&part), &import).filter(|path| !parts.contains(path));
                    parts.extend(import);
                }
                done += 1;
            }
            return Ok(Some(file));
        }
        Ok(None)
    }

    /// Takes in one file's text, and returns the paths that it imports.
    fn read(&mut self, text: &str) -> Vec<String> {
        let (mut imports, mut is_in_recipe) = (Vec::new(), false);
        for line in text.replace("\\\n", " ").lines().filter(|line| !line.trim().is_empty()) {
            if line.starts_with([' ', '\t']) {
                let recipe = self.recipes.last_mut().filter(|_| is_in_recipe);
                recipe
                    .into_iter()
                    .for_each(|it| it.lines.push(line.trim_start_matches([' ', '\t', '@', '-']).into()));
                continue;
            }
            let string = regex!(r#"'[^']*'|"[^"]*""#);
            let value = string.find(line).map_or("", |it| it.as_str().trim_matches(['\'', '"'])).to_owned();
            let bare = string.replace_all(line, "''").replace(":=", " := ");
            let bare = bare.split('#').next().unwrap_or_default();
            is_in_recipe = false;
            match bare.split_whitespace().collect::<Vec<_>>()[..] {
                ["alias", name, ":=", recipe] => drop(self.aliases.insert(name.into(), recipe.into())),
                [.., name, ":=", "''"] => drop(self.variables.insert(name.into(), value)),
                ["import" | "import?", "''"] => imports.push(value),
                ["mod" | "mod?", name] | ["mod" | "mod?", name, "''"] => {
                    self.modules.insert(name.into(), value);
                }
                _ => {
                    let recipe = JustRecipe::of_head(bare);
                    is_in_recipe = recipe.is_some();
                    self.recipes.extend(recipe);
                }
            }
        }
        imports
    }

    fn module(&self, top: &Folder, name: &str) -> Result<Option<Self>> {
        let Some(given) = self.modules.get(name) else { return Ok(None) };
        let place = if given.is_empty() { name } else { given };
        let inside = NAMES.iter().chain(["mod.just"]).map(|file| format!("{place}/{file}"));
        let paths = [place.into(), format!("{place}.just")].into_iter().chain(inside);
        Self::first_of(top, paths.filter_map(|path| resolve(folder(&self.path), &path)).collect())
    }

    /// The line with each `{{ ... }}` replaced by its value or, if that is not known, by a variable of the shell.
    fn filled_in(&self, line: &str) -> String {
        let value = |found: &Captures| self.variables.get(found[1].trim()).map_or("$VALUE", String::as_str);
        regex!(r"\{\{(.*?)\}\}").replace_all(line, |found: &Captures| value(found).to_owned()).into()
    }
}

impl JustRecipe {
    /// Reads a line like `test *args: build (lint '')`, whose strings have been emptied.
    fn of_head(line: &str) -> Option<Self> {
        let (head, needs) =
            line.split_once(':').filter(|_| !line.contains(":=") && !line.starts_with('['))?;
        let needs = regex!(r"\(\s*([^\s)]+)[^)]*\)").replace_all(needs, " $1 ");
        Some(Self {
            name: head.trim_start_matches('@').split_whitespace().next()?.into(),
            needs: needs.split_whitespace().filter(|need| *need != "&&").map(String::from).collect(),
            lines: Vec::new(),
        })
    }
}
