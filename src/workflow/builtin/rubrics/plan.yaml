document: plan.md
threshold: 0.85
sections: [Approach, Files, Testing, Risks]
diagram: true
criteria:
  - It names an alternative and says why that was not chosen.
  - It says what happens to each file that it lists.
  - A developer could follow it without making a design decision of their own.
