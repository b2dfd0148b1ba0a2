description: Finds out how something behaves
interviews: true
shell: true
sees: [map]
document:
  file: study.md
  citations: true
