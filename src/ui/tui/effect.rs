//! What an update asks for. The screens do no I/O themselves.

use std::sync::Arc;

use super::campaign_work;
use super::diff_view::DiffView;
use super::queue::Queue;
use super::review_work::{self, Picked};
use super::reviewing::Destination;
use crate::app::approve::Policy;
use crate::app::plan::PlanRequest;
use crate::app::publish::gate::Culprit;
use crate::app::publish::{Checked, Share};
use crate::domain::backlog::{Backlog, Draft, Record};
use crate::domain::edit::{Candidate, EditedFile, FileEdit};
use crate::domain::signal::group::SignalGroup;
use crate::domain::signal::{Signal, SignalId};
use crate::domain::text::RepoPath;
use crate::infra::bundle::Bundle;
use crate::infra::llm::ollama::LocalModel;

pub type JobId = u64;

pub enum Effect {
    Save(Record),
    SaveEdit(Arc<FileEdit>),
    Colour(Arc<DiffView>),
    /// Takes the place of the verification that is running.
    Verify(Vec<Candidate>),
    Recheck(Vec<EditedFile>, Vec<RepoPath>),
    /// Takes the place of the search that is running.
    FindMended(Vec<EditedFile>, Arc<[SignalGroup]>),
    WatchProposals,
    Plan(JobId, Vec<PlanRequest>),
    CancelPlan(JobId),
    Estimate(Vec<PlanRequest>),
    BulkApprove(Box<Backlog>, Vec<SignalId>),
    Preview(Vec<EditedFile>, Share),
    Campaign(campaign_work::Request),
    Withdraw(Box<Backlog>, Vec<Culprit>),
    TryCommands,
    Push {
        checked: Arc<Checked>,
        force: bool,
        destination: Destination,
    },
    /// In the background: verifies these signals' edits, and approves by the policy if there is one.
    StartBulk(Box<Backlog>, Vec<SignalId>, Option<Policy>),
    CancelBulk,
    Survey(Box<Backlog>, Vec<SignalId>),
    CancelSurvey,
    AcceptDoubts(Vec<String>),
    FindLocalModels,
    SaveReview(review_work::Save),
    Review(review_work::Request),
    ListPulls,
    /// Leaves this workbench for one on that change.
    Open(Picked),
    Explain(Arc<Signal>),
    ReadLog,
    Copy(String),
    /// With the backlog and the queue so far, which take a while to free.
    Rescan(Box<(Backlog, Queue)>, Rescan),
    Suspend,
    CancelForeground,
    ListBundles,
    /// Of the stage with this index.
    TakeEdits(Arc<Bundle>, usize),
    RecheckBundle(Arc<Bundle>, Vec<EditedFile>),
    Resolve(std::path::PathBuf, bool),
    ReadStats,
    EditOutside(Box<Draft>),
    Quit,
}

/// What a new scan does differently.
pub enum Rescan {
    Same,
    Extras(bool),
    TestCommand(String),
    Model(LocalModel),
    Adopt(Vec<String>),
}
