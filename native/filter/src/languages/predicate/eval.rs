//! The only definition of "matches".

use crate::languages::expression::Failure;
use crate::languages::predicate::cast::{self, any_candidate};
use crate::languages::predicate::{Condition, Predicate, Test};
use crate::message::content::Content;
use crate::message::path::Field;
use crate::meter::{Meter, Verdict, any, any_charged, price};
use crate::value::{Literal, Members, Value};

/// What a predicate is applied to.
pub(crate) trait Subject {
    fn condition(&mut self, condition: &Condition) -> Verdict;

    /// A JMESPath or CEL expression. These stand only at the top of a filter.
    fn query(&mut self, _query: &Predicate) -> Verdict {
        Ok(false)
    }
}

/// A whole message.
pub(crate) struct Whole<'c, 'm> {
    pub content: &'c mut Content<'m>,
    /// Set when an expression met a run-time error, which is a miss.
    pub erred: bool,
}

impl<'c, 'm> Whole<'c, 'm> {
    /// Starts a binding's account.
    #[inline]
    pub fn new(content: &'c mut Content<'m>) -> Self {
        content.meter().start_binding();
        Self { content, erred: false }
    }
}

impl Subject for Whole<'_, '_> {
    #[inline(always)]
    fn condition(&mut self, condition: &Condition) -> Verdict {
        let members = self.content.members;
        let verdict =
            self.content.field(&condition.path).and_then(|field| condition.holds(field, members));
        members.meter.grant_grace();
        verdict
    }

    fn query(&mut self, query: &Predicate) -> Verdict {
        let outcome = match query {
            Predicate::Jmespath(query) => query.holds(self.content),
            Predicate::Cel(program) => program.holds(self.content),
            _ => Ok(false),
        };
        outcome.or_else(|failure| match failure {
            Failure::Stopped(stop) => Err(stop),
            _ => {
                self.erred = true;
                Ok(false)
            }
        })
    }
}

/// One value: an element, the result of a cast, or the description of a subscriber.
pub(crate) struct Part<'p>(pub Value<'p>, pub &'p Members<'p>);

impl Subject for Part<'_> {
    fn condition(&mut self, condition: &Condition) -> Verdict {
        let mut field = Field::Missing;
        condition.path.reach_into(&self.0, self.1, &mut field)?;
        condition.holds(&field, self.1)
    }
}

impl Predicate {
    #[inline(always)]
    pub fn holds(&self, subject: &mut impl Subject, meter: &Meter) -> Verdict {
        meter.charge(price::NODE)?;
        match self {
            Self::Condition(condition) => subject.condition(condition),
            _ => self.compound_holds(subject, meter),
        }
    }

    fn compound_holds(&self, subject: &mut impl Subject, meter: &Meter) -> Verdict {
        match self {
            Self::All(parts) | Self::Any(parts) => {
                let decisive = matches!(self, Self::Any(_));
                any(parts, |part| Ok(part.holds(subject, meter)? == decisive))
                    .map(|found| found == decisive)
            }
            Self::Not(inner) => inner.holds(subject, meter).map(|holds| !holds),
            query => subject.query(query),
        }
    }
}

impl Condition {
    #[inline(always)]
    fn holds(&self, field: &Field<'_>, members: &Members) -> Verdict {
        let (meter, spreads) = (members.meter, self.path.spreads());
        let passes = match &self.test {
            Test::Equals(Literal::Null) if field.has_missing() => Ok(true),
            Test::Equals(literal) => {
                any_candidate(field, spreads, meter, |v| v.equals(literal.value(), meter))
            }
            Test::Compare(order, bound) => any_candidate(field, spreads, meter, |v| {
                meter.charge(bound.value().cost())?;
                Ok(v.order(bound.value()).is_some_and(|ordering| order.accepts(ordering)))
            }),
            _ => self.passes_other(field, members),
        };
        Ok(passes? != self.negated)
    }

    /// Apart from the commonest tests, to keep the loop over scanned filters small.
    #[inline(never)]
    fn passes_other(&self, field: &Field<'_>, members: &Members) -> Verdict {
        let (meter, spreads) = (members.meter, self.path.spreads());
        match &self.test {
            Test::In(choices) if choices.has_null() && field.has_missing() => Ok(true),
            Test::Exists => Ok(!field.values().is_empty()),
            Test::Size(size) => any_charged(meter, field.values(), |value| {
                Ok(value.as_array().is_some_and(|array| array.len() as u64 == *size))
            }),
            Test::Within(cast, inner) => {
                cast.any(field, spreads, members, &mut |value, members| {
                    inner.holds(&mut Part(value, members), meter)
                })
            }
            test => {
                any_candidate(field, spreads, meter, |candidate| passes(test, candidate, meter))
            }
        }
    }
}

fn passes(test: &Test, candidate: Value<'_>, meter: &Meter) -> Verdict {
    match (test, candidate) {
        (Test::In(choices), _) => choices.contains(candidate, meter),
        (Test::Type(kinds), _) => Ok(kinds & (1 << candidate.kind() as u8) != 0),
        (Test::Mod(operands), Value::Number(number)) => {
            let [divisor, remainder] = **operands;
            meter.charge(price::REMAINDER)?;
            Ok(number.truncated().is_some_and(|whole| whole % divisor == remainder))
        }
        (Test::Regex(regex), Value::String(text)) => regex.is_match(text, meter),
        (Test::Wildcard(wildcard), Value::String(text)) => wildcard.is_match(text, meter),
        (Test::Network(network), _) => {
            Ok(cast::address(candidate, meter)?.is_some_and(|address| network.contains(&address)))
        }
        _ => Ok(false),
    }
}
