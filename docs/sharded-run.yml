name: fixdeck
on: workflow_dispatch

permissions:
  contents: read

jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # Your script: it installs fixdeck, the project's tools, and the agents.
      - run: .github/install-tools
      # Status 1 is a quarantined run, which still has a result to merge.
      - run: fixdeck run --shard ${{ matrix.shard }}/3 --output "$RUNNER_TEMP/results" || test $? = 1
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
      - uses: actions/upload-artifact@v5
        with:
          name: fixdeck-${{ matrix.shard }}
          path: ${{ runner.temp }}/results
          include-hidden-files: true

  merge:
    needs: shard
    runs-on: ubuntu-latest
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
      - run: .github/install-tools
      - uses: actions/download-artifact@v5
        with:
          pattern: fixdeck-*
          path: ${{ runner.temp }}/results
      - run: |
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          fixdeck import --approve "$RUNNER_TEMP/results"
          if [ -n "$(fixdeck diff)" ]; then fixdeck pr; fi
        env:
          GITHUB_TOKEN: ${{ github.token }}
