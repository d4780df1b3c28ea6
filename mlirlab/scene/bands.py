"""A band is a row of places for arrays. Each array has one place for the whole run.

If there are more arrays than room, some take turns in one place, but never two that one step touches.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass

from mlirlab.scene.cells import Cells
from mlirlab.scene.faces import KEEPS_ITS_NUMBERS, Face, Facts

SPACE = 16
"""Between two places, at least."""


@dataclass
class Band:
    places: list[list[Face]]
    """For each, those that take turns there. An array of a thread has the same place in each thread."""
    is_shared: bool = False
    """Whether any arrays do take turns."""

    def width_of(self, place: int) -> float:
        return max(face.width for face in self.places[place])

    def height_of(self, place: int) -> float:
        return max(face.height for face in self.places[place])

    @property
    def width(self) -> float:
        return max(0, sum(self.width_of(place) + SPACE for place in range(len(self.places))) - SPACE)

    @property
    def height(self) -> float:
        return max(map(self.height_of, range(len(self.places))), default=0)

    @property
    def hides_numbers(self) -> bool:
        """Whether a small array has only a window, or a large one a window of under three columns."""
        for face in (face for place in self.places for face in place if not face.is_whole):
            cells = face.facts.cells
            if cells.size <= KEEPS_ITS_NUMBERS or face.columns < min(3, cells.shape[-1]):
                return True
        return False


class Tenants:
    """Some arrays that are to share a band, and which of them a step needs at the same time."""

    def __init__(self, arrays: Sequence[Facts], together: Collection[Sequence[Cells]]) -> None:
        self.roles: dict[Hashable, list[Facts]] = defaultdict(list)
        role_of: dict[Cells, Hashable] = {}
        seen: dict[Hashable, int] = defaultdict(int)
        for facts in arrays:
            seen[facts.cells.name, facts.cells.thread.path] += 1
            role_of[facts.cells] = facts.cells.name, seen[facts.cells.name, facts.cells.thread.path]
            self.roles[role_of[facts.cells]].append(facts)
        self.rivals: dict[Hashable, set[Hashable]] = defaultdict(set)
        for needed in together:
            roles = {role_of[cells] for cells in needed if cells in role_of}
            for role in roles:
                self.rivals[role] |= roles - {role}

    def band(self, size: int, room: float, most_places: int = 8) -> Band:
        """With as many places as fit. If even the fewest do not, it is wider than `room`."""
        band = Band([])
        for wanted in range(min(len(self.roles), most_places), 0, -1):
            places = self._share(wanted)
            for each in room, (room + SPACE) / len(places) - SPACE:
                faces = [[Face(facts, size, each) for facts in place] for place in places]
                band = Band(faces, len(places) < len(self.roles))
                if band.width <= room and not band.hides_numbers:
                    return band
            if len(places) > wanted:
                break
        return band

    def _share(self, wanted: int) -> list[list[Facts]]:
        """Each array goes to the place that has waited longest, of those that hold no rival of it."""
        places: list[list[Hashable]] = [[] for _ in range(wanted)]
        queue = list(range(wanted))
        for role in self.roles:
            place = next((at for at in queue if self.rivals[role].isdisjoint(places[at])), len(places))
            if place == len(places):
                places.append([])
            places[place].append(role)
            queue = [*(at for at in queue if at != place), place]
        return [[facts for role in roles for facts in self.roles[role]] for roles in places]
