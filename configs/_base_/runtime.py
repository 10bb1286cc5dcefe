custom_imports = dict(imports=["mmpose_diffusion.plugin"])
default_scope = "mmpose"
randomness = dict(seed=1)
env_cfg = dict(dist_cfg=dict(backend="nccl"))

default_hooks = dict(
    logger=dict(type="LoggerHook", interval=100),
    checkpoint=dict(
        type="CheckpointHook",
        interval=1,
        max_keep_ckpts=2,
        save_best="P-Agg/MPJPE",
        rule="less",
        backend_args=dict(backend="atomic"),
    ),
    resumable=dict(type="ResumableTrainingHook"),
    sampler=dict(type="DDIMSamplerHook", val=dict(hypotheses=1, steps=1)),
)
log_processor = dict(window_size=100, num_digits=4)
visualizer = dict(type="Pose3dLocalVisualizer", vis_backends=[dict(type="LocalVisBackend")], name="visualizer")
load_from = None
resume = False

train_dataloader = dict(sampler=dict(type="DefaultSampler", shuffle=True), collate_fn=dict(type="default_collate"))
# A validation or test item is a whole video.
val_dataloader = dict(
    batch_size=1, sampler=dict(type="DefaultSampler", shuffle=False), collate_fn=dict(type="default_collate")
)
# mmpose's demos read the pipeline, and build causal windows of `seq_len` frames.
test_dataloader = dict(**val_dataloader, dataset=dict(pipeline=[dict(type="PackKeypointWindow")], causal=True))
val_cfg = dict()
test_cfg = dict()
val_evaluator = dict(type="MultiHypothesisMetric")
test_evaluator = dict(type="MultiHypothesisMetric")
