//! A finding, in one model with stated units, whichever tool reported it.

pub mod coverage;
pub mod fingerprint;
pub mod group;

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use crate::domain::id::{Basis, id_type};
use crate::domain::rules::{self, Tag};
use crate::domain::text::{Replacement, RepoPath};

pub use crate::domain::rules::{Kind, Severity};

id_type!(
    /// A signal's fingerprint. It survives edits elsewhere in the file.
    SignalId
);

impl SignalId {
    /// For a finding that an edit uncovered. Its fingerprint alone may be that of a finding on the
    /// base that has since been fixed.
    pub fn uncovered(self) -> Self {
        Self(crate::domain::id::digest([
            &b"uncovered"[..],
            &self.0.to_le_bytes(),
        ]))
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::IntoStaticStr, Deserialize,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum Safety {
    Safe,
    Unsafe,
}

impl Safety {
    pub fn label(self) -> &'static str {
        self.into()
    }
}

/// A tool's own fix, in the coordinates of the text that the tool saw.
#[derive(Clone, Debug, PartialEq)]
pub struct Fix {
    pub safety: Safety,
    pub message: Arc<str>,
    /// In order, and disjoint.
    pub replacements: Vec<Replacement>,
    /// From a formatter or an import sorter, which is run again after all other edits.
    pub runs_last: bool,
}

/// Stands for the rule where a report names none.
pub const NO_RULE: &str = "finding";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Signal {
    pub id: SignalId,
    pub tool: Arc<str>,
    pub kind: Kind,
    pub severity: Severity,
    pub rule: Arc<str>,
    pub message: String,
    pub url: Option<Arc<str>>,
    pub path: RepoPath,
    /// 1-based; in a notebook, within `cell`.
    pub line: usize,
    /// 1-based, in characters.
    pub column: usize,
    /// Bytes of the file with `basis` applied.
    pub span: Range<usize>,
    pub basis: Basis,
    /// The enclosing definitions, joined by dots.
    pub symbol: Arc<str>,
    pub cell: Option<usize>,
    /// A syntax or compile error, which hides the tool's other findings.
    pub blocker: bool,
    /// From a report that no longer matches the file.
    pub stale: bool,
    #[serde(skip)]
    pub fix: Option<Fix>,
    #[serde(skip)]
    pub details: Option<Arc<SignalDetails>>,
}

/// What few signals have.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SignalDetails {
    pub help: Option<Arc<str>>,
    pub also: Vec<Arc<str>>,
    /// Its fix came as a diff, which quotes the text that it applies to.
    pub quoted: bool,
}

/// The tool of a signal that stands for a change which fixes no finding.
pub const NO_TOOL: &str = "proposal";
/// The tool of a reviewer's remark or suggestion.
pub const REVIEW: &str = "review";

/// A job that two tools can each do in their own way.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Layout {
    Format,
    ImportOrder,
}

impl Signal {
    /// Whether a tool reported it, so that it can be looked for again.
    pub fn is_finding(&self) -> bool {
        !matches!(&*self.tool, NO_TOOL | REVIEW)
    }

    /// The rule's explanation, if the report held one.
    pub fn help(&self) -> Option<&str> {
        self.details.as_ref()?.help.as_deref()
    }

    /// The other tools that reported the same finding.
    pub fn also(&self) -> &[Arc<str>] {
        self.details.as_ref().map_or(&[], |details| &details.also)
    }

    pub fn is_quoted(&self) -> bool {
        self.details.as_ref().is_some_and(|details| details.quoted)
    }

    pub fn safety(&self) -> Option<Safety> {
        self.fix.as_ref().map(|fix| fix.safety)
    }

    /// Whether its fix only tidies up after other edits: layout, and imports that are out of order
    /// or no longer used.
    pub fn is_clean_up(&self) -> bool {
        let Some(fix) = self.fix.as_ref().filter(|fix| fix.safety == Safety::Safe) else {
            return false;
        };
        !self.blocker && (fix.runs_last || self.has(Tag::CleanUp))
    }

    /// Whether its rule has this tag.
    pub fn has(&self, tag: Tag) -> bool {
        rules::facts(&self.tool, &self.rule).has(tag)
    }

    /// "unused import" for F401. It is outside text, like the rule's code.
    pub fn rule_name(&self) -> String {
        rules::name(
            &self.rule,
            self.url.as_deref().unwrap_or_default(),
            &self.message,
        )
    }

    /// Its name, unless the code is one already, as `needless_return` is.
    pub fn name_of_code(&self) -> Option<String> {
        if !rules::is_a_code(&self.rule) {
            return None;
        }
        Some(self.rule_name()).filter(|name| !name.is_empty())
    }

    /// "F401 unused import".
    pub fn named_rule(&self) -> String {
        match self.name_of_code() {
            Some(name) => format!("{} {name}", self.short_rule()),
            None => self.short_rule().to_owned(),
        }
    }

