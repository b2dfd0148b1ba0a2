paths:
  # cargo-dist writes this file and refuses an edited copy, so its style of shell has to stay.
  .github/workflows/release.yml:
    ignore:
      - "shellcheck reported issue in this script: SC(2086:info|2129:style)"
