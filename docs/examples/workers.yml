# Work through the backlog on several machines at once. Copy to .github/workflows/.
#
# The workers coordinate through the repository alone. Add tasks in any clone, `git ralph sync`, and
# start this. Replace OWNER with the account that publishes git-ralph for you: it has no public
# address yet. Set the secret ANTHROPIC_API_KEY. An agent can use the job's token as the worker does,
# so protect your default branch.
name: ralph workers

on:
  workflow_dispatch:

permissions:
  contents: write

jobs:
  work:
    runs-on: ubuntu-latest
    timeout-minutes: 340
    strategy:
      # One worker's failure is no reason to stop the others, which take over its tasks.
      fail-fast: false
      matrix:
        worker: [1, 2, 3]
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0

      - uses: OWNER/git-ralph@v0.2.0

      - name: Install the agent and the sandbox
        run: |
          npm install --global @anthropic-ai/claude-code
          sudo apt-get update
          sudo apt-get install --yes bubblewrap
          # Ubuntu otherwise denies bubblewrap the namespaces that confine the agent.
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0

      - name: Work
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          WORKER: ${{ matrix.worker }}
        run: |
          git config user.name "ralph worker $WORKER"
          git config user.email "ralph@example.com"
          # Nobody is here to approve a task's own checks, so whoever can push can run commands.
          git config ralph.trustRemote true
          # Exit 4 is a task that waits for a person, and 5 a cap: neither is the worker's failure.
          git ralph run --remote origin --budget 20 || case $? in 4 | 5) ;; *) exit 1 ;; esac

      - name: Report
        if: always()
        run: git ralph report --markdown >>"$GITHUB_STEP_SUMMARY"
