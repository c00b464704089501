package adopt_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/ontogate/ontogate/internal/testutil/testserver"
)

func TestTheQuestionsDatabases(t *testing.T) {
	for name, want := range map[string]string{
		"academic": `Author.organization>Organization Cite.cited>Publication Cite.citing>Publication DomainAuthor.author>Author DomainAuthor.domain>Domain
			DomainConference.conference>Conference DomainConference.domain>Domain DomainJournal.domain>Domain DomainJournal.journal>Journal
			DomainKeyword.domain>Domain DomainKeyword.keyword>Keyword DomainPublication.domain>Domain DomainPublication.publication>Publication
			Publication.conference>Conference Publication.journal>Journal PublicationKeyword.keyword>Keyword PublicationKeyword.publication>Publication
			Write.author>Author Write.publication>Publication`,
		"broker": `Sbdailyprice.sbticker>Sbticker Sbtransaction.sbcustomer>Sbcustomer Sbtransaction.sbticker>Sbticker`,
		"derm_treatment": `AdverseEvent.treatment>Treatment ConcomitantMed.treatment>Treatment Outcome.treatment>Treatment
			Treatment.diag>Diagnosis Treatment.doc>Doctor Treatment.drug>Drug Treatment.patient>Patient`,
		"geography": `BorderInfo.state>State City.state>State Highlow.state>State Lake.state>State`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			script, err := os.ReadFile(filepath.Join(testserver.Dataset(t, "questions"), name+".sql"))
			if err != nil {
				t.Fatal(err)
			}
			address := testserver.Postgres(t)
			testserver.Exec(t, address, atNoon(string(script)))
			s, _ := adopted(t, address)
			expectRelations(t, s, want)
			if r, err := s.Provision().Reconcile(t.Context()); err != nil || !r.Current {
				t.Error(r, err)
			}
			askQuestions(t, s, name, address)
		})
	}
}

const forgeSchema = `
CREATE TABLE users (id bigint PRIMARY KEY, name varchar(50) UNIQUE, external_user_id bigint, stripe_id varchar(20));
CREATE TABLE namespaces (id bigint PRIMARY KEY, parent_id bigint, owner_id bigint);
CREATE TABLE projects (id bigint PRIMARY KEY, namespace_id bigint, creator_id bigint, forked_from_project_id bigint, visibility_level int);
CREATE TABLE project_settings (project_id bigint PRIMARY KEY, squash int);
CREATE TABLE ci_pipelines (id bigint PRIMARY KEY, project_id bigint, iid int, user_id bigint);
CREATE TABLE ci_builds (id bigint PRIMARY KEY, pipeline_id bigint, project_id bigint, user_id bigint);
CREATE TABLE notes (id bigint PRIMARY KEY, subject_type varchar(20), subject_id bigint, author_id bigint, updated_by_id bigint);
CREATE TABLE projects_users (project_id bigint, user_id bigint);
CREATE TABLE dim_stores (store_key int, town varchar(20));
CREATE TABLE fact_sales (store_key int, amount int);
CREATE TABLE visits (id int, page varchar(20), user_name varchar(50));
INSERT INTO users VALUES (1, 'Ann', 2, 'a'), (2, 'Bob', 1, 'b'), (3, 'Cy', 3, 'c');
INSERT INTO namespaces VALUES (1, NULL, 1), (2, 1, 2);
INSERT INTO projects VALUES (1, 1, 1, NULL, 1), (2, 2, 3, 1, 2), (3, 0, 3, 1, 2);
INSERT INTO project_settings VALUES (1, 1);
INSERT INTO ci_pipelines VALUES (1, 1, 1, NULL), (2, 2, 1, NULL);
INSERT INTO ci_builds VALUES (1, 1, 1, 70), (2, 2, 2, 80), (3, 2, 2, 1);
INSERT INTO notes VALUES (1, 'Project', 1, 1, 2), (2, 'Namespace', 2, 2, NULL);
INSERT INTO projects_users VALUES (1, 1), (1, 2), (2, 1);
INSERT INTO dim_stores VALUES (1, 'Ely'), (2, 'Hull');
INSERT INTO fact_sales VALUES (1, 5), (1, 6), (2, 7);
INSERT INTO visits VALUES (1, 'a', 'Ann'), (1, 'b', 'Cy')`

