"""Rules for single layers, and the recipe that repeats a run."""

import re
import tomllib

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import qdq
from qdq_dialect import stablehlo as hlo
from qdq_dialect.ir import quantized
from support.trials import attention, convolve, decibels, draws, export, layer_norm, normal, ops, read_type, weights

PARAMS = {f"Dense_{n}": {"bias": normal(n, 32, scale=0.1), "kernel": weights(n, 32, 32)} for n in (0, 1, 10)}
SAMPLES = draws(4, 32, count=8)
OUTLIERS = [(x * np.where(np.arange(32) == 3, 60, 1).astype(np.float32),) for (x,) in SAMPLES]


def mlp(params, x):
    for name, layer in params.items():
        with jax.named_scope(name.replace("Dense_", "block")):
            x = jax.nn.relu(x @ layer["kernel"] + layer["bias"])
    return x


@pytest.fixture(scope="module")
def model():
    return export(mlp, PARAMS, *SAMPLES[0])


def cooked(model, *rules, samples=SAMPLES, **options):
    return qdq.quantize(model, samples, params=PARAMS, recipe={"rule": list(rules)}, **options)


def schemes(result):
    return [layer.scheme for layer in result.layers]


def dots(result):
    return ops(result, hlo.DotGeneralOp)


def results(program, samples):
    return qdq.run(program, samples)["result0"]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("Dense_1", [1]),
        ("Dense_1*", [1, 2]),
        ("Dense_1/", [1]),
        ("/bias", [0, 1, 2]),
        ("Dense_?/bias", [0, 1]),
        ("block10", [2]),
        ("dot_general", [0, 1, 2]),
        ("test_recipes.py", [0, 1, 2]),
    ],
)
def test_what_a_pattern_names(model, pattern, expected):
    found = schemes(cooked(model, {"match": pattern, "scheme": "float"}))
    assert [index for index, scheme in enumerate(found) if scheme == "float"] == expected


@pytest.mark.parametrize("pattern", ["ense_1", r"Dense_\d", "relu", "test_recipes"])
def test_a_pattern_has_no_second_reading(model, pattern):
    with pytest.raises(qdq.Error, match=r"rule 1: .* matches no layer"):
        cooked(model, {"match": pattern, "scheme": "float"})


@pytest.mark.parametrize("pattern", ["a{99999999999}", "(" * 2000 + "z" + ")" * 2000], ids=["count", "nesting"])
def test_a_kept_pattern_that_python_cannot_compile_is_no_regular_expression(model, pattern):
    with pytest.raises(qdq.Error, match="matches no op name"):
        qdq.quantize(model, params=PARAMS, recipe={"scheme": "w8", "keep_float": pattern})


def test_a_group_holds_no_more_than_one_sum(model):
    huge, whole = (qdq.quantize(model, params=PARAMS, scheme="w4", group_size=size) for size in (10**400, 32))
    assert str(huge) == str(whole)


def test_mixed_schemes_lower_and_report(model):
    rules = [
        {"match": "*", "scheme": "w16a16"},
        {"match": "Dense_0", "scheme": "w4"},
        {"match": "Dense_1", "scheme": "w8a8"},
        {"match": "*", "symmetric": True},
    ]
    result = cooked(model, *rules)
    assert schemes(result) == ["w4", "w8a8", "w16a16"]
    assert [(own := read_type(dot, 0)) and (own.bits, own.zero_point) for dot in dots(result)] == [
        None,
        (8, 0),
        (16, 0),
    ]
    assert [own.bits for op in ops(result, hlo.ConstantOp) if (own := quantized(op.output))] == [8, 16]
    assert str(result).count("packed = true") == 1
    call = jax.jit(qdq.to_jax(result).call)
    sqnr = decibels([mlp(PARAMS, *s) for s in SAMPLES], [call(*s) for s in SAMPLES])
    assert sqnr > 17
    assert sqnr == pytest.approx(result.sqnr, abs=0.3)
    assert len(qdq.report(model, result, SAMPLES, params=PARAMS).layers) >= 3


