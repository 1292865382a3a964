import gzip

import numpy as np
import pytest

from stun_envs import transport_v0

EDGES = "from,to,capacity\nMühle,b 2,1.5\nb 2,b 10,\nb 10,d,2\n"
MATSIM = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE network SYSTEM "network_v2.dtd">
<network><nodes>
<node id="1" x="0" y="0"/>
<node id="2" x="5.5" y="-1"/>
</nodes><links capperiod="01:00:00">
<link id="a" from="1" to="2" length="9" capacity="600"/>
<link id="b" from="1" to="2" length="9" capacity="1200"/>
<link id="c" from="2" to="1" length="9" capacity="600"><attributes/></link>
</links></network>
"""


@pytest.fixture
def load(tmp_path):
    def make(content, name="roads.csv", num_envs=1, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return transport_v0.batch_env(num_envs, network=tmp_path / name, **{"n_agents": 4, "n_types": 1} | options)

    return make


def links(batch):
    network = batch.trips.network
    each = zip(network.starts, network.ends, network.capacities, strict=True)
    return [(network.names[start], network.names[end], capacity) for start, end, capacity in each]


def mean_return(batch, routes):
    step, rng, total = batch.reset(seed=0), np.random.default_rng(0), 0
    for _ in range(batch.max_cycles):
        if routes is None:
            actions = (rng.random(step.action_masks.shape) * step.action_masks).argmax(2)
        else:
            actions = routes[np.arange(len(routes)), batch.states().astype(int)]
        assert np.take_along_axis(step.action_masks, actions[..., None], 2).all()
        step = batch.step(actions)
        total += step.rewards.mean()
    return total


@pytest.mark.parametrize(("agents", "types"), [(50, 5), (50, 10), (60, 15)])
def test_congestion_matters(agents, types):
    batch = transport_v0.batch_env(16, n_agents=agents, n_types=types)
    assert (batch.observation_spaces["type0_0"].shape, batch.action_spaces["type0_0"].n) == ((66,), 56)
    random, shortest, expert = (
        mean_return(batch, each) for each in (None, batch.trips.routes(False), batch.trips.routes())
    )
    assert 0.2 < (shortest - random) / (expert - random) <= 0.8


def test_a_link_passes_its_capacity_and_a_masked_move_is_a_stay(load):
    batch = load("from,to,capacity\na,b,2\nb,c,1\nc,d,1\n", num_envs=2000, n_agents=16, homes="a", goals="b")
    step = batch.reset(seed=0)
    before = batch.states()
    assert set(before.ravel()) == {0, 1}
    np.testing.assert_array_equal(step.action_masks[before == 1], np.tile([1, 1, 1, 0], ((before == 1).sum(), 1)))
    step = batch.step(np.where(before == 0, 1, 3))
    after = batch.states()
    assert (after[before == 1] == 1).all()
    assert (after - before).sum(1).mean() == pytest.approx(2, abs=0.1)
    np.testing.assert_allclose(step.rewards, np.where(after == 1, 1, -0.1), rtol=1e-6)
    np.testing.assert_array_equal(step.extras["at_goal"], (after == 1).sum(1))
    np.testing.assert_array_equal(step.observations, np.eye(5)[after.astype(int)] + np.eye(5)[4])


def test_an_env_plays_the_same_alone_as_in_a_batch():
    alone, together = transport_v0.batch_env(1, max_cycles=4), transport_v0.batch_env(3, max_cycles=4)
    routes = alone.trips.routes(False)
    for batch in (alone, together):
        batch.reset(seed=1)
        for _ in range(11):
            batch.step(routes[np.arange(50), batch.states().astype(int)])
    np.testing.assert_array_equal(alone.states()[0], together.states()[0])


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeffMy roads;;\r\n;;\r\nFrom;TO;Capacity;\r\nMühle;b 2;1,5;\r\n;;;\r\n b\xa02 ;b 10;;\r\nb 10;d;2;\r\n",
        "Target\tnote\tSource\tcapacity\nd\tlast\tb 10\t2\nb 2\t\tb 10\n\nb 2\t\tMühle\t1.5",
        'Links from a to b\r"from", "to", "capacity"\r"Mühle", "b 2", "1.5"\rb 2,b 10\rb 10,b 2\rb 10,d,2\r',
    ],
)
def test_an_edge_list_as_a_spreadsheet_saves_it_reads_as_a_clean_one(load, saved):
    expected = [
        ("Mühle", "b 2", 1.5),
        ("b 2", "Mühle", 1.5),
        ("b 2", "b 10", 1),
        ("b 10", "b 2", 1),
        ("b 10", "d", 2),
        ("d", "b 10", 2),
    ]
    assert links(load(saved)) == links(load(EDGES)) == expected


def test_matsim_links_are_one_way_and_keep_their_ratios(load):
    expected = [("1", "2", 3), ("2", "1", 1)]
    assert links(load(MATSIM, "network.xml", capacity=2)) == expected
    assert links(load(gzip.compress(MATSIM.encode()), "NETWORK.XML.GZ", capacity=2)) == expected


def test_the_largest_part_is_kept_when_asked(load):
    batch = load(EDGES + "x,y,\n", largest_part=True)
    assert links(batch) == links(load(EDGES))
    batch.reset(seed=0)
    assert batch.draw().shape == (416, 384, 3)


@pytest.mark.parametrize(
    ("content", "name", "options", "message"),
    [
        (EDGES + "x,y,\n", "a.csv", {}, r"unreachable.*'x' \(line 5\).*largest_part"),
        (
            "from,to,oneway\na,b,no\nc,b,yes\n",
            "a.csv",
            {"homes": "a", "goals": "c"},
            r"goal 'c' \(line 3\) is unreachable",
        ),
        (EDGES, "a.csv", {"goals": ["z"]}, "goal 'z' is an unknown node"),
        (EDGES + "d,e,lots\n", "a.csv", {}, "line 5: the capacity must be a number above 0, not 'lots'"),
        (EDGES + "d,e,-1\n", "a.csv", {}, "line 5: the capacity"),
        (EDGES + "d,,1\n", "a.csv", {}, "line 5: the node in the column to is missing"),
        (EDGES + "d,e,1,5\n", "a.csv", {}, "line 5: it has more cells"),
        (EDGES + "D,e,1\n", "a.csv", {}, r"line 5: 'D' differs from 'd' \(line 4\)"),
        (EDGES + "d,b 10,3\n", "a.csv", {}, "line 5: .* another capacity"),
        ("from;to;capacity\na;b;1.200\n", "a.csv", {}, "line 2: 1.200 may have"),
        ("a,b\nb,c\n", "a.csv", {}, "no header"),
        ("from,to\n", "a.csv", {}, "no link"),
        (EDGES.encode("cp1252"), "a.csv", {}, "not UTF-8"),
        (MATSIM.replace('to="1"', 'to="7"'), "a.xml", {}, "line 9: the link 'c' names the unknown node '7'"),
        (MATSIM.replace("5.5", "5,5"), "a.xml", {}, "line 5: the x of '2'"),
        (MATSIM[:-30], "a.xml", {}, "line 9"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><a/>', "a.xml", {}, "declares the entity"),
        (gzip.compress(MATSIM.encode())[:-20], "a.xml.gz", {}, "a.xml.gz: Compressed file ended"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_bad_network_says_where(load, content, name, options, message):
    with pytest.raises(ValueError, match=message):
        load(content, name, **options)
