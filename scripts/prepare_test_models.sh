#!/usr/bin/env bash
# Fetches the programs and converts the small models that some tests run, once.
set -euo pipefail
models=${SECONDEAR_TEST_MODELS:-$HOME/.cache/secondear-test-models}
unset PYTHONDONTWRITEBYTECODE # else the tests spend a minute compiling torch
mkdir -p "$models"
cd "$(dirname "$0")/.."
make --silent .venv/.installed

if ! command -v llama-server >/dev/null && [ ! -x "$models/llama.cpp/bin/llama-server" ]; then
    command -v micromamba >/dev/null || { echo "Install llama-server or micromamba first." >&2; exit 1; }
    micromamba create --quiet --yes --prefix "$models/llama.cpp" --channel conda-forge 'llama.cpp=*=cpu*'
fi

# rclone is the S3 server of the tests. Debian's build is too old to serve S3.
[ -x "$models/rclone/bin/rclone" ] ||
    micromamba create --quiet --yes --prefix "$models/rclone" --channel conda-forge rclone

[ -f "$models/minilm/onnx/model.onnx" ] ||
    .venv/bin/hf download Xenova/all-MiniLM-L6-v2 tokenizer.json onnx/model.onnx --quiet --local-dir "$models/minilm"

for voice in ljspeech john; do
    file=en/en_US/$voice/medium/en_US-$voice-medium.onnx
    [ -f "$models/piper/$file.json" ] ||
        .venv/bin/hf download rhasspy/piper-voices "$file" "$file.json" --quiet --local-dir "$models/piper"
done

# Pipecat's pins differ from ours, so it gets an environment of its own.
if [ ! -x "$models/pipecat/bin/uvicorn" ]; then
    python3 -m venv "$models/pipecat"
    "$models/pipecat/bin/pip" install --quiet 'pipecat-ai[websocket]==1.15.0' uvicorn
fi

# So does torch, for fine-tuning and the converters. It sees our packages behind its own.
torch=$models/torch/bin
if [ ! -x "$torch/ct2-transformers-converter" ]; then
    python3 -m venv "$models/torch"
    "$torch/pip" install --quiet --no-compile torch==2.13.0 transformers peft gguf ctranslate2
fi
site='import site; print(site.getsitepackages()[0])'
echo "import site; site.addsitedir('$(.venv/bin/python -c "$site")')" >"$("$torch/python" -c "$site")/secondear.pth"

[ -f "$models/smollm2/model.safetensors" ] ||
    .venv/bin/hf download HuggingFaceTB/SmolLM2-135M-Instruct config.json model.safetensors tokenizer.json \
        tokenizer_config.json --quiet --local-dir "$models/smollm2"

"$torch/python" -c 'import peft, torch.optim; from transformers import AutoTokenizer, LlamaForCausalLM'

[ -f "$models/whisper-tiny/model.bin" ] && [ -f "$models/smollm2.gguf" ] && exit 0

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"$torch/ct2-transformers-converter" --model openai/whisper-tiny --quantization int8 \
    --copy_files tokenizer.json --output_dir "$work/whisper-tiny"
"$torch/python" scripts/smollm_to_gguf.py "$work/smollm2.gguf"
rm -rf "$models/whisper-tiny"
mv "$work/whisper-tiny" "$work/smollm2.gguf" "$models/"
