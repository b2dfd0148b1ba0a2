//! Copies of the user's settings without their credentials, for programs that cannot do without the settings.

use std::{fs, path::PathBuf};

use anyhow::Result;

use super::{
    credentials::{find, without_credentials},
    policy::Policy,
};
use crate::{files::update_private, hash::Digest, process::Scope, words::Words};

/// The places of a program's settings, the strongest last, and the variable that leads it to another file.
const SETTINGS: [(Words, Option<&str>); 4] = [
    (Words("~/.config/git/config ~/.gitconfig $GIT_CONFIG_GLOBAL"), Some("GIT_CONFIG_GLOBAL")),
    (Words("~/.npmrc $NPM_CONFIG_USERCONFIG"), Some("NPM_CONFIG_USERCONFIG")),
    (Words("~/.pip/pip.conf ~/.config/pip/pip.conf $PIP_CONFIG_FILE"), Some("PIP_CONFIG_FILE")),
    (Words("~/.yarnrc ~/.yarnrc.yml"), None),
];

/// Make a copy of each of those files that the policy hides.
pub(super) fn provide(policy: &mut Policy, scope: &mut Scope) -> Result<()> {
    let existing =
        |places| -> Vec<PathBuf> { find(places).iter().flat_map(|file| file.canonicalize()).collect() };
    for (places, variable) in SETTINGS {
        let files = existing(places);
        let hidden: Vec<_> = files.iter().filter(|file| policy.hidden.contains(file)).collect();
        for &file in &hidden {
            let name = Digest::of(file.as_os_str().as_encoded_bytes()).short();
            let (copy, text) =
                (policy.side.join("settings").join(name), fs::read_to_string(file).unwrap_or_default());
            update_private(&copy, without_credentials(&text).as_bytes())?;
            policy.stand_ins.insert(file.clone(), copy);
        }
        if let Some((variable, strongest)) = variable.zip(files.last()).filter(|_| !hidden.is_empty()) {
            scope.set(variable, policy.stand_ins.get(strongest).unwrap_or(strongest));
        }
    }
    // Go gives up if it cannot read this one, and there is nothing else in it.
    if existing(Words("~/.netrc $NETRC")).iter().any(|file| policy.hidden.contains(file)) {
        scope.set("NETRC", "/dev/null");
    }
    Ok(())
}
