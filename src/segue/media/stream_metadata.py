"""The language, title and disposition of an audio or subtitle stream."""

from dataclasses import dataclass

from av.stream import Disposition, Stream


@dataclass(frozen=True)
class StreamMetadata:
    """The fields that a player lists in its track menu."""

    language: str | None = None
    title: str | None = None
    disposition: Disposition | None = None
    """Flags such as default and commentary."""

    @property
    def is_default(self) -> bool:
        return bool(self.disposition and Disposition.default in self.disposition)

    @classmethod
    def from_stream(cls, stream: Stream) -> StreamMetadata:
        """Read the metadata of an input `stream`."""
        # MP4 stores a track's title in the `name` tag.
        title = stream.metadata.get("title") or stream.metadata.get("name")
        return cls(stream.language, title and sanitize_utf8(title), stream.disposition)

    def apply_to_stream(self, stream: Stream) -> None:
        """Copy the nonempty fields to an output `stream`."""
        tags = {"language": self.language, "title": self.title}
        stream.metadata.update({name: value for name, value in tags.items() if value})
        if self.disposition:
            stream.disposition = self.disposition


def sanitize_utf8(text: str) -> str:
    """Replace with `?` the non-UTF-8 bytes that file names and tags may have, for output."""
    return text.encode(errors="replace").decode()
