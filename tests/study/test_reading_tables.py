import numpy as np
import pytest

from depthforest import DepthforestError
from depthforest.study import sheet
from depthforest.study.cells import read_numbers
from depthforest.study.table import read_table

TOWNS = ["Le Mans", "Oslo", "Zürich"]
AREAS = [1000.25 + 100 * i for i in range(24)]
PRICES = [i - 3.5 for i in range(24)]
ROWS = "".join(f"{AREAS[i]},{TOWNS[i % 3]},{PRICES[i]}\n" for i in range(24))
CLEAN = f"area,town,price\n{ROWS}"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(text, target="price", **options):
        path = tmp_path / "table.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(path, target, **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        EUROPEAN,
        EUROPEAN.replace("\n1", "\n1.").replace("\n2", "\n2."),
        EUROPEAN.replace(";", "\t"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        f"sep=;\nHouses, by price;;\n;;\n{EUROPEAN};;\n\n",
        f"price, by town\n{CLEAN}",
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("Le Mans", '"Le\N{NO-BREAK SPACE}Mans"').replace("ü", "u\u0308", 1),
        CLEAN + "area,town,price\n",
        CLEAN + "51606,Total,192\n",
        CLEAN + "1,Oslo,\n",
        "".join(f"{i - 1 if i else ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
    ],
    ids=range(16),
)
def test_tables_as_people_save_them(read, text):
    (area, town), price, _ = read(text)
    assert (area.name, area.values.tolist(), area.categories) == ("area", AREAS, None)
    assert [town.categories[int(code)] for code in town.values] == TOWNS * 8
    assert price.values.tolist() == PRICES


@pytest.mark.parametrize(
    ("cell", "mark", "value"),
    [
        *(("1,234.5", "point", 1234.5), ("1.234,5", "comma", 1234.5), ("1 234,5", "comma", 1234.5)),
        *(("1'234", "point", 1234), ("12,34,567", "point", 1234567), ("-.5E-2", "point", -0.005)),
        *(("($3.50)", "point", -3.5), ("\N{MINUS SIGN}2,5 €", "comma", -2.5), ("7 kg", "point", 7)),
        *(("0,123", "point", None), ("1,2", "point", None), ("1.2.2024", "comma", None)),
        *(("inf", "point", None), ("1_000", "point", None), ("2024-01-02", "point", None)),
    ],
)
def test_numbers(cell, mark, value):
    assert read_numbers([cell], mark).get(cell, (None,))[0] == value


def test_a_doubtful_mark_is_settled_by_other_columns_or_by_the_user(read):
    text = "x;price\n" + "".join(f"1.{100 + i};{i}\n" for i in range(24))
    with pytest.raises(DepthforestError, match=r"line 2: '1\.100' in 'x' can be read in two ways"):
        read(text)
    assert read(text, decimal="point").features[0].values[0] == 1.1
    assert read(text, decimal="comma").features[0].values[0] == 1100
    assert read(text + "1.500;2,5\n").features[0].values[0] == 1100
    assert read(text.replace(";", ",")).features[0].values[0] == 1.1


def test_missing_values_identifiers_and_chosen_columns(read):
    text = "id,zip,size,terms,kind\n" + "".join(
        f"A{i},{1000 + i % 2},{['n/a', '', 5][i % 3]},{['1 year', '2 years'][i % 2]},{i % 3}\n"
        for i in range(24)
    )
    (zip_, size, terms), kind, notes = read(text, "KIND", categories=["zip"])
    assert (zip_.categories, terms.categories) == (["1000", "1001"], ["1 year", "2 years"])
    np.testing.assert_equal(size.values[:3], [np.nan, np.nan, 5])
    assert kind.categories == ["0", "1", "2"]
    assert any(note.startswith("id is left out") for note in notes)
    features, kind, _ = read(text, "kind", task="regression", ignore=["zip", "terms"])
    assert ([column.name for column in features], kind.categories) == (["size"], None)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds no table"),
        ("area,town,price\n", "no rows"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.replace("price", "prices"), "no column 'price'; its header has 'prices'"),
        (CLEAN.replace("town", "area"), "two columns named 'area'"),
        (CLEAN.replace("1100.25", "#DIV/0!"), "line 3: '#DIV/0!' in 'area'"),
        (CLEAN.replace("1100.25", "1e99"), "line 3: '1e99' in 'area'"),
        (CLEAN.replace("1100.25", "1100%"), "line 3: '1100%' in 'area'"),
        (CLEAN.replace("1100.25", "1100,25"), "line 3 has 4 cells"),
        (CLEAN.replace("Oslo", '"Oslo', 1), "line 3: .* check its quotes"),
        (CLEAN[:-12], "line 25 has 2 cells"),
        ("\n".join(CLEAN.splitlines()[:6]), "5 rows to study"),
        ("x,price\n" + "1,2\n" * 30, "never varies"),
        ("x,price\n" + "".join(f"1,p{i}\n" for i in range(60)), "60 classes"),
    ],
    ids=range(15),
)
def test_bad_tables_name_the_cause(read, text, cause):
    with pytest.raises(DepthforestError, match=cause):
        read(text)


def test_a_table_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(sheet, "MAX_BYTES", 100)
    with pytest.raises(DepthforestError, match="study a sample"):
        read(CLEAN)
