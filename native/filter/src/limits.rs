//! Every bound, by name. Filters are stored in brokers, so a bound may rise but never fall.

/// Bytes of a JSON filter, an audience or labels. It has to fit an AMQP frame.
pub const FILTER_BYTES: usize = 100 * 1024;
/// Nested arrays and objects in a JSON filter.
pub const FILTER_DEPTH: usize = 64;
/// Keys that the index has for one filter. Past this it drops some, which changes no verdict.
pub const FILTER_KEYS: usize = 32 * 1024;
/// Keys in a path.
pub const PATH_KEYS: usize = 32;
/// Bytes of all the paths of an EventBridge pattern, each with the keys above it.
pub const PATTERN_PATH_BYTES: usize = 2 * 1024 * 1024;
/// Buckets of `$hash`, as in the paper that defines the function.
pub const HASH_BUCKETS: u32 = i32::MAX as u32;
/// Bytes of a JMESPath or CEL expression.
pub const EXPRESSION_BYTES: usize = 4 * 1024;
/// Nested operations in a JMESPath or CEL expression.
pub const EXPRESSION_DEPTH: usize = 32;
/// Bytes of all the distinct compiled regexes of one binding.
pub const REGEX_BYTES: usize = 4 * 1024 * 1024;
/// Nested groups, classes and repetitions in a regex.
pub const REGEX_DEPTH: u32 = 64;
/// Bytes that all threads together keep of the states that regex searches have built.
pub const REGEX_CACHE_BYTES: usize = 48 * 1024 * 1024;
/// Nested arrays and objects in a JSON body.
pub const JSON_DEPTH: usize = 1024;
/// Nested arrays and objects in a binary body, in a header, or in a value that is compared whole.
pub const VALUE_DEPTH: usize = 128;
/// Bytes of a body after inflating, unless the caller says otherwise.
pub const DEFAULT_BODY_BYTES: usize = 128 * 1024 * 1024;
/// What one binding may spend on one message, unless the caller says less. A unit is about a nanosecond, at worst.
pub const BINDING_WORK: u64 = 1_000_000_000;
/// Bytes that one binding may build for one message. They count towards [`BINDING_WORK`].
pub const BINDING_BYTES: u64 = 64_000_000;
/// Bytes that a call may hold without asking its host.
pub const UNRESERVED_BYTES: usize = 4 * 1024 * 1024;

/// Bytes of digests that a message with a body of this size keeps from one binding to the next. The
/// digest of any one field fits, or each binding would make it again.
pub const fn digest_bytes(body_bytes: usize) -> usize {
    256 * 1024 * 1024 + body_bytes * 24
}

/// How far back a zstd body may refer. Every level up to 19 stays within the least of this.
pub fn zstd_window_bytes(max_body_size: usize) -> usize {
    max_body_size.max(8 * 1024 * 1024)
}
