//! gzip and deflate, with the size limit applied on the way.

use super::BodyError;
use crate::message::Workspace;
use crate::meter::price;
use flate2::bufread::{MultiGzDecoder, ZlibDecoder};
use std::borrow::Cow;
use std::io::Read;

const CHUNK: usize = 16 * 1024;

/// The body without the compression that `content_encoding` names, if it names one.
pub(super) fn inflate<'m>(
    bytes: &'m [u8],
    content_encoding: &[u8],
    limit: usize,
    workspace: Workspace<'m>,
) -> Result<Cow<'m, [u8]>, BodyError<'m>> {
    for name in content_encoding.split(|b| b",:; \t".contains(b)) {
        if name.eq_ignore_ascii_case(b"gzip") || name.eq_ignore_ascii_case(b"x-gzip") {
            workspace.charge(price::inflate(bytes.len()))?;
            return drain(MultiGzDecoder::new(bytes), limit, workspace);
        }
        if name.eq_ignore_ascii_case(b"deflate") {
            workspace.charge(price::inflate(bytes.len()))?;
            let mut rest = bytes;
            let inflated = drain(ZlibDecoder::new(&mut rest), limit, workspace)?;
            return if rest.is_empty() { Ok(inflated) } else { Err(BodyError::Compression) };
        }
    }
    Ok(bytes.into())
}

fn drain<'m>(
    mut decoder: impl Read,
    limit: usize,
    workspace: Workspace<'m>,
) -> Result<Cow<'m, [u8]>, BodyError<'m>> {
    let mut inflated = Vec::new();
    loop {
        workspace.charge(price::copy(CHUNK))?;
        // Twice, for the copy that growing makes.
        workspace.meter.memory.hold(CHUNK * 2)?;
        let len = inflated.len();
        if inflated.capacity() - len < CHUNK {
            // Each step leaves a block behind that the allocator may keep, so the last is a long one.
            inflated.reserve_exact(if len > limit / 4 { limit - len } else { len } + CHUNK);
        }
        let mut chunk = decoder.by_ref().take(CHUNK as u64);
        let read = chunk.read_to_end(&mut inflated).or(Err(BodyError::Compression))?;
        if inflated.len() > limit {
            return Err(BodyError::TooLarge(limit));
        }
        if read < CHUNK {
            workspace.meter.memory.release(inflated.len())?;
            return Ok(inflated.into());
        }
    }
}
