//! What it means for a predicate to hold.

use super::cast::{self, any_candidate};
use super::digest::{self, Digesting};
use super::{Condition, Predicate, Test};
use crate::message::content::Content;
use crate::message::path::Field;
use crate::meter::{Meter, Verdict, all, any, any_charged, price};
use crate::value::{Literal, Lookup, Value};

/// What a predicate is applied to.
pub(crate) trait Subject {
    fn condition(&mut self, condition: &Condition) -> Verdict;
}

/// A message as a subject.
pub(crate) struct Reader<'r, 'm: 'd, 'd> {
    pub content: &'r mut Content<'m>,
    /// Without it, long fields are gone through like any other.
    pub digesting: Option<&'r mut Digesting<'d>>,
    /// Whether that can make a difference.
    pub met_long_field: bool,
}

impl<'r, 'm, 'd> Reader<'r, 'm, 'd> {
    #[inline] // For the router, which is compiled in its user's crate.
    pub fn new(content: &'r mut Content<'m>, digesting: Option<&'r mut Digesting<'d>>) -> Self {
        Self { content, digesting, met_long_field: false }
    }
}

impl Subject for Reader<'_, '_, '_> {
    #[inline(always)] // Keeps values in registers.
    fn condition(&mut self, condition: &Condition) -> Verdict {
        let verdict = match self.content.field(&condition.path) {
            Ok((field, lookup)) if digest::is_long(field, condition) => {
                self.met_long_field = true;
                digest::holds(self.digesting.as_deref_mut(), condition, field, lookup)
            }
            Ok((field, lookup)) => condition.holds(field, lookup),
            Err(stop) => Err(stop),
        };
        self.content.meter().grant_grace();
        verdict
    }
}

/// One value as a subject: an element, the result of a cast, or the description of a subscriber.
pub(crate) struct Nested<'n>(pub Value<'n>, pub &'n Lookup<'n>);

impl Subject for Nested<'_> {
    fn condition(&mut self, condition: &Condition) -> Verdict {
        let mut field = Field::Missing;
        condition.path.reach_into(&self.0, self.1, &mut field)?;
        condition.holds(&field, self.1)
    }
}

impl Predicate {
    #[inline(always)] // Keeps values in registers.
    pub fn holds(&self, subject: &mut impl Subject, meter: &Meter) -> Verdict {
        meter.charge(price::NODE)?;
        match self {
            Self::Condition(condition) => subject.condition(condition),
            _ => self.compound_holds(subject, meter),
        }
    }

    fn compound_holds(&self, subject: &mut impl Subject, meter: &Meter) -> Verdict {
        match self {
            Self::Condition(condition) => subject.condition(condition),
            Self::All(parts) => all(&**parts, |part| part.holds(subject, meter)),
            Self::Any(parts) => any(&**parts, |part| part.holds(subject, meter)),
            Self::Not(inner) => inner.holds(subject, meter).map(|holds| !holds),
        }
    }
}

impl Test {
    /// Null also stands for a field that is missing.
    #[inline(always)] // Keeps values in registers.
    pub(super) fn passes_by_absence(&self, field: &Field<'_>) -> bool {
        match self {
            Self::Equals(Literal::Null) => field.has_missing(),
            Self::In(choices) => choices.has_null() && field.has_missing(),
            _ => false,
        }
    }
}

impl Condition {
    #[inline(always)] // Keeps values in registers.
    pub fn holds(&self, field: &Field<'_>, lookup: &Lookup) -> Verdict {
        let (meter, spreads) = (lookup.meter, self.path.spreads());
        let passes = match &self.test {
            Test::Equals(_) if self.test.passes_by_absence(field) => Ok(true),
            Test::Equals(literal) => {
                any_candidate(field, spreads, meter, |v| v.equals(literal.value(), meter))
            }
            Test::Compare(order, bound) => any_candidate(field, spreads, meter, |v| {
                meter.charge(bound.value().cost())?;
                Ok(v.order(bound.value()).is_some_and(|ordering| order.accepts(ordering)))
            }),
            _ => self.passes_other(field, lookup),
        };
        Ok(passes? != self.negated)
    }

    /// All but the commonest tests.
    #[inline(never)] // Keeps its frame out of a recursion.
    fn passes_other(&self, field: &Field<'_>, lookup: &Lookup) -> Verdict {
        let (meter, spreads) = (lookup.meter, self.path.spreads());
        match &self.test {
            test if test.passes_by_absence(field) => Ok(true),
            Test::Exists => Ok(!field.values().is_empty()),
            Test::Size(size) => any_charged(meter, field.values(), |value| {
                Ok(value.as_array().is_some_and(|array| array.len() as u64 == *size))
            }),
            Test::Bucket(buckets) => buckets.contain(field, meter),
            Test::Within(cast, inner) => cast.any(field, spreads, lookup, &mut |value, lookup| {
                inner.holds(&mut Nested(value, lookup), meter)
            }),
            Test::Equals(_) | Test::Compare(..) => unreachable!("`holds` has tested these"),
            Test::In(choices) => {
                any_candidate(field, spreads, meter, |v| choices.contains(v, meter))
            }
            Test::Type(kinds) => {
                any_candidate(field, spreads, meter, |v| Ok(kinds & (1 << v.kind() as u8) != 0))
            }
            Test::Mod(operands) => any_candidate(field, spreads, meter, |v| {
                let (Value::Number(number), [divisor, remainder]) = (v, **operands) else {
                    return Ok(false);
                };
                meter.charge(price::REMAINDER)?;
                Ok(number.truncated().is_some_and(|whole| whole % divisor == remainder))
            }),
            Test::Regex(regex) => any_candidate(field, spreads, meter, |v| {
                v.as_str().map_or(Ok(false), |text| regex.is_match(text, meter))
            }),
            Test::Wildcard(wildcard) => any_candidate(field, spreads, meter, |v| {
                v.as_str().map_or(Ok(false), |text| wildcard.is_match(text, meter))
            }),
            Test::Network(network) => any_candidate(field, spreads, meter, |v| {
                Ok(cast::address(v, meter)?.is_some_and(|address| network.contains(&address)))
            }),
        }
    }
}
