//! The verdict on an edit of a tool's config: whether the tool takes it, and does as it says.

use anyhow::Result;

use crate::app::checker::Checker;
use crate::domain::edit::{Candidate, Setting, SettingAction};
use crate::domain::id::EditId;
use crate::domain::signal::Signal;
use crate::domain::text::count;
use crate::domain::verdict::grade::Proof;
use crate::domain::verdict::{Evidence, Verdict};
use crate::infra::scratch::Overlay;

/// The edits of one setting, such as one for each crate, are judged together.
pub async fn verify(
    checker: &Checker,
    candidates: &[Candidate],
) -> Result<Vec<(EditId, Evidence)>> {
    let mut verdicts = Vec::new();
    for same in candidates.chunk_by(|a, b| a.edit.plan.setting == b.edit.plan.setting) {
        let Some(setting) = &same[0].edit.plan.setting else {
            continue;
        };
        let mut overlay = Overlay::new();
        for candidate in same {
            overlay.insert(candidate.edit.path.clone(), candidate.texts()?.1);
        }
        let evidence = judge(checker, setting, &overlay).await?;
        verdicts.extend(
            same.iter()
                .map(|candidate| (candidate.edit.id, evidence.clone())),
        );
    }
    Ok(verdicts)
}

async fn judge(checker: &Checker, setting: &Setting, overlay: &Overlay) -> Result<Evidence> {
    let mut evidence = Evidence::default();
    let name = &setting.tool;
    if setting.action == SettingAction::Baseline {
        evidence.downgrade(
            Verdict::Suppressed,
            "it tolerates these findings on purpose".into(),
        );
        return Ok(evidence);
    }
    let tool = checker.as_configured(name).await?;
    let Some(tool) = tool.filter(|_| checker.tools_disabled.is_none()) else {
        evidence.downgrade(Verdict::Unverified, format!("{name} cannot be run here"));
        return Ok(evidence);
    };
    let findings = match checker
        .check_whole(&[tool], overlay, &|_, _| {})
        .await?
        .remove(0)
    {
        Ok(findings) => findings,
        Err(cause) => {
            evidence.downgrade(
                Verdict::Regressed,
                format!("with this edit, {name} {cause}"),
            );
            return Ok(evidence);
        }
    };
    evidence.checked.push(name.clone());
    let SettingAction::TurnOff(file) = &setting.action else {
        evidence.verdict = Verdict::Verified;
        evidence.proof = Some(Proof::ToolsOnly);
        evidence.no_target = true;
        return Ok(evidence);
    };
    let is_meant = |signal: &Signal| {
        setting.is_about(signal) && file.as_ref().is_none_or(|file| *file == signal.path)
    };
    let left: Vec<_> = findings
        .signals()
        .filter(|signal| is_meant(signal))
        .collect();
    match left.first() {
        Some(first) => {
            let reason = format!(
                "{name} still has {}, as at {}",
                count(left.len(), "finding"),
                first.place()
            );
            evidence.downgrade(Verdict::StillPresent, reason)
        }
        None => evidence.downgrade(
            Verdict::Suppressed,
            "it turns the rule off on purpose".into(),
        ),
    }
    Ok(evidence)
}
