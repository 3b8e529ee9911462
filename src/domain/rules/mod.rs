//! What we know of the tools' rules. The data is in `rules.toml`.

mod name;
mod priority;

use std::{cell::RefCell, collections::HashMap, sync::LazyLock};

use regex::Regex;
use regex::bytes::{RegexSet, RegexSetBuilder};
use serde::Deserialize;

pub use name::{is_a_code, name};
pub use priority::{Kind, Severity};

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tag {
    /// An honest fix deletes what the finding points at.
    Deletes,
    /// And that may be a whole function or class.
    DeletesDefinition,
    /// The variable may go, but what its value does has to stay.
    UnusedVariable,
    /// An honest fix gives something a new name.
    Renames,
    /// An honest fix says the same with fewer statements or calls.
    Simplifies,
    /// About how or where something is imported, so that dropping the import is no fix.
    ImportForm,
    /// Its safe fix only tidies up after other edits.
    CleanUp,
    UndefinedName,
    /// `shell=True` or `verify=False`.
    UnsafeFlag,
    SqlFromStrings,
    SecretInCode,
    Assertion,
    MutableDefault,
    /// About an error, or another result, that nobody looks at.
    UncheckedError,
    /// A handler that says nothing of the error.
    SilentHandler,
    /// An honest fix removes the flagged handler, with all that is in it.
    DeletesHandler,
    /// An honest fix may leave no statement of the function as it was.
    Restructures,
    /// An honest fix makes a parameter keyword-only.
    KeywordOnly,
    Redefinition,
    ImportOrder,
    LateImport,
    ModuleDocstring,
    Blanks,
    FinalNewline,
    /// It follows from the text of its own line, whatever the rest of the file holds.
    OneLine,
    /// Its message has a name in backticks that stands on its line.
    QuotesAName,
    /// Its columns count characters, though its tool's count bytes.
    CountsCharacters,
    /// A model is given only the line, the `try` statement, or in a long function the statement.
    ShowLine,
    ShowTry,
    ShowStatement,
    /// Or more than usual: every use of the flagged name, all of the function, or all of a long
    /// statement whose body moves.
    ShowUses,
    ShowFunction,
    Reindents,
}

#[derive(Clone, Copy, Default)]
pub struct Facts {
    /// `None` leaves what the report says.
    pub kind: Option<Kind>,
    pub severity: Option<Severity>,
    /// It hides the tool's other findings, as a syntax error does.
    pub blocker: bool,
    /// The address of its page, with `{rule}` for its code. Empty if it has none.
    pub url: Option<&'static str>,
    tags: u64,
}

impl Facts {
    pub fn has(self, tag: Tag) -> bool {
        self.tags & (1 << tag as u8) != 0
    }
}

/// A tool's comment that silences one finding.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Suppression {
    tools: Vec<String>,
    /// With `{rule}` for the code, `{linter}` for its part before a slash, and `{comment}` for what
    /// opens a comment in the file's language.
    pub comment: String,
    #[serde(default)]
    pub place: Placement,
    /// Finds such a comment that is there already. Its group is the list of rules.
    pub listed: Option<String>,
    /// What stands between two rules in that list, if not a comma and a blank.
    pub separator: Option<String>,
    /// What stands between it and a reason, if not the opening of another comment.
    pub before_reason: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Placement {
    #[default]
    LineEnd,
    /// At the end of the code, before any other comment.
    FirstComment,
    AboveLine,
    AboveStatement,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RulesFile {
    rules: Vec<RuleEntry>,
    same_as: HashMap<String, HashMap<String, String>>,
    suppressions: Vec<Suppression>,
    directives: Directives,
    doubts: Vec<DoubtEntry>,
}

/// A way to satisfy some rules that is seldom a fix.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DoubtEntry {
    codes: String,
    adds: String,
    unless: Option<String>,
    says: String,
}

pub struct Doubt {
    codes: Regex,
    /// What an edit brings more of.
    pub adds: Regex,
    pub unless: Option<&'static str>,
    pub says: &'static str,
}

/// The spellings of all that silences a tool or skips a test, as regular expressions.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Directives {
    pub in_comments: String,
    pub in_code: String,
    pub skips_tests: String,
    pub silences: String,
    pub whole_file: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RuleEntry {
    tools: Vec<String>,
    codes: Vec<String>,
    kind: Option<Kind>,
    severity: Option<Severity>,
    blocker: bool,
    url: Option<String>,
    tags: Vec<Tag>,
}

