description: A second opinion on a feature's open tasks, which wait for it
reads_file: true
blocks_open_tasks: true
steps:
  - role: preflight
    title: Review the plan before it runs
    reads: [preflight.md]
