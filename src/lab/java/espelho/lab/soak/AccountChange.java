package espelho.lab.soak;

import espelho.model.Op;

/** One insert, update or delete in a transaction of the {@link BankWorkload}. */
record AccountChange(Op op, AccountRow account) {}
