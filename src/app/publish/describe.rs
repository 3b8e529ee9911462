//! The pull request's title and body: what was fixed, by what, and how it was checked. What is not
//! folded fits one screen.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use itertools::Itertools;
use regex::regex;

use super::summary::ChangeSummary;
use crate::app::baseline::shrink::Shrunk;
use crate::app::verify::final_check::FinalCheck;
use crate::domain::edit::{ChangeKind, FileEdit, SettingAction, Source};
use crate::domain::id::EditId;
use crate::domain::signal::{Kind, Signal};
use crate::domain::text::markdown::{self, code_span, plain_words, sanitize_line};
use crate::domain::text::secret::Masker;
use crate::domain::text::{clip, count, list_some};
use crate::domain::verdict::grade::Proof;
use crate::domain::verdict::{Evidence, Verdict};
use crate::infra::forge::MAX_BODY;

/// Our part of a body lies between these, so that what people write around it stays.
const START: &str = "<!-- fixdeck:start -->";
const END: &str = "<!-- fixdeck:end -->";
const TABLE: &str = "| Rule | Findings | By | Proof | Verdict |\n|---|--:|---|---|---|\n";
/// How many rules, and how many lines of any list, stand outside a fold.
const OPEN_ROWS: usize = 8;
const OPEN_LINES: usize = 3;
const MAX_FOLD_BYTES: usize = 2_500;

pub struct Row {
    /// One of its findings.
    pub signal: Arc<Signal>,
    pub kind: ChangeKind,
    pub credit: String,
    pub findings: usize,
    verdicts: BTreeMap<Option<Verdict>, usize>,
    proofs: BTreeMap<Proof, usize>,
    needs_reading: bool,
}

/// One row for each rule and author: the most severe type first, and in it the largest.
pub fn tally(edits: &[Arc<FileEdit>], evidence: &HashMap<EditId, Evidence>) -> Vec<Row> {
    let mut rows = BTreeMap::new();
    let mut seen = HashSet::new();
    for edit in edits.iter().filter(|edit| edit.plan.setting.is_none()) {
        for target in edit.targets.iter().filter(|target| seen.insert(target.id)) {
            let key = (target.tool.clone(), target.rule.clone(), edit.plan.credit());
            let row = rows.entry(key).or_insert_with(|| Row {
                signal: target.clone(),
                kind: ChangeKind::of(edit, target),
                credit: edit.plan.credit(),
                findings: 0,
                verdicts: BTreeMap::new(),
                proofs: BTreeMap::new(),
                needs_reading: false,
            });
            row.findings += 1;
            row.needs_reading |= !is_proven(edit, evidence);
            let evidence = evidence.get(&edit.id);
            if let Some(proof) = evidence.and_then(|evidence| evidence.proof) {
                *row.proofs.entry(proof).or_default() += 1;
            }
            let verdict = evidence.map(|evidence| evidence.verdict);
            *row.verdicts.entry(verdict).or_default() += 1;
        }
    }
    let mut rows: Vec<Row> = rows.into_values().collect();
    rows.sort_by_key(|row| (row.signal.kind, Reverse(row.findings)));
    rows
}

fn is_proven(edit: &FileEdit, evidence: &HashMap<EditId, Evidence>) -> bool {
    let evidence = evidence.get(&edit.id);
    evidence.is_some_and(|evidence| evidence.proves(edit))
}

/// A rule's name and its code, with `quote` around the code: "unused import (ruff F401)".
pub fn rule_in_words(signal: &Signal, quote: impl FnOnce(&str) -> String) -> String {
    let name = plain_words(&signal.rule_name());
    let tool = &signal.tool;
    if signal.kind == Kind::Format {
        return format!("formatting ({})", quote(tool));
    }
    let code = quote(&format!("{tool} {}", signal.short_rule()));
    if name.is_empty() {
        code
    } else {
        format!("{name} ({code})")
    }
}

/// What the config edits among these do, each once, with the baseline last.
pub fn settings(edits: &[Arc<FileEdit>]) -> Vec<String> {
    let mut all: Vec<_> = edits
        .iter()
        .filter_map(|edit| edit.plan.setting.as_ref())
        .collect();
    all.sort_by_key(|setting| setting.action == SettingAction::Baseline);
    all.iter()
        .map(|setting| setting.describe())
        .unique()
        .collect()
}

/// `rule` is the one that a part of a split is for.
pub fn title(edits: &[Arc<FileEdit>], files: usize, rule: Option<&Signal>) -> String {
    if let Some(setting) = settings(edits).first() {
        let mut others = edits.to_vec();
        others.retain(|edit| edit.plan.setting.is_none());
        let rest = ChangeSummary::of(&others).as_order().to_lowercase();
        return sanitize_line(format!("{setting}; {rest}").trim_end_matches([';', ' ']));
    }
    let targets = || edits.iter().flat_map(|edit| &edit.targets);
    let tools: BTreeSet<&str> = targets().map(|target| &*target.tool).collect();
    let mut about = list_some(tools.iter().map(|tool| clip(tool, 30)), 3);
    if let Some(first) = targets().next()
        && first.is_finding()
        && first.kind != Kind::Format
        && targets().all(|target| (&target.tool, &target.rule) == (&first.tool, &first.rule))
    {
        about = format!("{about}: {}", plain_words(&first.rule_name()));
    } else if let Some(lead) = rule.filter(|lead| lead.is_finding() && lead.kind != Kind::Format) {
        about = format!(
            "{}: {}, with follow-ups",
            lead.tool,
            plain_words(&lead.rule_name())
        );
    }
    let about = about.trim_end_matches([':', ' ']);
    sanitize_line(&format!(
        "{} in {} ({about})",
        ChangeSummary::of(edits).as_order(),
        count(files, "file")
    ))
}

