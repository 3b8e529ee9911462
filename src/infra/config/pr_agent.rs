//! PR-Agent's settings, in our words: `.pr_agent.toml`, and `--section.key=value`.

use regex::regex;
use toml::{Table, Value};

pub const FILE_NAME: &str = ".pr_agent.toml";

/// Their keys whose values carry over as they are.
const SAME: &[(&str, &str)] = &[
    ("config.response_language", "pull.language"),
    ("config.max_model_tokens", "pull.context_tokens"),
    ("config.custom_model_max_tokens", "pull.context_tokens"),
    ("config.temperature", "llm.temperature"),
    ("config.ai_timeout", "llm.stall_timeout_secs"),
    ("ignore.glob", "pull.ignore"),
    ("ignore.regex", "pull.ignore_regex"),
    ("pr_reviewer.require_score_review", "review.score"),
    ("pr_reviewer.require_tests_review", "review.tests"),
    (
        "pr_reviewer.require_estimate_effort_to_review",
        "review.effort",
    ),
    ("pr_reviewer.require_security_review", "review.security"),
    (
        "pr_reviewer.require_ticket_analysis_review",
        "review.tickets",
    ),
    ("pr_reviewer.require_todo_scan", "review.todos"),
    ("pr_reviewer.require_can_be_split_review", "review.split"),
    ("pr_reviewer.num_max_findings", "review.max_issues"),
    ("pr_reviewer.inline_key_issues", "review.inline"),
    (
        "pr_reviewer.enable_review_labels_effort",
        "review.effort_label",
    ),
    (
        "pr_reviewer.enable_review_labels_security",
        "review.security_label",
    ),
    ("pr_reviewer.persistent_comment", "review.persistent"),
    ("pr_reviewer.extra_instructions", "review.instructions"),
    ("pr_description.generate_ai_title", "describe.title"),
    ("pr_description.enable_pr_diagram", "describe.diagram"),
    (
        "pr_description.enable_semantic_files_types",
        "describe.walkthrough",
    ),
    (
        "pr_description.publish_description_as_comment",
        "describe.as_comment",
    ),
    ("pr_description.use_description_markers", "describe.markers"),
    (
        "pr_description.publish_description_as_comment_persistent",
        "describe.persistent",
    ),
    (
        "pr_description.final_update_message",
        "describe.update_notice",
    ),
    ("pr_description.enable_help_text", "pull.help_text"),
    ("pr_reviewer.enable_help_text", "pull.help_text"),
    ("pr_code_suggestions.enable_help_text", "pull.help_text"),
    ("pr_description.publish_labels", "describe.labels"),
    ("pr_description.extra_instructions", "describe.instructions"),
    (
        "pr_code_suggestions.num_code_suggestions_per_chunk",
        "improve.per_chunk",
    ),
    ("pr_code_suggestions.num_code_suggestions", "improve.max"),
    ("pr_code_suggestions.max_number_of_calls", "pull.max_chunks"),
    (
        "pr_code_suggestions.suggestions_score_threshold",
        "improve.min_score",
    ),
    (
        "pr_code_suggestions.focus_only_on_problems",
        "improve.only_problems",
    ),
    (
        "pr_code_suggestions.persistent_comment",
        "improve.persistent",
    ),
    (
        "pr_code_suggestions.extra_instructions",
        "improve.instructions",
    ),
    ("pr_add_docs.docs_style", "plan.docstring_style"),
    ("pr_add_docs.extra_instructions", "add_docs.instructions"),
    ("pr_questions.extra_instructions", "ask.instructions"),
    ("pr_update_changelog.add_pr_link", "changelog.link"),
    (
        "pr_update_changelog.extra_instructions",
        "changelog.instructions",
    ),
    ("pr_help_docs.docs_path", "help_docs.folder"),
    ("github_app.pr_commands", "serve.on_open"),
    ("github_app.push_commands", "serve.on_push"),
    ("github_app.feedback_on_draft_pr", "serve.drafts"),
    ("gitlab.pr_commands", "serve.on_open"),
    ("gitlab.push_commands", "serve.on_push"),
    ("gitea.pr_commands", "serve.on_open"),
    ("gitea.push_commands", "serve.on_push"),
];

const AUTOMATIC: [&str; 3] = ["describe", "review", "improve"];

/// Whether a key belongs to one of their sections.
pub fn is_theirs(key: &str) -> bool {
    let section = key.split('.').next().unwrap_or_default();
    section.starts_with("pr_")
        || matches!(
            section,
            "config"
                | "ignore"
                | "custom_labels"
                | "github_app"
                | "github_action_config"
                | "gitlab"
                | "gitea"
        )
}

/// A setting under our name, and the key of theirs that it comes from.
pub struct Setting {
    pub from: String,
    pub key: String,
    pub value: Value,
}

