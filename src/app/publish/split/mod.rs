//! Sends the approved edits out as several small pull requests, a round at a time.

mod planner;
mod survey;

use anyhow::{Result, bail};
use serde::Serialize;

use super::gate::{self, Culprit};
use super::push::{self, Branch, Published, Route};
use super::{Checked, Share};
use crate::app::events::Events;
use crate::app::workspace::Workspace;
use crate::domain::backlog::Backlog;
use crate::domain::split::{By, Divider, Folders, Owners};
use crate::domain::text::{RepoPath, count, list_some};
use planner::Planner;
use survey::Survey;

#[derive(Clone, Debug)]
pub struct Request {
    pub by: By,
    pub share: Share,
    /// Each takes the place of its setting.
    pub max_files: Option<usize>,
    pub max_open: Option<usize>,
    /// Whether the edits of closed pull requests go out again.
    pub reopen: bool,
    pub push: push::Options,
}

/// What is to be pushed now, and what is not.
pub struct Round {
    pub parts: Vec<Part>,
    /// The branches of earlier rounds that are not pushed to.
    pub others: Vec<Other>,
    pub waiting: Vec<Waiting>,
    /// The edits that fail the final check, alone and together.
    pub failing: Vec<Culprit>,
    route: Route,
    survey: Survey,
}

pub struct Part {
    pub branch: String,
    /// Whether its branch is there already.
    pub is_open: bool,
    pub checked: Checked,
}

#[derive(Clone, Debug, Serialize)]
pub struct Other {
    pub branch: String,
    pub url: Option<String>,
    pub state: Standing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Open,
    /// Open, with commits of someone else's.
    TakenOver,
    Merged,
    Closed,
}

/// Approved edits that are left for a later round.
#[derive(Clone, Debug, Serialize)]
pub struct Waiting {
    pub part: String,
    pub edits: usize,
    pub reason: String,
}

impl Other {
    pub fn describe(&self) -> String {
        let name = self.url.as_ref().unwrap_or(&self.branch);
        match self.state {
            Standing::Open => format!("Left open, with no edit for it in this round: {name}"),
            Standing::TakenOver => {
                format!("Left alone, since someone else has pushed to it: {name}")
            }
            Standing::Merged => format!("Merged: {name}"),
            Standing::Closed => format!("Closed: {name}"),
        }
    }
}

impl Round {
    /// A line for each other branch, and for each reason to wait.
    pub fn describe_rest(&self) -> Vec<String> {
        let mut waiting: Vec<&Waiting> = self.waiting.iter().collect();
        waiting.sort_by_key(|waiting| &waiting.reason);
        let mut lines: Vec<String> = self.others.iter().map(Other::describe).collect();
        for alike in waiting.chunk_by(|a, b| a.reason == b.reason) {
            let edits = count(
                alike.iter().map(|waiting| waiting.edits).sum(),
                "approved edit",
            );
            let parts = list_some(alike.iter().map(|waiting| &waiting.part), 3);
            lines.push(format!("Waiting: {edits} ({parts}): {}", alike[0].reason));
        }
        lines
    }
}

/// Looks at what is open, and takes each part of the next round through the gate.
pub async fn plan(
    workspace: &Workspace,
    backlog: &Backlog,
    request: &Request,
    events: &Events,
) -> Result<Round> {
    let files = request.share.files(backlog)?;
    let divider = divider(workspace, request.by)?;
    let options = request.push;
    events.phase("Looking at the open pull requests", None);
    let route = Route::find(workspace, !options.no_forge, options.attended).await?;
    let survey = Survey::take(workspace, &route, events).await?;
    Planner::new(workspace, route, survey, request, events)
        .plan(files, &divider)
        .await
}

/// As `plan`, for a command that nobody attends. It returns the approvals that it withdrew too.
pub async fn plan_approved(
    workspace: &Workspace,
    request: &Request,
    checks: gate::Options,
    events: &Events,
) -> Result<(Round, Vec<Culprit>)> {
    let (mut backlog, carried) = super::approved(workspace, events).await?;
    carried.warn(&backlog, events);
    let mut dropped = Vec::new();
    loop {
        let round = plan(workspace, &backlog, request, events).await?;
        if round.failing.is_empty() || !checks.drop_failing {
            return Ok((round, dropped));
        }
        dropped
            .extend(gate::withdraw(workspace, &mut backlog, &round.failing, checks, events).await?);
    }
}

/// Pushes each part, and opens or updates its pull request.
pub async fn push(
    workspace: &Workspace,
    round: &Round,
    options: push::Options,
    events: &Events,
) -> Result<Vec<Published>> {
    push::refuse_moved_head(workspace).await?;
    let _lock = workspace.store.lock("publish", "publishing")?;
    let survey = &round.survey;
    if !options.dry_run {
        survey.remember(
            workspace,
            round.parts.iter().map(|part| part.branch.as_str()),
        )?;
    }
    let mut published = Vec::new();
    for part in &round.parts {
        let branch = Branch {
            key: survey.record_key(&part.branch),
            known: survey.publication(&part.branch),
            base: survey.base.clone(),
        };
        let preview = part.checked.permit(options.force)?;
        let mut sent =
            push::send(workspace, &round.route, branch, preview, options, events).await?;
        sent.updated |= part.is_open && sent.url.is_none();
        published.push(sent);
    }
    Ok(published)
}

fn divider(workspace: &Workspace, by: By) -> Result<Divider> {
    let checkout = &workspace.checker.checkout;
    match by {
        By::Rule => Ok(Divider::Rule),
        By::Folder => Ok(Divider::Folder(Folders::new(&checkout.files))),
        By::Owner => {
            let mut places = Owners::PLACES
                .iter()
                .filter_map(|place| RepoPath::new(place).ok());
            let Some(file) = places.find(|place| checkout.files.contains(place)) else {
                bail!(
                    "there is no CODEOWNERS file at the root, or in .github, docs, .gitlab or \
                     .gitea; commit one, or split by rule or folder"
                );
            };
            let owners = Owners::read(&file, &checkout.base(&file)?);
            Ok(Divider::Owner(owners.map_err(anyhow::Error::msg)?))
        }
    }
}
