import csv
import json
import random
import warnings
from itertools import combinations

import networkx as nx
import numpy as np
import pytest

import backtrax as bt

PENTAGON = "c a cycle\np edge 6 5\ne 1 2\ne 2 3\ne 3 4\ne 4 5\ne 5 1\n"
TRIANGLE = "Ann,Bob\nBob,Cy\nCy,Ann\n"


def read_graph(path, **options):
    """Return the vertices, and the edges as pairs of indices."""
    vertices, neighbors = bt.graph_from(path, **options)
    return list(vertices), {
        (v, w) for v, neighbor_indexes in enumerate(neighbors) for w in neighbor_indexes if v <= w
    }


def write_csv(graph, path):
    with path.open("w", newline="") as file:
        rows = ([index, *edge, 1.5] for index, edge in enumerate(graph.edges))
        csv.writer(file).writerows([["", "source", "target", "weight"], *rows])


def write_dimacs(graph, path):
    lines = [f"p edge {len(graph)} {len(graph.edges)}", *(f"e {v} {w}" for v, w in graph.edges)]
    path.write_text("\n".join(lines))


WRITERS = {
    "graph.gml": nx.write_gml,
    "graph.graphml": nx.write_graphml,
    "graph.gexf": nx.write_gexf,
    "graph.adjlist": nx.write_adjlist,
    "adjlist.txt": nx.write_adjlist,
    "bare.adjlist": lambda graph, path: path.write_text("\n".join(nx.generate_adjlist(graph))),
    "multiline.adjlist": nx.write_multiline_adjlist,
    "graph.edgelist": nx.write_edgelist,
    "edgelist.txt": nx.write_edgelist,
    "bare.edgelist": lambda graph, path: nx.write_edgelist(graph, path, data=False),
    "weighted.edgelist": nx.write_weighted_edgelist,
    "graph.g6": nx.write_graph6,
    "bare.g6": lambda graph, path: nx.write_graph6(graph, path, header=False),
    "graph.s6": nx.write_sparse6,
    "node-link.json": lambda graph, path: path.write_text(json.dumps(nx.node_link_data(graph), indent=1)),
    "links.json": lambda graph, path: path.write_text(json.dumps(nx.node_link_data(graph, edges="links"))),
    "adjacency.json": lambda graph, path: path.write_text(json.dumps(nx.adjacency_data(graph))),
    "lists.json": lambda graph, path: path.write_text(json.dumps(nx.to_dict_of_lists(graph))),
    "dicts.json": lambda graph, path: path.write_text(json.dumps(nx.to_dict_of_dicts(graph))),
    "edgelist.json": lambda graph, path: path.write_text(json.dumps(list(graph.edges))),
    "edgelist.csv": write_csv,
    "matrix.txt": lambda graph, path: np.savetxt(path, nx.to_numpy_array(graph)),
    "graph.col": write_dimacs,
}


@pytest.mark.parametrize("name", WRITERS)
def test_random_graphs_round_trip(tmp_path, name):
    index_base = name in ("matrix.txt", "graph.col")
    for seed in range(20):
        rng = random.Random(seed)
        graph = nx.empty_graph(range(index_base, index_base + rng.randint(3, 8)))
        pairs = list(combinations(graph, 2))
        graph.add_edges_from(rng.sample(pairs, rng.randint(1, len(pairs))))
        if seed % 2:
            nx.set_edge_attributes(graph, {edge: rng.randint(1, 5) for edge in graph.edges}, "weight")
        if seed % 3 == 0 and not index_base and not name.endswith("6"):
            graph = nx.relabel_nodes(
                graph, dict(enumerate(["ann", "bob", "cy", "Di", "é", "가", "x1", "end"]))
            )
        WRITERS[name](graph, tmp_path / name)
        vertices, edges = read_graph(tmp_path / name)
        names = list(map(str, vertices))
        assert {frozenset((names[v], names[w])) for v, w in edges} == {
            frozenset(map(str, edge)) for edge in graph.edges
        }
        assert set(names) == {str(vertex) for vertex in graph if graph[vertex] or "edgelist" not in name}


@pytest.mark.parametrize("name", ["graph.edgelist", "graph.adjlist", "graph.gml", "node-link.json"])
def test_vertices_may_be_tuples(tmp_path, name):
    WRITERS[name](nx.grid_2d_graph(2, 3), tmp_path / name)
    assert list(map(len, read_graph(tmp_path / name))) == [6, 7]


