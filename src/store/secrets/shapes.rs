//! Secrets that are known by their form alone.

use std::sync::LazyLock;

use super::pattern::{Certainty, Pattern};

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
const LIKELY: [(&str, &str, &str); 2] = [
    ("bearer token", "Bearer ", r"Bearer ([\w.~+/-]{24,}=*)"),
    ("web token", ".eyJ", r"eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{16,}"),
];

pub(super) static SHAPES: LazyLock<Vec<Pattern>> = LazyLock::new(|| {
    let sure = KINDS.map(|row| (row, Certainty::Sure));
    let all = sure.into_iter().chain(LIKELY.map(|row| (row, Certainty::Likely)));
    all.map(|((kind, sign, source), certainty)| Pattern::new(kind, certainty, sign, source.into())).collect()
});
