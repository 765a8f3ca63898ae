//! The NIFs on the message path.

use crate::amqp::AmqpMessage;
use crate::bind::REFUSAL_BYTES;
use crate::history::{Cause, now};
use crate::job::{Answer, Job};
use crate::{BindingResource, Payload, RouterResource, UNITS_PER_MS, atoms};
use json_filter::{Binding, Budget, Pause, Routing, Trouble};
use rustler::types::tuple::make_tuple;
use rustler::{Atom, Encoder, Env, NewBinary, ResourceArc, Term};
use smallvec::SmallVec;
use std::cell::LazyCell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Acquire;

/// The work that a scheduler does before the message is left to a worker. Units are priced for the
/// worst input, so this stays under the millisecond that a NIF may take.
const SLICE: u64 = 500_000;
const UNITS_PER_PERCENT: u64 = 10_000;
/// A binding that takes this much for one message is named in the log.
const COSTLY: u64 = 5 * UNITS_PER_MS;

#[rustler::nif]
fn route<'a>(
    env: Env<'a>,
    resource: &'a RouterResource,
    vhost: Term<'a>,
    policy: Term<'a>,
    message: AmqpMessage<'a>,
) -> Term<'a> {
    let budget = Budget { slice: SLICE, ..resource.limits(policy) };
    let routed = Call { env, vhost, count: true }.route(resource, &message, budget);
    let (answer, work) = routed.unwrap_or_else(|_| (atoms::long().encode(env), SLICE));
    if work >= UNITS_PER_PERCENT {
        rustler::schedule::consume_timeslice(env, (work / UNITS_PER_PERCENT) as i32);
    }
    answer
}

pub fn route_at_length<'a>(request: Term<'a>, job: &Job<'_>) -> Answer<'a> {
    let (tag, resource, vhost, policy, message): (Atom, &RouterResource, _, _, AmqpMessage) =
        request.decode()?;
    let call = Call { env: request.get_env(), vhost, count: tag == atoms::route() };
    Ok(call.route(resource, &message, job.budget(resource.limits(policy)))?.0)
}

#[rustler::nif]
fn tally(binding: &BindingResource, failed: bool) -> Atom {
    let history = &binding.0.payload.history;
    if failed {
        history.count_error(now(), Cause::Custom)
    } else {
        history.count_match(now())
    }
    atoms::ok()
}

struct Call<'a> {
    env: Env<'a>,
    vhost: Term<'a>,
    /// False when explaining, which must move no counter, and for a message that was counted.
    count: bool,
}

impl<'a> Call<'a> {
    /// The answer, and the work that it took.
    fn route(
        &self,
        resource: &RouterResource,
        message: &AmqpMessage<'_>,
        budget: Budget,
    ) -> Result<(Term<'a>, u64), Pause> {
        let snapshot = resource.router.snapshot();
        if snapshot.is_closed() {
            return Ok((atoms::closed().encode(self.env), 0));
        }
        snapshot.route(message, budget).map(|routing| (self.encode(&routing), routing.work))
    }

    fn encode(&self, routing: &Routing<'_, Payload>) -> Term<'a> {
        let env = self.env;
        let (mut destinations, mut notes) = (Term::list_new_empty(env), Vec::new());
        let (time, mut is_selected) = (LazyCell::new(now), false);
        for binding in &routing.matched {
            if binding.custom.is_some() {
                notes.push((atoms::custom(), self.provisional(binding)).encode(env));
            } else {
                if self.count {
                    binding.payload.history.count_match(*time);
                }
                is_selected |= binding.is_selective;
                destinations = destinations.list_prepend(self.destination(binding));
            }
        }
        if !is_selected && !routing.matched.is_empty() {
            notes.push(atoms::unselected().encode(env));
        }
        notes.extend(
            routing
                .standby
                .iter()
                .map(|binding| (atoms::standby(), self.provisional(binding)).encode(env)),
        );
        for (binding, trouble) in routing.troubled.iter().filter(|_| self.count) {
            binding.payload.history.count_error(*time, (*trouble).into());
        }
        if !routing.troubled.is_empty() {
            let unknown = routing.troubled.iter().filter(|(_, trouble)| *trouble != Trouble::Error);
            notes.push((atoms::errors(), routing.troubled.len(), unknown.count()).encode(env));
        }
        notes.extend(routing.troubled.iter().find_map(|(binding, trouble)| match trouble {
            Trouble::Limit(stop) => {
                Some((atoms::limit(), self.destination(binding), stop.to_string()).encode(env))
            }
            Trouble::Error => None,
        }));
        if self.count {
            routing.count_work();
        }
        if let Some((binding, units @ COSTLY..)) = routing.costliest() {
            notes.push(
                (atoms::costly(), self.destination(binding), units / UNITS_PER_MS).encode(env),
            );
        }
        notes.extend(routing.unreadable.then(|| atoms::unreadable().encode(env)));
        notes.extend(
            routing
                .bad_audience
                .as_ref()
                .map(|bad| (atoms::bad_audience(), bad.brief(REFUSAL_BYTES)).encode(env)),
        );
        notes.extend(routing.bad_time.map(|cause| (atoms::bad_time(), cause).encode(env)));
        let suspects = Self::suspects(routing);
        if !suspects.is_empty() {
            notes.insert(0, (atoms::suspects(), &suspects[..]).encode(env));
        }
        (destinations, notes).encode(env)
    }

    /// The marked bindings that have a part in the routing.
    fn suspects(routing: &Routing<'_, Payload>) -> SmallVec<u64, 4> {
        let troubled = routing.troubled.iter().map(|(binding, _)| binding);
        let involved = routing.matched.iter().chain(&routing.standby).chain(troubled);
        involved
            .filter(|binding| binding.payload.is_suspect.load(Acquire))
            .map(|binding| binding.id)
            .collect()
    }

    /// A `#resource{}`.
    fn destination(&self, binding: &Binding<Payload>) -> Term<'a> {
        let kind = if binding.payload.is_exchange { atoms::exchange() } else { atoms::queue() };
        let name = NewBinary::from_slice(
            self.env,
            binding.payload.raw_name.as_deref().unwrap_or(binding.destination.as_bytes()),
        );
        make_tuple(
            self.env,
            &[atoms::resource().to_term(self.env), self.vhost, kind.to_term(self.env), name.into()],
        )
    }

    fn provisional(&self, binding: &Arc<Binding<Payload>>) -> Term<'a> {
        let custom = match &binding.custom {
            Some(custom) => (&custom.name, &custom.args).encode(self.env),
            None => atoms::none().encode(self.env),
        };
        (
            binding.id,
            self.destination(binding),
            custom,
            ResourceArc::new(BindingResource(binding.clone())),
        )
            .encode(self.env)
    }
}
