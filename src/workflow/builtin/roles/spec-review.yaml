description: Reviews a draft specification with fresh eyes
verdicts: [pass, pass_with_notes, fail]
