//! What an edit does about its finding. Only a tool's finding that was mended counts as fixed.

use super::FileEdit;
use crate::domain::signal::{REVIEW, Signal};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Deed {
    Fix,
    Suppression,
    Suggestion,
    Change,
}

impl Deed {
    pub fn of(edit: &FileEdit, target: &Signal) -> Self {
        match &*target.tool {
            _ if edit.is_suppression() => Deed::Suppression,
            _ if target.is_finding() => Deed::Fix,
            REVIEW => Deed::Suggestion,
            _ => Deed::Change,
        }
    }
}
