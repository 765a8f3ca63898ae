//! Strict JSON text to a tree that keeps offsets, repeated keys and exact numbers.

use crate::languages::refusal::Refusal;
use crate::limits;
use crate::message::body::syntax_error;
use crate::meter::Stop;
use crate::value::{Kind, Literal, Number};
use compact_str::CompactString;
use serde::de::IgnoredAny;

pub(crate) struct Json {
    pub offset: usize,
    pub shape: Shape,
}

pub(crate) enum Shape {
    Scalar(Literal),
    Array(Vec<Json>),
    Object(Vec<Member>),
}

pub(crate) struct Member {
    pub offset: usize,
    pub name: CompactString,
    pub value: Json,
}

impl Json {
    pub fn parse(text: &str) -> Result<Self, Refusal> {
        if text.len() > limits::FILTER_BYTES {
            return Err(too_large());
        }
        if let Some((cause, offset)) = syntax_error(text) {
            let hint = match text[offset..].chars().next() {
                Some('\u{feff}') => "remove the byte order mark",
                Some('\'' | '\u{201c}' | '\u{201d}') => "JSON needs straight double quotes",
                _ => "send strict JSON, as JSON.stringify writes it",
            };
            return Err(Refusal::new(format!("not JSON: {cause}"), hint).at(offset));
        }
        Cursor { text, at: 0 }.value(limits::FILTER_DEPTH)
    }

    pub fn kind(&self) -> Kind {
        match &self.shape {
            Shape::Scalar(literal) => literal.value().kind(),
            Shape::Array(_) => Kind::Array,
            Shape::Object(_) => Kind::Object,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.shape {
            Shape::Scalar(Literal::String(text)) => Some(text),
            _ => None,
        }
    }

    pub fn members(&self) -> Option<&[Member]> {
        if let Shape::Object(members) = &self.shape { Some(members) } else { None }
    }

    pub fn elements(&self) -> Option<&[Json]> {
        if let Shape::Array(elements) = &self.shape { Some(elements) } else { None }
    }

    pub fn to_literal(&self) -> Literal {
        match &self.shape {
            Shape::Scalar(literal) => literal.clone(),
            Shape::Array(elements) => {
                Literal::Array(elements.iter().map(Self::to_literal).collect())
            }
            Shape::Object(members) => Literal::Object(
                members.iter().map(|m| (m.name.as_str().into(), m.value.to_literal())).collect(),
            ),
        }
    }

    /// The first part, this value included, that `wanted` picks.
    pub fn find<'j, T>(&'j self, wanted: &impl Fn(&'j Json) -> Option<T>) -> Option<T> {
        wanted(self).or_else(|| match &self.shape {
            Shape::Scalar(_) => None,
            Shape::Array(elements) => elements.iter().find_map(|element| element.find(wanted)),
            Shape::Object(members) => members.iter().find_map(|member| member.value.find(wanted)),
        })
    }

    /// The members and positions that lead to `offset`.
    pub fn place(&self, offset: usize) -> String {
        let mut place = String::new();
        let mut json = Some(self);
        while let Some(Json { shape, .. }) = json {
            json = match shape {
                Shape::Scalar(_) => None,
                Shape::Array(elements) => {
                    elements.iter().rposition(|e| e.offset <= offset).map(|position| {
                        place += &format!("[{position}]");
                        &elements[position]
                    })
                }
                Shape::Object(members) => {
                    members.iter().rfind(|m| m.offset <= offset).map(|member| {
                        place += if place.is_empty() { "" } else { "." };
                        place += &member.name;
                        &member.value
                    })
                }
            };
        }
        place
    }

    /// A refusal of this value, which should have been `wanted`.
    pub fn unexpected(&self, wanted: &str, hint: &str) -> Refusal {
        Refusal::new(format!("expected {wanted}, found {}", self.kind().with_article()), hint)
            .at(self.offset)
    }
}

impl Refusal {
    /// For a table that could not even be converted, as `stop` says.
    pub fn too_much(argument: &str, stop: Stop) -> Self {
        if stop == Stop::TooDeep { too_deep() } else { too_large() }.of(argument)
    }

    /// For an argument with bytes that are not text. Replacing them would change the filter.
    pub fn not_utf8(argument: &str) -> Self {
        Self::new("it is not UTF-8", "encode the text as UTF-8").of(argument)
    }
}

fn too_large() -> Refusal {
    Refusal::new(
        format!("over the limit of {} bytes", limits::FILTER_BYTES),
        "split it over several bindings",
    )
}

fn too_deep() -> Refusal {
    Refusal::new(format!("nested deeper than {} levels", limits::FILTER_DEPTH), "flatten it")
}

/// The value that starts at `offset` of valid JSON text.
pub(crate) fn value_at(text: &str, offset: usize) -> &str {
    let rest = &text[offset..];
    let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
    values.next();
    &rest[..values.byte_offset()]
}

/// Walks text that serde_json has found valid, so it only has to see where values end.
struct Cursor<'t> {
    text: &'t str,
    at: usize,
}

impl Cursor<'_> {
    /// Moves to the next value, key or closing bracket.
    fn peek(&mut self) -> u8 {
        let rest = &self.text.as_bytes()[self.at..];
        self.at += rest.iter().take_while(|b| b" \t\r\n,:".contains(b)).count();
        self.text.as_bytes()[self.at]
    }

    fn value(&mut self, levels: usize) -> Result<Json, Refusal> {
        let first = self.peek();
        let offset = self.at;
        let shape = match first {
            b'[' => Shape::Array(self.list(levels, Self::value)?),
            b'{' => Shape::Object(self.list(levels, |cursor, levels| {
                Ok(Member {
                    offset: cursor.at,
                    name: cursor.string()?,
                    value: cursor.value(levels)?,
                })
            })?),
            b'"' => Shape::Scalar(Literal::String(self.string()?)),
            _ => Shape::Scalar(self.word().map_err(|refusal| refusal.at(offset))?),
        };
        Ok(Json { offset, shape })
    }

    fn list<T>(
        &mut self,
        levels: usize,
        item: impl Fn(&mut Self, usize) -> Result<T, Refusal>,
    ) -> Result<Vec<T>, Refusal> {
        let levels = levels.checked_sub(1).ok_or_else(|| too_deep().at(self.at))?;
        let mut items = Vec::new();
        self.at += 1;
        while !matches!(self.peek(), b']' | b'}') {
            items.push(item(self, levels)?);
        }
        self.at += 1;
        Ok(items)
    }

    fn token(&mut self) -> &str {
        let token = value_at(self.text, self.at);
        self.at += token.len();
        token
    }

    fn string(&mut self) -> Result<CompactString, Refusal> {
        let offset = self.at;
        let text: Result<String, _> = serde_json::from_str(self.token());
        text.map(Into::into).map_err(|_| {
            Refusal::new("half of a surrogate pair", r"write the whole character, or \ufffd")
                .at(offset)
        })
    }

    fn word(&mut self) -> Result<Literal, Refusal> {
        let word = self.token();
        match (word, Number::parse(word)) {
            (_, Some(Number::Float(_))) if !word.contains(['.', 'e', 'E']) => Err(Refusal::new(
                "an integer beyond 64 bits",
                "match it as a string, or write it as a float",
            )),
            _ if word.parse().is_ok_and(f64::is_infinite) => {
                Err(Refusal::new("a number too large for a float", "stay below 1.8e308"))
            }
            (_, Some(number)) => Ok(Literal::Number(number)),
            ("null", _) => Ok(Literal::Null),
            _ => Ok(Literal::Bool(word == "true")),
        }
    }
}
