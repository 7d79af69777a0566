"""The smallest real parts of a conversation, converted once and kept in the user's cache."""

import json
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import platformdirs
from huggingface_hub import snapshot_download

from mien.files import replacing
from programs import find_program

CACHE = platformdirs.user_cache_path("mien-tests")


def _download(repository: str) -> Path:
    return Path(snapshot_download(repository, allow_patterns=["*.json", "*.safetensors", "*.txt"]))


def whisper_tiny() -> Path:
    folder = CACHE / "whisper-tiny"
    if not (folder / "tokenizer.json").exists():
        from ctranslate2.converters import TransformersConverter

        source = _download("openai/whisper-tiny")
        TransformersConverter(str(source)).convert(str(folder), quantization="int8", force=True)
        shutil.copy(source / "tokenizer.json", folder)
    return folder


def smollm() -> Path:
    """Return SmolLM2-135M-Instruct as an 8-bit GGUF."""
    path = CACHE / "smollm2-135m-instruct.gguf"
    if path.exists():
        return path
    import gguf
    from safetensors.torch import load_file

    source = _download("HuggingFaceTB/SmolLM2-135M-Instruct")
    config = json.loads((source / "config.json").read_bytes())
    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    with replacing(path) as scratch:
        writer = gguf.GGUFWriter(scratch, "llama")
        writer.add_context_length(config["max_position_embeddings"])
        writer.add_embedding_length(config["hidden_size"])
        writer.add_feed_forward_length(config["intermediate_size"])
        writer.add_block_count(config["num_hidden_layers"])
        writer.add_head_count(heads["q_proj"])
        writer.add_head_count_kv(heads["k_proj"])
        writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
        writer.add_rope_freq_base(config["rope_theta"])
        vocabulary, special = tokenizer["model"]["vocab"], {token["content"] for token in tokenizer["added_tokens"]}
        tokens = sorted(vocabulary, key=vocabulary.get)
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre("smollm")
        writer.add_token_list(tokens)
        writer.add_token_types([gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens])
        gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer)
        names, q8 = (
            gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"]),
            gguf.GGMLQuantizationType.Q8_0,
        )
        for name, tensor in load_file(source / "model.safetensors").items():
            weights, theirs = tensor.float().numpy(), str(names.get_name(name, try_suffixes=[".weight"]))
            if count := heads.get(name.split(".")[-2]):  # llama.cpp rotates neighbouring rows, not a head's halves
                weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
            if weights.ndim == 2:
                writer.add_tensor(theirs, gguf.quantize(weights, q8), raw_dtype=q8)
            else:
                writer.add_tensor(theirs, weights)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
    return path


@contextmanager
def llama_server() -> Iterator[str]:
    """Yield the address of SmolLM2 on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [
        find_program("llama-server") or "llama-server",
        "-m",
        str(smollm()),
        "--port",
        str(port),
        *["-t", "1", "-c", "2048", "-np", "1", "--temp", "0", "-n", "20"],
    ]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with suppress(httpx.TransportError):
                    if httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success:
                        break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()
