//! Biome's default text: a ruled heading with the place and the rule, then the message and advice.

use regex::{bytes, regex};

use super::biome;
use crate::domain::report::producer::{CommonFinding, Producer};
use crate::domain::report::raw::{RawFinding, Report};
use crate::domain::report::reader::{
    Origin, Reader, TextReader, Turn, leave, longest_word, take_if, text_lines,
};
use crate::domain::text::Column;

pub const READER: Reader = Reader::Text(TextReader {
    turn: Some(Turn::BeforeJson),
    read,
});

pub struct Entry {
    pub finding: RawFinding,
    /// What its fix does, and whether that is safe.
    pub fix: Option<(String, bool)>,
}

fn read(rest: &mut Vec<u8>, _: Origin, report: &mut Report) -> Result<bool, String> {
    let sign = bytes::regex!(
        r"(?m)^\S.* ━━━+\s+[×✖!⚠iℹ] |^Checked [1-9]\d* files? in \S+ No fixes applied"
    );
    let Some(text) = take_if(rest, sign) else {
        return Ok(false);
    };
    for entry in entries(&text, rest) {
        biome::add(entry.finding, report);
    }
    if let Some(hidden) = regex!(r"Diagnostics not shown: (\d+)").captures(&text) {
        report.fail(biome::cut_short(&hidden[1]));
    }
    Ok(true)
}

/// Lines that are none of Biome's go to `rest`.
pub fn entries(text: &str, rest: &mut Vec<u8>) -> Vec<Entry> {
    let heading = regex!(
        r"^(?:(?<path>\S.*?)(?::(?<line>\d+):(?<column>\d+))? )?(?<rule>[a-z][\w/]*)(?: +[A-Z]+)* +━+\s*$"
    );
    let mut entries = Vec::new();
    let mut lines = text_lines(text).peekable();
    while let Some(line) = lines.next() {
        let Some(head) = heading.captures(line) else {
            leave(rest, line);
            continue;
        };
        let mut block = String::new();
        while let Some(line) = lines.next_if(|line| line.is_empty() || line.starts_with("  ")) {
            block.extend([line, "\n"]);
        }
        let Some(first) = regex!(r"(?m)^  ([×✖!⚠iℹ]) (.*)").captures(&block) else {
            continue;
        };
        // The last word on a run only repeats that it has findings.
        if regex!(r"^Some \w+ were emitted").is_match(&first[2]) {
            continue;
        }
        let number = |name: &str| head.name(name)?.as_str().parse().ok();
        let entry = CommonFinding {
            path: head.name("path").map_or("", |path| path.as_str()),
            rule: Some(&head["rule"]),
            message: &first[2],
            level: Some(match &first[1] {
                "×" | "✖" => "error",
                _ => "warning",
            }),
            start: (number("line"), number("column")),
            ..CommonFinding::default()
        };
        let mut finding = Producer::named("biome").finding(entry, Column::Chars);
        if let Some(shown) = regex!(r"(?m)^ +> +(\d+) │(.*)").captures(&block)
            && let Ok(line) = shown[1].parse()
        {
            finding.quotes.push((line, longest_word(&shown[2])));
        }
        let fix = regex!(r"(?m)^  [iℹ] (Safe|Unsafe) fix: (.*)").captures(&block);
        let fix = fix.map(|fix| (fix[2].trim().to_owned(), &fix[1] == "Safe"));
        entries.push(Entry { finding, fix });
    }
    entries
}
