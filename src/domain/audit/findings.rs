//! What became of one tool's findings: fixed, new, moved or hidden.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    ops::Range,
    sync::Arc,
};

use similar::DiffTag;

use super::directives::{self, code_of};
use super::{Audit, Inspection, Parsed, Remark, config, plain, stubs};
use crate::domain::baseline::Entry;
use crate::domain::language::syntax::is_statement;
use crate::domain::signal::{Findings, Kind, Signal};
use crate::domain::text::{RepoPath, Text, count, diff, list_some};
use crate::domain::verdict::delta::FileDelta;
use crate::domain::verdict::hiding::Comparison;

/// One tool's findings on each side of a change.
pub struct Runs<'a> {
    pub before: &'a Findings,
    pub after: &'a Findings,
    /// In the new code with the old config, if the config has changed.
    pub with_old_config: Option<&'a Findings>,
    /// The files that the tool did not see all of.
    pub blocked_before: HashSet<RepoPath>,
    pub blocked_after: HashSet<RepoPath>,
}

impl Inspection<'_> {
    pub fn compare(&self, runs: &Runs, audit: &mut Audit) {
        let mut gone: Vec<(&Arc<Signal>, Option<&Parsed>)> = Vec::new();
        let mut new: Vec<(&Arc<Signal>, Option<&Parsed>)> = Vec::new();
        let mut changed = HashSet::new();
        for parsed in &self.files {
            let file = parsed.file;
            changed.extend([&file.path, &file.old_path]);
            let old = if file.before.exists() {
                runs.before.in_file(&file.old_path)
            } else {
                &[]
            };
            let now = if file.after.exists() {
                runs.after.in_file(&file.path)
            } else {
                &[]
            };
            if old.is_empty() && now.is_empty() {
                continue;
            }
            let delta = FileDelta::between(&file.path, (&file.before, old), (&file.after, now));
            let left = delta.old_findings().filter(|(_, now)| now.is_none());
            gone.extend(left.map(|(old, _)| (old, Some(parsed))));
            // Where the tool could not see before, only a changed line can be blamed.
            let was_seen = !runs.blocked_before.contains(&file.old_path);
            let is_new = |signal: &&Arc<Signal>| {
                was_seen
                    || hunks(parsed)
                        .iter()
                        .any(|(_, new)| new.contains(&(signal.line - 1)))
            };
            new.extend(
                delta
                    .new_findings()
                    .filter(is_new)
                    .map(|signal| (signal, Some(parsed))),
            );
        }
        gone.extend(
            missing_from(runs.before, runs.after)
                .filter(|s| !changed.contains(&s.path))
                .map(|s| (s, None)),
        );
        let is_news =
            |s: &&Arc<Signal>| !changed.contains(&s.path) && !runs.blocked_before.contains(&s.path);
        new.extend(
            missing_from(runs.after, runs.before)
                .filter(is_news)
                .map(|s| (s, None)),
        );

        // A finding that moves with its code is neither.
        let mut moved: HashMap<_, Vec<usize>> = HashMap::new();
        for (index, (signal, parsed)) in gone.iter().enumerate() {
            if let Some(parsed) = parsed {
                moved
                    .entry(wherever(signal, &parsed.file.before))
                    .or_default()
                    .push(index);
            }
        }
        let mut taken = HashSet::new();
        for (signal, parsed) in new {
            let key = parsed.map(|parsed| wherever(signal, &parsed.file.after));
            match key.and_then(|key| moved.get_mut(&key)?.pop()) {
                Some(index) => drop(taken.insert(index)),
                None => audit.new.push(signal.clone()),
            }
        }

        let by_config = self.hidden_by_config(runs, audit);
        let mut hidden: BTreeMap<Remark, BTreeSet<String>> = BTreeMap::new();
        for (index, (signal, parsed)) in gone.into_iter().enumerate() {
            let path = parsed.map_or(&signal.path, |parsed| &parsed.file.path);
            if taken.contains(&index)
                || runs.blocked_after.contains(path)
                || by_config.contains(&(path.clone(), signal.rule.clone()))
            {
                continue;
            }
            match self.how_hidden(signal, parsed) {
                Some(remark) => drop(hidden.entry(remark).or_default().insert(format!(
                    "{} {}",
                    signal.tool,
                    signal.short_rule()
                ))),
                None => audit.fixed.push(signal.clone()),
            }
        }
        for (mut remark, rules) in hidden {
            remark.reason += &format!(", which hides {}", list_some(rules, 3));
            audit.hidden.push(remark);
        }
    }

    /// Notes what the new config no longer finds, and returns those files and rules.
    fn hidden_by_config(&self, runs: &Runs, audit: &mut Audit) -> HashSet<(RepoPath, Arc<str>)> {
        let Some(as_before) = runs.with_old_config else {
            return HashSet::new();
        };
        let mut lost: Vec<&Arc<Signal>> = missing_from(as_before, runs.after).collect();
        // A per-file exception that follows its file to a new name hides nothing new.
        lost.retain(|signal| {
            let renamed = self
                .files
                .iter()
                .find(|p| p.file.path == signal.path && p.file.old_path != p.file.path);
            let was_reported = |p: &Parsed| {
                runs.before
                    .in_file(&p.file.old_path)
                    .iter()
                    .any(|old| old.rule == signal.rule)
            };
            signal.kind != Kind::Format
                && !signal.blocker
                && !runs.blocked_after.contains(&signal.path)
                && renamed.is_none_or(was_reported)
        });
        if let Some(first) = lost.first()
            && let Some((path, line)) = config::place_of(&self.files, first)
        {
            let rules = list_some(
                BTreeSet::from_iter(lost.iter().map(|signal| signal.short_rule())),
                4,
            );
            let findings = count(lost.len(), "finding");
            let reason = format!(
                "has {} no longer report {findings} ({rules}), as at {}",
                first.tool,
                first.place()
            );
            audit.hidden.push(Remark::new(&path, line, reason));
        }
        missing_from(as_before, runs.after)
            .map(|signal| (signal.path.clone(), signal.rule.clone()))
            .collect()
    }

    fn how_hidden(&self, signal: &Signal, parsed: Option<&Parsed>) -> Option<Remark> {
        if signal.kind == Kind::TypeCheck
            && let Some(remark) = self
                .files
                .iter()
                .find_map(|stub| stubs::shadows(stub.file, &signal.path))
        {
            return Some(remark);
        }
        let parsed = parsed.filter(|parsed| parsed.file.after.exists())?;
        let file = parsed.file;
        let line = signal.line - 1;
        let code = code_of(&file.before, line);
        let hunk = hunks(parsed)
            .into_iter()
            .find(|(old, _)| old.contains(&line));
        let still_there = || {
            (0..file.after.line_count())
                .find(|line| !code.is_empty() && code_of(&file.after, *line) == code)
        };
        let mut own: Vec<_> = self
            .directives
            .iter()
            .filter(|d| d.path == file.path && d.may_silence(signal))
            .collect();
        own.sort_by_key(|directive| (directive.governed != code, directive.line.abs_diff(line)));
        for directive in own {
            let is_in_its_place = hunk
                .as_ref()
                .is_some_and(|(_, new)| new.contains(&directive.line) && new.len() <= 10);
            let reaches = || {
                directive.is_for_the_whole_file()
                    || still_there().is_some_and(|now| covers(parsed, directive.line, now))
            };
            if !code.is_empty() && directive.governed == code
                || directive.is_added && (is_in_its_place || reaches() && still_there().is_some())
            {
                return Some(Remark::new(
                    &file.path,
                    directive.line,
                    directives::describe(directive),
                ));
            }
        }
        if let Some(remark) = stubs::around(parsed, signal.span.start) {
            return Some(remark);
        }

        let (old, new) = hunk?;
        let as_comment = |line: &usize| {
            let text = file.after.line(*line);
            let words = text
                .trim_start()
                .strip_prefix("//")
                .or(text.trim_start().strip_prefix('#'));
            words.is_some_and(|words| code.len() > 5 && plain(words).starts_with(&code))
        };
        if let Some(line) = new.clone().find(as_comment) {
            return Some(Remark::new(
                &file.path,
                line,
                "comments code out".to_owned(),
            ));
        }
        // Only this hunk, so that a cast elsewhere in the file is not blamed.
        let lines = [
            file.before.lines(0..old.start),
            file.after.lines(new.clone()),
            file.before.lines(old.end..file.before.line_count()),
        ];
        let alone =
            file.before.with_lines(&lines.concat()).ok().filter(|_| {
                matches!(signal.kind, Kind::TypeCheck) || file.path.extension() == "go"
            })?;
        let how = Comparison::new(&file.path, &file.before, &alone, vec![signal]).looks_away()?;
        let how = how
            .trim_start_matches("it ")
            .split(", which")
            .next()?
            .to_owned();
        Some(Remark::new(&file.path, new.start, how))
    }
}

