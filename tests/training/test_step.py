"""The model, its gradients, and the optimiser, against PyTorch's."""

from dataclasses import replace

import jax
import numpy as np
import pytest
from flax import nnx

from jaxdisc import InputError
from jaxdisc.models.network import named_parameters
from jaxdisc.training.ordering import step
from jaxdisc.training.ordering.micro_batches import lay_out
from tests.support.builders import LED, lacking, write_in_pytorch
from tests.support.compiling import compilations
from tests.support.ordering import in_pytorch, prepare, torch_outputs

pytestmark = pytest.mark.slow  # each compiles a step


def tensors(ordering_model, network):
    named = named_parameters(network, ordering_model.weight_names).items()
    return {tensor.names[0].format(n): np.array(value[...]) for tensor, own in named for n, value in enumerate(own)}


@pytest.mark.parametrize("kind", ["small", "real", "led"])
def test_logits_loss_and_gradients(small, tmp_path, kind):
    real = kind == "real"
    if kind == "led":
        small = write_in_pytorch(tmp_path / "led", small, "led", "AutoModelForSeq2SeqLM", **LED)
    try:
        ordering_model, _, network, examples = prepare("facebook/bart-base" if real else small)
    except InputError as error:
        lacking(str(error))
    network.logit_bias[...] = network.logit_bias[...].at[0, 5].set(3.0)
    model = in_pytorch(ordering_model, network, tmp_path)
    expected, logits = torch_outputs(model, examples)
    expected.backward()

    batch, tokens = lay_out([examples], (512, 72), 2), sum(len(example.labels) for example in examples)
    graph, weights, fixed = nnx.split(network, nnx.Param, ...)
    found = nnx.jit(lambda network: network(batch.source, batch.target))(network)
    np.testing.assert_allclose(found[:tokens], np.concatenate(logits), atol=5e-4 if real else 1e-5)
    total, gradients = jax.jit(jax.value_and_grad(step.loss), static_argnums=1)(weights, graph, fixed, batch)
    assert total / tokens == pytest.approx(expected.item(), rel=1e-5)
    ours = tensors(ordering_model, nnx.merge(graph, gradients, fixed))
    theirs = dict(model.base_model.named_parameters())
    theirs = {name: parameter for name, parameter in theirs.items() if parameter.grad is not None}
    assert ours.keys() == theirs.keys()
    for name, parameter in theirs.items():
        error = np.linalg.norm(ours[name] / tokens - parameter.grad.numpy())
        assert error <= 1e-3 * parameter.grad.norm() + 1e-5, name


def test_steps_are_those_of_adamw_with_clipping(small, tmp_path):
    ordering_model, _, network, examples = prepare(small)
    model, ours = in_pytorch(ordering_model, network, tmp_path), step.Trainer(network, 2, None)
    import torch

    optimiser = torch.optim.AdamW(model.parameters(), eps=1e-8, weight_decay=0)
    for rate in (3e-3, 2e-3, 1e-3):
        optimiser.zero_grad()
        optimiser.param_groups[0]["lr"], (loss, _) = rate, torch_outputs(model, examples)
        loss.backward()
        norm = torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        assert norm > 1 and np.array(ours.step(examples, rate)) == pytest.approx([loss.item(), norm.item()], rel=1e-4)
    theirs = model.model.state_dict()
    for name, value in tensors(ordering_model, ours.network).items():
        # A key's bias has no gradient but rounding noise, which Adam scales up.
        assert "k_proj.bias" in name or np.abs(value - theirs[name].numpy()).mean() < 1e-6, name


def figures(small, tokens=None, reseed=False, **options):
    _, _, network, examples = prepare(small, **{"dropout": True} | options)
    examples = [replace(example, seed=example.seed + reseed) for example in examples]
    trainer = step.Trainer(network, 2, tokens)
    return np.array([trainer.step(examples, 1e-3) for _ in range(2)])


def test_packing_accumulation_and_remat_change_nothing_but_dropout_does(small):
    plain = figures(small)
    np.testing.assert_allclose(figures(small, tokens=128), plain, rtol=1e-5)
    np.testing.assert_allclose(figures(small, remat=True), plain, rtol=1e-5)
    assert abs(figures(small, reseed=True) - plain).min() > 1e-4
    assert 1e-5 < abs(figures(small, precision="bfloat16") / plain - 1).max() < 0.02


def test_bfloat16_multiplies_in_bfloat16_in_both_directions(small):
    _, _, network, examples = prepare(small, precision="bfloat16")
    graph, weights, fixed = nnx.split(network, nnx.Param, ...)
    lowered = jax.jit(jax.grad(step.loss), static_argnums=1).lower(
        weights, graph, fixed, lay_out([examples], (512, 72), 2)
    )
    products = [line for line in lowered.as_text().splitlines() if "dot_general" in line]
    assert len(products) > 50 and all(line.count("xbf16>") == 2 for line in products)
    assert {leaf.dtype.name for leaf in jax.tree.leaves(weights)} == {"float32"}


def test_a_step_reuses_its_buffers_and_its_compiled_code(small):
    _, _, network, examples = prepare(small)
    trainer = step.Trainer(network, 2, None)
    with compilations() as at_first:
        trainer.step(examples, 1e-3)
    before = jax.tree.leaves((trainer._weights, trainer._optimiser_state))
    with compilations() as later:
        trainer.step(examples[::-1], 2e-3)
    assert all(leaf.is_deleted() for leaf in before) and not later
    assert at_first.count("jit(_encoder_layer)") <= 2  # forward and backward, whatever the depth


def test_the_update_holds_no_copy_of_the_gradients(small):
    weights = nnx.state(prepare(small)[2], nnx.Param)
    state = jax.eval_shape(step.OPTIMISER.init, weights)
    sums = step.Sums(np.float32(0), weights)
    needs = step._update.lower(sums, weights, state, np.float32(1e-3)).compile().memory_analysis()
    # With `optax.clip_by_global_norm` it needs as much as the weights have.
    assert needs.temp_size_in_bytes < 0.5 * sum(leaf.nbytes for leaf in jax.tree.leaves(weights))


def test_too_little_memory_names_the_flags(small, monkeypatch):
    with pytest.raises(InputError, match="--remat"), step.memory_errors_explained():
        jax.numpy.zeros(2**47).block_until_ready()
    _, _, network, examples = prepare(small)
    trainer, nearly_full = step.Trainer(network, 2, None), step.psutil.virtual_memory()._replace(available=1000)
    monkeypatch.setattr(step.psutil, "virtual_memory", lambda: nearly_full)
    monkeypatch.setattr(jax, "default_backend", lambda: "cpu")
    with pytest.raises(InputError, match=r"a micro-batch of 1 × \d+ tokens.*--remat.*--micro-batch-tokens"):
        trainer.step(examples, 1e-3)
