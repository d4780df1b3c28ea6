"""The child process of `mlirlab class grade`: it marks answers, and draws the feedback."""

from dataclasses import asdict

from mlirlab.classroom.admin import worker
from mlirlab_widgets.views.exercise import feedback_panel

if __name__ == "__main__":
    worker.work(lambda feedback: asdict(feedback_panel(feedback)))
