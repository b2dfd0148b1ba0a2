document: brief.md
threshold: 0.8
sections: [Problem, Requirements, Acceptance criteria, Scope]
criteria:
  - Every acceptance criterion is an outcome that a test could decide.
  - It says what happens on bad input or failure.
  - It names something that is out of scope.
