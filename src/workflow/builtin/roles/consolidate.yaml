description: Writes the final text of a clean-room specification
document:
  file: spec.md
  citations: true
  original: true
  finished: true
  never_mentions: [study.md, reviews.md]
