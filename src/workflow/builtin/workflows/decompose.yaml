description: From a specification to test-first slices, reviewed by phase and audited at the end
reads_file: true
steps:
  - role: slicer
    title: Break the specification into tasks
    reads: [tasks.md, graph-reviews.md]
    tasks: { under: work, required: true, tdd: true, stepwise: true, after_each_phase: phase-review }

  - &pass
    name: coverage
    role: graph-review
    title: Review the tasks for coverage
    focus: Look hardest at coverage and self-containment.
    reads: [graph-reviews.md]
    log: graph-reviews.md
    on_fail: { back_to: slicer, rounds: 3 }

  - <<: *pass
    name: order
    title: Review the tasks for order and size
    focus: Look hardest at dependencies, size and phases.

  - <<: *pass
    name: tests
    title: Review the tasks for tests and labels
    focus: Look hardest at tests and area labels.

  - name: work
    role: dev
    title: Build the specification
    body: Build the feature's specification, one slice at a time.

  - role: phase-review
    title: Review phase
    reads: [findings.md]
    log: findings.md
    on_fail: { back_to: work, rounds: 3, task_per_finding: true }

  - role: bug-scan
    title: Scan for bugs
    reads: [findings.md]
    log: findings.md
    on_fail: { back_to: work, rounds: 3, task_per_finding: true }

  - role: audit
    title: Audit the result
    reads: [findings.md, audit.md]
    on_fail: { back_to: work, rounds: 3, task_per_finding: true }
