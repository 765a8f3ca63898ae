//! The reader's side of a router: one message against one version of the bindings.

use super::entry::{Census, Entry};
use super::routing::Routing;
use crate::index::Index;
use crate::message::Message;
use crate::message::content::{Content, with_parts};
use crate::message::demand::Demand;
use crate::meter::{Budget, Pause, unless_paused};
use crate::router::audience::Audience;

/// One version of a router's bindings.
pub struct Snapshot<T> {
    filters: Index<Entry<T>>,
    fault_filters: Index<Entry<T>>,
    /// What all the filters read of a body.
    pub(super) demand: Demand,
    pub(super) census: Census,
    audiences: bool,
    closed: bool,
}

impl<T> Clone for Snapshot<T> {
    fn clone(&self) -> Self {
        Self {
            filters: self.filters.clone(),
            fault_filters: self.fault_filters.clone(),
            demand: self.demand.clone(),
            ..*self
        }
    }
}

impl<T> Snapshot<T> {
    pub(super) fn new(audiences: bool) -> Self {
        Self {
            filters: Index::new(),
            fault_filters: Index::new(),
            demand: Demand::default(),
            census: Census::default(),
            audiences,
            closed: false,
        }
    }

    pub(super) fn closed() -> Self {
        Self { closed: true, ..Self::new(false) }
    }

    pub(super) fn index_mut(&mut self, faults: bool) -> &mut Index<Entry<T>> {
        if faults { &mut self.fault_filters } else { &mut self.filters }
    }

    pub(super) fn index_bytes(&self) -> usize {
        self.filters.bytes() + self.fault_filters.bytes() + self.demand.heap_bytes()
    }

    /// Whether the router was closed. Its bindings may live on in another.
    pub fn is_closed(&self) -> bool {
        self.closed
    }

    /// Whether audiences narrow delivery.
    pub fn has_audiences(&self) -> bool {
        self.audiences
    }

    /// Counts of the bindings.
    pub fn census(&self) -> Census {
        self.census
    }

    /// Whether nothing at all is left in the index.
    pub fn is_empty(&self) -> bool {
        self.filters.is_empty()
            && self.fault_filters.is_empty()
            && self.demand.is_empty()
            && self.census == Census::default()
    }

    /// Finds the bindings that a message matches.
    ///
    /// # Errors
    /// If the slice is too small, or the host ends the call.
    pub fn route(&self, message: &dyn Message, budget: Budget) -> Result<Routing<'_, T>, Pause> {
        with_parts(message, Some(&self.demand), budget, |content| {
            let audience = self.audience(content)?;
            let mut routing = self.route_content(content, &audience)?;
            (routing.work, routing.bad_time) =
                (content.meter().work(), content.meter().bad_time.get());
            if let Audience::Nobody(refusal) = audience {
                routing.bad_audience = Some(refusal);
            }
            Ok(routing)
        })
    }

    pub(crate) fn audience(&self, content: &mut Content<'_>) -> Result<Audience, Pause> {
        if self.audiences { Audience::of(content) } else { Ok(Audience::Everybody) }
    }

    pub(crate) fn route_content(
        &self,
        content: &mut Content<'_>,
        audience: &Audience,
    ) -> Result<Routing<'_, T>, Pause> {
        let mut routing = Routing::new(self.census.invalid > 0);
        routing.judge(&self.filters, content, audience)?;
        routing.rank();
        if !self.fault_filters.is_empty() {
            routing.unreadable = unless_paused(content.body())?.is_err();
            let has_custom = routing.matched.iter().any(|binding| binding.custom.is_some());
            if routing.is_fault(has_custom) {
                let (is_certain, ordinary) = (routing.is_fault(false), routing.matched.len());
                routing.judge(&self.fault_filters, content, audience)?;
                if !is_certain {
                    routing.standby = routing.matched.drain(ordinary..).collect();
                }
            }
        }
        routing.unreadable = content.proved_unreadable();
        Ok(routing)
    }
}
