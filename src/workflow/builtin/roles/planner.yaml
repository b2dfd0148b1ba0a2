description: Interviews the user, and writes a specification with tasks
interviews: true
sees: [map]
checklists: [scope]
document:
  file: spec.md
  sections: [Testing strategy]
  citations: true
