//! Makes one signal of a finding that two tools or two reports have.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use regex::regex;

use crate::domain::rules;
use crate::domain::signal::{Kind, NO_RULE, Signal, SignalDetails};

/// Tools differ on which line of a call or an import they report.
const NEAR_LINES: usize = 4;

/// The rule under the name that tools share for it.
fn common_rule(signal: &Signal) -> String {
    let common = rules::common_name(&signal.tool, &signal.rule);
    // pylint has one rule for the docstrings of functions and of methods.
    if &*signal.tool == "pylint" && common == "D103" && signal.symbol.contains('.') {
        return "D102".to_owned();
    }
    common
}

/// The name that an unused import binds or imports last.
fn imported(signal: &Signal) -> Option<&str> {
    let name = regex!(r"[`']([\w.*]+)|^Unused (?:import )?([\w.]+)").captures(&signal.message)?;
    name.get(1).or(name.get(2))?.as_str().rsplit('.').next()
}

fn is_same(rule: &str, kept: &Signal, other: &Signal) -> bool {
    let same_line = kept.line == other.line;
    let near = kept.symbol == other.symbol && kept.line.abs_diff(other.line) <= NEAR_LINES;
    match rule {
        _ if kept.kind == Kind::Test => kept.message.lines().next() == other.message.lines().next(),
        // One of ruff's forms gives no place in a notebook.
        _ if kept.cell != other.cell => other.cell.is_none() && kept.message == other.message,
        // Two formatters are two opinions.
        _ if kept.kind == Kind::Format => kept.tool == other.tool,
        NO_RULE | "change" => same_line && kept.message == other.message,
        "F401" => {
            kept.symbol == other.symbol
                && imported(kept) == imported(other)
                && (same_line || kept.tool != other.tool)
        }
        _ if kept.kind == Kind::Security && regex!(r"^S\d+$").is_match(rule) => {
            same_line || (near && [kept, other].iter().any(|s| &*s.tool == "bandit"))
        }
        _ => same_line,
    }
}

/// A safe fix is best, and a stale signal worst.
fn worth(signal: &Signal) -> impl Ord {
    (
        !signal.stale,
        signal.safety().map(std::cmp::Reverse),
        signal.cell.is_some(),
    )
}

/// One file's signals, from a list for each report or tool. Each signal cancels at most one from
/// every other list, so two findings of one tool on one line stay two.
pub fn merge(mut lists: Vec<Vec<Arc<Signal>>>) -> Vec<Arc<Signal>> {
    // So that a finding keeps its id in whichever order the reports were named.
    let precedence = |list: &Vec<Arc<Signal>>| {
        let tool = list.first().map(|signal| signal.tool.clone());
        (
            tool.as_deref() != Some("ruff"),
            tool.as_deref() == Some("report"),
            tool,
        )
    };
    lists.sort_by_key(precedence);
    let mut lists = lists.into_iter();
    let mut kept = lists.next().unwrap_or_default();
    for list in lists {
        let mut by_rule: HashMap<String, Vec<usize>> = HashMap::new();
        for (index, signal) in kept.iter().enumerate() {
            by_rule.entry(common_rule(signal)).or_default().push(index);
        }
        let mut left = list;
        // Those that agree in every way pair off first.
        for exact in [true, false] {
            left.retain(|other| {
                let rule = common_rule(other);
                let Some(free) = by_rule.get_mut(&rule) else {
                    return true;
                };
                let fits = |index: &usize| {
                    let own = &kept[*index];
                    (!exact || (own.line, own.column) == (other.line, other.column))
                        && is_same(&rule, own, other)
                };
                let Some(at) = free.iter().position(fits) else {
                    return true;
                };
                let index = free.remove(at);
                kept[index] = joined(&kept[index], other);
                false
            });
        }
        let mut ids: HashSet<_> = kept.iter().map(|signal| signal.id).collect();
        kept.extend(left.into_iter().filter(|signal| ids.insert(signal.id)));
    }
    kept
}

fn joined(kept: &Arc<Signal>, other: &Arc<Signal>) -> Arc<Signal> {
    let (best, rest) = if worth(other) > worth(kept) {
        (other, kept)
    } else {
        (kept, other)
    };
    let mut also: Vec<_> = [best, rest]
        .iter()
        .flat_map(|s| s.also())
        .chain([&rest.tool])
        .cloned()
        .collect();
    also.retain(|tool| *tool != best.tool);
    also.sort();
    also.dedup();
    let help = [best, rest]
        .iter()
        .find_map(|s| s.details.as_ref()?.help.clone());
    if also.is_empty() && help.is_none() {
        return best.clone();
    }
    Arc::new(Signal {
        details: Some(Arc::new(SignalDetails {
            help,
            also,
            quoted: best.is_quoted(),
        })),
        ..Signal::clone(best)
    })
}
