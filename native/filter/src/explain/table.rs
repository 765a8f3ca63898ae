//! An explanation as text for a terminal.

use super::{Explanation, Outcome, Reason};
use std::fmt;

/// `text` with its control characters escaped, so that it cannot steer a terminal.
pub fn printable(text: &str) -> String {
    text.chars()
        .map(|c| if c.is_control() { c.escape_default().to_string() } else { c.into() })
        .collect()
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const WIDEST: usize = 40;
        let cells = self.bindings.iter().map(|row| {
            let verdict = match row.verdict {
                Outcome::Match => "match",
                Outcome::Unknown => "unknown",
                Outcome::Miss => "miss",
            };
            let hint = row.reason.hint.as_ref().map_or(String::new(), |hint| format!("; {hint}"));
            let work = if row.work_us >= 1000 {
                format!("; costs {} ms of work", row.work_us / 1000)
            } else {
                String::new()
            };
            [
                &*row.destination,
                verdict,
                &row.reason.condition,
                &(row.reason.detail.clone() + &hint + &work),
            ]
            .map(printable)
        });
        let rows: Vec<_> = cells.collect();
        let width = |column: usize| {
            rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).min(WIDEST)
        };
        let (first, second, third) = (width(0), width(1), width(2));
        for ([destination, verdict, condition, detail], row) in rows.iter().zip(&self.bindings) {
            writeln!(
                f,
                "{destination:first$}   {verdict:second$}   {condition:third$}   {detail}"
            )?;
            for warning in &row.warnings {
                writeln!(f, "  warning: {}", printable(&warning.to_string()))?;
            }
        }
        let total = rows.len() + self.omitted;
        write!(
            f,
            "{} of {total} binding{} matched",
            self.matched,
            if total == 1 { "" } else { "s" }
        )?;
        if self.omitted > 0 {
            write!(f, "; {} more not shown: narrow it with --destination", self.omitted)?;
        }
        Ok(())
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.condition, self.detail)?;
        self.hint.as_ref().map_or(Ok(()), |hint| write!(f, "; {hint}"))
    }
}
