"""--rows, on files as people and spreadsheets save them."""

from pathlib import Path

import pytest

from fscil_tui import api
from tests.support.invented_sweeps import CIFAR, seed_run

HEAD = "dataset,method,backbone,source,s0,s1,s2"
CLEAN = f'{HEAD}\ndigits,Müller,ResNet-20,"Paper, Table 1",90.5,80.25,70\n'
SAME = {
    "clean": CLEAN,
    "mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "semicolons": f"{HEAD.replace(',', ';')}\ndigits;Müller;ResNet-20;Paper, Table 1;90,5;80,25;70",
    "tabs": f"{HEAD}\ndigits,Müller,ResNet-20,Paper| Table 1,90.5,80.25,70".replace(
        ",", "\t"
    ).replace("|", ","),
    "quoted commas": CLEAN.replace("90.5,80.25", '"90,5","80,250"'),
    "per cent": CLEAN.replace("90.5,80.25", "90.5%, 80.25 %"),
    "titles and blank lines": f"My rows,,\n\n{CLEAN},,,,,,\n",
    "retyped titles": CLEAN.replace(HEAD, "Dataset, Method ,BACKBONE,Source,S0,Session 1,s2"),
    "unused sessions": CLEAN.replace("s2", "s2,s3,s4"),
    "more columns": CLEAN.replace("s2", "s2,mean,").replace("70\n", "70,80.25,\n"),
}


@pytest.mark.parametrize("form", SAME)
def test_a_spreadsheets_file_gives_the_same_row(form):
    Path("rows.csv").write_bytes(SAME[form].encode())
    (row,) = api.compare(rows="rows.csv")
    assert [row[key] for key in ("name", "source", "s0", "s1", "last")] == [
        *("Müller", "Paper, Table 1"),
        *(90.5, 80.25, 70),
    ]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("90.5", "90,5", "line 2: its number of cells is 8"),
        ("ResNet-20,", "", "it has 2 sessions, and digits has 3"),
        ("80.25", "", "s1 is blank"),
        ("80.25", "8025", "not an accuracy from 0 to 100"),
        ("80.25", "80.2 ± 0.3", "not an accuracy"),
        ("80.25", "nan", "not an accuracy"),
        ("90.5,80.25,70", "0.9,0.8,0.7", "may be fractions"),
        ("s0,s1,s2", "s1,s2,s3", "has no column s0"),
        ("s1,s2", "s2,s3", "has no column s1"),
        ("s2", "s1", "two columns called s1"),
        ("method", "name", "has no column method"),
        ("Müller", "", "method is blank"),
        ("70\n", "70\ndigits,Müller,,,3,2,1", "line 3: digits has an earlier row"),
        ("digits", "digit", "has rows of digit, but none of digits"),
        (CLEAN, HEAD, "has 0 rows"),
    ],
)
def test_an_unclear_file_is_refused_with_the_cause(fscil, store, old, new, cause):
    seed_run(store, "digits/clom", 0, [90.0, 80.0, 70.0])
    Path("rows.csv").write_bytes(CLEAN.replace(old, new).encode())
    outcome = fscil("compare", "--rows", "rows.csv")
    assert (outcome.code, outcome.out) == (2, "")
    assert cause in outcome.err


def test_another_encoding_and_a_missing_file_are_named(fscil):
    Path("rows.csv").write_bytes(CLEAN.encode("cp1252"))
    assert "save it as 'CSV UTF-8'" in fscil("compare", "--rows", "rows.csv").err
    assert "no such file" in fscil("compare", "--rows", "none.csv").err


def test_own_rows_always_stay_and_replace_a_published_one_of_their_name(store):
    seed_run(store, "cifar100/clom", 0, CIFAR, name="mine")
    sessions = ",".join(f"s{n}" for n in range(9))
    lines = [f"CIFAR-100,{name},,,again{',45' * 9}" for name in ("CLOM", "New")]
    Path("rows.csv").write_text(
        "\n".join([f"dataset,method,backbone,source,note,{sessions}", *lines])
    )
    with pytest.warns(UserWarning, match="CLOM takes the place"):
        rows = api.compare(rows="rows.csv", published="CLOM", backbone="ResNet-20")
    assert [(row["name"], row["source"], row["notes"]) for row in rows[:2]] == [
        ("CLOM", "rows.csv", "again"),
        ("New", "rows.csv", "again"),
    ]
    assert rows[2]["last_difference"] == 4


def test_only_its_column_says_whether_a_row_is_pre_trained():
    lines = [
        f"digits,{said or 'blank'},ViT (pre-trained),Paper,90,80,70,{said}"
        for said in ("TRUE", "no", "")
    ]
    Path("rows.csv").write_text("\n".join([f"{HEAD},Pre-trained", *lines]))
    found = {row["name"]: row["pretrained"] for row in api.compare(rows="rows.csv")}
    assert found == {"TRUE": True, "no": False, "blank": None}
    Path("rows.csv").write_text("\n".join([f"{HEAD},pretrained", f"{lines[2]}ImageNet"]))
    with pytest.raises(api.InputError, match="line 2: pretrained is 'imagenet'"):
        api.compare(rows="rows.csv")


@pytest.mark.parametrize("typed", ["CUB-200-2011", "CUB_200_2011", "CUB200", "cub"])
def test_a_benchmark_is_known_by_the_names_that_papers_give_it(typed):
    sessions = ",".join(f"s{number}" for number in range(11))
    head = f"dataset,method,backbone,source,{sessions}"
    Path("rows.csv").write_text(f"{head}\n{typed},Mine,ResNet-18,Paper{',70' * 11}\n")
    assert [
        row["dataset"]
        for row in api.compare(rows="rows.csv", dataset=typed)
        if row["name"] == "Mine"
    ] == ["cub200"]
