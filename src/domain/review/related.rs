//! The code outside a diff that a reviewer would open: who uses what changed, and what the new lines use.

use std::ops::Range;

use itertools::Itertools;

use super::declarations::{self, Altered, Risk};
use super::diff::FileStatus;
use super::{Change, ChangedFile};
use crate::domain::language::Language;
use crate::domain::language::syntax::{self, Syntax};
use crate::domain::names::{Sources, has_word, occurrences};
use crate::domain::text::{RepoPath, Text, count};

const MAX_NAMES: usize = 60;
/// For one name.
const MAX_FILES: usize = 6;
const MAX_PLACES_IN_A_FILE: usize = 3;
/// A longer function is shown only around the place.
const MAX_LINES: usize = 25;
const AROUND: usize = 4;

#[derive(Clone, Debug)]
pub struct Excerpt {
    /// The changed file that it bears on.
    pub about: RepoPath,
    pub path: RepoPath,
    pub text: Text,
    /// 0-based.
    pub lines: Range<usize>,
    /// "uses `name`", or "defines `name`".
    pub reason: String,
}

/// A name that the change alters, in the file that had it.
struct Wanted {
    altered: Altered,
    about: RepoPath,
    home: RepoPath,
}

#[derive(Default)]
pub struct Search {
    wanted: Vec<Wanted>,
    used: Vec<(RepoPath, String)>,
}

/// The excerpts, the most telling first, and what there is more of.
#[derive(Default)]
pub struct Found {
    pub excerpts: Vec<Excerpt>,
    pub more: Vec<String>,
}

/// Whether code in one file can use names of the other's.
fn is_alike(a: &RepoPath, b: &RepoPath) -> bool {
    let family =
        |path| Language::of(path).map(|language| (language.coverage_tool, language.line_comment));
    family(a).is_some() && family(a) == family(b)
}

/// The word by which other files name this one.
fn module_word(path: &RepoPath) -> &str {
    let stem = path.file_name().split('.').next().unwrap_or_default();
    if matches!(stem, "index" | "mod" | "lib" | "__init__") || path.extension() == "go" {
        return path
            .folder()
            .trim_end_matches("/src")
            .rsplit('/')
            .next()
            .unwrap_or_default();
    }
    stem
}

fn names_module(text: &Text, path: &RepoPath) -> bool {
    let word = module_word(path);
    !word.is_empty() && has_word(text, word)
}

impl Search {
    pub fn for_change(change: &Change) -> Self {
        let mut search = Self::default();
        for file in change.files.iter().chain(&change.gone) {
            search.add(file);
        }
        search
            .wanted
            .sort_by_key(|it| (it.altered.risk, it.altered.owner.is_some()));
        search
    }

    fn add(&mut self, file: &ChangedFile) {
        let about = file.path();
        let home = file.diff.old_path.as_ref().unwrap_or(about);
        if Language::of(home).is_none() {
            return;
        }
        self.used.extend(
            declarations::used(&file.hunks)
                .into_iter()
                .map(|name| (about.clone(), name)),
        );
        let is_deleted = file.diff.status == FileStatus::Deleted;
        let mut altered = Vec::new();
        if file.diff.status != FileStatus::Added
            && let Some(before) = file
                .before()
                .and_then(|before| Syntax::parse(home, &before))
        {
            let after = if is_deleted {
                None
            } else {
                before.with_text(&file.text)
            };
            altered = declarations::altered(&before, after.as_ref(), &file.diff.hunks);
        }
        if (is_deleted || home != about) && !module_word(home).is_empty() {
            altered.push(Altered {
                risk: Risk::Removed,
                name: module_word(home).to_owned(),
                owner: None,
            });
        }
        altered.sort();
        for altered in altered
            .into_iter()
            .unique_by(|it| (it.name.clone(), it.owner.clone()))
        {
            self.wanted.push(Wanted {
                altered,
                about: about.clone(),
                home: home.clone(),
            });
        }
    }

    pub fn is_empty(&self) -> bool {
        self.wanted.is_empty() && self.used.is_empty()
    }

    /// Whether the search has to read this file.
    pub fn reads(&self, path: &RepoPath) -> bool {
        let homes = self
            .wanted
            .iter()
            .map(|it| &it.home)
            .chain(self.used.iter().map(|(path, _)| path));
        homes.dedup().any(|home| is_alike(home, path))
    }

