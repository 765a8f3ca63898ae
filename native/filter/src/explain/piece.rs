//! A filter, or any part of one that has a verdict of its own.

use crate::filter::{Filter, Judgement, Part};
use crate::languages::eventbridge::Pattern;
use crate::languages::expression::{Structure, Term};
use crate::languages::predicate::Predicate;
use crate::languages::predicate::eval::Reader;
use crate::languages::{Language, tokens};
use crate::message::path::Root;
use crate::meter::{Meter, Verdict, price};
use crate::value::hash;

#[derive(Clone, Copy)]
pub(super) enum Piece<'f> {
    Filter(&'f Filter),
    /// With the language that it was written in.
    Predicate(&'f Predicate, Language),
    /// That the members of a nested pattern hold in one object.
    Joints(&'f Pattern),
    /// With what it is applied to, and its text.
    Term(&'f dyn Term, Root, &'f str),
}

/// How a piece's verdict comes from those of smaller ones.
pub(super) enum Division<'f> {
    All(Vec<Piece<'f>>),
    Any(Vec<Piece<'f>>),
    Not(Piece<'f>),
    None,
}

impl<'f> Piece<'f> {
    pub fn divide(self, meter: &Meter) -> Division<'f> {
        match self {
            Self::Filter(filter) => {
                let parts = filter.parts.iter().zip(&filter.compiled.source);
                Division::All(
                    parts
                        .flat_map(|(part, (language, text))| {
                            Self::conjuncts(part, *language, text, meter)
                        })
                        .collect(),
                )
            }
            Self::Predicate(predicate, language) => {
                let piece = |part| Self::Predicate(part, language);
                match predicate {
                    Predicate::All(parts) => Division::All(parts.iter().map(piece).collect()),
                    Predicate::Any(parts) => Division::Any(parts.iter().map(piece).collect()),
                    Predicate::Not(inner) => Division::Not(piece(inner)),
                    Predicate::Condition(_) => Division::None,
                }
            }
            Self::Joints(_) => Division::None,
            Self::Term(.., text) if meter.charge(price::lint(text.len())).is_err() => {
                Division::None
            }
            Self::Term(term, root, text) => match term.structure() {
                Structure::Run(operator, terms) => {
                    let texts = tokens::operands(text, operator);
                    if texts.len() != terms.len() {
                        return Division::None;
                    }
                    let pieces = terms
                        .into_iter()
                        .zip(texts)
                        .map(|(term, text)| Self::Term(term, root, text))
                        .collect();
                    if operator == "&&" { Division::All(pieces) } else { Division::Any(pieces) }
                }
                Structure::Not(inner)
                    if let (Structure::Run(..), Some(text)) =
                        (inner.structure(), tokens::negated(text)) =>
                {
                    Division::Not(Self::Term(inner, root, text))
                }
                _ => Division::None,
            },
        }
    }

    /// The pieces that all have to hold for a part to.
    fn conjuncts(part: &'f Part, language: Language, text: &'f str, meter: &Meter) -> Vec<Self> {
        let of_term = |(term, root)| Self::Term(term, root, text.trim());
        let (whole, joints) = match part {
            Part::Json(predicate) => (Self::Predicate(predicate, language), None),
            Part::Eventbridge(pattern) => (
                Self::Predicate(&pattern.predicate, language),
                (!pattern.joints.is_empty()).then_some(Self::Joints(pattern)),
            ),
            Part::Jmespath(query) => (of_term(query.term()), None),
            Part::Cel(program) => (of_term(program.term()), None),
        };
        let mut pieces =
            if let Division::All(pieces) = whole.divide(meter) { pieces } else { vec![whole] };
        pieces.extend(joints);
        pieces
    }

    pub fn verdict(self, reader: &mut Reader) -> Verdict {
        let meter = reader.content.meter();
        match self {
            Self::Filter(filter) => filter.judge(reader).verdict(),
            Self::Predicate(predicate, _) => predicate.holds(reader, meter),
            Self::Joints(pattern) => pattern.holds_jointly(reader),
            Self::Term(term, root, _) => {
                Judgement::from(term.holds(root, reader.content)).verdict()
            }
        }
    }

    /// What a single test is about. Those that differ only in their constants have the same.
    pub fn topic(self) -> Option<u64> {
        match self {
            Self::Predicate(Predicate::Condition(condition), _) => Some(hash(condition.path.id())),
            Self::Term(term, _, text) if matches!(term.structure(), Structure::Test(_)) => {
                let words = tokens::of(text).into_iter().filter(|token| !token.is_constant());
                Some(words.fold(0, |topic, word| hash((topic, word.text))))
            }
            _ => None,
        }
    }
}
