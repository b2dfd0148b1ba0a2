//! What a person gives a command besides its arguments: stdin, their editor, a yes or a no.

use std::{
    fs,
    io::{self, Read, Write},
};

use anyhow::Result;

use crate::{
    error::{Exit, Hint, Problem},
    git::Repo,
    import,
    process::Cmd,
};

/// An argument's text, or all of stdin if it is `-`.
pub fn text_or_stdin(argument: String) -> Result<String> {
    const LIMIT: usize = 4 << 20;
    if argument != "-" {
        return Ok(argument);
    }
    let mut bytes = Vec::new();
    io::stdin().take(LIMIT as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > LIMIT {
        let long = Problem::usage(format!("the text is over {} MB", LIMIT >> 20));
        return Err(long.hint("keep long text in a file, and name the file instead").into());
    }
    decode(&bytes)
}

/// Open a text in git's editor, and save what comes back. If that fails, the user's text is kept.
pub fn edit_text<T>(repo: &Repo, name: &str, text: &str, save: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    let editor = repo.editor().hint("set EDITOR or `git config core.editor`")?;
    let mut file = tempfile::Builder::new().prefix(&format!("ralph-{name}-")).suffix(".md").tempfile()?;
    fs::write(&file, text)?;
    let edited = || {
        if !Cmd::shell(&format!("{editor} \"$@\"")).arg(&editor).arg(file.path()).interact()? {
            return Err(Problem::new(format!("the editor '{editor}' failed, so nothing was changed")).into());
        }
        save(&decode(&fs::read(&file)?)?)
    };
    let saved = edited();
    file.disable_cleanup(saved.is_err());
    saved.hint(format!("your text is kept in '{}'", file.path().display()))
}

fn decode(bytes: &[u8]) -> Result<String> {
    let text = import::decode(bytes).map_err(|error| Problem::of(&error).exit(Exit::Usage))?;
    Ok(text.replace("\r\n", "\n"))
}

pub fn confirm(question: &str) -> Result<bool> {
    write!(io::stderr(), "{question} [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
