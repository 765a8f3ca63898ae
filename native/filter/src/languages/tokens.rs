//! The text of a JMESPath or CEL expression in pieces, for quoting it and for fixing it. Their parsers
//! do not say where a part ends.

use crate::limits;

#[derive(Clone, Copy)]
pub(crate) struct Token<'t> {
    pub offset: usize,
    pub text: &'t str,
    /// The number of brackets around it.
    depth: usize,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.offset + self.text.len()
    }

    /// Whether it is a number, or stands in quotes of any kind.
    pub fn is_constant(&self) -> bool {
        self.text.starts_with(|c: char| "'\"`".contains(c) || c.is_ascii_digit())
    }
}

/// Words, quoted text and operators, without blanks and comments.
pub(crate) fn of(text: &str) -> Vec<Token<'_>> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let (mut tokens, mut rest, mut depth) = (Vec::new(), text.trim_start(), 0usize);
    while let Some(first) = rest.chars().next() {
        let is_raw = tokens.last().is_some_and(|last: &Token| {
            matches!(last.text, "r" | "R") && last.end() + rest.len() == text.len()
        });
        let len = match first {
            '\'' | '"' if rest.as_bytes().starts_with(&[first as u8; 3]) => {
                rest[3..].find(&rest[..3]).map_or(rest.len(), |end| end + 6)
            }
            '\'' | '"' | '`' => {
                let mut is_escaped = false;
                let is_end = |c| {
                    let is_end = !is_escaped && c == first;
                    is_escaped = !is_raw && !is_escaped && c == '\\';
                    is_end
                };
                rest[1..].find(is_end).map_or(rest.len(), |end| end + 2)
            }
            _ if rest.starts_with("//") => rest.find('\n').unwrap_or(rest.len()),
            _ if is_word(first) => rest.find(|c| !is_word(c)).unwrap_or(rest.len()),
            _ if ["&&", "||", "==", "!=", "<=", ">="].iter().any(|pair| rest.starts_with(pair)) => {
                2
            }
            _ => first.len_utf8(),
        };
        depth = depth.saturating_sub(")]}".contains(first).into());
        if !rest.starts_with("//") {
            tokens.push(Token { offset: text.len() - rest.len(), text: &rest[..len], depth });
        }
        depth += usize::from("([{".contains(first));
        rest = rest[len..].trim_start();
    }
    tokens
}

/// The operands of a run of `&&` or of `||`. A run inside it is opened up, as in a compiled expression.
pub(crate) fn operands<'t>(text: &'t str, operator: &str) -> Vec<&'t str> {
    let mut operands = Vec::new();
    split(&of(text), operator, limits::EXPRESSION_DEPTH, &mut |first, last| {
        operands.push(&text[first.offset..last.end()])
    });
    operands
}

/// What a `!` at the start applies to.
pub(crate) fn negated(text: &str) -> Option<&str> {
    let tokens = of(text);
    match without_parentheses(&tokens) {
        [not, first, .., last] if not.text == "!" => Some(&text[first.offset..last.end()]),
        _ => None,
    }
}

fn split(tokens: &[Token], operator: &str, levels: usize, visit: &mut impl FnMut(&Token, &Token)) {
    let [first, .., last] = tokens else { return tokens.iter().for_each(|only| visit(only, only)) };
    let inner = without_parentheses(tokens);
    let depth = inner.first().map_or(0, |token| token.depth);
    let is = |token: &Token, text: &str| token.depth == depth && token.text == text;
    let has = |text: &str| inner.iter().any(|token| is(token, text));
    let binds_less = ["||", "|", "?"].into_iter().any(|other| other != operator && has(other));
    if levels == 0 || binds_less || !has(operator) {
        return visit(first, last);
    }
    inner
        .split(|token| is(token, operator))
        .for_each(|operand| split(operand, operator, levels - 1, visit));
}

fn without_parentheses<'s, 't>(tokens: &'s [Token<'t>]) -> &'s [Token<'t>] {
    let opening = tokens.iter().take_while(|token| token.text == "(").count();
    let closing = tokens.iter().rev().take_while(|token| token.text == ")").count();
    let least = tokens[opening..tokens.len() - closing].iter().map(|token| token.depth).min();
    let pairs = least
        .unwrap_or(0)
        .saturating_sub(tokens.first().map_or(0, |first| first.depth))
        .min(opening)
        .min(closing);
    &tokens[pairs..tokens.len() - pairs]
}