func TestInference(t *testing.T) {
	onSQLStores(t, forgeSchema, func(w workspace, _ string) {
		w.has(w.adopt(), "not confirmed by the rows: ci_builds.user_id, ci_pipelines.user_id")
		s := w.open()
		w.has(relations(s), "CiBuild.pipeline>CiPipeline CiBuild.project>Project CiPipeline.project>Project FactSale.dimStore>DimStore "+
			"Namespace.owner>User Namespace.parent>Namespace Note.author>User", "Note.updatedBy>User Project.creator>User Project.forkedFromProject>Project "+
			"Project.namespace>Namespace ProjectSetting.project>Project ProjectsUser.project>Project ProjectsUser.user>User", "!User.external")
		w.has(w.file(model), "readOnly: true\n    key: storeKey\n    inferredKey: true", "key: [project, user]", "user: {to: User, by: name,", "Visit:\n    readOnly: true\n    key: none")
		const byTown = `{"op":"find","entity":"FactSale","aggregate":{"fn":"sum","field":"amount","by":["dimStore.town"]}}`
		s.Expect(byTown, `[{"dimStore.town":"Ely","value":11},{"dimStore.town":"Hull","value":7}]`)
		if r, err := s.Provision().Reconcile(w.Context()); err != nil || len(r.Drift)+len(r.NewTables) > 0 {
			w.Error(r, err)
		}

		w.exec("INSERT INTO dim_stores VALUES (1, 'York'); DELETE FROM ci_pipelines WHERE id = 1")
		for _, find := range []string{
			byTown, `{"op":"find","entity":"DimStore","fields":["town"]}`, `{"op":"find","entity":"FactSale","relations":[{"rel":"dimStore"}]}`,
			`{"op":"find","entity":"FactSale","sort":{"field":"dimStore.town"}}`,
		} {
			w.has(fmt.Sprint(s.Expect(find, "refused conflict").Errors), `several rows of DimStore have the key "1"`)
		}
		s.Expect(`{"op":"find","entity":"DimStore","filters":{"storeKey":2},"fields":["town"]}`, `[{"town":"Hull"}]`)
		s.Expect(`{"op":"find","entity":"FactSale","filters":{"dimStore.town":{"ne":"Hull"}},"aggregate":{"fn":"count"}}`, "2")
		r, err := s.Provision().Reconcile(w.Context())
		w.has(fmt.Sprint(r, err), "&{false", "inferred key is null or repeated", "there is no CiPipeline for 1 of 2 sampled values")
	})
}

func TestPolymorphicPairsAreInferred(t *testing.T) {
	const schema = `
		CREATE TABLE posts (id int PRIMARY KEY); CREATE TABLE photos (id int PRIMARY KEY); CREATE TABLE videos (id int, title varchar(9));
		CREATE TABLE likes (id int PRIMARY KEY, item_type varchar(20), item_id int);
		INSERT INTO posts VALUES (1), (2); INSERT INTO photos VALUES (1), (2); INSERT INTO videos VALUES (5, 'a');
		INSERT INTO likes VALUES (1, 'Post', 1), (2, 'Post', 2), (3, 'Photo', 1), (4, 'Photo', 8), (5, 'Photo', 9), (6, 'Video', 5)`
	onSQLStores(t, schema, func(w workspace, _ string) {
		w.has(w.adopt(), "not confirmed by the rows: likes.item_id (to photos)", "Inferred the relations Like.post, Like.video")
		w.has(w.file(model), "where: {itemType: Post}, inverse: likes, inferred: true}", "!to: Photo")
		s := w.open()
		if r, err := s.Provision().Reconcile(w.Context()); err != nil || len(r.Drift) > 0 {
			w.Error(r, err)
		}
		const byTitle = `{"op":"find","entity":"Like","filters":{"itemType":"Video"},"aggregate":{"fn":"count","by":["video.title"]}}`
		s.Expect(byTitle, `[{"video.title":"a","value":1}]`)

		w.exec("DELETE FROM posts WHERE id = 1; INSERT INTO videos VALUES (5, 'a')")
		w.has(fmt.Sprint(s.Expect(byTitle, "refused conflict").Errors), `several rows of Video have the key "5"`)
		r, err := s.Provision().Reconcile(w.Context())
		w.has(fmt.Sprint(r, err), "there is no Post for 1 of 2 sampled values")

		w.edit(model, "Video}, inverse: likes, inferred: true}", "Video}, inverse: likes}")
		w.edit("domain.yaml", "roles:\n", `roles:
  a: {identity: Post, allow: {Like: {verbs: [find], scope: post}}}
  b: {identity: Like, allow: {Video: {verbs: [find], scope: likes}}}
`)
		w.has(w.run("check", "shop"), "post is inferred, so it cannot be part of a scope", "the key of Video is inferred, so no scope can lead through it")
	})
}

