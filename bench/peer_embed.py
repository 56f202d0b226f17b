"""The embedding peer: transformers on PyTorch, in batches of four. As a script, it prints its seconds on a folder."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from transformers import AutoImageProcessor, AutoModel

CHECKPOINTS = {
    "siglip2-base": "google/siglip2-base-patch16-224",
    "dinov2-small": "facebook/dinov2-small",
    "dinov2-base": "facebook/dinov2-base",
    "vit-base": "google/vit-base-patch16-224",
    "swin-base": "microsoft/swin-base-patch4-window7-224",
    "resnet-50": "microsoft/resnet-50",
}


class Backbone:
    def __init__(self, name: str) -> None:
        self.processor = AutoImageProcessor.from_pretrained(CHECKPOINTS[name])
        model = AutoModel.from_pretrained(CHECKPOINTS[name]).eval()
        self.model = getattr(model, "vision_model", model)
        self.pooled = name.startswith(("siglip", "swin", "resnet"))

    def _pixels(self, path: Path) -> Any:
        return self.processor(Image.open(path).convert("RGB"), return_tensors="pt").pixel_values

    def embed(self, paths: list[Path]) -> Any:
        rows = []
        with torch.inference_mode(), ThreadPoolExecutor(torch.get_num_threads()) as pool:
            for first in range(0, len(paths), 4):
                output = self.model(torch.cat(list(pool.map(self._pixels, paths[first : first + 4]))))
                rows.append(output.pooler_output.flatten(1) if self.pooled else output.last_hidden_state[:, 0].clone())
        return torch.cat(rows).numpy()


if __name__ == "__main__":
    torch.set_num_threads(int(sys.argv[3]))
    backbone, images = Backbone(sys.argv[1]), sorted(Path(sys.argv[2]).iterdir())
    backbone.embed(images[:4])
    start = time.perf_counter()
    backbone.embed(images)
    print(time.perf_counter() - start)
