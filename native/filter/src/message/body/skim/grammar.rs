//! The rules of JSON that bits can check, a stretch at a time. What is left, the nesting and the
//! spelling of words, exponents and escapes, is marked for `outline` to check one by one.

use super::bits::{Bits, Words};
use super::classes::{Class, Classes, Planes};
use fearless_simd::Simd;

/// What is known of a stretch once its tokens are found.
#[derive(Clone, Copy, Default)]
pub(super) struct Tokens {
    /// The first byte of each token.
    pub starts: Words,
    /// The tokens that need to be read: the start of a word, an exponent, or a letter that is escaped.
    pub spelled: Words,
    pub brackets: Words,
    strings: Words,
    backslashes: Words,
    opens: Words,
    colons: Words,
    commas: Words,
}

/// Splits text into tokens, and checks strings and numbers. It holds what runs on from one stretch to the next.
pub(super) struct Lexer<S: Simd> {
    simd: S,
    earlier: [Bits<S>; 6],
    carries: [u64; 4],
}

impl<S: Simd> Lexer<S> {
    #[inline(always)] // For the instruction set.
    pub fn new(simd: S) -> Self {
        Self { simd, earlier: [Bits::repeat(simd, 0); _], carries: [0; _] }
    }

    /// Returns where the stretch breaks a rule.
    #[inline(always)] // Likewise.
    pub fn split(&mut self, planes: &Planes, tokens: &mut Tokens) -> Bits<S> {
        let classes = Classes::load(self.simd, planes);
        let [backslashes, odd_runs, atoms, signs, zeros, dots] = &mut self.earlier;
        let [in_run, in_string, in_whole, in_fraction] = &mut self.carries;

        // In a run of backslashes each second one escapes, so it matters whether the run starts on an odd byte.
        let (backslash, even) =
            (classes.of(Class::Backslash), Bits::repeat(self.simd, 0x5555_5555_5555_5555));
        let follows = backslash.next(backslashes);
        let escaped = follows
            & (even ^ (backslash & !follows & !even).plus(backslash, in_run).next(odd_runs));

        let any_quote = classes.of(Class::Quote);
        let quote = any_quote & !escaped;
        let string = quote.spans(in_string);
        let outside = !(string | quote);
        let mut faults = classes.of(Class::Control) | string & classes.of(Class::Break);

        let open = classes.of(Class::Open) & outside;
        let bracket = open | classes.of(Class::Close) & outside;
        let (colon, comma) =
            (classes.of(Class::Colon) & outside, classes.of(Class::Comma) & outside);
        // An atom is a number or a word, or anything else that does not belong.
        let atom = outside
            & !(classes.of(Class::Space) | classes.of(Class::Break) | bracket | colon | comma);
        let atom_start = atom & !atom.next(atoms);

        let (zero, minus, dot) =
            (classes.of(Class::Zero), classes.of(Class::Minus), classes.of(Class::Dot));
        let digit = zero | classes.of(Class::OtherDigit);
        let first = atom_start & digit | (atom_start & minus).next(signs);
        let after_whole = first.past(digit, in_whole);
        let fraction = (after_whole & dot).next(dots);
        let after_number = after_whole & !dot | fraction.past(digit, in_fraction);
        // A word after a minus is checked with the others.
        faults = faults
            | (first & !classes.of(Class::Other) | fraction) & !digit
            | (first & zero).next(zeros) & digit;

        let strings = quote & string;
        *tokens = Tokens {
            starts: (strings | atom_start | bracket | colon | comma).words(),
            spelled: (atom_start & !(digit | minus)
                | after_number & atom
                | escaped & !(any_quote | backslash))
                .words(),
            brackets: bracket.words(),
            strings: strings.words(),
            backslashes: backslash.words(),
            opens: open.words(),
            colons: colon.words(),
            commas: comma.words(),
        };
        faults
    }
}

/// Checks each token against the one before it.
pub(super) struct Syntax<S: Simd> {
    simd: S,
    earlier: [Bits<S>; 3],
    carries: [u64; 4],
    /// Has a bit if some key has a backslash.
    pub escaped_keys: Bits<S>,
}

impl<S: Simd> Syntax<S> {
    #[inline(always)] // For the instruction set.
    pub fn new(simd: S) -> Self {
        // The text starts with a value, as if after a colon.
        Self {
            simd,
            earlier: [Bits::repeat(simd, 0); _],
            carries: [0, 0, 1, 0],
            escaped_keys: Bits::repeat(simd, 0),
        }
    }

    /// `switches` are the brackets at which the innermost container changes between an object and anything
    /// else. Returns where the stretch breaks a rule.
    #[inline(always)] // Likewise.
    pub fn check(&mut self, tokens: &Tokens, switches: &Words) -> Bits<S> {
        let simd = self.simd;
        let [before_items, before_values, keys] = &mut self.earlier;
        let [in_object, to_item, to_value, to_colon] = &mut self.carries;
        let (start, open) = (Bits::load(simd, &tokens.starts), Bits::load(simd, &tokens.opens));
        let (colon, comma) = (Bits::load(simd, &tokens.colons), Bits::load(simd, &tokens.commas));
        let (close, switch) =
            (Bits::load(simd, &tokens.brackets) & !open, Bits::load(simd, switches));

        // A bracket itself is still in the container that was the innermost before it.
        let object = switch.spans(in_object) ^ switch;
        let item = (open | comma).next(before_items).past(!start, to_item);
        let value = (colon | comma).next(before_values).past(!start, to_value);
        let key = item & object & !close;
        // The sum has a hole from each key to the next token.
        let without_keys = key.next(keys).plus(!start, to_colon);
        let after_key = without_keys & start;
        self.escaped_keys =
            self.escaped_keys | Bits::load(simd, &tokens.backslashes) & !without_keys;
        let after_value = start & !(item | value | after_key);
        key & !Bits::load(simd, &tokens.strings)
            | after_key ^ colon
            | value & close
            | (item | value) & comma
            | after_value & !(comma | close)
    }
}
