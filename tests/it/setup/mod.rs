//! Settings, detection, and delivery.

mod complete;
mod detect;
mod doctor;
mod guides;
mod init;
mod install;
mod layers;
mod routing;
mod settings;
mod stop_hook;

/// The code blocks of one language in a page of Markdown.
fn fenced(page: &str, language: &str) -> Vec<String> {
    let blocks = page.split("```").skip(1).step_by(2);
    blocks.filter_map(|block| Some(block.strip_prefix(language)?.strip_prefix('\n')?.to_owned())).collect()
}
