"""The workflows, and what a release is made of."""

import json
import re

from devcluster.images import PRODUCT_IMAGES
from devcluster.paths import ROOT
from devcluster.shell import run
from tests.support.chart_objects import VERSION, of_kind, rendered, use_helm
from tests.support.locked_tools import conda_program


def test_actionlint_and_shellcheck_accept_the_workflows():
    shellcheck = conda_program("shellcheck=0.10", "shellcheck")
    workflows = sorted(ROOT.glob(".github/workflows/*"))
    assert len(workflows) == 2
    assert run(conda_program("actionlint=1.7", "actionlint"), f"-shellcheck={shellcheck}", *workflows) == ""


def test_the_release_builds_and_pushes_every_image():
    workflow = (ROOT / ".github/workflows/release.yaml").read_text()
    built, pushed = (set(names.split()) for names in re.findall(r"for image in (.*); do", workflow))
    assert (built, pushed) == ({"base", *PRODUCT_IMAGES}, {*PRODUCT_IMAGES})


def test_a_released_chart_has_the_wheels_version_and_names_the_releases_images(tmp_path):
    registry = "registry.example.com/team/multienv"
    use_helm()
    run(ROOT / "hack/package-chart.sh", registry, tmp_path)
    (operator,) = of_kind(rendered({}, tmp_path / f"multienv-{VERSION}.tgz"), "Deployment")
    images = set(re.findall(r"[\w./]+/[\w-]+:[\w.]+", json.dumps(operator)))
    assert images == {f"{registry}/{name}:{VERSION}" for name in PRODUCT_IMAGES if name != "demo"}
