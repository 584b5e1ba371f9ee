package espelho.ops;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.e2e.FinishedCommand;
import espelho.e2e.RunningCommand;
import java.util.Map;
import org.junit.jupiter.api.Test;

/**
 * {@code schema} and {@code cutover} for a target that holds less than its source, the stand-in.
 */
class SchemaShapingIT extends SchemaFixture {
  @Test
  void whatNeedsAMaskedValueIsListed() {
    source(
        """
        CREATE TABLE Person (Id int IDENTITY PRIMARY KEY, Mail varchar(30) NOT NULL CONSTRAINT OneMail UNIQUE,
          Card varchar(16) CONSTRAINT OneCard UNIQUE, Note varchar(9) DEFAULT 'none', Age int DEFAULT 1,
          Loud AS UPPER(Mail), Older AS Age + 1, Younger AS Age - 1, CONSTRAINT HasAt CHECK (Mail LIKE '%@%'));
        CREATE INDEX Noted ON Person (Age) WHERE Note = 'x';
        CREATE INDEX ByCard ON Person (Card);
        INSERT Person (Mail, Card) VALUES ('a@x', '1-1234'), ('b@x', '2-1234')
        """);
    mask(
        "dbo.Person",
        "Id",
        Map.of(
            "Id",
            "hash",
            "Mail",
            "hash",
            "Card",
            Map.of("keep_last", 4),
            "Note",
            "redact",
            "Younger",
            "redact"));
    init();

    FinishedCommand cutover = command("cutover");
    apply().assertDone();

    cutover.assertDone(
        "Masked columns, whose values the target lacks: dbo.Person.",
        "an insert that omits one fails: dbo.Person.Id");
    assertThat(cutover.output()).doesNotContain("adds an identity");
    String masked = ": It needs the column dbo.Person.%s, which is masked.";
    assertListed(
        "identity dbo.Person.Id" + masked.formatted("Id"),
        "default dbo.Person.Note" + masked.formatted("Note"),
        "check dbo.Person.HasAt" + masked.formatted("Mail"),
        "index dbo.Person.Noted" + masked.formatted("Note"),
        "computed_column dbo.Person.Loud" + masked.formatted("Mail"),
        "computed_column dbo.Person.Younger: It is masked",
        "unique_constraint dbo.Person.OneCard: Its column Card has the mask {keep_last: 4}",
        "masked_column dbo.Person.Mail: The target holds what hash writes");
    assertThat(constraints()).containsExactly("one_mail|UNIQUE (mail)");
    assertThat(indexes()).hasSize(2).anyMatch(index -> index.contains("by_card"));
    assertThat(target.rows("select older from person")).containsExactly("2", "2");
  }

  @Test
  void aForeignKeyNeedsTheSameTextOnBothSides() {
    source(
        """
        CREATE TABLE Parent (Id int PRIMARY KEY, Code varchar(5) NOT NULL UNIQUE, Pad char(5) NOT NULL UNIQUE,
          Price decimal(6, 2) NOT NULL UNIQUE, Plain int NOT NULL UNIQUE);
        CREATE TABLE Child (Id int PRIMARY KEY,
          Hashed int CONSTRAINT Hashed REFERENCES Parent, Clear int CONSTRAINT Clear REFERENCES Parent,
          Redacted int CONSTRAINT Redacted REFERENCES Parent (Plain), Code varchar(5) CONSTRAINT Code REFERENCES Parent (Code),
          Pad char(4) CONSTRAINT Pad REFERENCES Parent (Pad), Price decimal(6, 1) CONSTRAINT Price REFERENCES Parent (Price));
        INSERT Parent VALUES (1, 'a', 'a', 1, 1); INSERT Child VALUES (1, 1, 1, 1, 'a', 'a', 1)
        """);
    mask("dbo.Parent", "Id", Map.of("Id", "hash", "Code", "hash", "Pad", "hash", "Price", "hash"));
    mask(
        "dbo.Child",
        "Id",
        Map.of(
            "Hashed",
            "hash",
            "Redacted",
            "redact",
            "Code",
            "hash",
            "Pad",
            "hash",
            "Price",
            "hash"));
    init();
    command("cutover").assertDone();

    apply().assertDone("1 foreign key. Its columns are hashed, so a value must be spelt exactly");

    assertThat(constraints())
        .filteredOn(it -> it.contains("FOREIGN"))
        .containsExactly(
            "code|FOREIGN KEY (code) REFERENCES parent(code)",
            "hashed|FOREIGN KEY (hashed) REFERENCES parent(id)");
    assertListed(
        "foreign_key dbo.Child.Clear: dbo.Child.Clear has no mask, and dbo.Parent.Id has the mask hash",
        "foreign_key dbo.Child.Redacted: dbo.Child.Redacted has the mask redact",
        "foreign_key dbo.Child.Pad: dbo.Child.Pad is char(4), and dbo.Parent.Pad is char(5)",
        "foreign_key dbo.Child.Price: dbo.Child.Price is decimal(6,1)");
    command("cutover").assertDone(READY);
  }

