"""The manifests against a real API server. No controller or node runs, so no pod starts."""

import json
import secrets
import shutil
import subprocess
from contextlib import ExitStack

import pytest
import trustme
import yaml

from manifests import DEPLOY, OVERLAYS, overlay, pods
from support import free_port, program, wait_until

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    folder, token, authority = tmp_path_factory.mktemp("cluster"), secrets.token_hex(), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.crt")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    (folder / "tokens").write_text(f"{token},admin,1,system:masters\n")
    store, peers, port = f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}", free_port()
    etcd = {
        "data-dir": "etcd",
        "listen-client-urls": store,
        "advertise-client-urls": store,
        "listen-peer-urls": peers,
        "initial-advertise-peer-urls": peers,
        "initial-cluster": f"default={peers}",
    }
    api = {
        "etcd-servers": store,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "endpoint-reconciler-type": "none",
        "secure-port": port,
        "token-auth-file": "tokens",
        "authorization-mode": "RBAC",
        "service-account-issuer": "https://localhost",
        "service-cluster-ip-range": "10.0.0.0/24",
        **dict.fromkeys(("tls-cert-file", "tls-private-key-file"), "server.pem"),
        **dict.fromkeys(("service-account-key-file", "service-account-signing-key-file"), "server.pem"),
    }

    def run(*arguments, given=()):
        flags = f"--server=https://127.0.0.1:{port}", f"--token={token}", "--certificate-authority=ca.crt"
        command = program("kubectl"), *flags, "--kubeconfig=/dev/null", "--cache-dir=cache", *arguments
        text = yaml.safe_dump_all(given)
        return subprocess.run(command, input=text, capture_output=True, text=True, check=False, cwd=folder)

    with ExitStack() as stack:
        for name, flags in (("etcd", etcd), ("kube-apiserver", api)):
            command = [program(name), *(f"--{flag}={value}" for flag, value in flags.items())]
            log = stack.enter_context((folder / f"{name}.log").open("w"))
            stack.callback(stack.enter_context(subprocess.Popen(command, cwd=folder, stderr=log)).kill)
        wait_until(lambda: run("get", "--raw=/readyz").returncode == 0, 180)
        yield run
    shutil.rmtree(folder / "etcd")


def admit(kubectl, resources, *flags):
    """Strictly: an unknown field or a warning is a failure."""
    return kubectl("apply", "--validate=strict", "--warnings-as-errors", "-f-", *flags, given=resources)


def as_pod(name, template):
    metadata = {"name": f"of-{name}", "namespace": "ecr"} | template.get("metadata", {})
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}


@pytest.mark.parametrize("name", OVERLAYS)
def test_every_object_and_a_pod_of_each_template_is_admitted_with_no_warning(kubectl, name, tmp_path):
    resources = overlay(name, tmp_path)
    applied = admit(kubectl, resources)
    assert (applied.returncode, applied.stderr) == (0, "")
    labels = json.loads(kubectl("get", "namespace", "ecr", "-ojson").stdout)["metadata"]["labels"]
    assert labels["pod-security.kubernetes.io/enforce"] == "restricted"

    kubectl("create", "serviceaccount", "default", "--namespace=ecr")  # a controller would make it
    filler = yaml.safe_load((DEPLOY / "kubernetes/components/model-volume/filler.yaml").read_text())
    made = [filler, *(as_pod(*named) for named in pods(resources).items())]
    for pod in made:  # as the controller of a StatefulSet would
        mounts = {mount["name"] for mount in pod["spec"]["containers"][0].get("volumeMounts", ())}
        for claim in mounts - {volume["name"] for volume in pod["spec"].setdefault("volumes", [])}:
            pod["spec"]["volumes"].append({"name": claim, "persistentVolumeClaim": {"claimName": claim}})
    admitted = admit(kubectl, made, "--dry-run=server")
    assert (admitted.returncode, admitted.stderr, admitted.stdout.count("created")) == (0, "", len(made))

    made[-1]["spec"]["containers"][0]["securityContext"]["allowPrivilegeEscalation"] = True
    assert "violates PodSecurity" in admit(kubectl, made[-1:], "--dry-run=server").stderr
