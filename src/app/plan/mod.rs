//! Gets a fix from a model: ask, splice, verify, retry with the tool's words, and score.

mod example;
mod project;
mod prompt;

use std::sync::Arc;

use anyhow::Result;
use futures::StreamExt;
use itertools::Itertools;

use crate::app::events::{Event, Events, Stage};
use crate::app::verify::verify_in_turn;
use crate::app::workspace::Workspace;
use crate::domain::edit::{Candidate, FileEdit, FixPlan, Proposal, Source};
use crate::domain::id::digest;
use crate::domain::llm::reply::{Parts, Reply, Score};
use crate::domain::llm::splice::{self, Spliced};
use crate::domain::signal::SignalId;
use crate::domain::text::escape::one_line;
use crate::domain::text::{Replacement, clip};
use crate::domain::verdict::Evidence;
use crate::infra::llm::{Answer, Failure, Message, Request, Role};

pub use prompt::{PlanRequest, Task, estimate, tasks};

/// Said wherever a finding needs a model and none is set.
pub const NO_MODEL: &str =
    "No model is set: export FIXDECK_MODEL and OPENAI_API_KEY (or OPENAI_BASE_URL)";

/// How much of a failed attempt a retry quotes: of its diff, or of a reply that gave none.
const MAX_ATTEMPT_LINES: usize = 40;
const MAX_ATTEMPT_CHARS: usize = 600;

/// What came of one task.
pub struct Planned {
    pub signals: Arc<[SignalId]>,
    /// Oldest first. The last is the one on offer.
    pub attempts: Vec<(Arc<FileEdit>, Evidence)>,
    pub score: Option<Score>,
    /// Why the last reply gave no edit.
    pub refusal: Option<String>,
    /// The model's reason for leaving the code as it is.
    pub declined: Option<String>,
    /// Why the last request gave no reply.
    pub failure: Option<Failure>,
}

impl Planned {
    /// Why there is no edit, if there is none.
    pub fn failure(&self) -> Option<String> {
        if let Some(reason) = &self.declined {
            return Some(format!("the model declines: {reason}"));
        }
        let failure = self
            .failure
            .as_ref()
            .map(|failure| failure.message().to_owned());
        let refusal = self
            .refusal
            .as_ref()
            .map(|cause| format!("refused: {cause}"));
        if !self.attempts.is_empty() {
            return None;
        }
        failure.or(refusal)
    }
}

pub async fn tasks_of_all(workspace: &Workspace, requests: &[PlanRequest]) -> Result<Vec<Task>> {
    let mut all = Vec::new();
    for request in requests {
        all.extend(tasks(workspace, request).await?);
    }
    Ok(all)
}

/// Why no further request can succeed, if none can.
pub fn reason_to_stop(all: &[Planned]) -> Option<String> {
    let mut failures = all.iter().filter_map(|planned| planned.failure.as_ref());
    let lasting = failures.find(|failure| failure.stops_all())?;
    Some(lasting.message().to_owned())
}

/// Runs tasks side by side. The client holds the limit on requests, and the extra tasks keep it
/// busy while others are being verified.
pub async fn plan_all(
    workspace: &Workspace,
    tasks: Vec<Task>,
    events: &Events,
) -> Result<Vec<Planned>> {
    let running: Vec<_> = tasks
        .into_iter()
        .map(|task| plan(workspace, task, events))
        .collect();
    let mut running = futures::stream::iter(running)
        .buffer_unordered(workspace.config.llm.concurrency.get().saturating_mul(3));
    let mut all = Vec::new();
    while let Some(planned) = running.next().await {
        all.push(planned?);
        events.send(Event::Advance(1));
    }
    Ok(all)
}