@pytest.mark.parametrize("scheme", ["w8a8", "w8", "w4"])
@pytest.mark.parametrize("own", ["w8a8", "w8a16", "w16a16", "w4", "w8", "w16", "float"])
def test_any_scheme_beside_any_other(model, scheme, own):
    result = cooked(model, {"match": "Dense_1", "scheme": own}, scheme=scheme, min_sqnr=0)
    assert schemes(result) == [scheme, own, scheme]
    sqnr = decibels([mlp(PARAMS, *s) for s in SAMPLES], results(result, SAMPLES))
    assert sqnr > (14 if "w4" in (scheme, own) else 30)
    assert str(qdq.quantize(model, SAMPLES, params=PARAMS, recipe=result.recipe)) == str(result)


@pytest.mark.parametrize(
    "settings", [{"ranges": "percentile"}, {"symmetric": True}, {"smoothing": False}, {"bias_correction": False}]
)
def test_a_rule_for_all_layers_is_the_option(model, settings):
    samples = [(x + 3,) for (x,) in OUTLIERS]
    plain, by_option = (str(cooked(model, samples=samples, **options)) for options in ({}, settings))
    assert str(cooked(model, {"match": "*", **settings}, samples=samples)) == by_option != plain


def test_a_rule_turns_on_what_the_options_turn_off(model):
    on = {"match": "*", "smoothing": True, "bias_correction": True}
    result = cooked(model, on, samples=OUTLIERS, smoothing=False, bias_correction=False)
    assert str(result) == str(cooked(model, samples=OUTLIERS))


def test_settings_stay_with_their_layer(model):
    result = cooked(model, {"match": "Dense_1", "symmetric": True})
    assert [read_type(dot, 0).zero_point for dot in dots(result)[1:]] == [0, -128]


def test_layers_that_read_one_value_share_the_safer_type():
    def twins(params, x):
        return x @ params["a"], x @ params["b"]

    params, samples = {"a": weights(0, 32, 8), "b": weights(1, 32, 8)}, [(np.abs(x),) for (x,) in SAMPLES]
    rules = [
        {"match": "a", "symmetric": True, "ranges": "min-max"},
        {"match": "b", "symmetric": False, "ranges": "percentile"},
    ]
    exported = export(twins, params, *samples[0])
    result = qdq.quantize(exported, samples, params=params, recipe={"rule": rules, "smoothing": False})
    (shared,) = [quantized(op.output) for op in ops(result, hlo.UniformQuantizeOp)]
    assert (shared.scale, shared.zero_point) == (pytest.approx(np.max(samples) / 127), 0)


def test_a_scheme_from_a_rule_is_not_widened(model):
    result = cooked(model, {"match": "Dense_0", "scheme": "w8a8"}, min_sqnr=37.5)
    assert schemes(result)[0] == "w8a8" != schemes(result)[1]
    with pytest.raises(qdq.Error, match="cannot be met: with every layer that no rule gives a scheme"):
        cooked(model, {"match": "Dense_0", "scheme": "w8a8"}, min_sqnr=60)


def test_what_is_passed_wins_over_the_top_level(model):
    recipe = {"scheme": "w4", "symmetric": True, "keep_float": "Dense_0", "smoothing": False}
    assert schemes(qdq.quantize(model, params=PARAMS, recipe=recipe)) == ["float", "w4", "w4"]
    defaults = {"scheme": "w8a8", "symmetric": False, "keep_float": (), "smoothing": True}
    result = qdq.quantize(model, OUTLIERS, params=PARAMS, recipe=recipe, **defaults)
    assert str(result) == str(cooked(model, samples=OUTLIERS))


def test_keep_float_wins_over_a_rule_and_says_so(model):
    with pytest.warns(qdq.QdqWarning, match="rule 1: it has no effect"):
        result = cooked(model, {"match": "Dense_0", "scheme": "w4"}, keep_float="Dense_0")
    assert schemes(result) == ["float", "w8a8", "w8a8"]


