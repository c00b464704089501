-- The tables of TPC-H, under the names that an application might give them.
CREATE TABLE regions (id int, name text NOT NULL, comment text NOT NULL);
CREATE TABLE nations (id int, name text NOT NULL, region_id int NOT NULL, comment text NOT NULL);
CREATE TABLE suppliers (id int, name text NOT NULL, address text NOT NULL, nation_id int NOT NULL, phone text NOT NULL,
  balance numeric(15, 2) NOT NULL, comment text NOT NULL);
CREATE TABLE customers (id int, name text NOT NULL, address text NOT NULL, nation_id int NOT NULL, phone text NOT NULL,
  balance numeric(15, 2) NOT NULL, segment text NOT NULL, comment text NOT NULL);
CREATE TABLE parts (id int, name text NOT NULL, maker text NOT NULL, brand text NOT NULL, kind text NOT NULL, size int NOT NULL,
  container text NOT NULL, retail_price numeric(15, 2) NOT NULL, comment text NOT NULL);
CREATE TABLE supplies (part_id int, supplier_id int, available int NOT NULL, cost numeric(15, 2) NOT NULL, comment text NOT NULL);
CREATE TABLE orders (id int, customer_id int NOT NULL, status text NOT NULL, total numeric(15, 2) NOT NULL, ordered date NOT NULL,
  priority text NOT NULL, clerk text NOT NULL, ship_priority int NOT NULL, comment text NOT NULL);
CREATE TABLE lines (order_id int, part_id int NOT NULL, supplier_id int NOT NULL, number int, quantity numeric(15, 2) NOT NULL,
  price numeric(15, 2) NOT NULL, discount numeric(15, 2) NOT NULL, tax numeric(15, 2) NOT NULL, return_flag text NOT NULL, status text NOT NULL,
  shipped date NOT NULL, promised date NOT NULL, received date NOT NULL, instruction text NOT NULL, mode text NOT NULL, comment text NOT NULL);

-- once the rows are in
SET maintenance_work_mem = '512MB';
ALTER TABLE regions ADD PRIMARY KEY (id), ADD UNIQUE (name);
ALTER TABLE nations ADD PRIMARY KEY (id), ADD FOREIGN KEY (region_id) REFERENCES regions;
ALTER TABLE suppliers ADD PRIMARY KEY (id), ADD FOREIGN KEY (nation_id) REFERENCES nations;
ALTER TABLE customers ADD PRIMARY KEY (id), ADD FOREIGN KEY (nation_id) REFERENCES nations;
ALTER TABLE parts ADD PRIMARY KEY (id);
ALTER TABLE supplies ADD PRIMARY KEY (part_id, supplier_id), ADD FOREIGN KEY (part_id) REFERENCES parts, ADD FOREIGN KEY (supplier_id) REFERENCES suppliers;
ALTER TABLE orders ADD PRIMARY KEY (id), ADD FOREIGN KEY (customer_id) REFERENCES customers;
ALTER TABLE lines ADD PRIMARY KEY (order_id, number), ADD FOREIGN KEY (order_id) REFERENCES orders, ADD FOREIGN KEY (part_id) REFERENCES parts,
  ADD FOREIGN KEY (supplier_id) REFERENCES suppliers, ADD FOREIGN KEY (part_id, supplier_id) REFERENCES supplies;
CREATE INDEX ON suppliers (nation_id);
CREATE INDEX ON customers (nation_id);
CREATE INDEX ON supplies (supplier_id);
CREATE INDEX ON orders (customer_id);
CREATE INDEX ON lines (part_id, supplier_id);
