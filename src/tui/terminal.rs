//! The terminal's modes. They are restored on every way out, a panic included.

use std::io::{self, Stdout};

use anyhow::{Context, Result, anyhow, bail};
use crossterm::{
    cursor::Show,
    event::{DisableBracketedPaste, EnableBracketedPaste},
    execute,
    terminal::{EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode},
};
use ratatui::{Terminal, backend::CrosstermBackend};

use super::state::Draft;
use crate::{config, text::Text};

pub struct Screen(pub Terminal<CrosstermBackend<io::BufWriter<Stdout>>>);

impl Screen {
    pub fn open() -> Result<Self> {
        static HOOK: std::sync::Once = std::sync::Once::new();
        HOOK.call_once(|| {
            let report = std::panic::take_hook();
            std::panic::set_hook(Box::new(move |panic| {
                restore();
                report(panic);
                // A worker's panic would leave the UI waiting for ever, on a screen that is gone.
                std::process::exit(2);
            }));
        });
        let screen = Self(Terminal::new(CrosstermBackend::new(
            io::BufWriter::with_capacity(1 << 16, io::stdout()),
        ))?);
        enable_raw_mode()
            .context("cannot use the terminal; `fixdeck scan` and `fixdeck fix` need none")?;
        execute!(io::stdout(), EnterAlternateScreen, EnableBracketedPaste)?;
        Ok(screen)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore();
    }
}

fn restore() {
    let _ = execute!(
        io::stdout(),
        DisableBracketedPaste,
        LeaveAlternateScreen,
        Show
    );
    let _ = disable_raw_mode();
}

/// Opens a copy of the draft in the user's editor, which has the terminal until it ends.
pub async fn edit_outside(draft: &Draft) -> Result<Text> {
    let line = config::variable_value("VISUAL")
        .or_else(|| config::variable_value("EDITOR"))
        .unwrap_or_else(|| "vi".into());
    let words = shlex::split(&line).unwrap_or_default();
    let (program, args) = words
        .split_first()
        .ok_or_else(|| anyhow!("$EDITOR is {line:?}, which is no command"))?;
    let folder = tempfile::tempdir()?;
    let file = folder.path().join(draft.on.path.file_name());
    tokio::fs::write(&file, draft.text.bytes()).await?;
    let mut command = tokio::process::Command::new(program);
    command.args(args).kill_on_drop(true);
    if crate::text::regex!(r"(^|/)(n?vim?|nano|emacs(client)?|micro|kak|hx|joe)$").is_match(program)
    {
        command.arg(format!("+{}", draft.line + 1));
    }
    // Our own stdin may be a report.
    #[cfg(unix)]
    if let Ok(terminal) = std::fs::File::options()
        .read(true)
        .write(true)
        .open("/dev/tty")
    {
        command.stdin(terminal);
    }
    let status = command
        .arg(&file)
        .status()
        .await
        .with_context(|| format!("cannot start the editor `{program}`; set $EDITOR"))?;
    if !status.success() {
        bail!("the editor `{program}` failed ({status}), so nothing was changed");
    }
    // Editors mend line ends and add a final newline unasked, so only the lines are taken.
    let mut lines = Text::new(tokio::fs::read(&file).await?).all_lines();
    if !draft.text.line(draft.text.line_count() - 1).is_empty() {
        lines.pop_if(|last| last.is_empty());
    }
    draft
        .text
        .with_lines(&lines)
        .map_err(|cause| anyhow!("not saved: {cause}"))
}