def test_names_follow_layers_through_unrolling_and_widening_of_floats():
    def scanned(params, x):
        x = jax.lax.scan(lambda x, own: (jnp.tanh(x @ own["kernel"] + own["shift"]), None), x, params["stack"])[0]
        return (x.astype(jnp.bfloat16) @ params["head"].astype(jnp.bfloat16)).astype(jnp.float32)

    params = {
        "stack": {"kernel": normal(0, 3, 32, 32, scale=0.2), "shift": normal(2, 3, 32)},
        "head": weights(1, 32, 8),
    }
    exported = export(scanned, params, *SAMPLES[0])
    rules = [{"match": "shift", "scheme": "w8a16"}, {"match": "head", "scheme": "w8"}]
    result = qdq.quantize(exported, SAMPLES, params=params, recipe={"rule": rules})
    assert schemes(result) == ["w8a16"] * 3 + ["w8"]
    edited = result.recipe
    edited["rule"][1]["scheme"] = "float"
    again = qdq.quantize(exported, SAMPLES, params=params, recipe=edited)
    assert schemes(again) == ["w8a16", "float", "w8a16", "w8"]
    assert qdq.report(exported, again, SAMPLES, params=params).layers


def transformer(ids):
    x = jnp.asarray(normal(9, 50, 16))[ids] * np.where(np.arange(16) == 3, 30, 1).astype(np.float32)
    return layer_norm(x + attention(x)) @ weights(7, 16, 8)


def cnn(x):
    x = jax.nn.relu(convolve(x, normal(0, 3, 3, 4, 4, scale=0.2)) + 0.1)
    return convolve(jax.nn.relu(x + convolve(x, normal(1, 3, 3, 4, 4, scale=0.2))), normal(2, 1, 1, 4, 4))


def far_from_zero(x):
    kernel = weights(0, 32, 32)
    return jnp.sin(3 * ((x + 60) @ (kernel - kernel.mean(0)))) @ weights(1, 32, 8)


MODELS = {
    "transformer": (transformer, [(ids,) for ids in np.random.default_rng(0).integers(0, 50, (6, 1, 12), np.int32)]),
    "cnn": (cnn, draws(1, 6, 6, 4, count=6)),
    "mended": (far_from_zero, SAMPLES),
}
RUNS = [
    {},
    {"min_sqnr": 45},
    {"min_sqnr": 100},
    {"integer_only": True},
    {"integer_only": True, "min_sqnr": 42},
    {"keep_float": "first"},
    {"scheme": "w4"},
    {"scheme": "w4", "min_sqnr": 30},
]


@pytest.mark.parametrize("options", RUNS, ids=str)
@pytest.mark.parametrize("name", MODELS)
def test_a_saved_recipe_repeats_the_run(name, options, tmp_path):
    function, samples = MODELS[name]
    exported = export(function, *samples[0])
    if "keep_float" in options:
        options = {"keep_float": {"transformer": "gather", "cnn": "convolution", "mended": "dot_general"}[name]}
    first = qdq.quantize(exported, samples, save_recipe=tmp_path / "saved.toml", **options)
    assert tomllib.loads((tmp_path / "saved.toml").read_text()) == first.recipe
    second = qdq.quantize(exported, samples, recipe=tmp_path / "saved.toml")
    assert str(second) == str(first)
    assert second.recipe == first.recipe
    assert [value.scheme for value in second.values] == [value.scheme for value in first.values]
    if name == "mended" and not options:
        assert any(layer.is_widened for layer in first.layers)


def test_an_edit_leaves_the_other_layers_as_they_were(model):
    first = cooked(model, samples=OUTLIERS)
    first.recipe["rule"][2]["scheme"] = "w16a16"
    second = qdq.quantize(model, OUTLIERS, params=PARAMS, recipe=first.recipe)
    assert schemes(second) == [*schemes(first)[:2], "w16a16"]
    assert [read_type(dot, 1).bits for dot in dots(second)] == [8, 8, 16]
    before, after = (str(result).split("stablehlo.maximum")[:2] for result in (first, second))
    assert re.findall(r"dense<.*?>", "".join(before)) == re.findall(r"dense<.*?>", "".join(after))


def test_a_saved_recipe_repeats_what_a_metric_chose(model):
    want = [mlp(PARAMS, *s) for s in SAMPLES]
    first = cooked(model, metric=lambda program: decibels(want, results(program, SAMPLES)), metric_goal=42)
    assert any(layer.is_widened for layer in first.layers)
    assert str(qdq.quantize(model, SAMPLES, params=PARAMS, recipe=first.recipe)) == str(first)


