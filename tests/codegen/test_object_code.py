import os
import sys

import pytest

from backtrax.codegen.object_code import CacheEntry

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX file ownership")


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("BACKTRAX_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def entry(cache_directory):
    entry = CacheEntry("kernel", [], settings=1)
    entry.write(b"code")
    assert entry.read() == b"code"
    return entry


def test_key_depends_on_settings_and_source_contents(cache_directory, tmp_path):
    source = tmp_path / "package" / "generator.py"
    source.parent.mkdir()
    source.write_text("x = 1")
    CacheEntry("kernel", [source.parent], 1).write(b"code")
    assert CacheEntry("kernel", [source.parent], 1).read() == b"code"
    assert CacheEntry("kernel", [source.parent], 2).read() is None
    source.write_text("x = 2")
    assert CacheEntry("kernel", [source.parent], 1).read() is None


def test_truncated_file_is_ignored(entry, cache_directory):
    [path] = cache_directory.iterdir()
    path.write_bytes(path.read_bytes()[:-1])
    assert entry.read() is None


def test_file_renamed_from_another_entry_is_ignored(entry, cache_directory):
    [path] = cache_directory.iterdir()
    CacheEntry("other", [], settings=2).write(b"other code")
    next(cache_directory.glob("other-*")).replace(path)
    assert entry.read() is None


@posix_only
@pytest.mark.parametrize("mode", [0o620, 0o602])
def test_file_writable_by_others_is_ignored_and_replaced(entry, cache_directory, mode):
    [path] = cache_directory.iterdir()
    path.chmod(mode)
    assert entry.read() is None
    entry.write(b"new code")
    assert entry.read() == b"new code"


@posix_only
def test_file_of_another_user_is_ignored(entry, cache_directory, monkeypatch):
    [path] = cache_directory.iterdir()
    if os.geteuid() == 0:
        os.chown(path, 12345, -1)
    else:
        monkeypatch.setattr(os, "geteuid", lambda: path.stat().st_uid + 1)
    assert entry.read() is None


def test_unwritable_directory_disables_the_cache(cache_directory):
    cache_directory.write_text("a file, so no directory can be created here")
    entry = CacheEntry("kernel", [], 1)
    entry.write(b"code")
    assert entry.read() is None
