//! Task files of other tools, each read into the same plan.
