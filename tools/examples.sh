#!/bin/sh
# Stores an example of each main fault. One that is already stored is skipped.
set -eu

example() {
    tcpwhy import --title "Example: $2" "fixtures/recordings/$1"/[cs]* >/dev/null
}

example syn-fin-wait2-one-second "a SYN that meets an old socket"
example rcvbuf-slow-reader "a receive buffer that grows without bound"
example idle-cubic-upload "uploads that start slowly after each pause"
example sack-stuck-until-timeout "a hole that is never retransmitted"
