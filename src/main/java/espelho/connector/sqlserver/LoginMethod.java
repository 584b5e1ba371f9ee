package espelho.connector.sqlserver;

import static espelho.connector.sqlserver.Diagnosis.permanent;

import espelho.config.SecretText;
import espelho.config.SqlServerSettings;
import java.sql.SQLException;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;

/** The ways to log in that the driver's properties choose, and what each needs. */
enum LoginMethod {
  /** A SQL Server or Windows login. */
  SERVER,
  /** An Entra token that the user supplies, as text or from a class. */
  TOKEN,
  /** A token that msal4j, which is in the jar, gets for a user or an application. */
  CREDENTIALS,
  /** A token that azure-identity, which is not in the jar, gets for the machine. */
  MACHINE_IDENTITY;

  private static final String CALLBACK = "accessTokenCallbackClass";
  private static final String MANUAL = " See \"Entra logins\" in docs/sqlserver-access.md.";

  /** Entra's answer to a request. The codes left out say that it is busy. */
  private static final Pattern REFUSED = Pattern.compile("AADSTS(?!(90033|90055|50196)\\b)\\d+");

  static LoginMethod of(SqlServerSettings settings) {
    String method = authentication(settings).toLowerCase(Locale.ROOT);
    if (method.matches("activedirectory(managedidentity|msi|default)")) {
      return MACHINE_IDENTITY;
    }
    if (method.startsWith("activedirectory")) {
      return CREDENTIALS;
    }
    return property(settings, "accessToken").or(() -> property(settings, CALLBACK)).isPresent()
        ? TOKEN
        : SERVER;
  }

  /** What would keep this method from working, as far as is known without connecting. */
  Optional<Diagnosis> problem(SqlServerSettings settings) {
    String method = "authentication: " + authentication(settings);
    boolean user = !settings.user().written().isEmpty();
    boolean password = !settings.password().written().isEmpty();
    String callback = property(settings, CALLBACK).orElse("");
    Diagnosis problem = null;
    if (method.equalsIgnoreCase("authentication: ActiveDirectoryInteractive")) {
      problem =
          permanent(
              method + " needs a person at a browser whenever the job reconnects.",
              "Use ActiveDirectoryServicePrincipal or ActiveDirectoryManagedIdentity.");
    } else if (method.matches("(?i).*(ServicePrincipal|Password)")
        && !(user && password)
        && property(settings, "AADSecurePrincipalId").isEmpty()) {
      problem =
          permanent(
              method + " needs source.user and source.password.",
              "Set both; for a service principal, to its client ID and its secret.");
    } else if (this == TOKEN && (user || password)) {
      problem =
          permanent(
              "An access token takes the place of a user name and password.",
              "Remove source.user and source.password.");
    } else if (this == TOKEN && !callback.isEmpty() && !isOnClassPath(callback)) {
      problem =
          permanent(
              "The class " + callback + ", which " + CALLBACK + " names, was not found.",
              "Put its jar in the folder extra-jars or, on a cluster, give it to flink run with -C."
                  + MANUAL);
    } else if (this == MACHINE_IDENTITY && password) {
      problem =
          permanent(
              method + " takes no password.",
              "Remove source.password. Set source.user only to choose a user-assigned identity, by"
                  + " its client ID.");
    } else if (this == MACHINE_IDENTITY
        && !isOnClassPath("com.azure.identity.ManagedIdentityCredential")) {
      problem =
          permanent(
              method
                  + " needs the library com.azure:azure-identity, which is not in Espelho's jar.",
              "Put it and its dependencies in extra-jars or, on a cluster, in Flink's lib"
                  + " folder."
                  + MANUAL);
    }
    return Optional.ofNullable(problem);
  }

  /** Whether another password, token or client secret could help. */
  static boolean isRefusedSecret(SQLException failure) {
    return failure instanceof ConnectionException
        ? REFUSED.matcher(String.valueOf(failure.getMessage())).find()
        : ErrorNumbers.WRONG_PASSWORD.contains(failure.getErrorCode());
  }

  /** The server's refusal of a login. Its text is left out, since it names the user. */
  static Diagnosis refusal(SqlServerSettings settings, int number) {
    String server = Diagnosis.server(settings);
    if (of(settings) != SERVER) {
      return permanent(
          server + " refused the Entra login (error " + number + ").",
          "Check that the server takes Entra logins and that the token has not expired, and have its"
              + " Entra administrator run in "
              + settings.database()
              + ": CREATE USER <identity> FROM EXTERNAL PROVIDER; ALTER ROLE db_datareader ADD"
              + " MEMBER <identity>;");
    }
    return switch (number) {
      case 18470, 18486 ->
          permanent(
              server + " says that the login is disabled or locked out (error " + number + ").",
              "Have an administrator enable or unlock it with ALTER LOGIN.");
      case 18487, 18488 ->
          permanent(
              server + " says that the login's password must be changed (error " + number + ").",
              "Change it with ALTER LOGIN, and in source.password.");
      default ->
          permanent(
              server + " refused the user name or password (error " + number + ").",
              "Check source.user and source.password, and that the server accepts SQL Server"
                  + " authentication. The server's error log has the reason.");
    };
  }

  /** A failure of the library or class that gets the token. */
  static Diagnosis noToken(SqlServerSettings settings, Throwable failure) {
    String start = "No Entra token could be had for " + Diagnosis.server(settings) + ": ";
    Optional<LinkageError> unlinked = DriverMessages.cause(failure, LinkageError.class);
    if (unlinked.isPresent()) {
      return permanent(
          start + "a library is missing, or is the wrong version (" + unlinked.get() + ").",
          "Add all the jars that the login needs. A class in Flink's lib folder cannot see the"
              + " driver, so give the jar of a callback to flink run with -C."
              + MANUAL);
    }
    if (of(settings) == TOKEN) {
      // The text of a user's own class could hold anything.
      Throwable cause = failure.getCause() == null ? failure : failure.getCause();
      boolean unusable =
          cause instanceof ReflectiveOperationException
              || cause instanceof IllegalArgumentException;
      return new Diagnosis(
          start + CALLBACK + " failed with " + cause.getClass().getName() + ".",
          "It must be a public SQLServerAccessTokenCallback with a constructor without arguments.",
          !unusable);
    }
    String text = DriverMessages.quote(settings, failure);
    return new Diagnosis(
        start + text,
        "Check the identity and its secret, and that every machine where the job runs can reach"
            + " Entra.",
        !REFUSED.matcher(text).find());
  }

  private static String authentication(SqlServerSettings settings) {
    return property(settings, "authentication").orElse("").strip();
  }

  private static Optional<String> property(SqlServerSettings settings, String name) {
    return settings.properties().entrySet().stream()
        .filter(entry -> entry.getKey().equalsIgnoreCase(name))
        .map(Map.Entry::getValue)
        .map(SecretText::resolve)
        .findFirst();
  }

  private static boolean isOnClassPath(String name) {
    return LoginMethod.class.getClassLoader().getResource(name.replace('.', '/') + ".class")
        != null;
  }
}
