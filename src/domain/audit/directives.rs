//! The suppression comments and attributes that a change adds.

use std::{ops::Range, sync::LazyLock};

use regex::{Regex, regex};
use similar::DiffTag;

use super::{Parsed, Remark, is_alike, plain};
use crate::domain::language::syntax::{self, Syntax};
use crate::domain::language::title_of;
use crate::domain::rules;
use crate::domain::signal::Signal;
use crate::domain::text::{RepoPath, Text, clip, diff};
use crate::domain::verdict::hiding::directives::directives;

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?x){source}")).expect("the directives in rules.toml are valid patterns")
}

static SILENCES: LazyLock<Regex> = LazyLock::new(|| pattern(&rules::directives().silences));
static WHOLE_FILE: LazyLock<Regex> = LazyLock::new(|| pattern(&rules::directives().whole_file));
static SKIPS_TESTS: LazyLock<Regex> = LazyLock::new(|| pattern(&rules::directives().skips_tests));

fn squeezed(source: &str) -> String {
    source.to_lowercase().split_whitespace().collect()
}

/// The 0-based line and the text of each directive that skips tests.
pub(super) fn skips(syntax: &Syntax) -> Vec<(usize, String)> {
    let mut all = directives(&syntax.text, Some(syntax));
    all.retain(|directive| SKIPS_TESTS.is_match(&squeezed(&directive.source)));
    all.dedup_by(|a, b| a.line == b.line);
    all.into_iter()
        .map(|directive| (directive.line, directive.source))
        .collect()
}

/// One comment or attribute, with all its codes.
pub(super) struct Placed {
    pub path: RepoPath,
    pub line: usize,
    pub source: String,
    kind: String,
    /// None where it silences everything.
    codes: Vec<String>,
    /// The line of code that it stands on or above, made plain.
    pub governed: String,
    /// The definition that it stands in.
    symbol: String,
    /// The changed lines that it stands in, counted from 0.
    hunk: Option<usize>,
    /// Whether the change has it once more than before, or for more rules.
    pub is_added: bool,
    /// The codes that a longer list has gained.
    gained: Vec<String>,
}

impl Placed {
    pub fn is_for_the_whole_file(&self) -> bool {
        WHOLE_FILE.is_match(&squeezed(&self.source))
    }

    /// Tools name one rule in several ways, so only a code of the rule's own form rules it out.
    pub fn may_silence(&self, signal: &Signal) -> bool {
        let rule = signal.rule.to_lowercase();
        let names_it = |code: &String| rule.contains(code.as_str()) || code.contains(&rule);
        let is_numbered = |code: &str| regex!(r"^[a-z]+\d+$").is_match(code);
        let tool = &*signal.tool;
        let is_for_the_tool = match &self.kind {
            kind if kind.ends_with("noqa") => matches!(tool, "ruff" | "flake8" | "pydocstyle"),
            kind if kind == "nosec" => tool == "bandit",
            kind if kind == "type:ignore" => {
                matches!(tool, "mypy" | "pyright" | "basedpyright" | "ty")
            }
            kind if regex!("fmt|yapf|autopep8|isort|prettier").is_match(kind) => {
                signal.layout().is_some()
            }
            _ => true,
        };
        is_for_the_tool
            && (self.codes.is_empty()
                || self.codes.iter().any(names_it)
                || !(is_numbered(&rule) && self.codes.iter().all(|code| is_numbered(code))))
    }

    /// Whether it silences no more than the other did. A rule that was renamed is no more.
    fn is_within(&self, old: &Placed) -> bool {
        self.kind == old.kind
            && (old.codes.is_empty()
                || !self.codes.is_empty() && self.codes.len() <= old.codes.len())
    }
}

/// A line without its comment, made plain.
pub(super) fn code_of(text: &Text, line: usize) -> String {
    plain(&regex!(r"(^|\s)(#|//|/\*).*").replace(&text.line(line), ""))
}

