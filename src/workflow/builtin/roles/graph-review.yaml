description: Reviews a graph of tasks before it runs
sees: [work]
verdicts: [pass, pass_with_notes, fail]
