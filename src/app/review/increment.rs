//! Incremental reviews: only what is new since the last one.

use anyhow::{Context, Result};

use super::load::Origin;
use super::post::INCREMENT;
use super::submit::REVIEWED;
use super::{Attempt, Session};
use crate::app::events::Events;
use crate::domain::review::command::Pipeline;
use crate::domain::review::concerns::{self, Earlier};
use crate::domain::review::outcome::{PipelineResult, short};
use crate::domain::review::{ChangedFile, conversation};
use crate::domain::text::markdown::{is_ours, markers};
use crate::domain::text::{RepoPath, non_empty};

impl Session {
    /// For a later incremental review of a change that is no pull request.
    pub(super) fn remember_review(&self, outcome: &PipelineResult) -> Result<()> {
        if let Some((store, commit)) = self.store.as_ref().zip(self.change.commit.as_ref())
            && outcome.is_complete()
        {
            store.set_meta(
                &format!("concerns:{}", self.key()),
                &outcome.concerns(&outcome.notes, &self.change),
            )?;
            store.set_meta(&format!("reviewed:{}", self.key()), commit)?;
        }
        Ok(())
    }

    /// The last that we have posted, or made here.
    async fn last_review(&self) -> Result<Option<Earlier>> {
        let Some((forge, pull)) = &self.pull else {
            let Some(store) = &self.store else {
                return Ok(None);
            };
            let standing = store
                .meta(&format!("concerns:{}", self.key()))?
                .unwrap_or_default();
            let commit = store.meta(&format!("reviewed:{}", self.key()))?;
            return Ok(commit.map(|commit| Earlier {
                commit,
                standing,
                ..Earlier::default()
            }));
        };
        if forge.may_write().is_err() {
            return Ok(None);
        }
        let me = forge.me().await?;
        let mut reviews = Vec::new();
        for remark in
            conversation::remarks(&self.threads).filter(|it| it.author == me && is_ours(&it.body))
        {
            let kinds = [Pipeline::Review.name(), INCREMENT, REVIEWED].into_iter();
            reviews.extend(
                kinds
                    .flat_map(|kind| markers(&remark.body, kind))
                    .map(|commit| (remark, commit)),
            );
        }
        // An earlier try may have posted this review's summary, and not its comments on lines.
        if self.attempt == Attempt::Repeat {
            reviews.retain(|(_, commit)| *commit != pull.head.commit);
        }
        let last = reviews
            .into_iter()
            .max_by_key(|(remark, _)| (&remark.updated, remark.id));
        let is_commit =
            |name: &str| !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        Ok(last
            .filter(|(_, commit)| is_commit(commit))
            .map(|(remark, commit)| Earlier {
                commit: commit.to_owned(),
                url: non_empty(remark.url.clone()),
                standing: concerns::from_markers(&remark.body),
                rewritten: Vec::new(),
            }))
    }

    /// Keeps under review only what is new since a commit: the one given, or the last one reviewed.
    /// Going by content, it is not misled by an amend, a rebase or a date.
    pub(super) async fn narrow(
        &mut self,
        incremental: bool,
        given: Option<&str>,
        events: &Events,
    ) -> Result<()> {
        let given = match (given, &self.origin) {
            (Some(name), Origin::Git { repo, .. }) => Some(
                repo.commit_of(name)
                    .await
                    .with_context(|| format!("--since {name}: there is no such commit here"))?,
            ),
            (Some(name), _) => Some(name.to_owned()),
            (None, _) if !incremental => return Ok(()),
            (None, _) => None,
        };
        let mut earlier = self.last_review().await?.unwrap_or_default();
        if let Some(given) = given {
            earlier.url.take_if(|_| given != earlier.commit);
            earlier.commit = given;
        }
        let last = earlier.commit.clone();
        if last.is_empty() {
            events.warn("there is no earlier review to go on from, so everything is reviewed");
            return Ok(());
        }
        if let Origin::Git {
            repo,
            remote: Some(remote),
            ..
        } = &self.origin
            && repo.commit_of(&last).await.is_none()
        {
            // After a force-push the forge may have it still.
            let _ = repo.fetch(remote, &[&last]).await;
        }
        let paths: Vec<&RepoPath> = self
            .change
            .files
            .iter()
            .map(ChangedFile::path)
            .take(self.origin.most_files())
            .collect();
        let texts = self.read(&paths, Some(&last)).await?;
        let gone = self
            .change
            .gone
            .iter()
            .map(|file| file.diff.old_path.as_ref().unwrap_or(file.path()));
        let gone_texts = self
            .read(
                &gone.take(self.origin.most_files()).collect::<Vec<_>>(),
                Some(&last),
            )
            .await?;
        let is_known = matches!(&self.origin, Origin::Git { repo, .. } if repo.commit_of(&last).await.is_some());
        if !is_known && texts.iter().chain(&gone_texts).all(Option::is_none) {
            events.warn(format!(
                "none of these files can be read at {}, so everything is reviewed",
                short(&last)
            ));
            return Ok(());
        }
        for (file, text) in self.change.files.iter_mut().zip(texts) {
            if let Some(text) = text {
                file.narrow_to_since(&text);
            }
        }
        self.change.files.retain(|file| !file.hunks.is_empty());
        // One that had gone by then has been reviewed.
        let mut gone_texts = gone_texts.into_iter();
        self.change
            .gone
            .retain(|_| gone_texts.next().is_none_or(|text| text.is_some()));
        earlier.compare(&self.change);
        self.earlier = Some(earlier);
        Ok(())
    }
}
