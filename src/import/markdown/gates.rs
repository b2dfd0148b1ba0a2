//! The commands under "Test Command", "Validation Commands" or "Quality Gates".

use regex::regex;

use super::{Block, Field, IdStyle, MarkdownNode, TaskReader, walk};
use crate::import::plan::brief;

const SHELLS: &[&str] = &["", "sh", "bash", "shell", "zsh", "console", "shell-session", "text"];
/// Enough for "- all tests must pass". More may be advice that an agent needs.
const MOST_WORDS_BESIDE_A_COMMAND: usize = 5;

impl TaskReader<'_> {
    /// The gates of the whole plan. Commands inside a task or a phase are left out, since they may not
    /// pass until that work is done. Every prompt lists the gates, so a section that has nothing else is taken
    /// out of the plan's text.
    pub fn gates(&mut self, is_task: &dyn Fn(&MarkdownNode) -> bool) -> Vec<String> {
        let names_gates = |node: &MarkdownNode| {
            regex!(r"^(?:(?:test|validation) command|quality gate)s?$").is_match(&node.label)
        };
        let is_one_of_several = |node: &MarkdownNode| {
            node.headline.family == Some(IdStyle::Section) && node.block != Block::Heading(1)
        };
        let mut gates = Vec::new();
        for field in
            Field::all(&self.outline.nodes, &names_gates, &|node| is_task(node) || is_one_of_several(node))
        {
            let (before, warned) = (gates.len(), self.warnings.0.len());
            gates.extend(span_commands(field.head));
            let mut applies_to_all = true;
            for node in walk(field.content) {
                let commands = match node.block {
                    Block::Code if SHELLS.contains(&node.text.as_str()) => self.fenced_commands(node),
                    Block::Text | Block::Item => span_commands(node),
                    _ => Vec::new(),
                };
                if commands.is_empty() && (node.block == Block::Text || node.is_heading()) {
                    applies_to_all = !is_conditional(&node.text);
                } else if applies_to_all && !commands.is_empty() && !is_conditional(&node.text) {
                    gates.extend(commands);
                } else if !commands.is_empty() {
                    self.warnings.at(node.line(), "not a gate, since it is only for some tasks");
                } else if node.block == Block::Item {
                    self.warnings
                        .at(node.line(), format!("not a gate, since '{}' is no command", brief(&node.text)));
                }
            }
            if gates.len() == before && field.head.is_heading() {
                self.warnings
                    .at(field.head.line(), format!("no command under '{}'", brief(&field.head.text)));
            }
            for endless in
                gates.extract_if(before.., |gate| regex!(r"(?:--|:)watch(?:All)?(?: |$)").is_match(gate))
            {
                self.warnings
                    .at(field.head.line(), format!("not a gate, since '{}' never ends", brief(&endless)));
            }
            let mut nodes = walk(field.content).chain([field.head]);
            if gates.len() > before
                && self.warnings.0.len() == warned
                && !nodes.any(|node| is_task(node) || says_more(node))
            {
                self.take(field.lines());
            }
        }
        let mut seen = std::collections::HashSet::new();
        gates.retain(|gate| seen.insert(gate.clone()));
        gates
    }

    /// Each line is a command, unless the lines only make sense as one script.
    fn fenced_commands(&self, fence: &MarkdownNode) -> Vec<String> {
        let lines = self.outline.lines[fence.head.clone()].iter().skip(1).map(|line| line.trim());
        let script: Vec<_> =
            lines.filter(|line| !line.starts_with("```") && !line.starts_with("~~~")).collect();
        let script =
            regex!(r" *\\\n|( (?:&&|\|\||\|))\n").replace_all(&script.join("\n"), "$1 ").into_owned();
        // In a transcript, only the lines after a prompt are commands.
        let is_transcript = script.lines().any(|line| line.starts_with("$ "));
        let commands: Vec<_> = (script.lines())
            .filter_map(|line| if is_transcript { line.strip_prefix("$ ") } else { Some(line) })
            .map(without_comment)
            .filter(|line| !line.is_empty())
            .collect();
        let sets_the_scene =
            regex!(r"^(?:cd [^&;]*$|(?:export|source|\.|set|if|for|while|case) |[A-Z_]+=\S*$)|<<");
        if commands.len() > 1 && commands.iter().any(|line| sets_the_scene.is_match(line)) {
            // `set -e` overlooks a failure on the left of `&&`, so a plain list is joined with it instead.
            let is_compound = regex!(r"(?m)^(?:if|for|while|case) |<<|\|\||;").is_match(&commands.join("\n"));
            return vec![if is_compound {
                format!("set -e\n{}", commands.join("\n"))
            } else {
                commands.join(" && ")
            }];
        }
        commands.into_iter().map(String::from).collect()
    }
}

