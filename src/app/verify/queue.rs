//! Lets edits that arrive one by one share a run of the tools.

use anyhow::Result;
use tokio::sync::oneshot;

use crate::app::events::Events;
use crate::app::workspace::Workspace;
use crate::domain::edit::Candidate;
use crate::domain::verdict::Evidence;

/// Verifies one edit. Whoever has the turn takes along every edit that is waiting.
pub async fn verify_in_turn(
    workspace: &Workspace,
    candidate: &Candidate,
    events: &Events,
) -> Result<Evidence> {
    let queue = &workspace.waiting;
    let waiting = || queue.waiting.lock();
    loop {
        let (sender, mut receiver) = oneshot::channel();
        waiting().push((candidate.clone(), sender));
        let _turn = queue.turn.lock().await;
        match receiver.try_recv() {
            Ok(evidence) => return Ok(evidence),
            // The caller that took it along was cancelled.
            Err(oneshot::error::TryRecvError::Closed) => continue,
            Err(oneshot::error::TryRecvError::Empty) => {}
        }
        let (candidates, senders): (Vec<_>, Vec<_>) = std::mem::take(&mut *waiting())
            .into_iter()
            .filter(|(_, to)| !to.is_closed())
            .unzip();
        let verdicts = super::verify(workspace, candidates, &events.without_progress()).await?;
        for (sender, (_, evidence)) in senders.into_iter().zip(verdicts) {
            let _ = sender.send(evidence);
        }
        if let Ok(evidence) = receiver.try_recv() {
            return Ok(evidence);
        }
    }
}
