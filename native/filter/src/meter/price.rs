//! What each kind of work costs, in units of about a nanosecond on its worst input.
//!
//! These numbers decide routing: a binding whose charges pass its allowance is unknown. So
//! **raising a binding's price lowers a limit**, and loses messages that stored filters got before.
//! The prices of shared work only decide when a call gives way, and may change freely.

use crate::limits;

// A binding's work: values.

/// Comparing or hashing text.
pub const fn compare(bytes: usize) -> u64 {
    bytes as u64 / 8
}

/// Testing one of a field's values or elements, before the test's own price.
pub const CANDIDATE: u64 = 15;
/// Moving past one element of an array.
pub const ELEMENT: u64 = 10;
/// One pair of elements or members in a comparison of whole values.
pub const PAIR: u64 = 20;
/// Starting to look for a member.
pub const LOOKUP: u64 = 10;

/// Comparing one member's key with a name of this length.
pub const fn member(bytes: usize) -> u64 {
    3 + compare(bytes)
}

/// Finding a key of this length among sorted members.
pub const fn sorted_member(bytes: usize) -> u64 {
    40 + bytes as u64
}

/// Sorting an object's members, without what [`sort_keys`] adds for their lengths.
pub fn sort_members(count: usize) -> u64 {
    20 * sort_rounds(count) * (count as u64 + 1)
}

/// The rest of [`sort_members`], where one [`compare`] of each key costs `one_pass`.
pub fn sort_keys(count: usize, one_pass: u64) -> u64 {
    sort_rounds(count) * one_pass
}

fn sort_rounds(count: usize) -> u64 {
    u64::from(count.max(1).ilog2()) + 4
}

/// Printing one value as JSON.
pub const PRINT: u64 = 80;

/// Going through text by characters, to escape or to reverse it.
pub const fn characters(bytes: usize) -> u64 {
    bytes as u64 * 4
}

/// Building something of this size. It stands for memory, not time: it makes
/// [`limits::BINDING_BYTES`] use up an allowance.
pub const fn build(bytes: usize) -> u64 {
    bytes as u64 * limits::BINDING_WORK.div_ceil(limits::BINDING_BYTES)
}

// A binding's work: JSON filters.

/// One node of a predicate or of an expression.
pub const NODE: u64 = 20;
/// Following a path into one object of an array.
pub const DESCENT: u64 = 20;
/// Checking a header's name against one that is too deep.
pub const DEEP_HEADER: u64 = 4;
/// The division of `$mod`.
pub const REMAINDER: u64 = 10;
/// Reading an IP address.
pub const ADDRESS: u64 = 80;

/// A binary search among `count` choices, for a value whose [`compare`] costs `comparison`.
pub fn choose(count: usize, comparison: u64) -> u64 {
    u64::from((count + 1).ilog2()) * (5 + comparison)
}

/// Reading text as a number or a time, or folding its case.
pub const fn cast(bytes: usize) -> u64 {
    60 + bytes as u64 * 5
}

/// Parsing JSON that a string holds: twice [`parse_json`], as it may need repair.
pub const fn embedded_json(bytes: usize) -> u64 {
    400 + bytes as u64 * 16
}

/// Looking through text for a substring.
pub const fn substring(bytes: usize) -> u64 {
    10 + bytes as u64 * 2
}

/// Each literal part in the middle of a wildcard.
pub const WILDCARD_PART: u64 = 30;

/// A search by a regex that has a DFA.
pub const fn dfa_search(bytes: usize) -> u64 {
    (bytes as u64 + 10) * 3
}

/// The worst case of a search by any other regex, which can be at `positions` places at once.
pub const fn nfa_search(bytes: usize, positions: u64) -> u64 {
    positions.saturating_add(4).saturating_mul(8).saturating_mul(bytes as u64 + 10)
}

/// A search that builds DFA states as it goes, until they fill its cache.
pub const fn lazy_search(bytes: usize) -> u64 {
    209_715_200 + bytes as u64 * 3
}

/// Following bytes through DFA states that are already built.
pub const fn dfa_steps(bytes: usize) -> u64 {
    bytes as u64 * 3
}

