//! The loop: scheduling, the attempt, landing and limits. It emits typed events.
