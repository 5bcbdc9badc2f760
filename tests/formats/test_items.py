import csv
import io
import random

import pytest

from backtrax.formats.items import read_items, read_numbers

ITEMS = [("map", 2, 40), ("stove", 5, 30), ("tent", 10, 50), ("book", 5, 10)]
UNNAMED_ITEMS = [(position, weight, value) for position, (_, weight, value) in enumerate(ITEMS, 1)]


def format_items(template):
    return "".join(
        template.format(index=index, name=name, weight=weight, value=value) + "\n"
        for index, (name, weight, value) in enumerate(ITEMS)
    )


ROWS = format_items("{name},{value},{weight}")


@pytest.mark.parametrize(
    "text",
    [
        format_items("{name} {weight} {value}"),
        "Item,Value ($),Weight (kg)\n" + ROWS,
        "name,price,kg\n" + ROWS,
        "이름,가치,무게\n" + ROWS,
        "품명,금액,중량\n" + ROWS,
        "Item,Points,Lbs\n" + ROWS + "Total (4 items),130,22\n",
        "Gegenstand,Wert,Gewicht\n" + ROWS,
        "itemName,itemValue,item_weight\n" + ROWS,
        "name,profit,cost\n" + ROWS,
        "name,cost,weight\n" + ROWS,
        "#name,value,weight\n" + ROWS,
        "name,value,weight\n" + ROWS + "Total,130,22\n",
        "name,value,weight\n" + ROWS + ",,\n합계,130,22\n",
        "\ufeffsep=,\r\nTrip 2027,,\r\n,,\r\nname,value,weight\r\n" + ROWS + ",,\r\n",
        "Capacity,16\nname,value,weight\n" + ROWS,
        "name,value,weight\n,$,kg\n" + ROWS,
        ",name,value,weight\n" + format_items("{index},{name},{value}.0,{weight}.0"),
        "#,name,value,weight,qty\n" + format_items("{index},{name},{value},{weight},1"),
        ",name,value,weight\n" + format_items(",{name},{value},{weight}"),
        "id;Weight;Name;Value;Notes\n" + format_items("{index};{weight};{name};{value},00 €;"),
        "name,price,value,weight\n" + format_items('"{name}",3,"${value}.00",{weight}'),
        "Item  Value ($)  Weight (kg)\n" + format_items("{name}  {value}  {weight}"),
        "    name  value  weight\n" + format_items("{index}  {name}  {value}  {weight}"),
        "| name | value | weight |\n|---|--:|--:|\n" + format_items("| {name} | {value} | {weight} |"),
        format_items('{{"value": {value}, "name": "{name}", "weight": {weight}}}'),
    ],
)
def test_reads_named_items(write_file, text):
    assert read_items(write_file(text), 16) == (16, ITEMS)


@pytest.mark.parametrize(
    "text",
    [
        format_items("{weight}  {value}"),
        format_items("{weight}:{value}"),
        "My bag\n\n# a comment\n" + format_items("{weight},{value},"),
        "Value;Weight\n" + format_items("{value};{weight}"),
        "# value weight\n" + format_items("{value:.18e} {weight:.18e}"),
        "\tv\tw\n" + format_items("{index}\t{value}\t{weight}"),
    ],
)
def test_reads_unnamed_items(write_file, text):
    assert read_items(write_file(text), 16) == (16, UNNAMED_ITEMS)


@pytest.mark.parametrize("suffix", ["", "1 0 1 0\n"])
def test_pisinger_files_state_the_capacity(write_file, suffix):
    path = write_file("4 16\n" + format_items("{value} {weight}") + suffix)
    for capacity in None, 16:
        with pytest.warns(UserWarning, match="as `value weight`.*--columns weight,value"):
            assert read_items(path, capacity) == (16, UNNAMED_ITEMS)


def test_unambiguous_thousands_separators_are_read(write_file):
    path = write_file('name,weight,value\na,1,"$1,200.00"\nb,2,"₩35,000"\nc,9,"1,000,000"')
    assert [value for _, _, value in read_items(path, 9)[1]] == [1200, 35_000, 1_000_000]


def test_names_keep_commas_and_hashes(write_file):
    path = write_file('name,weight,value\n"map, old",2,40\nLab #1,5,30\n"#2 pencil",1,1')
    assert [name for name, _, _ in read_items(path, 9)[1]] == ["map, old", "Lab #1", "#2 pencil"]


