//! Roles, prompts and workflows, which are data.
