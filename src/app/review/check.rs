//! `review --check`: the commit status that says whether a review found anything.

use anyhow::{Context, Result};

use super::Session;
use crate::app::events::Events;
use crate::domain::review::outcome::PipelineResult;
use crate::infra::forge::CommitState;

impl Session {
    /// A review that could not be made has not passed. Its own error stays the one that is told.
    pub async fn with_status(
        &self,
        outcome: Result<PipelineResult>,
        events: &Events,
    ) -> Result<PipelineResult> {
        let Some((forge, pull)) = &self.pull else {
            return outcome;
        };
        if let Err(error) = forge.may_write() {
            events.warn(format!("no commit status was set: {error:#}"));
            return outcome;
        }
        let (state, words) = match outcome.as_ref().map(PipelineResult::objections) {
            Ok(None) => (CommitState::Passed, "The review found nothing".to_owned()),
            Ok(Some(found)) => (CommitState::Failed, format!("The review found {found}")),
            Err(_) => (
                CommitState::CouldNotRun,
                "The review could not be made".to_owned(),
            ),
        };
        let set = forge.set_status(pull, state, &words).await;
        let outcome = outcome?;
        set.context(
            "the commit status could not be set; the token has to be able to write statuses",
        )?;
        Ok(outcome)
    }
}
