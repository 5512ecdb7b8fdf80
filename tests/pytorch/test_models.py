"""PyTorch's modules, exported programs and `.pt2` files, judged by what PyTorch computes."""

import copy
import dataclasses

import numpy as np
import pytest
import torch
import transformers
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import qdq
from qdq.frontends.loading import load_with_samples
from support.trials import decibels

pytestmark = pytest.mark.filterwarnings("error::qdq.QdqWarning")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def expected(model, *args, **kwargs):
    with torch.no_grad():
        result = copy.deepcopy(model).eval()(*args, **kwargs)
    return (result if isinstance(result, torch.Tensor) else result[0]).float().numpy()


class Gated(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(8, 8), nn.Linear(8, 4)
        self.register_buffer("gain", torch.linspace(1, 2, 8), persistent=False)

    def forward(self, x, gate, *, scale=2.0):
        return self.second(self.first(x) * self.gain * gate.sigmoid()) * scale, None


def pairs(count=6):
    return [(torch.randn(3, 8), torch.randn(3, 8)) for _ in range(count)]


def test_a_module_in_training_mode_with_a_loader_of_labelled_images():
    layers = nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(True), nn.Dropout(), nn.Flatten(), nn.Linear(288, 4)
    model, images = nn.Sequential(*layers), torch.randn(20, 3, 8, 8)
    model[1].running_mean.normal_()
    loader = DataLoader(TensorDataset(images[:16], torch.arange(16)), 4, shuffle=True)
    quantized = qdq.quantize(model, loader)
    assert all(part.training for part in model.modules())
    assert quantized.sqnr > 30
    assert "100% of" in qdq.lower(quantized).summary
    assert decibels(expected(model, images[16:]), qdq.run(quantized, images[16:])["result0"][0]) > 25
    assert sorted(row.label for row in qdq.report(model, quantized, loader).layers) == ["0.weight", "5.weight"]


def test_every_form_of_samples_gives_the_same():
    model, samples = Gated(), pairs(2)
    exported = torch.export.export(model, samples[0], {"scale": 2.0})
    want = np.stack([expected(model, *sample) for sample in samples])
    stacks = [torch.stack(column).requires_grad_() for column in zip(*samples, strict=True)]
    program = qdq.lower(exported)
    forms = [
        iter(samples),
        [{"gate": gate.numpy(), "x": x, "label": "cat"} for x, gate in samples],
        {"gate": stacks[1], "x": stacks[0]},
        DataLoader(list(zip(torch.cat([*stacks[0].detach()]), torch.cat([*stacks[1].detach()]), strict=True)), 3),
    ]
    for form in forms:
        np.testing.assert_allclose(qdq.run(program, form)["result0"], want, atol=1e-5)
    np.testing.assert_allclose(qdq.run(model, iter(samples))["result0"], want, atol=1e-5)
    with pytest.raises(qdq.Error, match=r"exported with scale=2\.0"):
        qdq.run(program, [{"x": samples[0][0], "gate": samples[0][1], "scale": 3.0}])
    with pytest.raises(qdq.Error, match="takes the tensors x, gate, but the sample holds x"):
        qdq.run(program, [{"x": samples[0][0]}])


def test_one_tensor_for_two_arguments_does_not_tie_them():
    model, (x, gate) = Gated(), pairs(1)[0]
    np.testing.assert_allclose(qdq.run(model, [(x, x), (x, gate)])["result0"][1], expected(model, x, gate), atol=1e-5)


def test_module_names_reach_patterns_and_recipes():
    model, samples = Gated(), pairs()
    kept = qdq.quantize(model, samples, keep_float="second")
    ruled = qdq.quantize(model, samples, recipe={"rule": [{"match": "second", "scheme": "float"}]})
    for result in (kept, ruled):
        assert [layer.scheme for layer in result.layers] == ["w8a8", "float"]


def test_bf16():
    model, samples = Gated().bfloat16(), [(x.bfloat16(), gate.bfloat16()) for x, gate in pairs()]
    got = qdq.run(qdq.quantize(model, samples), samples[:1])["result0"][0]
    assert decibels(expected(model, *samples[0]), got) > 25


SIZES = {"vocab_size": 50, "hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 64}
TRANSFORMERS = {
    "bert": lambda: transformers.BertModel(transformers.BertConfig(**SIZES)),
    "llama": lambda: transformers.LlamaForCausalLM(transformers.LlamaConfig(**SIZES)),
}


def tokens(length):
    mask = (torch.arange(length) < length - 1).long()[None]
    return transformers.BatchEncoding({"attention_mask": mask, "input_ids": torch.randint(3, 50, (1, length))})


@pytest.mark.parametrize("name", TRANSFORMERS)
def test_a_transformer_takes_any_length(name):
    model, unseen = TRANSFORMERS[name](), tokens(13)
    quantized = qdq.quantize(model, map(tokens, [4, 9, 16, 7, 12, 16]))
    got = qdq.to_jax(quantized).call(unseen["input_ids"].numpy(), unseen["attention_mask"].numpy())
    assert decibels(expected(model, **unseen), got[0] if isinstance(got, tuple) else got) > 25
    assert all(layer.scheme != "float" for layer in quantized.layers)
    assert qdq.report(model, quantized, [unseen]).layers


def test_labels_do_not_make_a_loss_of_the_first_result():
    model, sample = TRANSFORMERS["llama"](), tokens(4)
    results = qdq.run(model, [{**sample, "labels": sample["input_ids"]}])
    np.testing.assert_allclose(results["result0"][0], expected(model, **sample), atol=1e-5)


class Loose(nn.Module):
    def forward(self, x, **kwargs):
        return x + kwargs.get("shift", 0)


def test_keywords_that_a_model_reads_are_arguments_and_others_are_not():
    samples = [{"x": torch.ones(n), "unread": torch.ones(n), "shift": torch.arange(n)} for n in (3, 5)]
    model = Loose()
    with pytest.warns(qdq.QdqWarning, match="no dot"):
        quantized = qdq.quantize(model, samples)
    assert qdq.to_jax(quantized).call(np.ones(2, np.float32), np.arange(2, dtype=np.int32)).tolist() == [1, 2]
    assert "forward" not in vars(model)


def test_a_model_is_traced_once_with_all_its_keywords():
    class Counting(nn.Module):
        def forward(self, x, **kwargs):
            calls.append(list(kwargs))
            return x * (len(kwargs["past"]) if "past" in kwargs else 1)

    calls = []
    results = qdq.run(Counting(), [{"x": torch.ones(2), "past": torch.ones(3)}])
    assert results["result0"].tolist() == [[3, 3]] and calls == [["past"]]


def test_a_model_with_unread_keywords_takes_the_dynamic_axes_of_another_program():
    samples = [{"x": torch.ones(n), "unread": torch.ones(n), "shift": torch.ones(n)} for n in (3, 5)]
    like = load_with_samples(Loose(), samples)[0].module
    assert load_with_samples(Loose(), samples[:1], like)[0].module.main.signature == like.main.signature


def test_the_last_batch_of_a_loader_may_be_smaller():
    model, rows = nn.Sequential(nn.Linear(8, 8), nn.ReLU(), nn.Linear(8, 4)), torch.randn(33, 8)
    quantized = qdq.quantize(model, DataLoader(rows, 16))
    assert decibels(expected(model, rows[:5]), qdq.run(quantized, [rows[:5]], backend="xla")["result0"][0]) > 25


class Counting(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("calls", torch.zeros(1))

    def forward(self, x):
        self.calls += 1
        return x * self.calls


class Calling(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


X = torch.ones(2, 2)
FAULTS = {
    "give samples": lambda: qdq.lower(Gated()),
    "wrap it in a DataLoader": lambda: qdq.run(nn.ReLU(), TensorDataset(X)),
    "names of layers, and not a Linear": lambda: qdq.quantize(nn.Linear(2, 2), X, keep_float=nn.Linear(2, 2)),
    "name it .mlir": lambda: qdq.quantize(nn.Linear(2, 2), X).save("absent/model.pt2"),
    "takes no TorchScript": lambda: qdq.run(torch.jit.script(nn.ReLU()), X),
    "may be one call or several": lambda: qdq.quantize(Gated(), pairs(1)[0]),
    "training mode; call eval": lambda: qdq.lower(torch.export.export(nn.Dropout(), (X,))),
    "changes its buffer 'calls'": lambda: qdq.run(Counting(), X),
    "torch.export cannot export Calling": lambda: qdq.run(Calling(lambda x: x if x.sum() > 0 else -x), X),
    r"torch-mlir cannot convert .* in 0, .*test_models.py:\d+": lambda: qdq.run(
        nn.Sequential(Calling(torch.lgamma)), X
    ),
}


@pytest.mark.filterwarnings("ignore:`torch.jit")
@pytest.mark.parametrize("message", FAULTS)
def test_what_cannot_be_converted_says_why(message, capfd):
    with pytest.raises(qdq.Error, match=message):
        FAULTS[message]()
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("test", "sizes", "message"),
    [
        (lambda size: size > 4, (3, 2), "at most 4"),
        (lambda size: size > 4, (6, 7), "at least 5"),
        (lambda size: size % 2, (4, 6), "size % 2 == 0"),
    ],
)
def test_a_branch_on_a_size_holds_only_for_its_sizes(test, sizes, message):
    model = nn.Sequential(nn.Linear(8, 8), Calling(lambda x: 2 * x if test(x.shape[0]) else x))
    samples = [torch.randn(size, 8) for size in sizes]
    quantized = qdq.quantize(model, samples)
    assert decibels(expected(model, samples[1]), qdq.to_jax(quantized).call(samples[1].numpy())) > 25
    for backend in ("numpy", "xla"):
        with pytest.raises(qdq.Error, match=f"axis 0 of input has size .* {message}"):
            qdq.run(str(quantized), [torch.ones(9 - sizes[0], 8)], backend=backend)


@dataclasses.dataclass
class Scores:
    loss: torch.Tensor | None
    logits: torch.Tensor


class Masked(nn.Module):
    def forward(self, x, mask=None, gain=1):
        return Scores(None, gain * (x if mask is None else x * mask))


def test_a_sample_may_not_give_what_the_export_left_out():
    results = qdq.run(Masked(), [{"x": X, "labels": X}, {"x": X, "mask": None, "gain": 1}])
    assert {name: array.tolist() for name, array in results.items()} == {"result0": [X.tolist()] * 2}
    with pytest.raises(qdq.Error, match="exported with gain=1"):
        qdq.run(Masked(), [{"x": X}, {"x": X, "gain": 3}])
    with pytest.raises(qdq.Error, match="exported with mask=None"):
        qdq.run(load_with_samples(Masked(), [X])[0], [{"x": X, "mask": X}])


def test_keywords_of_an_export_have_no_order():
    model, (x, gate) = Gated(), pairs(1)[0]
    with pytest.raises(qdq.Error, match="exported as keywords"):
        qdq.run(torch.export.export(model, (), {"gate": gate, "x": x}), [(x, gate)])


class Merging(nn.Linear):
    def train(self, mode=True):
        if mode != self.training:
            self.bias.data += -1 if mode else 1
        return super().train(mode)


def test_eval_is_called_and_undone():
    model = Merging(2, 2)
    before = model(X)
    np.testing.assert_allclose(qdq.run(model, X)["result0"][0], expected(model, X), atol=1e-5)
    torch.testing.assert_close(model(X), before)


def test_the_commands_take_a_pt2_file(command, tmp_path):
    model, samples, path = Gated(), pairs(), tmp_path / "model.pt2"
    torch.export.save(torch.export.export(model, samples[0]), path)
    np.savez(tmp_path / "samples.npz", gate=[gate for _, gate in samples], x=[x for x, _ in samples])
    inputs, quantized, results = (tmp_path / name for name in ("samples.npz", "quantized.mlir", "results.npz"))
    assert command("qdq", "quantize", path, "--calibration", inputs, "-o", quantized).status == 0
    assert command("qdq", "run", quantized, "--input", inputs, "-o", results).status == 0
    assert decibels(expected(model, *samples[0]), np.load(results)["result0"][0]) > 25
    assert "first.weight" in command("qdq", "report", path, quantized, "--input", inputs).out
    assert "stablehlo.dot_general" in command("qdq-opt", path).out

    path.write_bytes(path.read_bytes()[:1000])
    assert "model.pt2': it is cut short" in command("qdq", "lower", path).err
    inputs.rename(path)
    assert "cannot read" in command("qdq", "lower", path).err


@pytest.mark.parametrize("test", [lambda size: size > 1, lambda size: size != 1])
def test_a_branch_for_a_size_of_one_stops_the_program(test):
    model = nn.Sequential(Calling(lambda x: x - x.mean(0) if test(x.shape[0]) else x), nn.Linear(8, 8))
    quantized = qdq.quantize(model, [torch.randn(size, 8) for size in (8, 3)])
    with pytest.raises(qdq.Error, match=r"has size 1, but the export holds only for at least 2"):
        qdq.run(quantized, [torch.ones(1, 8)])


def test_one_row_of_a_model_with_a_dynamic_batch_and_a_group_norm():
    model = nn.Sequential(nn.Conv2d(3, 8, 3), nn.GroupNorm(2, 8))
    nn.init.normal_(model[1].weight), nn.init.normal_(model[1].bias)
    quantized, image = qdq.quantize(model, [torch.randn(size, 3, 8, 8) for size in (4, 2)]), torch.randn(1, 3, 8, 8)
    assert decibels(expected(model, image), qdq.run(quantized, [image])["result0"][0]) > 25
    assert qdq.report(model, quantized, [image]).layers


def test_a_loaders_labels_do_not_make_a_loss():
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8], depths=[1], layer_type="basic")
    model, images = transformers.ResNetForImageClassification(config), torch.randn(4, 3, 16, 16)
    results = qdq.run(model, DataLoader(TensorDataset(images, torch.arange(4) % 2), 4))
    np.testing.assert_allclose(results["result0"][0], expected(model, images), atol=1e-4)


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        (DataLoader(TensorDataset(X, X), 2), "the loader also gives forward its optional 'mask'"),
        ([{"x": X, "padding_mask": X}], "'padding_mask' is left out.*mask"),
    ],
)
def test_what_may_be_a_label_or_an_argument_gets_a_warning(samples, message):
    with pytest.warns(qdq.QdqWarning, match=message):
        qdq.run(Masked(), samples)


