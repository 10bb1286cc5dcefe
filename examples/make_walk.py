"""Make walk.npz from Sports2D's demo video. Run it where mediapipe 0.10.21 is installed: make_walk.py demo.mp4"""

import sys
from pathlib import Path

import cv2
import mediapipe
import numpy as np

FRAMES = range(57, 187)
TOP = 470  # MediaPipe follows one person, so the one on the roof is cut off.

video = cv2.VideoCapture(sys.argv[1])
width, height = int(video.get(cv2.CAP_PROP_FRAME_WIDTH)), int(video.get(cv2.CAP_PROP_FRAME_HEIGHT))
detector = mediapipe.solutions.pose.Pose(model_complexity=1, smooth_landmarks=False)
rows = []
for number in range(FRAMES.stop):
    picture = video.read()[1]
    if number in FRAMES:
        found = detector.process(cv2.cvtColor(picture[TOP:], cv2.COLOR_BGR2RGB)).pose_landmarks
        points = [(p.x * width, TOP + p.y * (height - TOP), p.visibility) for p in found.landmark] if found else None
        rows.append(points or np.zeros((33, 3)))
table = np.array(rows, np.float32)
np.savez_compressed(
    Path(__file__).with_name("walk.npz"),
    keypoints=table[..., :2],
    scores=table[..., 2],
    skeleton="mediapipe",
    fps=video.get(cv2.CAP_PROP_FPS),
    image_size=(width, height),
)
