//! What a tool's programs print, kept for a run's bundle.

use std::{path::Path, sync::Arc};

use parking_lot::Mutex;

use crate::domain::signal::ToolOutput;
use crate::domain::text::escape::without_colour;
use crate::infra::process::{Output, read_output};
use crate::infra::scratch::Checkout;

/// Of a longer stream, the start and the end are kept.
const MAX_STREAM_BYTES: usize = 1 << 20;
/// Of all starts of one tool. Past it, only commands and exit codes are kept.
const MAX_BYTES: usize = 4 << 20;

/// `None` inside until somebody asks for it. A tool runs under the checkout's lock, so it holds one
/// run at a time.
#[derive(Clone, Default)]
pub struct Transcript(Arc<Mutex<Option<Vec<ToolOutput>>>>);

impl Transcript {
    pub fn switch_on(&self) {
        self.0.lock().get_or_insert_default();
    }

    pub fn take(&self) -> Vec<ToolOutput> {
        let mut outputs = self.0.lock();
        outputs.as_mut().map(std::mem::take).unwrap_or_default()
    }

    pub(super) fn add(
        &self,
        (command, folder): (&str, &str),
        ended: &std::io::Result<Output>,
        report_file: &Path,
        checkout: &Checkout,
    ) {
        let mut outputs = self.0.lock();
        let Some(outputs) = outputs.as_mut() else {
            return;
        };
        let so_far: usize = outputs.iter().map(|output| output.printed.len()).sum();
        let printed = match ended {
            Err(error) => format!("It could not run: {error}\n"),
            Ok(_) if so_far > MAX_BYTES => "[left out: the tool has printed 4 MiB]\n".to_owned(),
            Ok(output) => {
                let report = read_output(report_file).unwrap_or_default();
                section("stdout", &output.stdout)
                    + &section("stderr", output.stderr.as_bytes())
                    + &section("report file", &report)
            }
        };
        let portable = |text: &str| {
            text.replace(&*checkout.root.to_string_lossy(), ".")
                .replace(&*checkout.cache.to_string_lossy(), "{cache}")
        };
        outputs.push(ToolOutput {
            command: portable(command),
            folder: folder.to_owned(),
            exit_code: ended.as_ref().ok().and_then(|output| output.code),
            printed: portable(&printed),
        });
    }
}

fn section(name: &str, bytes: &[u8]) -> String {
    if bytes.is_empty() {
        return String::new();
    }
    let readable = |bytes: &[u8]| without_colour(&String::from_utf8_lossy(bytes)).into_owned();
    if bytes.len() <= MAX_STREAM_BYTES {
        return format!("--- {name}\n{}\n", readable(bytes).trim_end());
    }
    // A secret that was cut in two would not be masked, so each cut is between words.
    let is_a_gap = |byte: &u8| byte.is_ascii_whitespace() || *byte == b',';
    let start = &bytes[..MAX_STREAM_BYTES / 2];
    let start = &start[..start.iter().rposition(is_a_gap).unwrap_or(0)];
    let end = &bytes[bytes.len() - MAX_STREAM_BYTES / 2..];
    let end = &end[end.iter().position(is_a_gap).unwrap_or(end.len())..];
    format!(
        "--- {name}\n{}\n[{} bytes left out]\n{}\n",
        readable(start),
        bytes.len() - start.len() - end.len(),
        readable(end).trim()
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_long_stream_keeps_its_start_and_its_end_and_says_what_is_missing() {
        let printed = format!("first {}last", "middle ".repeat(400_000));
        let kept = super::section("stdout", printed.as_bytes());
        assert!(kept.starts_with("--- stdout\nfirst middle") && kept.ends_with("middle last\n"));
        assert!(kept.contains("middle\n[") && kept.contains(" bytes left out]\nmiddle"));
        assert!(kept.len() < super::MAX_STREAM_BYTES + 100);
    }
}
