//! An edit that changes which rules a tool checks.

use serde::{Deserialize, Serialize};

use crate::domain::signal::Signal;
use crate::domain::text::{RepoPath, list_some};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    pub action: SettingAction,
    pub tool: String,
    /// As the user named them, so perhaps whole families.
    pub rules: Vec<String>,
    /// The rules of the findings that it brings or takes away.
    pub codes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SettingAction {
    SwitchOn,
    /// Puts the findings of rules that are switched on in the baseline.
    Baseline,
    /// In this file, or with none in the whole project.
    TurnOff(Option<RepoPath>),
}

impl Setting {
    /// "Switch on UP032, E722 in ruff".
    pub fn describe(&self) -> String {
        let rules = list_some(&self.rules, 4);
        let tool = &self.tool;
        match &self.action {
            SettingAction::SwitchOn => format!("Switch on {rules} in {tool}"),
            SettingAction::Baseline => format!("Put the rest of {rules} in the baseline"),
            SettingAction::TurnOff(None) => format!("Turn off {rules} in {tool}"),
            SettingAction::TurnOff(Some(path)) => format!("Turn off {rules} for {path}"),
        }
    }

    pub fn is_about(&self, signal: &Signal) -> bool {
        *signal.tool == *self.tool && self.codes.iter().any(|code| **code == *signal.rule)
    }

    /// Whether it belongs to the adoption of a rule, whose edits are of use only together.
    pub fn adopts(&self) -> bool {
        !matches!(self.action, SettingAction::TurnOff(_))
    }
}
