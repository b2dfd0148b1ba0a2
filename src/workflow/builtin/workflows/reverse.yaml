description: From code, a URL or a description to a clean-room specification
steps:
  - role: study
    title: Study the sources

  - role: draft
    title: Draft the specification
    reads: [study.md, spec.md, reviews.md]

  - &review
    name: completeness
    role: spec-review
    title: Review the draft for completeness
    focus: Look for behaviour in the sources that the draft leaves out, above all errors, defaults and limits.
    reads: [spec.md, reviews.md]
    log: reviews.md
    tasks: { limit: 2 }
    on_fail: { back_to: draft, rounds: 2 }

  - <<: *review
    name: accuracy
    title: Review the draft for accuracy
    focus: Look for claims that the sources contradict, and examples that would not give the stated result.

  - <<: *review
    name: clarity
    title: Review the draft as its builder
    focus: Look for what cannot be built or tested from the text alone, and for the original's structure showing through.

  - role: consolidate
    title: Consolidate the specification
    reads: [spec.md, reviews.md]
