//! Finding the secrets in a file of settings.
//!
//! An included file may be `.env`, JSON, YAML, TOML, INI, XML or source code, and need not be valid. So this
//! parses none of them, and looks on each line for a name like a secret's with a value after it.

use std::path::Path;

use percent_encoding::percent_decode_str;
use regex::regex;

use super::{
    pattern::Certainty,
    plausible::{is_distinctive, is_example, is_random, is_template},
    urls,
};
use crate::words::Words;

/// A name that ends in one of these is a secret's.
const ENDINGS: Words = Words("PASSWORD PASSWD PASSPHRASE SECRET TOKEN APIKEY CREDENTIALS");
/// These are too short to count at the end of a longer word.
const LAST_WORDS: Words = Words("KEY PASS PWD PW PAT AUTH SALT");
const OPEN_KEYS: Words = Words("PUBLIC PUBLISHABLE ANON CACHE SORT PRIMARY FOREIGN PARTITION ROUTING");

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct SecretValue {
    pub text: String,
    pub certainty: Certainty,
    /// For a value that could as well be an everyday word: a pattern for what must come before it.
    pub after: Option<String>,
}

impl SecretValue {
    pub fn anywhere(text: &str, certainty: Certainty) -> Self {
        Self { text: text.into(), certainty, after: None }
    }

    /// What is to be made of a value that stands where a secret would. `after` is a pattern for that place.
    fn judged(text: &str, after: String) -> Option<Self> {
        let is_path = text.starts_with("./")
            || text.starts_with("~/")
            || text.starts_with('/')
                && Path::new(text).ancestors().any(|dir| dir.parent().is_some() && dir.exists());
        let is_switch = Words("true false yes no on off null none nil").has(&text.to_lowercase());
        if text.len() < 3 || is_path || is_switch || is_template(text) || text.contains("://") {
            None
        } else if is_example(text) && text.len() >= 12 {
            Some(Self::anywhere(text, Certainty::Likely))
        } else if is_distinctive(text) && !is_example(text) {
            Some(Self::anywhere(text, Certainty::Sure))
        } else {
            Some(Self { text: text.into(), certainty: Certainty::Likely, after: Some(after) })
        }
    }
}

pub(super) fn in_file(bytes: &[u8]) -> Vec<SecretValue> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    text.split(['\n', '\r']).flat_map(|line| in_line(line.trim())).collect()
}

fn in_line(line: &str) -> Vec<SecretValue> {
    let mut found = in_urls(line);
    // A key that has a file to itself, or a line of one that spans several.
    if regex!(r#"^[A-Za-z0-9+/_-]+=*["']?$"#).is_match(line) && is_random(line) {
        found.push(SecretValue::anywhere(line.trim_end_matches(['"', '\'']), Certainty::Sure));
    }
    // `.pgpass` and `.netrc` have no sign of assignment.
    let unassigned =
        regex!(r"^[^:\s]+:(?:[0-9]+|\*):[^:\s]+:[^:\s]+:(.+)$|(?:^|login \S+\s+)password\s+([^\s=:]\S*)$");
    if let Some(value) = unassigned.captures(line).and_then(|groups| groups.get(1).or(groups.get(2))) {
        found.extend(SecretValue::judged(value.as_str(), "password ".into()));
    }
    let names = regex!(r#"([A-Za-z_][A-Za-z0-9_.-]*)(?:(?:\\?["'])?\]?\s*(?:=>|:=|[=:])|["'],|>)\s*"#);
    for (index, groups) in names.captures_iter(line).enumerate() {
        let rest = &line[groups.get_match().end()..];
        found.extend(readings(rest, index == 0).iter().filter_map(|value| named(&groups[1], value)));
    }
    found
}

/// What the value at the start of `rest` may be. Formats disagree on escapes, and on where a value ends.
fn readings(rest: &str, is_first_on_line: bool) -> Vec<String> {
    let quoted = regex!(r#"^(?:"((?:\\.|[^"\\])+)"|'((?:''|[^'])+)'|`([^`]+)`)"#).captures(rest);
    if let Some(inner) = quoted.and_then(|groups| groups.iter().skip(1).flatten().next()) {
        let unescaped = regex!(r#"\\([^nrt])|'(')"#).replace_all(inner.as_str(), "$1$2");
        let as_json = serde_json::from_str(&format!("\"{}\"", inner.as_str())).ok();
        return [inner.as_str().into(), unescaped.into()].into_iter().chain(as_json).collect();
    }
    let rest = rest.trim_start_matches(['"', '\'']);
    let up_to = |end: &regex::Regex| end.split(rest).next().unwrap_or_default().trim().to_owned();
    if is_first_on_line {
        vec![up_to(regex!(r"(?:^|\s)#|</")), up_to(regex!(r"[#;]|</"))]
    } else {
        vec![up_to(regex!(r#"[\s;&,"'<]"#))]
    }
}

/// The secret that a setting or a variable holds, going by its name.
pub(super) fn named(name: &str, value: &str) -> Option<SecretValue> {
    let spaced = regex!("([a-z])([A-Z])").replace_all(name, "${1}_$2").to_uppercase();
    let words: Vec<_> =
        spaced.split(|c: char| !c.is_ascii_alphabetic()).filter(|it| !it.is_empty()).collect();
    let is_telling = |word: &&str| LAST_WORDS.has(word) || ENDINGS.iter().any(|end| word.ends_with(end));
    let is_open = words.last() == Some(&"KEY") && words.iter().any(|word| OPEN_KEYS.has(word));
    // `SECRET_KEY_BASE` holds a secret and `TOKEN_LIFETIME` does not, which only their values show.
    let is_secret = words.last().is_some_and(is_telling) || words.iter().any(is_telling) && is_random(value);
    if !is_secret || is_open {
        return None;
    }
    SecretValue::judged(value, format!(r#"{}[\\"' ]*[=:][\\"' ]*"#, regex::escape(name)))
}

/// Passwords, and the tokens that the URL of a web hook has in its path.
pub(super) fn in_urls(text: &str) -> Vec<SecretValue> {
    let mut found = Vec::new();
    // A stock password such as `postgres` is in the project's compose file and its README too.
    for password in urls::passwords(text.as_bytes()).iter().filter(|it| !is_example(&it.text)) {
        let decoded = percent_decode_str(&password.text).decode_utf8_lossy();
        found.extend([&password.text, &*decoded].map(|text| SecretValue::judged(text, "[:=]".into())));
    }
    let urls = text.split_whitespace().filter_map(|word| Some(word.split_once("://")?.1));
    let pieces = urls.flat_map(|url| url.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
    let tokens = pieces.filter(|piece| is_random(piece));
    found.into_iter().flatten().chain(tokens.map(|it| SecretValue::anywhere(it, Certainty::Likely))).collect()
}
