//! Every setting that someone stated, as text, with where it came from.

use std::{env, fmt};

use anyhow::Result;
use gix::config::{File, Source, file::Metadata, parse::EventRef};

use super::{COMMAND_AGENT, Flags, Key, SHARED_CONFIG, key::Group};
use crate::{error::Problem, git::Repo, hash::Oid};

/// In rising order of strength.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum SettingSource {
    Committed,
    Git(Source),
    Environment,
    Flag,
}

#[derive(Clone, Debug)]
pub(super) struct StatedValue {
    pub group: Group,
    pub key: Key,
    pub text: String,
    pub origin: SettingSource,
}

impl StatedValue {
    pub fn parse<T>(&self, parse: impl Fn(&str) -> Result<T>) -> Result<T> {
        parse(&self.text).map_err(|error| self.problem(error).into())
    }

    pub fn problem(&self, cause: impl fmt::Display) -> Problem {
        // What stands in place of a variable's name may be a key.
        let shown = if self.key == Key::ApiKeyVariable { "..." } else { &self.text };
        let name = format!("{}.{}", self.group, self.key);
        let said = |place: &str| format!("bad value '{shown}' for {place}: {cause}");
        match self.origin {
            SettingSource::Flag => {
                let flag = self.key.variable().replace("RALPH_", "--").replace('_', "-").to_lowercase();
                Problem::usage(said(&flag))
            }
            SettingSource::Environment => {
                Problem::new(said(&self.key.variable())).hint("correct or unset it")
            }
            origin => Problem::new(said(&name)).hint(origin.how_to_edit()),
        }
    }
}

impl SettingSource {
    pub fn how_to_edit(self) -> String {
        let scope = match self {
            Self::Committed => return format!("correct it in {SHARED_CONFIG}, and commit that on the base"),
            Self::Git(Source::System | Source::GitInstallation) => " --system",
            Self::Git(Source::Git | Source::User) => " --global",
            Self::Git(Source::Local) => "",
            Self::Git(Source::Worktree) => " --worktree",
            _ => return "correct it in `git -c` or GIT_CONFIG_KEY_n".into(),
        };
        format!("correct it with `git config{scope} --edit`")
    }
}

/// Weakest first, so the last value of a key is the one that counts.
#[derive(Clone, Debug, Default)]
pub(super) struct Stated(Vec<StatedValue>);

impl Stated {
    pub fn read(repo: &Repo, base: Option<Oid>, flags: &Flags) -> Result<Self> {
        let mut stated = Self::default();
        if let Some(text) = base.map(|base| repo.read_text(base, SHARED_CONFIG)).transpose()?.flatten() {
            stated.read_committed(&text)?;
        }
        stated.read_file(repo.gix().config_snapshot().plumbing(), SettingSource::Git)?;
        stated.read_dash_c()?;
        stated.read_environment();
        for (key, text) in flags.values() {
            stated.push(Group::General, key, &text, SettingSource::Flag);
        }
        Ok(stated)
    }

    pub fn all(&self) -> impl DoubleEndedIterator<Item = &StatedValue> {
        self.0.iter()
    }

    /// The strongest value of a key. An empty one puts back the default.
    pub fn value(&self, group: &Group, key: Key) -> Option<&StatedValue> {
        let last = self.all().rfind(|value| value.key == key && value.group == *group);
        last.filter(|value| !value.text.is_empty())
    }

    pub fn get<T>(&self, key: Key, parse: impl Fn(&str) -> Result<T>) -> Result<Option<T>> {
        self.get_in(&Group::General, key, parse)
    }

    pub fn get_in<T>(&self, group: &Group, key: Key, parse: impl Fn(&str) -> Result<T>) -> Result<Option<T>> {
        self.value(group, key).map(|value| value.parse(parse)).transpose()
    }

    /// The values that make a list. The strongest source that has any replaces the others, and
    /// `None` means that none has.
    pub fn list(&self, belongs: impl Fn(&StatedValue) -> bool) -> Option<Vec<&StatedValue>> {
        let origin = self.all().rfind(|value| belongs(value))?.origin;
        let listed =
            |value: &&StatedValue| belongs(value) && value.origin == origin && !value.text.is_empty();
        Some(self.all().filter(listed).collect())
    }

    /// The values of a key from every source. A variable holds several, divided by `:` as in `PATH`.
    pub fn gather<T>(&self, key: Key, parse: impl Fn(&str) -> Result<T>) -> Result<Vec<T>> {
        let mut all = Vec::new();
        for value in self.all().filter(|value| value.key == key) {
            let parts = value.text.split(|c| c == ':' && value.origin == SettingSource::Environment);
            for part in parts.filter(|part| !part.is_empty()) {
                all.push(parse(part).map_err(|error| value.problem(error))?);
            }
        }
        Ok(all)
    }

    fn push(&mut self, group: Group, key: Key, text: &str, origin: SettingSource) {
        let text = text.trim();
        // Giving a command chooses it, so that it and `agent` override one another like one key.
        if key == Key::AgentCommand && !text.is_empty() {
            self.push(Group::General, Key::Agent, COMMAND_AGENT, origin);
        }
        self.0.push(StatedValue { group, key, text: text.into(), origin });
    }

