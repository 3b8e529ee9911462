//! What a reader should know of an edit, even when every tool is content. Each check looks for one
//! way in which fixes go wrong, and keeps quiet about what the rule itself asks for.

mod change;
mod errors;
mod prose;
mod signatures;
mod values;
mod variables;

use super::hiding::Comparison;
use crate::domain::rules;
use change::Change;

type Check = fn(&Change) -> Option<String>;

const CHECKS: &[Check] = &[
    signatures::public_name_goes,
    signatures::parameters_change,
    signatures::default_changes,
    signatures::kind_of_function_changes,
    signatures::callback_takes_less,
    signatures::lambda_needs_more,
    signatures::parameter_is_passed_over,
    signatures::type_is_widened,
    signatures::annotation_lacks_none,
    errors::handler_ends_otherwise,
    errors::error_is_swallowed,
    errors::raise_escapes,
    errors::handler_is_too_narrow,
    errors::step_is_dropped,
    values::comparison_changes,
    values::operator_changes,
    values::operand_is_dropped,
    values::number_is_dropped,
    values::argument_is_dropped,
    values::text_changes,
    values::value_is_made_up,
    variables::name_collides,
    variables::name_says_nothing,
    variables::old_value_is_read,
    variables::used_after_closing,
    variables::value_is_overwritten,
    variables::class_attribute_goes,
    variables::shared_value_is_misused,
    prose::comment_goes,
    prose::docstring_says_less,
    known_dodge,
];

pub fn warnings(comparison: &Comparison) -> Vec<String> {
    let Some((before, after)) = &comparison.syntax else {
        return Vec::new();
    };
    let change = Change::new(before, after, &comparison.targets);
    CHECKS.iter().filter_map(|check| check(&change)).collect()
}

/// The `doubts` of rules.toml.
fn known_dodge(change: &Change) -> Option<String> {
    let old = change.old.code();
    let new = change.new.code();
    for doubt in change
        .targets
        .iter()
        .flat_map(|target| rules::doubts(&target.rule))
    {
        let grows = doubt.adds.find_iter(&new).count() > doubt.adds.find_iter(&old).count();
        if grows && !doubt.unless.is_some_and(|word| new.contains(word)) {
            return Some(doubt.says.to_owned());
        }
    }
    None
}