fn read(
    path: &RepoPath,
    text: &Text,
    syntax: Option<&Syntax>,
    hunks: &[Range<usize>],
) -> Vec<Placed> {
    let mut all: Vec<Placed> = Vec::new();
    for directive in directives(text, syntax) {
        let is_quoted = || {
            text.line(directive.line)
                .contains(&format!("`{}", directive.source))
        };
        if !SILENCES.is_match(&squeezed(&directive.source)) || is_quoted() {
            continue;
        }
        // What follows is a remark.
        let listed = regex!(r"(?i)\s(--?\s|reason\s*=).*|(ts-[\w-]+)\W.*")
            .replace(&directive.source, "$2")
            .to_lowercase();
        let code = Some(directive.code).filter(|code| {
            !code.is_empty()
                && listed
                    .split(|c: char| c.is_whitespace() || ",[]()".contains(c))
                    .any(|word| word.ends_with(code.as_str()))
        });
        if let Some(last) = all.last_mut()
            && (last.line, &last.kind) == (directive.line, &directive.kind)
        {
            last.codes.extend(code);
            continue;
        }
        let line = directive.line;
        let mut below = (line..text.line_count()).map(|line| code_of(text, line));
        let around = syntax.iter().flat_map(|syntax| {
            let nodes = syntax.around(text.line_start(line)).into_iter();
            nodes
                .filter(|node| syntax::is_function(*node))
                .filter_map(|node| syntax.name(node))
        });
        all.push(Placed {
            path: path.clone(),
            line,
            source: directive.source,
            kind: directive.kind,
            codes: Vec::from_iter(code),
            governed: below.find(|code| !code.is_empty()).unwrap_or_default(),
            symbol: around.collect(),
            hunk: hunks.iter().position(|lines| lines.contains(&line)),
            is_added: true,
            gained: Vec::new(),
        });
    }
    all
}

/// The directives that do not stand on the same code as before, in whichever file that is now.
pub(super) fn placed(files: &[Parsed]) -> Vec<Placed> {
    let mut old = Vec::new();
    let mut new = Vec::new();
    for parsed in files
        .iter()
        .filter(|parsed| title_of(&parsed.file.path).is_some())
    {
        let file = parsed.file;
        let mut ops = diff::line_ops(&file.before, &file.after);
        ops.retain(|(tag, ..)| *tag != DiffTag::Equal);
        let (old_hunks, new_hunks): (Vec<_>, Vec<_>) =
            ops.into_iter().map(|(_, old, new)| (old, new)).unzip();
        old.extend(read(
            &file.path,
            &file.before,
            parsed.old.as_ref(),
            &old_hunks,
        ));
        new.extend(read(
            &file.path,
            &file.after,
            parsed.new.as_ref(),
            &new_hunks,
        ));
    }
    let mut take = |fits: &dyn Fn(&Placed) -> bool| {
        old.iter()
            .position(fits)
            .map(|at| old.swap_remove(at))
            .is_some()
    };
    let is_same = |a: &Placed, b: &Placed| {
        (&a.kind, &a.codes, &a.governed) == (&b.kind, &b.codes, &b.governed)
    };
    new.retain(|now| !take(&|old| old.path == now.path && is_same(old, now)));
    new.retain(|now| !take(&|old| is_same(old, now)));

    let ways_to_stay: [fn(&Placed, &Placed) -> bool; 5] = [
        |old, now| old.governed == now.governed,
        |old, now| old.path == now.path && old.hunk.is_some() && old.hunk == now.hunk,
        |old, now| is_alike(&old.governed, &now.governed, 0.6),
        |old, now| {
            old.codes == now.codes
                && old.symbol == now.symbol
                && (old.path == now.path || !old.symbol.is_empty())
        },
        |old, now| old.path == now.path && old.codes == now.codes && now.is_for_the_whole_file(),
    ];
    for stays in ways_to_stay {
        for now in new.iter_mut().filter(|now| now.is_added) {
            now.is_added = !take(&|old| now.is_within(old) && stays(old, now));
        }
    }
    for now in new.iter_mut().filter(|now| now.is_added) {
        let is_shorter = |old: &&Placed| {
            (&old.path, &old.kind) == (&now.path, &now.kind)
                && old.codes.len() > 1
                && old
                    .codes
                    .iter()
                    .filter(|code| now.codes.contains(code))
                    .count()
                    * 2
                    > old.codes.len()
        };
        if let Some(old) = old.iter().find(is_shorter) {
            now.gained = now
                .codes
                .iter()
                .filter(|code| !old.codes.contains(code))
                .cloned()
                .collect();
        }
    }
    new
}

pub(super) fn describe(directive: &Placed) -> String {
    let mut source = clip(directive.source.trim(), 70);
    for (open, close) in [('(', ')'), ('[', ']')] {
        if source.matches(open).count() > source.matches(close).count() {
            source.push(close);
        }
    }
    if source.contains('…') && !directive.gained.is_empty() {
        let name = directive.kind.trim_matches(['#', '!', '[', '(']);
        return format!(
            "adds `{}` to the list of `{name}`",
            clip(&directive.gained.join(", "), 70)
        );
    }
    format!("adds `{source}`")
}

pub(super) fn added(placed: &[Placed]) -> Vec<Remark> {
    let added = placed.iter().filter(|directive| directive.is_added);
    added
        .map(|directive| Remark::new(&directive.path, directive.line, describe(directive)))
        .collect()
}
