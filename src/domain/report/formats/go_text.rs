//! The default text of go vet, staticcheck and golangci-lint, and the compiler's errors, which each
//! of them passes on in its own way.

use regex::{bytes, regex};

use crate::domain::report::producer::{CommonFinding, Producer};
use crate::domain::report::raw::{RawFinding, Report};
use crate::domain::report::reader::{
    Origin, Reader, TextReader, Turn, leave, longest_word, take_if, text_lines,
};
use crate::domain::text::escape::one_line;
use crate::domain::text::{Column, clip};

pub const READER: Reader = Reader::Text(TextReader {
    turn: Some(Turn::BeforeJson),
    read,
});

/// The compiler's errors in a text, as findings of this tool and rule.
pub fn compile_errors(tool: &str, rule: &str, text: &str) -> Vec<RawFinding> {
    let error = regex!(
        r"(?mR)^(?:vet(?:\.exe)?: )?((?:[A-Za-z]:)?[^\s:][^:\n]*\.go):(\d+)(?::(\d+))?: (.*)$"
    );
    let mut findings = Vec::new();
    for found in error.captures_iter(text) {
        let entry = CommonFinding {
            path: &found[1],
            rule: Some(rule),
            message: &found[4],
            start: (
                found[2].parse().ok(),
                found.get(3).and_then(|n| n.as_str().parse().ok()),
            ),
            ..CommonFinding::default()
        };
        findings.push(Producer::named(tool).finding(entry, Column::Utf8));
    }
    findings
}

/// Adds any finding. One for a package that does not compile has the true places in its message.
pub fn add(finding: RawFinding, report: &mut Report) {
    if !matches!(
        (&*finding.tool, &*finding.rule),
        ("staticcheck", "compile") | ("golangci-lint", "typecheck")
    ) {
        return report.findings.push(finding);
    }
    let errors = compile_errors(&finding.tool, &finding.rule, &finding.message);
    if !errors.is_empty() {
        report.findings.extend(errors);
    } else if finding.path.is_empty() {
        let cause = clip(&one_line(&finding.message), 300);
        report.fail(format!("{} could not load the code: {cause}", finding.tool));
    } else {
        report.findings.push(finding);
    }
}

/// The words of its analyzers, which the compiler does not use.
fn is_worded_by_vet(message: &str) -> bool {
    regex!(
        r"(?x) ^(self-assignment\ of|unreachable\ code$|struct\ field\ |(redundant|suspect)\ (and|or):|result\ of\ .*\ not\ used
            |append\ with\ no\ values|direct\ assignment\ to\ atomic|loop\ variable\ .*\ captured|impossible\ type\ assertion
            |non-constant\ format\ string|(possible\ )?misuse\ of|the\ (cancel|stop)\w*\ function|this\ return\ statement\ may
            |using\ \w+\ before\ checking|call\ to\ .*\ (is\ not\ deferred|from\ a\ non-test)|method\ .*\ should\ have\ signature
            |second\ argument\ to\ errors\.As|comparison\ of\ function|address\ format|WaitGroup\.Add\ called)
        | \ (format\ %|call\ needs\ \d|call\ has\ |arg\ list\ ends\ with|copies\ lock|passes\ lock|uses\ unkeyed\ fields
            |too\ small\ for\ shift|yields\ a\ string\ of\ one\ rune|passes\ non-pointer|has\ malformed\ |refers\ to\ unknown\ )"
    )
    .is_match(message)
}

fn read(rest: &mut Vec<u8>, _: Origin, report: &mut Report) -> Result<bool, String> {
    let sign = bytes::regex!(r"(?m-u)^(vet: )?\S+\.go:\d+(:\d+)?: |^level=error ");
    let Some(text) = take_if(rest, sign) else {
        return Ok(false);
    };
    let row = regex!(
        r"^(?<vet>vet: )?(?<path>\S+\.go):(?<line>\d+)(?::(?<column>\d+))?: (?<message>.*?)(?: \((?<rule>\w+)\))?\s*$"
    );
    let by_golangci = regex!(r"(?m)^(\d+ issues:|[ \t]*\^|.*\.go:\d.* \((errcheck|govet|staticcheck|ineffassign|unused|typecheck)\))\s*$")
        .is_match(&text);
    let mut known = false;
    // go vet names each package before its findings. Only where that is in brackets does it differ
    // from what the compiler prints.
    let mut in_vet = false;
    // A package that does not compile is one finding over several lines.
    let mut broken: Option<(&str, &str)> = None;
    let mut lines = text_lines(&text).peekable();
    while let Some(line) = lines.next() {
        if let Some(cause) = line.strip_prefix("level=error ") {
            report.fail(format!("golangci-lint failed: {}", clip(cause, 300)));
        } else if line.starts_with("-: # ") {
            broken = Some(("staticcheck", "compile"));
        } else if regex!(r"^\S+\.go:1: : # ").is_match(line) {
            broken = Some(("golangci-lint", "typecheck"));
        } else if regex!(r"^# \[?[\w./-]+( \[\S+\])?\]?$").is_match(line) {
            in_vet = line.starts_with("# [");
            continue;
        } else if let Some(found) = row.captures(line) {
            let rule = found.name("rule").map(|rule| rule.as_str());
            let (tool, rule) = match (broken, rule) {
                (Some((tool, own)), _) => (tool, Some(own)),
                _ if found.name("vet").is_some() => ("go-vet", Some("compile")),
                (_, Some(rule)) if regex!(r"^((SA?|ST|QF|U)\d{4}|compile)$").is_match(rule) => {
                    ("staticcheck", Some(rule))
                }
                (_, Some(rule)) if by_golangci => ("golangci-lint", Some(rule)),
                (_, None) if in_vet || is_worded_by_vet(&found["message"]) => ("go-vet", None),
                _ => {
                    leave(rest, line);
                    continue;
                }
            };
            if found.name("rule").is_some() {
                broken = None;
            }
            let number = |name: &str| found.name(name)?.as_str().parse().ok();
            let entry = CommonFinding {
                path: &found["path"],
                rule,
                message: &found["message"],
                start: (number("line"), number("column")),
                ..CommonFinding::default()
            };
            let mut finding = Producer::named(tool).finding(entry, Column::Utf8);
            // golangci-lint shows the line, with a mark below it.
            let mut ahead = lines.clone();
            if tool == "golangci-lint"
                && let Some((shown, mark)) = ahead.next().zip(ahead.next())
                && mark.trim() == "^"
            {
                finding
                    .quotes
                    .extend(number("line").map(|line| (line, longest_word(shown))));
                lines = ahead;
            }
            report.findings.push(finding);
        } else {
            leave(rest, line);
            continue;
        }
        known = true;
    }
    Ok(known)
}
