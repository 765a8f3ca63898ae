//! What each kind of work costs, in units of about a nanosecond on its worst input.
//!
//! These numbers decide routing: a binding whose charges pass its allowance is unknown. So
//! **raising a binding's price lowers a limit**, and loses messages that stored filters got before.
//! The prices of shared work only decide when a call gives way, and may change freely.
//!
//! "Measured" is the most nanoseconds for a unit that `make bench ONLY=meter` found, on the machine
//! of docs/performance.md, for the filter that exercises that price, on its worst body. Other
//! prices are mixed into each figure.

use crate::limits;

// A binding's work: values.

/// Comparing or hashing text.
/// Measured: 0.5, in `max`.
pub const fn compare(bytes: usize) -> u64 {
    bytes as u64 / 8
}

/// Testing one of a field's values or elements, before the test's own price.
/// Measured: 0.7, in `$lt`.
pub const CANDIDATE: u64 = 15;
/// Moving past one element of an array.
/// Measured: 1.1, in a path through strings.
pub const ELEMENT: u64 = 10;
/// One pair of elements or members in a comparison of whole values.
/// Measured: 0.5, in `a == a`.
pub const PAIR: u64 = 20;
/// Starting to look for a member.
/// Measured: 0.9, in `a.b`.
pub const LOOKUP: u64 = 10;

/// Comparing one member's key with a name of this length.
/// Measured: 0.9, likewise.
pub const fn member(bytes: usize) -> u64 {
    3 + compare(bytes)
}

/// Finding a key of this length among sorted members.
/// Measured: 0.5, in `a == a`.
pub const fn sorted_member(bytes: usize) -> u64 {
    40 + bytes as u64
}

/// Sorting an object's members, without what [`sort_keys`] adds for their lengths.
/// Measured: 0.6, in `merge`.
pub fn sort_members(count: usize) -> u64 {
    20 * sort_rounds(count) * (count as u64 + 1)
}

/// The rest of [`sort_members`], where one [`compare`] of each key costs `one_pass`.
/// Measured: 0.6, likewise.
pub fn sort_keys(count: usize, one_pass: u64) -> u64 {
    sort_rounds(count) * one_pass
}

fn sort_rounds(count: usize) -> u64 {
    u64::from(count.max(1).ilog2()) + 4
}

/// Printing one value as JSON.
/// Measured: 1.2, in `to_string` of floats.
pub const PRINT: u64 = 80;

/// Going through text by characters, to escape or to reverse it.
/// Measured: 0.6, in `reverse`.
pub const fn characters(bytes: usize) -> u64 {
    bytes as u64 * 4
}

/// Building something of this size. It stands for memory, not time: it makes
/// [`limits::BINDING_BYTES`] use up an allowance.
/// Measured: 0.6, in `sort_by`.
pub const fn build(bytes: usize) -> u64 {
    bytes as u64 * limits::BINDING_WORK.div_ceil(limits::BINDING_BYTES)
}

// A binding's work: JSON filters.

/// One node of a predicate or of an expression.
/// Measured: 1.2, in a projection.
pub const NODE: u64 = 20;
/// Following a path into one object of an array.
/// Measured: 0.9, in `a.b`.
pub const DESCENT: u64 = 20;
/// Keeping one value of a flat path, or entering or leaving an array on the way.
/// Measured: 0.4.
pub const FLATTEN: u64 = 20;
/// Checking a header's name against one that is too deep.
pub const DEEP_HEADER: u64 = 4;
/// The division of `$mod`.
/// Measured: 0.4.
pub const REMAINDER: u64 = 10;
/// Reading an IP address.
/// Measured: 0.6.
pub const ADDRESS: u64 = 80;

/// A binary search among `count` choices, for a value whose [`compare`] costs `comparison`.
/// Measured: 1.1.
pub fn choose(count: usize, comparison: u64) -> u64 {
    u64::from((count + 1).ilog2()) * (5 + comparison)
}

/// Reading text as a number or a time, or folding its case.
/// Measured: 1.8, in folding Greek.
pub const fn cast(bytes: usize) -> u64 {
    60 + bytes as u64 * 5
}

