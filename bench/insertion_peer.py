"""The Insertion Process in eager PyTorch: Segue's networks, objective and sampler.

Batches are padded to their longest sequence. The host knows every length, so it waits for the
device only to learn which samples have stopped.
"""

import importlib
import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

torch: Any = importlib.import_module("torch")
functional = torch.nn.functional

Tensor = Any
Config = dict[str, Any]  # as `segue insert train --json` reports it under "model"
Weights = dict[str, Tensor]
Counts = NDArray[np.int64]

EMBEDDING_GAIN, SCORE_GAIN, MARKS = 8, 4, 16
EPSILON, ROTARY_BASE = 1e-5, 10_000
RULED_OUT = -1e4  # finite, so that no gradient is NaN
MASK_ALIGNMENT = 16  # attention would otherwise copy the mask in every layer


def load_model(path: Path) -> tuple[Config, Weights, dict[str, str]]:
    """The config, weights and notes of Segue's safetensors file."""
    data = path.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(data[8:start])
    notes = header.pop("__metadata__")
    weights = {}
    for name, entry in header.items():
        begin, end = entry["data_offsets"]
        values = np.frombuffer(data[start + begin : start + end], "<f4")
        weights[name] = torch.tensor(values).view(entry["shape"])
    config: Config = {
        key: int(notes[f"insertion.{key}"]) for key in ("vocabulary", "max_length", "max_prompt")
    }
    config["order"] = ("learned", "uniform", "left-to-right")[int(notes["insertion.order"])]
    config["stop"] = ("policy", "classifier")[int(notes["insertion.stop"])]
    for name in ("decoder", "posterior"):
        config[name] = {key: int(notes[f"insertion.{name}.{key}"]) for key in ("layers", "heads")}
    return config, weights, notes


def random_weights(config: Config) -> Weights:
    """For a learned order that stops by policy."""
    vocabulary, decoded = config["vocabulary"], config["decoder"]["width"]
    shapes: dict[str, tuple[int, ...]] = {
        "decoder.location.weight": (decoded, 1),
        "decoder.content.weight": (decoded, vocabulary),
        "decoder.content.bias": (vocabulary,),
        "posterior.score.weight": (config["posterior"]["width"], 1),
    }
    for name in ("decoder", "posterior"):
        width, hidden = config[name]["width"], config[name]["hidden"]
        shapes[f"{name}.tokens"] = (vocabulary + 2, width)
        shapes[f"{name}.places"] = (config["max_prompt"] + config["max_length"] + 2, width)
        shapes[f"{name}.neighbours"] = (3, width, width)
        shapes[f"{name}.marks"] = (vocabulary + 2, MARKS)
        shapes[f"{name}.tallies.weight"] = (2 * MARKS, width)
        shapes[f"{name}.tallies.bias"] = (width,)
        shapes[f"{name}.norm.scale"] = (width,)
        for layer in (f"{name}.layers.{index}" for index in range(config[name]["layers"])):
            shapes[f"{layer}.mix_norm.scale"] = shapes[f"{layer}.mlp_norm.scale"] = (width,)
            shapes[f"{layer}.mix.qkv.weight"] = (width, 3 * width)
            shapes[f"{layer}.mix.out.weight"] = (width, width)
            shapes[f"{layer}.mlp.up.weight"] = (width, 2 * hidden)
            shapes[f"{layer}.mlp.down.weight"] = (hidden, width)
    return {
        name: torch.ones(shape) if name.endswith("scale") else 0.02 * torch.randn(shape)
        for name, shape in shapes.items()
    }


@dataclass
class Rows:
    """Sequences of tokens, [R,L], with their lengths both on the device and on the host."""

    tokens: Tensor
    lengths: Tensor
    counts: Counts

    @staticmethod
    def of(sequences: list[list[int]], device: Any) -> "Rows":
        counts = np.array([len(sequence) for sequence in sequences])
        tokens = np.zeros((len(sequences), max(counts.max(), 1)), np.int64)
        for row, sequence in zip(tokens, sequences, strict=True):
            row[: len(sequence)] = sequence
        return Rows(send(tokens, device), send(counts, device), counts)

    def take(self, indices: Counts) -> "Rows":
        counts, sent = self.counts[indices], send(indices, self.tokens.device)
        return Rows(self.tokens[sent, : max(counts.max(), 1)], self.lengths[sent], counts)


