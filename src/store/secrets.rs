//! Recognising secrets, so that none is stored or committed.

use std::{
    borrow::Cow,
    env,
    ops::Range,
    sync::{LazyLock, OnceLock},
};

use memchr::memmem::Finder;
use regex::bytes::{Regex, RegexBuilder};
use serde_json::Value;

use crate::hash::Oid;

pub const REDACTED: &str = "[redacted]";

/// A header and then lines of base 64, whatever a listing or an encoding has put between them; or a header
/// at the end of its line, for those who look at one line at a time.
const PRIVATE_KEY: &str = concat!(
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:",
    r"(?s:.){0,120}?[A-Za-z0-9+/]{40,}=*(?:(?s:.){1,24}?[A-Za-z0-9+/]{40,}=*)*",
    r"(?:(?s:.){0,90}?-----END [A-Z ]*-----)?",
    r"|(?mR:$))",
);

/// What it is, text that every such secret contains, and its pattern. If the pattern has a group, that
/// is the secret. Compiling the patterns would take longer than most commands, so each waits until its
/// text is seen.
const KINDS: [(&str, &str, &str); 20] = [
    ("private key", "PRIVATE KEY", PRIVATE_KEY),
    ("AWS access key", "AKIA", r"AKIA[A-Z2-7]{16}\b"),
    ("AWS access key", "ASIA", r"ASIA[A-Z2-7]{16}\b"),
    ("AWS secret key", "SECRET_ACCESS_KEY", r#"SECRET_ACCESS_KEY[\\"' ]*[=:][\\"' ]*([A-Za-z0-9/+]{40})"#),
    ("AWS secret key", "secret_access_key", r#"secret_access_key[\\"' ]*[=:][\\"' ]*([A-Za-z0-9/+]{40})"#),
    ("Azure storage key", "AccountKey=", r"AccountKey=([A-Za-z0-9/+]{86}==)"),
    ("GitHub token", "ghp_", r"ghp_[A-Za-z0-9]{36,}"),
    ("GitHub token", "gho_", r"gho_[A-Za-z0-9]{36,}"),
    ("GitHub token", "ghu_", r"ghu_[A-Za-z0-9]{36,}"),
    ("GitHub token", "ghs_", r"ghs_[A-Za-z0-9]{36,}"),
    ("GitHub token", "github_pat_", r"github_pat_\w{50,}"),
    ("GitLab token", "glpat-", r"glpat-[\w-]{20,}"),
    ("Google API key", "AIza", r"AIza[\w-]{35}"),
    (
        "model API key",
        "sk-",
        r"(?:\b|\\[nrt])(sk-(?:(?:ant|proj|or|svcacct|admin)-[\w-]{20,}|[A-Za-z0-9]{32,}))",
    ),
    ("Groq key", "gsk_", r"gsk_[A-Za-z0-9]{48,}"),
    ("Hugging Face token", "hf_", r"hf_[A-Za-z]{34}\b"),
    ("Slack token", "xox", r"xox[abeprs]-[0-9]{6,}-[A-Za-z0-9-]{10,}"),
    ("Stripe key", "k_live_", r"[rs]k_live_[A-Za-z0-9]{20,}"),
    ("npm token", "npm_", r"npm_[A-Za-z0-9]{36}\b"),
    ("PyPI token", "pypi-AgE", r"pypi-AgE[\w-]{50,}"),
];

/// Too common in examples and tests to stop a commit, but not worth keeping in a transcript.
const LIKELY: [(&str, &str, &str); 3] = [
    ("password", "://", r#"://[^\s:/@"'\\]+:([^\s/@"'\\$<{][^\s/@"'\\]{7,})@"#),
    ("bearer token", "Bearer ", r"Bearer ([\w.~+/-]{24,}=*)"),
    ("web token", ".eyJ", r"eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{16,}"),
];

struct Pattern {
    kind: &'static str,
    sign: Finder<'static>,
    source: &'static str,
    regex: OnceLock<Option<Regex>>,
}

static PATTERNS: LazyLock<Vec<Pattern>> = LazyLock::new(|| {
    let pattern =
        |(kind, sign, source)| Pattern { kind, sign: Finder::new(sign), source, regex: OnceLock::new() };
    KINDS.into_iter().chain(LIKELY).map(pattern).collect()
});

/// The values of our own variables that are named like secrets, whatever they look like.
static IN_ENVIRONMENT: LazyLock<Vec<Finder<'static>>> = LazyLock::new(|| {
    let variables =
        env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let secrets = variables.filter(|(name, value)| is_secret_variable(name, value));
    secrets.map(|(_, value)| Finder::new(value.trim()).into_owned()).collect()
});

/// No secret is shorter, and most strings of a record are.
const SHORTEST: usize = 12;

fn is_secret_variable(name: &str, value: &str) -> bool {
    let name = name.to_uppercase();
    let words = ["KEY", "APIKEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "CREDENTIALS", "PAT", "AUTH"];
    let is_named = name.rsplit('_').next().is_some_and(|last| words.contains(&last))
        || ["API_KEY_", "BEARER_TOKEN_"].iter().any(|words| name.contains(words));
    is_named && value.trim().len() >= SHORTEST && !value.starts_with(['/', '~', '.'])
}

impl Pattern {
    fn find_in<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = Range<usize>> {
        let compile = || RegexBuilder::new(self.source).unicode(false).build().ok();
        let regex = self.sign.find(text).and_then(|_| self.regex.get_or_init(compile).as_ref());
        let found = regex.into_iter().flat_map(|regex| regex.captures_iter(text));
        found.filter_map(|groups| Some(groups.get(1).or(groups.get(0))?.range()))
    }
}

/// Something in a text that has the form of a secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Secret {
    pub kind: &'static str,
    pub range: Range<usize>,
}

/// The first secret of a kind that can hardly be anything else, or that our own environment holds.
pub fn find(text: &str) -> Option<Secret> {
    let formed = PATTERNS.iter().take(KINDS.len()).find_map(|pattern| {
        Some(Secret { kind: pattern.kind, range: pattern.find_in(text.as_bytes()).next()? })
    });
    formed.or_else(|| {
        Some(Secret { kind: "secret from the environment", range: in_environment(text.as_bytes()).next()? })
    })
}

fn in_environment(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    IN_ENVIRONMENT.iter().flat_map(|value| value.find_iter(text).map(|at| at..at + value.needle().len()))
}

/// The text with everything that may be a secret replaced.
pub fn redact(text: &str) -> Cow<'_, str> {
    match redact_bytes(text.as_bytes()) {
        Cow::Borrowed(_) => text.into(),
        Cow::Owned(bytes) => String::from_utf8_lossy(&bytes).into_owned().into(),
    }
}