@pytest.mark.parametrize(
    "text",
    [
        PENTAGON,
        "\ufeff" + PENTAGON.replace("\n", "\r\n\r\n"),
        PENTAGON.upper().replace(" ", "\t"),
        "The five cycle\n"
        + PENTAGON.replace("edge", "col")
        + "e 2 1\nn 1 7\nd 2 L2\nv 1 0.5 0.5\nx MINLENGTH 3\n",
        PENTAGON.encode().replace(b"cycle", b"caf\xe9"),
        "6\n1 2\n2 3\n3 4\n4 5\n5 1",
        "6 6\n1 2\n2 3\n3 4\n4 5\n5 1\n2 1",
        "6 5\n1 2 7\n2 3 7\n3 4 7\n4 5 7\n5 1 7",
        "6\n5\n1 2\n2 3\n3 4\n4 5\n5 1",
        "%%MatrixMarket matrix coordinate pattern symmetric\n6 6 5\n2 1\n3 2\n4 3\n5 4\n5 1",
        "6\n0 1 0 0 1 0\n1 0 1 0 0 0\n0 1 0 1 0 0\n0 0 1 0 1 0\n1 0 0 1 0 0\n0 0 0 0 0 0",
        "010010\n101000\n010100\n001010\n100100\n000000",
        "1: 2 5\n2: 3\n3: 4\n4: 5\n5:\n6:",
        "1 2 5\n2 3\n3 4\n4 5\n5\n6",
    ],
)
def test_reads_numbered_vertices(write_file, text):
    assert read_graph(write_file(text)) == ([1, 2, 3, 4, 5, 6], {(0, 1), (1, 2), (2, 3), (3, 4), (0, 4)})


@pytest.mark.parametrize(
    ("text", "vertices"),
    [
        ("7 9\n9 10\n", [7, 9, 10]),
        ("My graph\nsource;target\n7;9\n9;10;\n", [7, 9, 10]),
        ("# note\n7 9 {}\n9 10 {'weight': 1, 'k': 2}\n", [7, 9, 10]),
        ("Graph 7\n7 9,\n9 10", [7, 9, 10]),
        ("7 9 # first\n9 10", [7, 9, 10]),
        ("2024 exam clashes\n7 - 9\n9-10", [7, 9, 10]),
        ("(7, 9)\n(9, 10)", [7, 9, 10]),
        ("7.0,9.0\n9.0,10.0", [7, 9, 10]),
        (",one,other\n0,7,9\n1,9,10", [7, 9, 10]),
        ("\tsource\ttarget\n0\t7\t9\n1\t9\t10", [7, 9, 10]),
        ("3 2\n1 2\n2 3", [1, 2, 3]),
        ("3 2\n0 1\n1 2", [0, 1, 2]),
        ("[('a', 'b'), ('b', 'c')]", ["a", "b", "c"]),
        ('[{"from": "a", "to": "b"}, {"from": "b", "to": "c"}]', ["a", "b", "c"]),
        ("Id,Source,Target,Type\n0,a,b,Undirected\n1,b,c,Undirected", ["a", "b", "c"]),
        ("Student,Friend,Since\na,b,2020\nb,c,2021", ["a", "b", "c"]),
        ("0,1\na,b\nb,c", ["a", "b", "c"]),
        (",0,1\n0,a,b\n1,b,c", ["a", "b", "c"]),
        (",a,b,c\na,0,1,0\nb,1,0,1\nc,0,1,0", ["a", "b", "c"]),
        ("a,b,c\n0,1,0\n1,0,1\n0,1,0", ["a", "b", "c"]),
        ("a -> b\nb -> c", ["a", "b", "c"]),
        ("Mentor,Mentee\nann,bob\nbob,cy", ["ann", "bob", "cy"]),
        ("Exam clashes\nmaths art\nart music", ["maths", "art", "music"]),
        ("My graph\ncountry1,country2\nPeru,Chile\nChile,Bolivia", ["Peru", "Chile", "Bolivia"]),
        ("node1 node2\nnode2 node3", ["node1", "node2", "node3"]),
        ("```\nA b\nb a\n```", ["A", "b", "a"]),
        ("c e 1.5\ne f 2\n", ["c", "e", "f"]),
        ("Lab #1,Lab #2\nLab #2,Lab #3", ["Lab #1", "Lab #2", "Lab #3"]),
        ("Lab # A,Lab # B\nLab # B,Lab # C", ["Lab # A", "Lab # B", "Lab # C"]),
        ("(0, 0),(0, 1)\n(0, 1),(1, 1)", ["(0, 0)", "(0, 1)", "(1, 1)"]),
        ("(0, 0),(0, 1),{}\n(0, 1),(1, 1),{}", ["(0, 0)", "(0, 1)", "(1, 1)"]),
        ("#java,#rust\n#rust,#go", ["#java", "#rust", "#go"]),
        ("bar caf\u00e9\ncafe\u0301 pub", ["bar", "café", "pub"]),
        ("source,target\nsource,a\na,sink", ["source", "a", "sink"]),
        ("student,friend\nstudent1,student2\nstudent2,student3", ["student1", "student2", "student3"]),
        ("Class roster\nStudent Friend\nann bob\nbob cy", ["ann", "bob", "cy"]),
        ("Student,Friend\nann,bob\nStudent,Friend\nbob,cy", ["ann", "bob", "cy"]),
        ("C# F#\nF# a#b", ["C#", "F#", "a#b"]),
        ("New York: Troy\nTroy: New York, Rome\nRome: Troy", ["New York", "Troy", "Rome"]),
        (
            'Map of three towns\nFrom,To\nNew York,"Troy, NY"\n"Troy, NY", Rome\n',
            ["New York", "Troy, NY", "Rome"],
        ),
    ],
)
def test_reads_a_path_of_three_vertices(write_file, text, vertices):
    assert read_graph(write_file(text)) == (vertices, {(0, 1), (1, 2)})


