//! A lock between fixdeck processes. The system frees it when its holder dies.

use std::{
    fs::{File, TryLockError},
    io::Write,
    path::Path,
    time::Duration,
};

use anyhow::{Context, Result, bail};

pub struct Lock {
    _file: File,
}

impl Lock {
    pub(super) fn take(path: &Path, purpose: &str) -> Result<Self> {
        let cannot = || {
            format!(
                "cannot lock {}; check its permissions and the disk's free space",
                path.display()
            )
        };
        let mut file = File::options()
            .create(true)
            .write(true)
            .truncate(false)
            .open(path)
            .with_context(cannot)?;
        // A child that is being started has a copy of every lock for a moment, even a dead holder's.
        let mut taken = file.try_lock();
        for pause in [5, 20, 75, 200] {
            if matches!(taken, Err(TryLockError::WouldBlock)) {
                std::thread::sleep(Duration::from_millis(pause));
                taken = file.try_lock();
            }
        }
        match taken {
            Ok(()) => {}
            Err(TryLockError::Error(error)) => return Err(error).with_context(cannot),
            Err(TryLockError::WouldBlock) => {
                let holder = std::fs::read_to_string(path).unwrap_or_default();
                bail!(
                    "another fixdeck holds this repository ({holder}); quit it or wait for it, \
                     then run again"
                );
            }
        }
        file.set_len(0)
            .and_then(|()| write!(file, "{purpose}, process {}", std::process::id()))
            .with_context(cannot)?;
        Ok(Self { _file: file })
    }
}
