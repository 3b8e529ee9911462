//! The run's state machine, as a pure function.

use serde::{Deserialize, Serialize};

use super::names::StateName;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Policy {
    /// Whether style issues block too.
    pub strict: bool,
    pub mechanical: Mechanical,
    pub tiers: Vec<Tier>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tier {
    pub name: String,
    pub attempts: usize,
}

/// When the tools' own safe fixes are applied.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Mechanical {
    /// When only style issues remain.
    #[default]
    Style,
    Always,
    Never,
}

/// An attempt at a tier, both counted from 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turn {
    pub tier: usize,
    pub attempt: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Baseline,
    /// With the turn that comes next if it is not enough.
    Mechanical(Turn),
    Agent(Turn),
    Success,
    Quarantine,
}

/// What our own check found in the best files so far.
#[derive(Clone, Copy, Debug, Default)]
pub struct IssueCounts {
    pub hard: usize,
    pub style: usize,
    /// Whether the files are new since the last mechanical fix, and a tool has a safe fix for them.
    pub fixable: bool,
    /// Whether another shard has hard issues. A shard takes the path that the whole run would.
    pub hard_elsewhere: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum StageResult {
    Checked(IssueCounts),
    /// The agent is missing or not logged in, so its other attempts would be too.
    Skipped,
}

impl State {
    pub fn is_final(self) -> bool {
        matches!(self, State::Success | State::Quarantine)
    }

