//! Which readers a report goes through. Each takes its own part and leaves the rest to the next,
//! so one CI log may hold the output of several tools.

use std::collections::{BTreeMap, BTreeSet};

use regex::regex;
use serde::{Deserialize, Serialize};

use super::formats::{cargo_test, lines, pydocstyle, pytest, rustfmt, unified};
use super::json::Records;
use super::{Report, saved, text_lines, xml};
use crate::domain::text::clip;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    /// Detected from the content, as a saved report's is.
    Auto,
    Ruff,
    Diff,
    Mypy,
    Pydocstyle,
    Bandit,
    Pylint,
    Eslint,
    Shellcheck,
    Clippy,
    Rustfmt,
    PipAudit,
    Psscriptanalyzer,
    Sarif,
    Rdjson,
    Checkstyle,
    Gitlab,
    /// `file:line:column: message` and its dialects, and GitHub annotations.
    #[serde(alias = "text", alias = "github", alias = "flake8", alias = "tsc")]
    Lines,
    Junit,
    Nunit,
    CargoTest,
    /// The tool rewrites the files, and the difference is its report.
    Rewrite,
    /// Nothing but the exit status is read.
    ExitCode,
}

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
        let (mut rest, mut report) = (saved::plain(bytes), Report::default());
        let mut known = xml::read(&mut rest, &mut report)?;
        known |= pytest::read(&mut rest, &mut report)?;
        known |= unified::read(&mut rest, true, &mut report)?;
        known |= rustfmt::read(&mut rest, &mut report)?;
        let records = Records::take(&mut rest, None)?;
        known |= records.found;
        known |= pydocstyle::read(&mut rest, &mut report)?;
        known |= lines::read(&mut rest, !known, &mut report);
        known |= pass_over(&rest, &mut report);
        if !records.found {
            compare_with_summary(&rest, &mut report);
        }
        Ok((known || report.skipped == 0).then_some(Self {
            first: Some(report),
            records,
        }))
    }

    /// The tools that it names, each with the codes of its rules.
    pub fn rules(&self) -> BTreeMap<String, BTreeSet<String>> {
        let mut rules = self.records.rules();
        for finding in self.first.iter().flat_map(|report| &report.findings) {
            let codes = rules.entry(finding.tool.to_string()).or_default();
            if !finding.blocker && regex!(r"^[A-Z]+\d+$").is_match(&finding.rule) {
                codes.insert(finding.rule.clone());
            }
        }
        rules
    }
}

/// Counts the lines that no reader took, and tells whether one of them says that all is well.
fn pass_over(rest: &[u8], report: &mut Report) -> bool {
    let clean = regex!(
        r"(?ix)^( all\ checks\ passed! | success:\ no\ issues.* | \d+\ files?\ (already\ formatted|(would\ be\ )?left\ unchanged\.?)
        | all\ matched\ files\ use\ prettier.* | no\ known\ vulnerabilities\ found | your\ code\ has\ been\ rated\ at\ 10\.00.* )$"
    );
    let chatter = regex!(
        r"(?x)^( (Checking|Compiling|Finished)\ .* | Found\ \d+\ errors?\b.* | \[\*\]\ \d+\ .* | No\ fixes\ available.* | Would\ fix\ \d+.*
        | \d+\ files?\ would\ be\ .* | \*{5,}\ Module\ .* | -{20,} | Your\ code\ has\ been\ rated.* | ✖\ \d+\ problems?.* | .*potentially\ fixable\ with.* | )$"
    );
    let mut says_clean = false;
    for line in text_lines(&String::from_utf8_lossy(rest)).map(str::trim) {
        let is_clean = clean.is_match(line);
        says_clean |= is_clean;
        report.skipped += usize::from(!is_clean && !chatter.is_match(line));
    }
    says_clean
}

/// Text has no end mark, but ruff and mypy count their findings.
fn compare_with_summary(rest: &[u8], report: &mut Report) {
    let said = regex!(r"(?m)^Found ([1-9]\d*) errors?(\.\s*$| in )");
    let said: usize = said
        .captures_iter(&String::from_utf8_lossy(rest))
        .filter_map(|found| found[1].parse::<u32>().ok())
        .map(|number| number as usize)
        .sum();
    if said > report.findings.len() && report.findings.is_empty() {
        // A summary is no report: its findings are elsewhere.
        report.skipped += 1;
    } else if said > report.findings.len() {
        report.notes.push(format!(
            "its summary counts {said} findings, but it holds only {}; part of it is missing",
            report.findings.len()
        ));
    }
}

impl Format {
    /// Reads what a tool that we ran has printed.
    pub fn read(self, mut rest: Vec<u8>, stderr: &str) -> Result<Reading, String> {
        let (mut report, mut records) = (Report::default(), Records::default());
        if self == Format::Auto {
            let start = clip(&String::from_utf8_lossy(&rest[..rest.len().min(200)]), 60);
            return Reading::detect(rest)?.ok_or(format!("no known format begins {start:?}"));
        }
        if self != Format::Diff {
            rest = saved::decoded(rest);
        }
        match self {
            Format::Auto | Format::ExitCode => rest.clear(),
            Format::Diff => drop(unified::read(&mut rest, false, &mut report)?),
            Format::Rustfmt => drop(rustfmt::read(&mut rest, &mut report)?),
            Format::Pydocstyle => drop(pydocstyle::read(&mut rest, &mut report)?),
            Format::Lines => drop(lines::read(&mut rest, true, &mut report)),
            Format::Junit | Format::Nunit | Format::Checkstyle => {
                if !xml::read(&mut rest, &mut report)? {
                    return Err("it holds no XML report".into());
                }
            }
            Format::CargoTest => {
                report = cargo_test::parse(&String::from_utf8_lossy(&rest), stderr);
                rest.clear();
            }
            Format::Rewrite => rest.clear(),
            _ => {
                records = Records::take(&mut rest, Some(self))?;
                let silent_when_clean = matches!(
                    self,
                    Format::Ruff
                        | Format::Mypy
                        | Format::Clippy
                        | Format::Rdjson
                        | Format::Psscriptanalyzer
                );
                if !records.found && !silent_when_clean {
                    return Err("it holds no JSON report".into());
                }
                // Older versions print a syntax error as text, even when asked for JSON.
                if self == Format::Mypy {
                    lines::read(&mut rest, false, &mut report);
                }
            }
        }
        pass_over(&rest, &mut report);
        report.unread.extend(self.unread_files(stderr));
        Ok(Reading {
            first: Some(report),
            records,
        })
    }

    /// The files that a tool says on stderr it could not read.
    fn unread_files(self, stderr: &str) -> Vec<(String, String)> {
        let (pattern, opening) = match self {
            Format::Diff => (
                regex!(
                    r"(?mR)^error: Failed to (?:parse|read) (.+?)(?::cell \d+)?(?::\d+:\d+)?: (.*)$"
                ),
                "",
            ),
            Format::Pydocstyle => (regex!(r"(?mR)^WARNING: Error in file (.+?): (.*)$"), ""),
            Format::Rewrite => (
                regex!(
                    r"(?mR)^(?:error: cannot (?:format|parse):? (.+?\.pyi?)\W+|\[error\] (.+?): \w*Error: )(.*)$"
                ),
                "cannot parse it: ",
            ),
            _ => return Vec::new(),
        };
        let failure = |found: regex::Captures| {
            let mut groups = found.iter().skip(1).flatten().map(|group| group.as_str());
            Some((
                groups.next()?.to_owned(),
                format!("{opening}{}", groups.next()?),
            ))
        };
        pattern.captures_iter(stderr).filter_map(failure).collect()
    }
}
