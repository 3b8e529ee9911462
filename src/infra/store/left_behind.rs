//! The approved edits that could not be carried across to their changed files.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Store;
use crate::domain::id::EditId;
use crate::domain::signal::SignalId;
use crate::domain::text::{ContentId, RepoPath};

const KEY: &str = "left-behind";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LeftBehind {
    pub edit: EditId,
    pub signal: SignalId,
    pub path: RepoPath,
    pub label: String,
    /// The content that it does not fit. On any other it is tried again.
    pub tried_on: ContentId,
    /// `None` if it is no longer needed.
    pub reason: Option<String>,
    pub diff: String,
    pub is_told: bool,
}

impl Store {
    pub fn left_behind(&self) -> Result<Vec<LeftBehind>> {
        Ok(self.meta(KEY)?.unwrap_or_default())
    }

    pub fn set_left_behind(&self, all: &[LeftBehind]) -> Result<()> {
        self.set_meta(KEY, &all)
    }
}
