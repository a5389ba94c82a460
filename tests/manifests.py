"""The Kubernetes overlays, rendered."""

import shutil

import yaml

from installing import check
from support import ROOT, program

DEPLOY = ROOT / "deploy"
OVERLAYS = ["cpu", "gpu", "outside-postgres"]


def rendered(folder):
    return list(yaml.safe_load_all(check(program("kustomize"), "build", folder)))


def overlay(name, scratch):
    overlays = shutil.copytree(DEPLOY / "kubernetes", scratch / "kubernetes") / "overlays"
    if name != "outside-postgres":
        return rendered(overlays / name)
    file = overlays / "cpu/kustomization.yaml"
    file.write_text(file.read_text().replace("components/postgres", "components/outside-postgres"))
    return rendered(file.parent)


def pods(resources):
    """Their templates, by the name of the Deployment, StatefulSet or CronJob."""
    specs = [(owner["metadata"]["name"], owner.get("spec", {})) for owner in resources]
    specs = [(name, spec["jobTemplate"]["spec"] if "jobTemplate" in spec else spec) for name, spec in specs]
    return {name: spec["template"] for name, spec in specs if "template" in spec}
