package espelho.e2e.sqlserver;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

/** The only part of the real server's path that runs without one. */
class TransactSqlTest {

  @Test
  void editsBecomeOneTransactionWithNamesAndValuesQuoted() {
    TestTableDefinition table =
        TestTableDefinition.of(
            "dbo.A [b]", "k, n", "k: nvarchar(9)", "n: int", "v: sql_variant", "p: geometry");

    assertThat(
            TransactSqlBatches.transaction(
                List.of(
                    table.insert(
                        "d'água",
                        1,
                        new DmlStatement.VariantValue("money", "1.5"),
                        new byte[] {1, -1}),
                    table.set("v", null, "x", 2),
                    table.addToEvery("n", -1),
                    table.delete("x", 3))))
        .isEqualTo(
            """
            SET XACT_ABORT ON;
            BEGIN TRANSACTION;
            INSERT INTO [dbo].[A [b]]] ([k], [n], [v], [p]) VALUES (N'd''água', 1, \
            CAST(N'1.5' AS money), CAST(0x01ff AS geometry));
            UPDATE [dbo].[A [b]]] SET [v] = NULL WHERE [k] = N'x' AND [n] = 2;
            UPDATE [dbo].[A [b]]] SET [n] = [n] + (-1);
            DELETE FROM [dbo].[A [b]]] WHERE [k] = N'x' AND [n] = 3;
            COMMIT;
            """);
  }
}
