import shutil

import pytest

from backtrax.checker.process import Limits
from backtrax.checker.program import BuildError, build_program
from backtrax.core.monitor import SearchMonitor

JAVA_MAIN = "public static void main(String[] a) { System.out.println(Helper.answer()); }"
JAVA_HELPER = "class Helper { static int answer() { return 42; } }"


def run_submission(directory, files, entry_point):
    for name, source in files.items():
        (directory / name).parent.mkdir(exist_ok=True)
        (directory / name).write_text(source)
    with build_program(directory / entry_point, [], Limits(60, 1), SearchMonitor()) as program:
        for name in files if program.command[0] == "java" else ():  # a run must not need the compiler
            (directory / name).unlink()
        return program.run(b"").stdout


@pytest.mark.parametrize(
    ("tool", "entry_point", "files"),
    [
        ("sh", "", {"solve.py": "import helper; print(helper.ANSWER)", "helper.py": "ANSWER = 42"}),
        ("sh", "", {"main.py": "print(42)", "draft.py": "print(0)", ".hidden/main.py": "print(0)"}),
        ("node", "", {"a.js": "console.log(require('./b.js').answer)", "b.js": "exports.answer = 42"}),
        (
            "cc",
            "a.c",
            {
                "a.c": '#include <stdio.h>\nint answer(); int main() { printf("%d\\n", answer()); }',
                "b.c": "int answer() { return 42; }",
                "other.c": "int main() {}",
            },
        ),
        ("javac", "kim.java", {"kim.java": f"{JAVA_HELPER}\npublic class Main {{ {JAVA_MAIN} }}"}),
        (
            "javac",
            "",
            {
                "app/Run.java": f"package app;\nclass Run {{ {JAVA_MAIN} }}",
                "app/Helper.java": f"package app;\n{JAVA_HELPER}",
            },
        ),
    ],
    ids=["python", "named main", "javascript", "c", "java helper first", "java package"],
)
def test_program_of_several_files_or_classes_runs(tmp_path, tool, entry_point, files):
    if not shutil.which(tool):
        pytest.skip(f"needs {tool}")
    assert run_submission(tmp_path, files, entry_point) == b"42\n"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"notes.txt": ""}, "no entry point"),
        ({"a.py": "print(1)", "b.py": "print(2)"}, "several.*a.py, b.py"),
    ],
)
def test_directory_without_one_entry_point_is_rejected(tmp_path, files, message):
    with pytest.raises(BuildError, match=message):
        run_submission(tmp_path, files, "")
