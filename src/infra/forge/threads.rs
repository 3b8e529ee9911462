//! Reads a forge's comments as remarks, and gathers them into threads.

use serde_json::Value;

use super::pull::{Comment, string};
use crate::domain::review::conversation::{Place, Remark, Side, Stance, Thread};

/// `None` for a review that has not been submitted, which only its author may see.
pub fn remark(comment: &Value) -> Option<Remark> {
    let stance = match comment["state"].as_str() {
        Some("PENDING" | "REQUEST_REVIEW") => return None,
        _ if comment["dismissed"] == true => Stance::Comment,
        Some("APPROVED") => Stance::Approve,
        Some("CHANGES_REQUESTED" | "REQUEST_CHANGES") => Stance::RequestChanges,
        _ => Stance::Comment,
    };
    let Comment { id, author, body } = Comment::read(comment)?;
    let created = string(&comment["submitted_at"]).or(string(&comment["created_at"]));
    let created = created.unwrap_or_default();
    Some(Remark {
        id,
        author,
        body,
        stance,
        url: string(&comment["html_url"]).unwrap_or_default(),
        updated: string(&comment["updated_at"]).unwrap_or_else(|| created.clone()),
        created,
    })
}

/// Each as a thread of its own.
pub fn alone<'a>(comments: impl IntoIterator<Item = &'a Value>) -> Vec<Thread> {
    comments
        .into_iter()
        .filter_map(remark)
        .map(Thread::of)
        .collect()
}

/// A line of 0 is no line.
pub fn place(path: &Value, new_line: &Value, old_line: &Value) -> Option<Place> {
    let number = |line: &Value| {
        line.as_u64()
            .filter(|line| *line > 0)
            .map(|line| line as usize)
    };
    let (side, line) = match (number(new_line), number(old_line)) {
        (None, Some(old)) => (Side::Old, Some(old)),
        (new, _) => (Side::New, new),
    };
    Some(Place {
        path: string(path)?,
        side,
        line,
    })
}

/// Adds a comment to the thread with this id, which it begins if there is none.
pub fn join(
    threads: &mut Vec<Thread>,
    id: String,
    place: Option<Place>,
    resolved: bool,
    comment: &Value,
) {
    let Some(remark) = remark(comment) else {
        return;
    };
    match threads
        .iter_mut()
        .find(|thread| thread.id.as_ref() == Some(&id))
    {
        Some(thread) => thread.remarks.push(remark),
        None => threads.push(Thread {
            id: Some(id),
            place,
            resolved,
            remarks: vec![remark],
        }),
    }
}
