//! Regexes, bounded in what they cost to compile and to run.

use crate::languages::refusal::Refusal;
use crate::languages::stack;
use crate::limits;
use crate::meter::{Meter, Stop, Verdict, price};
use compact_str::CompactString;
use regex_automata::dfa::{Automaton, StartKind, dense};
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::{Input, hybrid, meta};
use regex_syntax::ast::{self, Ast, ClassSetItem};
use regex_syntax::hir::translate::TranslatorBuilder;
use regex_syntax::hir::{Hir, HirKind, Look};
use std::convert::Infallible;
use std::fmt::Display;

/// A DFA is tried up to this size. It needs no cache and has no bad inputs.
const DFA_BYTES: usize = 48 * 1024;
/// What any other regex may keep for each thread that runs it.
const CACHE_BYTES: usize = 256 * 1024;
/// The states that one search of a long text may build before it gives up.
const LAZY_BYTES: usize = 2 * 1024 * 1024;
const NESTING: u32 = 64;

#[derive(Debug)]
enum Engine {
    Dfa(Box<dense::DFA<Vec<u32>>>),
    /// `lazy` is for texts on which the worst case of `regex` costs too much.
    General {
        regex: meta::Regex,
        lazy: Box<hybrid::dfa::DFA>,
        positions: u64,
    },
}

#[derive(Debug)]
pub(crate) struct Regex {
    engine: Engine,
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
        let too_large = || {
            let cause =
                format!("the regexes compile to more than {} MiB", limits::REGEX_BYTES >> 20);
            Refusal::new(cause, r"repeat less, or use [a-z0-9_] in place of the Unicode \w")
        };
        let (regex, bytes) = stack::on_large_stack(|| {
            let mut parser = ast::parse::ParserBuilder::new();
            let tree = parser
                .nest_limit(NESTING)
                .ignore_whitespace(options.contains('x'))
                .build()
                .parse(pattern);
            let tree = tree.map_err(|error| malformed(error.kind()))?;
            let Ok(least) =
                ast::visit(&tree, Classes { ignores_case: options.contains('i'), bytes: 0 });
            if least > room {
                return Err(too_large());
            }
            let mut translator = TranslatorBuilder::new();
            translator.case_insensitive(options.contains('i')).multi_line(options.contains('m'));
            let hir = translator
                .dot_matches_new_line(options.contains('s'))
                .build()
                .translate(pattern, &tree);
            let hir = hir.map_err(|error| malformed(error.kind()))?;
            // These can hold inside a character, where the library restarts: wrongly, and in quadratic time.
            let inside = [Look::WordAsciiNegate, Look::WordStartHalfAscii, Look::WordEndHalfAscii];
            if inside.into_iter().any(|look| hir.properties().look_set().contains(look)) {
                return Err(Refusal::new(
                    r"\B and half boundaries need Unicode mode",
                    "remove (?-u)",
                ));
            }
            let built = build(&hir, room);
            built
                .filter(|(_, bytes)| *bytes <= room)
                .map(|(regex, bytes)| (regex, bytes.max(least)))
                .ok_or_else(too_large)
        })?;
        self.bytes += bytes;
        Ok(regex)
    }
}

fn malformed(cause: impl Display) -> Refusal {
    Refusal::new(format!("bad regex: {cause}"), "use the syntax of Rust's regex crate")
}

/// The least that a regex counts for, by its classes. The library expands them, and folds their
/// case at up to a few milliseconds each, before any of its own limits applies.
struct Classes {
    ignores_case: bool,
    bytes: usize,
}

impl Classes {
    fn add(&mut self, is_folded: bool) {
        self.bytes += if is_folded && self.ignores_case { 32 * 1024 } else { 1024 };
    }
}

impl ast::Visitor for Classes {
    type Output = usize;
    type Err = Infallible;

    fn visit_pre(&mut self, tree: &Ast) -> Result<(), Infallible> {
        let sets_i =
            |flags: &ast::Flags| flags.flag_state(ast::Flag::CaseInsensitive) == Some(true);
        match tree {
            Ast::Flags(set) => self.ignores_case |= sets_i(&set.flags),
            Ast::Group(group) => self.ignores_case |= group.flags().is_some_and(sets_i),
            Ast::ClassPerl(_) => self.add(false),
            Ast::ClassUnicode(_) => self.add(true),
            _ => {}
        }
        Ok(())
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<(), Infallible> {
        match item {
            ClassSetItem::Range(range) if range.end.c as u32 - range.start.c as u32 <= 256 => {}
            ClassSetItem::Ascii(class) if !class.negated => {}
            ClassSetItem::Empty(_) | ClassSetItem::Literal(_) | ClassSetItem::Union(_) => {}
            _ => self.add(true),
        }
        Ok(())
    }

    fn visit_class_set_binary_op_pre(
        &mut self,
        _: &ast::ClassSetBinaryOp,
    ) -> Result<(), Infallible> {
        self.add(true);
        Ok(())
    }

    fn finish(self) -> Result<usize, Infallible> {
        Ok(self.bytes)
    }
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
        return Some((Regex { engine: Engine::Dfa(Box::new(dfa)), prefix }, bytes));
    }
    let general = meta::Config::new()
        .which_captures(WhichCaptures::Implicit)
        .nfa_size_limit(Some(room))
        .hybrid_cache_capacity(CACHE_BYTES)
        .onepass(false)
        .dfa(false);
    let regex = meta::Builder::new().configure(general).build_from_hir(hir).ok()?;
    let bytes = DFA_BYTES + regex.memory_usage() + nfa.memory_usage();
    let lazy = hybrid::dfa::Config::new()
        .cache_capacity(LAZY_BYTES)
        .skip_cache_capacity_check(true)
        .minimum_cache_clear_count(Some(0))
        .unicode_word_boundary(true);
    let lazy = hybrid::dfa::Builder::new().configure(lazy).build_from_nfa(nfa).ok()?;
    let engine = Engine::General { regex, lazy: Box::new(lazy), positions: positions(hir) };
    Some((Regex { engine, prefix }, bytes))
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
        let input = Input::new(text).earliest(true);
        match &self.engine {
            Engine::Dfa(dfa) => {
                meter.charge(price::dfa_search(text.len()))?;
                Ok(matches!(dfa.try_search_fwd(&input), Ok(Some(_))))
            }
            // A search cannot be interrupted, so it is charged its worst case beforehand.
            Engine::General { regex, lazy, positions } => {
                match meter.charge(price::nfa_search(text.len(), *positions)) {
                    Ok(()) => Ok(regex.is_match(input)),
                    // Few texts are the worst case. A fresh cache makes giving up depend on the text alone.
                    Err(Stop::WorkLimit) => {
                        meter.charge(price::lazy_search(text.len()))?;
                        let found = lazy.try_search_fwd(&mut lazy.create_cache(), &input);
                        found.map(|found| found.is_some()).or(Err(Stop::WorkLimit))
                    }
                    Err(stop) => Err(stop),
                }
            }
        }
    }
}
