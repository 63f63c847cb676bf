"""A small open language model with a LoRA adapter. It needs the `finetune` extra."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from secondear.audio.model_files import disable_hub_telemetry, fetch_model
from secondear.records.errors import InputError
from secondear.records.labels import Target
from secondear.records.progress import OnProgress, Progress
from secondear.scorers.small.chat_form import answer_of, answers_for, question_for
from secondear.scorers.small.features import Transcript
from secondear.stats.arrays import Floats

BASE_MODEL = "Qwen/Qwen3-0.6B"
ADAPTER = "adapter"
_RANK = 16
_LEARNING_RATE = 3e-4
_EXAMPLES_A_STEP = 4


def require_libraries() -> None:
    if not all(map(find_spec, ("torch", "transformers", "peft"))):
        raise InputError(
            'Fine-tuning is not installed. In a clone of secondear, run: pip install ".[finetune]"'
        )
    disable_hub_telemetry()


@dataclass(frozen=True, kw_only=True)
class Tuned:
    base_model: str
    adapter: Path
    target: Target

    @property
    def weights(self) -> Path:
        return self.adapter / "adapter_model.safetensors"

    def raw(self, transcripts: Sequence[Transcript]) -> Floats:
        """The log odds of the higher answer, or for a rating the expected one."""
        import torch

        model, tokenizer = _tuned(self.base_model, self.adapter, self.weights.stat().st_mtime_ns)
        answers = answers_for(self.target)
        tokens = [_token(tokenizer, answer) for answer in answers]
        with torch.inference_mode():
            logits = torch.cat([_logits(model, tokenizer, self.target, t)[:, tokens] for t in transcripts])
        if self.target.is_binary:
            return np.array((logits[:, 1] - logits[:, 0]).tolist())
        expected: Floats = np.array(logits.softmax(dim=1).tolist()) @ list(answers.values())
        return expected

    def telling_turn(self, turns: Transcript, sign: float) -> None:
        return None

    def save(self, folder: Path) -> None:
        shutil.copytree(self.adapter, folder / ADAPTER)

    def train(
        self,
        transcripts: Sequence[Transcript],
        values: Floats,
        epochs: int,
        seed: int,
        on_progress: OnProgress,
    ) -> None:
        import peft
        import torch

        torch.manual_seed(seed)
        base, tokenizer = _base(self.base_model)
        lora = peft.LoraConfig(
            r=_RANK, lora_alpha=2 * _RANK, target_modules="all-linear", task_type="CAUSAL_LM"
        )
        model = peft.get_peft_model(base, lora).train()
        random = np.random.default_rng(seed)
        order = np.concatenate([random.permutation(len(values)) for _ in range(epochs)])
        steps = np.array_split(order, max(1, len(order) // _EXAMPLES_A_STEP))
        optimiser = torch.optim.AdamW(
            [parameter for parameter in model.parameters() if parameter.requires_grad], _LEARNING_RATE
        )
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, len(steps))
        for number, step in enumerate(steps):
            on_progress(Progress("Fine-tuning", number, len(steps)))
            for index in step:
                wanted = _token(tokenizer, answer_of(self.target, values[index]))
                logits = _logits(model, tokenizer, self.target, transcripts[index])
                (-logits.log_softmax(dim=1)[0, wanted] / len(step)).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
        model.save_pretrained(self.adapter, safe_serialization=True, save_embedding_layers=False)


def _logits(model: Any, tokenizer: Any, target: Target, turns: Transcript) -> Any:
    inputs = tokenizer.apply_chat_template(
        question_for(target, turns),
        add_generation_prompt=True,
        enable_thinking=False,
        return_dict=True,
        return_tensors="pt",
    )
    return model(**inputs.to(model.device), logits_to_keep=1, use_cache=False).logits[:, -1].float()


def _token(tokenizer: Any, answer: str) -> int:
    return int(tokenizer.encode(answer, add_special_tokens=False)[0])


@lru_cache(maxsize=4)
def _tuned(base_model: str, adapter: Path, written_ns: int) -> tuple[Any, Any]:
    """`written_ns` keys the cache, as training again puts new weights at the same path."""
    import peft

    base, tokenizer = _base(base_model)
    return peft.PeftModel.from_pretrained(base, adapter).merge_and_unload().eval(), tokenizer


def _base(name: str) -> tuple[Any, Any]:
    """Loads a base model and its tokenizer. It asks the hub only for a model that is not here yet."""
    import torch
    import transformers

    def load(*, local_files_only: bool) -> tuple[Any, Any]:
        on_gpu = torch.cuda.is_available()
        model = transformers.AutoModelForCausalLM.from_pretrained(
            name,
            use_safetensors=True,
            dtype="auto" if on_gpu else torch.float32,
            local_files_only=local_files_only,
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, local_files_only=local_files_only)
        return model.to("cuda" if on_gpu else "cpu"), tokenizer

    transformers.logging.disable_progress_bar()
    return fetch_model(
        load,
        notice=f"Downloading {name} from huggingface.co, once. None of your data is sent.",
        failure=f"{name} could not be loaded",
        advice="give a hub name or a folder with --base-model",
        errors=(OSError, ValueError),
    )
