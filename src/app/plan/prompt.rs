//! Turns signals into tasks for a model: one window each, with its prompt.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::Result;
use serde::Serialize;

use super::{example, project};
use crate::app::workspace::Workspace;
use crate::domain::backlog::Lessons;
use crate::domain::edit::{Composed, EditedFile};
use crate::domain::language::Language;
use crate::domain::language::syntax::Syntax;
use crate::domain::llm::context;
use crate::domain::llm::reply::Parts;
use crate::domain::llm::usage::Usage;
use crate::domain::llm::window::{self, Scope, Window};
use crate::domain::signal::{Kind, Signal};
use crate::domain::text::secret::Masker;
use crate::domain::text::{clip, markdown};
use crate::infra::llm::{Message, Role, estimate_tokens};

/// Signals of one group, each with the text that it is to be fixed on.
#[derive(Clone, Debug, Default)]
pub struct PlanRequest {
    pub signals: Vec<(EditedFile, Arc<Signal>)>,
    pub instruction: Option<String>,
    pub lessons: Lessons,
    /// The user has seen the cached answer, and wants another.
    pub fresh: bool,
    /// For a run, which keeps only its own result and has no reader for a score.
    pub unattended: bool,
}

pub struct Task {
    pub edited: EditedFile,
    pub composed: Composed,
    pub window: Window,
    pub role: Role,
    pub fresh: bool,
    pub unattended: bool,
    pub variables: Variables,
    pub masker: Masker,
    /// With secrets masked.
    pub messages: Vec<Message>,
}

impl Task {
    /// A docstring that is taken from the solved example satisfies every tool, and is wrong.
    pub fn copied_from_example(&self, reply: &Parts) -> Option<String> {
        let example = self
            .messages
            .iter()
            .filter(|message| message.role == "assistant")
            .flat_map(|message| message.content.lines());
        let copied = example.map(str::trim).find(|line| {
            line.starts_with("\"\"\"")
                && line.len() > 6
                && reply.answer.contains(line)
                && !self.variables.code.contains(line)
        })?;
        Some(format!(
            "the reply copies the example's {copied}; it must describe this code"
        ))
    }
}

/// What the templates can use. docs/models.md lists them.
#[derive(Clone, Default, Serialize)]
pub struct Variables {
    path: String,
    language: &'static str,
    fence: String,
    code: String,
    pub reference: String,
    inside: Option<String>,
    findings: Vec<Finding>,
    guidance: String,
    hints: Vec<String>,
    conventions: String,
    docstring_style: Option<String>,
    pub instruction: Option<String>,
    language_version: Option<String>,
    nearby_rules: Vec<String>,
    rejections: Vec<String>,
    pub attempt: String,
    pub problem: String,
    pub diff: String,
}

#[derive(Clone, Serialize)]
struct Finding {
    tool: Arc<str>,
    rule: Arc<str>,
    message: String,
    source: String,
}

pub async fn tasks(workspace: &Workspace, job: &PlanRequest) -> Result<Vec<Task>> {
    let prompts = &workspace.model()?.prompts;
    let enabled = workspace.checker.ruff_rules().await;
    let mut files: BTreeMap<_, (&EditedFile, Vec<Arc<Signal>>)> = BTreeMap::new();
    for (edited, signal) in &job.signals {
        files
            .entry((&edited.path, edited.basis()))
            .or_insert((edited, Vec::new()))
            .1
            .push(signal.clone());
    }
    let mut tasks = Vec::new();
    for (edited, signals) in files.into_values() {
        let composed = edited.compose()?;
        let syntax = Syntax::parse(&edited.path, &composed.text);
        let mut masker = workspace.config.masker();
        masker.learn_file(&edited.path, &composed.text);
        for window in window::windows(&composed.text, syntax.as_ref(), &signals) {
            let lead = &window.targets[0];
            let mut nearby_rules = Vec::new();
            for (rule, says) in prompts.nearby(&lead.rule) {
                if enabled.contains(rule) {
                    nearby_rules.push(format!("{says} ({rule})"));
                }
            }
            let variables = Variables {
                instruction: job.instruction.clone(),
                nearby_rules,
                rejections: job.lessons.reasons.clone(),
                ..variables(workspace, &composed, syntax.as_ref(), &window)?
            };
            let mut masker = masker.clone();
            let approved = job.lessons.example.as_ref();
            let learnt = approved.and_then(|approved| example::learnt(approved, &mut masker));
            let mut message = |role, file| {
                Ok(Message {
                    role,
                    content: masker.mask(&prompts.render(file, &variables)?),
                })
            };
            let mut messages: Vec<Message> =
                [message("system", "system.md"), message("user", "fix.md")]
                    .into_iter()
                    .collect::<Result<_>>()?;
            let solved = match &learnt {
                _ if job.instruction.is_some() => None,
                Some([before, after]) => Some([before.as_str(), after]),
                None => prompts.example(&lead.tool, &lead.rule),
            };
            if let Some(solved) = solved {
                messages.splice(1..1, example::exchange(solved, lead, variables.language));
            }
            let simple = window
                .targets
                .iter()
                .all(|target| matches!(target.kind, Kind::Docstring | Kind::Format));
            let role = if simple { Role::Weak } else { Role::Main };
            tasks.push(Task {
                edited: edited.clone(),
                composed: composed.clone(),
                window,
                role,
                fresh: job.fresh,
                unattended: job.unattended,
                variables,
                masker,
                messages,
            });
        }
    }
    // The first signal is the one on screen.
    tasks.sort_by_key(|task| {
        job.signals
            .iter()
            .position(|(_, signal)| task.window.targets.iter().any(|t| t.id == signal.id))
    });
    Ok(tasks)
}

