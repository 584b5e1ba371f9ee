package espelho.lab.bench;

/**
 * One change to a row. All of the row's values are derived from its id and time in microseconds.
 */
record RowEvent(char op, int id, long micros) {
  boolean isDelete() {
    return op == 'd';
  }
}
