package espelho.commit;

import espelho.model.LogPositions;
import espelho.model.ModelTable;
import espelho.model.SourceEvent;
import java.util.function.Consumer;

/**
 * A source that a simulation changes and reads.
 *
 * @param <C> an immutable cursor, which is what a checkpoint keeps of the reader
 */
interface SimulatedSource<C> {

  boolean loadsInChunks();

  /** Where a job without state begins, given how far the table has come, or null if it has not. */
  C start(LogPositions resuming);

  LogPositions end();

  /** Makes a random change at the source. */
  void change();

  /** Emits a little more; returns the same cursor only when there is nothing left. */
  C read(C cursor, Consumer<SourceEvent> out);

  /** Tells that a complete snapshot now covers this cursor. */
  void covered(C cursor);

  /** Asserts that the target shows a covered state of the source, and no older one than before. */
  void checkVisible(ModelTable target);

  ModelTable truth();

  /** The target has gone back in time, and may show older states again. */
  void forgetShown();
}
