description: Questions a brief as the engineer who must build it
verdicts: [pass, pass_with_notes, fail, blocked]
checklists: [scope]
