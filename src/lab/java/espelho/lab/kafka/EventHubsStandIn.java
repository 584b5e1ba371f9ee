package espelho.lab.kafka;

import static org.apache.kafka.common.protocol.ApiKeys.ADD_OFFSETS_TO_TXN;
import static org.apache.kafka.common.protocol.ApiKeys.ADD_PARTITIONS_TO_TXN;
import static org.apache.kafka.common.protocol.ApiKeys.DESCRIBE_CONFIGS;
import static org.apache.kafka.common.protocol.ApiKeys.END_TXN;
import static org.apache.kafka.common.protocol.ApiKeys.TXN_OFFSET_COMMIT;

import java.io.DataInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.EnumMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.common.message.ApiVersionsResponseData;
import org.apache.kafka.common.message.DescribeConfigsResponseData;
import org.apache.kafka.common.message.FindCoordinatorResponseData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.CompressionType;
import org.apache.kafka.common.record.MemoryRecords;
import org.apache.kafka.common.requests.AbstractRequest;
import org.apache.kafka.common.requests.AbstractResponse;
import org.apache.kafka.common.requests.FindCoordinatorRequest;
import org.apache.kafka.common.requests.FindCoordinatorRequest.CoordinatorType;
import org.apache.kafka.common.requests.ProduceRequest;
import org.apache.kafka.common.requests.RequestHeader;
import org.apache.kafka.common.requests.RequestUtils;
import org.apache.kafka.common.utils.Utils;

/**
 * A loopback proxy that gives a real broker the limits of Azure Event Hubs' Kafka endpoint. The
 * tiers, the compression and the request size follow Microsoft's documentation. The versions follow
 * what users have logged from the service, since Microsoft publishes none. It has no TLS or login.
 */
public final class EventHubsStandIn implements AutoCloseable {
  public enum Tier {
    /** No transactions, and no compression. */
    STANDARD,
    /** Transactions and gzip. Dedicated is the same. */
    PREMIUM
  }

  private static final int MAX_REQUEST_BYTES = 1_046_528;

  /** Metadata 5 has neither topic ids nor authorized operations. */
  private static final Map<ApiKeys, Integer> HIGHEST_VERSIONS =
      Map.ofEntries(
          Map.entry(ApiKeys.PRODUCE, 7),
          Map.entry(ApiKeys.FETCH, 6),
          Map.entry(ApiKeys.LIST_OFFSETS, 7),
          Map.entry(ApiKeys.METADATA, 5),
          Map.entry(ApiKeys.OFFSET_COMMIT, 8),
          Map.entry(ApiKeys.OFFSET_FETCH, 8),
          Map.entry(ApiKeys.FIND_COORDINATOR, 4),
          Map.entry(ApiKeys.JOIN_GROUP, 7),
          Map.entry(ApiKeys.HEARTBEAT, 4),
          Map.entry(ApiKeys.LEAVE_GROUP, 4),
          Map.entry(ApiKeys.SYNC_GROUP, 5),
          Map.entry(ApiKeys.DESCRIBE_GROUPS, 5),
          Map.entry(ApiKeys.API_VERSIONS, 3),
          Map.entry(ApiKeys.INIT_PRODUCER_ID, 1),
          Map.entry(ApiKeys.OFFSET_FOR_LEADER_EPOCH, 0));

  private final KafkaBroker broker;
  private final Tier tier;
  private final ServerSocket listener;
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final Set<Socket> clients = ConcurrentHashMap.newKeySet();
  private final Map<ApiKeys, Integer> offered = new EnumMap<>(HIGHEST_VERSIONS);
  private final Set<CompressionType> accepted = ConcurrentHashMap.newKeySet();
  private final Set<CompressionType> received = ConcurrentHashMap.newKeySet();
  private final AtomicInteger oversizedRequests = new AtomicInteger();
  private final AtomicBoolean aboveQuota = new AtomicBoolean();
  private volatile Set<String> described = Set.of();

