//! What pytest prints: the summary names the failures, and the sections above it place them.

use regex::{bytes, regex};

use crate::domain::report::raw::Report;
use crate::domain::report::reader::{Origin, Reader, TextReader, Turn, leave, text_lines};
use crate::domain::report::trace;
use crate::domain::signal::TestOutcome;

pub const READER: Reader = Reader::Text(TextReader {
    turn: Some(Turn::BeforeJson),
    read,
});

fn read(rest: &mut Vec<u8>, _: Origin, report: &mut Report) -> Result<bool, String> {
    let sign = bytes::regex!(
        r"= (FAILURES|ERRORS|short test summary info) =| (passed|skipped|warnings?) in \d+\.\d+s"
    );
    if !sign.is_match(rest) {
        return Ok(false);
    }
    let bytes = std::mem::take(rest);
    let text = String::from_utf8_lossy(&bytes);
    let totals = regex!(
        r"^=* ?\d+ (passed|failed|errors?|skipped|xfailed|deselected|warnings?)\b.* in \d+\.\d+s"
    );
    let progress = regex!(r"^(\S+\.py )?[.FEsxX]+\s+\[ *\d+%\]$");
    // Each section's title and text. `None` outside pytest's part of the log.
    let mut sections = Vec::<(&str, String)>::new();
    let mut part = None;
    let mut found = false;
    for whole in text_lines(&text) {
        let line = whole.trim_end();
        let inner = |pattern: &regex::Regex| Some(pattern.captures(line)?.get(1)?.as_str());
        if totals.is_match(line) {
            if let Some((title, _)) = sections.first() {
                return Err(format!(
                    "pytest's summary does not name {title}; run it with -rfE"
                ));
            }
            part = None;
            found = true;
        } else if let Some(banner) = inner(regex!(
            "^=+ (FAILURES|ERRORS|PASSES|short test summary info|warnings summary|test session \
             starts|slowest.*|tests coverage) =+$"
        )) {
            part = Some(banner);
        } else if part == Some("short test summary info") {
            found |= failure(line, &mut sections, report);
        } else if matches!(part, Some("FAILURES" | "ERRORS")) {
            match (inner(regex!("^_+ (.*[^_ ].*) _+$")), sections.last_mut()) {
                (Some(title), _) => sections.push((title, String::new())),
                (None, Some((_, section))) => section.extend([line, "\n"]),
                (None, None) => {}
            }
        } else if part.is_none() && !progress.is_match(line) {
            leave(rest, whole);
        }
    }
    if sections.is_empty() && !matches!(part, Some("FAILURES" | "ERRORS")) {
        Ok(found)
    } else {
        Err("pytest's output is cut off before the end of its summary".into())
    }
}

/// Reads a line of the summary, and takes its section.
fn failure(line: &str, sections: &mut Vec<(&str, String)>, report: &mut Report) -> bool {
    let named = regex!(r"^(FAILED|ERROR) (.+?\.\w+)(?:::([^\[ ]+)(\[.*?\])?)?(?: - (.*))?$");
    let Some(found) = named.captures(line) else {
        return false;
    };
    let group = |index| found.get(index).map_or("", |group| group.as_str());
    let path = group(2);
    let title = group(3).replace("::", ".") + group(4);
    let is_its = |(own, _): &(&str, String)| match (group(1), own.strip_prefix("ERROR ")) {
        ("FAILED", None) => *own == title || own.ends_with(&format!("] {title}")),
        ("ERROR", Some(own)) if title.is_empty() => own.ends_with(path),
        ("ERROR", Some(own)) => own.ends_with(&format!(" of {title}")),
        _ => false,
    };
    let section = sections
        .iter()
        .position(is_its)
        .map(|at| sections.remove(at).1);
    let section = section.unwrap_or_default();
    let message = section.lines().find_map(|line| line.strip_prefix("E  "));
    let message = message.map_or(group(5), str::trim);
    // Named as its JUnit XML names it.
    let module = path.trim_end_matches(".py").replace(['/', '\\'], ".");
    let test = match group(3).rsplit_once("::") {
        _ if title.is_empty() => module,
        Some((class, name)) => format!("{module}.{}::{name}{}", class.replace("::", "."), group(4)),
        None => format!("{module}::{title}"),
    };
    let line = trace::line_in(&section, path);
    report
        .findings
        .push(trace::failure("pytest", &test, message, path, line));
    report.add_test(test, TestOutcome::Failed, message.to_owned());
    true
}
