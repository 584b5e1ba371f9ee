package espelho.e2e;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.Socket;
import java.net.URI;
import java.util.List;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.WebOptions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Requests to the embedded Flink of a run, with the headers that browsers and other clients send.
 */
class WebUiIT extends KafkaFixture {
  private static final String BROWSER = "User-Agent: Mozilla/5.0";

  @Test
  void otherOriginsCanNeitherReadNorCancelWhileTheUiAndLocalClientsCan() throws Exception {
    topic.send(book("c", 1, "Iracema"));
    // By default all embedded clusters unpack their pages into one folder, and delete it as they
    // end.
    Configuration ownPages = new Configuration().set(WebOptions.TMP_DIR, folder.toString());
    try (RunningCommand run = RunningCommand.start(ownPages, "run", pipeline.write())) {
      run.awaitThat(() -> assertBooks("1|Iracema"));
      URI job = run.restAddress();
      String host = "Host: " + job.getAuthority();
      String read = "GET " + job.getPath();
      String cancel = read + "/yarn-cancel";

      for (String request : List.of(read, cancel, "POST " + job.getPath() + "/stop")) {
        for (String foreign :
            List.of(
                "Origin: https://other.example",
                "Origin: null",
                "Origin: http://127.0.0.1:1",
                "Referer: http://" + job.getAuthority() + ".other.example/",
                "Sec-Fetch-Site: cross-site",
                "Sec-Fetch-Site: same-site")) {
          assertThat(send(job, request, host, foreign)).as(foreign).startsWith("HTTP/1.1 403");
        }
        assertThat(
                send(job, request, "Host: localhost.other.example", "Sec-Fetch-Site: same-origin"))
            .startsWith("HTTP/1.1 403");
      }
      // An image in a browser that sends no Sec-Fetch headers, on a page that withholds Referer.
      assertThat(send(job, cancel, host, BROWSER)).startsWith("HTTP/1.1 403");
      assertThat(send(job, read + "/%79arn-cancel?x", host, BROWSER)).startsWith("HTTP/1.1 403");

      assertThat(send(job, "GET /", host, "Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document"))
          .startsWith("HTTP/1.1 200")
          .containsIgnoringCase("X-Frame-Options: DENY");
      assertThat(send(job, read, "Host: localhost:9000", BROWSER, "Sec-Fetch-Site: none"))
          .startsWith("HTTP/1.1 200");
      assertThat(send(job, read, host))
          .contains("\"state\":\"RUNNING\"")
          .doesNotContainIgnoringCase("Access-Control-Allow-Origin");

      String page = "Referer: http://" + job.getAuthority() + "/";
      assertThat(send(job, cancel, host, BROWSER, page, "Sec-Fetch-Site: same-origin"))
          .startsWith("HTTP/1.1 202");
      run.end().assertDone("The job was stopped");
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aRunThatIsEndedBeforeItHasCaughtUpFails(boolean throughFlink) throws Exception {
    replica.execute(
        """
        create function refuse() returns trigger language plpgsql as $$ begin
          raise 'try again' using errcode = 'serialization_failure'; end $$;
        create trigger refuse before insert on book for each statement execute function refuse();
        """);
    topic.send(book("c", 1, "Iracema"));
    try (RunningCommand run = RunningCommand.start("run", pipeline.write(), "--until-caught-up")) {
      URI job = run.restAddress();
      if (throughFlink) {
        JobRestClient rest = new JobRestClient(run);
        run.awaitThat(() -> assertThat(rest.get("").get("state").asText()).isEqualTo("RUNNING"));
        send(job, "GET " + job.getPath() + "/yarn-cancel", "Host: " + job.getAuthority());
      }
      (throughFlink ? run.end() : run.stop()).assertFailed("before it had caught up");
    }
    replica.execute("drop trigger refuse on book");
    RunningCommand.catchUp(pipeline).assertDone();
    assertBooks("1|Iracema");
  }

  /** By hand, since Java's HTTP client does not let a caller choose the Host header. */
  private static String send(URI server, String request, String... headers) throws IOException {
    try (Socket socket = new Socket(server.getHost(), server.getPort())) {
      socket.setSoTimeout(30_000);
      String text =
          request
              + " HTTP/1.1\r\n"
              + String.join("\r\n", headers)
              + "\r\nConnection: close\r\n\r\n";
      socket.getOutputStream().write(text.getBytes(UTF_8));
      return new String(socket.getInputStream().readAllBytes(), UTF_8);
    }
  }
}
