//! Adding a pack to the repository. Git indexes it, and puts it on the disk.

use std::{fs, io::Write, path::PathBuf};

use anyhow::{Context, Result};

use super::{Repo, connectivity::one_a_line, durable::sync_paths};
use crate::hash::Oid;

/// What our `.keep` files say.
pub(super) const KEEP_REASON: &str = "git-ralph is about to move a ref";

/// A pack that no `git repack` deletes until this is dropped.
pub(super) struct KeptPack(Option<PathBuf>);

impl Drop for KeptPack {
    fn drop(&mut self) {
        // One that stays is swept later.
        let _ = self.0.as_ref().map(fs::remove_file);
    }
}

impl Repo {
    /// Copy objects that are in the repository into a pack of their own.
    pub(super) fn pack_objects(&self, objects: &[Oid]) -> Result<KeptPack> {
        let pack = self.git(["pack-objects", "--quiet", "--stdout", "--window=0"]).input(one_a_line(objects));
        let pack = pack.run()?.stdout;
        self.add_pack(|out| Ok(out.write_all(&pack)?))
    }

    /// Git indexes the pack while `write` is still making it, so the caller need not hold all of it.
    pub(super) fn add_pack(
        &self,
        write: impl FnOnce(&mut dyn Write) -> Result<()> + Send,
    ) -> Result<KeptPack> {
        let index = self.git(["-c", "core.fsync=pack,pack-metadata", "index-pack", "--stdin"]);
        let said = index.arg(format!("--keep={KEEP_REASON}")).run_fed(|pipe| write(pipe))?.text();
        let (_, name) = said.split_once('\t').context("cannot read the answer of `git index-pack`")?;
        let dir = self.objects_dir().join("pack");
        let keep = dir.join(format!("pack-{name}.keep"));
        let is_ours = fs::read_to_string(&keep).is_ok_and(|reason| reason.starts_with(KEEP_REASON));
        let kept = KeptPack(is_ours.then_some(keep));
        sync_paths([dir.as_path()].into_iter())?;
        Ok(kept)
    }
}