  @Test
  void rowsOutsideAFilterAreNeitherSampledNorReferredTo() {
    source(
        """
        CREATE TABLE Doc (Id int PRIMARY KEY, Parts int, Share AS 100 / Parts);
        CREATE TABLE Page (Id int PRIMARY KEY, Doc int CONSTRAINT OfDoc REFERENCES Doc);
        INSERT Doc VALUES (1, 4), (2, 0); INSERT Page VALUES (1, 2)
        """);
    pipeline
        .table("dbo.Doc", "Id", "doc")
        .tableSetting("dbo.Doc", "filter", "Parts > 0 -- whole ones");
    init("--tables", "*");

    command("cutover").assertDone("Filtered tables, whose other rows the target lacks: dbo.Doc.");
    apply().assertDone();

    assertThat(target.rows("table doc")).containsExactly("1|4|25");
    assertListed(
        "foreign_key dbo.Page.OfDoc: It refers to dbo.Doc, whose filter", "filtered_table dbo.Doc");
    target.execute(
        "set session_replication_role = replica; alter table page add foreign key (doc) references doc not valid;"
            + "update pg_constraint set convalidated = true where conname = 'page_doc_fkey'");
    assertThat(command("cutover").output())
        .contains("The filter of public.doc may leave their parents out");
  }

  @Test
  void besideAStreamAQueriedTableHasNoLoadAndItsForeignKeysWaitForTheSeal() {
    source(
        """
        CREATE TABLE Store (Id int PRIMARY KEY);
        CREATE TABLE Discount (Store int CONSTRAINT OfStore REFERENCES Store, INDEX ByStore (Store));
        INSERT Store VALUES (1); INSERT Discount VALUES (1), (1)
        """);
    init();
    target.execute("alter role $ROLE set session_replication_role = replica");
    assertThat(command("schema").output())
        .contains("a captured table and a queried one agree only");

    try (RunningCommand job = RunningCommand.start("run", file)) {
      job.awaitOutput(": streaming");
      apply("--only", "indexes").assertDone("Built index dbo.Discount.ByStore");
      command("cutover").assertDone("sealed");
    }

    apply().assertDone();
    command("cutover").assertDone(READY);
    assertRefuses("insert into discount values (2)", "of_store");
  }

  @Test
  void theOffendingRowsOfATableWithoutAKeyAreNamedByTheirAddresses() {
    sealed(
        """
        CREATE TABLE Heap (Code int NULL CONSTRAINT OneCode UNIQUE, N int CONSTRAINT Small CHECK (N < 9), Share AS 100 / N);
        INSERT Heap VALUES (1, 1)
        """);
    target.execute("truncate heap; insert into heap (code, n) values (1, 9), (1, 0)");

    assertThat(apply().output())
        .containsIgnoringWhitespaces(
            "Rows that share a value: 2 ctid=(0,1) ctid=(0,2)",
            "Rows that fail it: 1 ctid=(0,1)",
            "cannot be computed for the row ctid=(0,2)");
  }
}
