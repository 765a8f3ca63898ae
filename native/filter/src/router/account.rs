//! A router's memory, apart from its index, which counts its own.

use super::binding::Binding;
use super::entry::Entry;
use crate::filter::Filter;
use crate::message::demand::Demand;
use crate::meter::footprint::{Footprint, block, shared_block, table_slot, text};
use foldhash::HashMap;
use std::collections::hash_map;
use std::num::NonZeroU64;
use std::sync::Arc;

#[derive(Default)]
pub(super) struct Account {
    own_bytes: usize,
    /// Of what is interned. The process counts that once, however many routers use it.
    shared_bytes: usize,
    uses: HashMap<NonZeroU64, usize>,
    footprint: Footprint,
}

impl Account {
    pub fn add_entry<T>(&mut self, filter: &Filter) {
        self.own_bytes += entry_bytes::<T>();
        self.shared_bytes += filter.compiled.share().bytes;
        filter.compiled.each_share(|share| {
            let uses = self.uses.entry(share.id).or_default();
            self.shared_bytes += if *uses == 0 { share.bytes } else { 0 };
            *uses += 1;
        });
    }

    pub fn remove_entry<T>(&mut self, filter: &Filter) {
        self.own_bytes -= entry_bytes::<T>();
        self.shared_bytes -= filter.compiled.share().bytes;
        filter.compiled.each_share(|share| match self.uses.entry(share.id) {
            hash_map::Entry::Occupied(uses) if *uses.get() == 1 => {
                uses.remove();
                self.shared_bytes -= share.bytes;
            }
            uses => _ = uses.and_modify(|uses| *uses -= 1),
        });
        if self.uses.len() < self.uses.capacity() / 8 {
            self.uses.shrink_to_fit();
        }
    }

    pub fn add_binding<T>(&mut self, binding: &Binding<T>) {
        self.own_bytes += binding_bytes(binding);
    }

    pub fn remove_binding<T>(&mut self, binding: &Binding<T>) {
        self.own_bytes -= binding_bytes(binding);
    }

    /// Tells the process what the router takes now, and returns that with what it shares.
    pub fn total(&mut self, index_bytes: usize) -> usize {
        let uses = self.uses.len() * table_slot::<(NonZeroU64, usize)>();
        self.footprint = Footprint::new(self.own_bytes + index_bytes + uses);
        self.footprint.bytes() + self.shared_bytes
    }
}

impl Filter {
    /// Roughly the most that binding it adds to a router, besides the filter itself.
    pub fn index_bytes(&self) -> usize {
        const OF_KEY: usize = 200;
        let mut bytes = entry_bytes::<()>() + self.compiled.sequences.keys().len() * OF_KEY;
        self.each_read(|keys, _| bytes += Demand::path_bytes(keys.len()));
        bytes
    }
}

fn entry_bytes<T>() -> usize {
    shared_block(size_of::<Entry<T>>()) + table_slot::<Arc<Entry<T>>>()
}

fn binding_bytes<T>(Binding { destination, custom, labels, .. }: &Binding<T>) -> usize {
    let custom = custom.as_ref().map_or(0, |custom| {
        block(size_of_val(&**custom)) + block(custom.name.len()) + block(custom.args.len())
    });
    let labels =
        labels.as_ref().map_or(0, |labels| block(size_of_val(&**labels)) + labels.heap_bytes());
    // The catalog finds it by its id, and so does its entry.
    shared_block(size_of::<Binding<T>>())
        + table_slot::<[u64; 2]>() * 2
        + text(destination)
        + custom
        + labels
}
