//! One message as the filters see it. Each part is read, and each field found, at most once.

use super::body::{BodyError, Unreadable};
use super::demand::Demand;
use super::lazy_body::{LazyBody, with_body};
use super::path::{Field, Path, Root};
use super::{Headers, Message, Workspace};
use crate::interner::{Id, Interned};
use crate::meter::{Budget, Meter, Stop, price};
use crate::value::{Lookup, Value};
use foldhash::HashMap;
use smallvec::SmallVec;

/// Fields are found by a linear search until there are this many.
const FEW_FIELDS: usize = 8;
/// Values reached through arrays that one message keeps over all of its fields, if its body has
/// fewer. Only paths that lead to the same values by different ways can reach more than it has.
const KEPT_VALUES: usize = 256 * 1024;

struct Found<'m> {
    /// None if the field is too large to keep. The next one then takes its position.
    path: Option<Id<Path>>,
    field: Field<'m>,
    cost: u64,
}

pub(crate) struct Content<'m> {
    message: &'m dyn Message,
    workspace: Workspace<'m>,
    body: &'m dyn LazyBody,
    body_error: Option<BodyError<'m>>,
    /// Whether a test wanted the body after it had proved unreadable.
    missed_body: bool,
    lookup: Lookup<'m>,
    /// By `Root`.
    roots: [Option<Value<'m>>; Root::COUNT],
    headers: Option<Headers<'m>>,
    fields: SmallVec<Found<'m>, FEW_FIELDS>,
    /// Into `fields`, once there are many.
    positions: Option<HashMap<Id<Path>, usize>>,
    kept_values: usize,
}

/// Runs `job` on a message, which may read any of it.
pub(crate) fn with_content<R>(
    message: &dyn Message,
    budget: Budget,
    job: impl FnOnce(&mut Content<'_>) -> R,
) -> R {
    with_parts(message, None, budget, job)
}

/// The same for a `job` that reads no more of the body than `demand`, if there is one.
#[inline] // For the router, which is compiled in its user's crate.
pub(crate) fn with_parts<R>(
    message: &dyn Message,
    demand: Option<&Demand>,
    budget: Budget,
    job: impl FnOnce(&mut Content<'_>) -> R,
) -> R {
    let meter = Meter::new(budget);
    with_body(message, demand, &meter, |body, workspace| {
        job(&mut Content {
            message,
            workspace,
            body,
            body_error: None,
            missed_body: false,
            lookup: Lookup::new(&meter),
            roots: [None; Root::COUNT],
            headers: None,
            fields: SmallVec::new(),
            positions: None,
            kept_values: 0,
        })
    })
}

impl<'m> Content<'m> {
    #[inline] // For the router, which is compiled in its user's crate.
    pub fn meter(&self) -> &'m Meter<'m> {
        self.workspace.meter
    }

    pub fn lookup(&self) -> &Lookup<'m> {
        &self.lookup
    }

    pub fn body(&mut self) -> Result<Value<'m>, Stop> {
        self.root(Root::Body).copied()
    }

    /// Whether the body was needed and could not be read.
    pub fn proved_unreadable(&self) -> bool {
        self.missed_body
    }

    /// Whether the body can be read. Unlike [`Content::body`], this is no need of it.
    pub fn try_body(&mut self, root: Root) -> Result<bool, Stop> {
        if self.roots[root as usize].is_none() {
            self.read(root)?;
        }
        Ok(self.roots[root as usize].is_some())
    }

    /// Why the body, once it was needed, could not be read. This may parse it again.
    pub fn unreadable(&self) -> Option<Unreadable> {
        self.body_error.filter(|_| self.missed_body).map(BodyError::describe)
    }

    pub fn headers(&mut self) -> Result<Headers<'m>, Stop> {
        match self.headers {
            Some(headers) => Ok(headers),
            None => {
                let headers = self.meter().reading(|| self.message.headers(self.workspace))?;
                Ok(*self.headers.insert(headers))
            }
        }
    }

    pub fn header(&mut self, name: &str) -> Result<Option<Value<'m>>, Stop> {
        let headers = self.headers()?;
        headers.check_depth(name, self.meter())?;
        self.lookup.get(headers.table, name)
    }

    #[inline] // For the router, which is compiled in its user's crate.
    pub fn root(&mut self, root: Root) -> Result<&Value<'m>, Stop> {
        if self.roots[root as usize].is_none() {
            self.read(root)?;
            self.missed_body |= self.roots[root as usize].is_none();
        }
        self.roots[root as usize].as_ref().ok_or(Stop::Unreadable)
    }

    fn read(&mut self, root: Root) -> Result<(), Stop> {
        self.roots[root as usize] = match root {
            Root::Headers => Some(Value::Object(self.headers()?.table)),
            Root::Properties => {
                Some(self.meter().reading(|| self.message.properties(self.workspace))?)
            }
            Root::RoutingKey => {
                Some(Value::String(self.workspace.text(self.message.routing_key())))
            }
            Root::Nested => unreachable!("it is no part of a message"),
            Root::Body => match self.meter().reading(|| self.body.read()) {
                Ok(tape) => {
                    self.lookup = Lookup::on(tape, self.meter());
                    Some(tape.value())
                }
                Err(BodyError::Stopped(stop)) => return Err(stop),
                Err(error) => {
                    self.body_error = Some(error);
                    None
                }
            },
        };
        Ok(())
    }

    /// What `path` reaches, and the means to go on from there.
    #[inline(always)] // Keeps values in registers.
    pub fn field(&mut self, path: &Interned<Path>) -> Result<(&Field<'m>, &Lookup<'m>), Stop> {
        let known = match &self.positions {
            None => self.fields.iter().position(|found| found.path == Some(path.id())),
            Some(positions) => positions.get(&path.id()).copied(),
        };
        let position = match known {
            Some(position) => {
                self.meter().charge_binding(self.fields[position].cost).map(|()| position)?
            }
            None => self.find(path)?,
        };
        Ok((&self.fields[position].field, &self.lookup))
    }

    /// Adds a field, and returns its position.
    fn find(&mut self, path: &Interned<Path>) -> Result<usize, Stop> {
        let meter = self.meter();
        let allowance = meter.allowance_left();
        self.root(path.root)?;
        if path.root == Root::Headers {
            for name in path.keys.first().map(|key| &key.name).into_iter().chain(&path.whole) {
                self.headers()?.check_depth(name, meter)?;
            }
        }
        if self.fields.last().is_none_or(|last| last.path.is_some()) {
            self.fields.push(const { Found { path: None, cost: 0, field: Field::Missing } });
        }
        let position = self.fields.len() - 1;
        // Filled in place: moving a field stalls the processor.
        let (found, start) = (&mut self.fields[position], &self.roots[path.root as usize]);
        found.field = Field::Missing;
        path.reach_into(start.as_ref().ok_or(Stop::Unreadable)?, &self.lookup, &mut found.field)?;
        if let Field::Many { values, .. } = &found.field {
            if self.kept_values + values.len() > KEPT_VALUES.max(self.lookup.nodes()) {
                return Ok(position);
            }
            meter.memory.hold(size_of_val(&values[..]))?;
            self.kept_values += values.len();
        }
        (found.path, found.cost) = (Some(path.id()), allowance - meter.allowance_left());
        if position >= FEW_FIELDS {
            meter.charge_call(price::KEEP_FIELD)?;
            let earlier = || self.fields.iter().filter_map(|found| found.path).zip(0..).collect();
            self.positions.get_or_insert_with(earlier).insert(path.id(), position);
        }
        Ok(position)
    }
}