    pub fn name(self, policy: &Policy) -> StateName {
        match self {
            State::Baseline => "S0_BASELINE_CHECK".into(),
            State::Mechanical(_) => "S0_MECHANICAL_AUTOFIX".into(),
            State::Success => StateName::Success,
            State::Quarantine => StateName::Quarantine,
            State::Agent(turn) => match policy.tiers.get(turn.tier).map_or("", |tier| &tier.name) {
                "aider" => "S1_AIDER_FIX".into(),
                "codex" => "S2_CODEX_FIX".into(),
                "claude" => "S3_CLAUDE_FIX".into(),
                other => format!("S_{}_FIX", other.to_uppercase()).into(),
            },
        }
    }
}

pub fn next(state: State, outcome: StageResult, policy: &Policy) -> State {
    let from = |turn: Turn| {
        let mut left = policy.tiers.iter().enumerate().skip(turn.tier);
        left.find_map(|(tier, own)| {
            let attempt = if tier == turn.tier { turn.attempt } else { 0 };
            if attempt >= own.attempts {
                return None;
            }
            Some(State::Agent(Turn { tier, attempt }))
        })
        .unwrap_or(State::Quarantine)
    };
    let (counts, upcoming) = match (state, outcome) {
        (State::Agent(turn), StageResult::Skipped) => {
            return from(Turn {
                tier: turn.tier + 1,
                attempt: 0,
            });
        }
        (State::Success | State::Quarantine, _) | (_, StageResult::Skipped) => return state,
        (State::Baseline, StageResult::Checked(counts)) => (counts, Turn::default()),
        (State::Mechanical(turn), StageResult::Checked(counts)) => (counts, turn),
        (State::Agent(turn), StageResult::Checked(counts)) => (
            counts,
            Turn {
                attempt: turn.attempt + 1,
                ..turn
            },
        ),
    };
    let blocked = counts.hard > 0 || (policy.strict && counts.style > 0);
    let allowed = |only_style: bool| {
        policy.mechanical == Mechanical::Always
            || (policy.mechanical == Mechanical::Style && only_style)
    };
    let mechanical = match state {
        State::Baseline => {
            counts.hard + counts.style > 0 && allowed(counts.hard == 0 && !counts.hard_elsewhere)
        }
        State::Agent(_) => blocked && counts.fixable && counts.hard == 0 && allowed(true),
        _ => false,
    };
    if mechanical {
        State::Mechanical(upcoming)
    } else if blocked {
        from(upcoming)
    } else {
        State::Success
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    /// Follows outcomes, each `hard/style` with an `f` if fixable, or `skip`, and names the states.
    fn walk(
        strict: bool,
        mechanical: Mechanical,
        tiers: &[(&str, usize)],
        outcomes: &str,
    ) -> String {
        let tiers = tiers
            .iter()
            .map(|&(name, attempts)| Tier {
                name: name.into(),
                attempts,
            })
            .collect();
        let policy = Policy {
            strict,
            mechanical,
            tiers,
        };
        let mut state = State::Baseline;
        let step = |word: &str| {
            let checked = word
                .trim_end_matches('f')
                .split_once('/')
                .map(|(hard, style)| IssueCounts {
                    hard: hard.parse().unwrap(),
                    style: style.parse().unwrap(),
                    fixable: word.ends_with('f'),
                    hard_elsewhere: false,
                });
            state = next(
                state,
                checked.map_or(StageResult::Skipped, StageResult::Checked),
                &policy,
            );
            state.name(&policy)
        };
        outcomes.split(' ').map(step).join(" ")
    }

    #[test]
    fn every_transition() {
        use Mechanical::{Always, Never, Style};
        let three = [("aider", 1), ("codex", 1), ("claude", 1)];
        type Tiers<'a> = &'a [(&'a str, usize)];
        let cases: [(bool, Mechanical, Tiers, &str, &str); 16] = [
            (true, Always, &three, "0/0 9/9", "S_SUCCESS S_SUCCESS"),
            (
                false,
                Style,
                &three,
                "0/2 0/1",
                "S0_MECHANICAL_AUTOFIX S_SUCCESS",
            ),
            (false, Never, &three, "0/2", "S_SUCCESS"),
            (true, Never, &three, "0/2 0/1f", "S1_AIDER_FIX S2_CODEX_FIX"),
            (
                true,
                Style,
                &three,
                "0/2 0/1 0/0",
                "S0_MECHANICAL_AUTOFIX S1_AIDER_FIX S_SUCCESS",
            ),
            (
                false,
                Always,
                &three,
                "1/2 1/0",
                "S0_MECHANICAL_AUTOFIX S1_AIDER_FIX",
            ),
            (false, Style, &three, "1/2f 0/2f", "S1_AIDER_FIX S_SUCCESS"),
            (
                false,
                Style,
                &three,
                "1/0 1/0 0/0",
                "S1_AIDER_FIX S2_CODEX_FIX S_SUCCESS",
            ),
            (
                false,
                Style,
                &three,
                "1/0 1/0 1/0 0/0",
                "S1_AIDER_FIX S2_CODEX_FIX S3_CLAUDE_FIX S_SUCCESS",
            ),
            (
                false,
                Style,
                &three,
                "1/0 1/0 1/0 1/0 0/0",
                "S1_AIDER_FIX S2_CODEX_FIX S3_CLAUDE_FIX S4_QUARANTINE S4_QUARANTINE",
            ),
            (
                false,
                Style,
                &three,
                "1/0 skip skip skip",
                "S1_AIDER_FIX S2_CODEX_FIX S3_CLAUDE_FIX S4_QUARANTINE",
            ),
            (
                true,
                Style,
                &three,
                "1/1 0/1f 0/1",
                "S1_AIDER_FIX S0_MECHANICAL_AUTOFIX S2_CODEX_FIX",
            ),
            (
                true,
                Style,
                &[],
                "0/1 0/1",
                "S0_MECHANICAL_AUTOFIX S4_QUARANTINE",
            ),
            (false, Style, &[], "1/0", "S4_QUARANTINE"),
            (
                false,
                Style,
                &[("off", 0), ("llm", 2), ("own", 1)],
                "1/0 1/0 1/0 1/0",
                "S_LLM_FIX S_LLM_FIX S_OWN_FIX S4_QUARANTINE",
            ),
            (
                false,
                Style,
                &[("llm", 3), ("own", 1)],
                "1/0 skip",
                "S_LLM_FIX S_OWN_FIX",
            ),
        ];
        for (strict, mechanical, tiers, outcomes, states) in cases {
            assert_eq!(
                walk(strict, mechanical, tiers, outcomes),
                states,
                "{outcomes}"
            );
        }
    }
}
