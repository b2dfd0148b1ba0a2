//! Coding standards: files under `.git-ralph/standards/` that apply always, or to certain paths.

use globset::{Glob, GlobSet};
use serde::Deserialize;

use crate::{error::Problem, workflow::library::File};

pub struct Standard {
    pub name: String,
    pub text: String,
    /// The paths that it applies to. Empty if it always applies.
    paths: GlobSet,
}

/// The aliases are the keys of Cursor's rule files, so those can be copied in as they are.
#[derive(Default, Deserialize)]
#[serde(default)]
struct FrontMatter {
    #[serde(alias = "globs")]
    paths: Option<Paths>,
    #[serde(alias = "alwaysApply")]
    always: bool,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Paths {
    Listed(Vec<String>),
    WithCommas(String),
}

impl FrontMatter {
    fn split(file: &File) -> Result<(Self, &str), Problem> {
        let is_fenced = file.text.trim_start().lines().next().is_some_and(|line| line.trim_end() == "---");
        let Some(start) = file.text.find("---").filter(|_| is_fenced) else {
            return Ok((Self::default(), &file.text));
        };
        let length = file.text[start..]
            .find("\n---")
            .ok_or_else(|| file.fault(1, "the front matter has no closing '---'"))?;
        let (head, rest) = file.text.split_at(start + length);
        // People leave `*.rs` unquoted, which to YAML would be an alias.
        let quote = |line: &str| match line.split_once('*') {
            Some((before, glob)) if before.trim_end().ends_with([':', '-']) => format!("{before}'*{glob}'\n"),
            _ => format!("{line}\n"),
        };
        let front: Option<Self> = file.yaml_in(&head.lines().map(quote).collect::<String>())?;
        Ok((front.unwrap_or_default(), rest[1..].trim_start_matches('-')))
    }
}

impl Standard {
    pub fn read((name, file): (&str, &File)) -> Result<Self, Problem> {
        let (front, text) = FrontMatter::split(file)?;
        let patterns = match front.paths.filter(|_| !front.always) {
            None => Vec::new(),
            Some(Paths::Listed(patterns)) => patterns,
            Some(Paths::WithCommas(one)) if one.contains('{') => vec![one],
            Some(Paths::WithCommas(all)) => all.split(',').map(Into::into).collect(),
        };
        let mut paths = GlobSet::builder();
        for pattern in patterns.iter().map(|pattern| pattern.trim()).filter(|pattern| !pattern.is_empty()) {
            let line = file.text.lines().position(|line| line.contains(pattern)).unwrap_or(0) + 1;
            let pattern = pattern.trim_start_matches("./").trim_matches('/');
            // A folder stands for everything in it.
            for glob in [pattern, &format!("{pattern}/**")] {
                paths.add(Glob::new(glob).map_err(|error| file.fault(line, error))?);
            }
        }
        let paths = paths.build().map_err(|error| file.fault(1, error))?;
        Ok(Self { name: name.into(), text: text.trim().into(), paths })
    }

    pub fn applies_to<'a>(&self, mut paths: impl Iterator<Item = &'a str>) -> bool {
        self.paths.is_empty() || paths.any(|path| self.paths.is_match(path))
    }
}
