name: neon-soul
description: Verify a pull request's SOUL.md and keep one report comment, or regenerate it and open one pull request.
branding:
  icon: anchor
  color: purple

inputs:
  job:
    description: "verify (needs pull-requests: write) or regenerate (needs contents: write too). Check out with fetch-depth 0."
    required: true
  workspace:
    description: The agent's workspace, relative to the repository.
    default: .
  model:
    description: For regenerate. local, or a litellm name whose key is in the step's environment.
    default: local
  source:
    description: What pip installs as neon-soul. By default, the repository that holds this action.
    default: ""
  token:
    description: The token that comments, pushes and opens the pull request.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - uses: actions/setup-python@v7
      id: python
      with:
        python-version: "3.12"
        update-environment: false

    - name: Install neon-soul
      shell: bash
      working-directory: ${{ runner.temp }} # so that nothing in the checkout steers the installer
      env:
        JOB: ${{ inputs.job }}
        PYTHON: ${{ steps.python.outputs.python-path }}
        SOURCE: ${{ inputs.source || github.action_path }}
      run: |
        if [[ "$JOB" != verify && "$JOB" != regenerate ]]; then
          echo "::error::The input job must be verify or regenerate." && exit 2
        fi
        if [[ -d "$SOURCE" && ! -f "$SOURCE/pyproject.toml" ]]; then
          echo "::error::Set the variable NEON_SOUL_SOURCE to what pip should install, such as git+URL@COMMIT." && exit 2
        fi
        "$PYTHON" -m venv neon-soul
        source neon-soul/bin/activate
        pip install --quiet uv
        if [[ "$JOB" == regenerate ]]; then
          uv pip install --quiet --torch-backend cpu "$SOURCE"
        else
          # verify runs no model, so it does without the libraries that do, and without all that only they need.
          uv pip install --quiet --excludes <(printf '%s\n' torch sentence-transformers litellm) "$SOURCE"
        fi

    # Only this job has a cache. It lies outside the checkout, so no pull request can plant one.
    - if: inputs.job == 'regenerate'
      uses: actions/cache@v6
      with:
        path: ${{ runner.temp }}/neon-soul-models
        key: neon-soul-models-${{ inputs.model == 'local' }}-2
    - if: inputs.job == 'regenerate'
      uses: actions/cache@v6
      with:
        path: ${{ runner.temp }}/neon-soul-cache
        key: neon-soul-cache-${{ github.run_id }}
        restore-keys: neon-soul-cache-

    # The step that reads memory with a model has no token.
    - name: Synthesize
      if: inputs.job == 'regenerate'
      shell: bash
      env:
        HF_HOME: ${{ runner.temp }}/neon-soul-models
        MODEL: ${{ inputs.model }}
        WORKSPACE: ${{ inputs.workspace }}
      run: |
        "$RUNNER_TEMP/neon-soul/bin/neon-soul" synthesize --workspace "$WORKSPACE" --model "$MODEL" \
          --cache-dir "$RUNNER_TEMP/neon-soul-cache"

    - name: Report
      shell: bash
      env:
        COMMAND: ${{ inputs.job == 'regenerate' && 'propose' || 'verify' }}
        NEON_SOUL_TOKEN: ${{ inputs.token }}
        WORKSPACE: ${{ inputs.workspace }}
      run: |
        "$RUNNER_TEMP/neon-soul/bin/neon-soul" ci "$COMMAND" --workspace "$WORKSPACE"
