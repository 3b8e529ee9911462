//! Brings an open workbench the edits that an MCP client or a run stores meanwhile.

use std::{sync::Arc, time::Duration};

use anyhow::Result;

use crate::app::workspace::Workspace;
use crate::domain::edit::{Candidate, EditedFile, FileEdit};

/// SQLite tells no other process of a write, so we ask.
const INTERVAL: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Proposals {
    pub fitting: Vec<Candidate>,
    /// Made on another content of their file than the workbench has.
    pub unfitting: Vec<Arc<FileEdit>>,
}

/// Goes on until it is dropped, or the database cannot be read.
pub async fn watch(workspace: &Workspace, arrived: impl Fn(Proposals)) -> anyhow::Error {
    let mut seen = workspace.last_edit_at_start;
    loop {
        tokio::time::sleep(INTERVAL).await;
        match since(workspace, &mut seen) {
            Ok(new) if new.fitting.is_empty() && new.unfitting.is_empty() => {}
            Ok(new) => arrived(new),
            Err(error) => return error,
        }
    }
}

fn since(workspace: &Workspace, seen: &mut i64) -> Result<Proposals> {
    let last = workspace.store.last_edit_number()?;
    let mut proposals = Proposals::default();
    for edit in workspace.store.agent_edits(*seen, last)? {
        let base = workspace.checker.checkout.base(&edit.path)?;
        if base.id() == edit.base && edit.basis.is_empty() {
            let under = EditedFile::bare(&edit.path, &base);
            proposals.fitting.push(Candidate { under, edit });
        } else {
            proposals.unfitting.push(edit);
        }
    }
    *seen = last;
    Ok(proposals)
}
