//! Orders signals by priority, in groups that one request can fix.

use std::sync::Arc;

use super::{Kind, Signal};
use crate::domain::id::{digest, id_type};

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

id_type!(GroupId);
