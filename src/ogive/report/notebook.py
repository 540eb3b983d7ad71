"""How results show at a prompt and in a notebook."""

from html import escape

import polars as pl


class Shown:
    """A result that shows as a title, its notices and its main table."""

    def _shown(self) -> tuple[str, pl.DataFrame]:
        raise NotImplementedError

    def _messages(self) -> list[str]:
        return [notice.message for notice in getattr(self, "notices", ())]

    def __repr__(self) -> str:
        title, table = self._shown()
        return "\n".join([title, *(f"- {message}" for message in self._messages()), str(table)])

    def _repr_html_(self) -> str:
        title, table = self._shown()
        notices = "".join(f"<li>{escape(message)}</li>" for message in self._messages())
        return f"<p><b>{escape(title)}</b></p><ul>{notices}</ul>{table._repr_html_()}"