    /// What its fix lays out anew, if it comes from a formatter or an import sorter.
    pub fn layout(&self) -> Option<Layout> {
        if self.kind == Kind::Format {
            Some(Layout::Format)
        } else if self.has(Tag::ImportOrder) {
            Some(Layout::ImportOrder)
        } else {
            None
        }
    }

    /// The rule without `clippy::`, for where the tool is named beside it.
    pub fn short_rule(&self) -> &str {
        self.rule.trim_start_matches("clippy::")
    }

    pub fn place(&self) -> String {
        match self.cell {
            Some(cell) => format!("{}:cell {cell}:{}", self.path, self.line),
            None => format!("{}:{}", self.path, self.line),
        }
    }

    /// The tool's words, on one line.
    pub fn describe(&self) -> String {
        let message = self.message.lines().next().unwrap_or_default();
        format!(
            "{} {} at {}: {message}",
            self.tool,
            self.short_rule(),
            self.place()
        )
    }

    /// Why neither a model nor the user can make an edit for this signal, if they cannot.
    pub fn view_only(&self) -> Option<&'static str> {
        if self.stale {
            Some("the report is stale: the file has changed since; run the tool again")
        } else if self.path.extension() == "ipynb" {
            Some("a notebook is view-only but for the tool's own fixes; change it in the notebook")
        } else {
            None
        }
    }
}

/// What one tool said of one file.
#[derive(Clone, Debug, Default)]
pub struct FileFindings {
    pub signals: Vec<Arc<Signal>>,
    /// Why the tool could not read the file.
    pub unread: Option<String>,
}

impl FileFindings {
    /// What kept the tool from seeing the whole file.
    pub fn blocker(&self) -> Option<String> {
        let blocker = self.signals.iter().find(|signal| signal.blocker);
        blocker
            .map(|signal| signal.describe())
            .or_else(|| self.unread.clone())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TestOutcome {
    Passed,
    Skipped,
    Failed,
}

/// What the output of a test command shows, where its tests are not read one by one.
#[derive(Clone, Debug, Default)]
pub struct TestSummary {
    pub passed: Option<usize>,
    pub failed: BTreeSet<String>,
}

/// A crate that cargo compiled, with one set of features.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Build {
    /// The path of its `Cargo.toml`, from the repository's root once it has been placed.
    pub manifest: String,
    pub features: BTreeSet<String>,
}

/// One start of a tool's program, before any of its output was read as findings.
#[derive(Clone, Debug, Default)]
pub struct ToolOutput {
    pub command: String,
    /// From the repository's root.
    pub folder: String,
    /// `None` if it was ended by a signal, or did not run to its end.
    pub exit_code: Option<i32>,
    /// Its stdout, its stderr and its report file, each under a heading.
    pub printed: String,
}

/// What one tool said of a tree.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    pub files: BTreeMap<RepoPath, Arc<FileFindings>>,
    /// By test name, with the failure's message.
    pub tests: BTreeMap<String, (TestOutcome, String)>,
    pub test_summary: Option<TestSummary>,
    /// The lines that the tests ran, or why that is not known. `None` if nobody asked.
    pub coverage: Option<Result<coverage::Coverage, String>>,
    /// Whether its exit status would fail a CI job.
    pub failed: bool,
    /// What could not be made into a signal.
    pub notes: Vec<String>,
    /// How many findings could not be placed in a file.
    pub left_out: usize,
    /// Why they are not all that there are, if the report shows that.
    pub failure: Option<String>,
    pub builds: BTreeSet<Build>,
    /// The user's built output that the tests needed. It holds no edit.
    pub built_output: Vec<RepoPath>,
    /// How long the tool took.
    pub seconds: f64,
    /// Empty unless the tool was told to keep its output.
    pub outputs: Vec<ToolOutput>,
}

impl Findings {
    pub fn signals(&self) -> impl Iterator<Item = &Arc<Signal>> {
        self.files.values().flat_map(|file| &file.signals)
    }

    /// Each one's name and message.
    pub fn failed_tests(&self) -> impl Iterator<Item = (&str, &str)> {
        self.tests
            .iter()
            .filter(|(_, (outcome, _))| *outcome == TestOutcome::Failed)
            .map(|(name, (_, message))| (name.as_str(), message.as_str()))
    }

    /// Why the tool could not read a file.
    pub fn unread(&self, path: &RepoPath) -> Option<&str> {
        self.files.get(path)?.unread.as_deref()
    }

    /// What kept the tool from seeing all of a file.
    pub fn blocker(&self, path: &RepoPath) -> Option<String> {
        self.files.get(path)?.blocker()
    }

    pub fn in_file(&self, path: &RepoPath) -> &[Arc<Signal>] {
        self.files.get(path).map_or(&[], |file| &file.signals)
    }
}
