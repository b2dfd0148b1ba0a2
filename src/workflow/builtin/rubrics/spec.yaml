document: spec.md
sections: [Requirements | Behaviour, Testing strategy | Acceptance criteria]
criteria:
  - Its requirements give exact inputs, outputs and errors.
  - It can be understood with no other document at hand.
