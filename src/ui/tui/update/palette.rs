//! Finds a command by some of its words.

use crate::domain::triage::filter::fuzzy;
use crate::ui::tui::action::{Action, BINDINGS, IN_BUNDLES, IN_REVIEWS};
use crate::ui::tui::state::State;

/// The commands that apply here, the best match first.
pub fn matches(state: &State, text: &str) -> Vec<Action> {
    let applies =
        |section: &str| section != IN_BUNDLES && (section != IN_REVIEWS || state.review.is_some());
    let bindings = BINDINGS
        .iter()
        .filter(|(section, _)| applies(section))
        .flat_map(|(_, bindings)| *bindings);
    let mut words: Vec<_> = text.split_whitespace().map(fuzzy).collect();
    let mut scored: Vec<(u32, Action)> = bindings
        .filter_map(|binding| {
            // A word of its name counts for more than one of its description.
            let score = |word: &mut dyn FnMut(&str) -> Option<u16>| {
                word(binding.name)
                    .map(|score| 2 * u32::from(score))
                    .or_else(|| word(binding.help).map(u32::from))
            };
            Some((
                words
                    .iter_mut()
                    .map(|word| score(word))
                    .sum::<Option<u32>>()?,
                binding.action,
            ))
        })
        .collect();
    scored.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
    scored.into_iter().map(|(_, action)| action).collect()
}
