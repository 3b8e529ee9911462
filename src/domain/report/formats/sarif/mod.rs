//! SARIF 2.1.0. A run should state its column unit; where it does not, its tool's name decides.

mod model;
mod write;

use std::{collections::HashMap, sync::Arc};

use regex::{bytes, regex};

use super::{go_text, ruff};
use crate::domain::report::producer::{self, CommonFinding, Producer};
use crate::domain::report::quirks::{self, Fixes};
use crate::domain::report::raw::{Position, RawEdits, RawFinding, RawFix, Report};
use crate::domain::report::reader::{JsonReader, Reader};
use crate::domain::signal::{Kind, Severity};
use crate::domain::text::escape::one_line;
use crate::domain::text::{Column, clip, count};
use model::{ArtifactLocation, Log, Message, Notification, Outcome, Region, Rule, Run};

pub use write::write;

pub const READER: Reader = Reader::Json(JsonReader::new(&[&["runs"]], read));

fn read(record: &str, report: &mut Report) -> serde_json::Result<()> {
    let log: Log = serde_json::from_str(record)?;
    if let Some(version) = log.version.filter(|version| !version.starts_with("2.1")) {
        let cause = format!("it is SARIF {version}, and fixdeck reads 2.1.0");
        return Err(serde::de::Error::custom(cause));
    }
    if log.runs.is_none() {
        report.fail("it holds no run, so its tool checked nothing");
    }
    for run in log.runs.iter().flatten() {
        RunReader::new(run).read(report);
    }
    Ok(())
}

struct RunReader<'a> {
    run: &'a Run,
    producer: Producer,
    /// `None` where the run does not say.
    unit: Option<fn(usize) -> Column>,
    fixes: Fixes,
    rules: HashMap<&'a str, &'a Rule>,
}

impl<'a> RunReader<'a> {
    fn new(run: &'a Run) -> Self {
        let components = run.tool.extensions.iter().chain([&run.tool.driver]);
        let unit = |kind: &String| {
            if kind.eq_ignore_ascii_case("unicodeCodePoints") {
                Column::Chars as fn(usize) -> Column
            } else {
                Column::Utf16
            }
        };
        let producer = Producer::named(&run.tool.driver.name);
        let mut unit = run.column_kind.as_ref().map(unit);
        let mut fixes = Fixes::AsTheFormatSays;
        let mut results = run.results.iter().flatten();
        // What fixdeck wrote bears each tool's name, and none of its faults.
        let is_ours = results.any(|result| result.properties.contains_key("fixdeck"));
        if let Some(quirks) = quirks::of(&producer.name())
            && !is_ours
        {
            fixes = quirks.fixes;
            if quirks.declares_wrong_unit {
                unit = None;
            }
        }
        Self {
            run,
            producer,
            unit,
            fixes,
            rules: components
                .flat_map(|component| &component.rules)
                .map(|rule| (rule.id.as_str(), rule))
                .collect(),
        }
    }

    fn read(&self, report: &mut Report) {
        let name = self.producer.name();
        let before = report.findings.len();
        let mut suppressed = 0;
        let mut helps = HashMap::new();
        for result in self.run.results.iter().flatten() {
            if result.is_suppressed() {
                suppressed += 1;
            } else if result.is_a_finding() {
                let rule = self.rule_of(result);
                let mut finding = self.finding(result, rule);
                finding.help = rule.and_then(|rule| {
                    let help = helps
                        .entry(&rule.id)
                        .or_insert_with(|| rule.help().map(Arc::from));
                    help.clone()
                });
                go_text::add(finding, report);
            }
        }
        report.asides += suppressed;
        if suppressed > 0 {
            let results = count(suppressed, "suppressed result");
            report
                .notes
                .push(format!("{results} of {name} passed over"));
        }
        for invocation in &self.run.invocations {
            let all = invocation.tool_configuration_notifications.iter();
            let errors = all
                .chain(&invocation.tool_execution_notifications)
                .filter(|note| {
                    note.level
                        .as_ref()
                        .is_some_and(|level| level.eq_ignore_ascii_case("error"))
                });
            for note in errors {
                self.notification(note, report);
            }
        }
        let failed = self
            .run
            .invocations
            .iter()
            .any(|run| run.execution_successful == Some(false));
        // ESLint says so of a file that it cannot parse.
        let is_explained = report.findings[before..].iter().any(|found| found.blocker);
        let may_have_no_list =
            quirks::of(&self.producer.name()).is_some_and(|quirks| quirks.omits_empty_results);
        if failed && !is_explained {
            report.fail(format!("{name} says in it that its run failed"));
        } else if self.run.results.is_none() && !may_have_no_list {
            report.fail(format!(
                "it has no list of results, so {name} checked nothing"
            ));
        }
    }

