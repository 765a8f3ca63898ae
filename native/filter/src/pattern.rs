//! Regexes and wildcards, with a price that is known before they run.

use crate::budget::{Meter, STEP, Verdict};
use crate::limits;
use crate::refusal::Refusal;
use crate::stack;
use compact_str::CompactString;
use regex_automata::dfa::{Automaton, StartKind, dense};
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::{Input, meta};
use regex_syntax::hir::{Hir, HirKind, Look};

/// A DFA is tried up to this size. It needs no cache and has no bad inputs.
const DFA_BYTES: usize = 48 * 1024;
/// What any other regex may keep for each thread that runs it.
const CACHE_BYTES: usize = 256 * 1024;
const NESTING: u32 = 64;

#[derive(Debug)]
enum Engine {
    Dfa(Box<dense::DFA<Vec<u32>>>),
    General(meta::Regex),
}

#[derive(Debug)]
pub(crate) struct Regex {
    engine: Engine,
    /// A search cannot be interrupted, so it is charged its worst case beforehand.
    cost_per_byte: u64,
    /// What every matching string starts with.
    pub prefix: CompactString,
}

/// Compiles the regexes of one binding, and holds them to their common limit.
#[derive(Default)]
pub(crate) struct Regexes {
    pub bytes: usize,
}

impl Regexes {
    /// `options` holds letters of `imsx`.
    pub fn compile(&mut self, pattern: &str, options: &str) -> Result<Regex, Refusal> {
        let room = limits::REGEX_BYTES.saturating_sub(self.bytes);
        let (regex, bytes) = stack::with_room(|| {
            let hir = parse(pattern, options)?;
            build(&hir, room).filter(|(_, bytes)| *bytes <= room).ok_or_else(|| {
                let mebibytes = limits::REGEX_BYTES >> 20;
                let cause = format!("the regexes compile to more than {mebibytes} MiB");
                Refusal::new(cause, r"repeat less, or use [a-z0-9_] in place of the Unicode \w")
            })
        })?;
        self.bytes += bytes;
        Ok(regex)
    }
}

fn parse(pattern: &str, options: &str) -> Result<Hir, Refusal> {
    let mut parser = regex_syntax::ParserBuilder::new();
    parser.case_insensitive(options.contains('i')).multi_line(options.contains('m'));
    parser.dot_matches_new_line(options.contains('s')).ignore_whitespace(options.contains('x'));
    parser.nest_limit(NESTING).build().parse(pattern).map_err(|error| {
        let cause = match &error {
            regex_syntax::Error::Parse(error) => error.kind().to_string(),
            regex_syntax::Error::Translate(error) => error.kind().to_string(),
            other => other.to_string(),
        };
        Refusal::new(format!("bad regex: {cause}"), "use the syntax of Rust's regex crate")
    })
}

fn build(hir: &Hir, room: usize) -> Option<(Regex, usize)> {
    let nfa =
        thompson::Config::new().which_captures(WhichCaptures::None).nfa_size_limit(Some(room));
    let nfa = thompson::Compiler::new().configure(nfa).build_from_hir(hir).ok()?;
    let dfa = dense::Config::new()
        .start_kind(StartKind::Unanchored)
        .dfa_size_limit(Some(DFA_BYTES))
        .determinize_size_limit(Some(DFA_BYTES * 4));
    let prefix = anchored_prefix(hir).unwrap_or_default();
    if let Ok(dfa) = dense::Builder::new().configure(dfa).build_from_nfa(&nfa) {
        // The NFA is gone afterwards, but counting it bounds the time to compile.
        let bytes = size_of_val(&dfa) + dfa.memory_usage() + nfa.memory_usage();
        return Some((
            Regex { engine: Engine::Dfa(Box::new(dfa)), cost_per_byte: 3, prefix },
            bytes,
        ));
    }
    let general = meta::Config::new()
        .which_captures(WhichCaptures::Implicit)
        .nfa_size_limit(Some(room))
        .hybrid_cache_capacity(CACHE_BYTES)
        .onepass(false)
        .dfa(false);
    let regex = meta::Builder::new().configure(general).build_from_hir(hir).ok()?;
    let bytes = DFA_BYTES + regex.memory_usage();
    let cost_per_byte = positions(hir).saturating_add(4).saturating_mul(8);
    Some((Regex { engine: Engine::General(regex), cost_per_byte, prefix }, bytes))
}

