//! The weight layout.

#![no_std]
