//! The rules that are on their way into a tool's config. Until they are there, flags switch them on.

use std::collections::HashSet;

use anyhow::Result;

use crate::domain::backlog::Decision;
use crate::domain::edit::{Setting, SettingAction};
use crate::domain::triage::Adoptions;
use crate::infra::scratch::Checkout;
use crate::infra::store::Store;

const BY_HAND: &str = "adopted by hand";

pub fn under_way(store: &Store, checkout: &Checkout, which: Adoptions) -> Result<Vec<Setting>> {
    if which == Adoptions::None {
        return Ok(Vec::new());
    }
    let mut settings = Vec::new();
    let by_hand: Option<(String, Vec<Setting>)> = store.meta(BY_HAND)?;
    if let Some((tree, own)) = by_hand
        && tree == checkout.tree
        && which == Adoptions::AlsoUndecided
    {
        settings = own;
    }
    let edits = store.config_edits()?;
    if edits.is_empty() {
        return Ok(settings);
    }
    let log = store.decision_log()?;
    let left_behind: HashSet<_> = store
        .left_behind()?
        .iter()
        .map(|entry| entry.edit)
        .collect();
    for edit in edits {
        let holds = match log.of_edit(&edit) {
            Decision::Approved => !left_behind.contains(&edit.id),
            Decision::Pending => {
                which == Adoptions::AlsoUndecided && checkout.base(&edit.path)?.id() == edit.base
            }
            Decision::Rejected => false,
        };
        if let Some(setting) = edit.plan.setting.as_deref()
            && holds
            && setting.action == SettingAction::SwitchOn
            && !settings.contains(setting)
        {
            settings.push(setting.clone());
        }
    }
    Ok(settings)
}

/// Where the user has to change the config, no edit stands for the rules. They hold for this tree.
pub fn remember_by_hand(store: &Store, checkout: &Checkout, settings: &[Setting]) -> Result<()> {
    store.set_meta(BY_HAND, &(&checkout.tree, settings))
}
