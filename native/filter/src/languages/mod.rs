//! The languages of filters: text to something that can be evaluated, and its evaluation.

pub(crate) mod cel;
pub(crate) mod expression;
pub(crate) mod jmespath;
pub(crate) mod json;
pub(crate) mod pattern;
pub(crate) mod predicate;
pub(crate) mod refusal;
pub(crate) mod stack;
