package adopt_test

import (
	"fmt"
	"testing"

	"github.com/ontogate/ontogate/internal/testutil/testserver"
)

func TestUpdateKeepsEdits(t *testing.T) {
	onSQLStores(t, `
		CREATE TABLE customers (id int PRIMARY KEY, nick varchar(20), name varchar(20), ssn varchar(20), shoe int, fax varchar(20), api_token varchar(20), status varchar(9));
		CREATE TABLE orders (id int PRIMARY KEY, customer_id int, total decimal(8, 2));
		CREATE TABLE audit_log (id int PRIMARY KEY); CREATE TABLE drafts (id int PRIMARY KEY); CREATE TABLE coupons (id int PRIMARY KEY);
		INSERT INTO customers VALUES (1, 'a', 'Ann', 'hidden', 5, '', 'open', 'new')`,
		func(w workspace, _ string) {
			w.adopt("--exclude", "audit_*,customers.ssn")
			w.edit(model, "entities:\n", "# Ours.\nentities:\n", "  Customer:\n", "  # Who buys.\n  Client: # renamed\n", "label: name", "label: fullName",
				"      name: {type: string, maxLength: 20}", "      # As on the card.\n      fullName:   {type: string, maxLength: 10} # short\n      apiToken: string",
				"      shoe: integer\n", "", "Values seen: new\"}", "Values seen: new\"} # state", "customerId: integer", "customerId: integer # who")
			w.edit(model, "  Draft:\n    key: id\n    properties:\n      id: {type: integer, generate: next}\n\n", "")
			w.edit("mapping.yaml", "Customer:\n", "Client:\n  columns: {fullName: name} # ours\n", "ssn, api_token", "ssn", "Draft:\n  table: drafts\n", "")
			w.update()
			edited := w.file(model)
			w.has(w.update(), `"files": []`)

			w.exec(`ALTER TABLE customers ADD COLUMN town varchar(20); ALTER TABLE customers ADD COLUMN pin_code varchar(9); ALTER TABLE customers DROP COLUMN fax;
				ALTER TABLE customers RENAME COLUMN nick TO handle; DROP TABLE coupons; CREATE TABLE audit_more (id int PRIMARY KEY);
				CREATE TABLE reviews (id int PRIMARY KEY, customer_id int, FOREIGN KEY (customer_id) REFERENCES customers (id));
				CREATE VIEW cards AS SELECT id, ssn AS n FROM customers;
				INSERT INTO orders VALUES (1, 1, 5); INSERT INTO customers (id, status) VALUES (2, 'old')`)
			r, err := w.open().Provision().Reconcile(w.Context())
			w.has(fmt.Sprint(r, err), "[{primary cards} {primary reviews}]")
			w.has(w.update(), "Added Review", "Removed Client.fax", "Removed Coupon")
			w.has(edited, "fax")
			w.has(w.file(model), "# Ours.\nentities:\n", "  # Who buys.\n  Client: # renamed\n", "      # As on the card.\n      fullName:   {type: string, maxLength: 10} # short\n",
				"new, old\"} # state", "customer: {to: Client, inverse: orders, inferred: true} # who", "\n\n  Review:\n", "!Audit", "!Draft")
			w.has(w.file("mapping.yaml"), "# ours", "nick: handle", "ignore: [ssn, shoe, pin_code]")
			expectProperties(w, map[string]string{"Client": "id nick fullName apiToken status town", "Card": "id"})
			w.has(w.update(), `"files": []`)
			if r, err := w.open().Provision().Reconcile(w.Context()); err != nil || len(r.Drift)+len(r.NewTables) > 0 {
				w.Error(r, err)
			}

			w.exec("DROP VIEW cards; ALTER TABLE customers RENAME COLUMN ssn TO number")
			w.has(w.update("--include", "drafts", "--exclude", "customers.town"), "Added Draft", "Removed Client.town", "Left out the new column customers.number")
			expectProperties(w, map[string]string{"Client": "id nick fullName apiToken status"})
		})
}

