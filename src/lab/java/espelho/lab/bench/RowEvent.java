package espelho.lab.bench;

/** One change to a row. Its key and its time, in microseconds, decide all its values. */
record RowEvent(char op, int id, long micros) {
  boolean isDelete() {
    return op == 'd';
  }
}
