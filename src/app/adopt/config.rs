//! Makes the edits that change a tool's config, or add to the baseline.

use std::{collections::BTreeSet, sync::Arc};

use anyhow::{Result, anyhow, bail};

use crate::app::baseline;
use crate::app::workspace::Workspace;
use crate::domain::adopt::{self, CONFIG_RULE, Configs};
use crate::domain::backlog::Backlog;
use crate::domain::baseline::{self as file, Baseline};
use crate::domain::edit::{
    Candidate, EditedFile, FileEdit, FixPlan, Proposal, Setting, SettingAction, Source,
};
use crate::domain::report::locate;
use crate::domain::signal::{Kind, Severity, Signal};
use crate::domain::text::{Replacement, RepoPath, Text};
use crate::infra::scratch::Overlay;

/// The files that approved config edits change, with those edits.
pub fn approved_configs(backlog: &Backlog) -> Result<Overlay> {
    let mut texts = Overlay::new();
    for file in backlog.approved_files() {
        if file.edits.iter().any(|edit| edit.plan.setting.is_some()) {
            texts.insert(file.path.clone(), file.plain().compose()?.text);
        }
    }
    Ok(texts)
}

/// The files with the setting in them. The inner error says what to write by hand.
pub async fn rewrite(
    workspace: &Workspace,
    approved: &Overlay,
    setting: &Setting,
    near: Option<&RepoPath>,
) -> Result<Result<Vec<(RepoPath, Text)>, String>> {
    let checker = &workspace.checker;
    let mut crates = BTreeSet::new();
    if let Some(clippy) = checker.tool("clippy").filter(|_| setting.tool == "clippy") {
        let findings = checker.check_one(clippy, &Overlay::new()).await?;
        let findings = findings.map_err(|cause| anyhow!("clippy {cause}; mend that first"))?;
        crates.extend(
            findings
                .builds
                .iter()
                .filter_map(|build| RepoPath::new(&build.manifest).ok()),
        );
        crates.retain(|manifest| checker.checkout.files.contains(manifest));
    }
    let mut files = checker.checkout.files.clone();
    files.extend(approved.keys().cloned());
    let configs = Configs {
        files: &files,
        text: &|path| {
            checker
                .checkout
                .text(approved, path)
                .unwrap_or_else(|_| Text::absent())
        },
        crates: &Vec::from_iter(crates),
        near,
    };
    Ok(adopt::rewrite(setting, &configs))
}

/// The edit that gives a file this text, on top of the config edits that are approved for it.
pub fn edit(
    workspace: &Workspace,
    backlog: &Backlog,
    setting: &Setting,
    path: &RepoPath,
    text: &Text,
) -> Result<Candidate> {
    let mut under = EditedFile::bare(path, &workspace.checker.checkout.base(path)?);
    if let Some(file) = backlog.approved_file(path)
        && file.edits.iter().any(|edit| edit.plan.setting.is_some())
    {
        under = file.plain();
    }
    let on = under.compose()?;
    let replacements = Replacement::between(&on.text, text);
    let summary = setting.describe();
    let signal = Signal {
        rule: CONFIG_RULE.into(),
        // So that it stands above the findings that it is about.
        severity: Severity::High,
        ..Signal::clone(&locate::signal_for_change(
            path,
            &on.text,
            &replacements,
            &summary,
        ))
    };
    let mut plan = FixPlan::new(Source::User, "", &summary);
    plan.setting = Some(Box::new(setting.clone()));
    let proposal = Proposal {
        replacements,
        ..Proposal::new(vec![Arc::new(signal)], plan)
    };
    let edit = FileEdit::new(&on, proposal);
    Ok(Candidate { under, edit })
}

/// The edits that turn a finding's rule off, in its file or everywhere. The inner error says what
/// to write by hand.
pub async fn turn_off(
    workspace: &Workspace,
    backlog: &Backlog,
    signal: &Signal,
    only_its_file: bool,
) -> Result<Result<Vec<Candidate>, String>> {
    if !signal.is_finding() || signal.blocker || matches!(signal.kind, Kind::Format | Kind::Test) {
        bail!("this is no rule that could be turned off; reject it instead");
    }
    let setting = Setting {
        action: SettingAction::TurnOff(only_its_file.then(|| signal.path.clone())),
        tool: signal.tool.to_string(),
        rules: vec![signal.rule.to_string()],
        codes: vec![signal.rule.to_string()],
    };
    let approved = approved_configs(backlog)?;
    let files = match rewrite(workspace, &approved, &setting, Some(&signal.path)).await? {
        Ok(files) => files,
        Err(by_hand) => return Ok(Err(by_hand)),
    };
    if files.is_empty() {
        bail!(
            "the config turns {} off already; a flag or a comment must switch it on",
            signal.rule
        );
    }
    let edits = files
        .iter()
        .map(|(path, text)| edit(workspace, backlog, &setting, path, text));
    Ok(Ok(edits.collect::<Result<_>>()?))
}

/// An edit that puts every finding of these rules in the baseline. Those that are fixed by the
/// time that it is delivered are left out then.
pub async fn baseline_the_rest(
    workspace: &Workspace,
    backlog: &Backlog,
    adopted: &[Setting],
) -> Result<Option<Candidate>> {
    let checker = &workspace.checker;
    let path = file::path();
    let old = checker.checkout.text(&approved_configs(backlog)?, &path)?;
    let content = if old.exists() {
        file::content(&old)
    } else {
        file::write(&[], None).into()
    };
    let earlier = Baseline::parse(&content)?;
    let tools: Vec<_> = checker
        .tools
        .iter()
        .filter(|tool| adopted.iter().any(|setting| setting.tool == tool.name))
        .collect();
    let unedited = Overlay::new();
    let outcomes = checker.check_whole(&tools, &unedited, &|_, _| {}).await?;
    let mut signals: Vec<&Signal> = Vec::new();
    for (tool, outcome) in tools.iter().zip(&outcomes) {
        let findings = outcome
            .as_ref()
            .map_err(|cause| anyhow!("{} {cause}", tool.name))?;
        let held = baseline::held_by(&old, findings, (checker, &unedited))?;
        let is_adopted = |signal: &&Signal| adopted.iter().any(|setting| setting.is_about(signal));
        let own = findings
            .signals()
            .map(|signal| &**signal)
            .filter(is_adopted);
        signals.extend(own.filter(|signal| !held.contains(&signal.id)));
    }
    let Some(first) = adopted.first().filter(|_| !signals.is_empty()) else {
        return Ok(None);
    };
    let mut entries = baseline::entries(workspace, &signals)?;
    entries.extend(earlier.entries.iter().cloned());
    let text = file::saved_like(&old, &file::write(&entries, Some(&earlier)));
    let setting = Setting {
        action: SettingAction::Baseline,
        ..first.clone()
    };
    Ok(Some(edit(workspace, backlog, &setting, &path, &text)?))
}
