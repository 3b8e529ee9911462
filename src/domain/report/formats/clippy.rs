//! `cargo clippy --message-format=json`. Its byte offsets count the BOM and every CR.

use std::collections::BTreeSet;

use regex::regex;
use serde::Deserialize;

use crate::domain::report::raw::{Position, RawEdits, RawFinding, RawFix, Report};
use crate::domain::report::reader::{JsonReader, Reader};
use crate::domain::rules;
use crate::domain::signal::{Build, Kind, Safety, Severity};

pub const READER: Reader = Reader::Json(JsonReader {
    silent_when_clean: true,
    ..JsonReader::new(
        &[
            &["reason", "package_id"],
            &["reason", "success"],
            &["spans", "children", "level"],
        ],
        read,
    )
});

pub const BUILD_FAILED: &str = "the build failed, so not all of the code was checked";

#[derive(Deserialize)]
struct Line {
    message: Option<Diagnostic>,
    /// Of the whole build, in the last line.
    success: Option<bool>,
    package_id: Option<String>,
    manifest_path: Option<String>,
    features: Option<BTreeSet<String>>,
}

#[derive(Deserialize)]
struct Diagnostic {
    message: String,
    code: Option<Code>,
    level: String,
    spans: Vec<Span>,
    children: Vec<Diagnostic>,
}

#[derive(Deserialize)]
struct Code {
    code: String,
}

#[derive(Deserialize)]
struct Span {
    file_name: String,
    byte_start: usize,
    byte_end: usize,
    line_start: usize,
    is_primary: bool,
    #[serde(default)]
    text: Vec<SourceLine>,
    label: Option<String>,
    suggested_replacement: Option<String>,
    suggestion_applicability: Option<String>,
    expansion: Option<Box<Expansion>>,
}

#[derive(Deserialize)]
struct SourceLine {
    text: String,
}

#[derive(Deserialize)]
struct Expansion {
    span: Span,
}

fn read(record: &str, report: &mut Report) -> serde_json::Result<()> {
    // rustc on its own prints the diagnostic without cargo's envelope.
    let diagnostic = match serde_json::from_str::<Line>(record) {
        Ok(line) => {
            if line.success == Some(false) {
                report.fail(BUILD_FAILED);
            }
            if line.package_id.is_some_and(|id| id.contains("path+file:"))
                && let Some((manifest, features)) = line.manifest_path.zip(line.features)
            {
                report.builds.push(Build { manifest, features });
            }
            line.message
        }
        Err(error) => Some(serde_json::from_str(record).map_err(|_| error)?),
    };
    let Some(diagnostic) = diagnostic else {
        return Ok(());
    };
    let primary = diagnostic.spans.iter().find(|span| span.is_primary);
    if let Some(span) = primary.map(in_project) {
        let file = span.file_name.clone();
        let message = diagnostic.message.clone();
        // `--all-targets` prints each diagnostic once for every target that has the file.
        if report
            .seen
            .insert((file, span.byte_start, span.byte_end, message))
        {
            let mut finding = finding(&diagnostic, span);
            if is_denied(&diagnostic, &finding, report) {
                finding.severity = finding.severity.min(Severity::High);
            }
            report.findings.push(finding);
        }
    }
    Ok(())
}

/// Whether a lint would be an error without `--cap-lints`. Only its first finding says why.
fn is_denied(diagnostic: &Diagnostic, finding: &RawFinding, report: &mut Report) -> bool {
    let denies = |note: &Diagnostic| {
        let mut lines = note.spans.iter().flat_map(|span| &span.text);
        regex!("`-[DF] ").is_match(&note.message)
            || note.message == "the lint level is defined here"
                && lines.any(|line| regex!(r"\b(deny|forbid)\(").is_match(&line.text))
    };
    if diagnostic.children.iter().any(denies) {
        report.denied.insert(finding.rule.clone());
    }
    report.denied.contains(&finding.rule)
        || rules::facts("clippy", &finding.rule).severity == Some(Severity::High)
}

