"""Every public name, one to a line. `python backend/tests/contract/promises.py` adds the new ones to promises.txt."""

import tempfile
from pathlib import Path

from tcpwhy import limits, settings  # noqa: F401 (importing limits declares its settings)
from tcpwhy.api.routes import openapi
from tcpwhy.cli.arguments import build_parser
from tcpwhy.ingest.pipeline import analyze
from tcpwhy.ingest.request import InputFile
from tcpwhy.rules.registry import RULES

HERE = Path(__file__).parent
KEPT = HERE / "promises.txt"


def promises():
    yield from (f"rule {rule_id}" for rule_id in RULES)
    yield from (f"setting {setting.name}" for setting in settings.DECLARED)
    yield from _commands()
    yield from _api()
    yield from _views()


def _commands():
    for name, parser in build_parser()[1].items():
        yield f"command {name}"
        for action in parser._actions:
            for flag in action.option_strings if action.dest != "help" else []:
                yield from (f"command {name} {flag} {choice}".strip() for choice in action.choices or [""])


def _api():
    document = openapi(private=False)
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            route = f"route {method.upper()} {path}"
            queries = [given for given in operation.get("parameters", []) if given["in"] == "query"]
            yield from (f"{route} ?{given['name']}" for given in queries)
            needed = [given["name"] for given in queries if given["required"]]
            for media_type, body in operation.get("requestBody", {}).get("content", {}).items():
                yield f"{route} takes {media_type} {_type(body['schema'])}"
                yield from (f"{route} takes {name}" for name in body["schema"].get("properties", {}))
            status, answer = next(iter(operation["responses"].items()))
            shapes = [_type(content.get("schema", {})) for content in answer.get("content", {}).values()]
            yield " ".join([route, *needed, "gives", status, *shapes])
    for name, schema in document["components"]["schemas"].items():
        if schema.get("additionalProperties") is False:  # a request's body, which may never need more than it did
            yield f"json {name} needs {schema.get('required', [])}"
        for field, shape in schema["properties"].items():
            yield f"json {name}.{field}: {_type(shape)}"
            for alternative in shape.get("anyOf", [shape]):
                yield from (f"json {name}.{field} = {value}" for value in alternative.get("enum", []))


def _type(schema):
    if "anyOf" in schema:
        return "|".join(map(_type, schema["anyOf"]))
    if "items" in schema:
        return f"[{_type(schema['items'])}]"
    return schema.get("$ref", schema.get("type", "any")).rpartition("/")[2]


def _views():
    files = [InputFile(path, path.name) for path in sorted(HERE.glob("store/incidents/*/files/*"))]
    with tempfile.TemporaryDirectory() as folder, analyze(files, into=Path(folder, "analysis.duckdb")) as analysis:
        for view in "sources", "connections", "findings", "packets", "samples", "intervals":
            yield from (f"sql {view}.{column}" for column in analysis.db.table(view).columns)


if __name__ == "__main__":
    earlier = KEPT.read_text().splitlines() if KEPT.exists() else []
    KEPT.write_text("".join(f"{line}\n" for line in sorted({*earlier, *promises()})))
