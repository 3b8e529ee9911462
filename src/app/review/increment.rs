//! Incremental reviews: only what is new since the last one.

use anyhow::{Context, Result};

use super::load::Origin;
use super::{Session, post};
use crate::app::events::Events;
use crate::domain::review::ChangedFile;
use crate::domain::review::outcome::short;
use crate::domain::text::RepoPath;

impl Session {
    pub(super) fn reviewed_key(&self) -> String {
        format!(
            "reviewed:{}",
            self.pull
                .as_ref()
                .map_or(&self.change.branch, |(_, pull)| &pull.html_url)
        )
    }

    /// Keeps under review only what is new since a commit: the one given, or the last one reviewed.
    /// Going by content, it is not misled by an amend, a rebase or a date.
    pub(super) async fn narrow(
        &mut self,
        incremental: bool,
        given: Option<&str>,
        events: &Events,
    ) -> Result<()> {
        let mut last = match (given, &self.origin) {
            (Some(name), Origin::Git { repo, .. }) => Some(
                repo.commit_of(name)
                    .await
                    .with_context(|| format!("--since {name}: there is no such commit here"))?,
            ),
            (Some(name), _) => Some(name.to_owned()),
            (None, _) if !incremental => return Ok(()),
            (None, _) => None,
        };
        if let Some((forge, pull)) = self
            .pull
            .as_ref()
            .filter(|(forge, _)| last.is_none() && forge.may_write().is_ok())
        {
            last = post::last_reviewed(forge, pull.number).await?;
        }
        if let Some(store) = self.store.as_ref()
            && last.is_none()
            && self.pull.is_none()
        {
            last = store.meta(&self.reviewed_key())?;
        }
        let Some(last) = last else {
            events.warn("there is no earlier review to go on from, so everything is reviewed");
            return Ok(());
        };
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
        let earlier = self.read(&paths, Some(&last)).await?;
        if earlier.iter().all(Option::is_none) {
            events.warn(format!(
                "none of these files can be read at {}, so everything is reviewed",
                short(&last)
            ));
            return Ok(());
        }
        for (file, earlier) in self.change.files.iter_mut().zip(earlier) {
            if let Some(earlier) = earlier {
                file.narrow_to_since(&earlier);
            }
        }
        self.change.files.retain(|file| !file.hunks.is_empty());
        self.since = Some(last);
        Ok(())
    }
}
