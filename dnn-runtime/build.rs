//! Tells the kernels whether they are being optimized, whether to precompile some, and whether
//! they may use x86's vectors or ARM's DSP instructions.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!(
        "cargo::rustc-check-cfg=cfg(optimized, for_size, precompiled, x86_simd, arm_dsp, disable_dispatch_avx512)"
    );
    // Kernels reach their instruction set only by being inlined, but forced inlining without
    // optimization makes stack frames of a megabyte. `debug_assertions` is no guide: games commonly
    // optimize their debug builds.
    if env::var("OPT_LEVEL").is_ok_and(|level| level != "0") {
        println!("cargo::rustc-cfg=optimized");
    }
    // Such a build unrolls no loop, so each vector would pass through memory. Firmware has none.
    let is_firmware = env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "none");
    if env::var("OPT_LEVEL").is_ok_and(|level| level == "s" || level == "z") && !is_firmware {
        println!("cargo::rustc-cfg=for_size");
    }
    // Release builds and firmware would pay for them and never call them.
    let is_debug = env::var("PROFILE").is_ok_and(|profile| profile == "debug");
    let has_fused_vectors =
        has_x86_simd() || env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|arch| arch == "aarch64");
    if is_debug && has_fused_vectors && env::var_os("CARGO_FEATURE_STD").is_some() {
        println!("cargo::rustc-cfg=precompiled");
    }
    if has_x86_simd() {
        println!("cargo::rustc-cfg=x86_simd");
    }
    // Stable Rust does not report the feature `dsp`.
    if env::var("TARGET").is_ok_and(|target| target.starts_with("thumbv7em-")) {
        println!("cargo::rustc-cfg=arm_dsp");
    }
}

/// LLVM aborts on vector code for a soft-float target, even in a function that enables SSE and is
/// never called. No `cfg` names those targets.
fn has_x86_simd() -> bool {
    let variable = |name| env::var(name).unwrap_or_default();
    let (target, arch) = (variable("TARGET"), variable("CARGO_CFG_TARGET_ARCH"));
    let is_soft_float = target == "x86_64-unknown-none" || target.ends_with("-uefi");
    let has_sse2 = variable("CARGO_CFG_TARGET_FEATURE").split(',').any(|name| name == "sse2");
    // An i586 program can find SSE2 when it runs.
    let may_detect_sse2 = arch == "x86" && env::var_os("CARGO_FEATURE_STD").is_some();
    !is_soft_float && (has_sse2 || may_detect_sse2)
}
