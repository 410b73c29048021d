"""A CSV of targets drives a robot, however a spreadsheet has saved it."""

import math

import pytest

from robot_files import mjcf, played, write
from steelviz.formats.spreadsheet import read_time_table
from steelviz.sim.errors import InputError
from steelviz.sources.opening import open_source

ARM = mjcf(
    '<body><joint name="épaule"/><geom size=".1"/>'
    '<body pos="0 0 1"><joint name="lift" type="slide"/><geom size=".1"/></body></body>',
    '<option gravity="0 0 0"/><actuator><position name="turn" joint="épaule" kp="50" kv="2"/>'
    '<position joint="lift" name="lift" kp="900" kv="90"/></actuator>',
)
CLEAN = "time,épaule,lift\n0,0,0.25\n0.5,-1.5,\n1200.5,1,0.125\n"


def driven(tmp_path, table):
    source = write(tmp_path, "arm.xml", ARM)
    return open_source(str(source), controller=write(tmp_path, "moves.csv", table))[0]


def test_it_interpolates_converts_units_and_holds_its_end(tmp_path):
    run = driven(tmp_path, "t (ms),Turn (DEG),joint:lift:target [mm]\n0,0,\n200,90,100\n7000,90,\n")
    assert run.seconds == 7.0
    targets = played(run, 0.102).probe().read("joint_target_q")
    assert targets == pytest.approx([math.pi / 4, 0.1], abs=1e-6)
    assert played(run, 1.5).frame().joint_q == pytest.approx([math.pi / 2, 0.1], abs=1e-4)


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace("\n", "\r"),
        f"# {CLEAN}# Is that all? Yes!\n#end\n",
        CLEAN.replace(",", "\t"),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
        "Moves of the arm,,\n,,\n" + CLEAN.replace("\n", ",\n") + ",,\n\n",
        CLEAN.replace(",", " , ")
        .replace("-", "−")
        .replace("1200.5", '"1,200.5"')
        .replace('" ', '"'),
        ',time,épaule,lift\n0,0,0,"0,25"\n1,"0,5","-1,5",\n2,"1200,5",1,"1,25E-01"\n',
    ],
)
def test_a_spreadsheets_file_reads_like_a_clean_one(tmp_path, saved):
    time, columns = read_time_table(write(tmp_path, "moves.csv", saved))
    assert time.tolist() == [0.0, 0.5, 1200.5]
    assert list(columns) == ["épaule", "lift"]
    assert columns["épaule"].tolist() == [0.0, -1.5, 1.0]
    assert columns["lift"] == pytest.approx([0.25, math.nan, 0.125], nan_ok=True)


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("time,lfit\n0,1\n", "no actuator or joint 'lfit'; did you mean 'lift'"),
        ("step,lift\n0,1\n", "needs a line of headings"),
        ("time,lift\n0,#DIV/0!\n", "line 2, 'lift': '#DIV/0!' is not a number"),
        ("time,lift\n#REF!,0\n1,0\n", "line 2, 'time': '#REF!' is not a number"),
        ("time,lift\n0,0\n#N/A,0\n", "line 3, 'time': '#N/A' is not a number"),
        ("time;lift\n0;1,250\n", "'1,250' could be a fraction or thousands"),
        ("time,lift\n1,0\n0.5,0\n", "line 3 has an earlier time"),
        ("time,lift\n0,0,5\n", "line 2 has more cells"),
        ("time,lift (deg)\n0,0\n", "'lift' takes m or cm or mm, and not 'deg'"),
        ("time,turn,épaule\n0,0,0\n", "two columns set"),
        ("time,lift\n1767000000,0\n", "count them from 0"),
    ],
)
def test_a_table_that_cannot_be_used_names_the_cause(tmp_path, table, words):
    with pytest.raises(InputError, match=words):
        driven(tmp_path, table)
