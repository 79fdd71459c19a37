"""The labelling page inside a notebook."""

from html import escape

from fewlabel.project import Project
from fewlabel.web.server import Server

LOCAL_NOTEBOOKS = "http://localhost:* http://127.0.0.1:*"


class Page:
    """As a cell's last value, it shows the page. The notebook must run on the same machine as the browser."""

    def __init__(self, project: Project, height: int = 720) -> None:
        self.server, self._height = Server(project.folder, framed_by=LOCAL_NOTEBOOKS).start(), height

    def close(self) -> None:
        self.server.stop()

    def _repr_html_(self) -> str:
        return (
            f'<iframe src="{escape(self.server.url)}" title="fewlabel" width="100%" height="{self._height:d}"></iframe>'
        )