    fn notification(&self, note: &Notification, report: &mut Report) {
        let words = note.message.text.clone().unwrap_or_default();
        let Some(place) = note
            .locations
            .iter()
            .find_map(|at| at.physical_location.as_ref())
        else {
            let words = clip(&one_line(&words), 300);
            return report.fail(format!("{} failed: {words}", self.producer.name()));
        };
        let path = self.path(&place.artifact_location);
        // ESLint's JSON has a parse error as a finding.
        match (&self.producer, &place.region) {
            (Producer::Eslint, Some(region)) => {
                let entry = CommonFinding {
                    path: &path,
                    message: &words,
                    start: (region.start_line, region.start_column),
                    ..CommonFinding::default()
                };
                report
                    .findings
                    .push(self.producer.finding(entry, Column::Utf16));
            }
            _ => report.unread.push((path, words)),
        }
    }

    fn rule_of(&self, result: &Outcome) -> Option<&'a Rule> {
        let tool = &self.run.tool;
        let reference = result.rule.as_ref();
        let by_id = result.rule_id().and_then(|id| {
            // A rule's id may go on, after a slash, to name a part of the rule.
            self.rules
                .get(id)
                .or_else(|| self.rules.get(id.rsplit_once('/')?.0))
        });
        by_id.copied().or_else(|| {
            let component = match reference.and_then(|rule| rule.tool_component.as_ref()?.index) {
                Some(index) => nth(&tool.extensions, index)?,
                None => &tool.driver,
            };
            nth(&component.rules, result.rule_index.or(reference?.index)?)
        })
    }

    fn finding(&self, result: &Outcome, rule: Option<&Rule>) -> RawFinding {
        let place = result
            .locations
            .iter()
            .find_map(|at| at.physical_location.as_ref());
        let path = place
            .map(|place| self.path(&place.artifact_location))
            .unwrap_or_default();
        let id = result.rule_id().or(rule.map(|rule| rule.id.as_str()));
        let mut overrides = self
            .run
            .invocations
            .iter()
            .flat_map(|run| &run.rule_configuration_overrides);
        let overridden = overrides.find(|changed| {
            let indexed = changed
                .descriptor
                .index
                .and_then(|at| nth(&self.run.tool.driver.rules, at));
            changed
                .descriptor
                .id
                .as_deref()
                .or(indexed.map(|rule| rule.id.as_str()))
                == id
        });
        let configured = overridden
            .map(|changed| &changed.configuration)
            .or(rule.and_then(|rule| rule.default_configuration.as_ref()));
        let level = result
            .level
            .as_ref()
            .or(configured.and_then(|c| c.level.as_ref()));
        let entry = CommonFinding {
            path: &path,
            rule: id,
            message: &self.words(&result.message, rule),
            level: level.map(String::as_str),
            ..CommonFinding::default()
        };
        let mut finding = self.producer.finding(entry, Column::Utf16);
        let region = place.and_then(|place| place.region.as_ref());
        (finding.start, finding.end) =
            region.map_or((None, None), |at| self.span(at, &finding.rule));
        finding.url = rule.and_then(|rule| rule.help_uri.clone()).or(finding.url);
        finding.fix = self.fix(result, &finding);
        // Only a fix needs the proof, and some tools mask their snippets.
        let snippet = region.and_then(|region| {
            region
                .start_line
                .zip(region.snippet.as_ref()?.text.as_ref())
        });
        if let Some((line, text)) =
            snippet.filter(|(_, text)| finding.fix.is_some() && *text != "requires login")
        {
            finding
                .quotes
                .extend(text.lines().next().map(|first| (line, first.to_owned())));
        }
        rank(&mut finding, result, rule);
        match self.producer {
            Producer::Ruff if self.unit.is_none() => {
                finding.classify();
                ruff::join_rows(&mut finding);
            }
            // Its end line and end column do not belong together.
            Producer::Bandit if region.is_some_and(|at| at.end_line != at.start_line) => {
                finding.end = None
            }
            _ => {}
        }
        finding
    }

    fn words(&self, message: &Message, rule: Option<&Rule>) -> String {
        let by_id = || {
            let id = message.id.as_ref()?;
            let global = &self.run.tool.driver.global_message_strings;
            let own = rule.and_then(|rule| rule.message_strings.get(id));
            own.or(global.get(id))?.text.as_ref()
        };
        let summary = || rule?.short_description.as_ref()?.text.as_ref();
        let text = message
            .text
            .as_ref()
            .or_else(by_id)
            .or(message.markdown.as_ref())
            .or_else(summary);
        let fill = |found: &regex::Captures| match found.get(1) {
            None => found[0][..1].to_owned(),
            Some(index) => {
                let argument = index
                    .as_str()
                    .parse()
                    .ok()
                    .and_then(|at| nth(&message.arguments, at));
                argument.map_or(&found[0], String::as_str).to_owned()
            }
        };
        let text = text.map_or("", String::as_str);
        let text = if message.arguments.is_empty() {
            text.into()
        } else {
            regex!(r"\{\{|\}\}|\{(\d+)\}").replace_all(text, fill)
        };
        // `[words](1)` links to another of the result's locations.
        regex!(r"(^|\s)\[([^\]]+)\]\(\d+\)")
            .replace_all(&text, "$1$2")
            .into_owned()
    }

    fn path(&self, location: &ArtifactLocation) -> String {
        const MAX_BASES: usize = 16;
        let listed = location
            .index
            .and_then(|index| nth(&self.run.artifacts, index));
        let mut location = match listed.and_then(|artifact| artifact.location.as_ref()) {
            Some(listed) if location.uri.is_none() => listed,
            _ => location,
        };
        let mut uri = location.uri.clone().unwrap_or_default();
        for _ in 0..MAX_BASES {
            let base = location
                .uri_base_id
                .as_ref()
                .and_then(|id| self.run.original_uri_base_ids.get(id));
            if regex!(r"^(/|\w+:)").is_match(&uri) {
                break;
            }
            let Some(base) = base else {
                break;
            };
            if let Some(folder) = base.uri.as_ref().filter(|folder| !folder.is_empty()) {
                uri = format!("{}/{uri}", folder.strip_suffix('/').unwrap_or(folder));
            }
            location = base;
        }
        let path = regex!(r"(?i)^file:(//[^/]*)?(/([A-Za-z](:|%3A)))?").replace(&uri, "$3");
        let byte = |escape: &regex::bytes::Captures| {
            [u8::from_str_radix(&String::from_utf8_lossy(&escape[1]), 16).unwrap_or(b'%')]
        };
        let bytes = bytes::regex!("%([0-9A-Fa-f]{2})").replace_all(path.as_bytes(), byte);
        String::from_utf8_lossy(&bytes).into_owned()
    }

    fn at(&self, rule: &str, line: usize, column: Option<usize>) -> Option<Position> {
        match self.unit {
            Some(unit) => Producer::unnamed().at(rule, (Some(line), column), unit),
            None => self.producer.at(rule, (Some(line), column), Column::Near),
        }
    }

    /// An end of `None` is the end of the start's line.
    fn span(&self, region: &Region, rule: &str) -> (Option<Position>, Option<Position>) {
        let from = |start: Option<i64>, length: Option<usize>| {
            let start = usize::try_from(start?).ok()?;
            Some([start, start.checked_add(length.unwrap_or(0))?])
        };
        let unit = self.unit.unwrap_or(Column::Utf16);
        let [start, end] = if let Some(line) = region.start_line {
            let last = region.end_line.unwrap_or(line);
            let end = match region.end_column {
                None => Some(Position::At(last, Column::Near(usize::MAX))),
                column => self.at(rule, last, column),
            };
            return (self.at(rule, line, region.start_column.or(Some(1))), end);
        } else if let Some(ends) = from(region.char_offset, region.char_length) {
            ends.map(|at| Position::Offset(unit(at)))
        } else if let Some(ends) = from(region.byte_offset, region.byte_length) {
            ends.map(Position::Byte)
        } else {
            return (None, None);
        };
        (Some(start), Some(end))
    }

    /// Fixes are alternatives. The first that changes only the finding's file is taken.
    fn fix(&self, result: &Outcome, finding: &RawFinding) -> Option<RawFix> {
        result.fixes.iter().find_map(|fix| {
            let mut spans = Vec::new();
            for change in &fix.artifact_changes {
                if self.path(&change.artifact_location) != finding.path {
                    return None;
                }
                for part in &change.replacements {
                    let (start, end) = self.span(&part.deleted_region, &finding.rule);
                    let text = match &part.inserted_content {
                        Some(content) if content.binary.is_some() && content.text.is_none() => {
                            return None;
                        }
                        content => content.as_ref().and_then(|content| content.text.clone()),
                    };
                    spans.push((start?, end?, text.unwrap_or_default()));
                }
            }
            let words = fix
                .description
                .as_ref()
                .and_then(|words| words.text.clone());
            let mut raw = RawFix::unsafe_fix(words, spans)?;
            if self.fixes == Fixes::WholeLines
                && let RawEdits::Spans(spans) = raw.edits
            {
                raw.edits = RawEdits::InWholeLines(spans);
            }
            // SARIF has no word for it, but what fixdeck wrote says so.
            let safety = serde::Deserialize::deserialize(&fix.properties["fixdeck"]["safety"]);
            raw.safety = safety.unwrap_or(raw.safety);
            Some(raw)
        })
    }
}

