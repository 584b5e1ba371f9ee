package espelho.cli;

import espelho.flink.host.FlinkHost;

/** What a command has of the world around it. */
public record CommandContext(FlinkHost host, Console console, StopSignal stop) {}
