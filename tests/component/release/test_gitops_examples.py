"""The files in deploy/, built by the real Kustomize."""

import shutil

import pytest
import yaml

from devcluster.paths import ROOT
from devcluster.shell import run
from tests.support import argo_lua
from tests.support.chart_objects import rendered
from tests.support.locked_tools import kustomize
from tests.support.namespace import DEMO, world


def build(folder):
    return {each["kind"]: each for each in yaml.safe_load_all(run(kustomize(), "build", folder))}


def built_with(component, folder, *resources, **fields):
    shutil.copytree(ROOT / "deploy" / component, folder / "component")
    (folder / "resources.yaml").write_text(yaml.dump_all(resources))
    kustomization = {"resources": ["resources.yaml"], "components": ["component"], **fields}
    (folder / "kustomization.yaml").write_text(yaml.dump(kustomization))
    return build(folder)


def test_the_component_adds_to_argo_cds_settings(tmp_path):
    own = {"url": "https://argocd.example.com"}
    metadata = {"name": "argocd-cm", "namespace": "argocd"}
    settings = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": own}
    built = built_with("argocd/customizations", tmp_path, settings)["ConfigMap"]
    assert built["data"] == own | yaml.safe_load(argo_lua.PATCH.read_bytes())["data"]


def test_every_kind_has_a_health_check():
    for crd in ROOT.glob("crds/*.yaml"):
        kind = yaml.load(crd.read_bytes(), yaml.CSafeLoader)["spec"]["names"]["kind"]
        assert argo_lua.health({"kind": kind, "metadata": {"generation": 1}})["status"] == "Progressing"


def test_an_action_works_on_a_computer_with_no_spec():
    computer = {"kind": "BrowserComputer", "metadata": {"resourceVersion": "7"}}
    assert argo_lua.enabled_actions(computer) == {"reset", "close"}
    assert argo_lua.action_patch("reset", computer) == {"resetToken": "argocd-7"}
    assert argo_lua.action_patch("close", computer) == {"state": "Closed"}


def test_a_changed_universe_file_changes_the_envs_reference(tmp_path):
    office = shutil.copytree(ROOT / "deploy/kustomize", tmp_path / "kustomize") / "office"
    before = build(office)
    (office / "mail.json").write_text('{"messages": []}')
    after = build(office)
    references = [each["MultiEnv"]["spec"]["universe"]["configMapRef"]["name"] for each in (before, after)]
    assert references == [each["ConfigMap"]["metadata"]["name"] for each in (before, after)]
    assert references[0] != references[1]
    assert after["MultiEnv"]["spec"]["websiteEnvs"][0]["image"] == DEMO


def test_a_name_prefix_reaches_references_between_our_kinds(tmp_path):
    computer = world("desk", "BrowserComputer", universe={"snapshotRef": {"name": "noon"}})
    snapshot = world("noon", "EnvSnapshot", envRef={"name": "env"})
    built = built_with("kustomize/references", tmp_path, world(), computer, snapshot, namePrefix="a-")
    assert built["BrowserComputer"]["spec"]["universe"]["snapshotRef"]["name"] == "a-noon"
    assert built["EnvSnapshot"]["spec"]["envRef"]["name"] == "a-env"


def test_a_name_prefix_reaches_the_secrets_of_a_vault_and_of_a_hosted_browser(tmp_path):
    def naming(secret):
        return {"vault": {"secretRefs": [{"name": secret}]}, "remote": {"secretRef": {"name": secret}}}

    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "key"}}
    spec = {"childEnvs": {"chromium": {"envParams": naming("key")}}}
    ours = (
        world(**spec),
        world(kind="EnvPool", template={"spec": spec}),
        world(kind="BrowserComputer", **naming("key")),
    )
    built = built_with("kustomize/references", tmp_path, secret, *ours, namePrefix="a-")
    assert built["BrowserComputer"]["spec"] == naming("a-key")
    for spec in (built["MultiEnv"]["spec"], built["EnvPool"]["spec"]["template"]["spec"]):
        assert spec["childEnvs"]["chromium"]["envParams"] == naming("a-key")


def test_every_path_given_to_kustomize_is_a_field():
    fields = yaml.safe_load((ROOT / "deploy/kustomize/references/fields.yaml").read_bytes())
    crds = [yaml.load(path.read_bytes(), yaml.CSafeLoader)["spec"] for path in ROOT.glob("crds/*.yaml")]
    schemas = {crd["names"]["kind"]: crd["versions"][0]["schema"]["openAPIV3Schema"] for crd in crds}
    for spec in [*fields["images"], *(spec for each in fields["nameReference"] for spec in each["fieldSpecs"])]:
        node = schemas[spec["kind"]]
        for name in spec["path"].split("/"):
            node = node.get("additionalProperties") or node.get("items", node)["properties"][name]
        assert node["type"] == "string"


@pytest.mark.parametrize("tool", ["argocd", "flux"])
def test_an_example_names_this_chart_values_that_it_takes_and_a_folder_that_builds(tool):
    specs = [each["spec"] for each in yaml.safe_load_all(run(kustomize(), "build", ROOT / "deploy" / tool))]
    if tool == "argocd":
        envs, release = sorted((spec["source"] for spec in specs), key=lambda source: "helm" in source)
        chart, values = release["path"], release["helm"]["valuesObject"]
    else:
        envs, release = (next(spec for spec in specs if field in spec) for field in ("path", "chart"))
        chart, values = release["chart"]["spec"]["chart"], release["values"]
    assert values["images"]["registry"] in str(rendered(values, ROOT / chart))
    assert "MultiEnv" in build(ROOT / envs["path"])
