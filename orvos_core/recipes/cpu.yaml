# Teaches a few queries from a few hundred frames, on a CPU, in minutes.
network:
  backbone: HuggingFaceTB/SmolVLM2-256M-Video-Instruct
  frame_side_px: 256
  sam_side_px: 448
  context_frames: 2
  context_side_tokens: 2
  read_size: 3
  memory_tokens: 4
sampling:
  clip_frames: 4
  strides: [1, 4]
steps: 300
batch_clips: 3
learning_rate: 2.0e-4
warmup_steps: 10
device: cpu
compile: true
cache_features: true
save_every: 25
validate_every: 150