func TestAnUpdateRemarksOnlyOnNewColumns(t *testing.T) {
	w := newWorkspace(t, testserver.SQLite(t))
	w.exec(`CREATE TABLE users (id int PRIMARY KEY); CREATE TABLE posts (id int PRIMARY KEY, user_id int, status int, deleted_at datetime)`)
	w.has(w.adopt(), "rows: posts.user_id", "posts.status holds the codes", "posts.deleted_at is set")
	w.exec("ALTER TABLE users ADD COLUMN role int")
	w.has(w.update(), "users.role holds the codes", "!posts.")
}

func TestAnUpdateThatWouldBreakRulesChangesNothing(t *testing.T) {
	w := newWorkspace(t, testserver.SQLite(t))
	w.exec("CREATE TABLE notes (id int PRIMARY KEY, body text)")
	w.adopt()
	w.edit("domain.yaml", "{verbs: [find]}\n", "{verbs: [find]}\n      Note: {verbs: [find], hide: [body]}\n")
	before := w.file(model)
	w.exec("ALTER TABLE notes DROP COLUMN body")
	w.has(w.update(), "nothing was changed", "body")
	w.has(w.file(model), before)
}

// withoutRecord writes a domain as the first release did.
func (w workspace) withoutRecord(entities, mapping string) {
	w.write("domain.yaml", "format: 1\nname: shop\nontology: shop.ontology.yaml\nmapping: mapping.yaml\n\nsources:\n  primary:\n    url: \"${env.SHOP_URL}\"\n    managed: false # never\n")
	w.write(model, "entities:"+entities)
	w.write("mapping.yaml", mapping)
}

func TestUpdateOfADomainWithoutARecord(t *testing.T) {
	t.Run("postgres", func(t *testing.T) {
		w := newWorkspace(t, testserver.Postgres(t))
		w.exec(`CREATE TABLE shops (id int, hmac_key text); CREATE TABLE wages (id int PRIMARY KEY);
			CREATE TABLE sales (id int PRIMARY KEY, shop_id int, rate numeric, wide numeric(65, 40), at timestamp);
			INSERT INTO shops VALUES (1, 'hidden'); INSERT INTO sales VALUES (1, 1, 1.5, 2, now())`)
		w.withoutRecord(`
  Sale:
    key: id
    properties:
      id: {type: integer, generate: next}
      shopId: integer
      rate: {type: decimal, scale: 2}
      wide: {type: decimal, scale: 30}
      at: datetime

  Shop:
    readOnly: true
    key: none
    properties:
      id: integer
      hmacKey: string
`, "Sale:\n  table: sales\n\nShop:\n  table: shops\n")
		w.has(w.update(), "--include TABLE: wages")
		w.has(w.file(model), "rate: {type: decimal, minScale: 2}", "scale: 40", "inferredKey: true", "shop: {to: Shop", "!hmac", "!Wage")
		w.has(w.file("domain.yaml"), "managed: false # never\n    timezone: ")
		w.has(w.update(), `"files": []`)
		w.open().Expect(`{"op":"find","entity":"Sale","filters":{"shop.id":1},"fields":["rate"]}`, `[{"rate":"1.50"}]`)
	})
	t.Run("sqlite", func(t *testing.T) {
		w := newWorkspace(t, testserver.SQLite(t))
		w.exec(`CREATE TABLE sales (id int PRIMARY KEY, amount INTEGER, at DATETIME);
			INSERT INTO sales VALUES (1, 9, '2024-03-01 11:00:00.033 +00:00'), (2, '', NULL), (3, 100, NULL)`)
		w.withoutRecord("\n  Sale:\n    key: id\n    properties:\n      id: integer\n      amount: string # cents\n      at: string\n", "Sale:\n  table: sales\n")
		w.update()
		w.has(w.file(model), "amount: integer # cents", "at: datetime")
		w.has(w.file("mapping.yaml"), "blankIsNull: true", "format: ")
		w.open().Expect(`{"op":"find","entity":"Sale","aggregate":{"fn":"max","field":"amount"}}`, "100")
	})
}
