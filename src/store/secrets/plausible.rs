//! Telling a real password from an example, a template or an everyday word.

use regex::bytes::regex;

/// Whether a program or a reader is meant to put something else in its place.
pub(super) fn is_template(value: &str) -> bool {
    regex!(r"(?-u)^(?:\$[{(]|\$[A-Z_a-z][A-Z_a-z0-9]*$|[{<\[(]|#\{|%[sv(]|%[A-Z_]+%$|[*.xX_-]+$)|\$\{|\{\{")
        .is_match(value.as_bytes())
}

/// Whether it is what people write where no real password is needed, such as `my-s3cret-pass1`.
pub(super) fn is_example(value: &str) -> bool {
    let only_stock_words = regex!(
        r"(?xi-u) ^(?: [^a-z\x80-\xff] | p(?:[a@4]|%40)[s$5]{2}(?:w[o0]?r?d|phrase)? | pwd? | s[e3]cr[e3]t | t[o0]k[e3]n
        | key | api | access | auth | app | user | name | admin | root | guest | my | the | some | not | very | super | top
        | secure | strong | safe | real | new | old | bad | wrong | here | dev | development | local | test | testing | demo
        | default | db | postgres | mysql | mongo | redis | rabbit | minio | foo | bar | baz | abc | def | hunter | qwerty )*$"
    );
    let says_so = regex!(
        r"(?i-u)example|sample|placeholder|dummy|fake|redacted|xxxx|^your|(?:change|replace)[_-]?(?:me|it|this)"
    );
    let names_a_variable = regex!(r"(?-u)^[A-Z]+(?:_[A-Z]+)+$");
    // The first of these takes any run of digits and symbols, and a long one is no example.
    let filler = value.bytes().filter(|byte| !byte.is_ascii_alphabetic() && !b"-_".contains(byte)).count();
    only_stock_words.is_match(value.as_bytes()) && (filler <= 6 || value.contains("12345"))
        || [says_so, names_a_variable].iter().any(|pattern| pattern.is_match(value.as_bytes()))
}

/// Whether it is unlikely to turn up by chance, in prose, in code or inside a hash.
pub(super) fn is_distinctive(value: &str) -> bool {
    let is_word = regex!(r"(?-u)^(?:[A-Za-z][a-z_ .-]*|[A-Z_]+|[0-9a-f.-]+)$").is_match(value.as_bytes());
    value.len() >= if is_word { 12 } else { 6 }
}

/// Whether a machine seems to have made it up: it keeps switching between digits and letters, or to capitals.
pub(super) fn is_random(value: &str) -> bool {
    let switches = value.as_bytes().windows(2).filter(|pair| {
        pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
            || pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()
    });
    value.len() >= 16 && !value.contains(' ') && switches.count() * 4 >= value.len()
}
