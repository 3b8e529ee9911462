//! A program as the model: the prompt goes to its stdin, and its stdout is the reply.

use std::{path::PathBuf, sync::Arc, time::Duration};

use itertools::Itertools;

use super::budget::{Claim, estimate_tokens};
use super::request::{Failure, Request};
use crate::domain::llm::reply::Reply;
use crate::domain::text::escape::without_colour;
use crate::infra::config::{self, FORGE_TOKENS, WEBHOOK_SECRET};
use crate::infra::process::Process;

const TIMEOUT_SECS: u64 = 600;
/// No tokenizer puts more in a token, so a longer reply is past `max_output_tokens`.
const MAX_BYTES_IN_A_TOKEN: u64 = 16;

pub fn find(settings: &config::Llm) -> Result<PathBuf, String> {
    let name = settings.command.first().map_or("", String::as_str);
    let found = which::which(name).ok();
    // It starts in another folder.
    let found = found.and_then(|path| std::path::absolute(path).ok());
    found.ok_or_else(|| {
        format!(
            "llm.command names {name:?}, which is not there; install it, or give its whole path"
        )
    })
}

pub async fn stream(
    settings: &config::Llm,
    request: &Request<'_>,
    claim: &mut Claim<'_>,
    watch: &(dyn Fn(&Reply) + Sync),
) -> Result<Reply, Failure> {
    let program = find(settings).map_err(Failure::Fatal)?;
    let folder = tempfile::tempdir().map_err(|error| {
        Failure::Fatal(format!("cannot make a folder for llm.command: {error}"))
    })?;
    let mut job = Process::new(program, folder.path());
    job.command.args(&settings.command[1..]);
    job.command.env("PWD", folder.path()).env("NO_COLOR", "1");
    for variable in FORGE_TOKENS.iter().chain(&[WEBHOOK_SECRET, "OLDPWD"]) {
        job.command.env_remove(variable);
    }
    job.input = Some(prompt(request).into_bytes());
    job.timeout = Duration::from_secs(settings.command_timeout_secs.unwrap_or(TIMEOUT_SECS));
    let (sender, mut chunks) = tokio::sync::mpsc::unbounded_channel();
    job.follow = Some(Arc::new(move |chunk: &[u8]| {
        let _ = sender.send(chunk.to_vec());
    }));

    claim.used = (claim.prompt_estimate, 0);
    let mut running = std::pin::pin!(job.run());
    let mut printed = Vec::new();
    let output = loop {
        tokio::select! {
            biased;
            Some(chunk) = chunks.recv() => printed.extend(chunk),
            output = &mut running => break output,
        }
        let reply = reply_of(&printed);
        claim.used.1 = estimate_tokens(&reply.content).min(claim.most_output);
        if printed.len() as u64 > claim.most_output.saturating_mul(MAX_BYTES_IN_A_TOKEN) {
            let cause = "its reply is past llm.max_output_tokens, so it was stopped";
            return Err(Failure::Failed(cause.into()));
        }
        watch(&reply);
    };
    let output = output.map_err(|error| {
        let mut cause = error.to_string();
        if error.kind() == std::io::ErrorKind::TimedOut {
            cause += "; llm.command_timeout_secs gives it longer";
        }
        Failure::Failed(cause)
    })?;
    let reply = reply_of(&output.stdout);
    claim.used.1 = estimate_tokens(&reply.content).min(claim.most_output);
    if !output.succeeded() || reply.content.trim().is_empty() {
        let ending = if output.succeeded() {
            "printed no reply".to_owned()
        } else {
            output.status()
        };
        let cause = format!("it {ending}: {}", output.error_text());
        return Err(Failure::Failed(
            cause.trim_end_matches([':', ' ']).to_owned(),
        ));
    }
    Ok(reply)
}

/// The messages as one text. An earlier exchange is a solved example.
fn prompt(request: &Request) -> String {
    let messages = request.messages;
    let has_example = messages.iter().any(|message| message.role == "assistant");
    let mut parts = messages.iter().enumerate().map(|(index, message)| {
        let heading = match message.role {
            "assistant" => "Its answer:\n",
            "user" if has_example && index + 1 == messages.len() => "Your task:\n",
            "user" if has_example => "An example:\n",
            _ => "",
        };
        format!("{heading}{}\n", message.content)
    });
    parts.join("\n")
}

fn reply_of(printed: &[u8]) -> Reply {
    Reply {
        reasoning: String::new(),
        content: without_colour(&String::from_utf8_lossy(printed)).into_owned(),
    }
}
