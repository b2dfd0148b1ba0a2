description: Finds out how something behaves
interviews: true
sees: [map]
document:
  file: study.md
  citations: true
