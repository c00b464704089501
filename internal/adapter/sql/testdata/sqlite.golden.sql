-- the tables
CREATE TABLE "customer" (
  "id" INTEGER NOT NULL,
  "name" TEXT NOT NULL,
  "vip" INTEGER,
  CONSTRAINT "customer_id_key_d35df058" PRIMARY KEY ("id")
);
CREATE UNIQUE INDEX "customer_name_unique_6273057d" ON "customer" ("name");
CREATE TABLE "order" (
  "id" INTEGER NOT NULL,
  "total" TEXT,
  "note" TEXT,
  "placed" TEXT,
  "customer" INTEGER,
  CONSTRAINT "order_id_key_373aae7e" PRIMARY KEY ("id"),
  CONSTRAINT "order_customer_reference_09a91f57" FOREIGN KEY ("customer") REFERENCES "customer" ("id") DEFERRABLE INITIALLY DEFERRED
);
CREATE INDEX "order_customer_id_index_e309f5ba" ON "order" ("customer", "id");

-- a decimal and a datetime
SELECT t1."id" FROM "order" t1 WHERE (t1."total" COLLATE ontogate_decimal >= ? AND t1."placed" < ?) LIMIT 10;
--   "99.50"
--   "2024-03-01T12:00:00.000Z"

-- an empty And holds, an empty Or does not
SELECT t1."id" FROM "order" t1 WHERE ((1 = 1 OR 1 = 0)) LIMIT 10;

-- Not keeps nulls
SELECT t1."id" FROM "order" t1 WHERE ((t1."total" COLLATE ontogate_decimal >= ?) IS NOT TRUE) LIMIT 10;
--   "99.50"

-- null and not null
SELECT t1."id" FROM "order" t1 WHERE ((t1."note" IS NULL OR t1."total" IS NOT NULL)) LIMIT 10;

-- a list
SELECT t1."id" FROM "order" t1 WHERE (t1."note" IN (SELECT +value FROM json_each(?))) LIMIT 10;
--   "[\"a\",\"b\\\"\",\"c\\\\\"]"

-- a search knows no wildcards
SELECT t1."id" FROM "order" t1 WHERE (ontogate_starts(t1."note", ?)) LIMIT 10;
--   "5%.b"

-- a to-one relation
SELECT t1."id" FROM "order" t1, "customer" t2 WHERE (t2."id" = t1."customer" AND t2."name" = ?) LIMIT 10;
--   "Ann"

-- no related row
SELECT t1."id" FROM "customer" t1 WHERE (NOT EXISTS (SELECT 1 FROM "order" t2 WHERE t2."customer" = t1."id" AND t2."total" COLLATE ontogate_decimal >= ?)) LIMIT 10;
--   "99.50"

-- a page with a field of a related row
SELECT t1."id", t2."name" FROM (SELECT t3."customer", t3."id", t3."total" FROM "order" t3 ORDER BY t3."total" COLLATE ontogate_decimal DESC, t3."id" LIMIT 10 OFFSET ?) t1 LEFT JOIN "customer" t2 ON t2."id" = t1."customer" ORDER BY t1."total" COLLATE ontogate_decimal DESC, t1."id";
--   20

-- a subquery in the condition of an outer join
SELECT t2."name" FROM "order" t1 LEFT JOIN "customer" t2 ON t2."id" = t1."customer" AND EXISTS (SELECT 1 FROM "order" t3 WHERE t3."customer" = t2."id") LIMIT 10;

-- nulls last
SELECT t1."id" FROM "order" t1 ORDER BY t1."note" NULLS LAST, t1."id" LIMIT 10;

-- a rollup
SELECT (SELECT ontogate_sum(t2."total") FROM "order" t2 WHERE t2."customer" = t1."id") COLLATE ontogate_decimal FROM "customer" t1 LIMIT 10;

-- the first rows of each customer
SELECT c0 FROM (SELECT ROW_NUMBER() OVER (PARTITION BY t1."customer" ORDER BY t1."id") AS n, t1."id" AS c0, t1."id" AS k0 FROM "order" t1) numbered WHERE n <= 2 ORDER BY k0 LIMIT 10;

-- an exact average
SELECT t2.c0 COLLATE ontogate_decimal AS c0 FROM (SELECT ontogate_avg(t1."total", 6) AS c0 FROM "order" t1) t2;

-- a count by month
SELECT t2.c0 AS c0, t2.c1 AS c1 FROM (SELECT (SUBSTR(t1."placed", 1, 7) || '-01') AS c0, COUNT(*) AS c1 FROM "order" t1 GROUP BY 1) t2;

-- a filtered sum of quotients
SELECT t2.c0 COLLATE ontogate_decimal AS c0 FROM (SELECT ontogate_sum(ontogate_call(?, t1."total" COLLATE ontogate_decimal, t1."id") COLLATE ontogate_decimal) FILTER (WHERE t1."note" IS NULL) AS c0 FROM "order" t1) t2;
--   "{\"fn\":\"divide\",\"types\":[{\"type\":\"decimal\",\"scale\":6},{\"type\":\"decimal\",\"scale\":2},{\"type\":\"integer\"}]}"

-- insert
INSERT INTO "customer" ("id", "name", "vip") VALUES (?, ?, ?);
--   1
--   "Ann"
--   1

-- update
UPDATE "order" SET "note" = ?, "total" = ? WHERE ("id" = ?);
--   <nil>
--   "1.00"
--   7

-- delete
DELETE FROM "order" WHERE ("id" = ?);
--   7
