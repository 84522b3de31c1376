//! The runtime of `network!`.

#![no_std]
