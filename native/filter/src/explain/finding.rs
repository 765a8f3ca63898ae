//! What became of one message, in words that like messages share, so that a trace can count them.

use super::{Explanation, Outcome, Question};
use crate::message::Message;
use crate::meter::{Budget, Pause};
use crate::router::Router;

/// An explanation in brief.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// It follows a count, and has none of the message's values: `missed on total: a string, not a number`.
    pub summary: String,
    /// The same of this message, with what it had.
    pub example: Option<String>,
}

impl<T> Router<T> {
    /// What became of a message at the question's destination. Without one it speaks of the best of the
    /// [selective](crate::Binding::is_selective) bindings, since an audit queue would hide every miss.
    ///
    /// # Errors
    /// As [`Snapshot::route`](crate::Snapshot::route).
    pub fn find(
        &self,
        message: &dyn Message,
        question: &Question<'_>,
        budget: Budget,
    ) -> Result<Finding, Pause> {
        let (question, is_of_one) =
            (Question { limit: 1, ..question.clone() }, question.destination.is_some());
        let Explanation { bindings, unreadable, .. } = self.explain_those(
            |binding| is_of_one || binding.is_selective,
            message,
            &question,
            budget,
        )?;
        let best = bindings.first();
        if let Some(unreadable) = unreadable
            && (!is_of_one || best.is_some_and(|row| row.verdict == Outcome::Unknown))
        {
            return Ok(Finding {
                summary: format!("unreadable: the body is {}", unreadable.cause),
                example: (unreadable.offset.is_some() || unreadable.hint.is_some())
                    .then(|| format!("a body that is {unreadable}")),
            });
        }
        let Some(row) = best else {
            let summary =
                if is_of_one { "found no binding" } else { "found no binding with a condition" };
            return Ok(Finding { summary: summary.into(), example: None });
        };
        let reason = &row.reason;
        let hint = reason.hint.as_ref().map_or(String::new(), |hint| format!("; {hint}"));
        Ok(Finding {
            summary: match row.verdict {
                Outcome::Match => "matched".into(),
                Outcome::Unknown => format!("unknown on {}{hint}", reason.gist),
                Outcome::Miss => format!("missed on {}{hint}", reason.gist),
            },
            example: Some(format!("{} ({}): {}", row.destination, reason.condition, reason.detail)),
        })
    }
}
