import os

import pytest

from backtrax.util.memory import allocate_private_memory


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_writes_of_a_forked_child_are_invisible_to_the_parent():
    memory = allocate_private_memory(100)
    memory[0] = 1
    if (child_pid := os.fork()) == 0:
        inherited_byte, memory[0] = memory[0], 2
        os._exit(inherited_byte)
    assert os.waitstatus_to_exitcode(os.waitpid(child_pid, 0)[1]) == 1
    assert memory[:] == b"\1" + bytes(99)
