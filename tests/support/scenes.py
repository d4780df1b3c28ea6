"""Reading a scene from a frame, as its script does."""

import json

from bs4 import BeautifulSoup


class Shown:
    def __init__(self, frame):
        panel = getattr(frame, "panel", frame)
        self.figure = BeautifulSoup("".join(each.html for each in panel.walk()), "html.parser").figure
        self.data = json.loads(self.figure["data-scene"])
        self.steps, self.at = self.data["steps"], self.data["at"]
        self.captions = [BeautifulSoup(step["caption"], "html.parser").text for step in self.steps]
        self.caption = self.captions[self.at]
        self.lines = [line.text for line in self.figure.select(".summary div")]
        self.marked = [word.text for word in self.figure.select("mark")]

    def picture(self, step=-1):
        """As a wide page has it."""
        pieces = self.data["films"][0]["steps"][step]
        return BeautifulSoup("".join(self.data["pieces"][number] for number in pieces), "html.parser")

    @property
    def has_wrong_cells(self):
        """A race alone does not count."""
        return any(" spoiled" in it or "not what it expects</text>" in it for it in self.data["pieces"])

    def marked_cells(self, step, mark):
        """For each array, the positions of the cells that have that mark."""
        found = {}
        for part in self.picture(step).select(".cells"):
            found.setdefault(part["data-name"], []).extend(mark in it["class"] for it in part.select(".cell"))
        return {
            name: [at for at, has in enumerate(cells) if has] for name, cells in found.items() if any(cells)
        }

    def owners(self, name):
        """Of the arrays of that name, in any step."""
        pictures = map(self.picture, range(len(self.steps)))
        return {part["data-owner"] for it in pictures for part in it.select(f"[data-name='{name}']")}

    def memory(self, name, after=-1):
        """The cells of each array of that name that is in sight. A wrong value has a `!` behind it."""
        arrays, titles = {}, {}
        for part in self.picture(after).select(".cells"):
            key = part["data-owner"], part["data-name"]
            cells = [cell.text + "!" * ("spoiled" in cell["class"]) for cell in part.select(".cell")]
            arrays.setdefault(key, []).extend(cells)
            titles.setdefault(key, part.select_one(".name") and part.select_one(".name").text)
        return [" ".join(arrays[key]) for key in sorted(arrays) if name in (key[1], titles[key])]
