//! Gathers DNS messages into lookups, and finds the lookup that a new connection follows from.
//!
//! A *lookup* is one question, however often it is sent. A *resolution* is all the lookups by which a client finds one
//! name: its A and its AAAA, and the misses in the search list before them.

use std::collections::HashMap;

use domain::base::iana::{Rcode, Rtype};

use super::{Message, Response};
use crate::segment::{Address, Endpoint};
use crate::time::{MILLISECOND, Moment, Nanos, SECOND};

/// No resolver library waits longer between two tries: glibc's limit is 30 s.
const GIVEN_UP_AFTER: Nanos = 31 * SECOND;
/// A client that gets an error or a miss asks on within this time.
const ASKS_ON_WITHIN: Nanos = 50 * MILLISECOND;
/// The same message again so soon is the capture's copy, and no retry.
const COPY_WITHIN: Nanos = 5 * MILLISECOND;
/// A client connects within this time of having the address, even if it tries IPv6 first (RFC 8305).
const CONNECTS_WITHIN: Nanos = SECOND;
/// Bounds each of the maps. When one is full, what is old is dropped.
const MAX_REMEMBERED: usize = 1 << 16;

#[derive(Clone, Debug)]
pub struct Lookup {
    pub resolution: u32,
    pub client: Address,
    pub name: String,
    pub kind: Rtype,
    pub first_resolver: Address,
    /// The one that responded, or else the last that was asked.
    pub resolver: Address,
    pub start: Moment,
    pub last_try: Moment,
    pub tries: u32,
    pub response: Option<(Moment, Rcode)>,
    /// The longest that any try went without a response before the next.
    pub longest_timeout: Nanos,
    last_id: u16,
}

impl Lookup {
    fn last_seen(&self) -> Nanos {
        self.response.map_or(self.last_try.time, |(at, _)| at.time.max(self.last_try.time))
    }

    /// Whether a query at this time is another try of it.
    fn goes_on_at(&self, now: Nanos) -> bool {
        let is_waiting = self.response.is_none_or(|(at, _)| at.time < self.last_try.time);
        now - self.last_seen() <= if is_waiting { GIVEN_UP_AFTER } else { ASKS_ON_WITHIN }
    }
}

#[derive(Clone, Copy, Debug)]
struct Resolution {
    id: u32,
    start: Nanos,
    last_seen: Nanos,
    unanswered: u32,
    /// A response has given an address, or may have where it was cut.
    has_address: bool,
    /// When it began, and to which port.
    first_connection: Option<(Nanos, u16)>,
}

/// How a connection's client came by the server's address.
#[derive(Debug)]
pub struct Origin {
    pub name: String,
    /// The resolution's id and how long it took, if the connection waited for it.
    pub waited: Option<(u32, Nanos)>,
}

type ByClient<T> = HashMap<(Address, String), T>;

#[derive(Debug, Default)]
pub struct Lookups {
    open: HashMap<(Address, String, Rtype), Lookup>,
    resolutions: ByClient<Resolution>,
    /// By the first label of the name that was not found.
    misses: ByClient<Resolution>,
    /// The client and the name of the latest response that held each address.
    names: HashMap<Address, (Address, String)>,
    /// Of the latest response whose addresses were cut off.
    cut_response: Option<(Address, String, Nanos)>,
    resolutions_begun: u32,
    /// The tracker takes these.
    pub finished: Vec<Lookup>,
}

fn first_label(name: &str) -> String {
    name.split('.').next().unwrap_or_default().to_owned()
}

impl Lookups {
    pub fn take(&mut self, from: Address, to: Address, at: Moment, message: Message) {
        if self.open.len().max(self.resolutions.len()).max(self.misses.len()).max(self.names.len()) >= MAX_REMEMBERED {
            self.make_room(at.time);
        }
        match &message.response {
            None => self.query(from, to, at, message),
            Some(response) => self.response(to, from, at, &message, response),
        }
    }

    fn query(&mut self, client: Address, resolver: Address, at: Moment, Message { id, name, kind, .. }: Message) {
        let (now, key) = (at.time, (client, name.clone(), kind));
        let resolution = self.resolutions.get_mut(&(client, name.clone()));
        let connected = resolution.as_ref().and_then(|resolution| resolution.first_connection);
        if let Some(lookup) = self.open.get_mut(&key) {
            if (lookup.last_id, lookup.resolver) == (id, resolver) && now - lookup.last_try.time < COPY_WITHIN {
                return;
            }
            // Once the client has connected without this answer, it has stopped asking for it.
            if lookup.goes_on_at(now) && connected.is_none() {
                lookup.longest_timeout = lookup.longest_timeout.max(now - lookup.last_seen());
                (lookup.last_try, lookup.last_id, lookup.resolver, lookup.tries) = (at, id, resolver, lookup.tries + 1);
                resolution.into_iter().for_each(|resolution| resolution.last_seen = now);
                return;
            }
            self.finished.extend(self.open.remove(&key));
        }
        let resolution = self.resolution_of(client, &name, now);
        (resolution.unanswered, resolution.last_seen) = (resolution.unanswered + 1, now);
        let lookup = Lookup {
            resolution: resolution.id,
            client,
            name,
            kind,
            first_resolver: resolver,
            resolver,
            start: at,
            last_try: at,
            tries: 1,
            response: None,
            longest_timeout: 0,
            last_id: id,
        };
        self.open.insert(key, lookup);
    }

