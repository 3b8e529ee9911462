//! Does what a forge's event asks, unattended: for collaborators only, and by the base branch's settings.

use anyhow::{Result, anyhow, bail};

use super::{ReviewContext, Target};
use crate::app::events::{Event, Events};
use crate::app::workspace::RunOptions;
use crate::domain::review::command::{self, PipelineRequest};
use crate::domain::text::RepoPath;
use crate::domain::text::markdown::{marker, sanitize};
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
        if let Cause::Comment(comment) = &trigger.cause
            && let Some(why) = refusal(&forge, comment).await?
        {
            tell(&format!(
                "a command of {} is ignored: {why}",
                comment.author
            ));
            return Ok(());
        }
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
        let (commands, comment) = match &trigger.cause {
            Cause::Comment(comment) => (std::slice::from_ref(&comment.body), Some(comment)),
            Cause::Opened { draft } | Cause::Pushed { draft }
                if (*draft && !config.serve.drafts) || !job.pull.is_open() =>
            {
                tell("nothing runs by itself on a draft, or on a closed pull request");
                return Ok(());
            }
            Cause::Opened { .. } => (&config.serve.on_open[..], None),
            Cause::Pushed { .. } => (&config.serve.on_push[..], None),
        };
        let mut failures = Vec::new();
        for command in commands {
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
                        let told = job
                            .forge
                            .comment(
                                trigger.number,
                                &format!("{}\n{}", marker("answer", ""), sanitize(told)),
                            )
                            .await;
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
        session
            .run_and_publish(
                &request,
                comment.and_then(|comment| comment.thread.as_deref()),
                self.events,
            )
            .await?;
        Ok(())
    }
}