pub fn redact_bytes(text: &[u8]) -> Cow<'_, [u8]> {
    if text.len() < SHORTEST {
        return text.into();
    }
    let mut secrets: Vec<_> = PATTERNS.iter().flat_map(|pattern| pattern.find_in(text)).collect();
    secrets.extend(in_environment(text));
    if secrets.is_empty() {
        return text.into();
    }
    secrets.sort_by_key(|secret| secret.start);
    let (mut redacted, mut done) = (Vec::with_capacity(text.len()), 0);
    for secret in secrets {
        if let Some(before) = text.get(done..secret.start) {
            redacted.extend_from_slice(before);
            redacted.extend_from_slice(REDACTED.as_bytes());
        }
        done = done.max(secret.end);
    }
    redacted.extend_from_slice(&text[done..]);
    redacted.into()
}

/// Redact every string, but for those that a record could not be read without.
pub(super) fn redact_json(name: &str, value: &mut Value) {
    match value {
        Value::String(text) => {
            if let Cow::Owned(redacted) = redact(text)
                && !["feature", "role", "name"].contains(&name)
                && text.parse::<Oid>().is_err()
            {
                *text = redacted;
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| redact_json("", item)),
        Value::Object(fields) => fields.iter_mut().for_each(|(name, value)| redact_json(name, value)),
        _ => {}
    }
}