@pytest.mark.parametrize(
    "header", ["Student,Friend", "person,knows", "학생,친구", "Town A,Town B", "u,v", "A,B"]
)
def test_a_header_is_not_parsed_as_an_edge(write_file, header):
    assert read_graph(write_file(f"{header}\n{TRIANGLE}"))[0] == ["Ann", "Bob", "Cy"]


@pytest.mark.parametrize("text", ["a b\nc d\nd e", "n1,n2\nn3,n4\nn4,n5", "1 2\n3 4\n4 5"])
def test_an_isolated_first_edge_is_not_parsed_as_a_header(write_file, text):
    assert read_graph(write_file(text))[1] == {(0, 1), (2, 3), (3, 4)}


@pytest.mark.parametrize(
    ("text", "option", "value", "vertex_count", "edge_count"),
    [
        ("Dan,Eve\n" + TRIANGLE, "header", "yes", 3, 3),
        ("Dan,Eve\n" + TRIANGLE, "header", "no", 5, 4),
        ("V1,V2\nP1,P2\nP2,P3", "header", "yes", 3, 2),
        ("i,j\na,b\nb,c", "header", "yes", 3, 2),
        ("Kansas City,Topeka\n" + TRIANGLE, "header", "no", 5, 4),
        ("1 2 3\n2 3 4\n3 4 1", "layout", "adjlist", 4, 5),
        ("5 3\n3 1\n3 2\n1 2", "header", "yes", 5, 3),
        ("5 3\n3 1\n3 2\n1 2", "header", "no", 4, 4),
        ("5 7\n1 2\n2 3\n4 5", "header", "no", 6, 4),
        ("1 2 3\n2 1 3\n3 1 2", "layout", "adjlist", 3, 3),
        ("1 2 3\n2 1 3\n3 1 2", "layout", "edgelist", 3, 2),
        ("0,5,6\n1,6,7\n2,7,8", "columns", "index,source,target", 4, 3),
        ("a b c\nb d", "layout", "adjlist", 4, 3),
        ("name,friend1,friend2\nann,bob,cy\nbob,cy,di", "layout", "adjlist", 4, 4),
    ],
)
def test_an_option_resolves_each_ambiguity(write_file, text, option, value, vertex_count, edge_count):
    with pytest.raises(ValueError, match=f"line .*--{option} {value}"):
        read_graph(write_file(text))
    assert list(map(len, read_graph(write_file(text), **{option: value}))) == [vertex_count, edge_count]


