"""The settings, the cache and the destination of a call, as the native module takes them."""

import sys
from typing import Any

from . import _native
from ._types import Fields


def _text(value: Any, *, is_option: bool) -> str:
    if isinstance(value, list | tuple):
        return ",".join(_text(one, is_option=is_option) for one in value)
    if isinstance(value, bool) and is_option:
        return "on" if value else "off"
    return str(value)


def job(arguments: Fields, *, on_disk: bool = False) -> _native.Job:
    """Work `on_disk` is cached like a command's; work on arrays only if `cache_dir` asks for it."""
    threads = arguments.get("threads")
    if threads is not None and threads < 1:
        raise ValueError(f"threads is {threads}; use at least 1")
    cache_dir = arguments.get("cache_dir")
    options = {name: arguments.get(name.replace("-", "_")) for name in _native.OPTIONS}
    options |= arguments.get("settings") or {}
    # Within a section, such as `rerank.rfe`, a switch is true or false.
    texts = [(name, _text(value, is_option="." not in name)) for name, value in options.items() if value is not None]
    return _native.Job(
        {
            "options": texts,
            "preset": arguments.get("preset"),
            "config": arguments.get("config"),
            "uses_cache": on_disk if cache_dir is None else cache_dir is not False,
            "cache_dir": None if isinstance(cache_dir, bool) else cache_dir,
            "threads": threads,
            "stream": sys.stderr if arguments.get("progress") else None,
        }
    )


def out_fields(arguments: Fields) -> Fields | None:
    fields = {name: arguments[name] for name in ("format", "probabilities", "export_folders")}
    export = arguments["export"] or []
    fields["export"] = [export] if isinstance(export, str) else list(export)
    if arguments["out"] is not None:
        return fields | {"folder": arguments["out"], "report": arguments.get("report", False)}
    for name, value in fields.items():
        if value:
            raise ValueError(f"`{name}` would have no effect, because no files are written; give `out` too")
    return None