/// Hashing text into one of so many buckets.
/// Measured: 0.6.
pub fn bucket(bytes: usize, buckets: u32) -> u64 {
    40 + compare(bytes) + 8 * u64::from(buckets.ilog2())
}

/// Writing out a whole number that is too large for an integer.
pub const LONG_DIGITS: u64 = 30_000;

/// Decoding base64, and the bytes as text.
/// Measured: 0.8.
pub const fn base64(bytes: usize) -> u64 {
    150 + bytes as u64 * 10
}

/// Parsing JSON that a string holds: twice [`parse_json`], as it may need repair.
/// Measured: 0.4.
pub const fn embedded_json(bytes: usize) -> u64 {
    400 + bytes as u64 * 16
}

/// Looking through text for a substring.
/// Measured: 0.9.
pub const fn substring(bytes: usize) -> u64 {
    10 + bytes as u64 * 2
}

/// Each literal part in the middle of a wildcard.
/// Measured: 0.3.
pub const WILDCARD_PART: u64 = 30;

/// A search by a regex that has a DFA.
/// Measured: 0.3.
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
/// Measured: 0.7, with `dfa_state`.
pub const fn dfa_steps(bytes: usize) -> u64 {
    bytes as u64 * 3
}

/// Visiting so many states of an NFA.
/// Measured: 0.7.
pub const fn nfa_steps(states: u64) -> u64 {
    states * 8
}

/// Testing for a word boundary, in NFA steps.
/// Measured: 0.7.
pub const BOUNDARY_STEPS: u64 = 4;

/// Building a DFA state out of at most so many states of an NFA.
/// Measured: 0.7.
pub const fn dfa_state(states: u64) -> u64 {
    400 + nfa_steps(states)
}

/// Making room for a search of an NFA of so many states.
/// Measured: 0.7, with `nfa_steps`.
pub const fn search_room(states: usize) -> u64 {
    2000 + states as u64 * 4
}

/// Compiling an audience.
/// Measured: 0.2.
pub const fn compile_audience(bytes: usize) -> u64 {
    bytes as u64 * 120
}

// A binding's work: JMESPath and CEL.

/// Starting a computed array or object.
/// Measured: 0.5.
pub const COLLECTION: u64 = 40;

/// Counting the characters of text.
/// Measured: 0.2.
pub const fn count_characters(bytes: usize) -> u64 {
    compare(bytes) * 2
}

/// One of CEL's conversions, of a value whose [`compare`] costs `comparison`.
/// Measured: 0.1.
pub const fn convert(comparison: u64) -> u64 {
    80 + comparison * 24
}

// Digests of long fields. A binding pays for making them from an allowance of its own.

/// Keeping one item. Like the next, it stands for memory as much as for time.
/// Measured: 0.9, in `$elemMatch`.
pub const ITEM: u64 = 100;

/// Keeping a copy of this size of what a cast gave.
/// Measured: 0.4, in `$asJson`.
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
    bytes as u64 * 100
}

// The index search. It has one allowance, past which it proposes everything: no verdict changes.

/// Trying one probe.
/// Measured: 0.8.
pub const PROBE: u64 = 20;
/// A step to another node or to an entry, which is likely a cache miss.
/// Measured: 0.6.
pub const HOP: u64 = 100;
/// An entry of a list.
/// Measured: 0.9.
pub const POSTING: u64 = 30;
/// Starting a readout.
/// Measured: 1.2, with `signature`.
pub const READOUT: u64 = 200;
/// Keeping and sorting one hash of a readout.
/// Measured: 0.6.
pub const HASH: u64 = 50;
/// The same for a few bytes of a string.
/// Measured: 0.1, with the evaluations that follow.
pub const WINDOW: u64 = 25;
/// The same for an interval.
/// Measured: 0.9.
pub const INTERVAL: u64 = 400;
/// Looking up one signature.
/// Measured: 1.2, with `signature`.
pub const SIGNATURE_LOOKUP: u64 = 60;

