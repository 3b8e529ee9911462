//! Does what a forge's event asks, unattended: for collaborators only, and by the base branch's settings.

use anyhow::{Result, anyhow, bail};

use super::{ReviewContext, Target, post};
use crate::app::events::{Event, Events};
use crate::app::workspace::RunOptions;
use crate::domain::review::command::{self, Pipeline, PipelineRequest, Selected};
use crate::domain::review::conversation::{self, Side};
use crate::domain::text::RepoPath;
use crate::domain::text::markdown::sanitize;
use crate::infra::config::{self, Config, Overrides, RepoFiles};
use crate::infra::forge::hook::{Cause, Comment, Trigger};
use crate::infra::forge::{Forge, ForgeConfig, PullRequest};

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
    events: &'a Events,
}

impl Responder {
    /// Runs every command that the event stands for. One that fails does not stop the next.
    pub async fn respond(
        &self,
        forge_config: ForgeConfig,
        trigger: &Trigger,
        events: &Events,
    ) -> Result<()> {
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
        let job = Response {
            responder: self,
            forge,
            pull,
            files,
            events,
        };
        let (config, warnings) = job.settings(&[])?;
        for warning in warnings {
            events.warn(format!("{name}: {warning}"));
        }
        let automatic = match &trigger.cause {
            Cause::Comment(_) | Cause::Reviewed { .. } => &[][..],
            Cause::Opened { draft } | Cause::Pushed { draft }
                if (*draft && !config.serve.drafts) || !job.pull.is_open() =>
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
        for (command, comment) in commands {
            let command = format!("/{}", command.trim().trim_start_matches('/'));
            let word = command.split_whitespace().next().unwrap_or_default();
            match job.run(&command, comment).await {
                Ok(()) => tell(&format!("{word} is done")),
                Err(error) => {
                    let cause = config.masker().mask(&format!("{error:#}"));
                    if comment.is_some() {
                        // Whoever asked is waiting. The cause may name our hosts, so only a fault of theirs is told.
                        let told = error
                            .downcast_ref::<Misuse>()
                            .map_or("It could not be done; the log says why.", |misuse| {
                                &misuse.0
                            });
                        let told =
                            post::answer(&job.forge, &job.pull, comment, &sanitize(told)).await;
                        if let Err(error) = told {
                            events.warn(format!("{error:#}"));
                        }
                    }
                    if comment.is_some() && error.is::<Misuse>() {
                        tell(&format!("{word} was answered with: {cause}"))
                    } else {
                        failures.push(format!("{word} failed: {cause}"))
                    }
                }
            }
        }
        if !failures.is_empty() {
            bail!("{name}: {}", failures.join("; "));
        }
        Ok(())
    }
}

/// The commands in an event that may be followed. `None` if it is of no concern to us.
async fn commands_given(
    forge: &Forge,
    trigger: &Trigger,
    tell: &(dyn Fn(&str) + Sync),
) -> Result<Option<Vec<Comment>>> {
    let comments = match &trigger.cause {
        Cause::Opened { .. } | Cause::Pushed { .. } => return Ok(Some(Vec::new())),
        Cause::Comment(comment) => vec![comment.clone()],
        Cause::Reviewed { author, body } => {
            commands_in_review(forge, trigger.number, author, body).await?
        }
    };
    let Some(first) = comments.first() else {
        return Ok(None);
    };
    if let Some(why) = refusal(forge, first).await? {
        tell(&format!("a command of {} is ignored: {why}", first.author));
        return Ok(None);
    }
    Ok(Some(comments))
}

/// A command that is the review's own text, and its author's unanswered questions on lines.
async fn commands_in_review(
    forge: &Forge,
    number: u64,
    author: &str,
    body: &str,
) -> Result<Vec<Comment>> {
    let me = forge.me().await?;
    if author == me {
        return Ok(Vec::new());
    }
    let comment = |body: &str| Comment {
        body: body.to_owned(),
        author: author.to_owned(),
        author_id: 0,
        vouched: false,
        id: None,
        thread: None,
        selected: None,
    };
    let mut comments = Vec::new();
    if PipelineRequest::parse(body).is_some() {
        comments.push(comment(body));
    }
    let threads = forge.conversation(&forge.pull(number).await?).await?;
    for (thread, remark) in conversation::open_questions(&threads, author, me) {
        let place = thread
            .place
            .as_ref()
            .filter(|place| place.side == Side::New);
        comments.push(Comment {
            id: Some(remark.id),
            thread: thread.id.clone(),
            selected: place.and_then(|place| {
                Some(Selected {
                    path: place.path.clone(),
                    lines: place.line?..=place.line?,
                })
            }),
            ..comment(&remark.body)
        });
    }
    Ok(comments)
}

/// Why a comment may not command us, if it may not.
async fn refusal(forge: &Forge, comment: &Comment) -> Result<Option<&'static str>> {
    if forge.me().await? == comment.author {
        return Ok(Some("that is the account that fixdeck posts as"));
    }
    let allowed = comment.vouched
        || forge
            .is_collaborator(&comment.author, comment.author_id)
            .await?;
    if allowed {
        return Ok(None);
    }
    Ok(Some("only collaborators may give commands"))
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
