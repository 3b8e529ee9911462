//! Opens gzip and zip in memory, within limits. No name in an archive is ever used as a path.

use std::io::{Cursor, Read};

use super::raw::MAX_BYTES;

pub const MAX_FILES: usize = 10_000;
const MAX_DEPTH: usize = 3;
/// Real reports shrink to a 50th at most. Up to `ANY_RATIO_BYTES`, the ratio is not asked about.
const MAX_RATIO: usize = 250;
const ANY_RATIO_BYTES: usize = 32 << 20;

/// One file of what the user gave.
pub struct Member {
    /// For messages: `artifacts.zip/lint/ruff.json`.
    pub name: String,
    pub bytes: Vec<u8>,
    /// Whether it came with others in a folder or a zip, where not every file need be a report.
    pub among_others: bool,
}

/// Collects files, and counts them against the limits.
#[derive(Default)]
pub struct Unpacker {
    pub members: Vec<Member>,
    bytes: usize,
    files: usize,
}

impl Unpacker {
    /// Makes room for a file before it is read. The error starts with its name.
    pub fn admit(&mut self, name: &str, size: u64) -> Result<(), String> {
        self.bytes = self
            .bytes
            .saturating_add(size.try_into().unwrap_or(usize::MAX));
        self.files += 1;
        if self.bytes > MAX_BYTES {
            return Err(format!(
                "{name}: the reports are larger than 1 GiB; narrow the tool's rules or paths"
            ));
        }
        if self.files > MAX_FILES {
            Err(format!(
                "{name}: that is more than {MAX_FILES} files; name the reports among them"
            ))
        } else {
            Ok(())
        }
    }

    /// Adds a file that was admitted, or what it holds.
    pub fn add(&mut self, member: Member) -> Result<(), String> {
        let room = member
            .bytes
            .len()
            .saturating_mul(MAX_RATIO)
            .max(ANY_RATIO_BYTES);
        self.open(member, 0, &mut room.min(MAX_BYTES))
    }

    fn open(&mut self, member: Member, depth: usize, room: &mut usize) -> Result<(), String> {
        let name = &member.name;
        let bytes = &member.bytes[..];
        let gzip = bytes.starts_with(b"\x1f\x8b");
        let zip = matches!(bytes, [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..]);
        if bytes.get(257..262) == Some(b"ustar") && bytes[..257].contains(&0) {
            return Err(format!(
                "{name}: it is a tar archive; unpack it, and name the folder"
            ));
        } else if !gzip && !zip {
            self.members.push(member);
            return Ok(());
        } else if depth == MAX_DEPTH {
            return Err(format!(
                "{name}: archives are nested more than {MAX_DEPTH} deep; unpack them first"
            ));
        }
        self.bytes = self.bytes.saturating_sub(bytes.len());
        if gzip {
            let stream = || flate2::read::MultiGzDecoder::new(bytes);
            let size = self.measure(name, stream(), room)?;
            let bytes = inflate(name, stream(), size)?;
            return self.open(Member { bytes, ..member }, depth + 1, room);
        }
        let mut archive =
            zip::ZipArchive::new(Cursor::new(bytes)).map_err(|error| damaged(name, error))?;
        for index in 0..archive.len() {
            let file = archive
                .by_index(index)
                .map_err(|error| damaged(name, error))?;
            let inner = file
                .name()
                .map_err(|error| damaged(name, error))?
                .into_owned();
            if !file.is_file() || inner.starts_with("__MACOSX/") {
                continue;
            }
            let inner = format!("{name}/{inner}");
            if file.size() > *room as u64 {
                return Err(too_large(&inner));
            }
            let size = self.measure(&inner, file, room)?;
            let file = archive
                .by_index(index)
                .map_err(|error| damaged(name, error))?;
            let member = Member {
                bytes: inflate(&inner, file, size)?,
                name: inner,
                among_others: true,
            };
            self.open(member, depth + 1, room)?;
        }
        Ok(())
    }

    /// A stream's size, found without keeping it, since the size that an archive states may lie.
    fn measure(
        &mut self,
        name: &str,
        stream: impl Read,
        room: &mut usize,
    ) -> Result<usize, String> {
        let size = std::io::copy(&mut stream.take(*room as u64 + 1), &mut std::io::sink())
            .map_err(|error| damaged(name, error))?;
        *room = room
            .checked_sub(size as usize)
            .ok_or_else(|| too_large(name))?;
        self.admit(name, size)?;
        Ok(size as usize)
    }
}

fn inflate(name: &str, mut stream: impl Read, size: usize) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    bytes
        .try_reserve_exact(size)
        .map_err(|_| format!("{name}: there is not enough memory to unpack it"))?;
    stream
        .read_to_end(&mut bytes)
        .map_err(|error| damaged(name, error))?;
    Ok(bytes)
}

fn damaged(name: &str, error: impl std::fmt::Display) -> String {
    format!(
        "{name}: the archive is cut off, damaged or encrypted ({error}); fetch it again, or \
         unpack it yourself"
    )
}

fn too_large(name: &str) -> String {
    format!(
        "{name}: it unpacks to more than 1 GiB or {MAX_RATIO} times the archive's size; if it is \
         a report, unpack it yourself"
    )
}
