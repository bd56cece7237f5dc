//! Socket tables as `ss` and `netstat` print them.

pub mod columns;
pub mod dumps;
mod endpoint;
pub(super) mod fields;
pub mod head;
mod keys;
mod life;
mod lists;
mod netstat;
pub mod record;
mod sample;
pub mod sockets;
pub mod table;
mod times;
mod values;
