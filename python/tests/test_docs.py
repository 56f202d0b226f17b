import re
import shlex
import subprocess

import kinlabel
import pytest
import tomllib
from conftest import BINARY, EXAMPLE, FIXTURES, ROOT, clusters, rows


@pytest.mark.parametrize("page", [ROOT / "docs/python.md", FIXTURES / "release-0.1/python.md"], ids=["now", "0.1"])
def test_the_python_pages_examples_run(page, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    blocks, names = re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL), {}
    assert len(blocks) > 2
    for block in blocks:
        exec(block, names)


def test_the_commands_print_what_the_pages_show(tmp_path):
    """A line of `...` stands for any lines. Figures and classes may differ, since processors round differently."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    classes = "|".join({row["label"] for row in rows(EXAMPLE / "truth.csv")})

    def masked(text):
        text = re.sub(r"(Weakest classes|Given labels that look wrong).*\n(  .*\n)*", "", text)
        return re.sub(rf"({classes}|[-+]?[\d.]+|predicted|unsure|\*| )+", "#", text)

    pages = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    blocks = [block for page in pages for block in re.findall(r"```console\n(.*?)```", page.read_text(), re.DOTALL)]
    commands = [part.partition("\n") for block in blocks for part in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]]
    assert len(commands) > 10
    for line, _, shown in commands:
        line = re.sub(r"^(kinlabel|cargo run --release --)", shlex.quote(str(BINARY)), line)
        printed = subprocess.run(line, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout
        pattern = ".*".join(re.escape(masked(part)) for part in shown.split("...\n"))
        assert re.fullmatch(pattern, masked(printed), re.DOTALL), f"{line}\n{printed}"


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
