//! Owns the examples, tests and benchmarks of `gpu-runtime`.
