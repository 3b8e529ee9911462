name: fixdeck weekly round
on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: write
  pull-requests: write

concurrency: fixdeck-round

jobs:
  round:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      # Your script: it installs fixdeck and the project's tools.
      - run: .github/install-tools
      - run: |
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          fixdeck trust
          fixdeck fix --no-llm --no-extras --approve verified
      - run: fixdeck pr --split rule --max-files 30 --max-open 3
        env:
          # GitHub starts no checks on a pull request from the job's own token, so give one of yours.
          GITHUB_TOKEN: ${{ secrets.FIXDECK_TOKEN || github.token }}
