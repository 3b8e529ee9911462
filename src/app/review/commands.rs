//! Finds the slash commands in a forge's event, and whether their author may give them.

use anyhow::Result;

use crate::domain::review::command::{PipelineRequest, Selected};
use crate::domain::review::conversation::{self, Side};
use crate::infra::forge::Forge;
use crate::infra::forge::hook::{Cause, Comment, Trigger};

/// The commands in an event that may be followed. `None` if it is of no concern to us.
pub async fn commands_given(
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