@pytest.mark.filterwarnings("ignore:(?s).*has only")
def test_rules_for_values():
    exported = export(far_from_zero, *SAMPLES[0])
    recipe = {"integer_only": True, "min_sqnr": 0, "rule": [{"match": "*", "scheme": "a32"}]}
    narrow = qdq.quantize(exported, SAMPLES, recipe=recipe | {"rule": []})
    wide = qdq.quantize(exported, SAMPLES, recipe=recipe)
    assert "a32" in {value.scheme for value in wide.values} - {value.scheme for value in narrow.values}
    assert "i32:f32" in str(wide)
    assert str(qdq.quantize(exported, SAMPLES, recipe=wide.recipe)) == str(wide)
    with pytest.warns(qdq.QdqWarning, match="no value that it names can have a8"):
        qdq.quantize(exported, SAMPLES, recipe=recipe | {"rule": [{"match": "*", "scheme": "a8"}]})


def chain(locations, separator="\n"):
    """Dots that differ in nothing but their locations."""
    lines = ["func.func @main(%x0: !t) -> !t {", "%w = stablehlo.constant dense<[[1.0, 0.3], [0.2, 2.0]]> : !t"]
    for n, location in enumerate(locations):
        lines.append(f"%x{n + 1} = stablehlo.dot_general %x{n}, %w, contracting_dims = [1] x [0] : (!t, !t) -> !t")
        lines[-1] += f" loc({location})" if location else ""
    return separator.join([*lines, f"return %x{len(locations)} : !t", "}"]).replace("!t", "tensor<2x2xf32>")


@pytest.mark.parametrize(
    "text",
    [
        chain([""] * 3),
        chain([""] * 3, " "),
        chain(['"same"("f.py":1:1)'] * 3),
        chain(['"a*"', '"a"', r'"a \22q\22 [0] \5C größe\0A[[rule]]"', r'"\FF"']),
    ],
    ids=["no locations", "one line", "one location", "odd names"],
)
def test_each_saved_rule_names_one_layer(text, tmp_path):
    (tmp_path / "model.mlir").write_text(text, "utf-8")
    qdq.quantize(tmp_path / "model.mlir", scheme="w8", save_recipe=tmp_path / "saved.toml")
    saved = (tmp_path / "saved.toml").read_text("utf-8")
    count = text.count("dot_general")
    for index, found in enumerate(list(re.finditer('scheme = "w8"', saved))[1:]):
        (tmp_path / "edited.toml").write_text(f'{saved[: found.start()]}scheme = "w16"{saved[found.end() :]}', "utf-8")
        expected = ["w16" if n == index else "w8" for n in range(count)]
        assert schemes(qdq.quantize(text, recipe=tmp_path / "edited.toml")) == expected
    assert index == count - 1


RULE = '[[rule]]\nmatch = "*"\nscheme = "w8"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("smothing = true", ":1:1: error: recipe: unknown key 'smothing'; did you mean 'smoothing'?"),
        ("[[rules]]", ":1:1: error: recipe: unknown key 'rules'; did you mean 'rule'?"),
        ("[rule]", ":1:1: error: recipe: 'rule' must be a list of tables"),
        ('match = "*"', "'match' belongs in a [[rule]]"),
        ("min_sqnr = nan", "'min_sqnr' must be a number of decibels, not nan"),
        ("keep_float = [1]", "'keep_float' must be a pattern or a list of them"),
        (RULE * 2 + "rangs = 1", ":7:1: error: rule 2: unknown key 'rangs'; did you mean 'ranges'?"),
        (RULE + 'symmetric = "no"', ":4:1: error: rule 1: 'symmetric' must be true or false, not 'no'"),
        (RULE + "min_sqnr = 3", ":4:1: error: rule 1: 'min_sqnr' is for the whole model"),
        (RULE + RULE.replace('"w8"', "[]"), ":6:1: error: rule 2: 'scheme' must be one of w8a8,"),
        (RULE + RULE.replace("*", "dot_genera"), ":5:1: error: rule 2: 'dot_genera' matches no layer; did you mean"),
        (RULE.replace("match", "name"), ":2:1: error: rule 1: no layer is named '*'"),
        (RULE.replace("*", ""), "'match' must be some text"),
        (RULE.replace("w8", "w8a8"), ":3:1: error: rule 1: w8a8 needs samples"),
        (RULE.replace("w8", "a16"), "which need --integer-only"),
        (RULE + '[[rule]]\nscheme = "w8"', ":4:1: error: rule 2: it needs either 'match' or 'name'"),
        ('[[rule]]\nmatch = "*"', "rule 1: it sets nothing"),
        ('rule = [{match = "*", scheme = 8}]', "recipe.toml: rule 1: 'scheme' must be"),
        (RULE + "ranges = min-max", ":4:10: error: the recipe is not valid TOML: Invalid value"),
        ('scheme = "w8', ":1:13: error: the recipe is not valid TOML"),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_wrong_recipe_is_an_error_with_its_place(text, message, newline, tmp_path):
    (tmp_path / "recipe.toml").write_text(text, "utf-8-sig", newline=newline)
    with pytest.raises(qdq.Error) as caught:
        qdq.quantize(chain([""]), scheme="w8", recipe=tmp_path / "recipe.toml")
    assert message in str(caught.value)
    assert "recipe.toml" in str(caught.value)