    fn resolution_of(&mut self, client: Address, name: &str, now: Nanos) -> &mut Resolution {
        let goes_on = |resolution: &&Resolution| {
            let patience = if resolution.unanswered > 0 { GIVEN_UP_AFTER } else { ASKS_ON_WITHIN };
            resolution.first_connection.is_none() && now - resolution.last_seen <= patience
        };
        let key = (client, name.to_owned());
        let after_miss =
            || self.misses.get(&(client, first_label(name))).filter(|miss| now - miss.last_seen <= ASKS_ON_WITHIN);
        let earlier = self.resolutions.get(&key).filter(goes_on).copied();
        let resolution = earlier
            .or_else(|| after_miss().map(|miss| Resolution { unanswered: 0, has_address: false, ..*miss }))
            .unwrap_or_else(|| {
                self.resolutions_begun += 1;
                Resolution {
                    id: self.resolutions_begun,
                    start: now,
                    last_seen: now,
                    unanswered: 0,
                    has_address: false,
                    first_connection: None,
                }
            });
        self.resolutions.entry(key).insert_entry(resolution).into_mut()
    }

    fn response(&mut self, client: Address, resolver: Address, at: Moment, message: &Message, response: &Response) {
        let name = &message.name;
        for &address in &response.addresses {
            self.names.insert(address, (client, name.clone()));
        }
        if response.cut {
            self.cut_response = Some((client, name.clone(), at.time));
        }
        let key = (client, name.clone(), message.kind);
        let Some(lookup) = self.open.get_mut(&key) else { return };
        let is_first = lookup.response.replace((at, response.code)).is_none();
        lookup.resolver = resolver;
        if let Some(resolution) = self.resolutions.get_mut(&(client, name.clone())) {
            resolution.unanswered = resolution.unanswered.saturating_sub(is_first.into());
            resolution.last_seen = at.time;
            if response.addresses.is_empty() && !response.cut {
                self.misses.insert((client, first_label(name)), *resolution);
            } else {
                resolution.has_address = true;
            }
        }
        // After any other response the client may try again, elsewhere or over TCP.
        if matches!(response.code, Rcode::NOERROR | Rcode::NXDOMAIN) && !response.truncated {
            self.finished.extend(self.open.remove(&key));
        }
    }

    /// For a connection that begins now. Other programs on the client connect to the same address meanwhile, so it has
    /// waited for a resolution only if that gave an address, and only if it goes to the same port as the first that did.
    pub fn origin(&mut self, client: Address, server: Endpoint, now: Nanos) -> Option<Origin> {
        if self.resolutions_begun == 0 && self.names.is_empty() {
            return None;
        }
        let by_time = self.cut_response.as_ref().filter(|cut| cut.0 == client && now - cut.2 <= ASKS_ON_WITHIN);
        let (asker, name) =
            self.names.get(&server.address).cloned().or_else(|| by_time.map(|cut| (client, cut.1.clone())))?;
        // A host asks a resolver on itself from a loopback address, and can ask over IPv4 for an address of IPv6.
        let may_be_client = asker.ip().is_loopback() || asker.ip().is_ipv4() != client.ip().is_ipv4();
        let key = (if may_be_client { asker } else { client }, name);
        let waited =
            self.resolutions.get_mut(&key).filter(|resolution| resolution.has_address).and_then(|resolution| {
                let is_waiting = resolution.unanswered > 0 && resolution.first_connection.is_none();
                if now - resolution.last_seen > if is_waiting { GIVEN_UP_AFTER } else { CONNECTS_WITHIN } {
                    return None;
                }
                let (connected, port) = *resolution.first_connection.get_or_insert((now, server.port));
                let end = if resolution.unanswered > 0 { connected } else { resolution.last_seen.min(connected) };
                (port == server.port && now - connected <= CONNECTS_WITHIN / 2)
                    .then_some((resolution.id, end - resolution.start))
            });
        Some(Origin { name: key.1, waited })
    }

    fn make_room(&mut self, now: Nanos) {
        let is_crowded = |entries: usize| entries >= MAX_REMEMBERED / 2;
        self.finished.extend(self.open.extract_if(|_, lookup| !lookup.goes_on_at(now)).map(|(_, lookup)| lookup));
        if is_crowded(self.open.len()) {
            self.finish();
        }
        self.resolutions.retain(|_, resolution| now - resolution.last_seen <= GIVEN_UP_AFTER);
        if is_crowded(self.resolutions.len()) {
            self.resolutions.clear();
        }
        if is_crowded(self.names.len()) {
            self.names.clear();
        }
        self.misses.clear();
    }

    pub fn finish(&mut self) {
        self.finished.extend(self.open.drain().map(|(_, lookup)| lookup));
        self.finished.sort_by_key(|lookup| (lookup.start.time, lookup.start.record));
    }
}