class Hashed(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.head = nn.Embedding(97, 16), nn.Linear(16, 8)

    def forward(self, ids, gate):
        scores = self.head(self.table(ids % 97)) * gate
        return scores, ids + 1


def test_to_torch_takes_and_gives_tensors(tmp_path):
    model, samples = Hashed(), [(torch.randint(2**40, (size,)), torch.rand(size, 1)) for size in (64, 32, 5)]
    quantized, (ids, gate) = qdq.quantize(model, samples[:2]), samples[2]
    quantized.save(tmp_path / "model.mlir")
    for fast in (qdq.to_torch(quantized), qdq.to_torch(tmp_path / "model.mlir")):
        for scores, following in (fast(ids, gate), fast(gate=gate, ids=ids), fast(ids, gate=gate)):
            assert decibels(expected(model, ids, gate), scores.numpy()) > 25 and torch.equal(following, ids + 1)
        with pytest.raises(qdq.Error, match="takes 2 arguments by position, and was given 3"):
            fast(ids, gate, gate)
        with pytest.raises(qdq.Error, match="no argument 'mask'; choose from gate, ids"):
            fast(ids, gate, mask=gate)
        with pytest.raises(qdq.Error, match="'ids' is given twice"):
            copy.deepcopy(fast)(ids, gate, ids=ids)


def test_to_torch_counts_the_parameters_that_the_samples_skipped():
    class Skipping(nn.Linear):
        def forward(self, x, mask=None, shift=None, **others):
            return super().forward(x + shift)

    model, (x, shift) = Skipping(8, 8), pairs(1)[0]
    fast = qdq.to_torch(qdq.quantize(model, [{"x": x, "shift": shift, "unread": x}]))
    assert decibels(expected(model, x, None, shift), fast(x, None, shift, unread=x).numpy()) > 25
    with pytest.raises(qdq.Error, match="exported with mask=None"):
        fast(x, shift, shift)


def test_trying_a_size_of_one_leaves_the_module_as_it_is_and_minds_only_values():
    class Keeping(nn.Linear):
        def forward(self, x):
            sizes.append(x.shape[0])
            self.rows = sizes[-1] if isinstance(sizes[-1], int) else None
            return super().forward(x).squeeze()

    sizes, model, samples = [], Keeping(8, 1), [torch.randn(size, 8) for size in (4, 4, 1)]
    assert qdq.quantize(model, samples).sqnr > 25
    assert 1 in sizes and getattr(model, "rows", None) is None


def test_to_torch_keeps_bf16():
    model, samples = Gated().bfloat16(), [(x.bfloat16(), gate.bfloat16()) for x, gate in pairs()]
    got = qdq.to_torch(qdq.quantize(model, samples))(*samples[0])
    assert got.dtype is torch.bfloat16 and decibels(expected(model, *samples[0]), got.float().numpy()) > 25
