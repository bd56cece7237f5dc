//! Ports for the service names that tools print without `-n`.

use std::sync::LazyLock;

use foldhash::HashMap;

static PORTS: LazyLock<HashMap<&str, u16>> = LazyLock::new(|| {
    let entries = include_str!("services.txt").lines().filter(|line| !line.starts_with('#'));
    entries.filter_map(|line| line.split_once(' ').and_then(|(name, port)| Some((name, port.parse().ok()?)))).collect()
});

pub fn port(name: &str) -> Option<u16> {
    PORTS.get(name).or_else(|| PORTS.get(name.to_ascii_lowercase().as_str())).copied()
}
