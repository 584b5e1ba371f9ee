package espelho.lab.soak;

/** The job's settings that a soak can vary. */
record SoakOptions(boolean commitRecord, boolean rebuildIndexes, boolean parallelApply) {}