/// Making the signature of a key of this length.
/// Measured: 1.2.
pub const fn signature(bytes: usize) -> u64 {
    60 + bytes as u64 * 8
}

/// A page of intervals, of whose slots `near` have to be looked at.
/// Measured: 2.0, with the evaluations that follow.
pub const fn interval_page(near: u32) -> u64 {
    100 + 20 * near as u64
}

// Shared work.

/// Copying or filling memory.
/// Measured: 0.1, in inflating blanks.
pub const fn copy(bytes: usize) -> u64 {
    bytes as u64
}

/// Joining the fragments of a body.
pub const fn join(bytes: usize) -> u64 {
    bytes as u64 / 16
}

/// What a skim does for every byte. Ordinary bodies take half of this and the next two together.
/// Measured: 1.2, with `SPELLING`.
pub const fn skim(bytes: usize) -> u64 {
    bytes as u64 / 4
}

/// A skim's check of one bracket.
/// Measured: under 1.2, likewise.
pub const BRACKET: u64 = 3;
/// A skim's check of one word, exponent or escape.
/// Measured: 1.2, on words in random order.
pub const SPELLING: u64 = 12;

/// Cutting out or passing over one element, or one member with a key of this length.
/// Measured: 0.7, with `leave_out` and the parse of the excerpt.
pub const fn skim_member(bytes: usize) -> u64 {
    8 + bytes as u64 / 2
}

/// Leaving members out, after copying so many bytes that come before them.
pub const fn leave_out(bytes: usize) -> u64 {
    20 + bytes as u64 / 4
}

/// Not a price: all that skimming an ordinary body comes to.
pub const fn typical_skim(bytes: usize) -> u64 {
    bytes as u64 * 2 / 5
}

/// Parsing a JSON body. Ordinary ones take a tenth of this.
/// Measured: 0.6, on stray bytes.
pub const fn parse_json(bytes: usize) -> u64 {
    bytes as u64 * 8
}

/// Rewriting one defect of JSON text.
/// Measured: 0.1.
pub const MEND: u64 = 400;

/// Looking through JSON text for defects.
/// Measured: 0.1.
pub const fn repair_json(bytes: usize) -> u64 {
    bytes as u64 * 30
}

/// Parsing a binary format, where one byte can be a whole node.
/// Measured: 0.9, on CBOR decimals.
pub const fn parse_binary(bytes: usize) -> u64 {
    bytes as u64 * 20
}

/// Reading compressed bytes. Tiny blocks that each bring a Huffman table make this the dear side.
/// Measured: 0.1, on empty members.
pub const fn inflate(bytes: usize) -> u64 {
    bytes as u64 * 40
}

/// Starting a zstd frame.
/// Measured: 0.1.
pub const ZSTD_FRAME: u64 = 1000;

/// A block of zstd that may give so many bytes. A dozen bytes can ask for all of that in tiny copies.
/// Measured: 0.2, on those.
pub const fn zstd_block(bytes: usize) -> u64 {
    1000 + bytes as u64 * 2
}

/// Decoding text from another charset than UTF-8.
/// Measured: 0.2, with the parse.
pub const fn decode(bytes: usize) -> u64 {
    bytes as u64 * 6
}

/// One plain search of a large object.
/// Measured: 0.8, with `hash_members`.
pub const fn search_members(count: usize) -> u64 {
    100 + 5 * count as u64
}

/// Hashing the keys of a large object.
/// Measured: 0.8.
pub const fn hash_members(count: usize) -> u64 {
    30 * count as u64
}

/// Keeping a field, once a message has many.
/// Measured: 0.8, with `hash_members`.
pub const KEEP_FIELD: u64 = 100;

/// Compiling a fixed filter, whose regexes may take longer than any slice.
pub const RECOMPILE: u64 = 4_000_000;

/// Looking for mistakes in a filter's text.
pub const fn lint(bytes: usize) -> u64 {
    bytes as u64 * 200
}

/// Reporting a binding, with what the caller will do for it.
pub const RESULT: u64 = 400;
