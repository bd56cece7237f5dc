//! The tracker, as an iterator of its progress.

use std::collections::HashMap;
use std::net::IpAddr;

use pyo3::prelude::*;
use strum::VariantNames;

use super::arrow::ArrowTable;
use super::capture::{CaptureInput, CaptureSummary, Servers};
use super::signals::Worker;
use crate::roles::Basis;
use crate::segment::{Address, Endpoint, MAX_SHIFT};
use crate::table::Table;
use crate::track::output::{self, Batches, Cause, Kind, PacketRow};
use crate::track::run::{self, Outcome, Step};
use crate::track::settings::{Clock, Settings, Socket};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(empty_tracker_tables, module)?)?;
    module.add("CAUSES", Cause::VARIANTS)?;
    module.add("PACKET_KINDS", Kind::VARIANTS)?;
    module.add_class::<Tracking>()
}

/// Local address and port, the peer's, the two shifts, the MSS, and whether the local end is the server.
type WatchedSocket = (String, Option<u16>, String, Option<u16>, Option<i64>, Option<i64>, Option<i64>, Option<bool>);
type Tables = HashMap<&'static str, ArrowTable>;
type Finished = (Tables, Vec<(u32, CaptureSummary)>, HashMap<String, String>);

fn by_name(tables: Batches) -> Tables {
    tables.into_iter().map(|(name, batches)| (name, ArrowTable(batches))).collect()
}

/// Every table that the tracker can emit, for its columns.
#[pyfunction]
fn empty_tracker_tables() -> Tables {
    let mut tables = output::Tables::default().finish();
    tables.push(("packets", Table::<PacketRow>::default().finish()));
    by_name(tables)
}

/// None for a host name, which no packet carries.
fn address(text: &str) -> Option<Address> {
    text.parse::<IpAddr>().ok().map(Address::from)
}

fn socket(watched: &WatchedSocket) -> Option<((Endpoint, Endpoint), Socket)> {
    let (local, local_port, peer, peer_port, local_shift, peer_shift, mss, _) = watched;
    let endpoint = |text, port: &Option<u16>| Some(Endpoint { address: address(text)?, port: (*port)? });
    let shift =
        |shift: &Option<i64>| shift.filter(|shift| (0..=MAX_SHIFT.into()).contains(shift)).map(|shift| shift as u8);
    let mss = mss.filter(|mss| (1..=i64::from(u16::MAX)).contains(mss));
    let socket = Socket { local_shift: shift(local_shift), peer_shift: shift(peer_shift), mss };
    Some(((endpoint(local, local_port)?, endpoint(peer, peer_port)?), socket))
}

#[pyclass]
pub struct Tracking(Worker<Step, Outcome>);

#[pymethods]
impl Tracking {
    #[new]
    #[pyo3(signature = (inputs, *, vantage, first_flow, clock, span_s, addresses, ports, sockets, servers, keep_packets))]
    #[expect(clippy::too_many_arguments, reason = "they are Python's keyword arguments")]
    fn new(
        inputs: Vec<CaptureInput>,
        vantage: u32,
        first_flow: u32,
        clock: (f64, f64, f64),
        span_s: (Option<f64>, Option<f64>),
        addresses: Vec<String>,
        ports: Vec<u16>,
        sockets: Vec<WatchedSocket>,
        servers: Option<PyRef<Servers>>,
        keep_packets: bool,
    ) -> Self {
        let nanos = |seconds: f64| (seconds * 1e9).round() as i64;
        let (offset_s, origin_s, drift) = clock;
        let mut servers = servers.map(|servers| servers.0.clone()).unwrap_or_default();
        for watched @ (.., is_server) in &sockets {
            if let (Some(((local, peer), _)), Some(is_server)) = (socket(watched), *is_server) {
                servers.add(if is_server { local } else { peer }, Basis::Seen);
            }
        }
        let sockets: HashMap<_, _> = sockets.iter().filter_map(socket).collect();
        let settings = Settings {
            vantage,
            first_flow,
            clock: Clock { offset: nanos(offset_s), origin: nanos(origin_s), drift },
            since: span_s.0.map(nanos),
            until: span_s.1.map(nanos),
            addresses: addresses.iter().map(|text| address(text).unwrap_or_default()).collect(),
            ports,
            socket_ports: sockets.keys().flat_map(|(local, peer)| [local.port, peer.port]).collect(),
            sockets,
            servers,
            keep_packets,
        };
        let (steps, thread) = run::start(inputs.into_iter().map(|input| input.0).collect(), settings);
        Self(Worker::new(steps, thread))
    }

    fn __iter__(this: PyRef<Self>) -> PyRef<Self> {
        this
    }

    fn __next__(&mut self, py: Python) -> PyResult<Option<(f64, Tables)>> {
        Ok(self.0.receive(py)?.map(|step| (step.done, by_name(step.tables))))
    }

    /// The tables by name, each source's summary, and the host names that stand-in addresses stand for.
    fn finish(&mut self, py: Python) -> PyResult<Finished> {
        let Outcome { tables, summaries } = self.0.finish(py)?;
        let names = summaries.iter().flat_map(|summary| &summary.host_names);
        let names = names.map(|(address, name)| (address.to_string(), name.clone())).collect();
        Ok((by_name(tables), summaries.into_iter().map(|summary| (summary.source, summary.into())).collect(), names))
    }
}
