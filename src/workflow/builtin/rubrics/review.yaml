document: review.md
verdict: true
criteria:
  - Its verdict follows from its findings.
  - It points to specific code or tests, and does not only assert that the work is good or bad.
