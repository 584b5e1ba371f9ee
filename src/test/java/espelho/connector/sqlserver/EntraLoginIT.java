package espelho.connector.sqlserver;

import static org.assertj.core.api.Assertions.assertThat;

import com.microsoft.sqlserver.jdbc.SQLServerAccessTokenCallback;
import com.microsoft.sqlserver.jdbc.SqlAuthenticationToken;
import espelho.lab.sqlserver.RequestHook;
import espelho.lab.sqlserver.SqlServerStandIn;
import espelho.lab.sqlserver.tds.EntraTenant;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Logins with a token. No test lets msal4j or azure-identity ask for one: whatever the authority,
 * they would call Microsoft's endpoints or the machine's metadata service.
 */
public class EntraLoginIT extends ConnectionFixture {
  /** As long as a real one, which spans packets. */
  private static final String TOKEN = "valid-token".repeat(300);

  private static final String TRUST = "trustServerCertificate";
  private static final String CALLBACK = "accessTokenCallbackClass";

  @BeforeEach
  void theServerTakesOneToken() {
    // Not HTTPS, so msal4j refuses it before it sends anything.
    String authority = "http://%s:%d/tenant/".formatted(SqlServerStandIn.HOST, port);
    server.trust(new EntraTenant(authority, Map.of(TOKEN, SqlServerStandIn.USER)));
    user = "";
    password = "";
  }

  @Test
  void aTokenFileIsReadAgainForEachConnection(@TempDir Path folder) throws Exception {
    Path file = Files.writeString(folder.resolve("token"), "expired-token");
    Object[] properties = {TRUST, true, "accessToken", "${file:" + file + "}"};

    assertThat(stop(properties))
        .contains("refused the Entra login", "FROM EXTERNAL PROVIDER")
        .doesNotContain("expired-token", "source.password");
    Files.writeString(file, TOKEN + "\n");
    assertConnects(properties);
  }

  @Test
  void aClassCanSupplyTheToken() throws Exception {
    assertConnects(TRUST, true, CALLBACK, Supplying.class.getName());

    assertThat(retry(TRUST, true, CALLBACK, Failing.class.getName()))
        .contains("No Entra token", "IllegalStateException")
        .doesNotContain("its own secret");
    assertThat(stop(TRUST, true, CALLBACK, Unlinked.class.getName()))
        .contains("a library is missing", "org/example/Http");
    assertThat(stop(TRUST, true, CALLBACK, getClass().getName())).contains("must be a public");
  }

  @Test
  void aServicePrincipalAndAPasswordReachMsal4jWithoutExtraJars() {
    user = "client-id";
    password = "client-secret";

    for (String method : new String[] {"ServicePrincipal", "Password"}) {
      assertThat(retry(TRUST, true, "authentication", "ActiveDirectory" + method))
          .contains("No Entra token", "authority should use the 'https' scheme")
          .doesNotContain("client-secret");
    }
  }

  @Test
  void whatIsMissingIsNamedBeforeAnyLogin() {
    assertThat(getClass().getResource("/com/azure/identity")).isNull();
    RequestHook logins = server.beforeEachLogin(() -> {});

    for (String method : new String[] {"ManagedIdentity", "MSI", "Default"}) {
      assertThat(stop(TRUST, true, "Authentication", "ActiveDirectory" + method))
          .contains("com.azure:azure-identity", "extra-jars", "Flink's lib");
    }
    assertThat(stop(TRUST, true, CALLBACK, "org.example.Tokens"))
        .contains("org.example.Tokens", "extra-jars");
    assertThat(stop(TRUST, true, "authentication", "ActiveDirectoryServicePrincipal"))
        .contains("needs source.user and source.password");
    assertThat(stop(TRUST, true, "authentication", "ActiveDirectoryInteractive"))
        .contains("needs a person");
    password = "unwanted";
    assertThat(stop(TRUST, true, "accessToken", TOKEN)).contains("Remove source.user");
    assertThat(stop(TRUST, true, "authentication", "ActiveDirectoryDefault"))
        .contains("takes no password");
    assertThat(logins.fired()).isZero();
  }

  public static final class Supplying implements SQLServerAccessTokenCallback {
    @Override
    public SqlAuthenticationToken getAccessToken(String resource, String authority) {
      assertThat(resource).isEqualTo(EntraTenant.RESOURCE);
      assertThat(authority).endsWith("/tenant/");
      return new SqlAuthenticationToken(TOKEN, Long.MAX_VALUE);
    }
  }

  public static final class Failing implements SQLServerAccessTokenCallback {
    @Override
    public SqlAuthenticationToken getAccessToken(String resource, String authority) {
      throw new IllegalStateException("its own secret");
    }
  }

  public static final class Unlinked implements SQLServerAccessTokenCallback {
    @Override
    public SqlAuthenticationToken getAccessToken(String resource, String authority) {
      throw new NoClassDefFoundError("org/example/Http");
    }
  }
}
