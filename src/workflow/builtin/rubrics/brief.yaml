document: brief.md
threshold: 0.85
sections: [Requirements, Acceptance criteria, Scope]
criteria:
  - Every acceptance criterion is an outcome that a test could decide.
  - It says what happens on bad input or failure.
  - It names something that is out of scope.
