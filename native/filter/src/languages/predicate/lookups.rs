//! Whether a message has the keys of one filter, without an index.

use super::keys::{Key, Wanted};
use super::probe::{Probe, Readout};
use super::sequences::Sequences;
use crate::interner::{Id, Interned};
use crate::message::content::Content;
use crate::meter::{Stop, Verdict, price};
use foldhash::{HashMap, HashSet};

/// What probes have read in one message, and the units that each took.
#[derive(Default)]
pub(crate) struct Lookups(Option<HashMap<Id<Probe>, (Readout, u64)>>);

impl Lookups {
    /// False wherever an index may leave the filter out. So it has the allowance of an index's search,
    /// and tries the same probes in the same order.
    pub fn has_keys(&mut self, sequences: &Sequences, content: &mut Content<'_>) -> Verdict {
        let (meter, mut paid) = (content.meter(), HashSet::default());
        meter.start_binding();
        let mut granted = 0;
        'sequences: for number in 0..sequences.count() {
            for key in sequences.sequence(number) {
                meter.charge_call(price::KEY)?;
                match content.root(key.probe.path.root).map(drop).and_then(|()| {
                    let due = price::shared_allowance(meter.body_bytes.get());
                    meter.grant(due - std::mem::replace(&mut granted, due));
                    self.has(key, paid.insert(key.probe.id()), content)
                }) {
                    Ok(true) => {}
                    Ok(false) | Err(Stop::Unreadable) => continue 'sequences,
                    Err(stop) => return Err(stop),
                }
            }
            return Ok(true);
        }
        Ok(false)
    }

    fn has(&mut self, key: &Key, is_unpaid: bool, content: &mut Content<'_>) -> Verdict {
        let readout = self.readout(&key.probe, is_unpaid, content)?;
        Ok(match &key.wanted {
            Wanted::Hash(hash) => readout.hashes.binary_search(hash).is_ok(),
            Wanted::Overlap(wanted) => {
                let next = readout.spans.partition_point(|span| span.high < wanted.low);
                readout.spans.get(next).is_some_and(|span| span.low <= wanted.high)
            }
        })
    }

    fn readout(
        &mut self,
        probe: &Interned<Probe>,
        is_unpaid: bool,
        content: &mut Content<'_>,
    ) -> Result<&Readout, Stop> {
        let (meter, known) = (content.meter(), self.0.get_or_insert_default());
        match known.get(&probe.id()) {
            Some((_, units)) if is_unpaid => meter.charge_binding(*units)?,
            Some(_) => {}
            None => {
                let allowance = meter.allowance_left();
                let (field, lookup) = content.field(&probe.path)?;
                let readout = probe.read(field, lookup)?;
                known.insert(
                    probe.id(),
                    (readout, allowance.saturating_sub(meter.allowance_left())),
                );
            }
        }
        Ok(&known[&probe.id()].0)
    }
}
