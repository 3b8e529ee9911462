//! Ends our children when we are killed. Left behind, an agent would go on spending money, and a
//! formatter would rewrite a checkout that the next fixdeck has taken.

use std::{
    collections::BTreeSet,
    io::Write,
    os::unix::process::CommandExt,
    process::{Child, Command, Stdio},
};

use parking_lot::Mutex;

/// Reads lists of process groups until its pipe from us closes, and kills those of the last.
const WATCHDOG: &str = "while read -r line; do groups=$line; done; kill -s KILL -- $groups";

/// While this lives, its process group ends with us.
pub struct Watchdog(u32);

impl Watchdog {
    pub fn to(group: u32) -> Self {
        tell(|groups| groups.insert(group));
        Self(group)
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        tell(|groups| groups.remove(&self.0));
    }
}

fn tell(change: impl FnOnce(&mut BTreeSet<u32>) -> bool) {
    static STATE: Mutex<(Option<Child>, BTreeSet<u32>)> = Mutex::new((None, BTreeSet::new()));
    let (watchman, groups) = &mut *STATE.lock();
    change(groups);
    if watchman.is_none() {
        *watchman = Command::new("/bin/sh")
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
    if let Some(pipe) = watchman.as_mut().and_then(|shell| shell.stdin.as_mut()) {
        let line: String = groups.iter().map(|group| format!("-{group} ")).collect();
        let _ = pipe.write_all((line + "\n").as_bytes());
    }
}
