//! Passwords in URLs, and in the addresses that database drivers take in their place.

use std::ops::Range;

use memchr::memmem;
use regex::bytes::regex;

use super::{
    pattern::Certainty,
    plausible::{is_example, is_random, is_template},
};

pub(super) struct UrlPassword {
    pub range: Range<usize>,
    pub text: String,
    host: String,
}

/// Every password that is written out, be it only an example.
pub(super) fn passwords(text: &[u8]) -> Vec<UrlPassword> {
    let has = |sign: &str| memmem::find(text, sign.as_bytes()).is_some();
    let in_authority = (has("://") && has("@"))
        .then(|| regex!(r#"(?-u)://[^\s:/"'\\]*:(?<password>[^\s/?"'`\\<>]+)@(?<host>[^\s/:?#@"'`\\,;)]*)"#));
    let in_query = (has("://") && has("=")).then(|| {
        regex!(
            r#"(?xi-u) ://(?:[^\s/@"']*@)? (?<host>[^\s/:?;"']*) [^\s"']*?
            [?&;](?:password|passwd|pwd)= (?<password>[^\s&;"'`\\<>]+)"#
        )
    });
    let in_dsn = has("@tcp(").then(|| regex!(r#"(?-u)\w:(?<password>[^\s:"'`\\]+)@tcp\((?<host>[^\s:)]*)"#));
    let found = [in_authority, in_query, in_dsn].into_iter().flatten().flat_map(|it| it.captures_iter(text));
    let found = found.filter_map(|groups| {
        let password = groups.name("password")?;
        Some(UrlPassword {
            range: password.range(),
            text: String::from_utf8_lossy(password.as_bytes()).into(),
            host: String::from_utf8_lossy(&groups["host"]).to_lowercase(),
        })
    });
    found.filter(|password| !is_template(&password.text)).collect()
}

impl UrlPassword {
    /// `None` for an obvious example. The less real the host is, the more real the password must look.
    pub fn certainty(&self) -> Option<Certainty> {
        let (password, host) = (self.text.as_str(), self.host.as_bytes());
        // A name without a dot is a service of a compose file, or stands for any host.
        let is_local = !host.contains(&b'.')
            || regex!(r"(?-u)^(?:127\.|0\.0\.0\.0)|\.(?:localhost|docker\.internal)$").is_match(host);
        let is_reserved = regex!(r"(?-u)(?:^|\.)(?:example(?:\.[a-z]+)?|test|invalid)$").is_match(host);
        if is_example(password) {
            return (!is_local && !is_reserved && password.len() >= 8).then_some(Certainty::Likely);
        }
        let is_mixed = [char::is_lowercase, char::is_uppercase, char::is_numeric]
            .into_iter()
            .all(|class| password.contains(class));
        let is_sure = match (is_local, is_reserved) {
            (true, _) => is_random(password),
            (_, true) => is_random(password) || is_mixed && password.len() >= 8,
            _ => password.len() >= 6,
        };
        if is_sure { Some(Certainty::Sure) } else { (password.len() >= 6).then_some(Certainty::Likely) }
    }
}
