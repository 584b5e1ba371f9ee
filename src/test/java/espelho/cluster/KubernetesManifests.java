package espelho.cluster;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.cfg.MapperConfig;
import com.fasterxml.jackson.databind.introspect.Annotated;
import com.fasterxml.jackson.databind.introspect.JacksonAnnotationIntrospector;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import espelho.lab.ExternalPrograms;
import java.io.IOException;
import java.util.Map;
import java.util.stream.Collectors;

/** The objects that Kustomize renders from a folder of {@code k8s}, by kind. */
record KubernetesManifests(Map<String, JsonNode> objects) {

  /** The API's classes accept any key, where a misspelt one should be an error. */
  static final YAMLMapper STRICT =
      YAMLMapper.builder()
          .annotationIntrospector(
              new JacksonAnnotationIntrospector() {
                @Override
                public Boolean hasAnySetter(Annotated member) {
                  return false;
                }

                @Override
                public JsonIgnoreProperties.Value findPropertyIgnoralByName(
                    MapperConfig<?> config, Annotated type) {
                  return super.findPropertyIgnoralByName(config, type).withoutIgnoreUnknown();
                }
              })
          .build();

  static KubernetesManifests render(String path) throws IOException {
    String rendered = ExternalPrograms.kustomize("build", path).orThrow().output();
    return new KubernetesManifests(
        STRICT.readerFor(JsonNode.class).<JsonNode>readValues(rendered).readAll().stream()
            .collect(Collectors.toMap(object -> object.path("kind").asText(), object -> object)));
  }

  <T> T read(Class<T> kind) throws IOException {
    return STRICT.treeToValue(objects.get(kind.getSimpleName()), kind);
  }
}
