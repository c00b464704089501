SET sql_mode = '';

CREATE TABLE `user` (
  id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY,
  email VARCHAR(80) NOT NULL UNIQUE COMMENT 'Where mail goes, and # how they sign in',
  `Full Name` TEXT CHARACTER SET latin1,
  password_hash CHAR(60),
  apiKey VARCHAR(40),
  password_changed_at DATETIME(6),
  manager_id BIGINT UNSIGNED,
  avatar BLOB,
  settings JSON,
  FOREIGN KEY (manager_id) REFERENCES `user` (id) ON DELETE SET NULL
) COMMENT 'Someone who signs in: staff, or a "guest"';

CREATE TABLE `Order` (
  OrderID INT AUTO_INCREMENT PRIMARY KEY,
  `select` TEXT,
  placedById BIGINT UNSIGNED NOT NULL, FOREIGN KEY (placedById) REFERENCES `user` (id),
  approved_by BIGINT UNSIGNED, FOREIGN KEY (approved_by) REFERENCES `user` (id),
  state ENUM('new', 'on hold', 'Shipped') NOT NULL DEFAULT 'new',
  reference VARCHAR(20) NOT NULL,
  placed_at TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP
);
CREATE TRIGGER refer BEFORE INSERT ON `Order` FOR EACH ROW SET NEW.reference = CONCAT('R-', NEW.placedById);

CREATE TABLE order_lines (
  order_id INT, FOREIGN KEY (order_id) REFERENCES `Order` (OrderID) ON DELETE CASCADE,
  line SMALLINT,
  price DECIMAL(10, 3) NOT NULL,
  quantity INT NOT NULL DEFAULT 1,
  amount DECIMAL(12, 3) AS (price * quantity) STORED,
  PRIMARY KEY (order_id, line)
);
CREATE TABLE returns (id CHAR(36) PRIMARY KEY DEFAULT (UUID()), order_id INT, line SMALLINT, FOREIGN KEY (order_id, line) REFERENCES order_lines (order_id, line));

CREATE TABLE `group` (code CHAR(4) PRIMARY KEY, name TEXT);
CREATE TABLE memberships (
  user_id BIGINT UNSIGNED, FOREIGN KEY (user_id) REFERENCES `user` (id), group_code CHAR(4), FOREIGN KEY (group_code) REFERENCES `group` (code), since DATETIME NOT NULL DEFAULT NOW(),
  PRIMARY KEY (user_id, group_code)
);
CREATE TABLE follows (follower_id BIGINT UNSIGNED, FOREIGN KEY (follower_id) REFERENCES `user` (id), followed_id BIGINT UNSIGNED, FOREIGN KEY (followed_id) REFERENCES `user` (id), PRIMARY KEY (follower_id, followed_id));
CREATE TABLE profiles (user_id BIGINT UNSIGNED PRIMARY KEY, FOREIGN KEY (user_id) REFERENCES `user` (id), motto TEXT);
CREATE TABLE sessions (id INT AUTO_INCREMENT PRIMARY KEY, token TEXT NOT NULL, user_id BIGINT UNSIGNED, FOREIGN KEY (user_id) REFERENCES `user` (id));

CREATE TABLE events (id BIGINT AUTO_INCREMENT, day DATE, note TEXT, PRIMARY KEY (id, day))
PARTITION BY RANGE (YEAR(day)) (PARTITION y2024 VALUES LESS THAN (2025), PARTITION later VALUES LESS THAN MAXVALUE);

CREATE TABLE devices (id BINARY(16) PRIMARY KEY, parent_id BINARY(16), FOREIGN KEY (parent_id) REFERENCES devices (id));
INSERT INTO devices VALUES (X'6f1c1e0e3b0a4c589a3e2f6c1b7d8e90', NULL), (X'00ff1e0e3b0a4c589a3e2f6c1b7d8e00', X'6f1c1e0e3b0a4c589a3e2f6c1b7d8e90');

CREATE TABLE audit_log (at DATETIME, message TEXT);
CREATE VIEW order_totals AS SELECT order_id, SUM(amount) AS total FROM order_lines GROUP BY 1;
CREATE TABLE gone (n INT);
CREATE VIEW broken AS SELECT n FROM gone;
DROP TABLE gone;

CREATE TABLE oddities (
  id INT(5) ZEROFILL PRIMARY KEY, `größe` FLOAT, `価格` DECIMAL(40, 3), `2nd` TINYINT(1), `a``b` TIME, `_type` TEXT, bits BIT(8), flag BIT(1),
  colours SET('red', 'green'), mark ENUM('', 'it''s'), built YEAR, place POINT, raw BINARY(16), ends DATE, until DATETIME, hits BIGINT UNSIGNED
);

INSERT INTO `user` (email, `Full Name`, password_hash, password_changed_at, settings)
VALUES ('ann@example.org', 'Ann', 'hunter2', '2024-03-01 10:00:00.123456', '{"dark": true}');
INSERT INTO `user` (email, manager_id) VALUES ('bob@example.org', 1);
INSERT INTO `Order` (`select`, placedById, placed_at) VALUES ('x', 2, FROM_UNIXTIME(1709280000));
INSERT INTO order_lines (order_id, line, price, quantity) VALUES (1, 1, 1.125, 2);
INSERT INTO returns VALUES ('6f1c1e0e-3b0a-4c58-9a3e-2f6c1b7d8e90', 1, 1);
INSERT INTO `group` VALUES ('ops', 'Operations');
INSERT INTO memberships (user_id, group_code) VALUES (1, 'ops');
INSERT INTO follows VALUES (2, 1);
INSERT INTO profiles VALUES (1, 'Onward');
INSERT INTO sessions (token, user_id) VALUES ('hunter2', 1);
INSERT INTO events (day, note) VALUES ('2024-12-31', 'old'), ('2025-01-01', 'new');
INSERT INTO audit_log VALUES ('2024-03-01', 'twice'), ('2024-03-01', 'twice');
INSERT INTO oddities VALUES (1, 0.1, 123456789012345678901234567890.123, 5, '09:30', 't', 5, 1, 'red,green', 'it''s', 1999, POINT(1, 2), 'x', '2024-03-01', '2024-03-01', 7);
INSERT INTO oddities (id, ends, until, hits) VALUES (2, '0000-00-00', '0000-00-00 00:00:00', 9223372036854775807);
