//! One bit for each byte of a stretch of text, as a number of 512 bits whose lowest is the first byte.
//! Each operation that moves bits has a carry, by which stretches join up.

use fearless_simd::{mask64x8, prelude::*, u64x8};
use std::ops::{BitAnd, BitOr, BitXor, Not};

/// Each has the bits of one block of 64 bytes.
pub(super) type Words = [u64; 8];

#[derive(Clone, Copy)]
pub(super) struct Bits<S: Simd>(u64x8<S>);

// All of it has to be inlined into the function that has the instruction set.
impl<S: Simd> Bits<S> {
    #[inline(always)]
    pub fn load(simd: S, words: &Words) -> Self {
        Self(u64x8::from_slice(simd, words))
    }

    #[inline(always)]
    pub fn repeat(simd: S, word: u64) -> Self {
        Self(u64x8::splat(simd, word))
    }

    #[inline(always)]
    pub fn words(self) -> Words {
        *self.0
    }

    #[inline(always)]
    pub fn any(self) -> bool {
        !self.0.simd_eq(0).all_true()
    }

    /// Each bit moved on by one byte. `earlier` holds the stretch before.
    #[inline(always)]
    pub fn next(self, earlier: &mut Self) -> Self {
        let below = std::mem::replace(earlier, self).0.slide::<7>(self.0);
        Self(self.0 << 1 | below >> 63)
    }

    /// The sum. Adding one at the start of a run of ones clears the run, and sets the bit after it.
    #[inline(always)]
    pub fn plus(self, other: Self, carry: &mut u64) -> Self {
        let sum = self.0 + other.0;
        let (overflowed, full) = (sum.simd_lt(self.0).to_bitmask(), sum.simd_eq(!0).to_bitmask());
        let carries = ((overflowed << 1 | *carry) + full) ^ full;
        *carry = carries >> 8;
        Self(mask64x8::from_bitmask(sum.simd, carries).select(sum + 1, sum))
    }

    /// Each bit moved to the first byte, from its own on, that is not in `run`. No run may hold two.
    #[inline(always)]
    pub fn past(self, run: Self, carry: &mut u64) -> Self {
        self.plus(run, carry) & !run
    }

    /// From each odd bit up to, but without, the next.
    #[inline(always)]
    pub fn spans(self, carry: &mut u64) -> Self {
        let mut spans = self.0;
        for shift in [1, 2, 4, 8, 16, 32] {
            spans ^= spans << shift;
        }
        let mut flips = spans.simd_ge(1 << 63).to_bitmask() << 1 | *carry;
        for shift in [1, 2, 4, 8] {
            flips ^= flips << shift;
        }
        *carry = flips >> 8 & 1;
        Self(mask64x8::from_bitmask(spans.simd, flips).select(!spans, spans))
    }
}

macro_rules! bitwise {
    ($($name:ident $method:ident),*) => {$(
        impl<S: Simd> $name for Bits<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0))
            }
        }
    )*};
}

bitwise!(BitAnd bitand, BitOr bitor, BitXor bitxor);

impl<S: Simd> Not for Bits<S> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        Self(!self.0)
    }
}
