//! Go. `go test` builds and vets too, and stops at the edge of a module, so each has its own gate.

use super::{Folder, GateKind, Tooling};

pub fn detect(folder: &Folder, found: &mut Tooling) {
    if folder.has("go.mod") {
        found.gate(folder, GateKind::Test, "go test ./...");
    }
}
