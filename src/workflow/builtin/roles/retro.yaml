description: Writes a feature's retrospective and its lessons
sees: [work]
document:
  file: retro.md
  recurring: { section: Patterns, features: 3, requires: Skill proposal }
