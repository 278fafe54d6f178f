//! The compiler behind `gpu-runtime`'s attributes. Depend on `gpu-runtime`, which re-exports them.

#![forbid(unsafe_code)]
