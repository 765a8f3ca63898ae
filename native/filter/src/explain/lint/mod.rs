//! Filters that are valid, but probably do not say what their author meant. They cannot be refused, as brokers
//! have them stored.

mod against_body;
mod expressions;
mod json;
mod operators;
mod paths;

use super::wording::one_line;
use crate::filter::{Filter, Part};
use crate::languages::Language;
use crate::languages::refusal::location;
use crate::message::content::Content;
use crate::meter::price;
use serde::Serialize;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

/// For one argument. Its fixed text also has the fixes of any further ones.
const MOST_WARNINGS: usize = 5;

/// Something in a filter that is probably a mistake.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Warning {
    /// The argument that it is in, such as `x-json-filters`.
    pub argument: &'static str,
    /// The members and positions that lead to it in a JSON argument.
    pub place: String,
    /// What the filter really says.
    pub cause: String,
    /// What to write instead.
    pub hint: String,
    /// The arguments to bind in place of this one, with all its mistakes fixed. It is empty if there is no
    /// telling what was meant.
    pub fixed: BTreeMap<&'static str, String>,
    /// All of the above, in sentences.
    pub message: String,
    /// The bytes of the argument that it is about.
    #[serde(skip)]
    pub(super) span: Range<usize>,
}

impl Warning {
    fn with_message(self) -> Self {
        let fixed: Vec<_> = self
            .fixed
            .iter()
            .map(|(argument, text)| format!("{argument}: {}", one_line(text)))
            .collect();
        let stop = if self.hint.ends_with('?') { "" } else { "." };
        let fixed = if fixed.is_empty() {
            String::new()
        } else {
            format!("{stop} Suggested fix: {}", fixed.join(" with "))
        };
        let location = location(self.argument, &self.place, None);
        Self { message: format!("{location}{}; {}{fixed}", self.cause, self.hint), ..self }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// What was found in one argument.
#[derive(Default)]
struct Findings {
    warnings: Vec<Warning>,
    fixed: Vec<(Language, String)>,
}

impl Findings {
    fn warn(&mut self, span: Range<usize>, cause: impl Into<String>, hint: impl Into<String>) {
        if self.warnings.len() < MOST_WARNINGS {
            self.warnings.push(Warning {
                span,
                cause: cause.into(),
                hint: hint.into(),
                ..Warning::default()
            });
        }
    }
}

impl Filter {
    /// What is probably not as its author meant.
    pub fn warnings(&self) -> Vec<Warning> {
        self.lint(None)
    }

    /// The same, with what only a message can show.
    pub(super) fn warnings_for(&self, content: &mut Content<'_>) -> Vec<Warning> {
        let meter = content.meter();
        meter.start_binding();
        // The caller meets a pause again at its own next charge.
        _ = meter.charge_call(price::lint(self.text_bytes()));
        let warnings = self.lint(Some(content));
        _ = meter.charge_call(if warnings.is_empty() { 0 } else { price::RECOMPILE });
        warnings
    }

    fn lint(&self, mut content: Option<&mut Content<'_>>) -> Vec<Warning> {
        let mut all = Vec::new();
        for ((language, text), part) in self.compiled.source.iter().zip(&self.parts) {
            let Findings { warnings, fixed } = match part {
                Part::Json(_) => json::lint(text, *language, content.as_deref_mut()),
                Part::Jmespath(_) | Part::Cel(_)
                    if let Some(findings) = expressions::lint_misplaced(text, *language) =>
                {
                    findings
                }
                Part::Jmespath(_) => expressions::lint_jmespath(text, *language),
                Part::Cel(program) => expressions::lint_cel(text, program),
                Part::Eventbridge(_) => continue,
            };
            let can_be_bound = |(other, text): &(Language, String)| {
                (other == language || self.text(*other).is_empty())
                    && Self::compile(*other, text).is_ok()
            };
            let is_fixed = !warnings.is_empty() && fixed.iter().all(can_be_bound);
            let fixed = fixed
                .into_iter()
                .filter(|_| is_fixed)
                .map(|(other, text)| (other.argument(), text));
            let fixed: BTreeMap<_, _> = fixed.collect();
            all.extend(warnings.into_iter().map(|warning| {
                Warning { argument: language.argument(), fixed: fixed.clone(), ..warning }
                    .with_message()
            }));
        }
        all
    }
}
