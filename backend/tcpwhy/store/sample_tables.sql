-- The private tables of ss logs and host facts. Their columns come from the text reader's empty Arrow tables.
CREATE TABLE private.sample_rows AS FROM new_samples;
CREATE TABLE private.host_facts AS FROM new_facts;

-- One run of ss. `stamp_s` is on the source's own clock and `time_s` on the reference clock.
CREATE TABLE private.dumps AS SELECT *, NULL::DOUBLE AS time_s FROM new_dumps;

CREATE TABLE private.sockets AS
SELECT *, NULL::DOUBLE AS start_s, NULL::DOUBLE AS end_s, NULL::UINTEGER AS conn, NULL::UTINYINT AS side,
    false AS roles_seen
FROM new_sockets;

-- A dump's time is known only at the end of its file, so it is joined in and not written into each row.
CREATE VIEW private.samples AS
SELECT r.*, d.stamp_s FROM private.sample_rows r JOIN private.dumps d USING (source, dump);

CREATE VIEW private.timeline AS
SELECT r.*, d.stamp_s, d.time_s, s.conn, s.side
FROM private.sample_rows r JOIN private.dumps d USING (source, dump) JOIN private.sockets s USING (socket);
