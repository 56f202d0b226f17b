import re

import kinlabel
import pytest
import tomllib
from conftest import FIXTURES, ROOT, clusters


@pytest.mark.parametrize("page", [ROOT / "docs/python.md", FIXTURES / "release-0.1/python.md"], ids=["now", "0.1"])
def test_the_python_pages_examples_run(page, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    blocks, names = re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL), {}
    assert len(blocks) > 2
    for block in blocks:
        exec(block, names)


def test_every_setting_is_documented():
    def paths(table, prefix=""):
        for name, value in table.items():
            yield from paths(value, f"{prefix}{name}.") if isinstance(value, dict) else [prefix + name]

    features, _, labels = clusters()
    page = (ROOT / "docs/settings.md").read_text()
    assert [
        path for path in paths(tomllib.loads(kinlabel.classify(features, labels).settings)) if f"`{path}`" not in page
    ] == []


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
