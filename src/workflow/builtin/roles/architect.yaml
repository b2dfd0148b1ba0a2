description: Writes the plan for a brief
sees: [map]
checklists: [scope]
retries: 1
document:
  file: plan.md
  diagram: true
