//! The targets of a makefile that a gate uses.

use std::collections::BTreeSet;

use anyhow::Result;

use super::makefile::{Makefile, NAMES};
use crate::{
    paths::resolve,
    stack::model::{GateReach, Invocation, ManifestVersion, Recipe, option_value},
};

pub fn follow(call: &Invocation, reach: &mut GateReach) -> Result<Option<Recipe>> {
    if !matches!(call.program, "make" | "gmake") {
        return Ok(None);
    }
    let (chdir, named) = (option_value(call.arguments, "-C"), option_value(call.arguments, "-f"));
    let Some(dir) = resolve(call.dir, chdir.unwrap_or(".")) else { return Ok(None) };
    let is_target = |word: &&str| {
        !word.starts_with('-') && !word.contains(['=', '>']) && ![chdir, named].contains(&Some(word))
    };
    let mut targets: BTreeSet<_> =
        call.arguments.iter().copied().filter(is_target).map(String::from).collect();
    // A number is an option's value, as in `-j 4`, so without other words the default goal is meant.
    if targets.iter().all(|target| target.parse::<u32>().is_ok()) {
        targets.insert(String::new());
    }
    let names = named.map_or_else(|| NAMES.iter().collect(), |name| vec![name]);
    let mut commands = Vec::new();
    for path in names.into_iter().filter_map(|name| resolve(&dir, name)) {
        if let Some(mut text) = call.read(&path)? {
            let mut included = BTreeSet::new();
            // The targets may be defined in an included file, which may include others.
            let slice = loop {
                let slice = Makefile::parse(&text).slice(&targets);
                let paths = slice.includes.iter().filter_map(|name| resolve(&dir, name));
                let unread: Vec<_> = paths.filter(|path| included.insert(path.clone())).collect();
                if unread.is_empty() {
                    break slice;
                }
                for path in unread {
                    text += &format!("\n{}", call.read(&path)?.unwrap_or_default());
                }
            };
            reach.files.extend(included);
            reach.files.extend(named.map(|_| path.clone()));
            commands.extend(slice.commands);
        }
        reach.targets.entry(path).or_default().extend(targets.iter().cloned());
    }
    Ok(Some(Recipe { dir, commands }))
}

pub fn guarded_part(version: &ManifestVersion) -> String {
    let targets = version.reach.targets.get(version.path).filter(|_| !version.text.is_empty());
    targets.map(|targets| Makefile::parse(version.text).slice(targets).text).unwrap_or_default()
}