pub struct Facts<'a> {
    pub edits: &'a [Arc<FileEdit>],
    pub evidence: &'a HashMap<EditId, Evidence>,
    pub clean_ups: &'a [Arc<Signal>],
    pub files: usize,
    pub check: Option<&'a FinalCheck>,
    pub notes: &'a [String],
    pub baseline: &'a Shrunk,
    /// What sets it apart, if it is one of several pull requests.
    pub part: Option<&'a str>,
}

pub fn body(facts: &Facts, masker: &mut Masker) -> String {
    let mut body = Body {
        text: String::new(),
        masker,
    };
    let done = ChangeSummary::of(facts.edits).as_report();
    let files = count(facts.files, "file");
    let all = facts.edits.len();
    let proven = facts
        .edits
        .iter()
        .filter(|edit| is_proven(edit, facts.evidence));
    let reading = match proven.count() {
        0 => String::new(),
        proven if proven == all => " Every edit is proven.".to_owned(),
        proven => format!(" Proven: {proven} of {all} edits; the rest are listed first."),
    };
    body.text += &format!("{START}\n{done} in {files}.{reading}\n");
    for note in facts.notes {
        let note = body.quote(note);
        body.text += &format!("\n**Note:** {note}\n");
    }
    body.scope(facts);
    body.rules(facts);
    body.final_check(facts.check);
    body.doubts(facts);
    body.every_edit(facts);
    body.text + END
}

struct Body<'a> {
    text: String,
    masker: &'a mut Masker,
}

