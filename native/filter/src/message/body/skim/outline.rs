//! Checks that text is one JSON object or array, and notes where its tokens and brackets are.

use super::Doubt;
use super::bits::{Bits, Words};
use super::classes::{Planes, classify};
use super::grammar::{Lexer, Syntax, Tokens};
use crate::message::body::repair;
use crate::meter::{Meter, price};
use fearless_simd::{Level, Simd, dispatch};

const STRETCH: usize = 512;
/// Each step goes over this many bytes before the next does, so that its loop is short and its branches few.
const CHUNK: usize = 8 * STRETCH;

/// The place of a bracket, and the depth after it.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Bracket {
    pub at: u32,
    pub depth: u32,
}

#[derive(Default)]
pub(super) struct Outline {
    /// A bit for the first byte of each token.
    pub starts: Vec<Words>,
    pub brackets: Vec<Bracket>,
    pub has_escaped_keys: bool,
    scratch: Option<Box<Scratch>>,
}

/// For one chunk.
struct Scratch {
    planes: [Planes; CHUNK / STRETCH],
    tokens: [Tokens; CHUNK / STRETCH],
    places: [u16; CHUNK + 64],
}

impl Default for Scratch {
    fn default() -> Self {
        Self { planes: Default::default(), tokens: Default::default(), places: [0; _] }
    }
}

impl Outline {
    pub fn bytes(&self) -> usize {
        self.starts.capacity() * size_of::<Words>()
            + self.brackets.capacity() * size_of::<Bracket>()
    }

    pub fn draw(&mut self, level: Level, text: &[u8], meter: &Meter) -> Result<(), Doubt> {
        let last = u32::try_from(text.trim_ascii_end().len()).or(Err(Doubt::NotSure))?;
        meter.charge_call(price::skim(text.len()))?;
        meter.memory.hold(text.len() / 8)?;
        self.starts.clear();
        self.starts.reserve(text.len().div_ceil(STRETCH));
        self.brackets.clear();
        let roots = dispatch!(level, simd => self.check(simd, text, meter))?;
        let is_one_value = roots == 1
            && self.brackets.last().is_some_and(|end| (end.at + 1, end.depth) == (last, 0));
        if is_one_value { Ok(()) } else { Err(Doubt::NotSure) }
    }

    /// Returns how many containers ended at the top.
    #[inline(always)] // For the instruction set.
    fn check<S: Simd>(&mut self, simd: S, text: &[u8], meter: &Meter) -> Result<u32, Doubt> {
        let Scratch { planes, tokens, places } = &mut **self.scratch.get_or_insert_default();
        let (mut lexer, mut syntax, mut nesting) =
            (Lexer::new(simd), Syntax::new(simd), Nesting::default());
        for (base, chunk) in (0..).step_by(CHUNK).zip(text.chunks(CHUNK)) {
            let stretches = chunk.len().div_ceil(STRETCH);
            let (planes, tokens) = (&mut planes[..stretches], &mut tokens[..stretches]);
            classify_chunk(simd, chunk, planes);

            let mut faults = Bits::repeat(simd, 0);
            for (planes, tokens) in planes.iter().zip(&mut *tokens) {
                faults = faults | lexer.split(planes, tokens);
                self.starts.push(tokens.starts);
            }

            let spelled = unpack::<2>(tokens, |tokens| &tokens.spelled, places);
            meter.charge_call(price::SPELLING * spelled.len() as u64)?;
            let mut is_valid =
                spelled.iter().all(|place| is_spelled_right(text, base + usize::from(*place)));

            let brackets = unpack::<4>(tokens, |tokens| &tokens.brackets, places);
            meter.charge_call(price::BRACKET * brackets.len() as u64)?;
            // Twice, for the copy that growing makes.
            meter.memory.hold(2 * size_of::<Bracket>() * brackets.len())?;
            let mut switches = [[0; 8]; CHUNK / STRETCH];
            is_valid &= nesting.follow(
                chunk,
                base,
                brackets,
                switches.as_flattened_mut(),
                &mut self.brackets,
            );

            for (tokens, switches) in tokens.iter().zip(&switches) {
                faults = faults | syntax.check(tokens, switches);
            }
            if faults.any() || !is_valid {
                return Err(Doubt::NotSure);
            }
        }
        self.has_escaped_keys = syntax.escaped_keys.any();
        Ok(nesting.roots)
    }
}

#[inline(always)] // For the instruction set.
fn classify_chunk<S: Simd>(simd: S, chunk: &[u8], planes: &mut [Planes]) {
    let (whole, rest) = chunk.as_chunks::<STRETCH>();
    for (stretch, planes) in whole.iter().zip(&mut *planes) {
        for (position, block) in stretch.as_chunks().0.iter().enumerate() {
            classify(simd, block, planes, position);
        }
    }
    if let Some(planes) = planes.get_mut(whole.len()) {
        *planes = Planes::default();
        let ((blocks, rest), mut last) = (rest.as_chunks(), [b' '; 64]);
        last[..rest.len()].copy_from_slice(rest);
        for (position, block) in blocks.iter().chain([&last]).enumerate() {
            classify(simd, block, planes, position);
        }
    }
}

