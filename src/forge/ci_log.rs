//! Failed checks as topics, each with the part of its log that says what went wrong.

use regex::regex;

use super::api::{About, FailedCheck, FeedbackTopic, Posting};
use crate::gate;

/// The jobs of one matrix mostly fail alike, so more of their logs would only crowd the prompt.
const LOGS_PER_TOPIC: usize = 3;

/// One topic for each check that failed on the commit `head`. The jobs of a matrix are one check.
pub fn topics(failed: Vec<FailedCheck>, head: &str) -> Vec<FeedbackTopic> {
    let mut topics: Vec<FeedbackTopic> = Vec::new();
    for FailedCheck { name, url, output } in failed {
        let about = About::Check { name: regex!(r" \(.*\)$|: \[.*\]$| \d+/\d+$").replace(&name, "").into() };
        let postings = &mut FeedbackTopic::among(&mut topics, about).postings;
        let log = if postings.len() < LOGS_PER_TOPIC { useful_part(&output) } else { String::new() };
        let text = format!("{}\n{log}", url.unwrap_or_default());
        // Only a service that the repository's owners let in can report a check.
        postings.push(Posting { id: head.into(), author: name, is_from_writer: true, text });
    }
    topics
}

fn useful_part(log: &str) -> String {
    // What follows the failed step is the runner cleaning up.
    let failed_step = regex!(r"##\[error\].*").find_iter(log).last().map(|line| line.end());
    let clean_up =
        regex!(r"section_start:\d+:(after_script|upload_artifacts_on_failure|cleanup_file_variables)");
    let log = &log[..failed_step.or(clean_up.find(log).map(|it| it.start())).unwrap_or(log.len())];
    let decoration = regex!(
        r"(?m)^\u{feff}?\d{4}-\d\d-\d\dT[\d:.]+Z (\d\d[OE][ +])?|section_(start|end):\d+:\S+|##\[(end)?group\]"
    );
    gate::excerpt_of(&decoration.replace_all(log, ""))
}

#[cfg(test)]
mod tests {
    use super::useful_part;

    #[test]
    fn a_log_is_cut_to_its_failure() {
        let noise = |text: &str| format!("2026-01-02T03:04:05.6789Z {text}\n").repeat(2000);
        let failure = "2026-01-02T03:04:06.0Z \x1b[31mFAILED\x1b[0m test_a\n2026-01-02T03:04:07.0Z ##[error]Exit code 1\n";
        let part = useful_part(&(noise("fetching") + failure + &noise("cleaning up")));
        assert!(
            part.ends_with("fetching\nFAILED test_a\n##[error]Exit code 1") && part.len() < 4000,
            "{part}"
        );

        let trace = "section_start:1:step_script\r\x1b[0Kmake: no rule\nsection_start:2:after_script\rbye";
        assert_eq!(useful_part(trace).trim(), "make: no rule");
    }
}
