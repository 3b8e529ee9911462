//! Orders signals into the queue, and narrows it.

pub mod filter;
pub mod index;
pub mod overview;
mod pattern;

use std::sync::Arc;

use globset::GlobSet;

use crate::domain::id::{digest, id_type};
use crate::domain::signal::{Kind, Signal};

id_type!(GroupId);

/// Signals of one tool, rule and severity. Never empty.
#[derive(Clone, Debug)]
pub struct SignalGroup {
    pub signals: Vec<Arc<Signal>>,
}

impl SignalGroup {
    pub fn id(&self) -> GroupId {
        GroupId(digest(
            self.signals.iter().map(|signal| signal.id.0.to_le_bytes()),
        ))
    }

    pub fn first(&self) -> &Signal {
        &self.signals[0]
    }
}

/// Signals with the same key stand together in the queue, and keys are in queue order.
pub fn rule_key(signal: &Signal) -> impl Ord + '_ {
    (signal.kind, signal.severity, &signal.tool, &signal.rule)
}

/// Format signals group by file, and the rest in chunks of `size`, in file order.
pub fn prioritize(mut signals: Vec<Arc<Signal>>, size: usize) -> Vec<SignalGroup> {
    fn key(s: &Signal) -> impl Ord + '_ {
        (
            rule_key(s),
            &s.path,
            s.cell,
            s.line,
            s.column,
            &s.message,
            s.id,
        )
    }
    signals.sort_by(|a, b| key(a).cmp(&key(b)));
    let together = |a: &Arc<Signal>, b: &Arc<Signal>| {
        rule_key(a) == rule_key(b) && (a.kind != Kind::Format || a.path == b.path)
    };
    signals
        .chunk_by(together)
        .flat_map(|run| {
            run.chunks(if run[0].kind == Kind::Format {
                run.len()
            } else {
                size.max(1)
            })
        })
        .map(|chunk| SignalGroup {
            signals: chunk.to_vec(),
        })
        .collect()
}

/// What the user asked to work on. An empty part admits everything.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub tools: Vec<String>,
    pub rules: Vec<String>,
    pub paths: GlobSet,
    /// The most groups.
    pub limit: Option<usize>,
    pub extras: Extras,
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
        self.admits_tool(&signal.tool)
            && (self.rules.is_empty()
                || self.rules.iter().any(|rule| names_rule(rule, &signal.rule)))
            && (self.paths.is_empty() || self.paths.is_match(signal.path.as_str()))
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