/// The places in a chunk of the bits that `pick` gives. It takes `USUAL` from each word whether it has them or
/// not, as a branch on each would be mispredicted.
#[inline(always)] // Likewise.
fn unpack<'p, const USUAL: usize>(
    tokens: &[Tokens],
    pick: impl Fn(&Tokens) -> &Words,
    places: &'p mut [u16; CHUNK + 64],
) -> &'p [u16] {
    let mut len = 0;
    for (first, tokens) in (0..).step_by(STRETCH).zip(tokens) {
        if pick(tokens).iter().fold(0, |all, word| all | word) == 0 {
            continue;
        }
        for (block, mut word) in (first..).step_by(64).zip(*pick(tokens)) {
            let slots = &mut places[len % CHUNK..][..64];
            len += word.count_ones() as usize;
            for slots in slots.as_chunks_mut::<USUAL>().0 {
                for slot in slots {
                    *slot = block + word.trailing_zeros() as u16;
                    word &= word.wrapping_sub(1);
                }
                if word == 0 {
                    break;
                }
            }
        }
    }
    &places[..len]
}

/// The containers that are open.
#[derive(Clone, Copy, Default)]
struct Nesting {
    /// A bit for each, the innermost lowest, which is set for an object. Deeper text is left to the parser.
    objects: u64,
    depth: u32,
    roots: u32,
}

impl Nesting {
    /// Tells whether the brackets at `places` pair up so far. It has no branch that depends on them.
    #[inline(always)] // Likewise.
    fn follow(
        &mut self,
        chunk: &[u8],
        base: usize,
        places: &[u16],
        switches: &mut [u64],
        all: &mut Vec<Bracket>,
    ) -> bool {
        let (Self { mut objects, mut depth, mut roots }, mut faults, mut depths) = (*self, 0, 0);
        let known = all.len();
        all.resize(known + places.len(), Bracket::default());
        for (place, bracket) in places.iter().zip(&mut all[known..]) {
            let place = usize::from(*place) % CHUNK;
            let (is_open, is_brace) =
                (u64::from(chunk[place] >> 1 & 1), u64::from(chunk[place] >> 5 & 1));
            let before = objects;
            objects = std::hint::select_unpredictable(
                is_open == 1,
                objects << 1 | is_brace,
                objects >> 1,
            );
            faults |= (before ^ is_brace) & !is_open;
            switches[place / 64] |= ((before ^ objects) & 1) << (place % 64);
            depth = depth.wrapping_add(2 * is_open as u32).wrapping_sub(1);
            depths |= depth;
            roots += u32::from(depth == 0);
            *bracket = Bracket { at: (base + place) as u32, depth };
        }
        *self = Self { objects, depth, roots };
        faults & 1 == 0 && depths < u64::BITS
    }
}

/// Whether the word, exponent or escape at `at` is a proper one. The byte before tells which it is.
#[inline(always)] // Likewise.
fn is_spelled_right(text: &[u8], at: usize) -> bool {
    let Some(&[before, ref next @ ..]) =
        text.get(at.wrapping_sub(1)..).and_then(<[u8]>::first_chunk::<8>)
    else {
        return is_spelled_right_slowly(text, at);
    };
    let starts = |word: &[u8]| next.starts_with(word);
    // The commonest, without a branch on which it is.
    let is_word = starts(b"true,") | starts(b"null,") | starts(b"false,");
    (is_word & !matches!(before, b'-' | b'0'..=b'9')) | (before == b'\\') & (next[0] == b'n')
        || is_spelled_right_slowly(text, at)
}

fn is_spelled_right_slowly(text: &[u8], at: usize) -> bool {
    let ends = |rest: &[u8]| rest.first().is_some_and(|byte| b",]} \n\r\t".contains(byte));
    match (text[..at].last(), &text[at..]) {
        (Some(b'\\'), [b'u', digits @ ..]) => {
            digits.first_chunk::<4>().is_some_and(|hex| hex.iter().all(u8::is_ascii_hexdigit))
        }
        (Some(b'\\'), [letter, ..]) => b"/bfnrt".contains(letter),
        (Some(b'0'..=b'9'), [b'e' | b'E', b'+' | b'-', rest @ ..] | [b'e' | b'E', rest @ ..]) => {
            // A longer exponent is left to the parser.
            let digits = rest.iter().take(8).take_while(|byte| byte.is_ascii_digit()).count();
            digits > 0 && ends(&rest[digits..])
        }
        (Some(b'0'..=b'9'), _) => false,
        (before, rest) => {
            let (word, after) = rest
                .split_at(rest.iter().take(9).take_while(|byte| repair::is_word(**byte)).count());
            ends(after)
                && (matches!(word, b"true" | b"false" | b"null") && before != Some(&b'-')
                    || repair::meaning(word).is_some())
        }
    }
}
