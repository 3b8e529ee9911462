//! Ends our children when we are killed. Left behind, an agent would go on spending money, and a
//! formatter would rewrite a checkout that the next fixdeck has taken.

use std::{
    collections::BTreeSet,
    io::{self, Write},
    os::{fd::AsRawFd, unix::process::CommandExt},
    process::{Child, ChildStdin, Command, Stdio},
};

use parking_lot::Mutex;
use process_wrap::tokio::{ChildWrapper, CommandWrap};

/// Reads lists of process groups until its pipe from us closes, and kills those of the last.
const WATCHDOG: &str = "while read -r line; do groups=$line; done; kill -s KILL -- $groups";

static STATE: Mutex<State> = Mutex::new(State {
    shell: None,
    groups: BTreeSet::new(),
});

struct State {
    shell: Option<Child>,
    groups: BTreeSet<u32>,
}

/// While this lives, its process group ends with us.
pub struct Watchdog(u32);

/// The child names itself to the watchdog before its program starts. If we did that, we could be
/// killed in between.
pub fn spawn(command: &mut CommandWrap) -> io::Result<(Box<dyn ChildWrapper>, Option<Watchdog>)> {
    let mut state = STATE.lock();
    let others = state.list();
    if let Some(pipe) = state.pipe().map(|pipe| pipe.as_raw_fd()) {
        let mut line = Vec::with_capacity(others.len() + 16);
        let announce = move || {
            writeln!(line, "{others}-{}", std::process::id())?;
            // SAFETY: `line` is live, and the lock keeps the pipe open until the fork.
            unsafe { libc::write(pipe, line.as_ptr().cast(), line.len()) };
            Ok(())
        };
        // SAFETY: `announce` takes no lock, and `line` has room, so it allocates nothing.
        unsafe { command.command_mut().pre_exec(announce) };
    }
    let child = command.spawn();
    let group = child.as_ref().ok().and_then(|child| child.id());
    state.groups.extend(group);
    // This also takes back the name of a child whose program could not start.
    state.send_list();
    Ok((child?, group.map(Watchdog)))
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let mut state = STATE.lock();
        state.groups.remove(&self.0);
        state.send_list();
    }
}

impl State {
    fn list(&self) -> String {
        let groups = self.groups.iter();
        groups.map(|group| format!("-{group} ")).collect()
    }

    fn send_list(&mut self) {
        let line = self.list() + "\n";
        if let Some(pipe) = self.pipe() {
            let _ = pipe.write_all(line.as_bytes());
        }
    }

    /// Starts the watchdog unless it runs. A pipe with no reader would end the child that writes.
    fn pipe(&mut self) -> Option<&mut ChildStdin> {
        let runs = |shell: &mut Child| matches!(shell.try_wait(), Ok(None));
        if !self.shell.as_mut().is_some_and(runs) {
            self.shell = Command::new("/bin/sh")
                .args(["-c", WATCHDOG])
                .env_clear()
                .current_dir("/")
                .process_group(0)
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .ok();
        }
        self.shell.as_mut()?.stdin.as_mut()
    }
}
