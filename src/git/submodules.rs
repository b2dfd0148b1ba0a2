//! A worktree's submodules.

use anyhow::Result;
use gix::index::File;

use super::Worktree;
use crate::hash::Oid;

impl Worktree {
    /// `submodule update --init` would write to the user's config, so activate them for one command.
    pub fn check_out_submodules(&self, commit: Oid) -> Result<()> {
        if self.repo.entry(commit, ".gitmodules")?.is_none() {
            return Ok(());
        }
        let listed =
            self.git(["config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$"]);
        for record in listed.output()?.records() {
            let Some((name, path)) =
                record.strip_prefix("submodule.").and_then(|rest| rest.split_once(".path\n"))
            else {
                continue;
            };
            let update = |config: &[&str]| {
                let config = config.iter().flat_map(|setting| ["-c", setting]);
                let update =
                    ["submodule", "update", "-q", "--checkout", "--force", "--recursive", "--", path];
                self.git(["-c", "submodule.active=."]).args(config).args(update).run()
            };
            // The user's own copy needs no network and no credentials.
            let own = self.repo.common_dir().join("modules").join(name);
            let from_own = format!("submodule.{name}.url={}", own.display());
            if name.contains("..")
                || !own.is_dir()
                || update(&[&from_own, "protocol.file.allow=always"]).is_err()
            {
                self.git(["-c", "submodule.active=.", "submodule", "sync", "-q", "--", path]).output()?;
                update(&[])?;
            }
        }
        self.git(["submodule", "foreach", "-q", "--recursive", "git clean -ffdxq"]).run().map(drop)
    }

    /// Edits inside a submodule belong to another repository, so the patch is all that can be kept of them.
    pub(super) fn submodule_edits(&self, index: &File) -> Result<Option<String>> {
        if index.entry_by_path(".gitmodules".into()).is_none() {
            return Ok(None);
        }
        let diff =
            ["diff", "--no-color", "--no-ext-diff", "--submodule=diff", "--ignore-submodules=untracked"];
        let patch = self.git(diff).output()?.text();
        Ok((!patch.is_empty()).then(|| format!("Edits inside a submodule cannot land:\n\n{patch}")))
    }
}