    pub fn run(&self, change: &Change, sources: &Sources) -> Found {
        let mut found = Found::default();
        // Every name gets its first place before any gets a second.
        let mut ranked = Vec::new();
        for wanted in self.wanted.iter().take(MAX_NAMES) {
            let uses = uses(wanted, change, sources, &mut found.more);
            let risk = wanted.altered.risk;
            ranked.extend(
                uses.into_iter()
                    .enumerate()
                    .map(|(nth, it)| (nth + risk as usize, it)),
            );
        }
        if let Some(more @ 1..) = self.wanted.len().checked_sub(MAX_NAMES) {
            found
                .more
                .push(format!("the uses of {}", count(more, "more name")));
        }
        for (about, name) in self.used.iter().take(3 * MAX_NAMES) {
            ranked.extend(
                definition(about, name, change, sources).map(|it| (Risk::Body as usize, it)),
            );
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        for (_, excerpt) in ranked {
            let covers = |known: &Excerpt| {
                (&known.about, &known.path) == (&excerpt.about, &excerpt.path)
                    && known.lines.start <= excerpt.lines.start
                    && excerpt.lines.end <= known.lines.end
            };
            if !found.excerpts.iter().any(covers) {
                found.excerpts.push(excerpt);
            }
        }
        found
    }
}

fn is_in_the_diff(change: &Change, path: &RepoPath, line: usize) -> bool {
    change
        .files
        .iter()
        .any(|file| file.path() == path && file.shows(&(line + 1..=line + 1)))
}

fn uses(
    wanted: &Wanted,
    change: &Change,
    sources: &Sources,
    more: &mut Vec<String>,
) -> Vec<Excerpt> {
    let Altered { name, owner, .. } = &wanted.altered;
    let home = &wanted.home;
    // No types are known, so a plain word such as `get` counts only near its owner.
    let is_telling = name.len() > 7
        || name.trim_matches('_').contains('_')
        || name.chars().skip(1).any(char::is_uppercase);
    let mut files = Vec::new();
    for (path, text) in sources
        .mentioning(name)
        .filter(|(path, _)| is_alike(home, path))
    {
        let is_near = path == home
            || names_module(text, home)
            || owner.as_ref().is_some_and(|owner| has_word(text, owner));
        files.push((!is_near, path.as_str().contains("test"), path == home, path));
    }
    if owner.is_some() && !is_telling && files.len() > MAX_FILES {
        files.retain(|(is_far, ..)| !is_far);
    }
    files.sort();
    if let Some(left @ 1..) = files.len().checked_sub(MAX_FILES) {
        more.push(format!("{} with `{name}`", count(left, "more file")));
    }
    let mut ranked = Vec::new();
    for (is_far, .., path) in files.into_iter().take(MAX_FILES) {
        let Some(syntax) = sources.parse(path) else {
            continue;
        };
        let has_its_own = || {
            declarations::declarations(&syntax)
                .iter()
                .any(|it| it.name == *name && it.owner.is_none() && it.node.kind() != "impl_item")
        };
        if is_far && owner.is_none() && has_its_own() {
            continue;
        }
        let mut places = occurrences(&syntax, name);
        places.retain(|(at, node)| {
            !syntax::is_comment(*node) && !is_in_the_diff(change, path, syntax.text.line_of(*at))
        });
        places.sort_by_key(|(_, node)| {
            (
                node.kind().starts_with("string"),
                syntax::ancestors(*node).any(syntax::is_import),
            )
        });
        let windows = places
            .into_iter()
            .map(|(at, _)| window(&syntax, at))
            .unique();
        for (nth, lines) in windows.take(MAX_PLACES_IN_A_FILE).enumerate() {
            let excerpt = Excerpt {
                about: wanted.about.clone(),
                path: path.clone(),
                text: syntax.text.clone(),
                lines,
                reason: format!("uses `{name}`"),
            };
            ranked.push((nth, excerpt));
        }
    }
    ranked.sort_by_key(|(nth, _)| *nth);
    ranked.into_iter().map(|(_, excerpt)| excerpt).collect()
}

/// The function around a place if that is short, an import alone, and else a few lines.
fn window(syntax: &Syntax, at: usize) -> Range<usize> {
    let whole = syntax
        .around(at)
        .into_iter()
        .find(|node| syntax::is_function(*node) || syntax::is_import(*node));
    let line = syntax.text.line_of(at);
    match whole.map(|node| syntax.lines(node)) {
        Some(lines) if lines.len() <= MAX_LINES => lines,
        _ => line.saturating_sub(AROUND)..(line + AROUND + 1).min(syntax.text.line_count()),
    }
}

/// In the changed file itself, or in one that it names, or in the only one that defines the name.
fn definition(about: &RepoPath, name: &str, change: &Change, sources: &Sources) -> Option<Excerpt> {
    let user = sources.files.get(about)?;
    let declares = format!(
        r"(?m-u)(\b(def|class|fn|function|func|struct|enum|trait|interface|type|const|static) (\(.*\) )?|^(?:export )?){name}\b\s*[(<:={{\w]"
    );
    let declares = regex::bytes::Regex::new(&declares).ok()?;
    let mut homes: Vec<&RepoPath> = Vec::new();
    for (path, text) in &sources.files {
        let is_near = path == about || names_module(user, path) || path.folder() == about.folder();
        if is_near
            && is_alike(about, path)
            && has_word(text, name)
            && declares.is_match(text.bytes())
        {
            homes.push(path);
        }
    }
    homes.sort_by_key(|path| (*path != about, !names_module(user, path)));
    let path = *homes.first()?;
    if homes.len() > 1 && path != about && !names_module(user, path) {
        return None;
    }
    let syntax = sources.parse(path)?;
    let all = declarations::declarations(&syntax);
    let lines = syntax.lines(all.iter().find(|it| it.name == name)?.node);
    if is_in_the_diff(change, path, lines.start) {
        return None;
    }
    Some(Excerpt {
        about: about.clone(),
        path: path.clone(),
        text: syntax.text.clone(),
        lines: lines.start..lines.end.min(lines.start + MAX_LINES),
        reason: format!("defines `{name}`"),
    })
}
