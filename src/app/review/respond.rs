//! Does what a forge's event asks, unattended: for collaborators only, and by the base branch's settings.

use std::time::Duration;

use anyhow::{Result, anyhow};

use super::ask::Unusable;
use super::commands::commands_given;
use super::{Attempt, ReviewContext, Target, post};
use crate::app::events::{Event, Events};
use crate::app::workspace::RunOptions;
use crate::domain::review::command::{self, Pipeline, PipelineRequest};
use crate::domain::review::conversation::{self, ANSWER_MARKER};
use crate::domain::text::RepoPath;
use crate::domain::text::markdown::{markers, sanitize};
use crate::infra::config::{self, Config, Overrides, RepoFiles};
use crate::infra::forge::hook::{Cause, Comment, Trigger};
use crate::infra::forge::{Forge, ForgeConfig, PullRequest, Refused, Unavailable};
use crate::infra::llm::Failure;

/// The cause may name our hosts, so whoever asked is told only this.
const COULD_NOT: &str = "It could not be done; the log says why.";

/// For a job in a server's queue.
pub const MAX_TRIES: u32 = 5;

/// Where the work on one event stands, across its tries.
#[derive(Default)]
pub struct Job {
    /// The commands that an earlier try has finished.
    pub done: Vec<String>,
    pub attempt: Attempt,
    /// Whether a passing fault will lead to another try, so that nobody need be told of it.
    pub has_tries_left: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// The token or the model's key was refused.
    Denied,
    Lasting,
    /// With the least time to wait.
    Passing(Duration),
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct JobFailed {
    message: String,
    pub fault: Fault,
}

impl Job {
    /// How long to wait after this many tries. `None` if there is to be no other.
    pub fn pause_after(&self, fault: Fault, tries: u32, first: Duration) -> Option<Duration> {
        match fault {
            Fault::Passing(least) if self.has_tries_left => {
                Some(first.saturating_mul(3u32.pow(tries - 1)).max(least))
            }
            _ => None,
        }
    }
}

impl Fault {
    fn of(error: &anyhow::Error) -> Self {
        if let Some(unavailable) = error.downcast_ref::<Unavailable>() {
            return Self::Passing(unavailable.limited_for.unwrap_or_default());
        }
        if error
            .downcast_ref::<Refused>()
            .is_some_and(|refused| refused.status == 403)
        {
            return Self::Denied;
        }
        match error.downcast_ref::<Unusable>().map(|it| &it.failure) {
            Some(Failure::Unavailable(_)) => Self::Passing(Duration::ZERO),
            Some(Failure::KeyRefused(_)) => Self::Denied,
            _ => Self::Lasting,
        }
    }
}

impl From<anyhow::Error> for JobFailed {
    fn from(error: anyhow::Error) -> Self {
        Self {
            message: format!("{error:#}"),
            fault: Fault::of(&error),
        }
    }
}

pub struct Responder {
    pub run_options: RunOptions,
    pub run_tools: bool,
}

/// One pull request, for one event.
struct Response<'a> {
    responder: &'a Responder,
    forge: Forge,
    pull: PullRequest,
    files: RepoFiles,
    attempt: Attempt,
    events: &'a Events,
}