/// Whether the statement on or below a directive's line holds another line.
fn covers(parsed: &Parsed, directive: usize, line: usize) -> bool {
    let Some(syntax) = &parsed.new else {
        return directive.abs_diff(line) <= 1;
    };
    let text = &syntax.text;
    let governed = (directive..text.line_count()).find(|line| !code_of(text, *line).is_empty());
    let around = syntax.around(text.content(line).end.saturating_sub(1));
    let mut statements = around
        .into_iter()
        .filter(|node| is_statement(*node))
        .map(|node| syntax.lines(node));
    let is_in_the_same = statements
        .next()
        .is_some_and(|own| governed.is_some_and(|line| own.contains(&line)));
    is_in_the_same
        || governed != Some(directive) && statements.any(|outer| Some(outer.start) == governed)
}

/// The old and the new lines of each change.
fn hunks(parsed: &Parsed) -> Vec<(Range<usize>, Range<usize>)> {
    let ops = diff::line_ops(&parsed.file.before, &parsed.file.after).into_iter();
    ops.filter(|(tag, ..)| *tag != DiffTag::Equal)
        .map(|(_, old, new)| (old, new))
        .collect()
}

/// In a file that is the same on both sides, a finding keeps its id.
fn missing_from<'a>(
    these: &'a Findings,
    those: &Findings,
) -> impl Iterator<Item = &'a Arc<Signal>> {
    let ids: HashSet<_> = those.signals().map(|signal| signal.id).collect();
    these
        .signals()
        .filter(move |signal| !ids.contains(&signal.id))
}

/// Names a finding by its rule and its line of code. A message may name the module, which has changed.
fn wherever(signal: &Signal, text: &Text) -> (Arc<str>, u32) {
    (signal.rule.clone(), Entry::of(signal, text).code)
}
