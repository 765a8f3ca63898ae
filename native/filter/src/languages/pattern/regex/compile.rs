//! A pattern to one automaton, at a bounded cost.

use super::lazy::Lazy;
use super::{Automaton, Regex, Source, literals};
use crate::interner::Interned;
use crate::languages::refusal::Refusal;
use crate::languages::stack;
use crate::limits;
use compact_str::CompactString;
use regex_automata::dfa::{StartKind, dense};
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_syntax::ast::{self, Ast, ClassSetItem};
use regex_syntax::hir::translate::TranslatorBuilder;
use regex_syntax::hir::{Hir, HirKind, Look};
use std::convert::Infallible;
use std::fmt::Display;

/// A DFA is tried up to this size. It needs no cache and has no bad inputs.
const DFA_BYTES: usize = 48 * 1024;

/// The distinct regexes of one binding, which have a common limit.
#[derive(Default)]
pub(crate) struct Regexes {
    pub all: foldhash::HashSet<Interned<Regex>>,
    weight: usize,
}

impl Regexes {
    /// `options` holds letters of `imsx`.
    pub fn compile(&mut self, pattern: &str, options: &str) -> Result<Interned<Regex>, Refusal> {
        let source = Source { pattern: pattern.into(), options: options.into() };
        let regex = match Interned::find(&source) {
            Some(known) => known,
            None => Interned::new(stack::on_large_stack(|| compile(source))?),
        };
        if self.all.insert(regex.clone()) {
            self.weight += regex.weight;
        }
        if self.weight > limits::REGEX_BYTES { Err(too_large()) } else { Ok(regex) }
    }
}

/// Whether this succeeds must depend on the source alone, as another binding may have done it.
fn compile(source: Source) -> Result<Regex, Refusal> {
    let (pattern, has) = (&*source.pattern, |option| source.options.contains(option));
    let mut parser = ast::parse::ParserBuilder::new();
    let tree =
        parser.nest_limit(limits::REGEX_DEPTH).ignore_whitespace(has('x')).build().parse(pattern);
    let tree = tree.map_err(|error| malformed(error.kind()))?;
    let Ok(least) = ast::visit(&tree, Classes { ignores_case: has('i'), bytes: 0 });
    if least > limits::REGEX_BYTES {
        return Err(too_large());
    }
    let mut translator = TranslatorBuilder::new();
    translator.case_insensitive(has('i')).multi_line(has('m')).dot_matches_new_line(has('s'));
    let hir =
        translator.build().translate(pattern, &tree).map_err(|error| malformed(error.kind()))?;
    // These can hold inside a character, where the library restarts: wrongly, and in quadratic time.
    let inside = [Look::WordAsciiNegate, Look::WordStartHalfAscii, Look::WordEndHalfAscii];
    if inside.into_iter().any(|look| hir.properties().look_set().contains(look)) {
        return Err(Refusal::new(r"\B and half boundaries need Unicode mode", "remove (?-u)"));
    }
    let (automaton, weight) = build(&hir).ok_or_else(too_large)?;
    let prefix = anchored_prefix(&hir).unwrap_or_default();
    Ok(Regex {
        source,
        automaton,
        weight: weight.max(least),
        prefix,
        needles: literals::needles(&hir).into(),
    })
}

fn too_large() -> Refusal {
    let cause = format!("the regexes compile to more than {} MiB", limits::REGEX_BYTES >> 20);
    Refusal::new(cause, r"repeat less, or use [a-z0-9_] in place of the Unicode \w")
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

/// The automaton and its weight. That counts what was built on the way too, to bound the time.
fn build(hir: &Hir) -> Option<(Automaton, usize)> {
    let nfa = thompson::Config::new()
        .which_captures(WhichCaptures::None)
        .nfa_size_limit(Some(limits::REGEX_BYTES));
    let nfa = thompson::Compiler::new().configure(nfa).build_from_hir(hir).ok()?;
    let dfa = dense::Config::new()
        .start_kind(StartKind::Unanchored)
        .dfa_size_limit(Some(DFA_BYTES))
        .determinize_size_limit(Some(DFA_BYTES * 4));
    if let Ok(dfa) = dense::Builder::new().configure(dfa).build_from_nfa(&nfa) {
        let weight = size_of_val(&dfa) + dfa.memory_usage() + nfa.memory_usage();
        // A copy has none of the spare room that building left.
        return Some((Automaton::Dfa(Box::new(dfa.clone())), weight));
    }
    let weight = DFA_BYTES + nfa.memory_usage();
    let lazy = Lazy::new(nfa, positions(hir), required(hir))?;
    Some((Automaton::Nfa(Box::new(lazy)), weight))
}

/// The longest literal that every match plainly contains.
fn required(hir: &Hir) -> &[u8] {
    match hir.kind() {
        HirKind::Literal(literal) => &literal.0,
        HirKind::Capture(capture) => required(&capture.sub),
        HirKind::Repetition(repetition) if repetition.min > 0 => required(&repetition.sub),
        HirKind::Concat(parts) => {
            parts.iter().map(required).max_by_key(|part| part.len()).unwrap_or_default()
        }
        _ => &[],
    }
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
