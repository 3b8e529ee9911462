//! Files that a program writes, and that no formatter should touch.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use regex::{bytes, regex};

use crate::domain::text::{RepoPath, Text};
use crate::infra::scratch::Checkout;

pub fn is_named_so(path: &RepoPath) -> bool {
    let pattern = regex!(
        r"(?x) (^|/) (package-lock\.json | npm-shrinkwrap\.json | [\w.-]+[.-]lock\.(json|ya?ml) | \.pnp\.[\w.]+) $
        | \.min\.(js|css)$ | _pb2(_grpc)?\.pyi?$ | \.(generated|gen)\.\w+$ | (^|/)(__generated__|\.yarn)/"
    );
    pattern.is_match(path.as_str())
}

/// Whether a comment at the top says so.
pub fn says_so(text: &Text) -> bool {
    let top = &text.bytes()[..text.line_start(6)];
    let pattern = bytes::regex!(
        r#"(?mix) ^ \s* (\#|//|/?\*+|<!--|""") .* (
            @generated | generated .* do\ not\ (edit|modify) | do\ not\ (edit|modify) .* generated
            | (file|code|module)\ (is|was)\ (auto-?|automatically\ )generated
        )
        | ^ \s* (\#|//|/?\*+|<!--|""") \s* (auto-?generated|automatically\ generated|generated\ (automatically|by\ the\ protocol))"#
    );
    // Go's mark may follow a licence.
    let above_code = &text.bytes()[..text.line_start(40)];
    pattern.is_match(top)
        || bytes::regex!(r"(?mR)^// Code generated .* DO NOT EDIT\.$").is_match(above_code)
}

/// The files that a `.gitattributes` marks `linguist-generated`.
pub fn marked(checkout: &Checkout) -> GlobSet {
    let marks = regex!(r"(?m)^(\S+)[ \t](?:.*[ \t])?linguist-generated(?:=true)?(?:\s|$)");
    let mut globs = GlobSetBuilder::new();
    for file in checkout
        .files
        .iter()
        .filter(|file| file.file_name() == ".gitattributes")
    {
        let Ok(text) = checkout.base(file) else {
            continue;
        };
        for found in marks.captures_iter(&String::from_utf8_lossy(text.bytes())) {
            let anywhere = if found[1].contains('/') { "" } else { "**/" };
            let pattern = format!(
                "{}/{anywhere}{}",
                file.folder(),
                found[1].trim_start_matches('/')
            );
            let mut glob = GlobBuilder::new(pattern.trim_start_matches('/'));
            if let Ok(glob) = glob.literal_separator(true).build() {
                globs.add(glob);
            }
        }
    }
    globs.build().unwrap_or_default()
}

/// Whether Go's own tools pass over a file: it is borrowed, or a sample.
pub fn is_ignored_by_go(path: &RepoPath) -> bool {
    (path.extension() == "go" || path.file_name() == "go.mod")
        && regex!(r"(^|/)(vendor|testdata|[_.][^/]*)/").is_match(path.as_str())
}