/// Whether a line among the gates does more than give a command or introduce a list of them.
fn says_more(node: &MarkdownNode) -> bool {
    let words = || node.text.split('`').step_by(2).flat_map(str::split_whitespace).count();
    match node.block {
        Block::Code => !SHELLS.contains(&node.text.as_str()),
        Block::Text | Block::Item if span_commands(node).is_empty() => !node.text.ends_with(':'),
        Block::Text | Block::Item => words() > MOST_WORDS_BESIDE_A_COMMAND,
        Block::Heading(_) | Block::Comment | Block::Rule => false,
    }
}

/// The code spans that a line offers as commands: "`make test` - all pass", "Lint: `a` and `b`".
fn span_commands(node: &MarkdownNode) -> Vec<String> {
    let introduces = regex!(r"(?i)^(?:|.*[:|]|run|execute|[-–—✅ ]*)$");
    let mut commands = Vec::new();
    let says_it_passes = regex!(r"(?i)^(?:and$|(?:must |should )?(?:pass|succeed|exit))");
    let parts: Vec<_> = node.text.split('`').map(str::trim).collect();
    for (at, &[before, span]) in parts.as_chunks().0.iter().enumerate() {
        let is_offered = match commands.is_empty() {
            true => introduces.is_match(before),
            false => matches!(before, "," | "and" | ", and" | "&&" | "+"),
        };
        let command = without_comment(span.trim_start_matches("$ "));
        // A single word that is the subject of a sentence, as in "`any` is not allowed", is not a
        // command.
        let after = parts.get(at * 2 + 2).copied().unwrap_or_default();
        let is_a_subject = !command.contains([' ', '/'])
            && after.starts_with(char::is_alphabetic)
            && !says_it_passes.is_match(after);
        if !is_offered || is_a_subject || !looks_like_command(command) {
            break;
        }
        commands.push(command.to_owned());
    }
    commands
}

/// Whether this is a command, and not a placeholder, a document, or a name such as `console.log` or
/// `parse()`.
pub fn looks_like_command(text: &str) -> bool {
    let program = regex!(
        r"^(?:[A-Z_]+=\S* +)*\(?(?:[a-z][a-z0-9_+-]*(?:\.[0-9]+)?|\./\S+|\S*/[^/.\s]+(?:\.(?:ba)?sh)?|\[)(?: |$)"
    );
    program.is_match(text) && !regex!(r"<[a-z_ -]+>|(?:^| )\{[A-Za-z_ -]+\}").is_match(text)
}

fn without_comment(line: &str) -> &str {
    let mut starts = line.match_indices('#').map(|(at, _)| &line[..at]).take(16);
    let is_outside_quotes =
        |code: &&str| code.is_empty() || (code.ends_with([' ', '\t']) && shlex::split(code).is_some());
    starts.find(is_outside_quotes).unwrap_or(line).trim()
}

/// Whether the text applies only sometimes, as in "For UI stories, also:" or "(if it touches the
/// schema)".
fn is_conditional(text: &str) -> bool {
    let prose: String = text.split('`').step_by(2).collect();
    let is_general = regex!(r"(?i)(?:^|[^a-z])(?:for (?:all|each|every)|every) ").is_match(&prose);
    !is_general
        && regex!(r"(?i)(?:^|\()(?:for|if|when|only|optional(?:ly)?|manual(?:ly)?)(?:[^a-z]|$)| only\)")
            .is_match(&prose)
}
