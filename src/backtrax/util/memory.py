"""Memory for generated code."""

import mmap
import sys
from contextlib import suppress


def allocate_private_memory(size: int, uses_huge_pages: bool = False) -> mmap.mmap:
    """Return `size` zeroed, page-aligned bytes. Pages are committed on first write.

    The mapping is copy-on-write: a plain `mmap(-1, size)` would be shared with every forked child.
    """
    memory = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
    if uses_huge_pages and sys.platform == "linux":
        with suppress(OSError):  # a kernel without transparent huge pages
            memory.madvise(mmap.MADV_HUGEPAGE)
    return memory
