//! Text that others wrote, in Markdown that a forge will show and act on.

use regex::regex;

use crate::{store::redact, ui::text};

/// Markdown that does not mention a person, close an issue or hide what follows.
pub fn inert(markdown: &str) -> String {
    let live = regex!(
        r"(?i)(@|&commat;)(\w)|(#|&num;|\bGH-)(\d)|(<)([!?])|\b(clos|fi|resolv)(\w{1,3}:?\s+<?https?:)"
    );
    // Only one pair of groups has matched. A zero-width space between the two stops the forge from acting
    // on it.
    live.replace_all(&redact(markdown), "$1$3$5$7\u{200b}$2$4$6$8").into()
}

/// One [inert] line of at most `width` columns, in which nothing is markup.
pub fn inline(words: &str, width: usize) -> String {
    regex!(r"[\\`*_\[\]<>|&~$]").replace_all(&inert(&text::clip(words, width)), r"\$0").into()
}
