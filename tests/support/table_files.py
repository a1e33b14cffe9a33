"""Small files for the reader's tests."""

import pytest

from separability import InputError
from separability._data.files import Reading, read_table


@pytest.fixture(name="read")
def reader(tmp_path):
    def read(content, name="table.csv", **flags):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(str(path), Reading(**flags))

    return read


def refusal(action, *arguments, **options):
    with pytest.raises(InputError) as caught:
        action(*arguments, **options)
    return str(caught.value)


def mentions(message, *parts):
    return all(part in message for part in parts)
