description: Gives a second opinion on tasks before they run
sees: [work]
verdicts: [pass, pass_with_notes, fail]
document:
  file: preflight.md