@pytest.mark.parametrize(
    ("patterns", "message"),
    [(["*"] * 10_001, "rule 10001: .* at most 10,000 rules"), (["*" * 1001], "rule 1: .* at most 1,000 characters")],
    ids=["count", "length"],
)
def test_too_much_to_match_is_refused_before_the_model_is_read(patterns, message):
    with pytest.raises(qdq.Error, match=message):
        qdq.quantize("no model is read", scheme="w8", recipe={"rule": [{"match": x, "scheme": "w8"} for x in patterns]})


def test_a_pattern_names_weights_that_hold_a_product_of_weights():
    def adapted(params, x):
        own = params["adapted"]
        return x @ (own["kernel"] + own["down"] @ own["up"]) @ params["head"]

    own = {"kernel": weights(0, 32, 32), "down": weights(1, 32, 2), "up": weights(2, 2, 32)}
    params = {"adapted": own, "head": weights(3, 32, 8)}
    exported = export(adapted, params, *SAMPLES[0])
    assert schemes(qdq.quantize(exported, params=params, scheme="w8", keep_float="adapted/")) == ["float", "w8"]


def test_other_wrong_recipes(model, tmp_path):
    (tmp_path / "wide.toml").write_text(RULE, "utf-16")
    wrong = [(tmp_path / "wide.toml", "UTF-8"), (tmp_path / "no.toml", "cannot read"), ([], "a path or a dictionary")]
    for recipe, message in [*wrong, ({1: 2}, "unknown key '1'")]:
        with pytest.raises(qdq.Error, match=message):
            qdq.quantize(chain([""]), scheme="w8", recipe=recipe)
    with pytest.raises(qdq.Error, match="rule 1: --integer-only needs quantized activations"):
        cooked(model, {"match": "Dense_0", "scheme": "w4"}, integer_only=True)


@pytest.mark.parametrize("name", ["missing/saved.toml", "."])
def test_a_path_that_cannot_be_written_fails_before_the_work(name, tmp_path):
    with pytest.raises(qdq.Error, match="cannot write"):
        qdq.quantize("no model is read", scheme="w8", save_recipe=tmp_path / name)


def test_a_late_failure_to_save_keeps_the_model(model, tmp_path):
    (folder := tmp_path / "gone").mkdir()

    def samples():
        folder.rmdir()
        yield from SAMPLES

    with pytest.warns(qdq.QdqWarning, match="cannot write"):
        assert cooked(model, samples=samples(), save_recipe=folder / "saved.toml").recipe["rule"]


def test_the_command(command, tmp_path):
    model, recipe, output = (tmp_path / name for name in ("model.mlir", "recipe.toml", "out.mlir"))
    model.write_text(chain(['"a"', '"b"']))
    recipe.write_text('scheme = "w4"\n[[rule]]\nmatch = "b"\nscheme = "float"', "utf-8-sig", newline="\r\n")
    assert "1 in w4" in command("qdq", "quantize", model, "--recipe", recipe).err
    flags = ["--recipe", recipe, "--save-recipe", recipe, "-o", output]
    assert command("qdq", "quantize", model, "--scheme", "w8", *flags).status == 0
    assert [rule["scheme"] for rule in tomllib.loads(recipe.read_text())["rule"]] == ["w8", "float"]
    assert command("qdq", "quantize", model, "--recipe", recipe).out.strip() == output.read_text().strip()
    assert "the same file" in command("qdq", "quantize", model, "--save-recipe", output, "-o", output).err
    assert sorted(tmp_path.iterdir()) == [model, output, recipe]
