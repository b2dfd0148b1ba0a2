document: retro.md
threshold: 0.85
sections: [Outcome, What went well, What went wrong, Patterns]
criteria:
  - It gives the cause of each thing that went wrong.
