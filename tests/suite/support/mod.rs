//! What the tests share. Nothing here calls the product's library, so no fault can hide on both sides of a comparison.

pub mod compress;
pub mod engines;
pub mod generate;
pub mod oracle;
pub mod padding;
#[cfg(target_os = "linux")]
pub mod peak;
pub mod process;
pub mod rows;
pub mod scenario;
pub mod strategy;
pub mod workspace;
