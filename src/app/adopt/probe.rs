//! Finds the tool that has a rule, and what it would find with the rule on.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    sync::Arc,
};

use anyhow::{Result, bail};
use serde::Serialize;

use super::config;
use crate::app::events::Events;
use crate::app::workspace::Workspace;
use crate::domain::adopt::{self, is_lint_group};
use crate::domain::backlog::Backlog;
use crate::domain::edit::{Candidate, Setting, SettingAction};
use crate::domain::signal::{Safety, Signal};
use crate::domain::text::{count, list_some};
use crate::domain::triage::names_rule;
use crate::infra::scratch::Overlay;
use crate::infra::tools::Tool;

/// Some rules of one tool.
pub struct Adoption {
    pub setting: Setting,
    pub rules: Vec<RuleFigures>,
    /// None if the rules are on already.
    pub edits: Vec<Candidate>,
    /// What the user has to write, where we do not change the config.
    pub by_hand: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct RuleFigures {
    pub tool: String,
    pub rule: String,
    pub name: String,
    pub findings: usize,
    pub files: usize,
    pub safe_fixes: usize,
    pub unsafe_fixes: usize,
}

impl Adoption {
    pub fn codes(&self) -> Vec<String> {
        self.setting.codes.clone()
    }

    /// "ruff UP032, E722: 12 findings; the tool can fix 9."
    pub fn summary(&self) -> String {
        let Setting { tool, rules, .. } = &self.setting;
        let state = if self.edits.is_empty() && self.by_hand.is_none() {
            " (on already)"
        } else {
            ""
        };
        let name = format!("{tool} {}{state}", list_some(rules, 6));
        if self.by_hand.is_some() && adopt::arguments(&self.setting).is_empty() {
            return format!(
                "{name}: {tool} has no flag for it, so its findings show once the config has it."
            );
        }
        let findings = self.rules.iter().map(|rule| rule.findings).sum();
        let fixable: usize = self
            .rules
            .iter()
            .map(|rule| rule.safe_fixes + rule.unsafe_fixes)
            .sum();
        format!(
            "{name}: {}, of which the tool can fix {fixable}.",
            count(findings, "finding")
        )
    }
}

pub async fn probe(
    workspace: &Workspace,
    backlog: &Backlog,
    rules: &[String],
    events: &Events,
) -> Result<Vec<Adoption>> {
    let mut by_tool: BTreeMap<&str, (&Tool, Vec<String>)> = BTreeMap::new();
    for rule in rules {
        let (tool, rule) = owner(workspace, backlog, rule, events).await?;
        by_tool
            .entry(&tool.name)
            .or_insert((tool, Vec::new()))
            .1
            .push(rule);
    }
    let mut all = Vec::new();
    for (tool, rules) in by_tool.into_values() {
        match try_rules(workspace, backlog, tool, rules, events).await? {
            Ok(adoption) => all.push(adoption),
            Err(cause) => bail!("{cause}; check the rule's spelling, or name its tool with --tool"),
        }
    }
    Ok(all)
}

/// The rule's tool, and the rule as that tool spells it. Where several could have it, each is tried.
async fn owner<'a>(
    workspace: &'a Workspace,
    backlog: &Backlog,
    rule: &str,
    events: &Events,
) -> Result<(&'a Tool, String)> {
    let checker = &workspace.checker;
    let mut candidates = Vec::new();
    for selected in checker.tools.iter().filter(|tool| tool.program.is_some()) {
        if adopt::may_have(&selected.name, rule)
            && let Some(tool) = checker.as_configured(&selected.name).await?
            && let Some(rule) = spelt_for(tool, rule).await
        {
            candidates.push((tool, rule));
        }
    }
    let Some(last) = candidates.pop() else {
        let tools = list_some(
            checker
                .tools
                .iter()
                .filter(|tool| tool.program.is_some())
                .map(|tool| &tool.name),
            9,
        );
        bail!(
            "{rule} is no rule of the tools that run here ({tools}); check its spelling, or name \
             its tool with --tool. A lint of the Rust compiler is written rustc::NAME"
        );
    };
    for (tool, rule) in candidates {
        if try_rules(workspace, backlog, tool, vec![rule.clone()], events)
            .await?
            .is_ok()
        {
            return Ok((tool, rule));
        }
    }
    Ok(last)
}

