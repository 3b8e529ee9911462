//! The burn-down, from the baseline's history in git.

use anyhow::Result;
use futures::{StreamExt, stream};

use crate::domain::baseline::{self, Baseline, BurnDown, FILE_NAME, Point};
use crate::domain::text::Text;
use crate::infra::fs::read_file;
use crate::infra::git::{self, Repo};

/// Each version is read whole, so a long history is sampled.
const MAX_POINTS: usize = 60;

/// `None` where there is no baseline.
pub async fn burn_down(repo: &Repo) -> Result<Option<BurnDown>> {
    let on_disk = read_file(&repo.root, &baseline::path())?;
    if !on_disk.exists() {
        return Ok(None);
    }
    let entries = Baseline::parse(&baseline::content(&on_disk))?.entries.len();
    let log = [
        "log",
        "--first-parent",
        "--no-show-signature",
        "--reverse",
        "--format=%H %cs",
        "--",
        FILE_NAME,
    ];
    let log = repo.ask(&log).await.unwrap_or_default();
    let commits: Vec<(&str, &str)> = log
        .lines()
        .filter_map(|line| line.split_once(' '))
        .collect();
    let mut reads = Vec::new();
    for (commit, date) in BurnDown::spread(&commits, MAX_POINTS) {
        reads.push(point(repo, commit, date));
    }
    let points: Vec<Option<Point>> = stream::iter(reads).buffered(4).collect().await;
    Ok(Some(BurnDown {
        entries,
        history: points.into_iter().flatten().collect(),
    }))
}

/// A commit that deleted or damaged the file is no point, since it would show as a backlog of none.
async fn point(repo: &Repo, commit: &str, date: &str) -> Option<Point> {
    let blob = repo.git(&["cat-file", "blob", &format!("{commit}:{FILE_NAME}")]);
    let text = Text::new(git::output(blob).await.ok()?);
    let entries = Baseline::parse(&baseline::content(&text))
        .ok()?
        .entries
        .len();
    Some(Point {
        commit: commit.to_owned(),
        date: date.to_owned(),
        entries,
    })
}
