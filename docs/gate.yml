name: fixdeck gate
on:
  pull_request:
    types: [opened, reopened, synchronize, labeled, unlabeled]

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      # Your script: it installs fixdeck and the project's tools.
      - run: .github/install-tools
      - name: No finding that the baseline does not hold
        run: fixdeck scan --check --no-extras
      - name: Nothing hidden, and no test weakened
        # A maintainer who has read the entries adds this label.
        if: ${{ !cancelled() && !contains(github.event.pull_request.labels.*.name, 'audit-accepted') }}
        run: fixdeck audit "origin/$BASE..HEAD" --format github
        env:
          BASE: ${{ github.base_ref }}
