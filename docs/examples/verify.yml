# Run the gates again on a pull request from a ralph/ branch. Copy to .github/workflows/.
#
# It trusts no stored proof and needs no model key. Replace OWNER with the account that
# publishes git-ralph for you: it has no public address yet.
name: ralph verify

on:
  pull_request:

permissions:
  contents: read

jobs:
  verify:
    if: startsWith(github.head_ref, 'ralph/')
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false

      - uses: OWNER/git-ralph@v0.2.0

      # A commit that needed approval passes only with the record of it, which `finish` pushes beside the
      # branch. On a pull request from a fork, those are the approvals of whoever owns the fork.
      - name: Fetch approvals
        env:
          GH_TOKEN: ${{ github.token }}
          SOURCE: ${{ github.event.pull_request.head.repo.clone_url }}
        run: git -c credential.helper='!gh auth git-credential' ralph sync --no-push "$SOURCE"

      # The gates come from the base, so the pull request cannot choose its own.
      - name: Verify
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
          HEAD: ${{ github.event.pull_request.head.sha }}
        run: git ralph verify --rerun "$BASE..$HEAD"