def send(array: Counts, device: Any) -> Tensor:
    """Without waiting for the device."""
    tensor = torch.from_numpy(array)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor


def gumbel_like(x: Tensor) -> Tensor:
    return -torch.empty_like(x).exponential_().clamp_(min=1e-20).log_()


class Model:
    """Weights of any float type, whose products are of type `dtype`."""

    def __init__(self, config: Config, weights: Weights, dtype: Any) -> None:
        self.config, self.weights, self.dtype = config, weights, dtype
        self.device = weights["decoder.tokens"].device
        self._columns = torch.arange(len(weights["decoder.places"]), device=self.device)
        self._turns = {
            name: self._make_turns(weights[f"{name}.tokens"].shape[1] // config[name]["heads"])
            for name in ("decoder", "posterior")
            if f"{name}.tokens" in weights
        }

    def _make_turns(self, head_width: int) -> tuple[Tensor, Tensor]:
        rates = ROTARY_BASE ** (-torch.arange(0, head_width, 2, device=self.device) / head_width)
        angles = self._columns[:, None, None] * rates
        cosines, sines = angles.cos().to(self.dtype), angles.sin().to(self.dtype)
        return torch.cat([cosines, cosines], -1), torch.cat([-sines, sines], -1)

    def _norm(self, name: str, x: Tensor) -> Tensor:
        return functional.rms_norm(x, x.shape[-1:], self.weights[f"{name}.scale"], EPSILON)

    def _dense(self, name: str, x: Tensor) -> Tensor:
        product = x @ self.weights[f"{name}.weight"]
        bias = self.weights.get(f"{name}.bias")
        return product if bias is None else product + bias

    def _embed(self, name: str, prompts: Rows, rows: Rows, width: int) -> tuple[Tensor, Tensor]:
        """The first block's input, and which of it is not padding."""
        begin, columns = self.config["vocabulary"], self._columns[:width]
        numbers, lengths = columns - prompts.lengths[:, None] - 1, rows.lengths[:, None]
        table = torch.cat([prompts.tokens, rows.tokens], 1)
        entries = torch.where(numbers < 0, columns, numbers + prompts.tokens.shape[1])
        ids = table.gather(1, entries.clamp(max=table.shape[1] - 1))
        ids = ids.masked_fill(numbers == -1, begin).masked_fill(numbers >= lengths, begin + 1)
        places = torch.where(numbers < 0, columns, lengths + self.config["max_prompt"] + 1)
        x = functional.embedding(ids, self.weights[f"{name}.tokens"])
        x = x + functional.embedding(places, self.weights[f"{name}.places"])
        live = numbers <= lengths
        gain = EMBEDDING_GAIN * live[..., None]
        x, marks = x * gain, functional.embedding(ids, self.weights[f"{name}.marks"]) * gain
        before = marks.cumsum(1)
        tallies = torch.cat([before, before[:, -1:] - before + marks], -1)
        edged = functional.pad(x, (0, 0, 1, 1))
        taps = torch.cat([edged[:, :-2], x, edged[:, 2:]], -1)
        x = x + taps @ self.weights[f"{name}.neighbours"].flatten(0, 1)
        return x + self._dense(f"{name}.tallies", tallies).tanh(), live

    def states(self, name: str, prompts: Rows, rows: Rows) -> Tensor:
        """[R, L + 2, W]: of the begin token, the tokens and the end token, then padding."""
        totals = prompts.counts + rows.counts + 2
        width, heads, mask = int(totals.max()), self.config[name]["heads"], None
        x, live = self._embed(name, prompts, rows, width)
        if totals.min() < width:
            live = functional.pad(live, (0, -width % MASK_ALIGNMENT))
            mask = torch.where(live, 0, -math.inf).to(self.dtype)[:, None, None, :width]
        cosines, sines = (table[:width] for table in self._turns[name])
        for layer in (f"{name}.layers.{index}" for index in range(self.config[name]["layers"])):
            qkv = self._dense(f"{layer}.mix.qkv", self._norm(f"{layer}.mix_norm", x))
            qk, v = qkv.unflatten(-1, (3 * heads, -1)).split([2 * heads, heads], 2)
            qk = torch.addcmul(qk * cosines, qk.roll(qk.shape[-1] // 2, -1), sines)
            q, k = qk.to(self.dtype).transpose(1, 2).chunk(2, 1)
            mixed = functional.scaled_dot_product_attention(q, k, v.transpose(1, 2), mask)
            x = x + self._dense(f"{layer}.mix.out", mixed.transpose(1, 2).flatten(2))
            up = self._dense(f"{layer}.mlp.up", self._norm(f"{layer}.mlp_norm", x))
            gate, value = up.chunk(2, -1)
            x = x + self._dense(f"{layer}.mlp.down", functional.silu(gate) * value)
        if prompts.counts.any():
            columns = prompts.lengths[:, None] + self._columns[: rows.counts.max() + 2]
            x = x.gather(1, columns.clamp(max=width - 1)[..., None].expand(-1, -1, x.shape[2]))
        return self._norm(f"{name}.norm", x)

    def _moves(self, states: Tensor, lengths: Tensor) -> Tensor:
        """Log-probabilities, [R, L + 2]: of each slot, and then of stopping."""
        last, columns = lengths[:, None], self._columns[: states.shape[1]]
        logits = self._dense("decoder.location", states)[..., 0].float()
        if self.config["stop"] == "policy":
            return logits.masked_fill(columns > last + 1, RULED_OUT).log_softmax(1)
        slots = logits.masked_fill(columns > last, RULED_OUT).log_softmax(1)
        tokens = self._dense("decoder.content", states[range(len(states)), lengths]).log_softmax(1)
        stops = slots.gather(1, last) + tokens[:, -1:]
        slots = slots.scatter_add(1, last, tokens[:, :-1].logsumexp(1, keepdim=True))
        return slots.scatter(1, last + 1, stops)

    def _contents(self, states: Tensor) -> Tensor:
        return self._dense("decoder.content", states)[..., : self.config["vocabulary"]].float()

    def log_next(
        self, prompts: Rows, targets: Rows, placed: Tensor, steps: Counts
    ) -> tuple[Tensor, Tensor]:
        """After the `placed` positions: log p of inserting each other one, and of stopping."""
        kept = (~placed).byte().argsort(dim=1, stable=True)
        partial = Rows(targets.tokens.gather(1, kept), placed.sum(1), steps)
        states = self.states("decoder", prompts, partial)
        moves, slots = self._moves(states, partial.lengths), placed.cumsum(1)
        contents = self._contents(states).log_softmax(-1).flatten(1)
        tokens = contents.gather(1, slots * self.config["vocabulary"] + targets.tokens)
        return moves.gather(1, slots) + tokens, moves.gather(1, partial.lengths[:, None] + 1)[:, 0]

    def order_scores(self, prompts: Rows, targets: Rows) -> Tensor:
        """The posterior's, [B,L], for a learned order."""
        states = self.states("posterior", prompts, targets)[:, 1 : 1 + targets.tokens.shape[1]]
        return SCORE_GAIN * self._dense("posterior.score", states)[..., 0].float()

    def draw_terms(
        self, prompts: Rows, targets: Rows, scores: Tensor, steps: Counts
    ) -> tuple[Tensor, Tensor]:
        """(length + 1) F and log q(prefix), for a prefix of `steps` that is drawn for each row."""
        columns, sent = self._columns[: scores.shape[1]], send(steps, self.device)
        exists, taken = columns < targets.lengths[:, None], columns < sent[:, None]
        scores = scores.masked_fill(~exists, RULED_OUT)
        order = (scores.detach() + gumbel_like(scores)).argsort(dim=1, descending=True)
        ranked = scores.gather(1, order)
        log_prefix = ((ranked - ranked.flip(1).logcumsumexp(1).flip(1)) * taken).sum(1)
        placed = torch.zeros_like(taken).scatter(1, order, taken)
        inserts, stops = self.log_next(prompts, targets, placed, steps)
        log_q = scores.masked_fill(placed, RULED_OUT).log_softmax(1)
        mean = (log_q.exp() * (inserts - log_q)).sum(1)
        return (targets.lengths + 1) * torch.where(sent < targets.lengths, mean, stops), log_prefix

    def exact_score(self, prompt: list[int], target: list[int]) -> float:
        """log p(target | prompt), summed over all orders by way of the subsets of positions."""
        subsets, each = np.arange(2 ** len(target)), np.zeros(2 ** len(target), np.int64)
        prompts, targets = (Rows.of([ids], self.device).take(each) for ids in (prompt, target))
        bits = subsets[:, None] >> np.arange(targets.tokens.shape[1]) & 1
        terms = self.log_next(prompts, targets, send(bits, self.device).bool(), bits.sum(1))
        inserts, stops = (term.double().cpu().numpy() for term in terms)
        totals = np.zeros(len(subsets))
        for subset in subsets[1:]:
            latest = np.flatnonzero(bits[subset])
            before = subset - (1 << latest)
            totals[subset] = np.logaddexp.reduce(totals[before] + inserts[before, latest])
        return float(totals[-1] + stops[-1])

    def sample(
        self, prompts: Rows, least: int, most: int, greedy: bool = False
    ) -> dict[int, Counts]:
        """Each prompt's sample, by its number. Finished samples leave the batch."""

        def choose(logits: Tensor) -> Tensor:
            return (logits if greedy else logits + gumbel_like(logits)).argmax(1, keepdim=True)

        samples: dict[int, Counts] = {}
        numbers: Counts = np.arange(len(prompts.counts))
        tokens = torch.zeros((len(numbers), most), dtype=torch.long, device=self.device)
        columns = self._columns[:most]
        for length in range(most + 1):
            lengths = torch.full_like(prompts.lengths, length)
            rows = Rows(tokens, lengths, np.full(len(numbers), length))
            states = self.states("decoder", prompts, rows)
            slots = choose(self._moves(states, lengths)[:, : length + 1 + (length >= least)])
            chosen = states.gather(1, slots[..., None].expand(-1, -1, states.shape[2]))[:, 0]
            grown = tokens.gather(1, columns - (columns > slots).long())
            grown = torch.where(columns == slots, choose(self._contents(chosen)), grown)
            if length >= least:
                ended = (slots[:, 0] > length).cpu().numpy() | (length == most)
                done = tokens[send(np.flatnonzero(ended), self.device), :length].cpu().numpy()
                samples.update(zip(numbers[ended].tolist(), done, strict=True))
                if ended.all():
                    break
                going = np.flatnonzero(~ended)
                numbers, prompts = numbers[going], prompts.take(going)
                grown = grown[send(going, self.device)]
            tokens = grown
        return samples


class Trainer:
    """RLOO with clipping and fused AdamW, under autocast, on data that stays on the device."""

    def __init__(self, model: Model, prompts: Rows, targets: Rows, batch: int, draws: int) -> None:
        self._model, self._prompts, self._targets = model, prompts, targets
        self._batch, self._draws = batch, draws
        self._random = np.random.default_rng(0)
        self._weights = [weight.requires_grad_() for weight in model.weights.values()]
        self._optimizer = torch.optim.AdamW(self._weights, lr=1e-4, fused=True)
        self._scaler = torch.amp.GradScaler(
            model.device.type, init_scale=256, enabled=model.dtype == torch.float16
        )

    def _loss(self) -> Tensor:
        model, draws = self._model, self._draws
        chosen = self._random.integers(len(self._targets.counts), size=self._batch)
        prompts, targets = self._prompts.take(chosen), self._targets.take(chosen)
        scores = model.order_scores(prompts, targets)[:, None].expand(-1, draws, -1).flatten(0, 1)
        steps = self._random.integers(targets.counts + 1).repeat(draws)
        each = np.arange(self._batch).repeat(draws)
        terms = model.draw_terms(prompts.take(each), targets.take(each), scores, steps)
        elbo, log_prefix = (term.view(-1, draws) for term in terms)
        advantage = (elbo - elbo.mean(1, keepdim=True)).detach() * (draws / (draws - 1))
        return (elbo + log_prefix * advantage).mean() / -float(targets.counts.mean() + 1)

    def step(self) -> None:
        model, scaler = self._model, self._scaler
        with torch.autocast(model.device.type, model.dtype, enabled=model.dtype != torch.float32):
            loss = self._loss()
        scaler.scale(loss).backward()
        scaler.unscale_(self._optimizer)
        torch.nn.utils.clip_grad_norm_(self._weights, 1.0, foreach=True)
        scaler.step(self._optimizer)
        scaler.update()
        self._optimizer.zero_grad()
