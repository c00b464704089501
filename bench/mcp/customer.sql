-- For SQLite and PostgreSQL. Every customer is in the one region, so a scoped caller gets the same rows as any other.
CREATE TABLE region (name TEXT PRIMARY KEY);
CREATE TABLE city (name TEXT PRIMARY KEY, region TEXT);
CREATE TABLE customer (id INTEGER PRIMARY KEY, name TEXT, email TEXT, city TEXT, balance INTEGER);
INSERT INTO region VALUES ('north');
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100000)
INSERT INTO customer SELECT i, 'Customer ' || i, 'c' || i || '@example.org', 'City ' || (i % 500), i * 37 % 10000 FROM n;
INSERT INTO city SELECT DISTINCT city, 'north' FROM customer;
ANALYZE;
