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
        self.caption = self.captions[self.at - 1] if self.at else ""
        self.lines = [line.text for line in self.figure.select(".summary div")]
        self.marked = [word.text for word in self.figure.select("mark")]

    def memory(self, name, after=None):
        """The cells of each array of that name. A wrong value has a `!` behind it."""
        arrays = [list(array["values"]) for array in self.data["arrays"]]
        for step in self.steps[:after]:
            for touch in (touch for touch in step["touches"] if touch.get("writes")):
                for cell, value in zip(touch["cells"], touch["values"], strict=True):
                    arrays[touch["array"]][cell] = value + "!" * (cell in touch.get("wrong", ()))
        pairs = sorted(zip(self.data["arrays"], arrays, strict=True), key=lambda pair: pair[0]["owner"])
        return [" ".join(cells) for array, cells in pairs if name in (array["id"], array["name"])]
