description: Turns a request into a brief
interviews: true
checklists: [scope]
document:
  file: brief.md
  sections: [Acceptance criteria]
