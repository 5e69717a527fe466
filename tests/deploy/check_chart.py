import pytest

from agent_sandbox.server.settings import load_settings
from tests.deploy.files import CHART, STOP_SECONDS, Refused, run
from tests.deploy.kubernetes import Kubernetes


@pytest.fixture(scope="module")
def kubernetes(tmp_path_factory):
    with Kubernetes(tmp_path_factory.mktemp("kubernetes")) as kubernetes:
        yield kubernetes


def test_helm_finds_no_fault():
    assert "0 chart(s) failed" in run("helm", "lint", "--strict", CHART, "--set=image=a")


def test_the_default_pod_passes_the_restricted_level(kubernetes):
    namespace = kubernetes.namespace("restricted")
    release = kubernetes.install(namespace)

    labels = kubernetes.admit(namespace, release)["metadata"]["labels"]

    assert release["Service"]["spec"]["selector"] == labels
    assert release["PodDisruptionBudget"]["spec"]["selector"]["matchLabels"] == labels
    assert release["PersistentVolumeClaim"]["spec"]["accessModes"] == ["ReadWriteMany"]


def test_the_pod_for_bubblewrap_needs_the_privileged_level_but_has_no_privileges(kubernetes):
    namespace = kubernetes.namespace("privileged")
    release = kubernetes.install(namespace, isolation="bubblewrap")

    pod = kubernetes.admit(namespace, release)["spec"]

    context = pod["containers"][0]["securityContext"]
    assert (pod["hostUsers"], context["procMount"]) == (False, "Unmasked")
    assert context["capabilities"] == {"drop": ["ALL"]} and "privileged" not in context
    with pytest.raises(Refused, match="violates PodSecurity"):
        kubernetes.admit(kubernetes.namespace("baseline"), release)


def test_values_become_settings_and_the_grace_period_follows_the_drain(kubernetes):
    namespace = kubernetes.namespace("restricted")
    release = kubernetes.install(
        namespace,
        drainSeconds=900,
        maxTurns=20,
        env={"ABX_AGENTS_MAX_DISK_BYTES": 10**11, "ABX_AGENTS_TRACES": True, "NOTE": 'a: "b"\n#'},
        storage={"existingClaim": "mine"},
        extraVolumes=[{"name": "policy", "configMap": {"name": "policy"}}],
        extraVolumeMounts=[{"name": "policy", "mountPath": "/etc/agent-sandbox"}],
    )

    pod = kubernetes.admit(namespace, release)["spec"]

    [container] = pod["containers"]
    env = {each["name"]: each["value"] for each in container["env"] if "value" in each}
    config, http = load_settings(env).config, load_settings(env).http
    assert (config.max_turns, config.max_disk_bytes, config.traces) == (20, 10**11, True)
    assert (config.isolation, http.drain_timeout, env["NOTE"]) == ("landlock", 900, 'a: "b"\n#')
    pause = container["lifecycle"]["preStop"]["sleep"]["seconds"]
    assert pod["terminationGracePeriodSeconds"] > pause + 900 + STOP_SECONDS
    assert pod["volumes"][0]["persistentVolumeClaim"]["claimName"] == "mine"
    assert "PersistentVolumeClaim" not in release


def test_an_upgrade_keeps_the_number_of_pods_that_the_autoscaler_chose(kubernetes):
    namespace, values = kubernetes.namespace("restricted"), {"autoscaling": {"enabled": True}}
    kubernetes.install(namespace, **values)
    kubernetes.kubectl("scale", "deploy", "--all", "--replicas=7", "--namespace", namespace)

    release = kubernetes.install(namespace, image="localhost/agent-sandbox:2", **values)

    deployment, scaling = release["Deployment"], release["HorizontalPodAutoscaler"]["spec"]
    assert deployment["spec"]["replicas"] == 7
    assert scaling["scaleTargetRef"]["name"] == deployment["metadata"]["name"]
    assert scaling["metrics"][0]["external"]["target"]["averageValue"] == "6"


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("image=", "image"),
        ("replica=3", "replica"),
        ("isolation=none", "isolation"),
        ("env.OPENAI_API_KEY=sk-1", "into the Secret"),
        ("env.ABX_SERVER_DRAIN_TIMEOUT=900", "drainSeconds"),
    ],
)
def test_a_bad_value_is_refused_by_name(value, cause):
    with pytest.raises(Refused, match=cause):
        run("helm", "template", CHART, "--set=image=a", f"--set={value}")
