#!/usr/bin/env bash
# Saves three lifters' predictions on simulated detections, for the refiners to train on.
# Usage: tools/make_refiner_data.sh FRAME_RAY_LIFTER SMALL_D3DP RAY_LIFTER [OUTPUT_FOLDER]
set -euo pipefail
out=${4:-data/predictions}
data=test_dataloader.dataset

save() {
    python tools/test.py "configs/$1.py" "$2" --save-predictions "$out/$3" --work-dir "$out/logs" \
        --cfg-options model.head.sampler.hypotheses=1 $data.noise=0.045 $data.extreme=0.15 "${@:4}"
}

save frame_ray_lifter_cmu "$1" train $data.split=train $data.fps=30
save frame_ray_lifter_cmu "$1" train_fast $data.split=train $data.fps=30 $data.files=[corpus_60fps.npz] $data.views=12
save frame_ray_lifter_cmu "$1" val $data.split=val $data.fps=30
save d3dp_mixste_cmu_small "$2" train_mixste $data.split=train $data.every=4 $data.seed=1 model.head.sampler.flip=False
save ray_lifter_cmu "$3" train_temporal $data.split=train $data.every=4 $data.seed=2
