//! A compiled filter: all that one binding asks of a message.

pub(crate) mod subscription;

use crate::languages::pattern::Regexes;
use crate::languages::predicate::Predicate;
use crate::languages::predicate::eval::Whole;
use crate::languages::refusal::Refusal;
use crate::languages::{cel, jmespath, json};
use crate::message::Message;
use crate::message::content::{Content, ask};
use crate::message::path::Root;
use crate::meter::{Budget, Stop, Verdict};
use smallvec::SmallVec;

/// The languages of filters, cheapest first, which is the order in which they are tested.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Language {
    /// JMESPath on the routing key.
    JmespathKey,
    /// CEL on headers and properties.
    Cel,
    /// A JSON filter.
    Json,
    /// JMESPath on the body.
    Jmespath,
}

impl Language {
    pub(crate) const ALL: [Self; 4] = [Self::Json, Self::Jmespath, Self::JmespathKey, Self::Cel];

    /// The binding argument that holds a filter in this language.
    pub fn argument(self) -> &'static str {
        match self {
            Self::Json => "x-json-filters",
            Self::Jmespath => "x-json-jmespath",
            Self::JmespathKey => "x-json-jmespath-key",
            Self::Cel => "x-json-cel",
        }
    }
}

/// A compiled filter.
#[derive(Clone, Debug)]
pub struct Filter {
    pub(crate) predicate: Predicate,
    /// What it was compiled from, at most one text per language. Equal sources match alike.
    pub(crate) source: SmallVec<[(Language, Box<str>); 1]>,
    pub(crate) regex_bytes: usize,
}

/// What a filter made of a message.
pub(crate) struct Judgement {
    pub verdict: Verdict,
    /// Whether an expression met a run-time error, which made the verdict a miss.
    pub erred: bool,
}

impl Filter {
    /// Compiles one filter.
    ///
    /// # Errors
    /// If the text is not a filter, or passes a limit.
    pub fn compile(language: Language, text: &str) -> Result<Self, Refusal> {
        Self::all_of(vec![(language, text.into())])
    }

    pub(crate) fn all_of(mut source: Vec<(Language, Box<str>)>) -> Result<Self, Refusal> {
        source.sort();
        let mut regexes = Regexes::default();
        let parts = source.iter().map(|(language, text)| {
            let query = |root| {
                jmespath::Query::compile(text, root).map(|query| Predicate::Jmespath(query.into()))
            };
            let compiled = match language {
                Language::Json => json::filter(text, &mut regexes),
                Language::Jmespath => query(Root::Body),
                Language::JmespathKey => query(Root::RoutingKey),
                Language::Cel => cel::Program::compile(text, &mut regexes)
                    .map(|program| Predicate::Cel(program.into())),
            };
            compiled.map_err(|refusal| refusal.of(language.argument()))
        });
        let predicate = Predicate::all(parts.collect::<Result<Vec<_>, _>>()?);
        Ok(Self { predicate, source: source.into_iter().collect(), regex_bytes: regexes.bytes })
    }

    pub(crate) fn text(&self, language: Language) -> &str {
        self.source.iter().find(|part| part.0 == language).map_or("", |part| &part.1)
    }

    /// Whether the filter holds. Only `Ok(true)` is a match.
    ///
    /// # Errors
    /// If that is unknown: the body cannot be read, or a limit was passed.
    pub fn matches(&self, message: &dyn Message) -> Result<bool, Stop> {
        ask(message, Budget::default(), |content| self.judge(content).verdict)
    }

    /// Like [`Filter::matches`], but it reads the body even if the filter has no need to.
    ///
    /// # Errors
    /// If the body cannot be read, or a limit was passed.
    pub fn matches_readable(&self, message: &dyn Message) -> Result<bool, Stop> {
        ask(message, Budget::default(), |content| {
            content.body().and_then(|_| self.judge(content).verdict)
        })
    }

    #[inline]
    pub(crate) fn judge(&self, content: &mut Content<'_>) -> Judgement {
        let meter = content.meter();
        let mut message = Whole::new(content);
        let verdict = self.predicate.holds(&mut message, meter);
        Judgement { verdict, erred: message.erred }
    }
}
