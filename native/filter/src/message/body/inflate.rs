//! gzip, zlib, zstd and raw deflate, with the size limit applied on the way.

use super::BodyError;
use crate::limits;
use crate::message::Workspace;
use crate::meter::price;
use flate2::bufread::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};
use std::io::Read;

const CHUNK: usize = 16 * 1024;
/// The most that one block of zstd gives.
const ZSTD_BLOCK: usize = 128 * 1024;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Compression {
    Gzip,
    Zlib,
    Zstd,
    Deflate,
}

impl Compression {
    /// What the first bytes say. Some plain bodies look like zlib by chance, as the JSON `80` does.
    pub(super) fn of(bytes: &[u8]) -> Option<Self> {
        match *bytes {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            // The second is a frame to be skipped, which pzstd starts with.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            [method, flags, ..]
                if method & 0x8f == 8 && u16::from_be_bytes([method, flags]) % 31 == 0 =>
            {
                Some(Self::Zlib)
            }
            _ => None,
        }
    }

    pub(super) fn name(self) -> &'static str {
        ["gzip", "zlib", "zstd", "deflate"][self as usize]
    }

    pub(super) fn inflate<'m>(
        self,
        mut input: &[u8],
        workspace: Workspace<'m>,
    ) -> Result<Vec<u8>, BodyError<'m>> {
        workspace.charge(price::inflate(input.len()))?;
        let mut output = Output { bytes: Vec::new(), compression: self, workspace };
        match self {
            Self::Gzip => output.drain(MultiGzDecoder::new(&mut input))?,
            Self::Zlib => output.drain(ZlibDecoder::new(&mut input))?,
            Self::Deflate => output.drain(DeflateDecoder::new(&mut input))?,
            Self::Zstd => {
                while !input.is_empty() {
                    output.zstd_frame(&mut input)?;
                }
            }
        }
        workspace.meter.memory.release(output.bytes.len())?;
        if input.is_empty() { Ok(output.bytes) } else { Err(BodyError::Damaged(self)) }
    }
}

struct Output<'m> {
    bytes: Vec<u8>,
    compression: Compression,
    workspace: Workspace<'m>,
}

impl<'m> Output<'m> {
    fn drain(&mut self, mut decoder: impl Read) -> Result<(), BodyError<'m>> {
        let meter = self.workspace.meter;
        let limit = meter.budget.max_body_size;
        loop {
            meter.charge_call(price::copy(CHUNK))?;
            // Twice, for the copy that growing makes.
            meter.memory.hold(CHUNK * 2)?;
            let len = self.bytes.len();
            if self.bytes.capacity() - len < CHUNK {
                // Each step leaves a block behind that the allocator may keep, so the last is a long one.
                self.bytes.reserve_exact(if len > limit / 4 { limit - len } else { len } + CHUNK);
            }
            let read = decoder.by_ref().take(CHUNK as u64).read_to_end(&mut self.bytes);
            let read = read.or(Err(BodyError::Damaged(self.compression)))?;
            if self.bytes.len() > limit {
                return Err(BodyError::TooLarge(limit));
            }
            if read < CHUNK {
                return Ok(meter.memory.release((CHUNK - read) * 2)?);
            }
        }
    }

    /// Block by block, as the library's own reader would fill its whole window before it could be stopped.
    fn zstd_frame(&mut self, input: &mut &[u8]) -> Result<(), BodyError<'m>> {
        const DAMAGED: BodyError = BodyError::Damaged(Compression::Zstd);
        let meter = self.workspace.meter;
        meter.charge_call(price::ZSTD_FRAME)?;
        let (window, mut decoder) = (zstd_window(input), FrameDecoder::new());
        let widest = limits::zstd_window_bytes(meter.budget.max_body_size);
        decoder.set_max_window_size(widest as u64);
        match decoder.init(&mut *input) {
            Ok(()) => {}
            Err(FrameDecoderError::ReadFrameHeaderError(ReadFrameHeaderError::SkipFrame {
                length,
                ..
            })) => return input.split_off(..length as usize).map(drop).ok_or(DAMAGED),
            Err(FrameDecoderError::WindowSizeTooBig { .. }) => {
                return Err(BodyError::WideWindow(widest));
            }
            Err(_) => return Err(DAMAGED),
        }
        let (block, mut held) = (window.min(ZSTD_BLOCK), 0);
        while !decoder.is_finished() {
            meter.charge_call(price::zstd_block(block))?;
            // The decoder keeps a window's worth, and copies that to grow.
            if held < 2 * (window + block) {
                meter.memory.hold(2 * block)?;
                held += 2 * block;
            }
            if decoder.decode_blocks(&mut *input, BlockDecodingStrategy::UptoBlocks(1)).is_err() {
                // It finds out that a block is too long only after some of the work.
                meter.charge_call(price::zstd_block(ZSTD_BLOCK - block))?;
                return Err(DAMAGED);
            }
            if decoder.can_collect() > 0 {
                self.drain(&mut decoder)?;
            }
        }
        meter.memory.release(held)?;
        match decoder.get_checksum_from_data() {
            given @ Some(_) if given != decoder.get_calculated_checksum() => Err(DAMAGED),
            _ => Ok(()),
        }
    }
}

/// How far back a frame may refer. The library tells that only in refusing it.
fn zstd_window(frame: &[u8]) -> usize {
    let mut decoder = FrameDecoder::new();
    decoder.set_max_window_size(0);
    match decoder.init(frame) {
        Err(FrameDecoderError::WindowSizeTooBig { requested, .. }) => requested as usize,
        _ => 0,
    }
}
