"""The wildcards of recipes and of `keep_float`."""

from fnmatch import fnmatchcase
from itertools import product

from qdq.quantizer.patterns import NameIndex, anywhere, whole_words


def texts(letters, longest):
    return ["".join(text) for length in range(1, longest + 1) for text in product(letters, repeat=length)]


def test_wildcards_mean_what_they_do_in_a_shell():
    for pattern in [*texts("a/*?", 3), *texts("a*", 5), "*/*a?", "a*?*/"]:
        in_part, in_words = anywhere(pattern), whole_words(pattern)
        for name in texts("a/", 4):
            cuts = [i for i in range(len(name) + 1) if not (i and name[i - 1 : i + 1] == "aa")]
            words = [name[start:end] for start in cuts for end in cuts if start <= end]
            assert bool(in_part.search(name)) == fnmatchcase(name, f"*{pattern}*")
            assert bool(in_words.search(name)) == any(fnmatchcase(word, pattern) for word in words)


def test_the_index_finds_what_a_search_of_all_names_does():
    names = texts("ab_", 4)
    index = NameIndex({name: [name] for name in names})
    for pattern in [*texts("ab_*?", 3), "a_b*", "?a_b"]:
        assert index.find(pattern) == set(filter(whole_words(pattern).search, names))


def test_a_leading_star_is_tried_once_on_a_long_name():
    assert not whole_words("*!").search("a/" * 200_000)


def test_many_stars_take_little_time():
    name = "encoder/layer_3/attention/" * 4
    assert whole_words("*?" * 40 + "/").search(name)
    assert not whole_words("*?" * 40 + "!").search(name)
