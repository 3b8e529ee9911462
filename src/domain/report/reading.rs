//! Which readers a report goes through. Each takes its own part and leaves the rest to the next,
//! so one CI log may hold the output of several tools.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::{bytes, regex};

use super::formats::{FORMATS, Format};
use super::raw::{Report, RulesByTool};
use super::reader::{Origin, Reader, Turn, XmlReader, text_lines};
use super::records::Records;
use super::{saved, xml};
use crate::domain::text::clip;

/// A report in parts. JSON is read a part at a time, and its bytes are freed as it goes.
#[derive(Default)]
pub struct Reading {
    first: Option<Report>,
    records: Records,
}

impl From<Report> for Reading {
    fn from(report: Report) -> Self {
        Self {
            first: Some(report),
            records: Records::default(),
        }
    }
}

impl Iterator for Reading {
    type Item = Result<Report, String>;

    fn next(&mut self) -> Option<Self::Item> {
        self.first.take().map(Ok).or_else(|| self.records.next())
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (
            0,
            Some(usize::from(self.first.is_some()) + self.records.len()),
        )
    }
}

impl Reading {
    /// Reads a saved report, whatever its format. `None` if no reader knows any part of it.
    pub fn detect(bytes: Vec<u8>) -> Result<Option<Self>, String> {
        let mut rest = saved::plain(bytes);
        let mut report = Report::default();
        let mut known = read_xml(&mut rest, &mut report)?;
        known = read_text(Turn::BeforeJson, known, &mut rest, &mut report)?;
        let records = Records::take(&mut rest, None)?;
        known = read_text(
            Turn::AfterJson,
            known || records.found,
            &mut rest,
            &mut report,
        )?;
        known |= pass_over(&rest, &mut report);
        if !records.found {
            compare_with_summary(&rest, &mut report);
        }
        if !known && report.skipped > 0 {
            return Ok(None);
        }
        Ok(Some(Self {
            first: Some(report),
            records,
        }))
    }

    /// Reads what a tool that we ran has printed.
    pub fn of_tool(format: Format, mut rest: Vec<u8>, stderr: &str) -> Result<Self, String> {
        if format == Format::Auto {
            let start = clip(&String::from_utf8_lossy(&rest[..rest.len().min(200)]), 60);
            return Self::detect(rest)?.ok_or(format!("no known format begins {start:?}"));
        }
        // A diff's bytes are the files' own.
        if format != Format::Diff {
            rest = saved::decoded(rest);
        }
        let mut report = Report::default();
        let mut records = Records::default();
        let mut origin = Origin {
            saved: false,
            alone: true,
            stderr,
        };
        match FORMATS.iter().find(|(name, _)| *name == Some(format)) {
            None => rest.clear(),
            Some((_, Reader::Text(reader))) => {
                (reader.read)(&mut rest, origin, &mut report)?;
            }
            Some((_, Reader::Xml(_))) => {
                if !read_xml(&mut rest, &mut report)? {
                    return Err("it holds no XML report".into());
                }
            }
            Some((_, Reader::Json(reader))) => {
                records = Records::take(&mut rest, Some(reader))?;
                if !records.found && !reader.silent_when_clean {
                    return Err("it holds no JSON report".into());
                }
                if let Some(read_rest) = reader.read_rest {
                    origin.alone = false;
                    read_rest(&mut rest, origin, &mut report)?;
                }
            }
        }
        pass_over(&rest, &mut report);
        Ok(Self {
            first: Some(report),
            records,
        })
    }

    /// The tools that it names, each with the codes of its rules.
    pub fn rules(&self) -> RulesByTool {
        let mut rules = self.records.rules();
        if let Some(report) = &self.first {
            report.list_rules(&mut rules);
        }
        rules
    }
}

/// Gives the readers of text their turn. `known` and the result tell whether any reader has taken a part.
fn read_text(
    turn: Turn,
    mut known: bool,
    rest: &mut Vec<u8>,
    report: &mut Report,
) -> Result<bool, String> {
    for (_, reader) in FORMATS {
        if let Reader::Text(reader) = reader
            && reader.turn == Some(turn)
        {
            let origin = Origin {
                saved: true,
                alone: !known,
                stderr: "",
            };
            known |= (reader.read)(rest, origin, report)?;
        }
    }
    Ok(known)
}

fn xml_readers() -> impl Iterator<Item = &'static XmlReader> {
    FORMATS.iter().filter_map(|(_, reader)| match reader {
        Reader::Xml(reader) => Some(reader),
        _ => None,
    })
}

