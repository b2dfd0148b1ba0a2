//! Anthropic's sandbox runtime, `srt`, for those who want a list of allowed hosts.
//!
//! The hosts come from the user's own settings for it. We add the policy's paths to a copy of those.

use std::{env, fs, path::PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::policy::Policy;
use crate::{
    files,
    paths::file_name,
    process::{Cmd, Launcher},
};

const USUAL_SETTINGS: &str = ".srt-settings.json";

/// `srt` itself is not confined, so it must not find programs on the job's `PATH` or keep files in the job's
/// `TMPDIR`. Nor does it start in the worktree, where it would leave empty dotfiles.
const START: &str = r#"settings=$1 path=$2 temp=$3 side=$4; shift 4
set -- /usr/bin/env PATH="$PATH" TMPDIR="${TMPDIR-$temp}" /bin/sh -c 'cd "$0" && exec "$@"' "$PWD" "$@"
cd "$side" && PATH=$path TMPDIR=$temp exec "$0" --settings "$settings" -- "$@""#;

/// Whether the line is `srt`, alone or with a file of settings. With other options it is a plain wrapper.
pub(super) fn is_started_by(line: &str) -> bool {
    parse(line).is_some()
}

/// The program, and the user's file of settings.
fn parse(line: &str) -> Option<(String, PathBuf)> {
    let (words, home) = (shlex::split(line)?, env::home_dir()?);
    let (program, settings) = match words.as_slice() {
        [program] => (program, USUAL_SETTINGS),
        [program, option, file] if option == "--settings" || option == "-s" => (program, file.as_str()),
        _ => return None,
    };
    (file_name(program) == "srt").then(|| (program.clone(), home.join(settings.trim_start_matches("~/"))))
}

pub(super) fn launcher(line: &str, policy: &Policy) -> Result<Launcher> {
    let (program, file) = parse(line).context("there is no home directory")?;
    let read = || anyhow::Ok(serde_json::from_slice::<serde_json::Map<_, _>>(&fs::read(&file)?)?);
    let mut settings =
        read().with_context(|| format!("cannot read the allowed hosts from '{}'", file.display()))?;

    let own = settings.remove("filesystem").unwrap_or_default();
    let with_own = |list: &str, paths: Vec<&PathBuf>| {
        let stated = own.get(list).and_then(Value::as_array).into_iter().flatten().cloned();
        Value::from_iter(stated.chain(paths.into_iter().map(|path| path.to_string_lossy().into())))
    };
    // A denial outweighs any allowance inside it, so `/tmp` stays read-only and nothing needs protecting.
    let filesystem = json!({
        "allowWrite": with_own("allowWrite", policy.writable.iter().collect()),
        "denyWrite": with_own("denyWrite", Vec::new()),
        "denyRead": with_own("denyRead", policy.unreadable().chain(&policy.veiled).collect()),
        "allowRead": with_own("allowRead", policy.unveiled().collect()),
    });
    settings.insert("filesystem".into(), filesystem);
    let merged = policy.side.join("srt.json");
    files::replace(&merged, &serde_json::to_vec(&settings)?)?;
    let program = which::which(&program).with_context(|| format!("'{program}' is not on PATH"))?;
    let ours = [env::var_os("PATH").unwrap_or_default(), env::temp_dir().into(), policy.side.clone().into()];
    Ok(Launcher::AroundJob(Cmd::shell(START).arg(program).arg(merged).args(ours)))
}
