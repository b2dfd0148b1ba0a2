description: Hunts for bugs in a feature's diff
sees: [diff]
verdicts: [pass, pass_with_notes, fail]