@pytest.mark.filterwarnings("ignore:read line 1 as")
@pytest.mark.parametrize(
    ("text", "message", "options", "expected"),
    [
        (
            "2 9\n5 3\n4 1",
            "line 1: .*--header no",
            {"header": "no"},
            [(1, 2, 9), (2, 5, 3), (3, 4, 1)],
        ),
        ("2 9\n5 3\n4 1", "--header yes", {"header": "yes"}, [(1, 3, 5), (2, 1, 4)]),
        ("3 16\n5 3\n4 1", "line 1: .*count", {"header": "no"}, [(1, 3, 16), (2, 5, 3), (3, 4, 1)]),
        ("2 16\n5 30\n4 10", "--columns", {"columns": "weight,value"}, [(1, 5, 30), (2, 4, 10)]),
        ("a,b,c\nmap,40,2", "line 1: .*--columns", {"columns": "name,value,weight"}, [("map", 2, 40)]),
        ("# each line has: value, weight\n40 2", "line 1: ", {"columns": "value,weight"}, [(1, 2, 40)]),
        ("0,1\n2,40", "line 1: .*--header yes", {"header": "yes"}, [(1, 2, 40)]),
        ("1\n40 2", "line 1: .*--columns", {"columns": "value,weight"}, [(1, 2, 40)]),
        ("weight,value,qty\n2,40,3", "quantities", {"columns": "weight,value,qty"}, [(1, 2, 40)]),
    ],
)
def test_an_option_resolves_each_ambiguity(write_file, text, message, options, expected):
    with pytest.raises(ValueError, match=message):
        read_items(write_file(text), 16)
    assert read_items(write_file(text), 16, **options) == (16, expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no items"),
        ("2 40\n5 3.5", "line 2: the value must be an integer"),
        ("2 40\n5 1.000", "line 2: the value must be an integer"),
        ('2,40\n5,"1,200"', "line 2: the value must be an integer"),
        ("map,n/a,40\ntent,5,30", "line 1: "),
        ("weight,value\n2,40\n5,30\n7,70", "line 4: .*total"),
        ("16 2\n2 40\n5 30", "line 1: .*capacity and the count"),
        ("weight,2,5\nvalue,40,30", "line 1: expected a row for each item"),
        ("map,2\ntent,5,30", "line 1: "),
        ("map 2 40\ntent,5,30\nbook,1,2", "line 1: "),
        ("name,weight,value\nmap,,\ntent,5,30", "line 2: "),
        ("map,2,40\ntent,5,30,7", "line 2: "),
        ("map,2,40\n#2 pencil,1,1\ntent,5,30", "line 2: .*comment"),
        ("name,value,weight\n" + ROWS + "Total,99,22", "line 6: .*total"),
        ("name,value,weight\n" + ROWS + "Alles,130,22", "line 6: .*total"),
        ("name,weight 1,weight 2,value\nmap,1,2,3", "line 1: .*--columns"),
        ("map,2,40\ncafé,5,30".encode("cp1252"), "line 2: this is not UTF-8"),
        ('map,2,40\n"tent,5,30', "line 2: invalid CSV"),
    ],
)
def test_bad_items_are_refused_with_their_line(write_file, text, message):
    with pytest.raises(ValueError, match=message):
        read_items(write_file(text), 16)


@pytest.mark.parametrize("seed", range(30))
def test_items_round_trip_through_csv(write_file, seed):
    rng = random.Random(seed)
    names = rng.sample(
        ["map", "big tent", "a,b", 'say "hi"', "가방", "x;y", "Lab #1", "42"], rng.randint(1, 8)
    )
    items = [(name, rng.randrange(1000), rng.randrange(1000)) for name in names]
    order, buffer = rng.sample(range(3), 3), io.StringIO()
    writer = csv.writer(
        buffer, delimiter=rng.choice(",;\t"), quoting=rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
    )
    writer.writerows([row[index] for index in order] for row in [("name", "weight", "value"), *items])
    assert read_items(write_file(buffer.getvalue()), 5) == (5, items)


@pytest.mark.parametrize(
    "text",
    [
        "3 5 8",
        "\ufeffSizes\r\n3\r\n\r\n5 # five\r\n8",
        "[3, 5, 8]",
        "3;5;8\n",
        "3.0\n5.0\n8.0",
        ",0\n0,3\n1,5\n2,8",
        "id,name,amount\n1,a,3\n2,b,5\n3,c,8",
        "name,amount\na,3\nb,5\nc,8\nTotal,16",
    ],
)
def test_reads_numbers(write_file, text):
    assert read_numbers(write_file(text)) == [3, 5, 8]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("3\n4x", "line 2: '4x' is not an integer"),
        ("3\n1,250\n", "line 2: 1,250 may be one number"),
        ("\n", "no numbers"),
        ("3\n3 5 8", "line 1: .*--header yes"),
        ("3 8\n3 5 8", "line 1: .*--header yes"),
        ("a,b\n3,5\n8,1", "line 1: .*column"),
        ("0,3\n1,5\n2,8", "line 1: .*index column"),
        ("name,amount\na,n/a\nb,5", "line 2: "),
        ("a,3\nb,5", "line 1: "),
        ("numbers 3 5\n8", "line 1: "),
    ],
)
def test_bad_numbers_are_refused_with_their_line(write_file, text, message):
    with pytest.raises(ValueError, match=message):
        read_numbers(write_file(text))


def test_the_header_option_resolves_a_count_row(write_file):
    path = write_file("3\n3 5 8")
    assert (read_numbers(path, "yes"), read_numbers(path, "no")) == ([3, 5, 8], [3, 3, 5, 8])
