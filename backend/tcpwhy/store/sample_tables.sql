-- The private tables of ss logs and host facts. Their columns come from the text reader's empty Arrow tables.
CREATE TABLE private.host_facts AS FROM new_facts;

-- One run of ss. `stamp_s` is on the source's own clock and `time_s` on the reference clock.
CREATE TABLE private.dumps AS SELECT *, NULL::DOUBLE AS time_s FROM new_dumps;

CREATE TABLE private.sockets AS
SELECT *, NULL::DOUBLE AS start_s, NULL::DOUBLE AS end_s, NULL::UINTEGER AS conn, NULL::UTINYINT AS side,
    false AS roles_seen
FROM new_sockets;
