# A tag such as v0.1.0 builds the archives, the wheels and the crate, and drafts a release that holds
# them. A manual run only builds them. Nothing goes to PyPI or crates.io.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15, target: x86_64-apple-darwin, cross: true }
          - { runner: windows-2022, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
      BINARY: target/${{ matrix.target }}/release/fixdeck${{ contains(matrix.target, 'windows') && '.exe' || '' }}
      # Spares Windows an assembler.
      AWS_LC_SYS_PREBUILT_NASM: "1"
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install Rust
        run: |
          version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          rustup toolchain install "$version" --profile minimal --component clippy,rustfmt --target "$TARGET" --no-self-update
          rustup default "$version"
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: grep -qxF "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Build the binary and its wheel
        run: |
          python -m pip install 'maturin>=1.9,<2'
          maturin build --release --target "$TARGET" --out dist
      - name: Take the demo through to a pushed branch
        if: ${{ !matrix.cross }}
        run: |
          python -m pip install --no-index --find-links dist fixdeck
          fixdeck demo --dir "$RUNNER_TEMP/demo" --format text
          "$BINARY" -C "$RUNNER_TEMP/demo" fix --no-llm --approve verified
          "$BINARY" -C "$RUNNER_TEMP/demo" pr
      - name: Pack
        run: |
          name="fixdeck-$TARGET"
          mkdir -p "dist/$name"
          cp "$BINARY" README.md LICENSE "dist/$name"
          cd dist
          case "$TARGET" in
            *windows*) 7z a "$name.zip" "$name" ;;
            *) tar -czf "$name.tar.gz" "$name" ;;
          esac
      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.target }}
          path: |
            dist/*.tar.gz
            dist/*.zip
            dist/*.whl
          if-no-files-found: error

  crate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Pack the crate, with the address at which cargo binstall looks for the archives
        run: |
          grep -q '^repository = ' Cargo.toml ||
            sed -i "/^readme = /a repository = \"$GITHUB_SERVER_URL/$GITHUB_REPOSITORY\"" Cargo.toml
          cargo package --locked --allow-dirty --no-verify
      - uses: actions/upload-artifact@v5
        with:
          name: crate
          path: target/package/*.crate
          if-no-files-found: error

  release:
    if: github.ref_type == 'tag'
    needs: [build, crate]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: |
          sha256sum fixdeck-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --verify-tag --generate-notes fixdeck-* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
