//! Text that people save or paste: ss, netstat, tcpdump and host facts.
