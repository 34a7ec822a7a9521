"""A small contract that the tests bend."""

import yaml

from greensand.orchestrator.inputs.spec import read_spec

API = """\
openapi: 3.1.0
info: {title: Shop, version: 1.0}
servers: [{url: "https://shop.example/v1/"}]
paths:
  /items/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: integer}}
    get:
      description: >
        Finds an item. It is quick.
      responses:
        200:
          description: Found
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Item"}
        404: {description: No such item}
components:
  schemas:
    Item:
      type: object
      required: [price]
      properties:
        price: {type: integer, minimum: 0}
        since: {type: string, format: date, example: 2024-02-30}
        opens: {enum: [no, 12:30, on]}
"""


def api(**paths):
    document = yaml.safe_load(API.replace("2024-02-30", "x").replace("no, 12:30, on", "a"))
    document["paths"] |= {f"/{path}": item for path, item in paths.items()}
    return document


def spec_of(folder, files, prose="Serve [the API](api.yaml)."):
    for path, content in {"spec.md": prose, **files}.items():
        text = yaml.safe_dump(content, sort_keys=False) if isinstance(content, dict) else content
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_spec(folder / "spec.md")