impl Responder {
    /// Runs every command that the event stands for. One that fails does not stop the next.
    pub async fn respond(
        &self,
        forge_config: ForgeConfig,
        trigger: &Trigger,
        job: &mut Job,
        events: &Events,
    ) -> Result<(), JobFailed> {
        let forge = Forge::open(forge_config)?;
        forge.may_write()?;
        let name = format!("{}#{}", trigger.repo, trigger.number);
        let tell = |message: &str| events.send(Event::Notice(format!("{name}: {message}")));
        let Some(comments) = commands_given(&forge, trigger, &tell).await? else {
            return Ok(());
        };
        let pull = forge.pull(trigger.number).await?;
        let read = async |name: &str| -> Result<Option<String>> {
            let text = forge
                .content(
                    &RepoPath::new(name).map_err(anyhow::Error::msg)?,
                    &pull.base.branch,
                )
                .await?;
            Ok(text.map(|text| {
                String::from_utf8_lossy(&crate::domain::report::decode(text.bytes())).into_owned()
            }))
        };
        let files = RepoFiles {
            own: read(config::FILE_NAME).await?,
            pr_agent: read(config::PR_AGENT_FILE_NAME).await?,
            trusted: false,
            personal: None,
        };
        let response = Response {
            responder: self,
            forge,
            pull,
            files,
            attempt: job.attempt,
            events,
        };
        let (config, warnings) = response.settings(&[])?;
        for warning in warnings {
            events.warn(format!("{name}: {warning}"));
        }
        let automatic = match &trigger.cause {
            Cause::Comment(_) | Cause::Reviewed { .. } => &[][..],
            Cause::Opened { draft } | Cause::Pushed { draft }
                if (*draft && !config.serve.drafts) || !response.pull.is_open() =>
            {
                tell("nothing runs by itself on a draft, or on a closed pull request");
                return Ok(());
            }
            Cause::Opened { .. } => &config.serve.on_open[..],
            Cause::Pushed { .. } => &config.serve.on_push[..],
        };
        let given = comments
            .iter()
            .map(|comment| (&comment.body, Some(comment)));
        let commands: Vec<_> = automatic
            .iter()
            .map(|command| (command, None))
            .chain(given)
            .collect();
        let mut failures = Vec::new();
        let mut worst = None;
        for (command, comment) in commands {
            let command = format!("/{}", command.trim().trim_start_matches('/'));
            let word = command.split_whitespace().next().unwrap_or_default();
            let id = comment.and_then(|comment| comment.id).unwrap_or_default();
            let key = format!("{id} {command}");
            if job.done.contains(&key) {
                continue;
            }
            let Err(error) = response.run(&command, comment).await else {
                tell(&format!("{word} is done"));
                job.done.push(key);
                continue;
            };
            let cause = config.masker().mask(&format!("{error:#}"));
            let fault = Fault::of(&error);
            let is_tried_again = job.has_tries_left && matches!(fault, Fault::Passing(_));
            let misuse = error.downcast_ref::<Misuse>();
            if comment.is_some() && !is_tried_again {
                let told = sanitize(misuse.map_or(COULD_NOT, |misuse| &misuse.0));
                let told = post::answer(&response.forge, &response.pull, comment, &told).await;
                if let Err(error) = told {
                    events.warn(format!("{error:#}"));
                }
            }
            if comment.is_some() && misuse.is_some() {
                tell(&format!("{word} was answered with: {cause}"));
                job.done.push(key);
                continue;
            }
            failures.push(format!("{word} failed: {cause}"));
            worst = worst.max(Some(fault));
        }
        match worst {
            None => Ok(()),
            Some(fault) => Err(JobFailed {
                message: failures.join("; "),
                fault,
            }),
        }
    }
}

/// A fault in the command itself.
#[derive(Debug)]
struct Misuse(String);

impl std::fmt::Display for Misuse {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl Response<'_> {
    fn settings(&self, more: &[String]) -> Result<(Config, Vec<String>)> {
        let own = &self.responder.run_options.overrides;
        config::load_with(
            &self.files,
            &Overrides {
                file: own.file.clone(),
                set: [&own.set[..], more].concat(),
            },
        )
    }

    /// Whether an earlier try posted its answer, and then failed to learn of that.
    async fn has_answered(&self, comment: Option<&Comment>) -> Result<bool> {
        let Some(id) = comment.and_then(|comment| comment.id) else {
            return Ok(false);
        };
        let me = self.forge.me().await?;
        let threads = self.forge.conversation(&self.pull).await?;
        Ok(conversation::remarks(&threads).any(|remark| {
            remark.author == me
                && markers(&remark.body, ANSWER_MARKER).contains(&id.to_string().as_str())
                && !remark.body.contains(COULD_NOT)
        }))
    }

    async fn run(&self, command: &str, comment: Option<&Comment>) -> Result<()> {
        let misuse = |message: String| anyhow!(Misuse(message));
        let mut request = PipelineRequest::parse(command)
            .unwrap_or_else(|| Err("there is no such command".to_owned()))
            .map_err(misuse)?;
        for (key, value) in request
            .overrides
            .iter()
            .filter_map(|setting| setting.split_once('='))
        {
            let keys = config::keys_set_by(key, value);
            // A key that stands for nothing of ours does no harm in the repository's own list of commands.
            if (keys.is_empty() && comment.is_some())
                || !keys.iter().all(|key| command::may_override(key))
            {
                return Err(misuse(format!(
                    "`{key}` cannot be set from a command; leave it out, or set it on the base \
                     branch."
                )));
            }
        }
        if self.attempt == Attempt::Repeat && self.has_answered(comment).await? {
            return Ok(());
        }
        request.selected = comment.and_then(|comment| comment.selected.clone());
        let context = ReviewContext {
            repo: None,
            config: self
                .settings(&request.overrides)
                .map_err(|error| misuse(format!("{error:#}")))?
                .0,
            run_options: self.responder.run_options.clone(),
            // A fork's code is a stranger's, whoever asks.
            run_tools: self.responder.run_tools && !self.pull.from_fork,
            attempt: self.attempt,
        };
        let target = Target::Pull(
            Box::new(Forge::open(self.forge.config().clone())?),
            self.pull.number,
        );
        let session = context.open(target, &request, false, self.events).await?;
        let mut outcome = session
            .run_and_publish(&request, comment, self.events)
            .await;
        if request.check && request.pipeline == Pipeline::Review {
            outcome = session.with_status(outcome, self.events).await;
        }
        outcome?;
        Ok(())
    }
}
