"""Searches of a directed graph, given as each node's successors. None of them recurses."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def reachable(starts: Iterable[Node], edges: Mapping[Node, Iterable[Node]]) -> set[Node]:
    """`starts`, and each node that a path from one of them leads to."""
    stack = list(starts)
    seen = set(stack)
    while stack:
        for node in edges.get(stack.pop(), ()):
            if node not in seen:
                seen.add(node)
                stack.append(node)
    return seen


def postorder(
    starts: Iterable[Node], edges: Mapping[Node, Iterable[Node]], seen: set[Node] | None = None
) -> list[Node]:
    """The reachable nodes, each after its successors, cycles apart. `seen` holds those to skip, and gains these."""
    seen = set() if seen is None else seen
    order: list[Node] = []
    path: list[Node] = []
    pending = [iter(starts)]
    while pending:
        for node in pending[-1]:
            if node not in seen:
                seen.add(node)
                path.append(node)
                pending.append(iter(edges.get(node, ())))
                break
        else:
            pending.pop()
            if path:
                order.append(path.pop())
    return order


def reversed_edges(edges: Mapping[Node, Iterable[Node]]) -> dict[Node, list[Node]]:
    """The predecessors of each node."""
    predecessors: dict[Node, list[Node]] = defaultdict(list)
    for node, successors in edges.items():
        for successor in successors:
            predecessors[successor].append(node)
    return predecessors
