# Build the archive, the wheel and the npm package for each platform. release.yml calls this, and attaches
# every artifact whose name starts with `artifacts-` to the release.
name: Packages

on:
  workflow_call:
    inputs:
      plan:
        description: The release plan, which cargo-dist passes to every job of ours
        required: true
        type: string
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false

      - name: Build
        run: |
          rustup update stable --no-self-update
          rustup default stable
          packaging/build

      - name: Install the archive
        uses: ./
        with:
          url: file://${{ github.workspace }}/target/packages

      - name: Start it
        run: git ralph --version

      - uses: actions/upload-artifact@v7
        with:
          name: artifacts-${{ matrix.runner }}
          path: target/packages/*
          if-no-files-found: error
