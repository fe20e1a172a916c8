import io

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

from runner.core.errors import InputError

TABLE = [[0, 3.5, 7, 9], [3.5, 0, 4, 8], [7, 4, 0, 5], [9, 8, 5, 0]]
SQUARE = "0,3.5,7,9\n3.5,0,4,8\n7,4,0,5\n9,8,5,0\n"
NAMED = ",a,b,c,d\na,0,3.5,7,9\nb,3.5,0,4,8\nc,7,4,0,5\nd,9,8,5,0\n"
SAVED = {
    "square": SQUARE,
    "decimal commas": SQUARE.replace(",", ";").replace(".", ","),
    "zeros with decimals": SQUARE.replace("0", "0.0").replace("3.5", "3.50"),
    "empty diagonal": SQUARE.replace("0", ""),
    "dashes on the diagonal": SQUARE.replace("0", "-"),
    "header": "a,b,c,d\n" + SQUARE,
    "numbered header": "0,1,2,3\n" + SQUARE,
    "names": NAMED,
    "named corner": "town" + NAMED,
    "no corner": NAMED[1:].replace(",", " "),
    "names beside": NAMED.partition("\n")[2],
    "numbers for names": pd.DataFrame(TABLE).to_csv(),
    "codes for names": NAMED.translate({97: "71", 98: "12", 99: "55", 100: "30"}),
    "title and footer": "By road,,,,\n\n" + NAMED + "\nSource: an atlas\n",
    "lower": "0\n3.5,0\n7,4,0\n9,8,5,0\n",
    "lower, decimal commas": "0,0\n3,5;0,0\n7,0;4,0;0,0\n9,0;8,0;5,0;0,0\n",
    "lower, no diagonal": "3.5\n7 4\n9 8 5\n",
    "lower, padded": ",a,b,c,d\na,,,,\nb,3.5,,,\nc,7,4,,\nd,9,8,5,\n",
    "lower, with NA": "0,NA,NA,NA\n3.5,0,NA,NA\n7,4,0,NA\n9,8,5,0\n",
    "lower, with zeros": "0,0,0,0\n3.5,0,0,0\n7,4,0,0\n9,8,5,0\n",
    "as R prints it": "    a   b   c\nb 3.5\nc 7.0 4.0\nd 9.0 8.0 5.0\n",
    "as R prints it, numbered": "    1   2   3\n2 3.5\n3 7.0 4.0\n4 9.0 8.0 5.0\n",
    "PHYLIP": "4\na 0 3.5 7 9\nb 3.5 0 4 8\nc 7 4 0 5\nd 9 8 5 0\n",
    "PHYLIP, lower": "4\na\nb 3.5\nc 7 4\nd 9 8 5\n",
    "upper": "0,3.5,7,9\n,0,4,8\n,,0,5\n,,,0\n",
    "upper, no diagonal": ",3.5,7,9\n,,4,8\n,,,5\n",
    "upper, at the margin": "3.5 7 9\n4 8\n5\n",
    "condensed row": "3.5,7,9,4,8,5\n",
    "condensed column": "distance\n3.5\n7\n9\n4\n8\n5\n",
    "condensed by R": '"","x"\n"1",3.5\n"2",7\n"3",9\n"4",4\n"5",8\n"6",5\n',
}


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


@pytest.mark.parametrize("form", SAVED)
def test_every_form_gives_the_same_table(read, form):
    data = read(SAVED[form], distances=True)
    assert data.values.tolist() == TABLE
    assert data.is_table


def test_npy_tables_agree_with_scipy(read):
    condensed = pdist(np.random.default_rng(0).normal(size=(9, 3)))
    square = squareform(condensed)
    for array in (condensed, square, np.tril(square), np.triu(square), np.asfortranarray(square)):
        assert np.array_equal(read(npy(array), distances=True).values, square)


def test_rounding_errors_are_evened_out(read):
    values = read(npy([[1e-17, 1, 2], [1 + 2e-16, 0, 2], [2, 2, 0]]), distances=True).values
    assert np.array_equal(values, values.T)
    assert not values.diagonal().any()
    assert values[0, 1] == pytest.approx(1, abs=1e-15)


def test_labels_come_from_a_column_or_a_file(read):
    text = "".join(f"{row},{label}\n" for row, label in zip(NAMED.split(), ["kind", *"uuvv"], strict=True))
    for data in (read(text, distances=True, labels="kind"), read(NAMED, distances=True, beside="u\nu\nv\nv")):
        assert data.values.tolist() == TABLE
        assert data.labels.tolist() == [0, 0, 1, 1]


def test_dropping_takes_the_point_that_misses_the_most(read):
    text = "0,NA,7,9\nNA,0,NA,8\n7,NA,0,5\n9,8,5,0\n"
    data = read(text, distances=True, drop_missing=True, beside="u\nv\nw\nw\n")
    assert data.values.tolist() == [[0, 7, 9], [7, 0, 5], [9, 5, 0]]
    assert data.label_names == ("u", "w")


def test_names_that_could_be_distances_are_settled_by_an_option(read):
    text = "1\n2,1\n3,2,1\n"
    with pytest.raises(InputError, match="--row-names"):
        read(text, distances=True)
    assert read(text, distances=True, row_names=False).values[0].tolist() == [0, 1, 2, 3]
    assert read(text, distances=True, row_names=True).values[0].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (NAMED.replace("c,7,4", "c,7,8"), r'from row 2 \("b"\) to row 3 \("c"\) it has 4, and back 8'),
        (SQUARE.replace("4", "-4"), "from row 2 to row 3 is negative"),
        (SQUARE.replace("5,0\n", "5,1\n"), "from row 4 to itself is 1"),
        ("0\n3.5,0\n7,4,1\n9,8,5,0\n", "from row 3 to itself is 1"),
        ("1\n.5,1\n.2,.4,1\n", "similarities"),
        (SQUARE.replace("7,4", "7,"), "from row 2 to row 3 is missing"),
        ("#DIV/0!" + SQUARE[1:], "#DIV/0!"),
        (SQUARE.replace("9,8,5,0\n", ""), "3 rows of 4 values"),
        ("3.5,7,9,4,8\n", "all n"),
        (NAMED.replace(",a,b,", ",b,a,"), "in one order and its columns in another"),
    ],
)
def test_a_faulty_table_is_refused_with_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text, distances=True)


def test_a_table_has_no_columns_to_pick(read):
    with pytest.raises(InputError, match="no features"):
        read(NAMED, distances=True, columns=["a"])
