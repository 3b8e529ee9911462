//! `fixdeck pulls`.

use std::{fmt::Write, io::IsTerminal, process::ExitCode};

use anyhow::Result;
use serde_json::json;

use super::common::Format;
use super::progress::Progress;
use super::{print_json, print_text};
use crate::app::review::{ReviewContext, own_forge};
use crate::app::workspace::RunOptions;
use crate::domain::text::escape::one_line;
use crate::ui::tui;

pub async fn run(
    run_options: RunOptions,
    run_tools: bool,
    format: Option<Format>,
) -> Result<ExitCode> {
    let context =
        ReviewContext::find(run_options, run_tools, &Progress::without_bar().events).await?;
    let forge = own_forge(&context).await?;
    if format.is_none() && std::io::stdout().is_terminal() {
        return print_text(&tui::pulls(context).await?);
    }
    let mut listed = Vec::new();
    let mut text = String::new();
    for pull in forge.open_pulls().await? {
        let title = pull.title.unwrap_or_default();
        let draft = if pull.is_draft { ", draft" } else { "" };
        let _ = writeln!(
            text,
            "#{}  {}  ({}{draft})",
            pull.number,
            one_line(&title),
            one_line(&pull.author)
        );
        listed.push(json!({
            "number": pull.number,
            "title": title,
            "author": pull.author,
            "draft": pull.is_draft,
            "branch": pull.head.branch,
            "base": pull.base.branch,
            "url": pull.html_url,
        }));
    }
    match format {
        Some(Format::Json) => print_json(&json!({"pull_requests": listed})),
        _ if listed.is_empty() => print_text("No pull request is open.\n"),
        _ => print_text(&text),
    }
}
