//! The default text of rustc and clippy, and of ty, which has the same layout: a level and a
//! message, an arrow to the place, the code, and notes.

use std::collections::{HashMap, HashSet};

use regex::{Captures, bytes, regex};

use super::clippy;
use crate::domain::report::producer::{CommonFinding, Producer};
use crate::domain::report::raw::{RawFinding, Report};
use crate::domain::report::reader::{
    Origin, Reader, TextReader, Turn, leave, longest_word, take_if, text_lines,
};
use crate::domain::signal::{Kind, Severity};
use crate::domain::text::Column;

pub const READER: Reader = Reader::Text(TextReader {
    turn: Some(Turn::BeforeJson),
    read,
});

fn read(rest: &mut Vec<u8>, _: Origin, report: &mut Report) -> Result<bool, String> {
    let sign = bytes::regex!(
        r"(?m-u)^(warning|error|info)(\[[\w-]+\])?: [^\r\n]*\s+--> |^error: (could not compile|failed to )"
    );
    let Some(text) = take_if(rest, sign) else {
        return Ok(false);
    };
    let heading = regex!(r"^(?<level>warning|error|info)(?:\[(?<code>[\w-]+)\])?: (?<message>.*)$");
    let arrow =
        regex!(r"^\s*--> (?<path>.+?):(?:cell (?<cell>\d+):)?(?<line>\d+):(?<column>\d+)\s*$");
    let detail = regex!(r"^(\s*(\d+ *)?([|+~=-]|\.\.\.|::: )|(help|note|info): )");
    let summary = regex!(
        r"^(warning|error): (.* generated \d+ warning|build failed|aborting due to|\d+ warnings? emitted)|^(For more information about|Some errors have) "
    );
    let mut lints = HashMap::new();
    let mut seen = HashSet::new();
    let mut known = false;
    let mut lines = text_lines(&text).peekable();
    while let Some(line) = lines.next() {
        let place = lines.peek().and_then(|next| arrow.captures(next));
        let Some((head, place)) = heading.captures(line).zip(place) else {
            if regex!(r"^error: (could not compile|failed to )").is_match(line) {
                report.fail(format!("{} ({})", clippy::BUILD_FAILED, &line[7..]));
                known = true;
            } else if !summary.is_match(line) {
                leave(rest, line);
            }
            continue;
        };
        let mut block = Vec::new();
        while let Some(line) = lines.next_if(|line| detail.is_match(line)) {
            block.push(line);
        }
        known = true;
        let finding = finding(&head, &place, &block, &mut lints);
        // A file that two targets share may be printed twice.
        if seen.insert((place[0].trim().to_owned(), line)) {
            report.findings.push(finding);
        }
    }
    Ok(known)
}

/// `lints` has the rule of each wording so far.
fn finding(
    head: &Captures,
    place: &Captures,
    block: &[&str],
    lints: &mut HashMap<String, String>,
) -> RawFinding {
    let code = head.name("code").map(|code| code.as_str());
    let is_python = regex!(r"\.(pyi?|ipynb)$").is_match(&place["path"]);
    let is_rust = regex!(r"\.rs$|Cargo\.toml$").is_match(&place["path"]);
    let producer = match code {
        Some(code) if is_python && regex!(r"^[A-Z]+\d+$").is_match(code) => Producer::Ruff,
        Some(_) if is_python => Producer::named("ty"),
        _ if is_rust => Producer::named("clippy"),
        _ => Producer::unnamed(),
    };
    let rule = match code {
        Some(code) => Some(code.to_owned()),
        None => lint(&head["message"], &block.join("\n"), lints),
    };
    let line = place["line"].parse().ok();
    let entry = CommonFinding {
        path: &place["path"],
        rule: rule.as_deref(),
        message: &head["message"],
        level: Some(&head["level"]),
        start: (line, place["column"].parse().ok()),
        ..CommonFinding::default()
    };
    let mut finding = producer.finding(entry, Column::Chars);
    finding.cell = place
        .name("cell")
        .and_then(|cell| cell.as_str().parse().ok());
    let label = block
        .iter()
        .find_map(|line| regex!(r"^\s*\|[ _|-]*\^+ (\S.*)").captures(line));
    if let Some(label) = label {
        finding.message.extend(["\n", label[1].trim_end()]);
    }
    let opening = format!("{} |", &place["line"]);
    let shown = block
        .iter()
        .find_map(|line| line.trim_start().strip_prefix(&opening));
    finding.quotes.extend(line.zip(shown.map(longest_word)));
    if is_rust {
        finding.url = rule.as_deref().map(clippy::url);
        if code.is_some() {
            finding.blocker = true;
            finding.kind = Kind::TypeCheck;
            finding.severity = Severity::Critical;
        }
    }
    finding
}

/// Clippy links each finding to its lint. rustc names a lint only at its first finding, so a later
/// one is known by having the same words.
fn lint(message: &str, notes: &str, lints: &mut HashMap<String, String>) -> Option<String> {
    if let Some(link) = regex!(r"rust-clippy/\S*index\.html#(\w+)").captures(notes) {
        return Some(format!("clippy::{}", &link[1]));
    }
    let wording = regex!(r"`[^`]*`|\band\b|s\b|\W")
        .replace_all(message, "")
        .into_owned();
    let note = regex!(r"= note: .*?`(?:#\[(?:warn|deny|forbid)\(([\w:]+)\)\]|-[WDF] ([\w:-]+))`");
    if let Some(note) = note.captures(notes) {
        let name = note.get(1).or(note.get(2))?.as_str().replace('-', "_");
        lints.insert(wording.clone(), name);
    }
    lints.get(&wording).cloned()
}
