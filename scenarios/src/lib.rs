//! Simulation and model checking for outbox sync, revision conflicts and lease locks.