/// A lint's or an error's page.
pub fn url(rule: &str) -> String {
    if let Some(lint) = rule.strip_prefix("clippy::") {
        format!("https://rust-lang.github.io/rust-clippy/master/index.html#{lint}")
    } else if regex!(r"^E\d{4}$").is_match(rule) {
        format!("https://doc.rust-lang.org/error_codes/{rule}.html")
    } else {
        let lint = rule.replace('_', "-");
        format!("https://doc.rust-lang.org/rustc/lints/listing/warn-by-default.html#{lint}")
    }
}

/// A span inside another crate's macro stands for the place where the macro is used.
fn in_project(span: &Span) -> &Span {
    match &span.expansion {
        Some(used) if regex!(r"^([/<]|[A-Za-z]:)").is_match(&span.file_name) => {
            in_project(&used.span)
        }
        _ => span,
    }
}

fn finding(diagnostic: &Diagnostic, span: &Span) -> RawFinding {
    let code = diagnostic.code.as_ref().map(|code| code.code.as_str());
    let error = diagnostic.level.trim().to_lowercase().starts_with("error");
    let blocker = error && code.is_none_or(|code| regex!(r"^E\d{4}$").is_match(code));
    let rule = code.unwrap_or(if error { "compile-error" } else { "warning" });
    let helps = diagnostic
        .children
        .iter()
        .filter(|child| child.level.trim().eq_ignore_ascii_case("help"));
    let advice = helps
        .filter(|child| !regex!("^(for further information|to override)").is_match(&child.message));
    let advice = advice.map(|child| {
        match child
            .spans
            .iter()
            .find_map(|s| s.suggested_replacement.as_ref())
        {
            Some(code) if !code.is_empty() => format!("{}: {code}", child.message),
            _ => child.message.clone(),
        }
    });
    let lines: Vec<String> = [diagnostic.message.clone()]
        .into_iter()
        .chain(span.label.clone())
        .chain(advice)
        .collect();
    RawFinding {
        tool: "clippy".into(),
        path: span.file_name.clone(),
        kind: if blocker { Kind::TypeCheck } else { Kind::Lint },
        severity: if blocker {
            Severity::Critical
        } else if error {
            Severity::High
        } else {
            Severity::Medium
        },
        rule: rule.to_owned(),
        message: lines.join("\n"),
        url: code.map(url),
        start: Some(Position::Byte(span.byte_start)),
        end: Some(Position::Byte(span.byte_end)),
        blocker,
        quotes: (span.line_start..usize::MAX)
            .zip(&span.text)
            .map(|(line, source)| (line, source.text.clone()))
            .collect(),
        fix: diagnostic
            .children
            .iter()
            .filter_map(|child| fix(child, &span.file_name))
            .min_by_key(|fix| fix.safety),
        ..RawFinding::default()
    }
}

/// One child's spans make one fix. A suggestion with placeholders is advice, not a fix.
fn fix(child: &Diagnostic, file: &str) -> Option<RawFix> {
    let mut safety = Safety::Safe;
    let mut spans = Vec::new();
    for span in &child.spans {
        let Some(replacement) = &span.suggested_replacement else {
            continue;
        };
        match span.suggestion_applicability.as_deref() {
            _ if span.file_name != file => return None,
            Some("MachineApplicable") => {}
            Some("MaybeIncorrect") => safety = Safety::Unsafe,
            _ => return None,
        }
        spans.push((
            Position::Byte(span.byte_start),
            Position::Byte(span.byte_end),
            replacement.clone(),
        ));
    }
    let message = match &spans[..] {
        [(.., code)] if !code.is_empty() && !code.contains('\n') => {
            format!("{}: `{code}`", child.message)
        }
        _ => child.message.clone(),
    };
    if spans.is_empty() {
        return None;
    }
    Some(RawFix {
        safety,
        message,
        runs_last: false,
        edits: RawEdits::Spans(spans),
    })
}
