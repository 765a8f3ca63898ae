//! Checks a whole JSON body without building it, and cuts out the parts that filters read, for the parser.
//!
//! It can only say "valid, and here are the parts" or "not sure". It accepts nothing that the parser and its
//! repairs do not. It does not look at UTF-8, since a stray byte makes no body unreadable.

mod bits;
mod classes;
mod cut;
mod grammar;
mod outline;

use super::repair;
use crate::message::demand::Demand;
use crate::meter::{Meter, Stop};
use cut::Excerpt;
use fearless_simd::Level;
use outline::Outline;
use simd_json::Node;

/// Why there is no excerpt.
enum Doubt {
    NotSure,
    Stopped(Stop),
}

impl From<Stop> for Doubt {
    fn from(stop: Stop) -> Self {
        Self::Stopped(stop)
    }
}

/// The memory that skimming reuses.
pub(super) struct Skim {
    level: Level,
    outline: Outline,
    excerpt: Excerpt,
}

impl Default for Skim {
    fn default() -> Self {
        Self { level: Level::new(), outline: Outline::default(), excerpt: Excerpt::default() }
    }
}

impl Skim {
    /// JSON text that has all that `demand` reads of `body`, unless it is not sure.
    pub fn excerpt(
        &mut self,
        body: &[u8],
        demand: &Demand,
        meter: &Meter,
    ) -> Result<Option<&[u8]>, Stop> {
        let text = repair::unpadded(body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body));
        if !matches!(text.trim_ascii_start().first(), Some(b'{' | b'[')) {
            return Ok(None);
        }
        #[cfg(debug_assertions)]
        compare_instruction_sets(text);
        let held_before = meter.memory.held();
        let is_sure = match self.outline.draw(self.level, text, meter) {
            Ok(()) => self.excerpt.cut(text, &self.outline, demand, meter).map(|()| true)?,
            Err(Doubt::NotSure) => false,
            Err(Doubt::Stopped(stop)) => return Err(stop),
        };
        // The worst case was held.
        meter.memory.release((meter.memory.held() - held_before).saturating_sub(self.bytes()))?;
        Ok(is_sure.then_some(&self.excerpt.text))
    }

    /// Gives each object of the parsed excerpt the number of members that it has in the body. A binding is
    /// charged by that, and its verdict must not depend on what others read.
    pub fn restore_sizes(&mut self, nodes: &mut [Node<'_>]) {
        self.excerpt.thinned.sort_unstable_by_key(|object| object.container);
        let is_container =
            |node: &&mut Node| matches!(node, Node::Object { .. } | Node::Array { .. });
        let (mut containers, mut passed) = (nodes.iter_mut().filter(is_container), 0);
        for object in &self.excerpt.thinned {
            if let Some(Node::Object { len, .. }) =
                containers.nth((object.container - passed) as usize)
            {
                *len = object.members as usize;
            }
            passed = object.container + 1;
        }
    }

    pub fn bytes(&self) -> usize {
        self.outline.bytes() + self.excerpt.bytes()
    }
}

/// So that each test and fuzz target covers all those that the machine has.
#[cfg(debug_assertions)]
fn compare_instruction_sets(text: &[u8]) {
    let draw = |level| {
        let mut outline = Outline::default();
        let drawn = outline.draw(level, text, &Meter::new(crate::meter::Budget::default()));
        drawn.ok().map(|()| (outline.starts, outline.brackets, outline.has_escaped_keys))
    };
    let best = Level::new();
    #[cfg(target_arch = "x86_64")]
    let others = [
        best.as_avx2().map(Level::Avx2),
        best.as_sse4_2().map(Level::Sse4_2),
        best.as_sse2().map(Level::Sse2),
    ];
    #[cfg(not(target_arch = "x86_64"))]
    let others = [None; 0];
    // Their memory is not counted, and longer text has nothing new.
    if text.len() < 20_000 {
        others
            .into_iter()
            .flatten()
            .for_each(|other| assert!(draw(other) == draw(best), "{other:?} differs"));
    }
}
