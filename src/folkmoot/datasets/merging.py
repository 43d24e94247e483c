"""An input row and its result as one row."""

from collections.abc import Collection, Mapping
from typing import Any

from folkmoot.core import Item
from folkmoot.datasets.cells import id_text, with_values


def input_names(columns: Collection[str], results: Collection[str], own_id: bool) -> dict[str, str]:
    """Return the name under which each input column comes out."""
    names = {}
    taken = {*columns, *results}
    for column in columns:
        name = column
        if column in results and not (own_id and column == "id"):
            while name in taken:
                name = f"input_{name}"
            taken.add(name)
        names[column] = name
    return names


def merge(row: Mapping[str, Any], names: Mapping[str, str], result: Mapping[str, Any]) -> dict[str, Any]:
    """Put the id first, unless the input has its own place for it; then the input's columns; then the results."""
    merged = {"id": None} if "id" in result and names.get("id") != "id" else {}
    for column, value in row.items():
        merged[names.get(column, column)] = value
    merged.update(result)
    return merged


def output_row(item: Item, result: Mapping[str, Any]) -> dict[str, Any]:
    """Return the item's columns and the result as one row. A column named like a result is kept as `input_NAME`."""
    own_id = id_text(item.row.get("id")) == item.question.id
    return merge(with_values(item.row), input_names(item.row, result, own_id), result)


def split_names(columns: list[str], merged: list[str]) -> tuple[list[str], list[str]]:
    """Tell a merged row's names apart again: those of the input's columns, and those added."""
    moved_id = input_names(columns, ["id"], own_id=False).get("id")
    start = int(merged[0] == "id" and (moved_id is None or moved_id in merged))
    end = start + len(columns)
    return merged[start:end], merged[:start] + merged[end:]
