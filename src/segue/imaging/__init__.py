"""Image operations: optical flow, warping, compositing and registration."""
