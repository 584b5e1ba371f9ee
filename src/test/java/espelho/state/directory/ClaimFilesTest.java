package espelho.state.directory;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import espelho.commit.store.ClaimStore;
import espelho.commit.store.TableClaim;
import espelho.commit.store.TargetWalPosition;
import espelho.model.EspelhoException;
import espelho.model.TableName;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ClaimFilesTest {
  @TempDir Path stateDir;

  @ParameterizedTest(name = "sealed: {0}")
  @ValueSource(booleans = {true, false})
  void aClaimOutlivesItsPipelinesMoveToAnotherDatabase(boolean sealed) {
    claims("first", "shop").write(claim("first", false));
    claims("second", "shop").write(claim("second", sealed));

    claims("second", "stock").write(claim("second", false));

    assertThat(claims("first", "shop").read()).isEqualTo(claim("second", sealed));
  }

  @Test
  void aPipelinesOwnSealFollowsItToAnotherServerUntilItIsLifted() {
    claims("first", "old").write(claim("first", true));
    assertThat(claims("first", "new").read()).isEqualTo(claim("first", true));

    claims("first", "new").write(claim("first", false));

    assertThat(claims("first", "new").read()).isEqualTo(claim("first", false));
    assertThat(claims("first", "newer").read()).isEmpty();
  }

  @Test
  void aRoleThatCannotReadTheSystemIdentifierSharesClaimsWithOneThatCan() {
    ClaimStore withheld =
        StateDirectory.of(stateDir.toString(), "second")
            .claims(new TargetWalPosition("", "shop", 0, 0, 0));
    claims("first", "shop").write(claim("first", true));
    assertThat(withheld.read()).isEqualTo(claim("first", true));

    withheld.write(claim("second", false));

    assertThat(claims("first", "shop").read()).isEqualTo(claim("second", false));
    assertThat(claims("third", "stock").read()).isEmpty();
  }

  @Test
  void withoutTheSystemIdentifierAnotherServersClaimDoesNotHideASeal() {
    on("1", "prod").write(claim("prod", true));
    on("2", "staging").write(claim("staging", false));
    on("2", "staging").write(claim("staging", false));

    assertThat(on("", "prod").read()).isEqualTo(claim("prod", true));
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "/first/claims"})
  void anOutageOfTheStoreDoesNotHideANeighboursSealAsADenialDoes(String folder) {
    claims("first", "shop").write(claim("first", true));
    ClaimStore second =
        StateDirectory.of("faulty:" + stateDir, "second")
            .claims(new TargetWalPosition("1", "shop", 1, 0, 0));
    try {
      assertThat(second.read()).isEqualTo(claim("first", true));
      FaultyFileSystem.fail((stateDir + folder)::equals, FaultyFileSystem.OUTAGE);
      assertThatThrownBy(second::read)
          .isInstanceOf(EspelhoException.class)
          .hasMessageContaining("503");
      FaultyFileSystem.fail((stateDir + folder)::equals, FaultyFileSystem.DENIED);
      assertThat(second.read()).isEmpty();
    } finally {
      FaultyFileSystem.recover();
    }
  }

  private ClaimStore on(String systemId, String pipeline) {
    return StateDirectory.of(stateDir.toString(), pipeline)
        .claims(new TargetWalPosition(systemId, "shop", 1, 1, 0));
  }

  private ClaimStore claims(String pipeline, String database) {
    return StateDirectory.of(stateDir.toString(), pipeline)
        .claims(new TargetWalPosition("1", database, 1, 0, 0));
  }

  private static List<TableClaim> claim(String pipeline, boolean sealed) {
    return List.of(
        new TableClaim(new TableName("public", "orders"), pipeline, "1", pipeline, sealed, 0));
  }
}
