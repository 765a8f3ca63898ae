//! What a query reads of its document. A place is the keys that lead to a value, through any arrays.

use super::Expr;
use crate::message::demand::Extent;

type Visit<'v> = dyn FnMut(&[&str], Extent) + 'v;

impl Expr {
    /// Names what decides whether it is true of the value at `place`.
    pub(super) fn test<'e>(&'e self, place: &[&'e str], visit: &mut Visit<'_>) {
        match self {
            Self::Not(inner) => inner.test(place, visit),
            Self::And(parts) | Self::Or(parts) => {
                parts.iter().for_each(|part| part.test(place, visit))
            }
            _ => self.read(place, Extent::Shape, visit),
        }
    }

    fn read<'e>(&'e self, place: &[&'e str], extent: Extent, visit: &mut Visit<'_>) {
        let mut place = place.to_vec();
        if self.follow(&mut place, visit) {
            visit(&place, extent);
        }
    }

    /// Moves `place` to where the result comes from. False if that is computed, from what was named whole.
    fn follow<'e>(&'e self, place: &mut Vec<&'e str>, visit: &mut Visit<'_>) -> bool {
        let operands = match self {
            Self::Current | Self::Index(_) | Self::Slice { .. } | Self::Flatten => return true,
            Self::Field(name) => {
                place.push(name);
                return true;
            }
            Self::Chain(steps) => return steps.iter().all(|step| step.follow(place, visit)),
            Self::Project(each) => return each.follow(place, visit),
            Self::When(parts) => {
                parts[0].test(place, visit);
                return parts[1].follow(place, visit);
            }
            Self::Not(inner) => {
                inner.test(place, visit);
                Vec::new()
            }
            Self::Values => vec![&Self::Current],
            Self::Literal(_) => Vec::new(),
            Self::Hash(members) => members.iter().map(|(_, value)| value).collect(),
            Self::Equals(sides) | Self::Compare(_, sides) => sides.iter().collect(),
            Self::List(parts) | Self::And(parts) | Self::Or(parts) | Self::Call(_, parts) => {
                parts.iter().collect()
            }
        };
        // How often it is computed, if at all, depends on what is there.
        visit(place, Extent::Shape);
        operands.into_iter().for_each(|operand| operand.read(place, Extent::Whole, visit));
        false
    }
}
