//! All that can change the screen: input, and the results of effects.

use std::{path::PathBuf, sync::Arc};

use crossterm::event::{KeyEvent, MouseEvent};
use ratatui::layout::Rect;

use super::campaign_work;
use super::diff_view::DiffView;
use super::effect::JobId;
use super::highlight::Colours;
use super::queue::Queue;
use super::review_work::{OpenPulls, Update};
use super::reviewing::Reviewing;
use super::state::Notices;
use crate::app::approve::BulkApproval;
use crate::app::assistant::proposals::Proposals;
use crate::app::escalation::recheck::Rechecked;
use crate::app::events::Event;
use crate::app::plan::PlanRequest;
use crate::app::publish::gate::Culprit;
use crate::app::publish::{Checked, Preview};
use crate::app::scan::Arrival;
use crate::domain::backlog::{Backlog, Draft, Mended, Recheck};
use crate::domain::edit::Candidate;
use crate::domain::escalation::stats::Stats;
use crate::domain::id::EditId;
use crate::domain::llm::usage::Usage;
use crate::domain::review::Note;
use crate::domain::review::outcome::PipelineResult;
use crate::domain::signal::SignalId;
use crate::domain::text::Text;
use crate::infra::bundle::Bundle;
use crate::infra::llm::ollama::LocalModel;

pub enum Message {
    Key(KeyEvent),
    Mouse(MouseEvent),
    Paste(String),
    Resize(Rect),
    Tick,
    /// From work in the background.
    Background(Event),
    /// From the work that the user is waiting for.
    Foreground(Event),
    Loaded(Box<(Backlog, Queue)>),
    /// The tools that have not ended by the time that the queue comes.
    Running(Vec<String>),
    Arrived(Box<Arrival>),
    /// The rest of the scan has failed, and the queue stays as it is.
    ScanFailed(String),
    /// The queue has findings that were kept from the last scan.
    Reused,
    /// With the cause, if the tools could not be run.
    Surveyed(Option<String>),
    /// A pull request has been read, and the model is yet to speak.
    Reviewing(Box<Reviewing>),
    Reviewed(Box<(PipelineResult, Vec<Note>)>),
    Review(Update),
    Campaign(campaign_work::Update),
    /// The filter for the rules that a rescan adopts, and what they find.
    Adopting(String, String),
    Pulls(Result<Box<OpenPulls>, String>),
    Log(String),
    Explanation(String),
    Answer(String),
    /// From the step on many findings that runs in the background.
    Bulk(Event),
    /// With what it approves, if it was to approve.
    BulkEnded(Result<Option<BulkApproval>, String>),
    LocalModels(Vec<LocalModel>),
    NoQueue(String),
    Saved,
    Coloured(Arc<DiffView>, Vec<Colours>),
    /// With the cause, if the tools could not be run.
    Verified(Vec<EditId>, Option<String>),
    Rechecked(Result<Vec<Arc<Recheck>>, String>),
    Mended(Result<Box<Mended>, String>),
    Proposed(Proposals),
    /// With the reason, if no further request can succeed.
    Planned(JobId, Option<String>),
    Estimated(Vec<PlanRequest>, Usage),
    BulkApproved(Vec<SignalId>, BulkApproval),
    Previewed(Box<Preview>, Arc<DiffView>),
    Checked(Arc<Checked>),
    Blamed(Vec<Culprit>),
    Withdrawn(BulkApproval),
    HeadMoved,
    Notices(Notices),
    /// What is wrong with the user's commands.
    CommandsTried(Vec<String>),
    /// With what was pushed or posted, in words.
    Delivered(String),
    EditedOutside(Box<Draft>, Result<Text, String>),
    Bundles(Vec<Arc<Bundle>>),
    Taken(Vec<Candidate>),
    /// With the folder of the bundle that it is about.
    BundleRechecked(PathBuf, Result<Rechecked, String>),
    Stats(Box<Stats>),
    /// The work that the user is waiting for has failed.
    Failed(String),
}
