"""The page of a traced program."""

import pytest
from browser import get_counts, get_sentence, get_texts, is_in_viewport, press_keys
from learner_programs import PROGRAMS, trace_program, trace_source


def get_current_line(page):
    return page.text_content("#code [aria-current]").strip()


def get_variables(page):
    rows = zip(get_texts(page, "#variables dt"), page.locator("#variables dd").all(), strict=True)
    return {name: cell.text_content().removesuffix("".join(get_texts(cell, "del"))) for name, cell in rows}


def test_steps_show_the_source_line_the_stack_and_the_changed_state(open_page, tmp_path):
    page = open_page(trace_program(tmp_path, "queens_recursive"), "ArrowRight")
    assert get_current_line(page) == "for column in range(n):"
    press_keys(page, "ArrowRight")
    assert get_current_line(page) == "dfs(row + 1, candidate)"
    assert get_texts(page, "#stack .frame-name") == ["dfs(row=0)", "dfs(row=1)"]
    press_keys(page, *["ArrowRight"] * 4)
    assert get_sentence(page).endswith("abs(0 - 1) == 1 - 0") and get_current_line(page).startswith(
        "if column =="
    )
    press_keys(page, "b")
    assert get_current_line(page) == "candidate.pop()" and is_in_viewport(page, "#code [aria-current]")
    assert get_variables(page) == {"row": "1", "count": "0", "candidate": "[0]"}
    assert get_texts(page, "#variables .changed dt") == ["row", "candidate"]
    press_keys(page, "s")
    assert get_current_line(page) == "count += 1" and get_texts(page, "#variables .changed dt") == ["count"]
    assert (page.text_content("#output"), press_keys(page, "End").text_content("#output")) == ("", "2\n")


@pytest.mark.parametrize(
    ("fragment", "sentence"),
    [
        ("#call=3", "Choose column = 2"),
        ("#return=3", "Backtrack from column = 2"),
        ("#line=15", "A solution: [1, 3, 0, 2]"),
        ("#call=11&line=15", "A solution: [2, 0, 3, 1]"),
        ("#call=99", "The search is over"),
        ("#step=x", "The search starts"),
    ],
)
def test_fragment_selects_the_step(open_page, tmp_path, fragment, sentence):
    page = open_page(trace_program(tmp_path, "queens_recursive"), fragment=fragment)
    assert get_sentence(page).startswith(sentence)


@pytest.mark.parametrize(
    "name", ["queens_stack", "queens_path_stack", "sudoku_scan", "word_search", "subset_sum"]
)
def test_last_step_has_the_recorded_counts(open_page, tmp_path, name):
    explanation = trace_program(tmp_path, name)
    assert get_counts(open_page(explanation, "s", "b", "End")).items() <= explanation.statistics.items()


def test_crash_highlights_its_line_and_markup_stays_text(open_page, tmp_path):
    statement = "print('</script><img src=x>', missing)"
    source = PROGRAMS["queens_recursive"]["source"].replace("count += 1", statement)
    page = open_page(trace_source(tmp_path, source, stdin="4"), "End")
    assert get_current_line(page) == statement and "NameError" in get_sentence(page)
    assert page.evaluate("document.images.length") == 0
