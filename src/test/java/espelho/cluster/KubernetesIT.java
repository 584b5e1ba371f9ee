package espelho.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import espelho.config.PipelineSettings;
import espelho.lab.ProjectPaths;
import espelho.model.CheckFindings;
import espelho.pipeline.registry.PipelineFile;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaim;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.ServiceAccount;
import io.fabric8.kubernetes.api.model.Volume;
import io.fabric8.kubernetes.api.model.VolumeMount;
import io.fabric8.kubernetes.api.model.rbac.RoleBinding;
import io.fabric8.kubernetes.api.model.rbac.Subject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.kubernetes.operator.api.FlinkDeployment;
import org.apache.flink.kubernetes.operator.api.spec.FlinkDeploymentSpec;
import org.apache.flink.kubernetes.operator.api.spec.UpgradeMode;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The manifests as Kustomize renders them and the operator's classes read them. {@link
 * DeploymentIT} runs one.
 */
class KubernetesIT {

  @TempDir Path folder;

  @ParameterizedTest
  @CsvSource({"k8s/base, file:///var/lib/espelho/", "k8s/overlays/s3, s3://my-bucket/espelho/"})
  void theDeploymentIsDurableUnprivilegedAndFindsItsFiles(String path, String storage)
      throws IOException {
    KubernetesManifests objects = KubernetesManifests.render(path);
    FlinkDeploymentSpec spec = objects.read(FlinkDeployment.class).getSpec();
    ConfigMap files = objects.read(ConfigMap.class);
    Secret passwords = objects.read(Secret.class);
    PodSpec pod = spec.getPodTemplate().getSpec();

    assertThat(spec.getJob().getUpgradeMode()).isEqualTo(UpgradeMode.SAVEPOINT);
    assertThat(spec.getFlinkConfiguration()).containsEntry("high-availability.type", "kubernetes");
    assertThat(Stream.of("high-availability.storageDir", "state.savepoints.dir"))
        .allMatch(key -> spec.getFlinkConfiguration().get(key).startsWith(storage));
    assertThat(pod.getSecurityContext().getRunAsNonRoot()).isTrue();
    assertThat(Files.readString(ProjectPaths.ROOT.resolve("k8s/Dockerfile")))
        .contains("target/espelho.jar " + spec.getJob().getJarURI().replace("local://", ""))
        .contains("USER " + pod.getSecurityContext().getRunAsUser());

    Map<String, String> mounts = mountPathsByObject(pod);
    assertThat(spec.getJob().getArgs())
        .containsExactly("run", mounts.get(files.getMetadata().getName()) + "/pipeline.yaml");
    String text = files.getData().get("pipeline.yaml");
    assertThat(passwords.getData().keySet())
        .hasSize(2)
        .allMatch(key -> text.contains(mounts.get(passwords.getMetadata().getName()) + "/" + key));
    if (storage.startsWith("file:")) {
      String claim = objects.read(PersistentVolumeClaim.class).getMetadata().getName();
      assertThat("file://" + mounts.get(claim) + "/").isEqualTo(storage);
    }
    assertThat(mounts).hasSize(storage.startsWith("file:") ? 3 : 2);

    String secret = Files.writeString(folder.resolve("secret"), "password").toString();
    String local = text.replaceAll("/etc/espelho/passwords/\\w+", secret);
    CheckFindings findings = new CheckFindings();
    Optional<PipelineSettings> pipeline =
        PipelineFile.read(Files.writeString(folder.resolve("pipeline.yaml"), local), findings);
    assertThat(findings.problems()).isEmpty();
    assertThat(findings.warnings()).isEmpty();
    assertThat(pipeline.orElseThrow().stateDir()).startsWith(storage);
  }

  @ParameterizedTest
  @ValueSource(strings = {"upgradeMode", "serviceAccount", "runAsNonRoot"})
  void aMisspeltKeyWouldBeNoticed(String key) throws IOException {
    String text =
        KubernetesManifests.render("k8s/base")
            .objects()
            .get("FlinkDeployment")
            .toString()
            .replace(key, "misspelt");
    assertThatThrownBy(() -> KubernetesManifests.STRICT.readValue(text, FlinkDeployment.class))
        .hasMessageContaining("Unrecognized field \"misspelt\"");
  }

  @Test
  void theOverlaysPodsRunAsAnAccountWithAnIamRole() throws IOException {
    KubernetesManifests objects = KubernetesManifests.render("k8s/overlays/s3");
    ObjectMeta account = objects.read(ServiceAccount.class).getMetadata();

    assertThat(objects.read(FlinkDeployment.class).getSpec().getServiceAccount())
        .isEqualTo(account.getName());
    assertThat(account.getAnnotations()).containsKey("eks.amazonaws.com/role-arn");
    assertThat(objects.read(RoleBinding.class).getSubjects())
        .extracting(Subject::getName, Subject::getNamespace)
        .containsExactly(tuple(account.getName(), account.getNamespace()));
  }

  private static Map<String, String> mountPathsByObject(PodSpec pod) {
    Map<String, String> objectByVolume =
        pod.getVolumes().stream()
            .collect(Collectors.toMap(Volume::getName, KubernetesIT::objectName));
    return pod.getContainers().get(0).getVolumeMounts().stream()
        .collect(
            Collectors.toMap(
                mount -> objectByVolume.get(mount.getName()), VolumeMount::getMountPath));
  }

  private static String objectName(Volume volume) {
    if (volume.getConfigMap() != null) {
      return volume.getConfigMap().getName();
    }
    return volume.getSecret() != null
        ? volume.getSecret().getSecretName()
        : volume.getPersistentVolumeClaim().getClaimName();
  }
}