/// clippy only warns of a lint that it does not know, so it is asked.
async fn spelt_for(tool: &Tool, rule: &str) -> Option<String> {
    if tool.name != "clippy" {
        return Some(rule.to_owned());
    }
    if let Some(name) = rule.strip_prefix("rustc::") {
        return Some(name.to_owned());
    }
    let name = rule.trim_start_matches("clippy::");
    if !is_lint_group(name) {
        tool.explain(name).await?;
    }
    Some(format!("clippy::{name}"))
}

/// The inner error is the tool's own objection.
async fn try_rules(
    workspace: &Workspace,
    backlog: &Backlog,
    tool: &Tool,
    rules: Vec<String>,
    events: &Events,
) -> Result<Result<Adoption, String>> {
    let checker = &workspace.checker;
    events.phase(
        format!("Running {} with {}", tool.name, list_some(&rules, 3)),
        None,
    );
    let mut setting = Setting {
        action: SettingAction::SwitchOn,
        tool: tool.name.clone(),
        codes: rules.clone(),
        rules,
    };
    let approved = config::approved_configs(backlog)?;
    let rewritten = config::rewrite(workspace, &approved, &setting, None).await?;
    let mut switched = approved.clone();
    let mut with_rules = tool.clone();
    match &rewritten {
        Ok(files) => switched.extend(files.iter().cloned()),
        Err(_) => with_rules = tool.adopting(std::slice::from_ref(&setting)),
    }
    let run = async |tool: &Tool, overlay: &Overlay| {
        let outcome = checker
            .check_whole(&[tool], overlay, &|_, _| {})
            .await?
            .remove(0);
        anyhow::Ok(outcome.map_err(|cause| format!("{} {cause}", tool.name)))
    };
    let (before, after) = match (
        run(tool, &approved).await?,
        run(&with_rules, &switched).await?,
    ) {
        (Ok(before), Ok(after)) => (before, after),
        (Err(cause), _) => bail!("{cause}; mend that first"),
        (_, Err(cause)) => return Ok(Err(cause)),
    };
    if let Some(blocker) = after
        .signals()
        .find(|signal| signal.blocker && !tool.checks_files_alone())
    {
        bail!(
            "{}; it hides the other findings, so mend that first",
            blocker.describe()
        );
    }

    let old: HashSet<_> = before.signals().map(|signal| signal.id).collect();
    let earlier = workspace
        .adopting
        .iter()
        .filter(|other| other.tool == setting.tool && other.rules == setting.rules);
    let mut codes: BTreeSet<String> = earlier.flat_map(|other| other.codes.clone()).collect();
    for signal in after.signals() {
        if !old.contains(&signal.id)
            || setting
                .rules
                .iter()
                .any(|rule| names_rule(rule, &signal.rule))
        {
            codes.insert(signal.rule.to_string());
        }
    }
    setting.codes = Vec::from_iter(codes);
    let signals: Vec<&Arc<Signal>> = after
        .signals()
        .filter(|signal| setting.is_about(signal))
        .collect();

    let mut edits = Vec::new();
    for (path, text) in rewritten.iter().flatten() {
        edits.push(config::edit(workspace, backlog, &setting, path, text)?);
    }
    Ok(Ok(Adoption {
        rules: figures(signals),
        setting,
        edits,
        by_hand: rewritten.err(),
    }))
}

/// The rule with the most findings comes first.
fn figures(mut signals: Vec<&Arc<Signal>>) -> Vec<RuleFigures> {
    signals.sort_by_key(|signal| &signal.rule);
    let mut all = Vec::new();
    for own in signals.chunk_by(|a, b| a.rule == b.rule) {
        let fixes = |safety| {
            own.iter()
                .filter(|signal| signal.safety() == Some(safety))
                .count()
        };
        all.push(RuleFigures {
            tool: own[0].tool.to_string(),
            rule: own[0].rule.to_string(),
            name: own[0].rule_name(),
            findings: own.len(),
            files: own.chunk_by(|a, b| a.path == b.path).count(),
            safe_fixes: fixes(Safety::Safe),
            unsafe_fixes: fixes(Safety::Unsafe),
        });
    }
    all.sort_by_key(|rule| std::cmp::Reverse(rule.findings));
    all
}
