"""The wildcards of recipes and of `keep_float`."""

from fnmatch import fnmatchcase
from itertools import product

from qdq.quantizer.patterns import anywhere, whole_words


def texts(letters, longest):
    return ["".join(text) for length in range(1, longest + 1) for text in product(letters, repeat=length)]


def test_wildcards_mean_what_they_do_in_a_shell():
    for pattern in texts("a/*?", 5):
        in_part, in_words = anywhere(pattern), whole_words(pattern)
        for name in texts("a/", 4):
            cuts = [i for i in range(len(name) + 1) if not (i and name[i - 1 : i + 1] == "aa")]
            words = [name[start:end] for start in cuts for end in cuts if start <= end]
            assert bool(in_part.search(name)) == fnmatchcase(name, f"*{pattern}*")
            assert bool(in_words.search(name)) == any(fnmatchcase(word, pattern) for word in words)


def test_many_stars_take_little_time():
    name = "encoder/layer_3/attention/" * 4
    assert whole_words("*?" * 40 + "/").search(name)
    assert not whole_words("*?" * 40 + "!").search(name)
