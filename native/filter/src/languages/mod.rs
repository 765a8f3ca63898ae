//! The languages of filters: text to something that can be evaluated, and its evaluation.

pub(crate) mod cel;
pub(crate) mod eventbridge;
pub(crate) mod expression;
pub(crate) mod jmespath;
pub(crate) mod json;
pub(crate) mod pattern;
pub(crate) mod predicate;
pub(crate) mod refusal;
pub(crate) mod stack;
pub(crate) mod tokens;

/// The languages of filters, cheapest first, which is the order in which they are tested.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Language {
    /// A JSON filter that confines the others, which somebody else may have written. So it comes before them all.
    Guard,
    /// JMESPath on the routing key.
    JmespathKey,
    /// CEL on headers and properties.
    Cel,
    /// A JSON filter.
    Json,
    /// A pattern of Amazon EventBridge.
    Eventbridge,
    /// JMESPath on the body.
    Jmespath,
}

impl Language {
    /// All of them, in the order in which the manual has them.
    pub const ALL: [Self; 6] =
        [Self::Json, Self::Eventbridge, Self::Jmespath, Self::JmespathKey, Self::Cel, Self::Guard];

    /// The binding argument that holds a filter in this language.
    pub fn argument(self) -> &'static str {
        match self {
            Self::Json => "x-json-filters",
            Self::Eventbridge => "x-json-eventbridge",
            Self::Jmespath => "x-json-jmespath",
            Self::JmespathKey => "x-json-jmespath-key",
            Self::Cel => "x-json-cel",
            Self::Guard => "x-json-guard",
        }
    }

    pub(crate) fn is_json(self) -> bool {
        matches!(self, Self::Json | Self::Guard | Self::Eventbridge)
    }
}
