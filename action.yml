name: fixdeck
description: Describe, review and improve pull requests, and answer slash commands on them
branding:
  icon: check-square
  color: blue
inputs:
  model:
    description: The model's name
    required: true
  api-key:
    description: The key for the model's endpoint
    required: true
  base-url:
    description: An OpenAI-compatible endpoint, if it is not OpenAI's own
    default: ""
  token:
    description: A token that may write pull requests
    default: ${{ github.token }}
  run-tools:
    description: Whether the installed linters run on pull requests that are not from a fork
    default: "false"
runs:
  using: composite
  steps:
    - id: release
      shell: bash
      env:
        RELEASES: ${{ github.server_url }}/${{ github.action_repository }}/releases/download
      run: |
        status=0
        bash "$GITHUB_ACTION_PATH/scripts/fetch-release.sh" "$RELEASES" "$RUNNER_TEMP/fixdeck/bin" || status=$?
        if [ "$status" != 3 ]; then exit "$status"; fi
        echo "::notice::This version of fixdeck has no released binary for this runner, so it is built from source."
        echo "missing=true" >> "$GITHUB_OUTPUT"
    - id: source
      if: steps.release.outputs.missing == 'true'
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        hash=$(find Cargo.toml Cargo.lock README.md src prompts themes docs fixtures/demo* -type f -print0 | sort -z | xargs -0 cat | git hash-object --stdin)
        echo "hash=$hash" >> "$GITHUB_OUTPUT"
    - id: cache
      if: steps.release.outputs.missing == 'true'
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/fixdeck
        key: fixdeck-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.hash }}
    - if: steps.release.outputs.missing == 'true' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      # Built in its own folder, so that nothing in the job's checkout has a say.
      working-directory: ${{ github.action_path }}
      run: cargo install --locked --path . --root "$RUNNER_TEMP/fixdeck"
    - shell: bash
      env:
        FIXDECK_MODEL: ${{ inputs.model }}
        OPENAI_API_KEY: ${{ inputs.api-key }}
        OPENAI_BASE_URL: ${{ inputs.base-url }}
        GITHUB_TOKEN: ${{ inputs.token }}
        RUN_TOOLS: ${{ inputs.run-tools }}
      run: |
        flags=()
        if [ "$RUN_TOOLS" = true ]; then flags+=(--run-tools); fi
        "$RUNNER_TEMP/fixdeck/bin/fixdeck" action "${flags[@]}"
