//! Tells the kernels whether they are being optimized.
//!
//! They reach their instruction set only by being inlined, but forced inlining without
//! optimization makes stack frames of a megabyte. `debug_assertions` is no guide: games commonly
//! optimize their debug builds.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(optimized, disable_dispatch_avx512)");
    if std::env::var("OPT_LEVEL").is_ok_and(|level| level != "0") {
        println!("cargo::rustc-cfg=optimized");
    }
}
