//! The engine of RabbitMQ's `json` exchange: it compiles filters, and matches messages against one
//! of them or against an index of many.
//!
//! A consumer can apply the very filter that a binding has:
//!
//! ```
//! use json_filter::{Filter, Language, Publication};
//!
//! let filter = Filter::compile(Language::Json, r#"{"order.total": {"$gte": 100}}"#)?;
//!
//! assert_eq!(filter.matches(&Publication::new(r#"{"order": {"total": 120.5}}"#)), Ok(true));
//! assert_eq!(filter.matches(&Publication::new(r#"{"order": {"total": 20}}"#)), Ok(false));
//! assert!(filter.matches(&Publication::new("not JSON")).is_err());
//! # Ok::<(), json_filter::Refusal>(())
//! ```
//!
//! A [`Router`] holds any number of them, and reads each message once:
//!
//! ```
//! use json_filter::{Budget, Filter, Language, Publication, Router};
//!
//! let router = Router::new(false);
//! router.update(|batch| {
//!     for (id, kind) in [(1, "email"), (2, "phone")] {
//!         let filter = Filter::compile(Language::Jmespath, &format!("contactType == '{kind}'"));
//!         batch.bind(id, kind, (), filter.map(Into::into));
//!     }
//! });
//!
//! let snapshot = router.snapshot();
//! let routing = snapshot.route(&Publication::new(r#"{"contactType": "phone"}"#), Budget::default());
//! assert_eq!(routing.unwrap().matched[0].destination, "phone");
//! ```

#![warn(missing_docs)]

mod explain;
mod filter;
mod index;
mod interner;
mod languages;
pub mod limits;
mod maps;
mod message;
mod meter;
mod router;
mod value;

pub use explain::{
    Explanation, Finding, Outcome, Question, Reason, Row, Warning, diagnose, diagnose_within,
    printable,
};
pub use filter::subscription::{ARGUMENT_PREFIX, Custom, Subscription, has_audiences, holds_json};
pub use filter::{Filter, Reads, filters_compiled};
pub use languages::Language;
pub use languages::jmespath::search;
pub use languages::refusal::Refusal;
pub use message::body::{Unreadable, syntax_error};
pub use message::{Body, Headers, Message, PROPERTIES, Publication, Workspace};
pub use meter::footprint::filter_memory;
pub use meter::{Budget, Host, Pause, Stop};
pub use router::binding::Binding;
pub use router::{Batch, Census, Listed, Router, Routing, Snapshot, Status, Trouble};
pub use value::{Array, Literal, Number, Object, Tape, Value};
