# Run the main suite and the sandbox's tests on macOS, where the sandbox is Seatbelt.
name: macOS

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: macos-15
    timeout-minutes: 60
    env:
      # Without this, the tests would turn the sandbox off if it did not work.
      RALPH_TEST_SANDBOX: seatbelt
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false

      - uses: actions/setup-go@v6
        with:
          go-version: stable
          cache: false

      - name: Install
        run: |
          rustup update stable --no-self-update
          rustup default stable
          brew install ripgrep

      - name: Main suite
        run: cargo test --locked --no-fail-fast

      - name: Sandbox
        if: ${{ !cancelled() }}
        run: ".ci/outside --locked sandbox::"