/// Takes each XML report out of `rest`, and tells whether there was one.
fn read_xml(rest: &mut Vec<u8>, report: &mut Report) -> Result<bool, String> {
    static PATTERNS: LazyLock<[bytes::Regex; 2]> = LazyLock::new(|| {
        let roots = xml_readers().flat_map(|reader| reader.roots).join("|");
        let prolog = r"(?:\xef\xbb\xbf)?(?:[ \t]*<\?xml[^>]*>\s*(?:<[?!][^>]*>\s*)*)?";
        [
            format!("(?i-u)<({roots})"),
            format!(r"(?imR-u)^{prolog}<({roots})[\s>/]"),
        ]
        .map(|pattern| bytes::Regex::new(&pattern).expect("the roots are plain names"))
    });
    let [tag, root] = &*PATTERNS;
    // Searching for the tag alone is much quicker, and most reports have none.
    if !tag.is_match(rest) || !root.is_match(rest) {
        return Ok(false);
    }
    let bytes = std::mem::take(rest);
    let mut at = 0;
    let declared = bytes::regex!(r#"(?-u)<\?xml[^>]*encoding=["']([\w-]+)"#).captures(&bytes);
    let encoding = declared
        .and_then(|found| encoding_rs::Encoding::for_label(&found[1]))
        .filter(|encoding| encoding.is_ascii_compatible() && std::str::from_utf8(&bytes).is_err());
    let (text, _) = encoding
        .unwrap_or(encoding_rs::UTF_8)
        .decode_without_bom_handling(&bytes);
    while let Some(found) = root.captures_at(text.as_bytes(), at) {
        let [all, name] = [0, 1].map(|group| found.get(group).map_or(at, |group| group.start()));
        rest.extend_from_slice(&text.as_bytes()[at..all]);
        let (element, length) = xml::parse(&text[name - 1..])?;
        if let Some(reader) =
            xml_readers().find(|reader| reader.roots.contains(&element.name.as_str()))
        {
            (reader.read)(&element, report);
        }
        at = name - 1 + length;
    }
    rest.extend_from_slice(&text.as_bytes()[at..]);
    Ok(true)
}

/// Counts the lines that no reader took, and tells whether one of them says that all is well.
fn pass_over(rest: &[u8], report: &mut Report) -> bool {
    let clean = regex!(
        r"(?ix)^( all\ checks\ passed! | success:\ no\ issues.* | \d+\ files?\ (already\ formatted|(would\ be\ )?left\ unchanged\.?)
        | all\ matched\ files\ use\ prettier.* | no\ known\ vulnerabilities\ found | your\ code\ has\ been\ rated\ at\ 10\.00.*
        | 0\ issues\. | found\ 0\ warnings\ and\ 0\ errors\. | finished\ `?dev`?\ .*\ in\ .* )$"
    );
    let chatter = regex!(
        r"(?x)^( (Checking|Compiling|Finished)\ .* | Found\ \d+\ errors?\b.* | \[\*\]\ \d+\ .* | No\ fixes\ available.* | Would\ fix\ \d+.*
        | \d+\ files?\ would\ be\ .* | \*{5,}\ Module\ .* | -{20,} | Your\ code\ has\ been\ rated.* | ✖\ \d+\ problems?.* | .*potentially\ fixable\ with.*
        | Found\ \d+\ (diagnostics?|warnings?|infos?)\b.* | Checked\ \d+\ files?\ in\ .* | \d+\ problems? | \d+\ issues: | \*\ \w+:\ \d+ | )$"
    );
    let mut says_clean = false;
    for line in text_lines(&String::from_utf8_lossy(rest)).map(str::trim) {
        let is_clean = clean.is_match(line);
        says_clean |= is_clean;
        report.skipped += usize::from(!is_clean && !chatter.is_match(line));
    }
    says_clean
}

/// Text has no end mark, but many tools count their findings.
fn compare_with_summary(rest: &[u8], report: &mut Report) {
    let counts = regex!(
        r"(?mx)^ (?: Found\ (\d+)\ (?:error|warning|info)s?(?:\.\s*$|\ in\ ) | Found\ (\d+)\ diagnostics?\s*$
        | Found\ (\d+)\ warnings?\ and\ (\d+)\ errors?\. | (\d+)\ issues:\s*$ )"
    );
    let mut said = 0_usize;
    for found in counts.captures_iter(&String::from_utf8_lossy(rest)) {
        for number in found.iter().skip(1).flatten() {
            said += number.as_str().parse::<u32>().unwrap_or(0) as usize;
        }
    }
    if said > report.findings.len() && report.findings.is_empty() {
        // A summary is no report: its findings are elsewhere.
        report.skipped += 1;
    }
    if said > report.findings.len() {
        report.fail(format!(
            "its summary counts {said} findings, but it holds only {}; part of it is missing",
            report.findings.len()
        ));
    }
}
