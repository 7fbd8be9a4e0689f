# /// script
# requires-python = ">=3.11"
# dependencies = ["opencv-contrib-python-headless"]
# ///
"""Time OpenCV contrib's Harris-Laplace on an image; prints seconds and the number of points."""

import sys
import time
import timeit

import cv2

cv2.setNumThreads(1)
grey = cv2.imread(sys.argv[1], cv2.IMREAD_GRAYSCALE)
detector = cv2.xfeatures2d.HarrisLaplaceFeatureDetector_create()
times = timeit.repeat(lambda: detector.detect(grey), timer=time.process_time, number=1, repeat=7)
print([min(times), len(detector.detect(grey))])
