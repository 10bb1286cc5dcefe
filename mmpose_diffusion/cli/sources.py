"""Settles what `lift` is given, from its flags, the files and assumptions, and tells the user."""

import argparse
from dataclasses import replace

from ..geometry.camera import Camera
from ..geometry.skeletons import COCO, SKELETONS, Skeleton, get_skeleton
from ..inference.keypoints import Footage
from ..io.readers import read_detections, reading
from ..io.video import VIDEO_SUFFIXES, VideoFile
from ..limits import ASSUMED_FPS
from ..tracks import Detections
from .shared import say

_DETECTOR_OPTIONS = ("pose2d", "pose2d_weights", "det_model", "det_weights", "det_cat_ids", "device")
_WHOLE_IMAGE = ("whole_image", "whole-image")


def gather_input(args: argparse.Namespace) -> tuple[Detections, Footage, VideoFile | None]:
    is_video = args.input.suffix.lower() in VIDEO_SUFFIXES
    video = VideoFile.open(args.input if is_video else args.video) if is_video or args.video else None
    if video and is_video:
        footage = _footage(args, COCO, video, None)
        detections = _detect(args, video)
        footage = replace(footage, skeleton=_skeleton(args, detections))
    else:
        if args.save_2d:
            raise ValueError("--save-2d needs a video as the input")
        detections = _trust_whole_image(args, read_detections(args.input))
        footage = _footage(args, _skeleton(args, detections), video, detections)
    if video and detections.frame_count < video.approximate_frames - 2 and detections.track_ids is None:
        say(f"The keypoints end at frame {detections.frame_count - 1}, before the video does")
    return detections, footage, video


def _detect(args: argparse.Namespace, video: VideoFile) -> Detections:
    from ..io.mmpose_results import write_detections
    from ..plugin.detection import detect_video
    from ..storage import replacing

    thresholds = {name: getattr(args, name) for name in ("bbox_thr", "nms_thr") if getattr(args, name) is not None}
    detections = detect_video(
        video, {name: getattr(args, name) for name in _DETECTOR_OPTIONS}, thresholds, args.skeleton
    )
    detections = _trust_whole_image(args, detections)
    if args.save_2d:
        with replacing(args.save_2d) as partial:
            write_detections(partial, detections)
        say(f"Wrote {args.save_2d}; give it as the input to skip the detector")
    return detections


def _trust_whole_image(args: argparse.Namespace, detections: Detections) -> Detections:
    """Without a person detector, the whole image is the person, and not a sign of nobody."""
    return replace(detections, whole_image=None) if args.det_model in _WHOLE_IMAGE else detections


def _skeleton(args: argparse.Namespace, detections: Detections) -> Skeleton:
    if name := args.skeleton or detections.skeleton:
        skeleton = get_skeleton(name)
        say(f"Skeleton: {skeleton.name}")
        return skeleton
    count = detections.keypoints.shape[1]
    fitting = [name for name, skeleton in SKELETONS.items() if len(skeleton) == count]
    if not fitting:
        raise ValueError(f"no known skeleton has {count} joints; the known ones are {', '.join(SKELETONS)}")
    if len(fitting) > 1 and not detections.likely_skeleton:
        raise ValueError(f"{count} joints may be {' or '.join(fitting)}; say which with --skeleton")
    skeleton = SKELETONS[detections.likely_skeleton or fitting[0]]
    say(f"Skeleton: {skeleton.name}, assumed from its {count} joints (--skeleton)")
    return skeleton


def _footage(args: argparse.Namespace, skeleton: Skeleton, video: VideoFile | None, file: Detections | None) -> Footage:
    # Keypoints are in the pixels of the picture that they were found in, which a file that states its size knows best.
    size = tuple(args.image_size) if args.image_size else (file and file.image_size) or (video and video.image_size)
    rates = (args.fps, *(source.fps for source in (video, file) if source))
    fps = next((rate for rate in rates if rate is not None), None)
    camera: Camera | None = file.camera if file else None
    if args.camera:
        from ..io.calibration import fit_to_image, read_camera

        with reading(args.camera):
            camera, calibrated, name = read_camera(args.camera, args.camera_name, args.input.resolve().stem)
            size = size or calibrated
            if size and calibrated:
                camera = fit_to_image(camera, calibrated, size)
        say(f"Camera: {name}, with a focal length of {camera.fx:.0f} pixels")
    elif args.camera_name:
        raise ValueError("--camera-name needs --camera")
    if not size:
        raise ValueError("the input does not state the image size; give --image-size W H, --video or --camera")
    footage = Footage(skeleton, ASSUMED_FPS if fps is None else fps, size, camera, args.height)
    say(f"Image: {size[0]} x {size[1]} at {footage.fps:g} fps" + ", a rate that is assumed (--fps)" * (fps is None))
    if camera is None:
        say(f"Camera: assumed, with a focal length of {Camera.guess(size).fx:.0f} pixels (--camera)")
    if args.height is None:
        say(f"Height{' of the others' * bool(args.person_height)}: assumed to be average (--height)")
    return footage