/// An index of -1 means that there is none.
fn nth<T>(list: &[T], index: i64) -> Option<&T> {
    list.get(usize::try_from(index).ok()?)
}

/// Reads the properties that bandit, GitHub's code scanning and fixdeck itself give a meaning to.
fn rank(finding: &mut RawFinding, result: &Outcome, rule: Option<&Rule>) {
    let property = |name: &str| {
        let own = result.properties.get(name);
        own.or_else(|| rule?.properties.get(name))
    };
    let tags = property("tags").and_then(|tags| tags.as_array());
    let score = property("security-severity").and_then(|score| {
        score
            .as_f64()
            .or_else(|| score.as_str()?.trim().parse().ok())
    });
    let is_security = |tag: &serde_json::Value| {
        regex!(r"(?i)^(security$|cwe\b|external/cwe/)").is_match(tag.as_str().unwrap_or_default())
    };
    if score.is_some() || tags.is_some_and(|tags| tags.iter().any(is_security)) {
        finding.kind = Kind::Security;
    }
    let named = property("issue_severity").and_then(|level| level.as_str());
    finding.severity = match (named, score) {
        (Some(level), _) => producer::severity(level),
        (_, Some(9.0..)) => Severity::Critical,
        (_, Some(7.0..)) => Severity::High,
        (_, Some(4.0..)) => Severity::Medium,
        (_, Some(_)) => Severity::Low,
        _ => finding.severity,
    };
    let ours = property("fixdeck").and_then(|ours| serde::Deserialize::deserialize(ours).ok());
    if let Some(write::Rank { r#type, severity }) = ours {
        finding.kind = r#type;
        finding.severity = severity;
    }
}
