-- What the rules conclude. `dir` is 0 for client to server and 1 for server to client; `side` is 0 for the client.

-- `views.sql` explains the columns that are public.
CREATE TABLE private.findings (
    id VARCHAR,
    place UINTEGER, -- from 0 for the worst
    rule VARCHAR,
    conn UINTEGER,
    dir UTINYINT,
    key VARCHAR, -- its connection's id, or what names it without one
    client_address VARCHAR,
    client_port USMALLINT,
    client_host UINTEGER,
    server_address VARCHAR,
    server_port USMALLINT,
    server_host UINTEGER,
    severity ENUM('info', 'warning', 'critical'),
    confidence ENUM('possible', 'likely', 'certain'),
    owner VARCHAR,
    cause VARCHAR,
    explained_by VARCHAR,
    set_aside VARCHAR,
    count UINTEGER,
    start_s DOUBLE,
    end_s DOUBLE,
    cost_s DOUBLE,
    facts JSON,
    ends VARCHAR, -- JSON: what `rules/engine/ends.py` gathered about its client and its server
    evidence STRUCT(source UINTEGER, record UINTEGER, note VARCHAR)[]
);

-- Findings that are only symptoms of another, and so are not shown.
CREATE TABLE private.hidden_findings (id VARCHAR, rule VARCHAR, explained_by VARCHAR);

-- What ss showed of each end of a connection, over all its samples.
CREATE TABLE private.socket_activity (
    conn UINTEGER,
    side UTINYINT,
    has_state BOOLEAN,
    has_limits BOOLEAN, -- the kernel's clocks: busy, rwnd_limited and sndbuf_limited
    info_samples UINTEGER, -- without most repeats, so it tells only none, one and several apart
    memory_samples UINTEGER,
    sent_bytes BIGINT, -- in its life
    received_bytes BIGINT,
    moved_bytes BIGINT -- in both directions, between its first sample and its last
);

-- How many of the things that a rule is checked on had the evidence that it needs.
CREATE TABLE private.coverage (rule VARCHAR, checked UINTEGER, subjects UINTEGER);

-- The connections that were not seen to work, each with what was seen instead. `rules/engine/conditions.py` lists
-- the states.
CREATE TABLE private.conditions (
    conn UINTEGER,
    state VARCHAR,
    is_worrying BOOLEAN, -- it may be in trouble, which rules out "healthy" whatever else works
    dir UTINYINT, -- of the data that is held up
    age_s DOUBLE, -- for how long it has been so
    bytes BIGINT -- that are held up; for too-big, the MTU
);