    fn read_committed(&mut self, text: &str) -> Result<()> {
        let refuse = |cause: String| {
            Problem::new(format!("cannot use {SHARED_CONFIG}: {cause}"))
                .hint(SettingSource::Committed.how_to_edit())
        };
        let events = gix::config::parse::Events::from_bytes(text.as_bytes(), None)
            .map_err(|error| refuse(format!("line {} is not git-config syntax", error.line_number())))?;
        let file = File::from_parse_events_no_includes(events, Metadata::api());
        if file
            .frontmatter()
            .into_iter()
            .flatten()
            .any(|event| matches!(event, EventRef::SectionValueName(_)))
        {
            return Err(refuse("it has text before the first [ralph]".into()).into());
        }
        let mut sections = file.sections().map(|section| section.header().name().to_string());
        if let Some(other) = sections.find(|name| !name.eq_ignore_ascii_case("ralph")) {
            return Err(refuse(format!("its sections must be [ralph], not [{other}]")).into());
        }
        self.read_file(&file, |_| SettingSource::Committed)
    }

    fn read_file(&mut self, file: &File, origin: impl Fn(Source) -> SettingSource) -> Result<()> {
        for section in file.sections_by_name("ralph").into_iter().flatten() {
            let subsection = section.header().subsection_name().map(ToString::to_string);
            for (name, text) in section.body() {
                let is_bare = text.is_empty() && section.value_implicit(&name) == Some(None);
                let text = (!is_bare).then(|| text.to_string());
                self.read_entry(
                    subsection.as_deref(),
                    &name,
                    text.as_deref(),
                    origin(section.meta().source),
                )?;
            }
        }
        Ok(())
    }

    /// `git -c ralph.KEY=VALUE`, which gix does not read.
    fn read_dash_c(&mut self) -> Result<()> {
        let words = env::var("GIT_CONFIG_PARAMETERS").ok().and_then(|words| shlex::split(&words));
        for word in words.unwrap_or_default() {
            let (name, text) = word.split_once('=').unwrap_or((&word, ""));
            let Some((section, rest)) = name.split_once('.') else { continue };
            if section.eq_ignore_ascii_case("ralph") {
                let (subsection, name) = rest.rsplit_once('.').map_or((None, rest), |(a, b)| (Some(a), b));
                // Once unquoted, a bare key and an empty value look alike; only a switch can be bare.
                let is_bare = text.is_empty() && name.parse().is_ok_and(Key::is_switch);
                self.read_entry(
                    subsection,
                    name,
                    (!is_bare).then_some(text),
                    SettingSource::Git(Source::Cli),
                )?;
            }
        }
        Ok(())
    }

    /// `text` is `None` for a key with no `=`, which to git means true.
    fn read_entry(
        &mut self,
        subsection: Option<&str>,
        name: &str,
        text: Option<&str>,
        origin: SettingSource,
    ) -> Result<()> {
        let full = ["ralph"].into_iter().chain(subsection).chain([name]).collect::<Vec<_>>().join(".");
        let unknown = |hint: String| {
            Problem::new(format!("unknown setting '{full}'")).hint(hint).hint(origin.how_to_edit())
        };
        let group = subsection.map_or(Some(Group::General), Group::parse).ok_or_else(|| {
            unknown("the groups are role.NAME, label.NAME, price.MODEL, gate.NAME and setup.NAME".into())
        })?;
        let keys = group.keys();
        let key = name.parse().ok().filter(|key| keys.contains(key)).ok_or_else(|| {
            unknown(match Key::nearest(name).filter(|key| keys.contains(key)) {
                Some(key) => format!("did you mean '{group}.{key}'?"),
                None => {
                    let keys: Vec<_> = keys.iter().map(Key::to_string).collect();
                    format!("under '{group}' there are {}", keys.join(", "))
                }
            })
        })?;
        let text = text.or(key.is_switch().then_some("true"));
        let text =
            text.ok_or_else(|| Problem::new(format!("'{full}' has no value")).hint(origin.how_to_edit()))?;
        self.push(group, key, text, origin);
        Ok(())
    }

    /// Other `RALPH_` variables are left alone: an attempt has several, and so do other tools.
    fn read_environment(&mut self) {
        let general: Vec<_> = Key::general().map(|key| (key.variable(), key)).collect();
        let mut found = Vec::new();
        for (name, text) in env::vars_os() {
            let (Some(name), Some(text)) = (name.to_str(), text.to_str()) else { continue };
            if !name.starts_with("RALPH_") || text.is_empty() {
                continue;
            }
            let for_all = general.iter().find(|(variable, _)| variable == name);
            let for_role = |key: Key| {
                let role = name.strip_prefix(&key.variable())?.strip_prefix('_')?;
                Some((Group::Role(role.into()), key))
            };
            let setting = for_all.map(|(_, key)| (Group::General, *key));
            let setting = setting.or_else(|| Key::ROUTED.into_iter().find_map(for_role));
            found.extend(setting.map(|(group, key)| (group, key, text.to_owned())));
        }
        // The environment has no order of its own, and a named agent should beat a command.
        found.sort_by_key(|(_, key, _)| *key == Key::Agent);
        for (group, key, text) in found {
            self.push(group, key, &text, SettingSource::Environment);
        }
    }
}
