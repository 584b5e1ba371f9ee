package espelho.lab.demo;

import espelho.lab.sqlserver.engine.Transaction;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;

/** Generates the demo's transactions. Each step is one, and most span several tables. */
final class ShopTraffic {
  private static final int PRODUCTS = 400;
  private static final int FIRST_CUSTOMERS = 3_000;
  private static final int PAST_ORDERS = 15_000;
  private static final ZoneOffset SHOP_ZONE = ZoneOffset.ofHours(-3);

  private static final List<String> GIVEN_NAMES =
      List.of("Ana", "João", "Beatriz", "Luís", "Mei", "Søren", "Zoë", "Ömer", "Priya", "Tomás");
  private static final List<String> FAMILY_NAMES =
      List.of("Silva", "Conceição", "O'Neill", "Müller", "Tanaka", "Araújo", "Nowak", "Okafor");
  private static final List<String> CITIES =
      List.of("São Paulo", "Recife", "Belém", "Lisboa", "Kraków", "Montréal", "東京");
  private static final List<String> GOODS =
      List.of("mirror", "lamp", "vase", "stool", "tray", "shelf", "clock", "bowl");
  private static final List<String> MATERIALS =
      List.of("Oak", "Brass", "Walnut", "Ceramic", "Bamboo", "Marble");
  private static final List<String> NOTES =
      List.of("Leave it with the porter.", "A gift: no invoice, please 🎁", "Ring twice.");
  private static final List<String> METHODS = List.of("pix", "card", "boleto");

  private final ShopTables shop;
  private final Random random = new Random(1);
  private final List<UUID> customers = new ArrayList<>();
  private final List<Order> unpaid = new ArrayList<>();
  private long lastOrderId = 100_000;

  private record Order(long id, int lines, BigDecimal total) {}

  ShopTraffic(ShopTables shop) {
    this.shop = shop;
  }

  /** Inserts the products, customers and past orders that the initial load copies. */
  void insertInitialRows() {
    OffsetDateTime now = OffsetDateTime.now(SHOP_ZONE);
    shop.database()
        .transaction(
            tx -> {
              for (int i = 0; i < PRODUCTS; i++) {
                addProduct(tx, i);
              }
              for (int i = 0; i < FIRST_CUSTOMERS; i++) {
                signUp(tx);
              }
              for (int age = PAST_ORDERS; age > 0; age--) {
                OffsetDateTime then = now.minusSeconds(age * 1_999L);
                placeOrder(tx, then);
                pay(tx, then.plusMinutes(2));
              }
            });
  }

  void step() {
    OffsetDateTime now = OffsetDateTime.now(SHOP_ZONE);
    int chance = random.nextInt(100);
    shop.database()
        .transaction(
            tx -> {
              if (chance < 45 || unpaid.isEmpty()) {
                placeOrder(tx, now);
              } else if (chance < 78) {
                pay(tx, now);
              } else if (chance < 88) {
                cancel(tx);
              } else if (chance < 93) {
                signUp(tx);
              } else if (chance < 97) {
                tx.update(shop.customers(), List.of(any(customers)), Map.of("City", any(CITIES)));
              } else {
                tx.update(shop.products(), List.of(anySku()), Map.of("Price", anyPrice()));
              }
            });
  }

  private void addProduct(Transaction tx, int number) {
    byte[] thumbnail = new byte[64];
    random.nextBytes(thumbnail);
    String title = any(MATERIALS) + " " + any(GOODS);
    float weight = random.nextInt(1, 200) / 10f;
    tx.insert(shop.products(), sku(number), title, anyPrice(), weight, 500, thumbnail);
  }

  private void signUp(Transaction tx) {
    UUID id = new UUID(random.nextLong(), random.nextLong());
    customers.add(id);
    tx.insert(
        shop.customers(),
        id,
        any(GIVEN_NAMES) + " " + any(FAMILY_NAMES),
        "customer" + customers.size() + "@example.com",
        any(CITIES),
        random.nextBoolean() ? LocalDate.ofEpochDay(random.nextInt(-7_000, 13_000)) : null,
        random.nextBoolean());
  }

  private void placeOrder(Transaction tx, OffsetDateTime at) {
    long id = ++lastOrderId;
    int lines = random.nextInt(1, 5);
    BigDecimal total = BigDecimal.ZERO;
    for (int line = 1; line <= lines; line++) {
      String sku = anySku();
      Map<String, Object> product = shop.products().row(sku).orElseThrow();
      int quantity = random.nextInt(1, 4);
      int left = (Integer) product.get("InStock") - quantity;
      BigDecimal price = (BigDecimal) product.get("Price");
      tx.insert(shop.orderLines(), id, line, sku, quantity, price);
      tx.update(shop.products(), List.of(sku), Map.of("InStock", left < 10 ? left + 500 : left));
      total = total.add(price.multiply(BigDecimal.valueOf(quantity)));
    }
    String note = random.nextInt(10) == 0 ? any(NOTES) : null;
    tx.insert(shop.orders(), id, any(customers), "placed", total, at, note);
    unpaid.add(new Order(id, lines, total));
  }

  private void pay(Transaction tx, OffsetDateTime at) {
    Order order = unpaid.remove(random.nextInt(unpaid.size()));
    tx.insert(shop.payments(), order.id(), any(METHODS), order.total(), at.toLocalDateTime());
    tx.update(shop.orders(), List.of(order.id()), Map.of("Status", "paid"));
  }

  private void cancel(Transaction tx) {
    Order order = unpaid.remove(random.nextInt(unpaid.size()));
    for (int line = 1; line <= order.lines(); line++) {
      tx.delete(shop.orderLines(), order.id(), line);
    }
    tx.delete(shop.orders(), order.id());
  }

  private String anySku() {
    return sku(random.nextInt(PRODUCTS));
  }

  private static String sku(int number) {
    return "ESP-" + (1_000 + number);
  }

  private BigDecimal anyPrice() {
    return BigDecimal.valueOf(random.nextInt(5, 300) * 100L + 90, 2);
  }

  private <T> T any(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }
}
