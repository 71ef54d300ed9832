network:
  backbone: golden/smolvlm
  frame_side_px: 64
  sam: golden/sam2
  sam_side_px: 64
  context_frames: 2
  context_side_tokens: 1
  read_size: 3
  memory_tokens: 2
  memory_width: 16
sampling:
  clip_frames: 3
  strides: [1, 2]
steps: 200
batch_clips: 4
learning_rate: 3e-3
warmup_steps: 10
cache_features: true
device: cpu
precision: float32