async fn plan(workspace: &Workspace, mut task: Task, events: &Events) -> Result<Planned> {
    let signals: Arc<[SignalId]> = task.window.targets.iter().map(|target| target.id).collect();
    let stage = |stage| events.send(Event::Planning(signals.clone(), stage));
    let mut planned = Planned {
        signals: signals.clone(),
        attempts: Vec::new(),
        score: None,
        refusal: None,
        declined: None,
        failure: None,
    };
    let mut messages = task.messages.clone();
    let mut problem = None;
    let memory = declined_key(workspace, &signals);
    if workspace.config.llm.cache && !task.fresh && task.variables.instruction.is_none() {
        planned.declined = workspace.store.meta::<Option<String>>(&memory)?.flatten();
    }
    for attempt in 0..=workspace.config.llm.retries {
        if planned.declined.is_some() {
            break;
        }
        let prompt: Arc<str> = messages
            .iter()
            .map(|m| format!("[{}]\n{}\n", m.role, m.content))
            .join("\n")
            .into();
        stage(Stage::Asking {
            prompt: prompt.clone(),
            problem: problem.take(),
        });
        let watch = |reply: &Reply| stage(Stage::Streaming(restored(&task, reply)));
        let answer = match ask(
            workspace,
            Request::new(task.role, &messages, attempt, task.fresh),
            &watch,
            events,
        )
        .await?
        {
            Ok(answer) => answer,
            Err(failure) => {
                planned.failure = Some(failure);
                break;
            }
        };
        let parts = restored(&task, &answer.reply).parts();
        // Its reason is kept, and may become a comment, so its secrets stay masked.
        planned.declined = answer.reply.parts().reason_to_leave();
        if planned.declined.is_some() || task.fresh || task.variables.instruction.is_some() {
            workspace.store.set_meta(&memory, &planned.declined)?;
        }
        if planned.declined.is_some() {
            break;
        }
        let spliced = splice::splice(
            &task.edited.path,
            &task.composed.text,
            &task.window,
            &task.variables.reference,
            &parts,
        );
        task.variables.attempt = clip(&answer.reply.parts().answer, MAX_ATTEMPT_CHARS);
        let fault = match task.copied_from_example(&parts).map_or(spliced, Err) {
            Err(refusal) => planned.refusal.insert(refusal).clone(),
            Ok(spliced) => {
                let edit = edit_of(&task, spliced, &parts, &answer.model, &prompt);
                if !task.unattended {
                    workspace.store.save_edits(std::slice::from_ref(&edit))?;
                }
                events.send(Event::Edit(edit.clone()));
                stage(Stage::Verifying);
                let candidate = Candidate {
                    under: task.edited.clone(),
                    edit: edit.clone(),
                };
                let diff = candidate.diff(0)?;
                let changes = diff.lines().skip(2).filter(|line| !line.starts_with("@@"));
                task.variables.attempt = changes.take(MAX_ATTEMPT_LINES).join("\n");
                let evidence = verify_in_turn(workspace, &candidate, events).await?;
                let fault = if evidence.verdict.is_failure() {
                    evidence.reason.clone()
                } else {
                    None
                };
                planned.attempts.push((edit, evidence));
                let Some(fault) = fault else { break };
                fault
            }
        };
        task.variables.problem = problem.insert(fault).clone();
        let retry = task.masker.mask(
            &workspace
                .model()?
                .prompts
                .render("retry.md", &task.variables)?,
        );
        // A model tends to repeat a turn of its own, so its attempt is quoted in a fresh request.
        messages = task.messages.clone();
        if let Some(last) = messages.last_mut() {
            last.content += &format!("\n\n{retry}");
        }
    }
    if let Some((edit, _)) = planned.attempts.last()
        && workspace.config.llm.reflect
        && !task.unattended
        && planned.declined.is_none()
    {
        stage(Stage::Scoring);
        let score = reflect(workspace, &mut task, edit, events).await?;
        workspace.store.save_score(edit.id, &score)?;
        events.send(Event::Score(edit.id, score.clone()));
        planned.score = Some(score);
    }
    if let Some(reason) = &planned.declined {
        events.send(Event::Declined(signals.clone(), reason.clone()));
    }
    stage(Stage::Done(planned.failure()));
    Ok(planned)
}

/// Where a model's refusal is stored. The reply cache would not do, since prompts change as it learns.
fn declined_key(workspace: &Workspace, signals: &[SignalId]) -> String {
    let model = workspace.config.llm.name().unwrap_or_default();
    let settings = &workspace.config.llm;
    let asked = format!(
        "{model} {} {:?} {signals:?}",
        settings.base_url, settings.command
    );
    format!("declined:{:016x}", digest([asked]))
}

async fn ask(
    workspace: &Workspace,
    request: Request<'_>,
    watch: &(dyn Fn(&Reply) + Sync),
    events: &Events,
) -> Result<Result<Answer, Failure>> {
    let answer = workspace.model()?.llm.ask(&request, watch).await;
    events.send(Event::Usage(workspace.usage()));
    Ok(answer)
}

fn restored(task: &Task, reply: &Reply) -> Reply {
    Reply {
        reasoning: reply.reasoning.clone(),
        content: task.masker.restore(&reply.content),
    }
}

fn edit_of(
    task: &Task,
    spliced: Spliced,
    parts: &Parts,
    model: &str,
    prompt: &str,
) -> Arc<FileEdit> {
    let lead = &task.window.targets[0];
    let place = if lead.symbol.is_empty() {
        lead.path.file_name()
    } else {
        &lead.symbol
    };
    let mut plan = FixPlan::new(
        Source::Model,
        model,
        &format!("Rewrite {place} for {}", lead.short_rule()),
    );
    // A line that ends in a colon only announces the code block.
    let prose = parts
        .prose
        .lines()
        .filter(|line| !line.trim_end().ends_with(':'))
        .join(" ");
    plan.reasoning = clip(
        &one_line(if prose.trim().is_empty() {
            &parts.thinking
        } else {
            &prose
        }),
        1000,
    );
    plan.warnings = spliced.warnings;
    plan.prompt = Some(prompt.to_owned());
    let replacements = Replacement::between(&task.composed.text, &spliced.text);
    FileEdit::new(
        &task.composed,
        Proposal {
            replacements,
            imports: spliced.imports,
            ..Proposal::new(task.window.targets.clone(), plan)
        },
    )
}

async fn reflect(
    workspace: &Workspace,
    task: &mut Task,
    edit: &Arc<FileEdit>,
    events: &Events,
) -> Result<Score> {
    let diff = Candidate {
        under: task.edited.clone(),
        edit: edit.clone(),
    }
    .diff(2)?;
    task.variables.diff = diff.lines().skip(2).join("\n");
    let content = task.masker.mask(
        &workspace
            .model()?
            .prompts
            .render("reflect.md", &task.variables)?,
    );
    Ok(
        match ask(
            workspace,
            Request::new(
                Role::Reasoning,
                &[Message {
                    role: "user",
                    content,
                }],
                0,
                false,
            ),
            &|_| {},
            events,
        )
        .await?
        {
            Ok(answer) => Score::read(&answer.reply.parts().answer),
            Err(failure) => Score::missing(format!("the reflection failed: {}", failure.message())),
        },
    )
}
