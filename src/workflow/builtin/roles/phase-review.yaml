description: Reviews one phase of work before the next begins
sees: [work, diff]
verdicts: [pass, pass_with_notes, fail]