/// How many places in the regex a search can be at, at once.
fn positions(hir: &Hir) -> u64 {
    match hir.kind() {
        HirKind::Empty | HirKind::Class(_) => 1,
        HirKind::Look(_) => 3,
        HirKind::Literal(literal) => literal.0.len() as u64,
        HirKind::Capture(capture) => positions(&capture.sub),
        HirKind::Repetition(repetition) => {
            let optional = repetition.max.map_or(1, |max| max - repetition.min);
            let copies = u64::from(repetition.min) + u64::from(optional);
            positions(&repetition.sub).saturating_mul(copies).saturating_add(optional.into())
        }
        HirKind::Concat(parts) | HirKind::Alternation(parts) => {
            parts.iter().map(positions).fold(0, u64::saturating_add)
        }
    }
}

fn anchored_prefix(hir: &Hir) -> Option<CompactString> {
    let HirKind::Concat(parts) = hir.kind() else { return None };
    match (parts.first()?.kind(), parts.get(1)?.kind()) {
        (HirKind::Look(Look::Start), HirKind::Literal(text)) => {
            CompactString::from_utf8(&text.0).ok()
        }
        _ => None,
    }
}

impl Regex {
    pub fn is_match(&self, text: &str, meter: &Meter) -> Verdict {
        meter.charge(self.cost_per_byte.saturating_mul(text.len() as u64 + STEP))?;
        Ok(match &self.engine {
            Engine::Dfa(dfa) => {
                matches!(dfa.try_search_fwd(&Input::new(text).earliest(true)), Ok(Some(_)))
            }
            Engine::General(regex) => regex.is_match(text),
        })
    }
}

/// Literal parts with any run of characters between them.
#[derive(Clone, Debug)]
pub(crate) struct Wildcard {
    pub prefix: CompactString,
    pub middle: Box<[CompactString]>,
    pub suffix: CompactString,
}

impl Wildcard {
    pub fn new(prefix: &str, middle: &[CompactString], suffix: &str) -> Self {
        let middle = middle.iter().filter(|part| !part.is_empty()).cloned().collect();
        Self { prefix: prefix.into(), middle, suffix: suffix.into() }
    }

    /// The literal parts of a pattern: one more than it has stars.
    pub fn split(pattern: &str) -> Result<Vec<CompactString>, Refusal> {
        let mut parts = Vec::new();
        let mut part = CompactString::default();
        let mut chars = pattern.chars();
        while let Some(c) = chars.next() {
            match c {
                '*' => parts.push(std::mem::take(&mut part)),
                '\\' => part.push(chars.next().filter(|c| matches!(c, '*' | '\\')).ok_or_else(
                    || {
                        Refusal::new(
                            "unknown escape in a wildcard",
                            r"write \* for a star, \\ for a backslash",
                        )
                    },
                )?),
                _ => part.push(c),
            }
        }
        parts.push(part);
        Ok(parts)
    }

    #[inline]
    pub fn is_match(&self, text: &str, meter: &Meter) -> Verdict {
        meter.charge((self.prefix.len() + self.suffix.len()) as u64 / 8)?;
        let inner = text.strip_prefix(&*self.prefix).and_then(|t| t.strip_suffix(&*self.suffix));
        let Some(mut rest) = inner else { return Ok(false) };
        if !self.middle.is_empty() {
            meter.charge(search_cost(rest) + STEP * 3 * self.middle.len() as u64)?;
        }
        for part in &self.middle {
            match find(rest, part) {
                Some(at) => rest = &rest[at + part.len()..],
                None => return Ok(false),
            }
        }
        Ok(true)
    }
}

/// Units for looking for a substring in `text`.
pub(crate) fn search_cost(text: &str) -> u64 {
    STEP + text.len() as u64 * 2
}

pub(crate) fn find(text: &str, part: &str) -> Option<usize> {
    if part.len() > text.len() {
        None
    } else {
        memchr::memmem::find(text.as_bytes(), part.as_bytes())
    }
}
