//! Compiling and rendering templates, with faults traced to their file and line.

use std::sync::Arc;

use anyhow::Result;
use minijinja::{AutoEscape, Environment, UndefinedBehavior, syntax::SyntaxConfig, value::Serde};
use serde::Serialize;

use crate::{
    error::Problem,
    workflow::library::{File, Library},
};

#[derive(Clone, Debug)]
pub struct Prompt {
    /// The template and those it includes. Its digest is the prompt SHA.
    pub template: String,
    pub text: String,
}

pub struct Templates {
    library: Arc<Library>,
    environment: Environment<'static>,
}

impl Templates {
    pub fn new(library: Arc<Library>) -> Result<Self> {
        let mut environment = Environment::new();
        environment.set_syntax(
            SyntaxConfig::builder()
                .trim_blocks(true)
                .lstrip_blocks(true)
                .keep_trailing_newline(true)
                .build()?,
        );
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        environment.set_auto_escape_callback(|_| AutoEscape::None);
        let files = library.clone();
        environment.set_loader(move |name| {
            Ok(files.get(&format!("prompts/{name}")).map(|file| file.text.to_string()))
        });

        let templates = Self { library, environment };
        for (name, _) in templates.library.folder("prompts", "md").filter(|(_, file)| file.from_project) {
            templates
                .environment
                .get_template(&format!("{name}.md"))
                .map_err(|error| templates.fault(&error))?;
        }
        Ok(templates)
    }

    /// Render `prompts/NAME.md`.
    pub fn render(&self, name: &str, context: &impl Serialize) -> Result<Prompt> {
        let file = self.library.find("prompt", name, "md")?;
        let text = self
            .environment
            .get_template(&format!("{name}.md"))
            .and_then(|found| found.render(Serde(context)));
        Ok(Prompt { template: self.with_parts(&file.text), text: text.map_err(|error| self.fault(&error))? })
    }

    /// Render a template from anywhere else.
    pub fn render_text(&self, place: &str, source: &str, context: &impl Serialize) -> Result<Prompt> {
        let text = self.environment.render_named_str(place, source, Serde(context));
        Ok(Prompt { template: self.with_parts(source), text: text.map_err(|error| self.fault(&error))? })
    }

    /// A template followed by those it draws on, so that a change to any of them changes its digest.
    fn with_parts(&self, source: &str) -> String {
        let mut whole = source.to_owned();
        let mut unused: Vec<(&str, &File)> = self.library.folder("prompts", "md").collect();
        let mut read = 0;
        while read < whole.len() {
            let unread = whole[read..].to_owned();
            read = whole.len();
            let quoted: Vec<_> =
                unread.split(['"', '\'']).filter_map(|text| text.strip_suffix(".md")).collect();
            for (name, file) in unused.extract_if(.., |(name, _)| quoted.contains(name)) {
                whole += &format!("\n{{# {name}.md #}}\n{}", file.text);
            }
        }
        whole
    }

    fn fault(&self, error: &minijinja::Error) -> Problem {
        let causes =
            std::iter::successors(Some(error), |&error| std::error::Error::source(error)?.downcast_ref());
        let error = causes.last().unwrap_or(error);
        let (name, line) = (error.name().unwrap_or_default(), error.line().unwrap_or(1));
        let culprit =
            error.template_source().zip(error.range()).and_then(|(source, range)| source.get(range));
        let message = match error.detail().or(culprit) {
            Some(detail) => format!("{}: {detail}", error.kind()),
            None => error.kind().to_string(),
        };
        match self.library.get(&format!("prompts/{name}")) {
            Some(file) => file.fault(line, message),
            None => Problem::new(format!("{name}:{line}: {message}"))
                .hint("fix it; `git ralph new --print prompts/dev.md` shows a template that works"),
        }
    }
}
