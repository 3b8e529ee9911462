//! What the workbench asks for: a review and its suggestions as one list, which needs no model.

use anyhow::Result;

use super::Session;
use crate::app::events::{Event, Events};
use crate::domain::review::command::{Pipeline, PipelineRequest};
use crate::domain::review::outcome::PipelineResult;

impl Session {
    /// A reviewer can go on without the model, so its failure is only a warning here.
    pub async fn run_for_deciding(
        &self,
        request: &PipelineRequest,
        events: &Events,
    ) -> Result<PipelineResult> {
        if request.only_audit {
            return self.audit_alone(events).await;
        }
        if request.pipeline != Pipeline::Review {
            return self.run(request, events).await;
        }
        if self.config.llm.name().is_none() {
            return self.findings_alone(events).await;
        }
        let both = async { tokio::join!(self.run(request, events), self.suggestions(events)) };
        let answers = tokio::select! {
            answers = both => Some(answers),
            () = self.stop.notified() => None,
        };
        let Some((review, suggestions)) = answers else {
            events.warn("the model was stopped, so only the linters have spoken");
            return self.findings_alone(events).await;
        };
        let mut outcome = match review {
            Ok(outcome) => outcome,
            Err(error) => {
                events.warn(format!("{error:#}"));
                self.findings_alone(events).await?
            }
        };
        match suggestions {
            Ok(suggestions) => {
                outcome.notes.extend(suggestions.notes);
                outcome.dropped.extend(suggestions.dropped);
            }
            Err(error) => events.warn(format!("there are no suggestions: {error:#}")),
        }
        Ok(outcome)
    }

    /// Lets a review go on without the model's answer.
    pub fn stop_asking(&self) {
        self.stop.notify_one();
    }

    async fn findings_alone(&self, events: &Events) -> Result<PipelineResult> {
        events.phase("Running the linters", None);
        let mut outcome = self.blank_outcome(Pipeline::Review);
        (outcome.notes, outcome.failed_tools) = self.new_findings(events).await?;
        self.add_audit(&mut outcome, &self.audit(events).await?);
        Ok(outcome)
    }

    async fn suggestions(&self, events: &Events) -> Result<PipelineResult> {
        if !self.config.review.suggestions {
            return Ok(PipelineResult::new(Pipeline::Improve));
        }
        // The review's reply is the one that is shown as it comes.
        let outer = events.without_progress();
        let quiet = Events::new(move |event| {
            if !matches!(event, Event::Reply(..)) {
                outer.send(event);
            }
        });
        self.run(&PipelineRequest::new(Pipeline::Improve), &quiet)
            .await
    }
}