def test_the_columns_option_selects_the_endpoints(write_file):
    path = write_file("a knows b\nb knows c")
    assert read_graph(path, columns="source,verb,target", header="no") == (["a", "b", "c"], {(0, 1), (1, 2)})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PENTAGON[:-6], "line 6: the file ends after 4 of the 5 edges"),
        (PENTAGON[:-2], "line 7: expected an edge"),
        (PENTAGON + "e 1 7", "line 8: a vertex must be an integer from 1 to 6"),
        ("p edge 1000000000 1\ne 1 2", "line 1: the number of vertices"),
        ("p edge 3\ne 1 2", "line 1: expected the DIMACS line"),
        ("e 1 2\ne 2 3", "line 1: expected the DIMACS line"),
        ("1 2\n2\n", "line 2: expected two vertices"),
        ("0 1 1 0\n1 0 1 0\n", "line 1: expected two vertices"),
        ("", "there is no edge"),
        ("source,weight\na,1\nb,2", "line 1: "),
        ("3\n1 2 3\n2 1 3\n3 1 2", "line 2: .*--layout"),
        ('Region,Neighbours\nWA,"NT,SA"\nNT,SA', "line 2: 'NT,SA' may be several vertices"),
        ("source,target", "there is no edge"),
        ("US MX\nMX GT\nCA us", "line 3: 'us' may be the vertex 'US'"),
        ("Peru Chile\nChile Bolivia\nBolivia peru", "line 3: 'peru' may be the vertex 'Peru'"),
        ("New York Boston\nBoston Salem", "line 1: expected two vertices"),
        ("New York Boston {}\nBoston Salem {}", "line 1: expected two vertices"),
        ("Tasmania\nWA NT\nNT SA", "line 1: "),
        ("a b\nb,c\nc,d", "line 1: "),
        ("1 2 3\n2 3", "line 2: expected two vertices"),
        ("a - b 5\nb - c 6", "line "),
        ("a -> b, c\nb -> c, d", "line 1: "),
        ("source,target\na,\nb,c", "line 2: "),
        ("source,target\n1,2\n2,#N/A", "line 3: "),
        ("1,2\n2,3\n3,1\nCount,3", "line 4: "),
        ("가 나\n나 다\n".encode("cp949"), "line 1: this is not UTF-8"),
        ("graph [\n node [ id 0 ]\n edge [ source 0 target 1 ]\n]", "invalid gml"),
        ("<graphml><graph>", "invalid graphml"),
        (">>graph6<<Cw\n>>graph6<<Bw", "several graphs"),
        ('{"nodes": [{"id": "a"}, {"id": "b"}], "links": [{"source": 0, "target": 1}]}', "invalid node-link"),
        ('{"source": {"0": "a"}, "target": {"0": "b"}}', "expected node-link JSON"),
        ('{"source": ["a"], "target": ["b"]}', "--layout adjlist"),
        ("# GMT Fri\nNew York Troy\nTroy", "some vertex has no line"),
        ('{"a": ["b"],\n"b": [', "line 2: invalid JSON"),
        ("graph G {\n a -- b;\n}", "DOT is not supported"),
    ],
)
def test_a_bad_graph_is_refused_with_its_cause(write_file, text, message):
    with pytest.raises(ValueError, match=message):
        read_graph(write_file(text))


def test_only_dimacs_files_drop_self_loops(write_file):
    assert read_graph(write_file("a b\nb b"))[1] == {(0, 1), (1, 1)}
    with pytest.warns(UserWarning, match="self-loop at vertex 2"):
        assert read_graph(write_file("p edge 2 2\ne 1 2\ne 2 2"))[1] == {(0, 1)}


@pytest.mark.parametrize("is_descending", [True, False])
def test_a_doubled_edge_count_is_distinguished_from_a_truncated_file(write_file, is_descending):
    edges = [(v, w) for v, w in combinations(range(1, 17), 2) if (v + w) % 2]
    edges = sorted(edge[::-1] for edge in edges) if is_descending else edges

    def read_dimacs(declared_count, edges):
        return read_graph(
            write_file(f"p edge 16 {declared_count}\n" + "".join(f"e {v} {w}\n" for v, w in edges))
        )

    with pytest.warns(UserWarning, match="counts each of the 64 edges twice"):
        assert len(read_dimacs(128, edges)[1]) == 64
    both_directions = sorted(edges + [edge[::-1] for edge in edges])
    for complete in edges, both_directions, random.Random(0).sample(edges, 64):
        with pytest.raises(ValueError, match="If it is complete, write `p edge 16"):
            read_dimacs(len(complete), complete[: len(complete) // 2])


def test_fuzzed_files_are_read_or_refused(write_file):
    rng, refusal_count = random.Random(0), 0
    samples = [
        PENTAGON,
        TRIANGLE,
        "4 3\n0 1\n2 3\n1 3\n",
        ",a,b\na,0,1\nb,1,0",
        "a: b\nb: c",
        '{"a": ["b"], "b": []}',
    ]
    for _ in range(1000):
        characters = list(rng.choice(samples))
        for _ in range(rng.randrange(1, 4)):
            characters[rng.randrange(len(characters))] = rng.choice(["", *'019-ep ,;\t\n"{[(:#²', "9" * 5000])
        try:
            with warnings.catch_warnings(action="ignore"):
                read_graph(write_file("".join(characters)))
        except ValueError as error:
            refusal_count += 1
            assert "input.txt" in str(error)
    assert 0 < refusal_count < 1000
