package espelho.lab.soak;

import espelho.model.Op;

/** One statement of a transaction. */
record AccountChange(Op op, AccountRow account) {}
