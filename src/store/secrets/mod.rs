//! Recognising secrets, by their shape or by their value, so that none is stored or committed.

mod assignments;
mod known;
mod pattern;
mod plausible;
mod shapes;
mod urls;

use std::{borrow::Cow, ops::Range};

pub use known::{learn_files, learn_included, learn_key_variable};
use pattern::Certainty;
use serde_json::{Map, Value};
use shapes::SHAPES;

use crate::hash::Oid;

pub const REDACTED: &str = "[redacted]";

/// No secret that can be recognised is shorter.
const SHORTEST: usize = 6;

/// Something in a text that must not be committed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Secret {
    pub kind: &'static str,
    pub range: Range<usize>,
}

/// The first secret that can hardly be anything else.
pub fn find(text: &str) -> Option<Secret> {
    find_all(text).next()
}

/// Every such secret, in no order.
pub fn find_all(text: &str) -> impl Iterator<Item = Secret> {
    let shapes = SHAPES.iter().filter(|shape| shape.certainty == Certainty::Sure);
    let shaped = shapes
        .flat_map(|shape| shape.find_in(text.as_bytes()).map(|range| Secret { kind: shape.kind, range }));
    let real_from = |start: usize| {
        let Secret { kind, range } = find_real(text.get(start..)?)?;
        Some(Secret { kind, range: start + range.start..start + range.end })
    };
    shaped.chain(std::iter::successors(real_from(0), move |last| real_from(last.range.end)))
}

/// The first secret that is no example, since its value is known or has been judged.
pub fn find_real(text: &str) -> Option<Secret> {
    let text = text.as_bytes();
    let known = || {
        known::all().values().find_map(|it| Some(Secret { kind: it.pattern.kind, range: it.leak_in(text)? }))
    };
    let in_url = || {
        let password =
            urls::passwords(text).into_iter().find(|it| it.certainty() == Some(Certainty::Sure))?;
        Some(Secret { kind: "password in a URL", range: password.range })
    };
    known().or_else(in_url)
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
    let known = known::all();
    let patterns = SHAPES.iter().chain(known.values().map(|secret| &secret.pattern));
    let mut secrets: Vec<_> = patterns.flat_map(|pattern| pattern.find_in(text)).collect();
    let passwords = urls::passwords(text).into_iter().filter(|password| password.certainty().is_some());
    secrets.extend(passwords.map(|password| password.range));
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

/// Redact every string, but for those that a record could not be read without. That includes the record's own
/// name, and no name further down: a gate's name may be its whole command.
pub fn redact_record(fields: &mut Map<String, Value>) {
    fields.iter_mut().filter(|(name, _)| *name != "name").for_each(|(name, value)| redact_json(name, value));
}

pub fn redact_json(name: &str, value: &mut Value) {
    match value {
        Value::String(text) => {
            if let Cow::Owned(redacted) = redact(text)
                && !["feature", "role"].contains(&name)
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
