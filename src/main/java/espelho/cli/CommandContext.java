package espelho.cli;

import espelho.flink.host.FlinkHost;

/** The Flink host, console and stop signal that a command runs with. */
public record CommandContext(FlinkHost host, Console console, StopSignal stop) {}
