//! Runs a child in a process group of its own, with a timeout and capped output.

mod cause;
#[cfg(unix)]
mod watchdog;

use std::{
    ffi::OsStr,
    fs::File,
    io::{self, Read},
    path::Path,
    process::Stdio,
    time::{Duration, Instant},
};

use itertools::Itertools;
use process_wrap::tokio::{ChildWrapper, CommandWrap};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    process::Command,
};

const MAX_STDOUT: usize = 512 << 20;
const MAX_STDERR: usize = 64 << 20;
const MAX_WORDS_LOGGED: usize = 40;

pub struct Output {
    /// `None` when a signal ended it.
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Output {
    pub fn succeeded(&self) -> bool {
        self.code == Some(0)
    }

    /// Why it failed, in its own words.
    pub fn error_text(&self) -> String {
        if !self.stderr.trim().is_empty() {
            return cause::of(&self.stderr);
        }
        let end = &self.stdout[self.stdout.len().saturating_sub(4096)..];
        cause::of(&String::from_utf8_lossy(end))
    }

    pub fn status(&self) -> String {
        self.code.map_or_else(
            || "was ended by a signal".to_owned(),
            |code| format!("exited with status {code}"),
        )
    }
}

pub struct Process {
    pub command: Command,
    pub input: Option<Vec<u8>>,
    pub timeout: Duration,
    /// Stays in our process group, so that it can ask for a password on the terminal.
    pub attended: bool,
    /// Ends with us even if we are killed. One that is attended is the terminal's to end.
    pub watched: bool,
    /// A locked, empty file. As the child's stdin, it stays locked for as long as the child lives.
    pub holds: Option<File>,
    /// Takes its output as it comes, in place of the result.
    pub watch: Option<Watch>,
    /// Sees its stdout as it comes, which the result has too.
    pub follow: Option<Watch>,
}

pub type Watch = std::sync::Arc<dyn Fn(&[u8]) + Send + Sync>;

/// Ends the child's whole group when the work that waits for it is cancelled.
struct Running(Box<dyn ChildWrapper>);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.start_kill();
    }
}

/// Puts a run in the log when it ends, however it ends.
struct Logged {
    command: String,
    began: Instant,
    ending: String,
}

impl Drop for Logged {
    fn drop(&mut self) {
        let ending = &self.ending;
        let seconds = self.began.elapsed().as_secs_f64();
        crate::infra::log::note(&format!("{}: {ending} ({seconds:.2} s)", self.command));
    }
}

impl Process {
    pub fn new(program: impl AsRef<OsStr>, folder: &Path) -> Self {
        let mut command = Command::new(program);
        command.current_dir(folder);
        // Inside a git hook these would point a child at the user's index.
        for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX"] {
            command.env_remove(variable);
        }
        Self {
            command,
            input: None,
            timeout: Duration::from_secs(900),
            attended: false,
            watched: true,
            holds: None,
            watch: None,
            follow: None,
        }
    }

    pub async fn run(self) -> io::Result<Output> {
        let mut logged = Logged {
            command: self.command_line(),
            began: Instant::now(),
            ending: "was cancelled".into(),
        };
        let outcome = self.run_to_end().await;
        logged.ending = outcome
            .as_ref()
            .map_or_else(ToString::to_string, Output::status);
        outcome
    }

    /// The command line, for the log. The environment, which may hold keys, is no part of it.
    pub fn command_line(&self) -> String {
        let command = self.command.as_std();
        let words = std::iter::once(command.get_program()).chain(command.get_args());
        let mut words = words.take(MAX_WORDS_LOGGED).map(OsStr::to_string_lossy);
        let line = words.join(" ");
        match (command.get_args().len() + 1).saturating_sub(MAX_WORDS_LOGGED) {
            0 => line,
            more => format!("{line} and {more} more"),
        }
    }

    async fn run_to_end(self) -> io::Result<Output> {
        let Self {
            mut command,
            input,
            timeout,
            attended,
            watched,
            holds,
            watch,
            follow,
        } = self;
        command.stdin(match input {
            Some(_) => Stdio::piped(),
            None => holds.map_or_else(Stdio::null, Stdio::from),
        });
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut command = CommandWrap::from(command);
        if !attended {
            #[cfg(unix)]
            command.wrap(process_wrap::tokio::ProcessSession);
            #[cfg(windows)]
            command.wrap(process_wrap::tokio::JobObject);
        }
        // A job object ends with its owner if it is told to end when it is dropped.
        if cfg!(windows) && watched {
            command.wrap(process_wrap::tokio::KillOnDrop);
        }
        #[cfg(unix)]
        let (child, _watchdog) = if watched && !attended {
            watchdog::spawn(&mut command)?
        } else {
            (command.spawn()?, None)
        };
        #[cfg(not(unix))]
        let child = command.spawn()?;
        let mut child = Running(child);

        let stdin = child.0.stdin().take();
        let stdout = child.0.stdout().take();
        let stderr = child.0.stderr().take();
        let feed = async {
            if let Some((mut stdin, input)) = stdin.zip(input) {
                // A child that stops reading explains itself by its status.
                let _ = stdin.write_all(&input).await;
            }
            Ok(())
        };
        let wait = async {
            let status = child.0.wait().await?;
            // What it left running would hold the pipes open.
            let _ = child.0.start_kill();
            Ok(status)
        };
        let all = async {
            tokio::try_join!(
                feed,
                drain(stdout, MAX_STDOUT, watch.as_ref(), follow.as_ref()),
                drain(stderr, MAX_STDERR, watch.as_ref(), None),
                wait
            )
        };
        let late = |_| {
            io::Error::new(
                io::ErrorKind::TimedOut,
                format!("timed out after {} s", timeout.as_secs()),
            )
        };
        let ((), stdout, stderr, status) =
            tokio::time::timeout(timeout, all).await.map_err(late)??;
        Ok(Output {
            code: status.code(),
            stdout,
            stderr: String::from_utf8_lossy(&stderr).into_owned(),
        })
    }
}

async fn drain(
    pipe: Option<impl AsyncRead + Unpin>,
    most: usize,
    watch: Option<&Watch>,
    follow: Option<&Watch>,
) -> io::Result<Vec<u8>> {
    let mut all = Vec::new();
    let mut chunk = vec![0; 1 << 16];
    let Some(mut pipe) = pipe else { return Ok(all) };
    while let read @ 1.. = pipe.read(&mut chunk).await? {
        if let Some(follow) = follow {
            follow(&chunk[..read]);
        }
        if let Some(watch) = watch {
            watch(&chunk[..read]);
        } else if all.len() + read > most {
            return Err(too_much(most));
        } else {
            // Plain doubling could ask for nearly twice the limit.
            all.try_reserve_exact((all.len() + read).next_power_of_two() - all.len())?;
            all.extend(&chunk[..read]);
        }
    }
    Ok(all)
}

/// What a child wrote to a file in place of its stdout.
pub fn read_output(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let mut all = Vec::new();
    if file.metadata()?.len() > MAX_STDOUT as u64 {
        return Err(too_much(MAX_STDOUT));
    }
    file.take(MAX_STDOUT as u64).read_to_end(&mut all)?;
    Ok(all)
}

fn too_much(most: usize) -> io::Error {
    let words = format!(
        "its output is past the limit of {} MiB; narrow its rules or paths",
        most >> 20
    );
    io::Error::new(io::ErrorKind::FileTooLarge, words)
}
