"""A real Kubernetes API server on loopback. With no kubelet, it admits pods and runs none."""

import json
import secrets
import socket
import subprocess
from contextlib import ExitStack, contextmanager, suppress

from tests.deploy.files import CHART, Refused, run
from tests.support.server import eventually


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running(log, *command, **options):
    with log.open("w") as output:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


class Kubernetes:
    def __init__(self, root):
        self._root = root
        self._config = root / "kubeconfig"
        self._stack = ExitStack()

    def __enter__(self):
        root, token, port = self._root, secrets.token_hex(16), free_port()
        etcd, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        (root / "tokens").write_text(f"{token},admin,1,system:masters\n")
        run("openssl", "genrsa", "-out", root / "key", 2048)
        etcd_command = (
            *("etcd", f"--data-dir={root}/etcd", f"--initial-cluster=default={peer}"),
            *(f"--listen-client-urls={etcd}", f"--advertise-client-urls={etcd}"),
            *(f"--listen-peer-urls={peer}", f"--initial-advertise-peer-urls={peer}"),
        )
        api_command = (
            *("kube-apiserver", f"--etcd-servers={etcd}", f"--cert-dir={root}"),
            *("--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", f"--secure-port={port}"),
            *("--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24"),
            *(f"--token-auth-file={root}/tokens", "--service-account-issuer=https://127.0.0.1"),
            f"--service-account-key-file={root}/key",
            f"--service-account-signing-key-file={root}/key",
        )
        server = f"--server=https://127.0.0.1:{port}"
        trust = f"--certificate-authority={root}/apiserver.crt"
        self.kubectl("config", "set-cluster", "it", server, trust)
        self.kubectl("config", "set-credentials", "it", f"--token={token}")
        self.kubectl("config", "set-context", "it", "--cluster=it", "--user=it")
        self.kubectl("config", "use-context", "it")
        with self._stack as stack:
            stack.enter_context(running(root / "etcd.log", *etcd_command))
            stack.enter_context(running(root / "api.log", *api_command))
            eventually(self._is_ready, f"the API server, whose log is in {root}", timeout=180)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def kubectl(self, *args, input=None):
        options = f"--kubeconfig={self._config}", f"--cache-dir={self._root}/cache"
        return run("kubectl", *options, *args, input=input)

    def namespace(self, level):
        """A new one, which enforces that Pod Security level."""
        name = f"{level}-{secrets.token_hex(4)}"
        self.kubectl("create", "namespace", name)
        self.kubectl("label", "namespace", name, f"pod-security.kubernetes.io/enforce={level}")
        self.kubectl("create", "serviceaccount", "default", "--namespace", name)
        return name

    def install(self, namespace, **values):
        """Or upgrade. Gives the release's objects by kind, as the API server keeps them."""
        release = "agents", CHART, "--namespace", namespace, "--values=-"
        text = json.dumps({"image": "localhost/agent-sandbox:1"} | values)
        env = {"KUBECONFIG": str(self._config), "KUBECACHEDIR": f"{self._root}/cache"}
        # Unlike Helm, kubectl refuses a field that the API server does not know.
        manifest = run("helm", "template", *release, input=text, **env)
        self.kubectl("apply", "--dry-run=server", "--validate=strict", "-f-", input=manifest)
        run("helm", "upgrade", "--install", *release, input=text, **env)
        found = self.kubectl("get", "deploy,svc,pvc,pdb,hpa", "--namespace", namespace, "-ojson")
        return {each["kind"]: each for each in json.loads(found)["items"]}

    def admit(self, namespace, release):
        """The pod that the release's Deployment would make. Raises `Refused`."""
        template = release["Deployment"]["spec"]["template"]
        metadata = template["metadata"] | {"name": "server", "namespace": namespace}
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}
        admitted = self.kubectl(
            "create", "--dry-run=server", "-ojson", "-f-", input=json.dumps(pod)
        )
        return json.loads(admitted)

    def _is_ready(self):
        with suppress(Refused):
            return self.kubectl("get", "--raw=/readyz")