impl Body<'_> {
    fn quote(&mut self, outside_text: &str) -> String {
        code_span(&clip(&self.masker.mask(outside_text), 200))
    }

    fn rule(&mut self, signal: &Signal) -> String {
        // A secret must be masked before the name is made of the message.
        let masked = Signal {
            message: self.masker.mask(&signal.message),
            ..signal.clone()
        };
        rule_in_words(&masked, |code| self.quote(code))
    }

    /// What it changes besides code, and how it stands to other pull requests.
    fn scope(&mut self, facts: &Facts) {
        let mut lines = Vec::new();
        if let Some(part) = facts.part {
            let part = self.quote(part);
            lines.push(format!(
                "- This is the part for {part} of a series, which merges in any order."
            ));
        }
        for setting in settings(facts.edits) {
            lines.push(self.item(&setting));
        }
        let Shrunk { removed, added, .. } = *facts.baseline;
        if removed > 0 {
            lines.push(format!("- The baseline loses {}.", count(removed, "entry")));
        }
        if added > 0 {
            let entries = count(added, "entry");
            lines.push(format!(
                "- The baseline gains {entries}, which only `fixdeck scan --check` lets through."
            ));
        }
        if !lines.is_empty() {
            self.text += &format!("\n{}\n", lines.join("\n"));
        }
    }

    fn rules(&mut self, facts: &Facts) {
        let mut rows = Vec::new();
        let mut tallied = tally(facts.edits, facts.evidence);
        tallied.sort_by_key(|row| !row.needs_reading);
        for row in tallied {
            let mut verdicts = Vec::new();
            for (verdict, number) in &row.verdicts {
                let label = match row.kind {
                    ChangeKind::Suppression => "suppressed on purpose",
                    _ => verdict.map_or("not checked alone", Verdict::label),
                };
                verdicts.push(format!("{number} {label}"));
            }
            let mut proofs = Vec::new();
            for (proof, number) in row.proofs.iter().rev() {
                if *number == row.findings {
                    proofs.push(proof.label().to_owned());
                } else {
                    proofs.push(format!("{number} {}", proof.label()));
                }
            }
            if proofs.is_empty() {
                proofs.push("none".to_owned());
            }
            let rule = self.rule(&row.signal);
            let credit = self.quote(&row.credit);
            rows.push(format!(
                "| {rule} | {} | {credit} | {} | {} |",
                row.findings,
                proofs.join(", "),
                verdicts.join(", ")
            ));
        }
        let folded = rows.split_off(rows.len().min(OPEN_ROWS));
        if !rows.is_empty() {
            self.text += &format!("\n{TABLE}{}\n", rows.join("\n"));
        }
        self.fold(&count(folded.len(), "more row"), TABLE, &folded);

        let rules: BTreeSet<String> = facts
            .clean_ups
            .iter()
            .map(|signal| self.rule(signal))
            .collect();
        if !rules.is_empty() {
            self.text += &format!(
                "\nWith the clean-up that they need: {}.\n",
                list_some(rules, 4)
            );
        }
    }

    fn final_check(&mut self, check: Option<&FinalCheck>) {
        let Some(check) = check else {
            self.text += "\nThe final check is running.\n";
            return;
        };
        let lines: Vec<String> = check.lines().iter().map(|line| self.item(line)).collect();
        self.text += &format!("\n### Checked on this exact tree\n{}\n", lines.join("\n"));
        let faults = check
            .faults
            .iter()
            .map(|fault| self.item(&fault.message))
            .collect();
        self.list("The check failed", faults);
        let new = check
            .new
            .iter()
            .map(|signal| self.item(&signal.describe()))
            .collect();
        self.list("New findings", new);
    }

    /// Our own plain sentences stand as they are.
    fn item(&mut self, line: &str) -> String {
        let is_plain = regex!(r"^[A-Za-z][A-Za-z\d ,:;()]*$").is_match(line);
        if is_plain && self.masker.mask(line) == line {
            format!("- {}", clip(line, 200))
        } else {
            format!("- {}", self.quote(line))
        }
    }

    fn doubts(&mut self, facts: &Facts) {
        let mut lines = Vec::new();
        for edit in facts
            .edits
            .iter()
            .filter(|edit| !edit.is_suppression() && edit.plan.setting.is_none())
        {
            let Some(evidence) = facts.evidence.get(&edit.id) else {
                continue;
            };
            let verdict = evidence.verdict.label();
            let mut said = Vec::from_iter(
                evidence
                    .reason
                    .iter()
                    .map(|reason| format!("{verdict}: {reason}")),
            );
            said.extend(evidence.warnings.iter().cloned());
            if !said.is_empty() {
                let place = self.quote(&edit.first_target().place());
                lines.push(format!("- {place} {}", self.quote(&said.join("; "))));
            }
        }
        self.list("Worth a closer look", lines);
    }

    /// Those that need reading come first, and among them those that no tool wrote.
    fn every_edit(&mut self, facts: &Facts) {
        let mut edits: Vec<&Arc<FileEdit>> = facts.edits.iter().collect();
        edits.sort_by_key(|edit| {
            (
                is_proven(edit, facts.evidence),
                edit.plan.source == Source::Tool,
            )
        });
        let mut lines = Vec::new();
        for edit in edits {
            let place = self.quote(&format!(
                "{} {}",
                edit.first_target().place(),
                edit.first_target().rule
            ));
            let mut line = format!("- {place} {}", self.quote(&edit.plan.summary));
            if let Some(evidence) = facts.evidence.get(&edit.id) {
                line += &format!(" {}", evidence.label());
                if !evidence.untested.is_empty() {
                    line += ", with lines that no test runs";
                }
            }
            lines.push(line);
        }
        let mut opening = "An edit is *verified* when the real tools, run on the \
            edited text, no longer report its finding, and report nothing new that has no safe \
            fix. It is *proven* when it also has no warning, and leaves the code the same, changes \
            only annotations, or is run by passing tests.\n\n"
            .to_owned();
        if facts.edits.iter().any(|edit| edit.is_suppression()) {
            opening += "A *suppression* fixes nothing: it silences a finding on purpose, with the tool's own comment.\n\n";
        }
        self.fold("Every edit", &opening, &lines);
    }

    /// A heading, its first lines, and the others in a fold.
    fn list(&mut self, heading: &str, mut lines: Vec<String>) {
        if !lines.is_empty() {
            let folded = lines.split_off(lines.len().min(OPEN_LINES));
            self.text += &format!("\n### {heading}\n{}\n", lines.join("\n"));
            self.fold(&format!("{} more", folded.len()), "", &folded);
        }
    }

    fn fold(&mut self, summary: &str, opening: &str, lines: &[String]) {
        if lines.is_empty() {
            return;
        }
        let mut content = String::new();
        for (index, line) in lines.iter().enumerate() {
            if content.len() + line.len() > MAX_FOLD_BYTES {
                let left = lines.len() - index;
                content += &format!(
                    "\n…and {left} more, left out to keep within the size limit. The diff has them all.\n"
                );
                break;
            }
            content += line;
            content.push('\n');
        }
        let content = format!("{opening}{}", content.trim_end_matches('\n'));
        self.text += &format!("\n{}\n", markdown::folded(summary, &content));
    }
}

/// A body that people may have added to, with our part replaced.
pub fn merged(existing: &str, ours: &str) -> String {
    let around = existing
        .split_once(START)
        .and_then(|(above, rest)| Some((above.to_owned(), rest.split_once(END)?.1)));
    let (above, below) =
        around.unwrap_or_else(|| (format!("{existing}\n\n").trim_start().to_owned(), ""));
    let room = MAX_BODY.saturating_sub(above.chars().count() + below.chars().count());
    let short =
        format!("{START}\nSee the commits: there is no room here for the list of fixes.\n{END}");
    format!(
        "{above}{}{below}",
        if ours.chars().count() <= room {
            ours
        } else {
            &short
        }
    )
}
