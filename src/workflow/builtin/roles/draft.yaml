description: Drafts a clean-room specification, comparing two designs
document:
  file: spec.md
  sections: [Designs]
  citations: true
