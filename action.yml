name: Install git-ralph
description: Download a release of git-ralph, verify its checksum, and put it on PATH

inputs:
  version:
    description: The release to install, such as 0.2.0. By default, the version that this action is part of.
    required: false
  url:
    description: A folder that holds the files of a release, to use in place of this repository's releases.
    required: false

runs:
  using: composite
  steps:
    - name: Install
      shell: bash
      env:
        VERSION: ${{ inputs.version }}
        URL: ${{ inputs.url }}
        RELEASES: ${{ github.server_url }}/${{ github.action_repository || github.repository }}/releases/download
      run: |
        version=${VERSION:-$(awk -F '"' '/^version = / { print $2; exit }' "$GITHUB_ACTION_PATH/Cargo.toml")}
        "$GITHUB_ACTION_PATH/packaging/install" "${URL:-$RELEASES/v${version#v}}" "$RUNNER_TEMP/git-ralph"
        echo "$RUNNER_TEMP/git-ralph/bin" >>"$GITHUB_PATH"
