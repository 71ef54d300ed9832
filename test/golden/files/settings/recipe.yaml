network:
  backbone: golden/qwen3-vl
  frame_side_px: 448
  sam: golden/sam2
  sam_side_px: 384
  lora_rank: 4
  lora_targets: [q_proj, k_proj, v_proj]
  context_frames: 3
  context_side_tokens: 2
  fusion: false
  reservoir: uniform
  read_size: 5
  memory_tokens: 16
  memory_width: 128
sampling:
  clip_frames: 6
  strides: [2, 4]
  absent_share: 0.3
  change_share: 0.1
steps: 700
warmup_steps: 20
learning_rate: 1e-3
batch_clips: 2
accumulation: 3
seed: 7
device: cuda:1
precision: bfloat16
gradient_checkpointing: true
cache_features: true
cache_dir: features
hold_out_share: 0.1
save_every: 50
validate_every: 250
max_taught_queries: 40
