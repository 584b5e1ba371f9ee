package espelho.config;

import java.io.Serializable;

/** The file's {@code source} section. */
public sealed interface SourceSettings extends Serializable
    permits SqlServerSettings, KafkaSourceSettings, QuerySourceSettings {}
