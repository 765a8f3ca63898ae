//! Searches an NFA by keeping the set of states that the text so far leads to. It is the slow way,
//! but takes any text, and its cost is counted as it goes.

use super::Spend;
use crate::meter::{Verdict, price};
use regex_automata::nfa::thompson::{NFA, State};

/// Steps are paid for once there are this many.
const BATCH: u64 = 1024;

pub(super) fn search(nfa: &NFA, text: &str, spend: Spend) -> Verdict {
    spend(price::search_room(nfa.states().len()))?;
    let (text, start) = (text.as_bytes(), nfa.start_anchored());
    // For each state, the position at which it was last visited.
    let mut visited = vec![usize::MAX; nfa.states().len()];
    let (mut current, mut next, mut steps) = (Vec::new(), Vec::new(), 0);
    for at in 0..=text.len() {
        let byte = text.get(at).copied();
        // A match starts at a character.
        if at == 0 || !nfa.is_always_start_anchored() && byte.is_none_or(|byte| byte & 0xc0 != 0x80)
        {
            current.push(start);
        } else if current.is_empty() && nfa.is_always_start_anchored() {
            break;
        }
        while let Some(id) = current.pop() {
            steps += 1;
            if std::mem::replace(&mut visited[id.as_usize()], at) == at {
                continue;
            }
            match nfa.state(id) {
                State::Match { .. } => return Ok(true),
                State::ByteRange { trans } => {
                    next.extend(byte.filter(|byte| trans.matches_byte(*byte)).map(|_| trans.next))
                }
                State::Sparse(ranges) => {
                    next.extend(byte.and_then(|byte| ranges.matches_byte(byte)))
                }
                State::Dense(table) => next.extend(byte.and_then(|byte| table.matches_byte(byte))),
                State::Union { alternates } => current.extend_from_slice(alternates),
                State::BinaryUnion { alt1, alt2 } => current.extend([alt1, alt2]),
                State::Capture { next, .. } => current.push(*next),
                State::Look { look, next } => {
                    steps += price::BOUNDARY_STEPS;
                    current.extend(nfa.look_matcher().matches(*look, text, at).then_some(*next));
                }
                State::Fail => {}
            }
        }
        std::mem::swap(&mut current, &mut next);
        if steps >= BATCH {
            spend(price::nfa_steps(std::mem::take(&mut steps)))?;
        }
    }
    spend(price::nfa_steps(steps)).map(|()| false)
}