fn variables(
    workspace: &Workspace,
    file: &Composed,
    syntax: Option<&Syntax>,
    window: &Window,
) -> Result<Variables> {
    let prompts = &workspace.model()?.prompts;
    let settings = &workspace.config.plan;
    let text = &file.text;
    let code = text.lines(window.lines.clone()).join("\n");
    let reference = syntax
        .map(|syntax| context::read_only_code(syntax, window))
        .unwrap_or_default();
    let fence = markdown::fence_for(&[&code, &reference]);
    let lead = &window.targets[0];
    let by_kind = match lead.kind {
        Kind::Security => "bandit",
        Kind::Docstring => "pydocstyle",
        Kind::Format => "format",
        _ => &lead.tool,
    };
    let mut hints: Vec<String> = window
        .targets
        .iter()
        .filter_map(|target| {
            Some(
                prompts
                    .hint(&target.tool, &target.rule)?
                    .replace("{name}", named_in(&target.message)),
            )
        })
        .collect();
    hints.dedup();
    // Cut only what is masked already: half a secret would no longer be recognised.
    let mut masker = workspace.config.masker();
    masker.learn_file(&file.path, text);
    let mut finding = |signal: &Arc<Signal>| {
        let quoted = window.lines.len() > 1
            && window.scope != Scope::Docstring
            && signal.kind != Kind::Format;
        let source = if quoted {
            clip(
                masker
                    .mask(&text.line(text.line_of(signal.span.start)))
                    .trim(),
                70,
            )
        } else {
            String::new()
        };
        Finding {
            tool: signal.tool.clone(),
            rule: signal.rule.clone(),
            message: clip(&masker.mask(&signal.message), 500),
            source,
        }
    };
    let style = || {
        settings
            .docstring_style
            .clone()
            .or_else(|| project::docstring_style(&workspace.checker.checkout, &file.path))
            .or_else(|| context::docstring_style(text).map(String::from))
    };
    // Lines from the middle of a docstring are no code, and should not be made into any.
    let around = syntax
        .map(|syntax| syntax.around(text.line_start(window.lines.start)))
        .unwrap_or_default();
    let in_prose = around
        .into_iter()
        .any(crate::domain::language::syntax::is_string)
        && window.scope == Scope::Statement;
    Ok(Variables {
        path: file.path.to_string(),
        language: if in_prose {
            "text"
        } else {
            Language::of(&file.path).map_or("", |language| language.fence)
        },
        fence,
        findings: window.targets.iter().map(&mut finding).collect(),
        guidance: prompts.guidance(&[by_kind, &lead.tool])?,
        inside: syntax
            .and_then(|syntax| context::enclosing_signature(syntax, window))
            .map(|header| clip(&masker.mask(&header), 300)),
        conventions: settings.conventions.clone(),
        language_version: if window.scope == Scope::Docstring || in_prose {
            None
        } else {
            project::language_version(&workspace.checker.checkout, &file.path)
        },
        docstring_style: if window.scope == Scope::Docstring {
            style()
        } else {
            None
        },
        code,
        reference,
        hints,
        ..Variables::default()
    })
}

/// The first name that a message quotes.
fn named_in(message: &str) -> &str {
    let quoted = message.split(['`', '"']).nth(1).unwrap_or("name");
    quoted.rsplit('.').next().unwrap_or(quoted)
}

/// About what the tasks will take at the first attempt, reflection included.
pub fn estimate(workspace: &Workspace, tasks: &[Task]) -> Usage {
    let settings = &workspace.config.llm;
    let price = settings
        .name()
        .and_then(|model| settings.prices.get(&model))
        .copied();
    let mut usage = Usage::default();
    for task in tasks {
        let prompt = task
            .messages
            .iter()
            .map(|message| estimate_tokens(&message.content))
            .sum();
        usage.add(prompt, estimate_tokens(&task.variables.code) + 40, price);
        if settings.reflect {
            usage.add(220, 40, price);
        }
    }
    usage
}
