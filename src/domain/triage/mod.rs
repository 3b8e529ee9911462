//! Narrows the queue: what the user selects, filters, and sees in figures.

pub mod bulk;
pub mod filter;
pub mod index;
pub mod overview;
mod pattern;

use std::sync::Arc;

use globset::{Glob, GlobSet};

use crate::domain::signal::Signal;
use crate::domain::signal::group::{SignalGroup, prioritize};

/// What the user asked to work on. An empty part admits everything.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub tools: Vec<String>,
    pub rules: Vec<String>,
    pub paths: Paths,
    /// The most groups.
    pub limit: Option<usize>,
    pub extras: Extras,
    pub adoptions: Adoptions,
}

/// Which of the rules that are on their way into a tool's config are checked already.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Adoptions {
    #[default]
    None,
    Approved,
    AlsoUndecided,
}

/// Globs, each of which may also name a folder.
#[derive(Clone, Debug, Default)]
pub struct Paths {
    pub written: Vec<String>,
    globs: GlobSet,
}

impl Paths {
    pub fn new(patterns: &[String]) -> Result<Self, globset::Error> {
        let mut written = Vec::new();
        let mut globs = GlobSet::builder();
        for pattern in patterns {
            let path = pattern.trim_start_matches("./").trim_end_matches('/');
            globs.add(Glob::new(path)?);
            if matches!(path, "" | ".") {
                globs.add(Glob::new("**")?);
            } else {
                globs.add(Glob::new(&format!("{path}/**"))?);
            }
            written.push(path.to_owned());
        }
        Ok(Self {
            written,
            globs: globs.build()?,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.written.is_empty()
    }

    pub fn is_match(&self, path: &str) -> bool {
        self.globs.is_match(path)
    }
}

/// When installed tools that the project does not use are run. `scan.extras` overrides the first two.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Extras {
    #[default]
    ByDefault,
    OnRequest,
    /// The user has just asked for them.
    Asked,
}

impl Selection {
    pub fn names_tool(&self, tool: &str) -> bool {
        self.tools.iter().any(|name| name == tool)
    }

    pub fn admits_tool(&self, tool: &str) -> bool {
        self.tools.is_empty() || self.names_tool(tool)
    }

    pub fn admits(&self, signal: &Signal) -> bool {
        self.admits_tool(&signal.tool) && self.admits_place(&signal.rule, signal.path.as_str())
    }

    pub fn admits_place(&self, rule: &str, path: &str) -> bool {
        (self.rules.is_empty() || self.rules.iter().any(|own| names_rule(own, rule)))
            && (self.paths.is_empty() || self.paths.is_match(path))
    }

    pub fn queue(
        &self,
        signals: impl Iterator<Item = Arc<Signal>>,
        size: usize,
    ) -> Vec<SignalGroup> {
        let mut groups = prioritize(signals.filter(|signal| self.admits(signal)).collect(), size);
        groups.truncate(self.limit.unwrap_or(usize::MAX));
        groups
    }
}

/// `F401` names itself, `F` and `F4` name a family, and `needless_return` needs no `clippy::`.
pub fn names_rule(wanted: &str, rule: &str) -> bool {
    let short = rule.rsplit("::").next().unwrap_or(rule);
    let in_family = rule
        .split_at_checked(wanted.len())
        .is_some_and(|(head, tail)| {
            head.eq_ignore_ascii_case(wanted) && tail.bytes().all(|b| b.is_ascii_digit())
        });
    in_family || short.eq_ignore_ascii_case(wanted)
}
