//! What an edit does about its finding. Only a tool's finding that was fixed counts as fixed.

use super::FileEdit;
use crate::domain::signal::{REVIEW, Signal};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ChangeKind {
    Fix,
    Suppression,
    Suggestion,
    Change,
    Setting,
}

impl ChangeKind {
    pub fn of(edit: &FileEdit, target: &Signal) -> Self {
        match &*target.tool {
            _ if edit.is_suppression() => ChangeKind::Suppression,
            _ if edit.plan.setting.is_some() => ChangeKind::Setting,
            _ if target.is_finding() => ChangeKind::Fix,
            REVIEW => ChangeKind::Suggestion,
            _ => ChangeKind::Change,
        }
    }
}
