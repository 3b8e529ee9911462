#!/usr/bin/env bash
# Puts the released binary of this checkout's version into a folder, on a GitHub Actions runner.
# usage: fetch-release.sh RELEASES_URL FOLDER
# Exits with 3 if there is no such release, so that the caller can build it instead.
set -euo pipefail
version=$(sed -n 's/^version = "\(.*\)"/\1/p' "$(dirname "$0")/../Cargo.toml")
case "$RUNNER_OS-$RUNNER_ARCH" in
  Linux-X64) name=fixdeck-x86_64-unknown-linux-gnu ;;
  Linux-ARM64) name=fixdeck-aarch64-unknown-linux-gnu ;;
  macOS-X64) name=fixdeck-x86_64-apple-darwin ;;
  macOS-ARM64) name=fixdeck-aarch64-apple-darwin ;;
  *) exit 3 ;;
esac
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
for file in SHA256SUMS "$name.tar.gz"; do
  curl --fail --silent --show-error --location --retry 3 --output "$work/$file" "$1/v$version/$file" || exit 3
done
if command -v sha256sum >/dev/null; then check=(sha256sum); else check=(shasum -a 256); fi
if ! (cd "$work" && grep -F "  $name.tar.gz" SHA256SUMS | "${check[@]}" -c - >/dev/null); then
  echo "$1/v$version/$name.tar.gz does not have the checksum in SHA256SUMS; upload both again" >&2
  exit 1
fi
tar -xzf "$work/$name.tar.gz" -C "$work"
mkdir -p "$2"
mv "$work/$name/fixdeck" "$2/fixdeck"
