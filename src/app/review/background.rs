//! Reads what a reviewer would open beside the diff. What cannot be read is named, and stops nothing.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::Session;
use super::load::{self, Origin};
use crate::app::events::Events;
use crate::domain::id::digest;
use crate::domain::names::Sources;
use crate::domain::review::conversation::Thread;
use crate::domain::review::related::Search;
use crate::domain::text::{RepoPath, Text, count};
use crate::infra::git::Repo;

const ROOT_GUIDES: [&str; 6] = [
    "AGENTS.md",
    "CONTRIBUTING.md",
    "CONTRIBUTING.rst",
    ".github/CONTRIBUTING.md",
    "docs/CONTRIBUTING.md",
    "docs/contributing.rst",
];
/// Folders in which an `AGENTS.md` of their own is looked for.
const MAX_FOLDERS: usize = 12;
const MAX_SEARCHED_FILES: usize = 20_000;
const NO_CLONE: &str = "the code around the change, since there is no clone of the repository";

/// What a prompt held that would be different tomorrow.
#[derive(Serialize, Deserialize)]
struct FirstAsked {
    /// A digest of the changed files.
    content: u64,
    date: String,
    threads: Vec<Thread>,
}

impl Session {
    pub(super) async fn read_background(&mut self, events: &Events) {
        if self.config.pull.background_tokens == 0 {
            return;
        }
        if let Err(error) = self.read_guides().await {
            self.lacks("the project's conventions", &error, events);
        }
        if let Err(error) = self.read_related(events).await {
            self.lacks("the code around the change", &error, events);
        }
    }

    /// The cause may name our hosts, so it is not among what is posted.
    fn lacks(&mut self, what: &str, error: &anyhow::Error, events: &Events) {
        events.warn(format!("{what} could not be read: {error:#}"));
        self.change
            .background
            .missing
            .push(format!("{what}, which could not be read"));
    }

    pub(super) async fn read_conversation(&mut self, events: &Events) {
        match self.conversation().await {
            Ok(threads) => self.threads = threads,
            Err(error) => self.lacks("the conversation", &error, events),
        }
        self.change.background.threads = self.threads.clone();
    }

    /// As it is now. A change that is no pull request has none.
    pub async fn conversation(&self) -> Result<Vec<Thread>> {
        match &self.pull {
            Some((forge, pull)) => forge.conversation(pull).await,
            None => Ok(Vec::new()),
        }
    }

    /// The user decides on the model's very words. So until the next push it is asked the same, and
    /// its kept reply comes back.
    pub(super) fn ask_as_before(&mut self) -> Result<()> {
        let key = format!("asked:{}", self.key());
        let content = digest(self.change.files.iter().map(|file| file.text.bytes()));
        let store = self.own_store()?.clone();
        match store.meta::<FirstAsked>(&key)? {
            Some(first) if first.content == content => {
                self.date = first.date;
                self.change.background.threads = first.threads;
                Ok(())
            }
            _ => {
                let first = FirstAsked {
                    content,
                    date: self.date.clone(),
                    threads: self.threads.clone(),
                };
                store.set_meta(&key, &first)
            }
        }
    }

    /// From the base, so that a change cannot write the rules that it is judged by.
    async fn read_guides(&mut self) -> Result<()> {
        let mut names: Vec<String> = ROOT_GUIDES.map(String::from).into();
        for file in &self.change.files {
            for (at, _) in file.path().as_str().match_indices('/') {
                let name = format!("{}/AGENTS.md", &file.path().as_str()[..at]);
                if !names.contains(&name) && names.len() < ROOT_GUIDES.len() + MAX_FOLDERS {
                    names.push(name);
                }
            }
        }
        let mut paths: Vec<RepoPath> = names
            .iter()
            .filter_map(|name| RepoPath::new(name).ok())
            .collect();
        paths.retain(|path| self.rules.allows(path));
        paths.sort_by_key(|path| path.file_name() != "AGENTS.md");
        let texts = self
            .read(
                &paths.iter().collect::<Vec<_>>(),
                self.base_commit.as_deref(),
            )
            .await?;
        for (path, mut text) in paths.into_iter().zip(texts) {
            let mut changed = self.change.files.iter().chain(&self.change.gone);
            if self.base_commit.is_none()
                && let Some(file) = changed.find(|file| *file.path() == path)
            {
                text = file.before().filter(Text::exists);
            }
            if let Some(text) = text {
                self.masker.learn_file(&path, &text);
                let words = text.all_lines().join("\n");
                self.change
                    .background
                    .guides
                    .push((path, words.trim().to_owned()));
            }
        }
        Ok(())
    }

    async fn read_related(&mut self, events: &Events) -> Result<()> {
        let search = Search::for_change(&self.change);
        if search.is_empty() {
            return Ok(());
        }
        let clone = self.shallow_clone(events).await?;
        let mut paths = match (&clone, &self.origin) {
            (Some((repo, commit)), _) => repo.files(commit).await?.into_iter().collect(),
            (None, Origin::Forge) => Vec::new(),
            (None, _) => self.all_files().await?,
        };
        let missing = &mut self.change.background.missing;
        if paths.is_empty() {
            missing.push(NO_CLONE.to_owned());
            return Ok(());
        }
        paths.retain(|path| search.reads(path) && self.rules.allows(path));
        if let Some(more @ 1..) = paths.len().checked_sub(MAX_SEARCHED_FILES) {
            missing.push(format!("{} that were not searched", count(more, "file")));
            paths.truncate(MAX_SEARCHED_FILES);
        }
        let asked: Vec<&RepoPath> = paths.iter().collect();
        let texts = match &clone {
            Some((repo, commit)) => repo.blobs(commit, &asked).await?,
            None => self.read(&asked, None).await?,
        };
        let mut files = BTreeMap::new();
        for (path, text) in paths.into_iter().zip(texts) {
            files.extend(text.map(|text| (path, text)));
        }
        // A diff file may not have been applied.
        for file in &self.change.gone {
            files.remove(file.diff.old_path.as_ref().unwrap_or(file.path()));
        }
        for file in self.change.files.iter().filter(|file| file.whole) {
            files.insert(file.path().clone(), file.text.clone());
        }
        let found = search.run(&self.change, &Sources::new(files));
        let mut learnt = Vec::new();
        for excerpt in &found.excerpts {
            if !learnt.contains(&&excerpt.path) {
                self.masker.learn_file(&excerpt.path, &excerpt.text);
                learnt.push(&excerpt.path);
            }
        }
        self.change.background.excerpts = found.excerpts;
        self.change.background.missing.extend(found.more);
        Ok(())
    }

    /// A forge's API cannot search a commit, so that one commit is fetched. Nothing is checked out.
    async fn shallow_clone(&self, events: &Events) -> Result<Option<(Repo, String)>> {
        let (Origin::Forge, Some((forge, pull))) = (&self.origin, &self.pull) else {
            return Ok(None);
        };
        let Some(url) = pull
            .base
            .clone_url
            .as_ref()
            .filter(|url| url.starts_with("http"))
        else {
            return Ok(None);
        };
        let repo = Repo::at(&load::clone_folder(&format!("tips of {url}"))).await?;
        let mut remote = load::origin_at(&repo, url).await?;
        remote.token = forge.config().token_for(remote.address.as_ref());
        if repo.commit_of(&pull.head.commit).await.is_none() {
            events.phase("Fetching the code around the change", None);
            repo.fetch_tip(&remote, &forge.head_ref(pull.number))
                .await?;
        }
        let commit = repo.commit_of(&pull.head.commit).await;
        Ok(Some((repo, commit.context("the branch has moved on")?)))
    }
}
