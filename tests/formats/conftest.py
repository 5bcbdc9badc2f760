import pytest


@pytest.fixture
def write_file(tmp_path):
    def write(content, name="input.txt"):
        (path := tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write