func TestAGuessGrantsAndDeletesNothing(t *testing.T) {
	w := newWorkspace(t, testserver.SQLite(t))
	w.exec(forgeSchema)
	w.adopt()
	w.edit("domain.yaml", "roles:\n", `roles:
  a: {identity: User, allow: {Note: {verbs: [find], scope: author}}}
  b: {identity: DimStore, allow: {}}
  c: {identity: Project, allow: {Namespace: {verbs: [find], scope: projects}}}
`)
	w.edit(model, "inverse: ciBuilds,", "inverse: ciBuilds, onDelete: cascade,", "readOnly: true\n    key: storeKey", "key: storeKey")
	w.has(w.run("check", "shop"), "author is inferred, so it cannot be part of a scope", "projects is inferred, so it cannot be part of a scope",
		"DimStore is inferred, so it cannot be an identity", "cannot have onDelete", "needs a key and readOnly")
}

func TestForeignKeysOfPartitions(t *testing.T) {
	w := newWorkspace(t, testserver.Postgres(t))
	w.exec(`CREATE TABLE people (id int PRIMARY KEY);
		CREATE TABLE payments (id int PRIMARY KEY, payer int, clerk int) PARTITION BY RANGE (id);
		CREATE TABLE old PARTITION OF payments FOR VALUES FROM (0) TO (10);
		CREATE TABLE new (clerk int, payer int, id int NOT NULL);
		ALTER TABLE payments ATTACH PARTITION new FOR VALUES FROM (10) TO (20);
		ALTER TABLE old ADD FOREIGN KEY (payer) REFERENCES people ON DELETE CASCADE, ADD FOREIGN KEY (clerk) REFERENCES people ON DELETE CASCADE;
		ALTER TABLE new ADD FOREIGN KEY (payer) REFERENCES people ON DELETE CASCADE`)
	w.adopt()
	w.has(w.file(model), "payer: {to: Person, inverse: paymentsAsPayer, onDelete: cascade}", "clerk: {to: Person, inverse: paymentsAsClerk, inferred: true}")
}

func TestAForeignKeyOfSeveralColumnsOnOnePartition(t *testing.T) {
	w := newWorkspace(t, testserver.Postgres(t))
	w.exec(`CREATE TABLE seats (hall int, number int, PRIMARY KEY (hall, number));
		CREATE TABLE tickets (id int PRIMARY KEY, hall int, place int) PARTITION BY RANGE (id);
		CREATE TABLE old PARTITION OF tickets FOR VALUES FROM (0) TO (10);
		CREATE TABLE new PARTITION OF tickets FOR VALUES FROM (10) TO (20);
		ALTER TABLE old ADD FOREIGN KEY (hall, place) REFERENCES seats;
		INSERT INTO seats VALUES (1, 1), (2, 2);
		INSERT INTO tickets VALUES (1, 1, 1), (2, 2, 2), (11, 1, 2), (12, 1, 1), (13, 1, NULL)`)
	w.adopt()
	w.has(w.file(model), "seat: {to: Seat, on: {hall: hall, place: number}, inverse: tickets, inferred: true}")
	r, err := w.open().Provision().Reconcile(w.Context())
	w.has(fmt.Sprint(r, err), "there is no Seat for 1 of 3 sampled values")
}

func TestNamesInOtherScripts(t *testing.T) {
	w := newWorkspace(t, testserver.SQLite(t))
	w.exec(`CREATE TABLE клиенты (id int PRIMARY KEY, фамилия text, пароль text, ОБЩАЯ_СУММА int);
		CREATE TABLE заказы (id int PRIMARY KEY, клиент_id int, статус text);
		CREATE TABLE 商品 (id int PRIMARY KEY, 名称 text, 가격 int, τιμή int, السعر int, 密码 text);
		INSERT INTO клиенты VALUES (1, 'Ли', 'x', 5); INSERT INTO заказы VALUES (1, 1, 'новый')`)
	w.has(w.adopt(), "клиенты.фамилия")
	w.has(w.file(model), "Klienty:\n    description: клиенты", "ShangPin:", "mingCheng:", "gagyeog:", "obshchaiaSumma:", "статус. Values seen: новый", "!column", "!пароль", "!密码")
	w.open().Expect(`{"op":"find","entity":"Zakazy","filters":{"klient.familiia":"Ли"},"fields":["status"]}`, `[{"status":"новый"}]`)
}
