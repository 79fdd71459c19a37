"""The labelling page inside a notebook."""

from html import escape

from fewlabel.project import Project
from fewlabel.web.server import Server

LOCAL_NOTEBOOKS = "http://localhost:* http://127.0.0.1:*"


class Page:
    """The page, which shows when it is a cell's last value. The notebook must run on the browser's machine."""

    def __init__(self, project: Project, height: int = 720) -> None:
        self.server, self._height = Server(project.folder, framed_by=LOCAL_NOTEBOOKS).start(), height

    def close(self) -> None:
        self.server.stop()

    def _repr_html_(self) -> str:
        url = escape(self.server.url)
        return f'<iframe src="{url}" title="fewlabel" width="100%" height="{self._height:d}"></iframe>'
