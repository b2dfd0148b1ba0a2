document: qa.md
verdict: true
criteria:
  - It gives evidence for each acceptance criterion that it counts as met.
