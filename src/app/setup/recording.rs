//! Plays back what a real model said of the demo. `scripts/record_demo.py` makes the recording.

use std::{io::Write, time::Duration};

use anyhow::{Context, Result};
use serde::Deserialize;

const RECORDING: &str = include_str!("../../../fixtures/demo-recording.json");
const WORD_PAUSE: Duration = Duration::from_millis(35);

#[derive(Deserialize)]
struct Recording {
    model: String,
    replies: Vec<Recorded>,
}

#[derive(Deserialize)]
struct Recorded {
    /// Parts of the prompt that it answered. The rest varies with the installed tools.
    prompt_has: Vec<String>,
    reply: String,
}

fn recording() -> Result<Recording> {
    serde_json::from_str(RECORDING).context("the demo's recording is damaged")
}

/// The settings that make our own program the model, under a name that says what it is.
pub fn settings() -> Result<Vec<String>> {
    let program = std::env::current_exe().context("cannot find fixdeck's own program")?;
    let command = vec![&*program.to_string_lossy(), "demo", "--play-back"].into();
    let name = format!("recording of {}", recording()?.model);
    let settings: [(&str, toml::Value); 6] = [
        ("llm.command", command),
        ("llm.command_name", name.into()),
        ("llm.cache", false.into()),
        ("llm.retries", 0.into()),
        ("plan.ahead", 0.into()),
        ("review.suggestions", false.into()),
    ];
    Ok(settings.map(|(key, value)| format!("{key}={value}")).into())
}

/// Writes the recorded reply to a prompt, a word at a time.
pub fn play(prompt: &str, out: &mut dyn Write) -> Result<()> {
    let answers = |one: &Recorded| one.prompt_has.iter().all(|part| prompt.contains(part));
    let found = recording()?.replies.into_iter().find(answers);
    let found = found.context("that was not recorded; set FIXDECK_MODEL to ask a real model")?;
    for word in found.reply.split_inclusive([' ', '\n']) {
        out.write_all(word.as_bytes())?;
        out.flush()?;
        if !word.trim().is_empty() {
            std::thread::sleep(WORD_PAUSE);
        }
    }
    Ok(())
}
