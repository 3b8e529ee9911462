//! An overlay holds only bytes. This lets the tools see a change of mode too.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::Result;

use super::OverlayGuard;
use crate::domain::text::RepoPath;
use crate::infra::fs::{is_executable, set_executable, without_links};

/// Gives the files their modes back when it is dropped.
pub struct ModeGuard(Vec<(PathBuf, bool)>);

impl Drop for ModeGuard {
    fn drop(&mut self) {
        for (file, was_executable) in &self.0 {
            // It fails for a file that a test has deleted, which the repair brings back.
            let _ = set_executable(file, *was_executable);
        }
    }
}

impl OverlayGuard<'_> {
    pub fn set_modes(&self, executable: &BTreeMap<RepoPath, bool>) -> Result<ModeGuard> {
        let mut guard = ModeGuard(Vec::new());
        for (path, executable) in executable {
            let file = without_links(&self.checkout.root, path)?;
            if file.is_file() {
                guard.0.push((file.clone(), is_executable(&file)));
                set_executable(&file, *executable)?;
            }
        }
        Ok(guard)
    }
}