/// Our settings for theirs, in the order in which they apply, and the keys that have none.
pub fn translate(theirs: &Table) -> (Vec<Setting>, Vec<String>) {
    let mut settings = Vec::new();
    let mut unknown = Vec::new();
    for (section, keys) in theirs {
        let Some(keys) = keys.as_table() else {
            unknown.push(section.clone());
            continue;
        };
        for (key, value) in keys {
            let from = format!("{section}.{key}").to_lowercase();
            match ours(&from, key, value, theirs) {
                Some(all) => settings.extend(all.into_iter().map(|(key, value)| Setting {
                    from: from.clone(),
                    key: key.to_owned(),
                    value,
                })),
                None => unknown.push(from),
            }
        }
    }
    (settings, unknown)
}

fn ours(
    from: &str,
    key: &str,
    value: &Value,
    theirs: &Table,
) -> Option<Vec<(&'static str, Value)>> {
    let other = |section: &str, key: &str| theirs.get(section)?.get(key)?.as_bool();
    let listed = || {
        value
            .as_array()
            .cloned()
            .unwrap_or_else(|| vec![value.clone()])
    };
    let one = |key, value: Value| Some(vec![(key, value)]);
    match from {
        "config.model" => one("llm.model", model(value)),
        "config.model_weak" => one("llm.weak_model", model(value)),
        "config.reasoning_effort" => one("llm.reasoning_effort", value.clone()),
        "config.model_reasoning" => one("llm.reasoning_model", model(value)),
        "config.fallback_models" => one(
            "llm.fallback_models",
            listed().iter().map(model).collect::<Vec<_>>().into(),
        ),
        "config.custom_model_max_tokens"
            if value.as_integer().is_some_and(|tokens| tokens <= 0) =>
        {
            Some(Vec::new())
        }
        _ if from
            .strip_suffix(".push_commands")
            .is_some_and(|section| other(section, "handle_push_trigger") == Some(false)) =>
        {
            Some(Vec::new())
        }
        "config.enable_custom_labels" => Some(Vec::new()),
        "pr_code_suggestions.decouple_hunks" => {
            one("improve.plain_hunks", (!value.as_bool()?).into())
        }
        "pr_description.inline_file_summary" => one(
            "describe.inline_files",
            (value.as_bool() != Some(false)).into(),
        ),
        "ignore.glob" => one("pull.ignore", listed().into()),
        "ignore.regex" => one("pull.ignore_regex", listed().into()),
        "pr_code_suggestions.commitable_code_suggestions"
        | "pr_code_suggestions.committable_code_suggestions" => one(
            "improve.publish",
            if value.as_bool()? { "inline" } else { "table" }.into(),
        ),
        "pr_code_suggestions.dual_publishing_score_threshold" => {
            Some(match value.as_integer()? {
                _ if other("pr_code_suggestions", "commitable_code_suggestions") == Some(true) => {
                    Vec::new()
                }
                1.. => vec![
                    ("improve.publish", "both".into()),
                    ("improve.inline_score", value.clone()),
                ],
                _ => vec![("improve.publish", "table".into())],
            })
        }
        "github_app.handle_push_trigger"
        | "gitlab.handle_push_trigger"
        | "gitea.handle_push_trigger" => Some(if value.as_bool()? {
            Vec::new()
        } else {
            vec![("serve.on_push", Value::Array(Vec::new()))]
        }),
        _ if from
            .strip_prefix("github_action_config.auto_")
            .is_some_and(|name| AUTOMATIC.contains(&name)) =>
        {
            let on =
                |name: &&str| other("github_action_config", &format!("auto_{name}")) != Some(false);
            let on: Value = AUTOMATIC.into_iter().filter(on).collect::<Vec<_>>().into();
            Some(vec![("serve.on_open", on.clone()), ("serve.on_push", on)])
        }
        _ if from.starts_with("custom_labels.") => {
            Some(match other("config", "enable_custom_labels") {
                Some(false) => Vec::new(),
                _ => {
                    let meaning = value.get("description").unwrap_or(value).clone();
                    vec![(
                        "labels.custom",
                        Table::from_iter([(key.to_owned(), meaning)]).into(),
                    )]
                }
            })
        }
        _ => one(
            SAME.iter().find(|(theirs, _)| *theirs == from)?.1,
            value.clone(),
        ),
    }
}

/// A model's name without the prefix by which LiteLLM picks a provider.
fn model(name: &Value) -> Value {
    let bare = |name| {
        regex!("^(openai|ollama|ollama_chat|openrouter|azure|anthropic|gemini|groq)/")
            .replace(name, "")
    };
    name.as_str()
        .map_or_else(|| name.clone(), |name| bare(name).as_ref().into())
}
