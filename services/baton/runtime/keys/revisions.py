"""The earlier revisions of a keyed program, while some key is still in one."""

from baton.compiler import Compiled, compile_program
from baton.compiler.stages import StageShape, stage_of
from baton.graph.types import Value
from baton.runtime.edits import Swap
from baton.runtime.instance import Instance
from baton.runtime.keys.instance import as_saved
from baton.runtime.notices import Notice, Occasion


class Revisions:
    def __init__(self, number: int, compiled: list[Compiled]) -> None:
        """The last of `compiled` is the present revision, which has `number`."""
        self.number, self._compiled = number, compiled
        self.swaps = list(map(Swap, compiled, compiled[1:]))

    @classmethod
    def of(cls, compiled: Compiled, saved: Value) -> "Revisions":
        keys = saved["keys"]
        earlier = list(map(compile_program, keys["earlier"]))
        if isinstance(compiled.shape, StageShape):
            earlier = [stage_of(each, 0) for each in earlier]
        return cls(keys["revision"], [*earlier, compiled])

    def followed_by(self, compiled: Compiled) -> "Revisions":
        return Revisions(self.number + 1, [*self._compiled, compiled])

    def forget_earlier(self, than: int | None = None) -> None:
        """Than that number, or than the present one."""
        if gone := len(self.swaps) - (0 if than is None else self.number - than):
            self._compiled, self.swaps = self._compiled[gone:], self.swaps[gone:]

    def carried(self, state: Value, number: int, at: Occasion, told: list[Notice] | None = None) -> Value:
        """A key's state, brought from that revision to the present one. Its notices are added to `told`."""
        saved, first = as_saved(state), len(self.swaps) - (self.number - number)
        for index, swap in enumerate(self.swaps[first:], first):
            if index > first:  # the nodes that were new in the revision between
                saved = Instance(self._compiled[index], saved, key=at.key).save()
            if told is not None and swap.herald:
                saved["nodes"], notices = swap.herald(saved["nodes"], at)
                told += notices
            saved = swap.carry(saved, at.time)
        return {name: saved[name] for name in state}

    def save(self) -> dict[str, Value]:
        return {"revision": self.number, "earlier": [each.program.definition for each in self._compiled[:-1]]}
