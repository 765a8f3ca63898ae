//! JSON text to a tape.

use super::{BodyError, Unreadable, repair};
use crate::limits;
use crate::message::Workspace;
use crate::meter::{Budget, Meter, Stop, price};
use encoding_rs::UTF_8;
use serde::de::IgnoredAny;
use simd_json::{Buffers, ErrorType, INPUT_PADDING, Tape};

/// The copy of the text, the parser's buffers, and a node for every second byte.
pub(super) const MEMORY_PER_BYTE: usize = 19;

/// Decodes text in UTF-8, or in what its byte order mark says, and reads that.
pub(super) fn read_bytes<'m>(
    bytes: &[u8],
    buffers: &mut Buffers,
    workspace: Workspace<'m>,
    tape: &mut Tape<'m>,
) -> Result<(), BodyError<'m>> {
    workspace.meter.memory.hold(bytes.len() * MEMORY_PER_BYTE)?;
    workspace.charge(price::parse_json(bytes.len()))?;
    let text = UTF_8.decode(bytes).0;
    // A stray byte has become three.
    workspace.charge(price::parse_json(text.len().saturating_sub(bytes.len())))?;
    read(&text, buffers, workspace, tape)
}

pub(super) fn read<'m>(
    text: &str,
    buffers: &mut Buffers,
    workspace: Workspace<'m>,
    tape: &mut Tape<'m>,
) -> Result<(), BodyError<'m>> {
    let text = &text[..repair::unpadded(text.as_bytes()).len()];
    let mut outcome = parse(text, buffers, workspace, tape);
    if outcome.is_err() {
        workspace.charge(price::repair_json(text.len()))?;
        if let Some(repaired) = repair::apply(text, workspace.meter)? {
            workspace.charge(price::parse_json(repaired.len()))?;
            // Mended text can be six times as long, and the parser gets a copy.
            let parse = || Ok::<_, Stop>(parse(&repaired, buffers, workspace, tape));
            outcome = workspace.meter.memory.holding(repaired.len() * 2, parse)?;
        }
    }
    outcome.map_err(|error| match error.error() {
        ErrorType::DepthLimitExceeded => BodyError::TooDeep(limits::JSON_DEPTH),
        _ => BodyError::Json(workspace.arena.alloc_str(text), UTF_8),
    })
}

fn parse<'m>(
    text: &str,
    buffers: &mut Buffers,
    workspace: Workspace<'m>,
    tape: &mut Tape<'m>,
) -> simd_json::Result<()> {
    // The parser undoes escapes in place, so it gets a copy.
    let mut copy =
        bumpalo::collections::Vec::with_capacity_in(text.len() + INPUT_PADDING, workspace.arena);
    copy.extend_from_slice_copy(text.as_bytes());
    copy.extend_from_slice_copy(&[b' '; INPUT_PADDING]);
    simd_json::fill_tape_padded(copy.into_bump_slice_mut(), text.len(), buffers, tape)
}

/// Asks serde_json, since simd-json's offsets are unreliable.
pub(super) fn describe(text: &str) -> Unreadable {
    let repaired = repair::apply(text, &Meter::new(Budget::default())).unwrap_or_default();
    let Some((cause, offset)) = syntax_error(repaired.as_deref().unwrap_or(text)) else {
        return Unreadable::new("not JSON");
    };
    let offset = repair::original_offset(text, offset);
    let next = text.as_bytes()[offset..].iter().find(|byte| !b",\0 \t\r\n".contains(byte));
    let generic = Unreadable::new(format!("not JSON: {cause}"));
    let described = match (&*cause, next) {
        ("trailing characters", Some(b'{' | b'[')) => {
            Unreadable::new("several JSON documents, with the second")
                .hinting("publish each as a message of its own, or all as one array")
        }
        (TRAILING_COMMA, _) => generic.hinting("remove it, or write the body with a JSON library"),
        (_, Some(b'\'')) => {
            generic.hinting("JSON needs double quotes; write the body with a JSON library")
        }
        _ => generic,
    };
    described.at(offset)
}

const TRAILING_COMMA: &str = "a trailing comma";
const BARE_WORD: &str = "a word without quotes";

/// What keeps `text` from being strict JSON, and its byte offset.
pub fn syntax_error(text: &str) -> Option<(String, usize)> {
    let error = serde_json::from_str::<IgnoredAny>(text).err()?;
    let earlier_lines: usize =
        text.split_inclusive('\n').take(error.line() - 1).map(str::len).sum();
    let offset = if error.is_eof() {
        text.len()
    } else {
        (earlier_lines + error.column()).saturating_sub(1)
    };
    let offset = text.floor_char_boundary(offset);
    if let Some(before) = text[..offset].trim_end().strip_suffix(',')
        && text[offset..].starts_with([']', '}'])
    {
        return Some((TRAILING_COMMA.into(), before.len()));
    }
    let message = error.to_string();
    let message = message.split(" at line ").next().unwrap_or_default();
    // The parser follows a word for as long as it could be `true`, `false` or `null`.
    if message == "expected ident" {
        let before = text[..offset].trim_end_matches(|c: char| c.is_ascii_lowercase());
        return Some((BARE_WORD.into(), before.len()));
    }
    let cause = match &text.as_bytes()[offset..] {
        [b'/', b'/' | b'*', ..] | [b'#', ..] => "a comment",
        [b'`', b'`', b'`', ..] => "a Markdown fence",
        _ if text.trim().is_empty() => "it is empty",
        _ if error.is_eof() => "the text is cut short",
        [b'a'..=b'z' | b'A'..=b'Z', ..] if message == "expected value" => BARE_WORD,
        _ => message,
    };
    Some((cause.into(), offset))
}