  public EventHubsStandIn(KafkaBroker broker, Tier tier) {
    this.broker = broker;
    this.tier = tier;
    accepted.add(CompressionType.NONE);
    if (tier == Tier.PREMIUM) {
      accepted.add(CompressionType.GZIP);
      Set.of(ADD_PARTITIONS_TO_TXN, ADD_OFFSETS_TO_TXN, END_TXN, TXN_OFFSET_COMMIT)
          .forEach(api -> offered.put(api, 1));
    }
    try {
      listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    threads.submit(this::accept);
  }

  /** Offers DescribeConfigs after all, as newer namespaces do, but with these settings only. */
  public synchronized EventHubsStandIn describing(String... settings) {
    offered.put(DESCRIBE_CONFIGS, 2);
    described = Set.of(settings);
    return this;
  }

  public synchronized EventHubsStandIn without(ApiKeys api) {
    offered.remove(api);
    return this;
  }

  public EventHubsStandIn without(CompressionType compression) {
    accepted.remove(compression);
    return this;
  }

  /** Refuses the next messages as it does when throttling has delayed them past their timeout. */
  public void exceedQuotaOnce() {
    aboveQuota.set(true);
  }

  public String bootstrapServers() {
    return listener.getInetAddress().getHostAddress() + ":" + listener.getLocalPort();
  }

  /** The compression of the messages that have been passed on to the broker. */
  public Set<CompressionType> receivedCompressions() {
    return Set.copyOf(received);
  }

  /** How many connections were closed for the size of a request. */
  public int oversizedRequests() {
    return oversizedRequests.get();
  }

  @Override
  public void close() {
    Utils.closeQuietly(listener, "the listener");
    clients.forEach(client -> Utils.closeQuietly(client, "a client"));
    threads.shutdownNow();
  }

  private boolean accept() throws IOException {
    while (!listener.isClosed()) {
      Socket client = listener.accept();
      clients.add(client);
      threads.submit(() -> serve(client));
    }
    return true;
  }

  /** A broker answers a connection's requests one at a time, so one thread can relay both ways. */
  private boolean serve(Socket client) throws IOException {
    String address = broker.bootstrapServers();
    try (client;
        Socket server = new Socket(Utils.getHost(address), Utils.getPort(address))) {
      client.setTcpNoDelay(true);
      server.setTcpNoDelay(true);
      while (true) {
        ByteBuffer frame = read(client);
        if (frame.remaining() > MAX_REQUEST_BYTES) {
          oversizedRequests.incrementAndGet();
          return false;
        }
        write(client, answer(frame, server));
      }
    } finally {
      clients.remove(client);
    }
  }

  private ByteBuffer answer(ByteBuffer frame, Socket server) throws IOException {
    ByteBuffer body = frame.duplicate();
    RequestHeader header = RequestHeader.parse(body);
    AbstractResponse response =
        refusal(AbstractRequest.parseRequest(header.apiKey(), header.apiVersion(), body).request)
            .orElse(null);
    if (response == null) {
      write(server, frame);
      response = AbstractResponse.parseResponse(read(server), header);
      rewrite(response.data(), header.apiVersion());
    }
    return RequestUtils.serialize(
        header.toResponseHeader().data(),
        header.toResponseHeader().headerVersion(),
        response.data(),
        header.apiVersion());
  }

  private Optional<AbstractResponse> refusal(AbstractRequest request) {
    if (request instanceof FindCoordinatorRequest find
        && find.data().keyType() == CoordinatorType.TRANSACTION.id()
        && tier == Tier.STANDARD) {
      return Optional.of(find.getErrorResponse(Errors.INVALID_REQUEST.exception()));
    } else if (request instanceof ProduceRequest produce) {
      // One producer compresses every batch alike.
      MemoryRecords records =
          (MemoryRecords)
              produce.data().topicData().iterator().next().partitionData().get(0).records();
      CompressionType compression = records.firstBatch().compressionType();
      if (!accepted.contains(compression)) {
        return Optional.of(
            produce.getErrorResponse(Errors.UNSUPPORTED_FOR_MESSAGE_FORMAT.exception()));
      }
      if (aboveQuota.getAndSet(false)) {
        return Optional.of(produce.getErrorResponse(Errors.POLICY_VIOLATION.exception()));
      }
      received.add(compression);
    }
    return Optional.empty();
  }

  private synchronized void rewrite(ApiMessage response, short version) {
    int port = listener.getLocalPort();
    if (response instanceof ApiVersionsResponseData versions) {
      versions.apiKeys().removeIf(api -> !offered.containsKey(ApiKeys.forId(api.apiKey())));
      versions
          .apiKeys()
          .forEach(api -> api.setMaxVersion(offered.get(ApiKeys.forId(api.apiKey())).shortValue()));
    } else if (response instanceof MetadataResponseData metadata) {
      metadata.brokers().forEach(node -> node.setPort(port));
    } else if (response instanceof FindCoordinatorResponseData found) {
      found.coordinators().forEach(node -> node.setPort(port));
      if (version < FindCoordinatorRequest.MIN_BATCHED_VERSION) {
        found.setPort(port);
      }
    } else if (response instanceof DescribeConfigsResponseData configs) {
      configs
          .results()
          .forEach(topic -> topic.configs().removeIf(each -> !described.contains(each.name())));
    }
  }

  private static ByteBuffer read(Socket from) throws IOException {
    DataInputStream in = new DataInputStream(from.getInputStream());
    byte[] frame = new byte[in.readInt()];
    in.readFully(frame);
    return ByteBuffer.wrap(frame);
  }

  private static void write(Socket to, ByteBuffer frame) throws IOException {
    ByteBuffer sized = ByteBuffer.allocate(Integer.BYTES + frame.remaining());
    to.getOutputStream().write(sized.putInt(frame.remaining()).put(frame).array());
  }
}
