#!/usr/bin/env bash
# Trains three small lifters, and saves their predictions and the shipped lifter's, for the refiners to train on.
# Usage: tools/make_refiner_data.sh [OUTPUT_FOLDER]
set -euo pipefail
out=${1:-data/predictions}
data=test_dataloader.dataset

train() {
    python tools/train.py "configs/$1.py" --work-dir "$out/lifters/$2" --resume "${@:3}"
}

save() {
    python tools/test.py "configs/$1.py" "$2" --save-predictions "$out/$3" --work-dir "$out/logs" \
        --cfg-options model.head.sampler.hypotheses=1 $data.noise=0.045 $data.extreme=0.15 $data.split=train "${@:4}"
}

train frame_ray_lifter_cmu frame
train frame_ray_lifter_cmu weak --cfg-options train_dataloader.dataset.batches=150 param_scheduler.0.end=150
train d3dp_mixste_cmu_small mixste

frame=$out/lifters/frame/epoch_1.pth
save frame_ray_lifter_cmu "$frame" train $data.fps=30
save frame_ray_lifter_cmu "$frame" train_fast $data.fps=30 $data.files=[corpus_60fps.npz] $data.views=12
save frame_ray_lifter_cmu "$frame" val $data.fps=30 $data.split=val
save frame_ray_lifter_cmu "$out/lifters/weak/epoch_1.pth" train_weak $data.fps=30 $data.every=2 $data.seed=3
save d3dp_mixste_cmu_small "$out/lifters/mixste/epoch_1.pth" train_mixste $data.every=4 $data.seed=1 \
    model.head.sampler.flip=False
save ray_lifter_cmu mmpose_diffusion/weights/lifter.safetensors train_temporal $data.every=4 $data.seed=2
