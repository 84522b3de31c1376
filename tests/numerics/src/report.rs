//! Output that is seen on every target.

/// Prints a line.
#[cfg(not(target_family = "wasm"))]
pub fn report(line: &str) {
    println!("{line}");
}

/// Prints a line through `wasm.mjs`, since a bare wasm module has no standard output.
#[cfg(target_family = "wasm")]
#[expect(unsafe_code)]
pub fn report(line: &str) {
    #[link(wasm_import_module = "host")]
    unsafe extern "C" {
        safe fn print(text: *const u8, length: usize);
    }
    print(line.as_ptr(), line.len());
}
