//! What kind of byte each is, as four planes of bits.

use super::bits::{Bits, Words};
use fearless_simd::{prelude::*, u8x16, u8x64};

/// The numbers are such that what is asked for together shares its high bits.
#[derive(Clone, Copy)]
pub(super) enum Class {
    Space = 0b0000,
    /// A blank that a string may not hold.
    Break = 0b0001,
    Zero = 0b0010,
    OtherDigit = 0b0011,
    Open = 0b0100,
    Close = 0b0101,
    Colon = 0b0110,
    Comma = 0b0111,
    Quote = 0b1000,
    Backslash = 0b1001,
    Minus = 0b1010,
    Dot = 0b1011,
    Control = 0b1100,
    Other = 0b1111,
}

const fn class(byte: u8) -> Class {
    match byte {
        b' ' => Class::Space,
        b'\t' | b'\n' | b'\r' => Class::Break,
        0..0x20 => Class::Control,
        b'0' => Class::Zero,
        b'1'..=b'9' => Class::OtherDigit,
        b'[' | b'{' => Class::Open,
        b']' | b'}' => Class::Close,
        b':' => Class::Colon,
        b',' => Class::Comma,
        b'"' => Class::Quote,
        b'\\' => Class::Backslash,
        b'-' => Class::Minus,
        b'.' => Class::Dot,
        _ => Class::Other,
    }
}

/// For ASCII. Any other byte is of the class of the last.
static TABLE: [u8; 128] = {
    let (mut table, mut byte) = ([0; 128], 0);
    while byte < table.len() {
        table[byte] = class(byte as u8) as u8;
        byte += 1;
    }
    table
};

/// One for each bit of a class, the lowest first. All zero is a stretch of spaces.
pub(super) type Planes = [Words; 4];

/// Fills in the planes for one block of a stretch.
#[inline(always)] // For the instruction set.
pub(super) fn classify<S: Simd>(simd: S, block: &[u8; 64], planes: &mut Planes, position: usize) {
    let bytes = u8x64::from_slice(simd, block);
    let classes = if S::u8s::LEN == 64 {
        let [low, high] = [&TABLE[..64], &TABLE[64..]];
        u8x64::from_slice(simd, low)
            .concat_swizzle_dyn(u8x64::from_slice(simd, high), bytes.min(127))
    } else {
        // Narrower vectors look up only 16 entries at once. The other rows have no class but `Other`.
        let (mut classes, row, column) =
            (u8x64::splat(simd, Class::Other as u8), bytes & 0xf0, bytes & 0x0f);
        for start in [0x00, 0x10, 0x20, 0x30, 0x50, 0x70] {
            let entries = u8x64::block_splat(u8x16::from_slice(simd, &TABLE[start..start + 16]));
            classes =
                row.simd_eq(start as u8).select(entries.swizzle_dyn_within_blocks(column), classes);
        }
        classes
    };
    for (bit, plane) in planes.iter_mut().enumerate() {
        plane[position] = (classes & 1 << bit).simd_eq(1 << bit).to_bitmask();
    }
}

#[derive(Clone, Copy)]
pub(super) struct Classes<S: Simd>([Bits<S>; 4]);

impl<S: Simd> Classes<S> {
    #[inline(always)] // Likewise.
    pub fn load(simd: S, [a, b, c, d]: &Planes) -> Self {
        Self([Bits::load(simd, a), Bits::load(simd, b), Bits::load(simd, c), Bits::load(simd, d)])
    }

    #[inline(always)] // Likewise.
    pub fn of(self, class: Class) -> Bits<S> {
        self.plane(class, 0) & self.plane(class, 1) & (self.plane(class, 2) & self.plane(class, 3))
    }

    #[inline(always)] // Likewise.
    fn plane(self, class: Class, bit: usize) -> Bits<S> {
        if class as u8 >> bit & 1 == 1 { self.0[bit] } else { !self.0[bit] }
    }
}
