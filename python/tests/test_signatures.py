import inspect
import re
import typing

import kinlabel
import kinlabel.ray
import pytest
from conftest import clusters, run
from kinlabel import _types

FUNCTIONS = {
    "classify": kinlabel.classify,
    "predict": kinlabel.Model.predict,
    "suggest": kinlabel.suggest,
    "evaluate": kinlabel.evaluate,
    "search": kinlabel.search,
    "embed": kinlabel.save_features,
}
OTHERS = [kinlabel.embed, kinlabel.rank, kinlabel.rerank, kinlabel.graph, kinlabel.ray.embed, kinlabel.ray.predict]
ONLY_IN_A_SHELL = {"help", "quiet", "timings", "cache-gb", "labels"}


def flags(command):
    """Each flag of a command, with the values that its help lists."""
    parts = re.split(r"^ {2,6}(?:-\w, )?--(?=[a-z])", run(command, "--help"), flags=re.MULTILINE)[1:]
    values = (re.search(r"values: ([^\]]*)\]", " ".join(part.split())) for part in parts)
    return {part.split()[0]: found and set(found[1].split(", ")) for part, found in zip(parts, values, strict=True)}


@pytest.mark.parametrize("command", FUNCTIONS)
def test_every_option_of_a_command_is_a_keyword(command):
    keywords = {name.removeprefix("no-").replace("-", "_") for name in flags(command).keys() - ONLY_IN_A_SHELL}
    keywords = {"views" if name == "view" else name for name in keywords}
    assert len(keywords) > 8 and keywords <= inspect.signature(FUNCTIONS[command]).parameters.keys()


def test_the_annotations_list_the_commands_values():
    listed = {name: values for name, values in flags("classify").items() if values}
    aliases = {"graph": "GraphKind", "format": "TableFormat", "export": "ExportFormat"}
    aliases |= {"subject": "Automatic", "use-names": "Automatic"}
    assert listed.pop("refine") == listed.pop("estimate") == {"on", "off"} and len(listed) > 8
    for name, values in listed.items():
        alias = getattr(_types, aliases.get(name, name.title().replace("-", "")))
        assert set(typing.get_args(alias)) == values


def test_no_function_swallows_unknown_keywords():
    for function in [*FUNCTIONS.values(), *OTHERS]:
        assert inspect.getfullargspec(function).varkw is None
    features, _, labels = clusters()
    with pytest.raises(TypeError, match="clasifier"):
        kinlabel.classify(features, labels, clasifier="sgc")


def test_every_option_reaches_the_settings():
    features, _, labels = clusters()
    options = {"dimensions": 3, "metric": "euclidean", "rerank": "lhrr", "rerank_k": 11, "depth": 33, "graph": "knn"}
    options |= {"graph_k": 7, "node_features": "projection", "classifier": "sgc", "refine": False, "estimate": "off"}
    options |= {"min_confidence": 0.25, "seed": 5, "projection": "umap"}
    found = kinlabel.classify(features, labels, **options)
    kinlabel.classify(features, labels, out="python", report=False, **options)
    with open("f.csv", "w") as file:
        file.writelines(",".join(map(str, row)) + "\n" for row in features)
    words = [word for name, value in options.items() for word in (f"--{name.replace('_', '-')}", value or "off")]
    run("classify", "f.csv", "--labels", "python/predictions.csv", "--label-rows", "given", "--no-report", *words)
    with open("kinlabel-out/settings.toml") as file:
        assert found.settings == file.read()
