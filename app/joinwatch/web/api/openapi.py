"""The OpenAPI 3.1 document, made from the types that the handlers use."""

import inspect
import re
from collections.abc import Iterator
from http import HTTPStatus
from typing import Any

import msgspec

from joinwatch import __version__
from joinwatch.diagnosis.catalogue import CAUSES
from joinwatch.model.audit import Verdict
from joinwatch.model.ledger import Outcome
from joinwatch.web.api.routing import Operation, Schema

Json = dict[str, Any]

_SIGN_IN = "signIn"
_SCHEMES = {_SIGN_IN: "joinwatch's token, or with `--auth kubernetes` your own cluster token."}
_OWN_TOKEN = "A token of this route's own, good for nothing else."
# Sign-in removes this parameter from the query, so no handler declares it.
_WHOSE_TOKEN: Json = {
    "name": "cluster",
    "in": "query",
    "required": False,
    "description": "The cluster that the bearer token is for. Needed with `--auth kubernetes` "
    "and several clusters.",
    "schema": {"type": "string"},
}
_USUAL_ERRORS = {
    400: "A parameter or the body is wrong; `detail` names the field.",
    401: "The token is missing or wrong.",
    403: "The caller lacks the right.",
    404: "No cluster has this name.",
    429: "Too many failed sign-ins.",
    503: "The cluster or the store is unavailable.",
}


class ErrorAnswer(msgspec.Struct, frozen=True):
    """RFC 9457. A refused decision adds `outcome`, `uid` and `verdict`.

    If `in_doubt` is true, the change was sent and may have been applied.
    """

    type: str
    title: str
    status: int
    detail: str
    outcome: Outcome | msgspec.UnsetType = msgspec.UNSET
    uid: str | msgspec.UnsetType = msgspec.UNSET
    verdict: Verdict | msgspec.UnsetType | None = msgspec.UNSET
    in_doubt: bool | msgspec.UnsetType = msgspec.UNSET
    intent_id: str | msgspec.UnsetType | None = msgspec.UNSET


def document(operations: list[Operation], prefix: str) -> Json:
    schemas = _Schemas(operations)
    paths: dict[str, Json] = {}
    schemes = dict(_SCHEMES)
    for operation in operations:
        described = _describe(operation, schemas)
        if scheme := operation.options.get("security"):
            described["security"] = [{scheme: []}]
            schemes[scheme] = _OWN_TOKEN
        paths.setdefault(operation.path, {})[operation.method.lower()] = described
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "joinwatch",
            "version": __version__,
            "description": "Times are RFC 3339 in UTC. To read on in a list, send its `next` as "
            "`cursor`. `/healthz`, `/readyz` and `/metrics` are served beside this API.",
        },
        "servers": [{"url": prefix or "/"}],
        "security": [{_SIGN_IN: []}],
        "paths": paths,
        "components": {
            "schemas": schemas.components,
            "securitySchemes": {
                name: {"type": "http", "scheme": "bearer", "description": text}
                for name, text in schemes.items()
            },
        },
    }


class _Schemas:
    """All schemas are generated together, so that two types with one name are told apart."""

    def __init__(self, operations: list[Operation]) -> None:
        shapes: list[Any] = [ErrorAnswer]
        for operation in operations:
            shapes += [*_consumed(operation).values(), *_produced(operation).values()]
        found, self.components = msgspec.json.schema_components(
            shapes, ref_template="#/components/schemas/{name}"
        )
        # The enum has constants for only some of the causes.
        self.components["Cause"]["enum"] = sorted(map(str, CAUSES))
        # Every field is sent, also a new one that has a default for older Python callers.
        for name in self.components.keys() & set(_names_below(Schema)):
            self.components[name]["required"] = list(self.components[name]["properties"])
        self._by_shape = dict(zip(shapes, found, strict=True))
        # A file, where msgspec means base64. Generated clients then hand it over as it came.
        self._by_shape[bytes] = {"type": "string", "format": "binary"}

    def content(self, shapes: dict[str, Any]) -> Json:
        return {media: {"schema": self._by_shape[shape]} for media, shape in shapes.items()}


def _names_below(base: type[Schema]) -> Iterator[str]:
    for subclass in base.__subclasses__():
        yield subclass.__name__
        yield from _names_below(subclass)


def _consumed(operation: Operation) -> dict[str, Any]:
    body = operation.hints.get("body")
    return {"application/json": body} if body else dict(operation.options.get("consumes", {}))


def _produced(operation: Operation) -> dict[str, Any]:
    result = operation.result
    return {"application/json": result} if result else dict(operation.options.get("produces", {}))


def _describe(operation: Operation, schemas: _Schemas) -> Json:
    summary, _, description = (inspect.getdoc(operation.function) or "").partition("\n\n")
    described: Json = {
        "operationId": operation.function.__name__,
        "tags": [operation.tag],
        "summary": summary,
        "description": description,
        "parameters": _parameters(operation),
        "responses": _responses(operation, schemas),
    }
    if consumed := _consumed(operation):
        body = operation.hints.get("body")
        required = not body or any(field.required for field in msgspec.structs.fields(body))
        described["requestBody"] = {"required": required, "content": schemas.content(consumed)}
    return described


def _responses(operation: Operation, schemas: _Schemas) -> Json:
    errors = dict(_USUAL_ERRORS)
    if _consumed(operation):
        errors[413] = "The body is too large."
    errors.update(operation.options.get("errors", {}))
    failure = schemas.content({"application/problem+json": ErrorAnswer})
    success: Json = {"description": HTTPStatus.OK.phrase}
    if produced := _produced(operation):
        success["content"] = schemas.content(produced)
    successes = {"200": success}
    if accepted := operation.options.get("accepted"):
        successes["202"] = success | {"description": accepted}
    return successes | {
        str(status): {"description": errors[status], "content": failure}
        for status in sorted(errors)
    }


def _parameters(operation: Operation) -> list[Json]:
    in_path = {
        name: {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
        for name in re.findall(r"\{(\w+)\}", operation.path)
    }
    in_path |= {each["name"]: each for each in _fields(operation.hints.get("path"), "path")}
    for_sign_in = [] if "cluster" in in_path else [_WHOSE_TOKEN]
    return [*in_path.values(), *_fields(operation.hints.get("query"), "query"), *for_sign_in]


def _fields(shape: Any, place: str) -> list[Json]:
    if shape is None:
        return []
    definitions = msgspec.json.schema_components([shape], ref_template="{name}")[1]
    whole = definitions[shape.__name__]
    parameters = []
    for name, field in whole["properties"].items():
        # A URL has no null: the parameter is left out.
        choices = [choice for choice in field.pop("anyOf", []) if choice != {"type": "null"}]
        schema = field | (
            choices[0] if len(choices) == 1 else {"anyOf": choices} if choices else {}
        )
        if "$ref" in schema:
            schema["enum"] = definitions[schema.pop("$ref")]["enum"]
        parameters.append(
            {
                "name": name,
                "in": place,
                "required": name in whole["required"],
                "description": schema.pop("description", ""),
                "schema": {key: value for key, value in schema.items() if value not in (None, "")},
            }
        )
    return parameters
