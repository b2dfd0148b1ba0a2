description: Breaks a specification into vertical slices
sees: [map]
checklists: [scope]
document:
  file: tasks.md
  optional: true
  citations: true
