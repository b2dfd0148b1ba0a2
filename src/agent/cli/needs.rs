//! The credentials with which an agent CLI reaches its model.

use std::{env, fs, path::PathBuf};

use super::home::CliFolder;
use crate::{
    files::matching,
    sandbox::{Allowed, variables_starting_with},
    words::Words,
};

/// A cloud that serves models under the user's own login to it.
pub struct Cloud {
    /// Any of these being set says that the CLI uses it.
    pub switches: Words,
    /// How the names of its variables start.
    pub variables: Words,
    /// Its folder in the home directory.
    pub folder: &'static str,
}

impl Cloud {
    pub const fn aws(switches: &'static str) -> Self {
        Self { switches: Words(switches), variables: Words("AWS_"), folder: ".aws" }
    }

    pub const fn google(switches: &'static str) -> Self {
        Self { switches: Words(switches), variables: Words("GOOGLE_ CLOUDSDK_"), folder: ".config/gcloud" }
    }

    pub const fn azure(switches: &'static str) -> Self {
        Self { switches: Words(switches), variables: Words("AZURE_"), folder: ".azure" }
    }
}

/// `own` is how the names of the CLI's own variables start.
pub(super) fn needs(own: Words, folders: &[CliFolder], clouds: &[Cloud]) -> Allowed {
    let mut needs = Allowed { env: variables_starting_with(own), ..Allowed::default() };
    let is_on = |name| env::var(name).is_ok_and(|value| !matches!(value.as_str(), "" | "0" | "false"));
    for cloud in clouds.iter().filter(|cloud| cloud.switches.iter().any(is_on)) {
        needs.env.extend(variables_starting_with(cloud.variables));
        needs.read.extend(env::home_dir().map(|home| home.join(cloud.folder)));
    }
    // The settings of Codex and OpenCode can name the variable that holds a provider's key.
    let named = regex::regex!(r#"(?-u)(?:env_key\s*=\s*["']|"apiKey"\s*:\s*"\{env:)(\w+)"#);
    let files = |folder: &CliFolder| -> Vec<PathBuf> {
        let Some(dir) = folder.path() else { return Vec::new() };
        folder.settings.iter().flat_map(|pattern| matching(&dir, pattern)).filter(|it| it.is_file()).collect()
    };
    let texts = folders.iter().flat_map(files).filter_map(|file| fs::read_to_string(file).ok());
    for text in texts.chain(env::var("OPENCODE_CONFIG_CONTENT")) {
        needs.env.extend(named.captures_iter(&text).map(|found| found[1].to_owned()));
    }
    needs
}
