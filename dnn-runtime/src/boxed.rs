//! Makes a network on the heap without passing it through the stack.

use alloc::boxed::Box;
use core::mem::MaybeUninit;

use crate::fields::Blank;

pub fn boxed_clone<T: Blank>(original: &T) -> Box<T> {
    let mut copy = boxed::<T>();
    copy.copy_from(original);
    copy
}

/// `Box::new(T::BLANK)` would build its argument on the stack, at least in debug builds, and safe
/// Rust has no other way to box a given type.
#[expect(unsafe_code)]
pub fn boxed<T: Blank>() -> Box<T> {
    let mut boxed = Box::new_uninit();
    *boxed = const { MaybeUninit::new(T::BLANK) };
    // SAFETY: the line above wrote a whole, valid `T` into the box.
    unsafe { boxed.assume_init() }
}
