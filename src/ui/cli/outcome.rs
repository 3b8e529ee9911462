//! A pipeline's outcome, as text and as JSON.

use std::fmt::Write;

use serde_json::{Value, json};

use crate::app::review::Session;
use crate::domain::backlog::Decision;
use crate::domain::review::command::Pipeline;
use crate::domain::review::outcome::PipelineResult;
use crate::domain::review::{Note, NoteKind};
use crate::domain::text::{count, list_some, markdown};

pub fn json(session: &Session, outcome: &PipelineResult, published: bool) -> Value {
    let of_sort = |sort: NoteKind| outcome.notes.iter().filter(move |note| note.kind == sort);
    let remark = |note: &Note| {
        let lines = if note.placed { Some(&note.lines) } else { None };
        json!({
            "id": note.signal.id,
            "path": note.path(),
            "start_line": lines.map(|lines| lines.start()),
            "end_line": lines.map(|lines| lines.end()),
            "tool": note.signal.tool,
            "rule": note.signal.rule,
            "title": note.title(),
            "body": session.masked(&note.body),
        })
    };
    let decision_log = session
        .workspace
        .as_ref()
        .and_then(|workspace| workspace.store.decision_log().ok())
        .unwrap_or_default();
    let edit = |note: &Note| {
        let edit = &note.edit.as_ref()?.edit;
        let evidence = note.evidence.clone().unwrap_or_default();
        let decision: Decision = decision_log.of_edit(edit);
        Some(json!({
            "id": edit.id,
            "path": edit.path,
            "signals": [note.signal.id],
            "source": edit.plan.source,
            "start_line": note.lines.start(),
            "end_line": note.lines.end(),
            "label": note.signal.rule,
            "summary": note.title(),
            "reasoning": note.body,
            "warnings": evidence.warnings,
            "verdict": evidence.verdict,
            "proof": evidence.proof,
            "reason": evidence.reason,
            "evidence": evidence.summary(),
            "score": note.score(),
            "score_reason": note.score.as_ref().map(|score| &score.reason),
            "decision": decision,
            "diff": note.diff(session.file_of(note)),
        }))
    };
    let mut all = json!({
        "command": outcome.pipeline,
        "target": session.name,
        "commit": session.change.commit,
        "since": outcome.since,
        "url": session.pull.as_ref().map(|(_, pull)| &pull.html_url),
        "published": published,
        "note": outcome.idle,
        "not_reviewed": outcome.left_out,
        "context_left_out": outcome.context_left_out,
        "usage": session.usage(),
        "failures": outcome.dropped.iter().map(|reason| json!({"signals": [], "reason": session.masked(reason)})).collect::<Vec<_>>(),
    });
    match outcome.pipeline {
        Pipeline::Review => {
            all["review"] = json!(outcome.review);
            all["key_issues"] = of_sort(NoteKind::Issue).map(remark).collect();
            let standing = outcome.earlier.iter().flat_map(|earlier| &earlier.standing);
            all["standing"] = standing
                .map(|it| json!({"title": session.masked(&it.title), "path": it.path}))
                .collect();
            all["findings"] = of_sort(NoteKind::Finding).map(remark).collect();
            all["audit"] = of_sort(NoteKind::Audit).map(remark).collect();
        }
        Pipeline::Describe => all["description"] = json!(outcome.description),
        Pipeline::Improve | Pipeline::AddDocs | Pipeline::Changelog => {
            all["edits"] = outcome.notes.iter().filter_map(edit).collect()
        }
        Pipeline::Ask | Pipeline::HelpDocs => {
            all["answer"] = json!(outcome.answer.as_ref().map(|answer| &answer.text));
            all["sources"] = json!(outcome.answer.as_ref().map(|answer| &answer.sources));
        }
        Pipeline::Labels => {}
    }
    if outcome.labels.is_some() || outcome.pipeline == Pipeline::Labels {
        all["labels"] = json!(outcome.labels.clone().unwrap_or_default().chosen);
    }
    all
}

pub fn text(session: &Session, outcome: &PipelineResult, published: bool) -> String {
    let title = outcome
        .description
        .as_ref()
        .map(|description| description.title.clone());
    let summary = match &outcome.answer {
        Some(answer) => answer
            .sources
            .iter()
            .fold(format!("{}\n", answer.text), |text, source| {
                format!("{text}\nSource: {}, {}", source.path, source.heading)
            }),
        None => markdown::plain(&outcome.summary()),
    };
    let mut parts = vec![title.unwrap_or_default(), session.masked(&summary)];
    for note in &outcome.notes {
        let label = match note.kind {
            NoteKind::Finding => format!("{} {}: ", note.signal.tool, note.signal.short_rule()),
            NoteKind::Audit => format!("{}: ", note.signal.rule),
            _ => String::new(),
        };
        let mut text = format!("{}  {label}{}", note.place(), note.title());
        for line in note.body.lines().chain(note.evidence_line().lines()) {
            let _ = write!(text, "\n  {line}");
        }
        parts.push(
            session.masked(&text)
                + &note
                    .diff(session.file_of(note))
                    .map(|diff| format!("\n{}", diff.trim_end_matches('\n')))
                    .unwrap_or_default(),
        );
    }
    let left_out: Vec<String> = outcome
        .left_out
        .iter()
        .map(|file| format!("Not reviewed: {} ({})", file.path, file.reason))
        .collect();
    parts.push(left_out.join("\n"));
    if !outcome.context_left_out.is_empty() {
        parts.push(format!(
            "Context left out: {}",
            list_some(&outcome.context_left_out, 5)
        ));
    }
    let edits = outcome
        .notes
        .iter()
        .filter(|note| note.edit.is_some())
        .count();
    parts.push(match &session.pull {
        Some(_) if published && outcome.is_blank() => "There was nothing to post.".to_owned(),
        Some((_, pull)) if published => format!("Posted on {}", pull.html_url),
        _ if edits > 0 && session.checked_out && session.workspace.is_some() => {
            format!("{}. Decide on them with `fixdeck`.", count(edits, "edit"))
        }
        _ if edits == 0 && outcome.pipeline.makes_edits() && outcome.idle.is_none() => {
            "Nothing to suggest.".to_owned()
        }
        _ => String::new(),
    });
    markdown::paragraphs(parts) + "\n"
}
