//! Copies what filters read out of valid text, as JSON in which objects have lost their other members.

use super::outline::{Bracket, Outline};
use crate::message::demand::Demand;
use crate::meter::{Meter, Stop, price};

/// An object that lost members.
#[derive(Clone, Copy)]
pub(super) struct Thinned {
    /// How many objects and arrays start before it in the copy.
    pub container: u32,
    /// How many members it had.
    pub members: u32,
}

#[derive(Default)]
pub(super) struct Excerpt {
    pub text: Vec<u8>,
    /// In no order.
    pub thinned: Vec<Thinned>,
}

impl Excerpt {
    pub fn bytes(&self) -> usize {
        self.text.capacity() + self.thinned.capacity() * size_of::<Thinned>()
    }

    pub fn cut(
        &mut self,
        text: &[u8],
        outline: &Outline,
        demand: &Demand,
        meter: &Meter,
    ) -> Result<(), Stop> {
        self.text.clear();
        self.thinned.clear();
        let (starts, brackets) = (outline.starts.as_flattened(), &outline.brackets[..]);
        let tokens = Cursor { starts, block: 0, word: starts[0] };
        let has_escaped_keys = outline.has_escaped_keys;
        let mut cutter = Cutter {
            text,
            tokens,
            brackets,
            has_escaped_keys,
            containers: 0,
            copied: 0,
            excerpt: self,
            meter,
        };
        cutter.copied = cutter.tokens.next();
        cutter.value(cutter.copied, demand)?;
        cutter.leave_out(text.trim_ascii_end().len(), text.len())
    }
}

/// Goes from token to token.
struct Cursor<'c> {
    starts: &'c [u64],
    block: usize,
    /// The block's tokens that are still to come.
    word: u64,
}

impl Cursor<'_> {
    /// The place of the next one. After the last, that is past the text.
    #[inline(always)] // Keeps values in registers.
    fn next(&mut self) -> usize {
        while self.word == 0 {
            self.block += 1;
            self.word = self.starts.get(self.block).copied().unwrap_or(1);
        }
        let at = self.block * 64 + self.word.trailing_zeros() as usize;
        self.word &= self.word - 1;
        at
    }

    fn move_past(&mut self, at: usize) {
        self.block = at / 64;
        self.word = self.starts[self.block] & !1 << (at % 64);
    }
}

struct Cutter<'c> {
    text: &'c [u8],
    tokens: Cursor<'c>,
    /// Those that are still to come.
    brackets: &'c [Bracket],
    has_escaped_keys: bool,
    /// How many have been kept so far.
    containers: u32,
    /// The text before this has been copied or left out.
    copied: usize,
    excerpt: &'c mut Excerpt,
    meter: &'c Meter<'c>,
}

// Each method that goes over a value returns the place of the token after it.
impl Cutter<'_> {
    #[inline(always)] // Most values are kept whole, without a call.
    fn value(&mut self, at: usize, demand: &Demand) -> Result<usize, Stop> {
        match self.text[at] {
            b'{' if !demand.is_whole() => self.object(demand),
            b'[' if !demand.is_whole() && !demand.has_positions() => self.array(demand),
            _ => Ok(self.keep(at)),
        }
    }

    /// The recursion is bounded by the depth of an outline.
    fn object(&mut self, demand: &Demand) -> Result<usize, Stop> {
        let (text, container, mut members, mut kept) = (self.text, self.containers, 0, 0);
        // Where the members start that are being left out.
        let mut unwanted = None;
        let mut key = self.open();
        while text[key] != b'}' {
            let (colon, value) = (self.tokens.next(), self.tokens.next());
            self.meter.charge_call(price::skim_member(colon - key))?;
            members += 1;
            let quoted = text[key..colon].trim_ascii_end();
            let name = &quoted[1..quoted.len() - 1];
            // What an escape stands for is left to the parser.
            let is_escaped = self.has_escaped_keys && name.contains(&b'\\');
            let wanted = demand.member(name).filter(|_| !is_escaped);
            let after = if wanted.is_some() || is_escaped {
                kept += 1;
                unwanted.take().map_or(Ok(()), |from| self.leave_out(from, key))?;
                match wanted {
                    Some(inner) => self.value(value, inner)?,
                    None => self.keep(value),
                }
            } else {
                unwanted.get_or_insert(key);
                self.skip(value).0
            };
            key = if text[after] == b',' { self.tokens.next() } else { after };
        }
        if let Some(from) = unwanted {
            // With the comma before them, if there is one.
            self.leave_out(text[..from].trim_ascii_end().len() - usize::from(kept > 0), key)?;
        }
        if kept < members {
            self.excerpt.thinned.push(Thinned { container, members });
        }
        Ok(self.close())
    }

    /// Every element stays, as its position and its type can matter.
    fn array(&mut self, demand: &Demand) -> Result<usize, Stop> {
        let mut element = self.open();
        while self.text[element] != b']' {
            self.meter.charge_call(price::skim_member(0))?;
            let after = self.value(element, demand)?;
            element = if self.text[after] == b',' { self.tokens.next() } else { after };
        }
        Ok(self.close())
    }

    #[inline(always)] // Keeps values in registers.
    fn keep(&mut self, at: usize) -> usize {
        let (after, containers) = self.skip(at);
        self.containers += containers;
        after
    }

    /// Also returns the number of containers that the value is made of.
    #[inline(always)] // Likewise.
    fn skip(&mut self, at: usize) -> (usize, u32) {
        let mut brackets = 0;
        if matches!(self.text[at], b'{' | b'[') {
            let inside = self.brackets[0].depth;
            brackets =
                self.brackets.iter().take_while(|bracket| bracket.depth >= inside).count() + 1;
            self.tokens.move_past(self.brackets[brackets - 1].at as usize);
            self.brackets = &self.brackets[brackets..];
        }
        (self.tokens.next(), brackets as u32 / 2)
    }

    #[inline(always)] // Likewise.
    fn open(&mut self) -> usize {
        self.containers += 1;
        self.close()
    }

    #[inline(always)] // Likewise.
    fn close(&mut self) -> usize {
        self.brackets = &self.brackets[1..];
        self.tokens.next()
    }

    /// Copies what was kept before `from`.
    fn leave_out(&mut self, from: usize, to: usize) -> Result<(), Stop> {
        /// The text and a note of each object, and the copies that growing makes.
        const MEMORY_PER_BYTE: usize = 8;
        let kept = &self.text[std::mem::replace(&mut self.copied, to)..from];
        self.meter.charge_call(price::leave_out(kept.len()))?;
        self.meter.memory.hold(kept.len() * MEMORY_PER_BYTE)?;
        self.excerpt.text.extend_from_slice(kept);
        Ok(())
    }
}
