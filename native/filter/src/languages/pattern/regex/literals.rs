//! Text that every match of a regex contains, by which the index can look it up.

use crate::value::fold;
use compact_str::CompactString;
use regex_syntax::hir::{Class, Hir, HirKind};

/// Text, to be found as it is or with the case folded.
#[derive(Clone, Debug, Default)]
pub(crate) struct Needle {
    pub text: CompactString,
    pub is_folded: bool,
}

/// Each match has one of these. There are none if nothing is known.
pub(super) fn needles(hir: &Hir) -> Vec<Needle> {
    match hir.kind() {
        HirKind::Capture(capture) => needles(&capture.sub),
        HirKind::Repetition(repetition) if repetition.min > 0 => needles(&repetition.sub),
        HirKind::Alternation(branches) => {
            let each =
                branches.iter().map(|branch| Some(needles(branch)).filter(|some| !some.is_empty()));
            each.collect::<Option<Vec<_>>>().unwrap_or_default().concat()
        }
        HirKind::Concat(parts) => {
            let runs = parts.chunk_by(|a, b| exactly(a).is_some() && exactly(b).is_some());
            let choices =
                runs.map(|run| if let [one] = run { needles(one) } else { vec![joined(run)] });
            let shortest = |some: &Vec<Needle>| some.iter().map(|needle| needle.text.len()).min();
            choices.max_by_key(shortest).unwrap_or_default()
        }
        _ => exactly(hir).into_iter().collect(),
    }
}

fn joined(run: &[Hir]) -> Needle {
    let parts: Vec<_> = run.iter().filter_map(exactly).collect();
    let text: CompactString = parts.iter().map(|part| part.text.as_str()).collect();
    let is_folded = parts.iter().any(|part| part.is_folded);
    Needle { text: if is_folded { fold(&text) } else { text }, is_folded }
}

/// The one text that `hir` matches, but for its case.
fn exactly(hir: &Hir) -> Option<Needle> {
    /// No letter has more cases.
    const CASES: usize = 4;
    match hir.kind() {
        HirKind::Literal(literal) => {
            Some(Needle { text: CompactString::from_utf8(&literal.0).ok()?, is_folded: false })
        }
        HirKind::Class(Class::Unicode(class)) => {
            let letters = class.iter().flat_map(|range| range.start()..=range.end());
            let mut folded =
                letters.take(CASES + 1).map(|letter| fold(letter.encode_utf8(&mut [0; 4])));
            let text = folded.next()?;
            folded.all(|other| other == text).then_some(Needle { text, is_folded: true })
        }
        _ => None,
    }
}
