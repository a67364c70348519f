import pytest

from baton.graph.times import format_time
from baton.graph.types import NUMBER
from baton.sdk.files.options import Column, DataError, ReadOptions
from baton.sdk.files.rows import read_rows


class DataFile:
    """Writes `data.csv` and reads one column of it back."""

    def __init__(self, path):
        self.path = path
        self.notes = ""

    def write(self, content):
        self.path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return self.path

    def ticks(self, content, field=None, of=NUMBER, **options):
        rows = read_rows(self.write(content), [Column(field, of)], ReadOptions(**options))
        self.notes = "\n".join(rows.notes)
        return [
            (format_time(time), value)
            for times, (values,) in rows.chunks()
            for time, value in zip(times, values, strict=True)
        ]

    def values(self, content, **how):
        return [value for _, value in self.ticks(content, **how)]

    def refusal(self, content, **how):
        with pytest.raises(DataError) as caught:
            self.ticks(content, **how)
        return str(caught.value).replace(str(self.path), "data.csv")


@pytest.fixture
def data(tmp_path):
    return DataFile(tmp_path / "data.csv")
