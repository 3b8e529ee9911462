//! Splits a list of files so that each command line stays under the system's limit.

/// On Windows a `.cmd` shim gets 8,191 characters, of which the program's path and our own flags take
/// some. macOS, which has the least of the others, allows 256 KiB with the environment.
const MAX_BYTES: usize = if cfg!(windows) { 7_000 } else { 160_000 };
/// A blank, two quotes and `./` around each.
const OVERHEAD: usize = 5;

/// `args` stand on each line too.
pub fn split<'a, T: ToString>(files: &'a [T], args: &[String]) -> Vec<&'a [T]> {
    let taken: usize = args.iter().map(|arg| arg.len() + OVERHEAD).sum();
    split_at(files, MAX_BYTES.saturating_sub(taken))
}

fn split_at<T: ToString>(files: &[T], room: usize) -> Vec<&[T]> {
    let mut batches = Vec::new();
    let mut start = 0;
    let mut bytes = 0;
    for (index, file) in files.iter().enumerate() {
        let length = file.to_string().len() + OVERHEAD;
        if index > start && bytes + length > room {
            batches.push(&files[start..index]);
            start = index;
            bytes = 0;
        }
        bytes += length;
    }
    if start < files.len() {
        batches.push(&files[start..]);
    }
    batches
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn every_file_is_in_one_batch_that_fits(
            files in prop::collection::vec("[a-z/]{1,90}", 0..40),
            room in 0..400usize,
        ) {
            let batches = super::split_at(&files, room);
            prop_assert_eq!(batches.concat(), files.clone());
            for batch in batches {
                let line: usize = batch.iter().map(|file| format!(" \"./{file}\"").len()).sum();
                prop_assert!(batch.len() == 1 || (!batch.is_empty() && line <= room));
            }
        }
    }
}
