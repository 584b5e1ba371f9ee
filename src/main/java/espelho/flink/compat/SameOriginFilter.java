package espelho.flink.compat;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.io.network.netty.InboundChannelHandlerFactory;
import org.apache.flink.shaded.netty4.io.netty.buffer.Unpooled;
import org.apache.flink.shaded.netty4.io.netty.channel.Channel;
import org.apache.flink.shaded.netty4.io.netty.channel.ChannelDuplexHandler;
import org.apache.flink.shaded.netty4.io.netty.channel.ChannelFutureListener;
import org.apache.flink.shaded.netty4.io.netty.channel.ChannelHandler;
import org.apache.flink.shaded.netty4.io.netty.channel.ChannelHandlerContext;
import org.apache.flink.shaded.netty4.io.netty.channel.ChannelInitializer;
import org.apache.flink.shaded.netty4.io.netty.channel.ChannelPromise;
import org.apache.flink.shaded.netty4.io.netty.handler.codec.http.DefaultFullHttpResponse;
import org.apache.flink.shaded.netty4.io.netty.handler.codec.http.FullHttpResponse;
import org.apache.flink.shaded.netty4.io.netty.handler.codec.http.HttpHeaders;
import org.apache.flink.shaded.netty4.io.netty.handler.codec.http.HttpMethod;
import org.apache.flink.shaded.netty4.io.netty.handler.codec.http.HttpRequest;
import org.apache.flink.shaded.netty4.io.netty.handler.codec.http.HttpResponse;
import org.apache.flink.shaded.netty4.io.netty.handler.codec.http.HttpResponseStatus;
import org.apache.flink.shaded.netty4.io.netty.handler.codec.http.HttpServerCodec;
import org.apache.flink.shaded.netty4.io.netty.handler.codec.http.HttpVersion;
import org.apache.flink.shaded.netty4.io.netty.handler.codec.http.QueryStringDecoder;
import org.apache.flink.shaded.netty4.io.netty.util.ReferenceCountUtil;

/**
 * A Netty handler that blocks cross-origin requests to the embedded Flink's REST API, which has no
 * login. Binding to loopback does not keep out a browser on the same machine, and CORS only hides
 * the response to a request that has already had its effect. Flink loads this class through
 * ServiceLoader.
 */
public final class SameOriginFilter implements InboundChannelHandlerFactory {

  /** Off by default, so that a cluster with the job jar on its class path is unaffected. */
  public static final ConfigOption<Boolean> ENABLED =
      ConfigOptions.key("espelho.rest.same-origin-only").booleanType().defaultValue(false);

  /** Allowed Host headers. Any port, for tunnels; no other name, to prevent DNS rebinding. */
  private static final Pattern LOOPBACK =
      Pattern.compile("(?i)(localhost|127\\.0\\.0\\.1|\\[::1\\])(:\\d+)?");

  private static final String FORBIDDEN_BODY =
      "This Flink answers only its own pages and local programs, at 127.0.0.1 or localhost.\n";

  @Override
  public int priority() {
    return 0;
  }

  @Override
  public Optional<ChannelHandler> createHandler(
      Configuration settings, Map<String, String> responseHeaders) {
    if (!settings.get(ENABLED)) {
      return Optional.empty();
    }
    // Goes right after the HTTP codec: Flink would put it after the handler that saves uploads.
    return Optional.of(
        new ChannelInitializer<Channel>() {
          @Override
          protected void initChannel(Channel channel) {
            String codec = channel.pipeline().context(HttpServerCodec.class).name();
            channel.pipeline().addAfter(codec, "same-origin", new Handler());
          }
        });
  }

  private static boolean isAllowed(HttpRequest request) {
    HttpHeaders headers = request.headers();
    String host = headers.get("Host", "localhost");
    if (!LOOPBACK.matcher(host).matches()) {
      return false;
    }
    String path = new QueryStringDecoder(request.uri()).path();
    if (request.method().equals(HttpMethod.GET) && path.equals("/")) {
      // A link from anywhere may open the UI: the index page holds no job data.
      return true;
    }
    String ownOrigin = "http://" + host;
    String site = headers.get("Sec-Fetch-Site", "none");
    if (!(site.equals("none") || site.equals("same-origin"))
        || !headers.get("Origin", ownOrigin).equals(ownOrigin)
        || !headers.get("Referer", ownOrigin + "/").startsWith(ownOrigin + "/")) {
      return false;
    }
    // yarn-cancel and yarn-stop act on a GET, which an old browser may send with none of the above.
    boolean browser = headers.get("User-Agent", "").startsWith("Mozilla/");
    boolean fromOwnPage = site.equals("same-origin") || headers.contains("Referer");
    return !browser || fromOwnPage || !path.contains("/yarn-");
  }

  /** Answers 403 to a disallowed request, and drops the rest of its connection's input. */
  private static final class Handler extends ChannelDuplexHandler {
    private boolean forbidden;

    @Override
    @SuppressWarnings("FutureReturnValueIgnored") // The listener closes, whatever the outcome.
    public void channelRead(ChannelHandlerContext context, Object message) {
      if (!forbidden && message instanceof HttpRequest request && !isAllowed(request)) {
        forbidden = true;
        FullHttpResponse response =
            new DefaultFullHttpResponse(
                HttpVersion.HTTP_1_1,
                HttpResponseStatus.FORBIDDEN,
                Unpooled.copiedBuffer(FORBIDDEN_BODY, UTF_8));
        response
            .headers()
            .set("Content-Type", "text/plain")
            .set("Content-Length", response.content().readableBytes())
            .set("Connection", "close");
        context.writeAndFlush(response).addListener(ChannelFutureListener.CLOSE);
      }
      if (forbidden) {
        ReferenceCountUtil.release(message);
      } else {
        context.fireChannelRead(message);
      }
    }

    @Override
    public void write(ChannelHandlerContext context, Object message, ChannelPromise promise)
        throws Exception {
      if (message instanceof HttpResponse response) {
        response
            .headers()
            .remove("Access-Control-Allow-Origin")
            .set("X-Frame-Options", "DENY")
            .set("Cross-Origin-Resource-Policy", "same-origin");
      }
      super.write(context, message, promise);
    }
  }
}
