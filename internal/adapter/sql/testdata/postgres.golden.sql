-- the tables
CREATE TABLE "customer" (
  "id" bigint NOT NULL,
  "name" text COLLATE "C" NOT NULL,
  "vip" boolean,
  CONSTRAINT "customer_id_key_d35df058" PRIMARY KEY ("id")
);
CREATE UNIQUE INDEX "customer_name_unique_6273057d" ON "customer" ("name");
CREATE TABLE "order" (
  "id" bigint NOT NULL,
  "total" numeric(18, 2),
  "note" text COLLATE "C",
  "placed" timestamptz(3),
  "customer" bigint,
  CONSTRAINT "order_id_key_373aae7e" PRIMARY KEY ("id")
);
CREATE INDEX "order_customer_id_index_e309f5ba" ON "order" ("customer", "id");
ALTER TABLE "order" ADD CONSTRAINT "order_customer_reference_09a91f57" FOREIGN KEY ("customer") REFERENCES "customer" ("id") DEFERRABLE INITIALLY DEFERRED;

-- a decimal and a datetime
SELECT t1."id" FROM "order" t1 WHERE (t1."total" >= $1::numeric AND t1."placed" < $2::timestamptz) LIMIT 10;
--   "99.50"
--   "2024-03-01 12:00:00Z"

-- an empty And holds, an empty Or does not
SELECT t1."id" FROM "order" t1 WHERE (1 = 1 OR 1 = 0) LIMIT 10;

-- Not keeps nulls
SELECT t1."id" FROM "order" t1 WHERE (t1."total" >= $1::numeric) IS NOT TRUE LIMIT 10;
--   "99.50"

-- null and not null
SELECT t1."id" FROM "order" t1 WHERE (t1."note" IS NULL OR t1."total" IS NOT NULL) LIMIT 10;

-- a list
SELECT t1."id" FROM "order" t1 WHERE t1."note" = ANY($1::text[]) LIMIT 10;
--   "{\"a\",\"b\\\"\",\"c\\\\\"}"

-- a search knows no wildcards
SELECT t1."id" FROM "order" t1 WHERE (t1."note" COLLATE "C" ILIKE $1 OR (octet_length(t1."note") <> length(t1."note") AND t1."note" ~ $2)) LIMIT 10;
--   "5\\%.b%"
--   "^5\\%\\.[Bb]"

-- a to-one relation
SELECT t1."id" FROM "order" t1 WHERE EXISTS (SELECT 1 FROM "customer" t2 WHERE t2."id" = t1."customer" AND t2."name" = $1::text) LIMIT 10;
--   "Ann"

-- no related row
SELECT t1."id" FROM "customer" t1 WHERE NOT EXISTS (SELECT 1 FROM "order" t2 WHERE t2."customer" = t1."id" AND t2."total" >= $1::numeric) LIMIT 10;
--   "99.50"

-- a page with a field of a related row
SELECT t1."id", t2."name" FROM (SELECT t3."customer", t3."id", t3."total" FROM "order" t3 ORDER BY t3."total" DESC NULLS LAST, t3."id" LIMIT 10 OFFSET $1) t1 LEFT JOIN "customer" t2 ON t2."id" = t1."customer" ORDER BY t1."total" DESC NULLS LAST, t1."id";
--   20

-- a subquery in the condition of an outer join
SELECT t2."name" FROM "order" t1 LEFT JOIN "customer" t2 ON t2."id" = t1."customer" AND EXISTS (SELECT 1 FROM "order" t3 WHERE t3."customer" = t2."id") LIMIT 10;

-- nulls last
SELECT t1."id" FROM "order" t1 ORDER BY t1."note", t1."id" LIMIT 10;

-- a rollup
SELECT (SELECT COALESCE(SUM(t2."total"), 0) FROM "order" t2 WHERE t2."customer" = t1."id") FROM "customer" t1 LIMIT 10;

-- the first rows of each customer
SELECT c0 FROM (SELECT ROW_NUMBER() OVER (PARTITION BY t1."customer" ORDER BY t1."id") AS n, t1."id" AS c0, t1."id" AS k0 FROM "order" t1) numbered WHERE n <= 2 ORDER BY k0 LIMIT 10;

-- an exact average
SELECT t2.c0 AS c0 FROM (SELECT (SIGN(SUM(t1."total")) * (ROUND((ABS(SUM(t1."total")) * 2000000 + GREATEST(COUNT(t1."total"), 1) - MOD(ABS(SUM(t1."total")) * 2000000 + GREATEST(COUNT(t1."total"), 1), 2 * GREATEST(COUNT(t1."total"), 1))) / (2 * GREATEST(COUNT(t1."total"), 1)), 0) - CASE WHEN MOD(ABS(SUM(t1."total")) * 2000000, 4 * GREATEST(COUNT(t1."total"), 1)) = GREATEST(COUNT(t1."total"), 1) THEN 1 ELSE 0 END) * 0.000001) AS c0 FROM "order" t1) t2;

-- a count by month
SELECT t2.c0 AS c0, t2.c1 AS c1 FROM (SELECT date_trunc('month', ((t1."placed") AT TIME ZONE 'UTC'))::date AS c0, COUNT(*) AS c1 FROM "order" t1 GROUP BY 1) t2;

-- a filtered sum of quotients
SELECT t2.c0 AS c0 FROM (SELECT COALESCE(SUM(ROUND(div((t1."total" * 10000000), NULLIF((t1."id")::numeric, 0)) * 0.0000001, 6)) FILTER (WHERE t1."note" IS NULL), 0) AS c0 FROM "order" t1) t2;

-- insert
INSERT INTO "customer" ("id", "name", "vip") VALUES ($1, $2, $3);
--   1
--   "Ann"
--   1

-- update
UPDATE "order" SET "note" = $1, "total" = $2 WHERE ("id" = $3::bigint);
--   <nil>
--   "1.00"
--   7

-- delete
DELETE FROM "order" WHERE ("id" = $1::bigint);
--   7
