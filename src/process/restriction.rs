//! Starting a job under Landlock.
//!
//! Landlock binds a thread and whatever that thread starts. So the watchdog starts the job from a thread
//! that ends at once, and itself stays outside, where the job cannot reach it.

use std::{
    ffi::OsString,
    process::{Child, Command},
};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::words::Words;

/// What a confined job of root's keeps: enough to unpack archives and start services, and nothing with
/// which to undo a sandbox or look into another process.
pub const ROOT_CAPABILITIES: Words =
    Words("CHOWN DAC_OVERRIDE FOWNER FSETID KILL SETGID SETUID NET_BIND_SERVICE");

/// The files and folders under which a job has each right. It may list any folder.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Restriction {
    pub read: Vec<OsString>,
    pub write: Vec<OsString>,
    /// Where it may connect to sockets.
    pub connect: Vec<OsString>,
}

#[cfg(not(target_os = "linux"))]
impl Restriction {
    pub fn covers_sockets() -> bool {
        false
    }

    pub(super) fn spawn(&self, _: &mut Command) -> Result<std::io::Result<Child>> {
        anyhow::bail!("only Linux has Landlock")
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::{io, thread};

    use anyhow::{Context, anyhow};
    use landlock::{
        ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope,
        path_beneath_rules,
    };
    use rustix::thread::{CapabilitySet, capabilities, set_capabilities};

    use super::*;

    /// Before this version, of Linux 6.2, any file could be truncated.
    const OLDEST: ABI = ABI::V3;
    const NEWEST: ABI = ABI::V9;

    impl Restriction {
        /// Whether this kernel can keep a job from a socket.
        pub fn covers_sockets() -> bool {
            let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
            strict.handle_access(AccessFs::ResolveUnix).is_ok()
        }

        /// The inner error is that of a program that cannot start.
        pub(in crate::process) fn spawn(&self, command: &mut Command) -> Result<io::Result<Child>> {
            let start = || self.restrict_this_thread().map(|()| command.spawn());
            thread::scope(|scope| scope.spawn(start).join()).map_err(|_| anyhow!("Landlock failed"))?
        }

        fn restrict_this_thread(&self) -> Result<()> {
            let read = AccessFs::Execute | AccessFs::ReadFile;
            let devices = AccessFs::MakeBlock | AccessFs::MakeChar;
            let write = AccessFs::from_all(NEWEST) & !(read | devices | AccessFs::ResolveUnix);
            Ruleset::default()
                .set_compatibility(CompatLevel::HardRequirement)
                .handle_access(AccessFs::from_all(OLDEST))
                .ok()
                .context("it needs Linux 6.2 or later, with Landlock switched on")?
                .set_compatibility(CompatLevel::BestEffort)
                .handle_access(AccessFs::from_all(NEWEST))?
                .scope(Scope::from_all(NEWEST))?
                .create()?
                .add_rules(path_beneath_rules(["/"], AccessFs::ReadDir))?
                .add_rules(path_beneath_rules(&self.read, read))?
                .add_rules(path_beneath_rules(&self.write, write))?
                .add_rules(path_beneath_rules(&self.connect, AccessFs::ResolveUnix))?
                .restrict_self()?;

            let names = ROOT_CAPABILITIES.iter().filter_map(CapabilitySet::from_name);
            let (kept, mut held) = (names.collect::<CapabilitySet>(), capabilities(None)?);
            for set in [&mut held.effective, &mut held.permitted, &mut held.inheritable] {
                *set &= kept;
            }
            Ok(set_capabilities(None, held)?)
        }
    }
}