static FILE: LazyLock<RulesFile> =
    LazyLock::new(|| toml::from_str(include_str!("rules.toml")).expect("rules.toml is valid"));

/// One pattern for each of the file's entries.
static CODES: LazyLock<RegexSet> = LazyLock::new(|| {
    let mut patterns = Vec::new();
    for entry in &FILE.rules {
        if entry.codes.is_empty() {
            patterns.push(String::new());
        } else {
            patterns.push(format!("^(?:{})$", entry.codes.join("|")));
        }
    }
    let set = RegexSetBuilder::new(patterns).unicode(false).build();
    set.expect("the codes in rules.toml are valid patterns")
});

pub fn facts(tool: &str, rule: &str) -> Facts {
    // A large scan asks about a few hundred rules a million times.
    thread_local! {
        static KNOWN: RefCell<HashMap<String, Vec<(String, Facts)>>> = RefCell::default();
    }
    KNOWN.with_borrow_mut(|known| {
        let mut by_tool = known.get(rule).into_iter().flatten();
        if let Some((_, facts)) = by_tool.find(|(other, _)| other == tool) {
            return *facts;
        }
        let facts = look_up(tool, rule);
        known
            .entry(rule.to_owned())
            .or_default()
            .push((tool.to_owned(), facts));
        facts
    })
}

fn look_up(tool: &str, rule: &str) -> Facts {
    let mut facts = Facts::default();
    for index in CODES.matches(rule.as_bytes()) {
        let entry = &FILE.rules[index];
        if !entry.tools.is_empty() && entry.tools.iter().all(|name| name != tool) {
            continue;
        }
        facts.kind = facts.kind.or(entry.kind);
        facts.severity = facts.severity.or(entry.severity);
        facts.blocker |= entry.blocker;
        facts.url = facts.url.or(entry.url.as_deref());
        for tag in &entry.tags {
            facts.tags |= 1 << *tag as u8;
        }
    }
    facts
}

/// The name under which other tools have the same rule.
pub fn common_name(tool: &str, rule: &str) -> String {
    for table in [tool, "any"] {
        if let Some(common) = FILE.same_as.get(table).and_then(|names| names.get(rule)) {
            return common.clone();
        }
    }
    // ruff took these tools' rules over under a prefix of its own.
    match tool {
        "bandit" => rule.replacen('B', "S", 1),
        "pylint" => format!("PL{rule}"),
        "golangci-lint" => regex::regex!("^(govet|staticcheck)/")
            .replace(rule, "")
            .into_owned(),
        _ => rule.to_owned(),
    }
}

pub fn doubts(rule: &str) -> impl Iterator<Item = &'static Doubt> {
    static DOUBTS: LazyLock<Vec<Doubt>> = LazyLock::new(|| {
        let compile = |pattern: String| Regex::new(&pattern).expect("rules.toml has valid doubts");
        let doubt = |entry: &'static DoubtEntry| Doubt {
            codes: compile(format!("^(?:{})$", entry.codes)),
            adds: compile(format!("(?m){}", entry.adds)),
            unless: entry.unless.as_deref(),
            says: &entry.says,
        };
        FILE.doubts.iter().map(doubt).collect()
    });
    DOUBTS.iter().filter(|doubt| doubt.codes.is_match(rule))
}

pub fn directives() -> &'static Directives {
    &FILE.directives
}

pub fn suppressions() -> &'static [Suppression] {
    &FILE.suppressions
}

pub fn suppression(tool: &str) -> Option<&'static Suppression> {
    let mut all = suppressions().iter();
    all.find(|suppression| suppression.tools.iter().any(|name| name == tool))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_entry_wins_and_tags_add_up() {
        let low = facts("ruff", "S101");
        assert_eq!(
            (low.kind, low.severity),
            (Some(Kind::Security), Some(Severity::Low))
        );
        assert!(low.has(Tag::Assertion) && low.has(Tag::ShowStatement) && !low.has(Tag::Deletes));
        assert_eq!(facts("ruff", "SIM101").kind, Some(Kind::Lint));
        assert_eq!(facts("another", "S101").kind, None);
    }
}
