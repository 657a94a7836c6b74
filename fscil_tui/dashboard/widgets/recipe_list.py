from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Literal

from rich.text import Text
from textual.binding import Binding, BindingType

from fscil_tui.dashboard.widgets.row_list import Column, RowList
from fscil_tui.data.source import benchmarks, facts_of
from fscil_tui.recipe.loading import BUNDLED, bundled_names
from fscil_tui.recipe.standards import standards_of
from fscil_tui.wording import counted

FIRST_CHOICE = "cifar100/clom"  # unless the user has recipes of their own


@dataclass(frozen=True, eq=False)
class Node:
    """A line of the tree. A recipe's children are its variants."""

    kind: Literal["group", "recipe", "suite"]
    name: str
    children: "list[Node]" = field(default_factory=list)
    depth: int = 0

    def launchable(self) -> "Iterator[Node]":
        if self.kind != "group":
            yield self
        for child in self.children:
            yield from child.launchable()


def own_recipes() -> list[str]:
    """List the YAML files in the working folder and under recipes/, except the bundled ones."""
    paths = [*Path().glob("*.y*ml"), *Path("recipes").glob("**/*.y*ml")]
    own = (p for p in paths if p.name[0] != "." and BUNDLED not in p.resolve().parents)
    return sorted(map(str, own))


def recipe_tree(suites: list[str]) -> list[Node]:
    """Group the recipes by data set and paper, so clom-no-margin is under clom, and add suites."""
    names, standards = bundled_names(), standards_of()
    groups = [Node("group", "your recipes", [Node("recipe", n, depth=1) for n in own_recipes()])]
    for data in dict.fromkeys([*benchmarks(), *(name.partition("/")[0] for name in names)]):
        papers: dict[str, Node] = {}
        for name in (name for name in names if name.startswith(f"{data}/")):
            paper = None if name in standards else papers.get(name.partition("-")[0])
            if paper:
                paper.children.append(Node("recipe", name, depth=2))
            else:
                papers[name] = Node("recipe", name, depth=1)
        title = facts.title if (facts := facts_of(data)) else "your own images"
        groups.append(Node("group", title, list(papers.values())))
    groups.append(Node("group", "suites", [Node("suite", name, depth=1) for name in suites]))
    return [group for group in groups if group.children]


def _path_to(name: str, nodes: list[Node]) -> list[Node]:
    for node in nodes:
        if node.kind != "group" and node.name == name:
            return [node]
        if rest := _path_to(name, node.children):
            return [node, *rest]
    return []


class RecipeList(RowList[Node]):
    """A tree of the recipes and suites to launch, or under a filter a flat list of the matches."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "fold", "Fold", tooltip="Open or close a group, or a recipe's variants")
    ]

    def __init__(self, groups: list[Node], id: str) -> None:
        super().__init__([Column("recipes", 10, self._line, grow_to=60)], lambda node: node, id=id)
        self._groups, self._open = groups, {groups[0]}
        self._bundled = set(bundled_names())
        self._matches: Callable[[str], bool] | None = None

    def show_matching(self, matches: Callable[[str], bool] | None) -> None:
        self._matches = matches
        if matches:
            every = (node for group in self._groups for node in group.launchable())
            nodes = [node for node in every if matches(node.name)]
        else:
            nodes = list(self._visible_nodes(self._groups))
        launchable = [node for node in nodes if node.kind != "group"]
        usual = [node for node in launchable if node.name == FIRST_CHOICE and not matches]
        first = next(iter([*usual, *launchable]), None)
        self.show(nodes, None if self.current in nodes else first)

    def reveal(self, name: str) -> None:
        """Put the cursor on the recipe of that name, if the tree has it, and open its groups."""
        if not self._matches and (path := _path_to(name, self._groups)):
            self._open |= {*path[:-1]}
            self.show(self._visible_nodes(self._groups), path[-1])

    def action_fold(self) -> None:
        if self.current:
            self._open ^= {self.current}
            self.show_matching(self._matches)

    def action_choose(self) -> None:
        if self.current and self.current.kind == "group":
            self.action_fold()
        else:
            super().action_choose()

    def _visible_nodes(self, nodes: list[Node]) -> Iterator[Node]:
        for node in nodes:
            yield node
            if node in self._open:
                yield from self._visible_nodes(node.children)

    def _line(self, node: Node) -> Text:
        if self._matches:
            return Text.assemble(node.name, ("  suite" if node.kind == "suite" else "", "dim"))
        sign = ("▾" if node in self._open else "▸") if node.children else " "
        start = f"{' ' * node.depth}{sign} "
        if node.kind == "group":
            return Text.assemble((start + node.name, "bold"), (f"  {len(node.children)}", "dim"))
        variants = f"  {counted(len(node.children), 'variant')}" if node.children else ""
        name = node.name.partition("/")[2] if node.name in self._bundled else node.name
        return Text.assemble(start + name, (variants, "dim"))
