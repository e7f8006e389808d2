"""A vision-language model of transformers, to read an instruction and to score frames against it."""

import torch
from PIL import Image, ImageOps
from transformers import AutoModelForImageTextToText, AutoProcessor, BatchFeature

from wildvidfit.analysis.keyframes.anchors import Target
from wildvidfit.arrays import Pixels
from wildvidfit.errors import WildVidFitError
from wildvidfit.hub import fetch

SIDE = 448  # of a frame as the model sees it


class Reader:
    def __init__(self, name: str, device: torch.device | None) -> None:
        try:
            self._model = fetch(AutoModelForImageTextToText.from_pretrained, name, use_safetensors=True).to(device)
            self._processor = fetch(AutoProcessor.from_pretrained, name)
            self._prompt("Hello")
        except (ValueError, ImportError) as error:
            cause = str(error).strip().splitlines()[0]
            raise WildVidFitError(f"keyframes.model: '{name}' is no vision-language chat model: {cause}") from error

    def _prompt(self, text: str, *pictures: Image.Image) -> BatchFeature:
        content = [*({"type": "image", "image": picture} for picture in pictures), {"type": "text", "text": text}]
        return self._processor.apply_chat_template(
            [{"role": "user", "content": content}],
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
        ).to(self._model.device, self._model.dtype)

    @torch.no_grad()
    def reworded(self, request: str) -> str:
        """The request in the words that `parse_instruction` knows."""
        prompt = self._prompt(
            f'A model who shows clothes is asked: "{request}". Which of these does that ask for: {", ".join(Target)}? '
            "Answer with only those that apply, or with: none."
        )
        reply = self._model.generate(**prompt, max_new_tokens=32, do_sample=False)
        return self._processor.decode(reply[0, prompt["input_ids"].shape[1] :], skip_special_tokens=True)

    @torch.no_grad()
    def score(self, image: Pixels, instruction: str) -> float:
        """S_ins: the chance that the model says yes rather than no."""
        question = f'Does the person clearly show any part of this: "{instruction}"? Answer Yes or No.'
        prompt = self._prompt(question, ImageOps.contain(Image.fromarray(image), (SIDE, SIDE)))
        logits = self._model(**prompt).logits[0, -1].float()
        # Chat templates differ in whether a space comes before the answer.
        yes, no = (
            logits[[self._first_token(word), self._first_token(f" {word}")]].logsumexp(0) for word in ("Yes", "No")
        )
        return float(torch.sigmoid(yes - no))

    def _first_token(self, word: str) -> int:
        return self._processor.tokenizer.encode(word, add_special_tokens=False)[0]
