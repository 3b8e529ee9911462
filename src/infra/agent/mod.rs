//! Runs a coding agent's program in a private clone. Its exit status proves nothing: the caller
//! judges it by the files.

mod clone;
mod login;

use std::{path::Path, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use serde_json::Value;

use crate::domain::llm::usage::Usage;
use crate::domain::text::{RepoPath, escape};
use crate::infra::config::{AgentSpec, Config};
use crate::infra::process::Process;

use login::Login;

pub use clone::Clone;

const MAX_LOG_BYTES: usize = 4 << 20;
/// How long one that has said it cannot log in may go on without saying anything else.
const LOGIN_GRACE: Duration = Duration::from_secs(10);

pub struct Task<'a> {
    pub spec: &'a AgentSpec,
    pub program: &'a Path,
    pub clone: &'a Clone,
    pub prompt: &'a str,
    /// The files that have issues.
    pub files: &'a [RepoPath],
    /// The contents of `{mcp_config}`.
    pub mcp_config: Value,
    pub search_path: Option<std::ffi::OsString>,
}

pub struct Ended {
    pub log: String,
    /// How it ended, if not well.
    pub exit_error: Option<String>,
    /// Its words, if they say that it is not logged in.
    pub login_failure: Option<String>,
    pub usage: Usage,
}

/// `watch` sees each line that the agent prints.
pub async fn run(
    task: Task<'_>,
    config: &Config,
    watch: impl Fn(&str) + Send + Sync + 'static,
) -> Result<Ended> {
    let spec = task.spec;
    let folder = &task.clone.folder;
    std::fs::write(folder.join("prompt.md"), task.prompt)
        .and_then(|()| std::fs::write(folder.join("mcp.json"), task.mcp_config.to_string()))
        .context("cannot write the agent's prompt")?;
    let places = [
        ("{prompt_file}", folder.join("prompt.md")),
        ("{mcp_config}", folder.join("mcp.json")),
        ("{usage_file}", folder.join("usage.jsonl")),
        ("{temp}", folder.clone()),
        ("{clone}", task.clone.root.clone()),
    ];
    let fill = |word: &String| {
        places.iter().fold(word.clone(), |word, (name, path)| {
            word.replace(name, &path.to_string_lossy())
        })
    };
    let mut job = Process::new(task.program, &task.clone.root);
    let message = spec
        .command
        .iter()
        .skip(1)
        .chain(&spec.args)
        .filter(|word| *word != "{files}");
    job.command.args(message.map(fill));
    if spec
        .command
        .iter()
        .chain(&spec.args)
        .any(|word| word == "{files}")
    {
        job.command
            .args(task.files.iter().map(|file| format!("./{file}")));
    }
    for variable in config
        .secret_variables()
        .iter()
        .filter(|variable| !spec.keep_env.contains(variable))
    {
        job.command.env_remove(variable);
    }
    job.command
        .envs(task.search_path.map(|path| ("PATH", path)))
        .envs(spec.env.iter().map(|(name, value)| (name, fill(value))));
    job.input = if spec.stdin {
        Some(task.prompt.into())
    } else {
        None
    };
    job.timeout = Duration::from_secs(spec.timeout_secs);

    let login = Arc::new(Mutex::new(Login::new(spec)?));
    let log = Arc::new(Mutex::new(Vec::new()));
    let shared_log = log.clone();
    let shared_login = login.clone();
    job.watch = Some(Arc::new(move |chunk: &[u8]| {
        shared_login.lock().take(chunk);
        let mut log = shared_log.lock();
        log.extend(chunk);
        // The end holds the usage and the last words, so it is the start that goes.
        if log.len() > 2 * MAX_LOG_BYTES {
            log.drain(..MAX_LOG_BYTES);
        }
        let text = String::from_utf8_lossy(chunk);
        if let Some(line) = text.lines().rfind(|line| !line.trim().is_empty()) {
            watch(line);
        }
    }));
    // Some would wait for a login in a browser, or retry for minutes.
    let stuck = async {
        while !login.lock().has_failed_for(LOGIN_GRACE) {
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
    };
    let exit_error = tokio::select! {
        ended = job.run() => ended.map_or_else(|error| Some(error.to_string()), |output| (!output.succeeded()).then(|| output.status())),
        () = stuck => Some("was stopped, since it could not log in".to_owned()),
    };
    let log = String::from_utf8_lossy(&log.lock()).into_owned();
    let log = escape::without_colour(&log).replace(&*task.clone.root.to_string_lossy(), ".");
    let usage = usage(
        &log,
        &std::fs::read_to_string(folder.join("usage.jsonl")).unwrap_or_default(),
    );
    let mut login_failure = None;
    if usage.completion_tokens == 0 {
        login_failure = login.lock().failure(exit_error.is_some());
    }
    Ok(Ended {
        log,
        exit_error,
        login_failure,
        usage,
    })
}

/// Adds up the JSON lines in which codex, claude and aider's analytics log count tokens.
fn usage(log: &str, usage_file: &str) -> Usage {
    let mut total = Usage::default();
    for line in log
        .lines()
        .chain(usage_file.lines())
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
    {
        let counts = if line["event"] == "message_send" {
            &line["properties"]
        } else {
            &line["usage"]
        };
        let sum = |names: &[&str]| {
            names
                .iter()
                .filter_map(|name| counts[name].as_u64())
                .fold(0, u64::saturating_add)
        };
        if counts.is_object() {
            total += Usage {
                requests: line["num_turns"].as_u64().unwrap_or(1),
                prompt_tokens: sum(&[
                    "prompt_tokens",
                    "input_tokens",
                    "cache_read_input_tokens",
                    "cache_creation_input_tokens",
                ]),
                completion_tokens: sum(&["completion_tokens", "output_tokens"]),
                cost: line["total_cost_usd"]
                    .as_f64()
                    .or(counts["cost"].as_f64())
                    .filter(|cost| *cost > 0.0),
            };
        }
    }
    total
}