/// Visiting so many states of an NFA.
pub const fn nfa_steps(states: u64) -> u64 {
    states * 8
}

/// Testing for a word boundary, in NFA steps.
pub const BOUNDARY_STEPS: u64 = 4;

/// Building a DFA state out of at most so many states of an NFA.
pub const fn dfa_state(states: u64) -> u64 {
    400 + nfa_steps(states)
}

/// Making room for a search of an NFA of so many states.
pub const fn search_room(states: usize) -> u64 {
    2000 + states as u64 * 4
}

/// Compiling an audience.
pub const fn compile_audience(bytes: usize) -> u64 {
    bytes as u64 * 120
}

// A binding's work: JMESPath and CEL.

/// Starting a computed array or object.
pub const COLLECTION: u64 = 40;

/// Counting the characters of text.
pub const fn count_characters(bytes: usize) -> u64 {
    compare(bytes) * 2
}

/// One of CEL's conversions, of a value whose [`compare`] costs `comparison`.
pub const fn convert(comparison: u64) -> u64 {
    80 + comparison * 24
}

// Digests of long fields. A binding pays for making them from an allowance of its own.

/// Keeping one item. Like the next, it stands for memory as much as for time.
pub const ITEM: u64 = 100;

/// Keeping a copy of this size of what a cast gave.
pub const fn keep(bytes: usize) -> u64 {
    bytes as u64 * 4
}

/// Finding a digest, or a column of one.
pub const FIND_DIGEST: u64 = 60;
/// Making one key of a predicate, or looking it up in a column.
pub const KEY: u64 = 300;

/// Not a price: what a body of this size adds to the allowances for digests and for the index
/// search, so that both can get through a body of any size.
pub const fn shared_allowance(bytes: usize) -> u64 {
    bytes as u64 * 64
}

// The index search. It has one allowance, past which it proposes everything: no verdict changes.

/// Trying one probe.
pub const PROBE: u64 = 20;
/// A step to another node or to an entry, which is likely a cache miss.
pub const HOP: u64 = 100;
/// An entry of a list.
pub const POSTING: u64 = 30;
/// Starting a readout.
pub const READOUT: u64 = 200;
/// Keeping and sorting one hash of a readout.
pub const HASH: u64 = 50;
/// The same for an interval.
pub const INTERVAL: u64 = 400;
/// Looking up one signature.
pub const SIGNATURE_LOOKUP: u64 = 60;

/// Making the signature of a key of this length.
pub const fn signature(bytes: usize) -> u64 {
    60 + bytes as u64 * 8
}

/// A page of intervals, of whose slots `near` have to be looked at.
pub const fn interval_page(near: u32) -> u64 {
    100 + 20 * near as u64
}

// Shared work.

/// Copying or filling memory.
pub const fn copy(bytes: usize) -> u64 {
    bytes as u64
}

/// Parsing a JSON body. Ordinary ones take a tenth of this.
pub const fn parse_json(bytes: usize) -> u64 {
    bytes as u64 * 8
}

/// Rewriting one defect of JSON text.
pub const MEND: u64 = 400;

/// Looking through JSON text for defects.
pub const fn repair_json(bytes: usize) -> u64 {
    bytes as u64 * 30
}

/// Parsing MessagePack or CBOR, where one byte can be a whole node.
pub const fn parse_binary(bytes: usize) -> u64 {
    bytes as u64 * 20
}

/// Reading compressed bytes. Tiny blocks that each bring a Huffman table make this the dear side.
pub const fn inflate(bytes: usize) -> u64 {
    bytes as u64 * 40
}

/// One plain search of a large object.
pub const fn search_members(count: usize) -> u64 {
    100 + 5 * count as u64
}

/// Hashing the keys of a large object.
pub const fn hash_members(count: usize) -> u64 {
    30 * count as u64
}

/// Keeping a field, once a message has many.
pub const KEEP_FIELD: u64 = 100;
/// Reporting a binding, with what the caller will do for it.
pub const RESULT: u64 = 400;
