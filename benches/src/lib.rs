//! Benchmarks of syncproof.
